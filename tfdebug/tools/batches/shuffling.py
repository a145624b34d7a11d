"""A simulation of the order that shuffling gives, and of how well that order mixes the classes."""

import bisect
import functools
import heapq
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.code.splits import NO_SPLIT, split_name
from tfdebug.render.blocks import Block
from tfdebug.render.result import Result
from tfdebug.results import Array

MIXES_WELL = 0.9
SMALLEST_GROUP = 8
"""A smaller batch says too little about mixing, so that many neighbours are judged together."""
COLUMNS = 60
CLASSES_DRAWN = 30
ORDERS_KEPT = 12
MOST_DRAWS = 20
RECORDS_DRAWN = 20_000
BUFFERS_TRIED = [1, *(int(step * 10**power) for power in range(1, 10) for step in (1, 1.5, 2, 3, 5, 7))]


@dataclass(frozen=True)
class Shuffle:
    buffer: int = 1
    files: bool = False
    interleave: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.buffer < 1 or self.interleave < 1 or self.seed < 0:
            raise TfdebugError("The shuffle buffer and the interleave must be at least 1, and the seed at least 0.")

    @property
    def is_random(self) -> bool:
        return self.buffer > 1 or self.files


STORED_ORDER = Shuffle()


@dataclass(frozen=True, repr=False)
class Mixing(Result):
    shuffle: Shuffle
    score: float
    """0 for records sorted by class, 1 for a perfect shuffle. Of the split that mixes worst."""
    mixes_well: bool
    smallest_buffer: int
    """Of the round sizes tried, after the same file shuffle and interleave. 1 means that none is needed."""
    smallest_buffer_bytes: int
    """When the records are shuffled before they are decoded."""
    coverage: str | None
    batch_size: int = field(repr=False)
    dataset: Dataset = field(repr=False)

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tools.batches.views.mixing import mixing_view

        return mixing_view(self)

    @property
    def not_checked(self) -> dict[str, str]:
        return self.dataset.not_checked


def split_rows(dataset: Dataset) -> dict[str, Array]:
    """The rows of each split that has any. The code reads one split at a time, so each is an epoch of its own."""

    def find() -> dict[str, Array]:
        splits = dataset.splits
        if splits is None:
            return {NO_SPLIT: np.arange(dataset.records)}
        return {splits.names[code]: np.flatnonzero(splits.codes == code) for code in np.flatnonzero(splits.counts)}

    return dataset.remember("split rows", find)


def reading_orders(dataset: Dataset, shuffle: Shuffle) -> list[Array]:
    """The rows of each split, in the order that its epoch reads them. The random numbers are not TensorFlow's."""

    def interleave() -> list[Array]:
        names = np.array([split_name(file) for file in dataset.source.files])
        file_rows = dataset.table.file_rows
        return [rows[_interleaved(file_rows[names == name], shuffle)] for name, rows in split_rows(dataset).items()]

    if not shuffle.files and shuffle.interleave == 1:
        orders = list(split_rows(dataset).values())
    elif dataset.source.format.has_shards:
        orders = dataset.remember(("interleaved", replace(shuffle, buffer=1)), interleave)
    else:
        raise TfdebugError(
            f"{dataset.source.names[0]} is not TFRecords, so it has no shards to shuffle or interleave. Use a buffer."
        )
    return [through_buffer(rows, shuffle.buffer, shuffle.seed) for rows in orders]


def _interleaved(file_rows: Array, shuffle: Shuffle) -> Array:
    """Slots take turns, one record each. Finding that a file has ended costs its slot a turn."""
    files = np.random.default_rng(shuffle.seed).permutation(len(file_rows)) if shuffle.files else range(len(file_rows))
    slots = min(shuffle.interleave, len(file_rows))
    free = list(range(slots))
    first_turns = np.zeros(len(file_rows), np.int64)
    for file in files:
        first_turns[file] = heapq.heapreplace(free, free[0] + (int(file_rows[file]) + 1) * slots)
    first_rows = file_rows.cumsum() - file_rows
    turns = np.repeat(first_turns - first_rows * slots, file_rows) + np.arange(file_rows.sum()) * slots
    return np.argsort(turns, kind="stable")


def through_buffer(items: Array, buffer: int, seed: int) -> Array:
    """As `Dataset.shuffle`: each step gives out a random slot of the buffer, and refills it with the next item."""
    if buffer == 1:
        return items
    random = np.random.default_rng(seed)
    count = len(items)
    if buffer >= count:
        return random.permutation(items)
    slots = np.concatenate([np.arange(buffer), random.integers(buffer, size=count - buffer)])
    slot, arrival = np.divmod(np.sort(slots * count + np.arange(count)), count)
    is_replaced = np.append(slot[1:] == slot[:-1], False)
    order = np.empty(count, np.int64)
    order[arrival[1:][is_replaced[:-1]] - buffer] = arrival[is_replaced]
    order[count - buffer :] = random.permutation(arrival[~is_replaced])
    return np.asarray(items[order])


def mixing(dataset: Dataset, batch_size: int, shuffle: Shuffle = STORED_ORDER) -> Mixing | None:
    """None without two classes and two batches to mix. A record with several labels counts under its first."""
    group = max(batch_size, SMALLEST_GROUP)
    if dataset.labels is None or len(dataset.labels.names) < 2 or dataset.records < 2 * group:
        return None
    classes_in = _class_orders(dataset)
    scales = dataset.remember(("mixing scales", group), lambda: _scales(classes_in(STORED_ORDER), group))
    if not scales:
        return None
    largest = max(scale.records for scale in scales.values())
    unbuffered = replace(shuffle, buffer=1)

    def judge(buffer: int) -> tuple[float, bool]:
        """The lowest score, and whether every split mixes well. A mean would let one split hide another."""
        epochs = [classes_in(each) for each in _draws(replace(shuffle, buffer=buffer), dataset.records)]
        scores = {scale: scale.mean_score([orders[split] for orders in epochs]) for split, scale in scales.items()}
        is_good = all(score >= scale.good or buffer >= scale.records for scale, score in scores.items())
        return min(scores.values()), is_good

    def smallest_buffer() -> int:
        tried = [buffer for buffer in BUFFERS_TRIED if buffer < largest]
        if judge(1)[1]:
            return 1
        return [*tried, largest][bisect.bisect(tried, False, lo=1, key=lambda buffer: judge(buffer)[1])]

    score, mixes_well = dataset.remember(("mixing score", group, shuffle), lambda: judge(shuffle.buffer))
    smallest = dataset.remember(("smallest buffer", group, unbuffered), smallest_buffer)
    stored = max(int(dataset.table.size.sum()), sum(feature.stored_bytes for feature in dataset.features.values()))
    memory = smallest * stored // dataset.records
    return Mixing(shuffle, score, mixes_well, smallest, memory, dataset.coverage, batch_size, dataset)


def is_well_mixed(epochs: Sequence[Array], batch_size: int) -> bool:
    """The same verdict on the classes of some real epochs, each in its order."""
    scale = _Scale(epochs[0], max(batch_size, SMALLEST_GROUP))
    return scale.mean_score(epochs) >= scale.good


def _draws(shuffle: Shuffle, records: int) -> list[Shuffle]:
    """One epoch of a small dataset is too noisy to judge a shuffle by."""
    count = min(MOST_DRAWS, max(1, RECORDS_DRAWN // records)) if shuffle.is_random else 1
    return [replace(shuffle, seed=shuffle.seed + number) for number in range(count)]


def composition(dataset: Dataset, batch_size: int, shuffle: Shuffle) -> dict[str, Array]:
    """A heat map: `z` is each class's percentage of the batches from `x` on. Many classes share a row of `y`."""
    assert dataset.labels
    orders = _class_orders(dataset)(shuffle)
    classes = np.concatenate(orders)
    edges = itertools.pairwise(np.cumsum([0, *map(len, orders)]))
    starts = np.concatenate([np.arange(first, end, batch_size) for first, end in edges])
    names = [*dataset.labels.names, "(no label)"][: classes.max() + 1]
    per_row = -(-len(names) // CLASSES_DRAWN)
    batches_a_column = -(-len(starts) // COLUMNS)
    groups = [names[start : start + per_row] for start in range(0, len(names), per_row)]
    widths = np.diff(starts[::batches_a_column], append=len(classes))
    columns = np.repeat(np.arange(len(widths)), widths)
    counts = np.bincount(columns * len(groups) + classes // per_row, minlength=(columns[-1] + 1) * len(groups))
    counts = counts.reshape(-1, len(groups)).T
    return {
        "x": np.arange(counts.shape[1]) * batches_a_column,
        "y": np.array([group[0] if len(group) == 1 else f"{group[0]} … {group[-1]}" for group in groups]),
        "z": (100 * counts / counts.sum(axis=0)).round(1),
    }


def _class_orders(dataset: Dataset) -> Callable[[Shuffle], list[Array]]:
    """The classes of each split, as read. The search for a buffer asks for the same few orders at every batch size."""

    def classes_in(shuffle: Shuffle) -> list[Array]:
        assert dataset.labels
        unlabelled_last = dataset.labels.first(dataset.records) % (len(dataset.labels.names) + 1)
        return [unlabelled_last[rows] for rows in reading_orders(dataset, shuffle)]

    return dataset.remember("class orders", lambda: functools.lru_cache(ORDERS_KEPT)(classes_in))


def _scales(splits: list[Array], group: int) -> dict[int, "_Scale"]:
    """For each split that has something to mix. One of several may be tiny, unlabelled, or of one class."""
    return {
        split: _Scale(classes, group)
        for split, classes in enumerate(splits)
        if len(splits) == 1 or (len(classes) >= 2 * group and classes.min() < classes.max())
    }


class _Scale:
    """Scores an order by how much each batch's class shares overlap the split's."""

    def __init__(self, classes: Array, group: int) -> None:
        self.group = group
        self.records = len(classes)
        self.expected = np.bincount(classes) / len(classes) * group
        random = np.random.default_rng(0)
        repeats = min(40, max(1, 200_000 // len(classes)))
        perfect = [self._overlap(random.permutation(classes)) for _ in range(repeats)]
        self.worst = self._overlap(np.sort(classes))
        self.reach = float(np.mean(perfect)) - self.worst
        # A perfect shuffle of a few records is itself uneven, and must still pass.
        self.good = min(MIXES_WELL, 1 - 3 * float(np.std(perfect)) / self.reach) if self.reach > 1e-9 else 0

    def score(self, classes: Array) -> float:
        if self.reach <= 1e-9:
            return 1
        return min(max((self._overlap(classes) - self.worst) / self.reach, 0), 1)

    def mean_score(self, epochs: Sequence[Array]) -> float:
        return float(np.mean([self.score(classes) for classes in epochs]))

    def _overlap(self, classes: Array) -> float:
        batches = np.sort(classes[: len(classes) // self.group * self.group].reshape(-1, self.group), axis=1)
        starts = np.flatnonzero(np.diff(batches, axis=1, prepend=-1))
        counts = np.diff(starts, append=batches.size)
        return float(np.minimum(counts, self.expected[batches.ravel()[starts]]).sum() / batches.size)
