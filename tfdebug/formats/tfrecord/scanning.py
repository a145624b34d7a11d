"""Reading a portion of some shards: every record, or a sample."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from tfdebug import storage
from tfdebug.errors import LimitError
from tfdebug.formats.cells import Damage
from tfdebug.formats.grouping import grouped, in_runs
from tfdebug.formats.source import File
from tfdebug.formats.streams import END_OF_FILE, open_stream
from tfdebug.formats.tfrecord.bare import with_bare_records
from tfdebug.formats.tfrecord.examples import parse_examples
from tfdebug.formats.tfrecord.frames import FOOTER, HEADER
from tfdebug.formats.tfrecord.reader import CHUNK_BYTES, CHUNK_RECORDS, Chunk, FrameReader
from tfdebug.formats.units import Portion, Scanned, Walk
from tfdebug.results import Array

BYTES_A_SEEK = 256 << 10
"""Reading on for this long costs about as much as a seek, and keeps the records' numbers known."""
PROBED_SHARDS = 64
PROBED_RECORDS = 16
Taken = tuple[Chunk, Array]
"""Sampled frames, and the number of each in its shard."""


def scan_whole(portion: Portion, walk: Walk) -> Iterator[Scanned]:
    """Small shards are parsed together."""

    def share(found: tuple[Chunk, str]) -> float:
        chunk, _ = found
        if len(portion.files) == 1:
            return 1
        return 2 * max(len(chunk.data) / CHUNK_BYTES, len(chunk.starts) / CHUNK_RECORDS)

    for run in in_runs(_chunks(portion, walk), share):
        chunks, paths = zip(*run, strict=True)
        yield _parse(chunks, paths[-1])


def _chunks(portion: Portion, walk: Walk) -> Iterator[tuple[Chunk, str]]:
    for file in portion.files:
        reader = FrameReader(open_stream(file), portion.start, portion.stop, portion.seeking)
        yield from ((chunk, file.path) for chunk in reader)
        # A file that was replaced while it was read looks damaged, and is not.
        storage.check_unchanged(file.path, file.stamp, even_remote=bool(reader.damage))
        walk.rows.append(reader.records)
        walk.damage.append(reader.damage)
        walk.first = reader.first
        walk.position = reader.position
        walk.seeking = reader.seeking


def scan_sample(portion: Portion, walk: Walk) -> Iterator[Scanned]:
    (file,) = portion.files
    damage: list[Damage] = []
    walk.rows.append(0)
    walk.damage.append(damage)
    is_walked = file.size <= len(portion.places) * BYTES_A_SEEK
    by_number = is_walked or file.compression
    taken = _take_by_number(portion, is_walked, damage) if by_number else _take_by_seeking(portion, damage)
    for chunks in in_runs(taken, lambda found: len(found[0].data) / CHUNK_BYTES):
        numbers = np.concatenate([own for _, own in chunks])
        walk.rows[0] += len(numbers)
        yield _parse([chunk for chunk, _ in chunks], file.path)._replace(numbers=numbers)
    storage.check_unchanged(file.path, file.stamp, even_remote=bool(damage))


def _take_by_number(portion: Portion, is_walked: bool, damage: list[Damage]) -> Iterator[Taken]:
    """A large compressed shard cannot seek, and gives its first records."""
    (file,) = portion.files
    wanted = np.arange(len(portion.places) * portion.most)
    if is_walked:
        wanted = portion.sampled(sum(len(chunk.starts) for chunk in FrameReader(open_stream(file))))
    reader = FrameReader(open_stream(file), most=END_OF_FILE if is_walked else len(wanted))
    for chunk in reader:
        first = reader.records - len(chunk.starts)
        if len(own := wanted[(wanted >= first) & (wanted < reader.records)]):
            yield chunk._replace(starts=chunk.starts[own - first], ends=chunk.ends[own - first]), own
    damage += reader.damage


def _take_by_seeking(portion: Portion, damage: list[Damage]) -> Iterator[Taken]:
    """Nothing before a place is read, so the records there have no known number."""
    (file,) = portion.files
    reached = 0
    for place in portion.places:
        start = max(int(place * file.size), reached)
        reader = FrameReader(open_stream(file), start, seeking=start > reached, most=portion.most)
        yield from ((chunk, np.full(len(chunk.starts), -1)) for chunk in reader)
        damage += reader.damage
        reached = min(reader.position, file.size)


def _parse(chunks: Sequence[Chunk], path: str) -> Scanned:
    shifts = itertools.accumulate((len(chunk.data) for chunk in chunks), initial=0)
    spans = [np.array([chunk.starts, chunk.ends]) + shift for chunk, shift in zip(chunks, shifts, strict=False)]
    offsets = np.concatenate([chunk.offset + chunk.starts - HEADER for chunk in chunks])
    data = b"".join([chunk.data for chunk in chunks])
    try:
        return Scanned(with_bare_records(parse_examples(data, *np.hstack(spans))), offsets)
    except LimitError as error:
        raise LimitError(f"{path}: {error}") from error


def estimate_records(files: Sequence[File]) -> Array:
    """Of each shard: from its first records, or from those of a shard of its split nearby."""
    alike = grouped(((file.split, file.compression), index) for index, file in enumerate(files))
    counts = np.zeros(len(files), np.int64)
    for indices in alike.values():
        sizes = np.array([files[index].size for index in indices])
        probed = np.unique(np.linspace(0, len(indices) - 1, PROBED_SHARDS).astype(int))
        densities = storage.map_files(_records_per_byte, [files[indices[place]] for place in probed])
        counts[indices] = np.maximum(np.round(sizes * np.interp(np.arange(len(indices)), probed, densities)), 1)
    return counts


def _records_per_byte(file: File) -> float:
    stream = open_stream(file)
    sizes = [size for chunk in FrameReader(stream, most=PROBED_RECORDS) for size in chunk.ends - chunk.starts]
    return stream.length / (HEADER + float(np.mean(sizes)) + FOOTER) / file.size if sizes else 0
