"""Shapes, counts and sizes, as people type and read them."""

import difflib
import re
from collections.abc import Collection, Sequence

from tfdebug.errors import TfdebugError
from tfdebug.redaction import redacted

CHOICES_LISTED = 40
Shape = tuple[int | None, ...]


def parse_shape(shape: str | int | Sequence[int | None]) -> Shape:
    """Read a shape; an unknown dimension (`None`, `-1`, `?`) becomes None.

    >>> parse_shape("(299, 299, 3)"), parse_shape("299x299"), parse_shape("[None, -1]"), parse_shape([4, -1])
    ((299, 299, 3), (299, 299), (None, None), (4, None))
    """
    words = re.findall(r"[^\s,;x×*()\[\]'\"]+", str(shape).lower().replace("−", "-").removeprefix("shape="))
    unknown = ("none", "null", "-1", "?")
    if not str(shape).strip() or not all(word in unknown or re.fullmatch(r"[0-9]{1,18}", word) for word in words):
        raise TfdebugError(f"{shape!r} is not a shape. Write it as 299,299,3 or 299x299, with -1 for an unknown size.")
    return tuple(None if word in unknown else int(word) for word in words)


def shape_text(shape: Sequence[int | None] | None) -> str:
    """
    >>> shape_text((None, 28, 1)), shape_text(None)
    ('[None, 28, 1]', 'unknown rank')
    """
    return "unknown rank" if shape is None else f"[{', '.join(map(str, shape))}]"


def counted(count: int, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "record"), counted(1200, "batch", "batches")
    ('1 record', '1,200 batches')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def share(count: int, total: int, noun: str, verb: str = "are") -> str:
    """The start of a message.

    >>> share(1, 40, "image"), share(3, 1200, "record", "have"), share(2, 2, "mask", "differ")
    ('1 of 40 images is', '3 of 1,200 records have', 'both masks differ')
    """
    if count == 1:
        verb = {"are": "is", "have": "has", "do": "does"}.get(verb, f"{verb}s")
    if count == total:
        return {1: f"the only {noun} {verb}", 2: f"both {noun}s {verb}"}.get(total, f"all {total:,} {noun}s {verb}")
    return f"{count:,} of {total:,} {noun}s {verb}"


def listed(names: list[str], most: int = 3) -> str:
    """
    >>> listed(["a"]), listed(["a", "b"]), listed(list("abcde"))
    ('a', 'a and b', 'a, b, c and 2 more')
    """
    words = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def one_of(word: str, known: Collection[str], what: str) -> str:
    """The word if it is known. Otherwise raises `TfdebugError`, with the nearest one or a list."""
    if isinstance(word, str) and word in known:
        return word
    close = difflib.get_close_matches(str(word), known, 1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from: {listed(list(known), CHOICES_LISTED)}."
    raise TfdebugError(f"{word!r} is not a {what}. {hint}")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def size_text(size: float) -> str:
    """
    >>> size_text(512), size_text(7_500_000)
    ('512 B', '7.5 MB')
    """
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if size >= 10**power:
            return f"{size / 10**power:.1f} {unit}"
    return f"{size:.0f} B"


def printable(text: str) -> str:
    r"""Spell out control characters and undecodable bytes, which would steer a terminal or fail to encode.

    Every front end passes its text through here, so this is also where it is redacted.

    >>> printable("a\x1b[2Jb\n")
    'a\\x1b[2Jb\n'
    """
    unsafe = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(unsafe, lambda match: ascii(match[0])[1:-1], redacted(text))
