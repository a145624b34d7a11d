"""The secrets in URLs: `user:password@`, and the query, where a signature goes.

They are taken off a URL where it enters tfdebug, and put back for each request alone. So no result, message, cache
or generated code has them to show.
"""

import itertools
import os
import re
import threading
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from xxhash import xxh3_64_hexdigest

from tfdebug import redaction

VARIABLE = "TFDEBUG_URLS"
"""Whole URLs, between spaces. A command or code that tfdebug printed finds its secrets there."""
URL = re.compile(
    r"(?P<scheme>.*?)://"
    # A password may hold "/" or "@". What tells it from a port is that it is not a number.
    r"(?:(?P<user>[^/?]*|[^/?:@\[]*:(?!\d*(?:[/?]|$))[^@]*)@)?"
    r"(?P<place>.*)",
    re.DOTALL,
)
DATA_FILE = re.compile(r"(\.(tfr|rec|np[yz]|gz|jpe?g|png|gif|bmp|webp)|-of-\d)[^/]*$", re.IGNORECASE)
SIGNING = re.compile(
    r"x-amz-|x-goog-|[^=]*(sig|token|expir|credential|policy|auth|key-?(pair-)?id)|s([vspetri]|rt|pr|ip|k(\w|[ot]id))=",
    re.IGNORECASE,
)
"""The parameters that change when a link is signed again."""
VERSION = re.compile(r"(^|&)(version\w*|generation|snapshot|rev\w*|ref|v|id)=", re.IGNORECASE)


class Secret(NamedTuple):
    user: str = ""
    """`name:password`."""
    query: str = ""


_secrets: dict[str, Secret] = {}
_lock = threading.Lock()


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def set_aside(url: str) -> str:
    """Keep the secrets of a URL, and return the name that stands for it from now on."""
    scheme, place, secret = _split(url)
    name = f"{scheme}://{place}"
    if url in _secrets:
        return url
    if not any(secret):
        spelt = (given.rstrip("/") for given in os.environ.get(VARIABLE, "").split())
        listed = [given for given in spelt if given != url and "://" in given]
        return next((set_aside(given) for given in listed if _split(given)[:2] == (scheme, place)), name)
    # A query can also choose the file, as in `download?id=2`. Two such links must not become one.
    numbered = (f"{scheme}://link-{number}@{place}" for number in itertools.count(1))
    # A bucket's password is refused, which must not keep the plain URL from opening later.
    is_apart = VERSION.search(secret.query) or not is_web(url)
    with _lock:
        names = numbered if is_apart else itertools.chain([name], numbered)
        name = next(name for name in names if _choice(name, _secrets.get(name, secret)) == _choice(name, secret))
        _secrets[name] = secret
    redaction.known_parameters.update(filter(None, secret.query.split("&")))
    return name


def secret_of(url: str) -> Secret:
    """A file has its own secret, or that of the folder or pattern that it came from, or its neighbours' password."""
    if url in _secrets or not _secrets:
        return _secrets.get(url, Secret())
    latest_first = list(_secrets.items())[::-1]
    within = [(len(start), secret) for name, secret in latest_first if f"{url}/".startswith(start := reach_of(name))]
    if within:
        return max(within, key=lambda found: found[0])[1]
    beside = (secret.user for name, secret in latest_first if f"{url}/".startswith(_folder_of(name)))
    return Secret(next(filter(None, beside), ""))


def reach_of(name: str) -> str:
    """How every URL starts that a folder or pattern stands for.

    >>> reach_of("https://host/data"), reach_of("https://host/data/train-*"), reach_of("https://host/data/train@4")
    ('https://host/data/', 'https://host/data/', 'https://host/data/')
    """
    fixed = re.match(r".*?://[^/]*(/[^/*\[@]*(?=/|$))*", name)
    return f"{fixed[0] if fixed else name}/"


def restore(url: str) -> str:
    """The URL to request. It must go nowhere else."""
    secret = secret_of(url)
    if not any(secret):
        return url
    scheme, place, _ = _split(url)
    user = quote(secret.user, safe=":%") + "@" if secret.user else ""
    place = place if "/" in place else f"{place}/"
    return f"{scheme}://{user}{place}" + (f"?{secret.query}" if secret.query else "")


def quoted(url: str) -> str:
    """
    >>> quoted("https://host/a b/c%2Fd?sig=e%3D")
    'https://host/a%20b/c%2Fd?sig=e%3D'
    """
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    path = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", path)
    return f"{scheme}://{host}{slash}" + quote(path, safe="/%:@!$&'()*+,;=?[]", errors="surrogateescape")


def strike_out(message: str, url: str) -> str:
    """A client's message, which may spell the URL in its own way."""
    for part in filter(None, secret_of(url)):
        message = message.replace(part, "***")
    return re.sub(r"(?<=://)[^\s/]*@|\?[^\s'\"]+", "", message)


def is_signed_singly(folder: str) -> bool:
    """Whether the folder's files came with a signature each, which lets us ask for nothing else in it."""
    signed = (name for name, secret in list(_secrets.items()) if secret.query)
    return not secret_of(folder).query and any(_folder_of(name) == f"{folder}/" for name in signed)


def fingerprint(url: str) -> str:
    """Differs where the query may choose another file."""
    choice = _choice(url, secret_of(url))
    return f"-{xxh3_64_hexdigest(ascii(choice).encode())}" if choice else ""


def known() -> dict[str, Secret]:
    """For a child process that opens the same URLs, and gives them to `adopt`."""
    return dict(_secrets)


def adopt(secrets: dict[str, Secret]) -> None:
    _secrets.update({url: secret for url, secret in secrets.items() if secret != secret_of(url)})


def pickled(value: Any, *paths: str) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """`__reduce__` for a named tuple that names files, so that the process that unpickles it can read them."""
    if not is_web(paths[0]):
        return type(value), tuple(value)
    return _unpickled, (type(value), tuple(value), {url: secret_of(url) for url in paths})


def _unpickled(kind: Callable[..., Any], fields: tuple[Any, ...], secrets: dict[str, Secret]) -> Any:
    adopt(secrets)
    return kind(*fields)


def _split(url: str) -> tuple[str, str, Secret]:
    """
    >>> _split("https://me:p/w@host:81/a@2?sig=x@y")
    ('https', 'host:81/a@2', Secret(user='me:p/w', query='sig=x@y'))
    >>> _split("abfs://container@account/a?")
    ('abfs', 'container@account/a?', Secret(user='', query=''))
    """
    parts = URL.fullmatch(url)
    assert parts
    scheme = parts["scheme"].lower()
    user = parts["user"] or ""
    if not is_web(url):
        return (scheme, parts["place"], Secret(user)) if ":" in user else (scheme, url.partition("://")[2], Secret())
    place, _, query = parts["place"].partition("?")
    return scheme, place.rstrip("/") if query else place, Secret(user, query.partition("#")[0])


def _folder_of(url: str) -> str:
    return f"{url.rpartition('/')[0]}/" if url.count("/") > 2 else f"{url}/"


def _choice(name: str, secret: Secret) -> list[str]:
    """The parameters that may say which file is meant. Where the path names no file, even a token may."""
    parameters = filter(None, secret.query.split("&"))
    return sorted(text for text in parameters if not (DATA_FILE.search(name) and SIGNING.match(text)))
