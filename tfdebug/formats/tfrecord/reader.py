"""Walking the frames of a TFRecord file.

TensorFlow's reader gives no offsets and stops at damage. This one reports the damage and finds the next good frame.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from crc32c import crc32c

from tfdebug import limits, storage
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.formats.cells import Damage
from tfdebug.formats.source import File
from tfdebug.formats.streams import END_OF_FILE, Stream, compression_of, open_stream
from tfdebug.formats.tfrecord import frames
from tfdebug.formats.tfrecord.frames import FOOTER, HEADER, checksum_at, find_header, frame_length, masked
from tfdebug.results import Array
from tfdebug.text import size_text

CHUNK_BYTES = 17 << 20
"""Over half a unit, whose last record would else make a third chunk."""
CHUNK_RECORDS = 1 << 16
LOOKAHEAD = 8 << 20
"""How far past a broken header its record's end is looked for. The bound keeps a file full of them linear in time."""


class Chunk(NamedTuple):
    """A run of intact frames. `starts` and `ends` bound their payloads in `data`, which begins at `offset`."""

    data: bytes
    offset: int
    starts: Array
    ends: Array


class FrameReader:
    """Walks the frames that begin in [start, stop). With `seeking`, `start` need not be the start of a frame."""

    def __init__(
        self, stream: Stream, start: int = 0, stop: int = END_OF_FILE, seeking: bool = False, most: int = END_OF_FILE
    ) -> None:
        self.stream = stream
        self.position = start
        self.stop = stop
        self.seeking = seeking
        self.most = most
        self.first = None if seeking else start
        """Where the walk found its footing."""
        self.damage: list[Damage] = []
        self.records = 0
        self._needed = 0
        self._last_frame = start

    def __iter__(self) -> Iterator[Chunk]:
        while self.position < self._limit and self.records < self.most:
            usual = min(CHUNK_BYTES, self._limit - self.position + (1 << 16), (self.most - self.records) << 16)
            size = max(usual, self._needed)
            data = self.stream.read(self.position, size)
            offset = self.position
            at_end = len(data) < size
            starts, ends = self._walk(data, at_end)
            if starts:
                yield Chunk(data, offset, np.array(starts), np.array(ends))
            self._check_expansion()
            if at_end and self.position == offset + len(data) and self.position < self._limit:
                self._finish()

    @property
    def _limit(self) -> int:
        """A damaged stretch is followed to its end, even past `stop`."""
        return END_OF_FILE if self.seeking and self.damage else self.stop

    def _walk(self, data: bytes, at_end: bool) -> tuple[list[int], list[int]]:
        starts: list[int] = []
        ends: list[int] = []
        view = memoryview(data)
        size = len(data)
        at = 0
        stop = min(size, self._limit - self.position)
        room = min(CHUNK_RECORDS, self.most - self.records)
        self._needed = 0
        while at < stop and len(starts) < room and not self._needed:
            if not self.seeking:
                length = frame_length(data[at : at + HEADER])
                end = at + HEADER + (size if length is None else length)
                if end + FOOTER <= size and masked(crc32c(view[at + HEADER : end])) == checksum_at(data, end)[0]:
                    starts.append(at + HEADER)
                    ends.append(end)
                    at = end + FOOTER
                    continue
            at = self._seek(data, at, at_end) if self.seeking else self._recover(data, at, at_end)
            stop = min(size, self._limit - self.position)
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
        if self.damage:
            self._end_stretch(self.position + found)
        if self.first is None:
            self.first = self.position + found
        return found

    def _recover(self, data: bytes, at: int, at_end: bool) -> int:
        """Deal with a frame that is not whole in `data`: ask for more, or report it. Returns where to go on."""
        offset = self.position + at
        left = len(data) - at
        length = frame_length(data[at : at + HEADER])
        size = HEADER if length is None else HEADER + length + FOOTER
        is_absurd = self._check_limits(offset, length)
        if not at_end and not is_absurd:
            if left < size + HEADER:
                self._needed = size + HEADER
                return at
            if length is None and left < LOOKAHEAD + HEADER:
                self._needed = 2 * LOOKAHEAD  # so that the broken headers after this one need no read of their own
                return at
        resume: int | None
        if left < size:
            part, whole = ("header", "a 12-byte header") if length is None else ("payload", f"a {size:,}-byte frame")
            damage = Damage(offset, "truncated_file", part, f"the file ends inside {whole}", is_one_record=True)
            resume = None if is_absurd else frames.after_broken_payload(data, at, at + size)
        elif length is None:
            stop = min(at + LOOKAHEAD, len(data))
            resume, is_one = frames.after_broken_header(data, at, stop, is_end=left < LOOKAHEAD)
            damage = Damage(offset, "corrupt_record", "header", "the length fails its checksum", is_one)
        else:
            damage = Damage(offset, "corrupt_record", "payload", "the payload fails its checksum", is_one_record=True)
            is_followed = left == size or frame_length(data[at + size : at + size + HEADER]) is not None
            resume = at + size if is_followed else frames.after_broken_payload(data, at, at + size)
        self.damage.append(damage)
        if resume is None:
            self.seeking = True
            return at + 1
        self._end_stretch(self.position + resume)
        return resume

    def _end_stretch(self, end: int) -> None:
        self.damage[-1] = self.damage[-1]._replace(size=end - self.damage[-1].offset)

    def _finish(self) -> None:
        """At the end of what can be read, which a broken compressed stream puts before the end of the file."""
        if self.seeking and self.damage:
            self._end_stretch(self.position)
        if self.stream.fault:
            code, detail = self.stream.fault
            last = self.damage[-1] if self.damage else None
            start = self.position
            if last and last.code == "truncated_file" and last.offset + last.size == self.position:
                start = self.damage.pop().offset
            lost = self.stream.length - start
            if lost or code == "truncated_file" or not last:  # a damaged record explains a failed stream checksum
                self.damage.append(Damage(start, code, "stream", detail, size=lost))
        self.position = END_OF_FILE
        self.seeking = False

    def _check_limits(self, offset: int, length: int | None) -> bool:
        """True for a length past the limit that the file could not hold anyway."""
        path = self.stream.file.path
        if len(self.damage) > limits.DAMAGED_RECORDS:
            first = self.damage[0]
            raise LimitError(
                f"{path} has more than the limit of {limits.DAMAGED_RECORDS:,} damaged records. "
                f"At byte {first.offset:,}, {first.detail}: its writer may compute checksums wrongly."
            )
        if length is None or length <= limits.RECORD_BYTES:
            return False
        if offset + HEADER + length + FOOTER > self.stream.most:
            return True
        what = f"the record at byte {offset:,} is {size_text(length)}"
        limit = size_text(limits.RECORD_BYTES)
        raise LimitError(f"{path}: {what}. The limit is {limit} a record.")

    def _check_expansion(self) -> None:
        file = self.stream.file
        most_records = max(self.stream.consumed * limits.RECORDS_PER_COMPRESSED_BYTE, 2_000_000)
        if file.compression and self.position - self._last_frame > limits.BYTES_WITHOUT_FRAME:
            limit = f"{size_text(limits.BYTES_WITHOUT_FRAME)} without an intact record"
        elif self.records + len(self.damage) > most_records:
            limit = f"{limits.RECORDS_PER_COMPRESSED_BYTE} records for each compressed byte"
        else:
            return
        raise LimitError(f"{file.path}: the {file.compression} stream expands past the limit of {limit}.")


def frame_offsets(path: str, most: int) -> list[int]:
    """Where the first `most` or more frames of a local file start, damaged ones included. Empty if it is unreadable."""
    try:
        head = storage.read(path, 0, HEADER)
        compression = "" if frame_length(head) is not None else compression_of(head)
        reader = FrameReader(open_stream(File(path, os.path.getsize(path), "", compression)), most=most)
        starts = [start for chunk in reader for start in (chunk.starts + chunk.offset - HEADER).tolist()]
    except (OSError, TfdebugError):
        return []
    return sorted([*starts, *(damage.offset for damage in reader.damage)])
