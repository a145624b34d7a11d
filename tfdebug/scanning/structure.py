"""The structure pass over one unit: a pure function from files to Parquet parts, run here or on any worker."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfdebug.errors import LimitError
from tfdebug.results import Array
from tfdebug.scanning.units import Unit
from tfdebug.sources import storage
from tfdebug.sources.arrays import array_records, rows_per_chunk
from tfdebug.sources.cells import Records
from tfdebug.sources.examples import parse_examples
from tfdebug.sources.framing import CHUNK_BYTES, CHUNK_RECORDS, HEADER, Chunk, FrameReader
from tfdebug.sources.images import image_records
from tfdebug.sources.streams import open_stream
from tfdebug.table.measure import measure
from tfdebug.table.part import Part, to_parquet

PART_CELLS = 8_000_000


def scan_unit(unit: Unit) -> list[bytes]:
    """The last part's notes give each file's records and damage, and where the walk began and ended."""
    notes: dict[str, Any] = {"rows": [], "damage": []}
    read = {"tfrecord": _shards, "images": _images, "arrays": _arrays}[unit.kind]
    finished: list[bytes] = []
    pending: list[Part] = []
    for records, offsets in read(unit, notes):
        if sum(part.rows * (len(part.summaries) + 4) for part in pending) > PART_CELLS:
            finished.append(to_parquet(pending, {}))
            pending.clear()
        pending.append(measure(records, offsets))
    return [*finished, to_parquet(pending, notes)]


def _shards(unit: Unit, notes: dict[str, Any]) -> Iterator[tuple[Records, Array]]:
    """Small shards are parsed together, since a parse has a fixed cost."""
    waiting: list[Chunk] = []
    size = count = 0
    for file in unit.files:
        reader = FrameReader(open_stream(file), unit.start, unit.stop, unit.seeking, unit.most)
        for chunk in reader:
            waiting.append(chunk)
            size, count = size + len(chunk.data), count + len(chunk.starts)
            if len(unit.files) == 1 or size >= CHUNK_BYTES // 2 or count >= CHUNK_RECORDS // 2:
                yield _parse(waiting, file.path)
                waiting, size, count = [], 0, 0
        # A file that was replaced while it was read looks damaged, and is not.
        storage.check_unchanged(file.path, file.stamp, even_remote=bool(reader.damage))
        notes["rows"].append(reader.records)
        notes["damage"].append(reader.damage)
        notes |= {"first": reader.first, "position": reader.position, "seeking": reader.seeking}
    if waiting:
        yield _parse(waiting, unit.files[-1].path)


def _parse(chunks: list[Chunk], path: str) -> tuple[Records, Array]:
    shifts = np.repeat(
        np.cumsum([0, *(len(chunk.data) for chunk in chunks[:-1])]), [len(chunk.starts) for chunk in chunks]
    )
    starts, ends = np.concatenate([chunk.starts for chunk in chunks]), np.concatenate([chunk.ends for chunk in chunks])
    offsets = np.concatenate([chunk.offset + chunk.starts - HEADER for chunk in chunks])
    try:
        return parse_examples(b"".join([chunk.data for chunk in chunks]), starts + shifts, ends + shifts), offsets
    except LimitError as error:
        raise LimitError(f"{path}: {error}") from error


def _images(unit: Unit, notes: dict[str, Any]) -> Iterator[tuple[Records, Array]]:
    notes["rows"] = [1] * len(unit.files)
    yield image_records(unit.files), np.zeros(len(unit.files), np.int64)


def _arrays(unit: Unit, notes: dict[str, Any]) -> Iterator[tuple[Records, Array]]:
    """An example's offset is its index in the array."""
    (file,) = unit.files
    stop, step = min(unit.stop, unit.most, file.arrays[0].shape[0]), rows_per_chunk(file)
    runs = [(start, min(start + step, stop)) for start in range(unit.start, stop, step)]
    notes["rows"] = [stop - unit.start]
    yield from zip(array_records(file, runs), (np.arange(*run) for run in runs), strict=False)
