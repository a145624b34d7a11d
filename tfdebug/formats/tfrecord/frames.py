"""TFRecord frames (an 8-byte length, its checksum, the payload, its checksum), and finding the next after damage."""

import functools
import itertools
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from crc32c import crc32c

from tfdebug.formats.tfrecord.examples import parse_examples
from tfdebug.results import Array

HEADER = 12
FOOTER = 4
RUNS_TRIED = 8
"""The bound keeps a file full of broken headers linear in time."""
checksum_at = struct.Struct("<I").unpack_from


def masked(crc: Any) -> Any:
    """A CRC as TFRecord stores it. Takes a number or an array."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def frame(payload: bytes) -> bytes:
    return b"".join((_header(len(payload)), payload, _checksum(payload)))


@functools.lru_cache(maxsize=4096)
def _header(length: int) -> bytes:
    packed = struct.pack("<Q", length)
    return packed + _checksum(packed)


def _checksum(data: bytes) -> bytes:
    return struct.pack("<I", masked(crc32c(data)))


@functools.lru_cache(maxsize=4096)
def frame_length(header: bytes) -> int | None:
    """The payload's length, if these 12 bytes are an intact header."""
    if len(header) < HEADER or masked(crc32c(header[:8])) != checksum_at(header, 8)[0]:
        return None
    return int.from_bytes(header[:8], "little")


@functools.cache
def _length_checksums() -> Array:
    """A CRC is linear, so that of a length below 4 GB is the XOR of one entry for each of its bytes."""
    crcs = [[crc32c(struct.pack("<Q", byte << 8 * place)) for byte in range(256)] for place in range(4)]
    return np.array(crcs, np.uint64) ^ np.uint64(crc32c(bytes(8)))


def find_header(data: bytes, start: int, stop: int) -> int | None:
    """The first intact header that begins in [start, stop)."""
    stop = min(stop, len(data) - HEADER + 1)
    window = 1 << 12
    while start < stop:
        count = min(window, stop - start)
        words = np.ndarray((count + 8,), "<u4", data, start, strides=(1,))
        at = np.flatnonzero((words[4:-4] == 0) & (words[8:] != 0))
        crc = np.full(len(at), crc32c(bytes(8)), np.uint64)
        for place, table in enumerate(_length_checksums()):
            crc ^= table[words[at] >> 8 * place & 0xFF]
        if len(found := at[masked(crc) == words[at + 8]]):
            return start + int(found[0])
        start += count
        window = min(window * 4, 1 << 20)
    return None


def after_broken_payload(data: bytes, start: int, claimed_end: int) -> int:
    """Where bytes were lost, real frames begin before the claimed end. Unlike nested ones, they run on past it."""
    goal = min(claimed_end, len(data))
    for run in _runs(data, start + HEADER, goal):
        runs_past = claimed_end <= min(run.stop, len(data))
        if runs_past or run.stop == len(data) < claimed_end - FOOTER:
            return run.start
    return goal


def after_broken_header(data: bytes, start: int, stop: int, is_end: bool) -> tuple[int | None, bool]:
    """The next real frame before `stop`, and whether the payload's checksum proves that only one record is lost."""
    runs = list(itertools.islice(_runs(data, start + 1, stop), RUNS_TRIED))
    if is_end:
        runs.append(range(stop, stop))
    crc = 0
    summed = start + HEADER
    for run in runs:
        if (footer := run.start - FOOTER) >= summed:
            crc = crc32c(memoryview(data)[summed:footer], crc)
            summed = footer
            if masked(crc) == checksum_at(data, footer)[0]:
                return run.start, True
    longest = max(runs, key=lambda run: run.stop - run.start, default=range(stop, stop))
    for run, following in itertools.pairwise(runs):
        if not _is_stranger(data, run, following.start - run.stop, longest, stop):
            return run.start, False
    return (runs[-1].start if runs else None), False


def _runs(data: bytes, start: int, stop: int) -> Iterator[range]:
    """Frames that follow one another without a gap. They may lie inside a payload, as a stored TFRecord file does."""
    while (found := find_header(data, start, stop)) is not None:
        start = found
        while start < stop and (length := frame_length(data[start : start + HEADER])) is not None:
            start += HEADER + length + FOOTER
        yield range(found, start)


def _is_stranger(data: bytes, run: range, gap: int, longest: range, stop: int) -> bool:
    """With no checksum to go by: its features are not the shard's, or differ and too little follows it for a frame."""
    if run.stop > stop:
        return False
    own = _feature_names(data, run)
    usual = _feature_names(data, longest)
    return own != usual and (own.isdisjoint(usual) or gap < HEADER + FOOTER)


def _feature_names(data: bytes, run: range) -> set[str]:
    start = run.start + HEADER
    payload = data[start : start + (frame_length(data[run.start : start]) or 0)]
    return {key.name for key in parse_examples(payload + bytes(1), np.array([0]), np.array([len(payload)])).cells}
