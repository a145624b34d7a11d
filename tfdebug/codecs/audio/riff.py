"""The chunks of a WAV file, walked as `tf.audio.decode_wav` walks them: it accepts far less than a player does."""

import struct
from enum import Enum
from typing import NamedTuple

CHUNK = struct.Struct("<4sI")
FORMAT = struct.Struct("<HHIIHH")
FIRST_CHUNK = 12
PCM, FLOAT, A_LAW, MU_LAW, EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
BEFORE_FORMAT = (b"JUNK", b"bext", b"iXML", b"qlty", b"mext", b"levl", b"link", b"axml")
"""The only chunks that TensorFlow passes over on its way to the format."""
LARGEST_CHUNK = (1 << 31) - 1
MOST_CHUNKS = 1000
"""Beyond these, what looks like chunks is samples that a wrong size has left outside their own."""


class Fault(Enum):
    """Why `decode_wav` refuses a value: its number in the table, our words, and a pattern of TensorFlow's."""

    NOT_WAV = 1, "no WAV file", "Header mismatch"
    CUT_SHORT = 2, "empty or cut short", "Data too short"
    EARLY_CHUNK = 3, "an unknown chunk before the format", "Unexpected field|Expected fmt"
    LONG_FORMAT = 4, "the extensible format, or another long header", "Bad format chunk size"
    FLOAT32 = 5, "32-bit floats", r"Bad audio format.*got ?3\b"
    FLOAT64 = 6, "64-bit floats", r"Bad audio format.*got ?3\b"
    COMPRESSED = 7, "mu-law, A-law or another compression", r"Bad audio format.*got ?(?!3\b)\d"
    INT8 = 8, "8-bit integers", r"received 8\b"
    INT24 = 9, "24-bit integers", "received 24"
    INT32 = 10, "32-bit integers", "received 32"
    OTHER_BITS = 11, "integers of an unusual width", r"received (?!(8|24|32)\b)"
    CONTRADICTION = 12, "a header that contradicts itself", "Bad (bytes per|number of channels)"
    OPEN_SIZE = 13, "a size that was never filled in, as a pipe leaves it", "is too large"
    STRAY_BYTES = 14, "a chunk of odd size, or bytes outside any chunk", "Data too short|data chunk"
    NO_DATA = 15, "no data chunk", "No data chunk"
    TWO_DATA = 16, "two data chunks", "More than one data chunk"

    def __init__(self, number: int, what: str, error: str) -> None:
        self.number = number
        self.what = what
        self.error = error


FAULTS = {fault.number: fault for fault in Fault}
BY_BITS = {8: Fault.INT8, 24: Fault.INT24, 32: Fault.INT32}


class Layout(NamedTuple):
    """How the samples are stored, as far as the file says, even where `decode_wav` refuses it."""

    fault: Fault | None = None
    encoding: int = 0
    """`PCM`, `FLOAT` and so on."""
    channels: int = 0
    rate: int = 0
    bits: int = 0
    start: int = 0
    size: int = 0
    """The bytes of samples that are there."""

    @property
    def frames(self) -> int:
        frame_bytes = self.channels * self.bits // 8
        return self.size // frame_bytes if frame_bytes else 0


def read_layout(value: bytes) -> Layout:
    """The fault is the first that TensorFlow meets."""
    if len(value) >= 4 and not value.startswith(b"RIFF"):
        return Layout(Fault.NOT_WAV)
    if value[8:12] != b"WAVE":
        return Layout(Fault.NOT_WAV if len(value) >= FIRST_CHUNK else Fault.CUT_SHORT)
    at = FIRST_CHUNK
    while value[at : at + 4] in BEFORE_FORMAT:
        at += CHUNK.size + int.from_bytes(value[at + 4 : at + 8], "little")
    fault = Fault.EARLY_CHUNK if at + 4 <= len(value) and not value.startswith(b"fmt ", at) else None
    at = value.find(b"fmt ", at)
    if at < 0 or at + CHUNK.size + FORMAT.size > len(value):
        return Layout(fault or Fault.CUT_SHORT)
    _, size = CHUNK.unpack_from(value, at)
    encoding, channels, rate, *_, bits = stated = FORMAT.unpack_from(value, at + CHUNK.size)
    fault = fault or _format_fault(size, *stated)
    if encoding == EXTENSIBLE:
        encoding = int.from_bytes(value[at + 32 : at + 34], "little")
    later, start, size = _find_samples(value, at + CHUNK.size + size, max(channels * bits // 8, 1))
    return Layout(fault or later, encoding, channels, rate, bits, start, size)


def _format_fault(
    size: int, encoding: int, channels: int, rate: int, second_bytes: int, frame_bytes: int, bits: int
) -> Fault | None:
    if size not in (16, 18):
        return Fault.LONG_FORMAT
    if encoding == FLOAT:
        return Fault.FLOAT64 if bits == 64 else Fault.FLOAT32
    if encoding != PCM:
        return Fault.COMPRESSED
    if channels and bits != 16:
        return BY_BITS.get(bits, Fault.OTHER_BITS)
    if not channels or frame_bytes != 2 * channels or second_bytes != frame_bytes * rate:
        return Fault.CONTRADICTION
    return None


def _find_samples(value: bytes, at: int, frame_bytes: int) -> tuple[Fault | None, int, int]:
    """A fault, and the start and size of the samples. TensorFlow does not skip the byte that pads an odd chunk."""
    start = 0
    length = 0
    is_aligned = True
    for _ in range(MOST_CHUNKS):
        if at >= len(value):
            break
        if at + CHUNK.size > len(value):
            return Fault.STRAY_BYTES if start or not is_aligned else Fault.CUT_SHORT, start, length
        name, size = CHUNK.unpack_from(value, at)
        at += CHUNK.size
        if name != b"data":
            if size > LARGEST_CHUNK:
                return Fault.STRAY_BYTES, start, length
            is_aligned &= size % 2 == 0
            at += size
            continue
        if start:
            return Fault.TWO_DATA, start, length
        start = at
        length = size - size % frame_bytes
        if start + length > len(value):
            return Fault.OPEN_SIZE if size > LARGEST_CHUNK else Fault.CUT_SHORT, start, len(value) - start
        at += length
    if start:
        return None, start, length
    return Fault.NO_DATA if is_aligned else Fault.STRAY_BYTES, 0, 0
