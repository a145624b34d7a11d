"""The decisions file: JSON Lines, with the version first and then a record a line, in the order of their places."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NoReturn

import msgspec

from tfdebug.errors import TfdebugError

FORMAT_VERSION = 1
"""The format is released: a change that an older tfdebug would misread needs a new version."""
FIRST_LINE = f'{{"tfdebug":"decisions","format_version":{FORMAT_VERSION}}}\n'
CONFLICT_MARK = re.compile(r"<{7}|={7}|>{7}|\|{7}")
Action = Literal["keep", "drop", "relabel"]


class Decision(msgspec.Struct, frozen=True, order=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One line. The `id` says which record it means. Its place, split and label only tell equal records apart."""

    file: str = ""
    record: int = -1
    action: Action
    to: str = ""
    """The new label."""
    accepts: tuple[str, ...] = ()
    """The codes of the findings that it was kept in spite of."""
    annotations: str = ""
    """A digest of what label files and masks said of the image when it was kept."""
    split: str = ""
    label: str = ""
    other_copies: int = 0
    """The other records with this id that were not dropped. A drop holds only while that many are left."""
    id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    note: str = ""

    def __post_init__(self) -> None:
        if (self.action == "relabel") != bool(self.to):
            raise ValueError('"to" gives the new label of a relabel, and of nothing else')


class _Version(msgspec.Struct):
    tfdebug: Literal["decisions"]
    format_version: int


_DECODER = msgspec.json.Decoder(Decision)


def encode(decisions: Sequence[Decision]) -> bytes:
    return FIRST_LINE.encode() + msgspec.json.Encoder().encode_lines(decisions)


def decode(data: bytes, name: str) -> list[Decision]:
    """The lines of the file `name`. An empty file has none."""
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError:
        raise TfdebugError(f"{name} is not a decisions file, or was not saved as UTF-8.") from None
    if not text.strip():
        return []
    first, _, rest = text.lstrip().partition("\n")
    try:
        version = msgspec.json.decode(first, type=_Version).format_version
    except msgspec.DecodeError:
        _refuse(text, name, f"{name} is not a decisions file: its first line must be {FIRST_LINE.strip()}")
    if version != FORMAT_VERSION:
        fact = f"{name} has format_version {version}, and this tfdebug reads {FORMAT_VERSION}."
        raise TfdebugError(f"{fact} Upgrade tfdebug.")
    try:
        return list(dict.fromkeys(_DECODER.decode_lines(rest)))  # a merge may repeat a line
    except msgspec.DecodeError as error:
        _refuse(text, name, next(_faults(text, name), f"{name}: {error}."))


def _faults(text: str, name: str) -> Iterator[str]:
    filled = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for number, line in filled[1:]:
        try:
            _DECODER.decode(line)
        except msgspec.DecodeError as error:
            yield f"{name}, line {number}, is not a decision: {error}."


def _refuse(text: str, name: str, message: str) -> NoReturn:
    """A conflict mark is the likelier cause of any fault."""
    for number, line in enumerate(text.split("\n"), 1):
        if CONFLICT_MARK.match(line):
            advice = "Delete the marks, and where a record has two lines, one of those."
            raise TfdebugError(f"{name}, line {number}, has the marks of a merge conflict. {advice}") from None
    raise TfdebugError(message) from None
