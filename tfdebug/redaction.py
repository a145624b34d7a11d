"""What text loses on its way out: the secrets in URLs, and on a shared server that server's paths.

tfdebug's own names for files never hold a secret (see `sources.credentials`). This is for text from elsewhere, such
as a pasted error or a line of a traced script.
"""

import glob
import json
import os
import re
import threading
from collections.abc import Iterable, Mapping

AFTER_SCHEME = re.compile(r"(?<=://)[^\s'\"\\]+")
USER = re.compile(r"(?!link-\d+@)(?:[^/?,]*|[^/?:@\[]*:(?!\d*[/?,])[^@]*)@(?!\w+\.\w+\.core\.windows\.net)")
"""A token or a password, which may hold "/". Azure has a container's name there, and we have a link's number."""
SECRET_NAME = re.compile(r"sig|token|key|secret|credential|auth|passw", re.IGNORECASE)
PATH_START = r"(?<![\w/.*~…}\]])"
PATH_END = r"(?![\w-]|\.\w)"
NOTHING = "(?!)"

known_parameters: set[str] = set()
"""Each `name=value` of the URLs that were opened, since a secret may go by any name."""
_aliases: dict[str, str] = {}
_others = NOTHING
"""The pattern of the paths that are hidden without an alias."""
_paths: re.Pattern[str] | None = None
_lock = threading.Lock()


def redacted(text: str) -> str:
    text = without_secrets(text)
    return _paths.sub(_without_path, text) if _paths else text


def without_secrets(text: str) -> str:
    """
    >>> without_secrets("at https://me:p@ss@host:81/a?Expires=1&Signature=x and https://host:81/a@2?width=3")
    'at https://***@host:81/a?*** and https://host:81/a@2?width=3'
    """
    return AFTER_SCHEME.sub(_without_secrets, text) if "://" in text else text


def _without_secrets(match: re.Match[str]) -> str:
    user = USER.match(match[0])
    rest = "***@" + match[0][user.end() :] if user else match[0]
    place, _, query = rest.partition("?")
    is_secret = any(
        parameter in known_parameters or SECRET_NAME.search(parameter.partition("=")[0])
        for parameter in query.split("&")
    )
    return f"{place}?***" if is_secret else rest


def hide_paths(aliases: Mapping[str, str]) -> None:
    """From now on each of these paths appears as its alias, and any other path of this machine as its last name."""
    global _others
    # Asking whether a path exists would tell a visitor who pasted it, so only its first folder counts.
    tops = "|".join(map(re.escape, os.listdir(os.sep)))
    _others = rf"/(?:{tops})/[^\s'\"\\]*|[A-Z]:\\[^\s'\"]*\\[^\s'\"\\]+"
    alias_paths(aliases)


def hides_paths() -> bool:
    return _others != NOTHING


def alias_paths(aliases: Mapping[str, str]) -> None:
    """From now on each of these paths appears as its alias."""
    global _paths
    with _lock:
        _aliases.update({form: aliases[path] for path in filter(os.path.basename, aliases) for form in _forms(path)})
        _paths = re.compile(rf"{PATH_START}(?:(?P<known>{_any_of(_aliases)}){PATH_END}|{_others})")


def renamed(text: str, path: str, name: str) -> str:
    """
    >>> renamed('"/data/a" "/data/a/b" "/data/ab"', "/data/a", "a")
    '"a" "a/b" "/data/ab"'
    """
    return re.sub(rf"{PATH_START}(?:{_any_of(_forms(path))}){PATH_END}", lambda _: name, text)


def _forms(path: str) -> set[str]:
    """Generated code holds a path as a literal, perhaps as a pattern, and in a notebook within JSON."""
    return {path, repr(path)[1:-1], repr(glob.escape(path))[1:-1], json.dumps(repr(path)[1:-1])[1:-1]}


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or NOTHING


def _without_path(match: re.Match[str]) -> str:
    if match["known"]:
        return _aliases[match["known"]]
    return "…/" + re.split(r"[/\\]", match[0].rstrip("/\\"))[-1]
