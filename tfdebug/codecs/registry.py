"""The list of codecs, and finding one by name, by number or from a value's first bytes."""

import functools
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from tfdebug.codecs.codec import Codec, Header, Opaque
from tfdebug.errors import TfdebugError
from tfdebug.results import Array

if TYPE_CHECKING:
    from tfdebug.codecs.images.image_file import ImageFile

AnyCodec = TypeVar("AnyCodec", bound=Codec)
_codecs: dict[str, Codec] = {}


def register(kind: type[AnyCodec]) -> AnyCodec:
    """Add a codec to the list, in place of any of the same name, and return it."""
    if isinstance(known := _codecs.get(kind.name), kind) and type(known) is kind:
        return known
    codec = kind()
    if not (codec.name.isidentifier() and codec.name.islower()):
        raise TfdebugError(f"A codec's name is one word in lower case, which {codec.name!r} is not.")
    if codec.magic and codec.number in [0, *(other.number for other in with_headers() if other.name != codec.name)]:
        raise TfdebugError(f"The codec {codec.name} has the number of another. Give it a `number` up to 255.")
    _codecs[codec.name] = codec
    _by_first_byte.cache_clear()
    return codec


def unregister(kind: type[Codec]) -> None:
    del _codecs[kind.name]
    _by_first_byte.cache_clear()


def with_headers() -> tuple[Codec, ...]:
    """Those that the structure pass looks for, and so those that its result depends on."""
    return tuple(codec for codec in _codecs.values() if codec.magic)


def image_formats() -> list["ImageFile"]:
    return cast("list[ImageFile]", [codec for codec in with_headers() if codec.is_image_file])


def named(name: str) -> Codec:
    """By its name or its label."""
    if name.lower() not in _codecs:
        raise TfdebugError(f"{name!r} is not an encoding. Choose one of {', '.join(encodings())}.")
    return _codecs[name.lower()]


def encodings() -> list[str]:
    """The names that a reading may have."""
    return [codec.name for codec in _codecs.values() if codec.can_be_chosen]


def numbered(number: int) -> Codec:
    """By an entry of the table's `format` column."""
    return next(codec for codec in _in_tables() if codec.number == number)


def which(formats: Array, question: Callable[[Codec], object]) -> Array:
    """For each entry of a `format` column, its codec's answer to a question."""
    return np.isin(formats, [codec.number for codec in _in_tables() if question(codec)])


def read_header(value: bytes) -> Header:
    for codec in _by_first_byte().get(value[:1], ()):
        if value.startswith(codec.magic):
            try:
                header = codec.header(value)
            except (struct.error, IndexError, KeyError, ValueError):
                header = Header(codec) if codec.magic_is_proof else Header()
            if header.codec.has_header:
                return header
    return Header()


def may_have_header(first_words: Array) -> Array:
    """Which values are worth a call to `read_header`, from their first four bytes as little-endian words."""
    found = np.zeros(len(first_words), bool)
    first_bytes = np.flatnonzero(np.bincount(first_words & 0xFF)).tolist()
    codecs = {codec for byte in first_bytes for codec in _by_first_byte().get(bytes([byte]), ())}
    for start in {magic[:4] for codec in codecs for magic in codec.magic}:
        found |= first_words & (1 << 8 * len(start)) - 1 == int.from_bytes(start, "little")
    return found


def _in_tables() -> tuple[Codec, ...]:
    return (*with_headers(), named(Opaque.name))


@functools.cache
def _by_first_byte() -> dict[bytes, list[Codec]]:
    firsts = {codec: {magic[:1] for magic in codec.magic} for codec in with_headers()}
    return {byte: [codec for codec in firsts if byte in firsts[codec]] for byte in set().union(*firsts.values())}
