"""Writing records to shards in any order, with only a pile of them in memory at a time."""

import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from tfdebug import storage
from tfdebug.formats.grouping import grouped, in_runs
from tfdebug.formats.tfrecord.frames import frame
from tfdebug.results import Array

SHARD_BYTES = 128 << 20
PILE_BYTES = 64 << 20
RUN_BYTES = 2 << 20
"""A pile, where any record can be read at any time."""
RECORD_OVERHEAD = 200
"""About what a record takes in memory besides its values."""
Encode = Callable[[Array], Iterator[bytes]]
"""The payload of each of some ascending rows."""
Advance = Callable[[str, int], None]
"""Takes the stage, and the records that have passed it since the last call."""


def plan_shards(
    splits: Mapping[str, Array], sizes: Array, count: int | None, random: np.random.Generator
) -> dict[str, Array]:
    """The shuffled rows of each shard, by its name. Those of one split differ in length by one at most."""
    shards = {}
    for split, rows in splits.items():
        wanted = min(count or max(1, round(sizes[rows].sum() / SHARD_BYTES)), len(rows))
        for index, own in enumerate(np.array_split(random.permutation(rows), wanted)):
            shards[f"{split}-{index:05}-of-{wanted:05}.tfrecord"] = own
    return dict(sorted(shards.items()))


def write_shards(
    shards: Mapping[str, Array], encode: Encode, sizes: Array, seeks_freely: bool, folder: Path, advance: Advance
) -> None:
    """A source that is slow to jump about in is read once in its own order, and dealt out to piles on disk."""
    order = np.concatenate(list(shards.values()))
    filled = (sizes[order] + RECORD_OVERHEAD).cumsum() // (RUN_BYTES if seeks_freely else PILE_BYTES)
    piles = np.split(order, np.flatnonzero(np.diff(filled)) + 1)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        if seeks_freely or len(piles) == 1:
            stored: Iterator[list[bytes]] = (list(map(frame, encode(np.sort(pile)))) for pile in piles)
        else:
            stored = _dealt(piles, encode, Path(scratch), advance)

        def in_order(pile: Array, frames: list[bytes]) -> Iterator[bytes]:
            advance("Writing", len(pile))
            return map(frames.__getitem__, np.argsort(np.argsort(pile)).tolist())

        frames = itertools.chain.from_iterable(map(in_order, piles, stored))
        for name, rows in shards.items():
            storage.write_new(folder / name, itertools.islice(frames, len(rows)))


def _dealt(piles: list[Array], encode: Encode, scratch: Path, advance: Advance) -> Iterator[list[bytes]]:
    """The frames of each pile, by ascending row."""
    rows = np.concatenate(piles)
    ascending = np.argsort(rows)
    owners = np.repeat(np.arange(len(piles)), list(map(len, piles)))[ascending]
    lengths: list[list[Array]] = [[] for _ in piles]
    owned = zip(map(int, owners), map(frame, encode(rows[ascending])), strict=True)
    for run in in_runs(owned, lambda pair: (len(pair[1]) + RECORD_OVERHEAD) / PILE_BYTES):
        for owner, frames in grouped(run).items():
            lengths[owner].append(np.fromiter(map(len, frames), np.int32))
            with (scratch / str(owner)).open("ab") as file:
                file.writelines(frames)
        advance("Shuffling", len(run))
    for owner, own in enumerate(lengths):
        with (scratch / str(owner)).open("rb") as file:
            frames = list(map(file.read, np.concatenate(own).tolist()))
        (scratch / str(owner)).unlink()
        yield frames
