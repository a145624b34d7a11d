"""TFRecord framing: an 8-byte length, its checksum, the payload, its checksum.

TensorFlow's reader gives no offsets and stops at damage. This one reports the damage and finds the next good frame.
"""

import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from crc32c import crc32c

from tfdebug import limits
from tfdebug.errors import LimitError
from tfdebug.results import Array
from tfdebug.sources.streams import Stream
from tfdebug.text import size_text

HEADER, FOOTER = 12, 4
CHUNK_BYTES, CHUNK_RECORDS = 16 << 20, 1 << 16
END_OF_FILE = 1 << 62
_checksum_at = struct.Struct("<I").unpack_from


class Damage(NamedTuple):
    offset: int
    code: str
    part: str
    """What is broken: the frame's `header`, its `payload`, or the compressed `stream`."""
    detail: str


class Chunk(NamedTuple):
    """A run of intact frames. `starts` and `ends` bound their payloads in `data`, which begins at `offset`."""

    data: bytes
    offset: int
    starts: Array
    ends: Array


def masked(crc: Any) -> Any:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def frame(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    return b"".join(
        (length, struct.pack("<I", masked(crc32c(length))), payload, struct.pack("<I", masked(crc32c(payload))))
    )


@functools.lru_cache(maxsize=4096)
def frame_length(header: bytes) -> int | None:
    """The payload's length, if these 12 bytes are an intact header."""
    if len(header) < HEADER or masked(crc32c(header[:8])) != _checksum_at(header, 8)[0]:
        return None
    return int.from_bytes(header[:8], "little")


@functools.cache
def _length_checksums() -> Array:
    """A CRC is linear, so that of a length below 4 GB is the XOR of one entry for each of its bytes."""
    crcs = [[crc32c(struct.pack("<Q", byte << 8 * place)) for byte in range(256)] for place in range(4)]
    return np.array(crcs, np.uint64) ^ np.uint64(crc32c(bytes(8)))


def find_header(data: bytes, start: int, stop: int) -> int | None:
    """The first intact header that begins in [start, stop)."""
    stop, window = min(stop, len(data) - HEADER + 1), 1 << 12
    while start < stop:
        count = min(window, stop - start)
        words = np.ndarray((count + 8,), "<u4", data, start, strides=(1,))
        at = np.flatnonzero((words[4:-4] == 0) & (words[8:] != 0))
        crc = np.full(len(at), crc32c(bytes(8)), np.uint64)
        for place, table in enumerate(_length_checksums()):
            crc ^= table[words[at] >> 8 * place & 0xFF]
        if len(found := at[masked(crc) == words[at + 8]]):
            return start + int(found[0])
        start, window = start + count, min(window * 4, 1 << 20)
    return None


class FrameReader:
    """Walks the frames that begin in [start, stop). With `seeking`, `start` need not be the start of a frame."""

    def __init__(
        self, stream: Stream, start: int = 0, stop: int = END_OF_FILE, seeking: bool = False, most: int = END_OF_FILE
    ) -> None:
        self.stream, self.position, self.stop, self.seeking, self.most = stream, start, stop, seeking, most
        self.first = None if seeking else start
        """Where the walk found its footing."""
        self.damage: list[Damage] = []
        self.records = 0
        self._needed = 0
        self._last_frame = start

    def __iter__(self) -> Iterator[Chunk]:
        while self.position < self.stop and self.records < self.most:
            usual = min(CHUNK_BYTES, self.stop - self.position + (1 << 16), (self.most - self.records) << 16)
            size = max(usual, self._needed)
            data, offset = self.stream.read(self.position, size), self.position
            at_end = len(data) < size
            starts, ends = self._walk(data, at_end)
            if starts:
                yield Chunk(data, offset, np.array(starts), np.array(ends))
            self._check_expansion()
            if at_end and self.position == offset + len(data) and self.position < self.stop:
                self._report_stream_fault()
                self.position, self.seeking = END_OF_FILE, False

    def _walk(self, data: bytes, at_end: bool) -> tuple[list[int], list[int]]:
        starts: list[int] = []
        ends: list[int] = []
        view, size, at = memoryview(data), len(data), 0
        stop, room = min(size, self.stop - self.position), min(CHUNK_RECORDS, self.most - self.records)
        self._needed = 0
        while at < stop and len(starts) < room and not self._needed:
            if self.seeking:
                at = self._seek(data, at, at_end)
                continue
            length = frame_length(data[at : at + HEADER])
            end = at + HEADER + (size if length is None else length)
            if end + FOOTER <= size and masked(crc32c(view[at + HEADER : end])) == _checksum_at(data, end)[0]:
                starts.append(at + HEADER)
                ends.append(end)
                at = end + FOOTER
                continue
            at = self._recover(data, at, length, at_end)
        if ends:
            self._last_frame = self.position + ends[-1]
        self.position += at
        self.records += len(starts)
        return starts, ends

    def _seek(self, data: bytes, at: int, at_end: bool) -> int:
        found = find_header(data, at, len(data))
        if found is None:
            self._needed = 2 * HEADER
            return len(data) if at_end else max(at, len(data) - HEADER + 1)
        self.seeking = False
        if self.first is None:
            self.first = self.position + found
        return found

    def _recover(self, data: bytes, at: int, length: int | None, at_end: bool) -> int:
        """Deal with a frame that is not whole in `data`: ask for more, or report it. Returns where to go on."""
        offset, left = self.position + at, len(data) - at
        size = HEADER if length is None else HEADER + length + FOOTER
        if len(self.damage) > limits.DAMAGED_RECORDS:
            path, first = self.stream.file.path, self.damage[0]
            raise LimitError(
                f"{path} has more than the limit of {limits.DAMAGED_RECORDS:,} damaged records. "
                f"At byte {first.offset:,}, {first.detail}: its writer may compute checksums wrongly."
            )
        possible = offset + size <= self.stream.most
        if possible and length is not None and length > limits.RECORD_BYTES:
            raise LimitError(
                f"{self.stream.file.path}: the record at byte {offset:,} is {size_text(length)}. "
                f"The limit is {size_text(limits.RECORD_BYTES)} a record."
            )
        if possible and not at_end and left < size + HEADER:
            self._needed = size + HEADER
            return at
        if left < size:
            part, whole = ("header", "a 12-byte header") if length is None else ("payload", f"a {size:,}-byte frame")
            self.damage.append(Damage(offset, "truncated_file", part, f"the file ends inside {whole}"))
            self.seeking = True
            return min(at + HEADER, len(data))
        if length is None:
            self.damage.append(Damage(offset, "corrupt_record", "header", "the length fails its checksum"))
            self.seeking = True
            return at + 1
        self.damage.append(Damage(offset, "corrupt_record", "payload", "the payload fails its checksum"))
        if left == size or frame_length(data[at + size : at + size + HEADER]) is not None:
            return at + size
        # Where bytes were lost, the next frame begins before this one claims to end.
        return find_header(data, at + HEADER, at + size) or at + size

    def _report_stream_fault(self) -> None:
        if self.stream.fault is None:
            return
        code, detail = self.stream.fault
        if self.seeking and self.damage and self.damage[-1].code == "truncated_file":
            self.damage[-1] = self.damage[-1]._replace(code=code, part="stream", detail=detail)
        elif code == "truncated_file" or not self.damage:  # a damaged record already explains a failed stream checksum
            self.damage.append(Damage(self.position, code, "stream", detail))

    def _check_expansion(self) -> None:
        file = self.stream.file
        if file.compression and self.position - self._last_frame > limits.BYTES_WITHOUT_FRAME:
            limit = f"{size_text(limits.BYTES_WITHOUT_FRAME)} without an intact record"
        elif self.records + len(self.damage) > max(
            self.stream.consumed * limits.RECORDS_PER_COMPRESSED_BYTE, 2_000_000
        ):
            limit = f"{limits.RECORDS_PER_COMPRESSED_BYTE} records for each compressed byte"
        else:
            return
        raise LimitError(f"{file.path}: the {file.compression} stream expands past the limit of {limit}.")
