"""How an epoch's records fall into batches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfdebug.results import Array
from tfdebug.tools.batches.steps import Batching

UNREADABLE = np.iinfo(np.int8).max
"""The bucket of the records that do not decode. Each fails on its own, when it is reached."""


@dataclass(frozen=True)
class Cut:
    """Which records each batch holds, and the order in which the batches come out."""

    rows: Array
    """The records, batch by batch."""
    which: Array
    """The distinct shape of each of `rows`."""
    starts: Array
    turns: Array
    """The batches that come out, in the order that they do, as indices into `starts`."""
    remainder: int
    """The records in batches that are not full."""
    batches_a_split: list[int]

    @cached_property
    def sizes(self) -> Array:
        return np.asarray(np.diff(self.starts, append=len(self.rows))[self.turns])

    def places(self, batch: int) -> slice:
        """Where a batch lies in `rows`."""
        start = int(self.starts[self.turns[batch]])
        return slice(start, start + int(self.sizes[batch]))

    def batch_of(self, row: int) -> int | None:
        """None for a record that is dropped."""
        places = np.flatnonzero(self.rows == row)
        if not len(places):
            return None
        batches = np.flatnonzero(self.turns == np.searchsorted(self.starts, places[0], "right") - 1)
        return int(batches[0]) if len(batches) else None

    def total(self, operation: np.ufunc, of_shapes: Array) -> Array:
        """Reduce a value of each distinct shape over each batch."""
        if operation is not np.add and (of_shapes == of_shapes[0]).all():
            return np.full(len(self.turns), of_shapes[0])
        values = of_shapes[self.which]
        is_one_each = len(self.starts) == len(values)
        return np.asarray((values if is_one_each else operation.reduceat(values, self.starts))[self.turns])


def cut_in_order(rows: Array, which: Array, plan: Batching) -> Cut:
    remainder = len(rows) % plan.size
    kept = len(rows) - remainder if plan.drop_remainder else len(rows)
    starts = np.arange(0, kept, plan.size)
    return Cut(rows[:kept], which[:kept], starts, np.arange(len(starts)), remainder, [len(starts)])


def cut_into_buckets(rows: Array, which: Array, buckets: Array, plan: Batching) -> Cut:
    """`buckets` has each row's bucket. One gives a batch whenever it fills, and what is left follows at the end."""
    arrivals = np.argsort(buckets, kind="stable")
    counts = np.bincount(buckets, minlength=UNREADABLE + 1)
    steps = [*[plan.size] * UNREADABLE, 1]
    starts = np.concatenate([*map(np.arange, counts.cumsum() - counts, counts.cumsum(), steps)])
    sizes = np.diff(starts, append=len(rows))
    is_full = (sizes == plan.size) | (buckets[arrivals[starts]] == UNREADABLE)
    turns = np.argsort(np.where(is_full, arrivals[starts + sizes - 1], len(rows) + starts))
    turns = turns[: is_full.sum()] if plan.drop_remainder else turns
    return Cut(rows[arrivals], which[arrivals], starts, turns, int(sizes[~is_full].sum()), [len(turns)])


def one_after_another(cuts: list[Cut]) -> Cut:
    if len(cuts) == 1:
        return cuts[0]
    rows_before = np.cumsum([0, *(len(cut.rows) for cut in cuts)])
    batches_before = np.cumsum([0, *(len(cut.starts) for cut in cuts)])
    return Cut(
        rows=np.concatenate([cut.rows for cut in cuts]),
        which=np.concatenate([cut.which for cut in cuts]),
        starts=np.concatenate([cut.starts + rows_before[split] for split, cut in enumerate(cuts)]),
        turns=np.concatenate([cut.turns + batches_before[split] for split, cut in enumerate(cuts)]),
        remainder=sum(cut.remainder for cut in cuts),
        batches_a_split=[len(cut.turns) for cut in cuts],
    )
