"""Cutting a source into units of work. A unit depends on its own files alone, so others may change around it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from tfdebug.sources.arrays import rows_per_chunk
from tfdebug.sources.framing import END_OF_FILE
from tfdebug.sources.source import File, Kind, Source

UNIT_BYTES, LARGE_UNIT_BYTES = 32 << 20, 256 << 20
FIRST_BYTES, FIRST_IMAGES = 2 << 20, 48
"""The first unit is small, so that records are on screen at once."""
SMALL_SHARD, FEW_SHARDS, FILES_PER_RUN = 1 << 20, 64, 1024


class Unit(NamedTuple):
    """A run of whole files, or a range of one: bytes of a shard, rows of an array."""

    kind: Kind
    files: tuple[File, ...]
    start: int = 0
    stop: int = END_OF_FILE
    seeking: bool = False
    """`start` is a guess, and the unit begins at the first frame after it."""
    most: int = END_OF_FILE
    """Records to take from each file."""

    @property
    def weight(self) -> int:
        """Roughly the bytes that it reads."""
        file = self.files[0]
        if len(self.files) > 1:
            return sum(file.size for file in self.files)
        length = file.arrays[0].shape[0] if file.arrays else file.size
        return (min(self.stop, length) - self.start) * file.size // max(length, 1)


def plan(source: Source, sample: int | None = None) -> Iterator[tuple[Sequence[int], Unit]]:
    """Each unit, with the indices of its files. A sample takes evenly spaced files, and the first records of each."""
    chosen, most = list(range(len(source.files))), END_OF_FILE
    if sample is not None:
        chosen = np.linspace(0, len(chosen) - 1, min(sample, len(chosen))).round().astype(int).tolist()
        most = math.ceil(sample / len(chosen))
    for run in _runs(source, chosen):
        files = tuple(source.files[index] for index in run)
        edges = [0] if len(run) > 1 or sample is not None else _cuts(source.kind, files[0], is_first=run[0] == 0)
        for start, stop in zip(edges, [*edges[1:], END_OF_FILE], strict=True):
            yield run, Unit(source.kind, files, start, stop, start > 0 and source.kind == "tfrecord", most)


def _runs(source: Source, chosen: list[int]) -> Iterator[list[int]]:
    run: list[int] = []
    size = 0
    for index in chosen:
        file = source.files[index]
        joins = source.kind == "images" or (
            source.kind == "tfrecord" and file.size < SMALL_SHARD and len(chosen) > FEW_SHARDS
        )
        if run and not joins:
            yield run
            run, size = [], 0
        run.append(index)
        size += file.size
        # Ending a run by its last file's name keeps the later runs as they were when a file is added.
        is_landmark = xxh3_64_intdigest(file.path.encode(errors="replace")) % FILES_PER_RUN == 0
        if (
            not joins
            or is_landmark
            or size >= UNIT_BYTES
            or index == chosen[-1]
            or (index, len(run)) == (FIRST_IMAGES - 1, FIRST_IMAGES)
        ):
            yield run
            run, size = [], 0


def _cuts(kind: Kind, file: File, is_first: bool) -> list[int]:
    if kind == "images":
        return [0]
    if kind == "arrays":
        # A member of an .npz is compressed, so that reaching its middle costs as much as reading up to it.
        rows, step = file.arrays[0].shape[0], rows_per_chunk(file)
        return [0, step][: 1 + (rows > step)] if file.arrays[0].member else [0, *range(step, rows, step * 16)]
    step = UNIT_BYTES if file.size < 64 * UNIT_BYTES else LARGE_UNIT_BYTES
    first = [FIRST_BYTES] if is_first and file.size > 2 * FIRST_BYTES else []
    return [0, *first, *(() if file.compression else range(step, file.size - step // 4, step))]
