"""What one way of batching does over a whole epoch, worked out from the shapes in the table."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfdebug.analysis.buckets import bucket_numbers
from tfdebug.analysis.shuffling import Shuffle, reading_order
from tfdebug.pipeline.batch_code import Buckets
from tfdebug.pipeline.companions import height_axis
from tfdebug.pipeline.epoch_code import Batching, has_mixed_channels
from tfdebug.results import Array
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import Distinct, distinct
from tfdebug.sources.dtypes import numpy_dtype
from tfdebug.text import Shape

SHAPES_LISTED, OUTCOMES_KEPT = 20, 256


@dataclass(frozen=True)
class Failure:
    batch: int
    element: int
    """The place within the batch, as in TensorFlow's message."""
    cause: str
    records: list[int]
    """The record that does not decode, or the batch's first record and the one that differs from it."""
    shapes: list[list[int]]


@dataclass(frozen=True)
class Outcome:
    """Batch i fails when its records would, run on their own. TensorFlow stops at the first."""

    strategy: str
    fit: str | None
    runs: bool
    batches: int
    last_batch: int
    remainder: int
    """The records that `drop_remainder` discards."""
    failing_batches: int
    first_failure: Failure | None
    scrambled_batches: int
    """Failing batches whose elements hold equally many values. Right after a map, they pass with pixels misplaced."""
    static_shape: Shape
    dynamic_shapes: list[dict[str, Any]]
    """The commonest, each with its number of batches. A ragged axis is None."""
    distinct_shapes: int
    """Each one retraces a `tf.function`."""
    padding_fraction: float
    distortion: float
    """The mean change of aspect ratio: 0.5 is one side stretched 1.5 times as much as the other."""
    cropped_fraction: float
    mean_bytes: int
    peak_bytes: int


@dataclass(frozen=True)
class Cut:
    """Records cut into batches. `rows` lists them batch by batch, and `which` gives each one's distinct shape."""

    rows: Array
    which: Array
    starts: Array
    sizes: Array
    turns: Array
    """The batches that come out, in the order that they do."""

    def total(self, operation: np.ufunc, of_shapes: Array) -> Array:
        """Reduce a value of each distinct shape over each batch."""
        if len(of_shapes) == 1 and operation is not np.add:
            return np.repeat(of_shapes, len(self.turns))
        values = of_shapes[self.which]
        is_one_each = len(self.starts) == len(values)
        return np.asarray((values if is_one_each else operation.reduceat(values, self.starts))[self.turns])

    def places(self, batch: int) -> slice:
        start = int(self.starts[self.turns[batch]])
        return slice(start, start + int(self.sizes[self.turns[batch]]))


class Epoch:
    """One feature, read in one order."""

    def __init__(self, dataset: Dataset, feature: Feature, shuffle: Shuffle) -> None:
        self.dataset, self.feature, self.shuffle = dataset, feature, shuffle
        self.order = reading_order(dataset, shuffle)
        self.distinct: Distinct = dataset.distinct_shapes(feature.name)
        self.which = self.distinct.which[self.order]
        self.unreadable = (self.distinct.shapes < 0).any(axis=1)
        self.predict = functools.lru_cache(OUTCOMES_KEPT)(self._predict)

    @functools.cached_property
    def sides(self) -> Array:
        """[rank, distinct shapes], with zeros for what does not decode."""
        return np.ascontiguousarray(self.distinct.shapes.T * ~self.unreadable, np.int32)

    def cut(self, plan: Batching) -> Cut:
        if plan.buckets and plan.buckets.axes:
            return self._cut_into_buckets(plan, plan.buckets)
        count = len(self.order)
        starts = np.arange(0, count, plan.size)
        turns = np.arange(count // plan.size if plan.drop_remainder else len(starts))
        return Cut(self.order, self.which, starts, np.diff(starts, append=count), turns)

    def _cut_into_buckets(self, plan: Batching, buckets: Buckets) -> Cut:
        """A bucket gives a batch when it fills, and the rest follow at the end. A bad record fails on its own."""
        key, bad = ("bucket numbers", self.feature.name, buckets), len(buckets.bounds) + 1
        numbers = self.dataset.remember(key, lambda: bucket_numbers(self.distinct.shapes, buckets))
        numbers = np.where(self.unreadable, bad, numbers).astype(np.int16)[self.which]
        arrivals, counts = np.argsort(numbers, kind="stable"), np.bincount(numbers, minlength=bad + 1)
        steps = [*[plan.size] * bad, 1]
        starts = np.concatenate([*map(np.arange, counts.cumsum() - counts, counts.cumsum(), steps)])
        sizes = np.diff(starts, append=len(numbers))
        is_full = (sizes == plan.size) | (numbers[arrivals[starts]] == bad)
        turns = np.argsort(np.where(is_full, arrivals[starts + sizes - 1], len(numbers) + starts))
        turns = turns[: is_full.sum()] if plan.drop_remainder else turns
        return Cut(self.order[arrivals], self.which[arrivals], starts, sizes, turns)

    def _predict(self, plan: Batching) -> Outcome:
        cut, sides, static = self.cut(plan), *self.elements(plan)
        sizes, values = cut.sizes[cut.turns], sides.prod(axis=0, dtype=np.float64)
        varies = [bool((side != side[:1]).any()) for side in sides]
        largest = [cut.total(np.maximum, side if vary else side[:1]) for side, vary in zip(sides, varies, strict=True)]
        undecoded = cut.total(np.maximum, self.unreadable if self.unreadable.any() else self.unreadable[:1])
        clashes = np.zeros(len(sizes), bool)
        if plan.strategy in ("plain", "resize"):
            for axis in np.flatnonzero(varies):
                clashes |= cut.total(np.minimum, sides[axis]) != largest[axis]
        fails, scrambled = clashes | undecoded, clashes & ~undecoded
        if scrambled.any():
            scrambled &= cut.total(np.minimum, values) == cut.total(np.maximum, values)
        real = held = sizes * np.prod(largest, axis=0, dtype=np.float64)
        if plan.strategy in ("padded", "bucket", "ragged"):
            real = cut.total(np.add, values)
        if plan.strategy == "ragged":
            held = real
            largest = [side if known is not None else 0 * side - 1 for side, known in zip(largest, static, strict=True)]
        padding, distortion, cropped = self._resize_losses(plan, cut) if plan.resize_to else (0, 0, 0)
        held, real, item = held[~fails], real[~fails], self.item_bytes(plan)
        shapes = distinct(np.stack([sizes, *largest], axis=1)[~fails] if fails.any() else np.array([sizes, *largest]).T)
        is_short = (cut.sizes < plan.size) & ~(self.unreadable[cut.which[cut.starts]] & (plan.strategy == "bucket"))
        return Outcome(
            strategy=plan.strategy,
            fit=plan.fit,
            runs=not fails.any(),
            batches=len(sizes),
            last_batch=int(sizes[-1]) if len(sizes) else 0,
            remainder=int(cut.sizes[is_short].sum()),
            failing_batches=int(fails.sum()),
            first_failure=self._failure(cut, sides, int(fails.argmax())) if fails.any() else None,
            scrambled_batches=int(scrambled.sum()),
            static_shape=(plan.static_size, *static),
            dynamic_shapes=_commonest(shapes),
            distinct_shapes=len(shapes.shapes),
            padding_fraction=float(padding or (1 - real.sum() / held.sum() if held.any() else 0)),
            distortion=distortion,
            cropped_fraction=cropped,
            mean_bytes=round(held.mean() * item) if len(held) else 0,
            peak_bytes=round(held.max(initial=0) * item),
        )

    def item_bytes(self, plan: Batching) -> float:
        feature = self.feature
        if feature.reading.dtype == "string":
            return feature.stored_bytes / max(feature.summary.values["bytes"], 1)
        is_float = plan.resize_to and feature.role != "mask"
        return 4 if is_float else numpy_dtype(feature.reading.dtype).itemsize

    def elements(self, plan: Batching) -> tuple[Array, Shape]:
        """The dynamic and static shapes that reach the batch step."""
        if not plan.resize_to:
            return self.sides, self.feature.static_shape
        axis, static = height_axis(self.feature) or 0, self.feature.static_shape
        channels = (3,) if has_mixed_channels(self.feature) else static[axis + 2 :] or (1,)
        static = (*static[:axis], *plan.resize_to, *channels)
        sides = np.empty((len(static), self.sides.shape[1]), np.int32)
        for place, size in enumerate(static):
            sides[place] = self.sides[place] if size is None else size
        return sides, static

    def _resize_losses(self, plan: Batching, cut: Cut) -> tuple[float, float, float]:
        """The padding, distortion and cropped share. Only one of them is not zero."""
        axis = height_axis(self.feature) or 0
        kept = cut.which[: cut.sizes[cut.turns].sum()]
        counts = np.bincount(kept, minlength=len(self.unreadable)) * ~self.unreadable
        images = counts * self.sides[:axis].prod(axis=0, dtype=np.float64)
        if not images.any():
            return 0, 0, 0
        shape, target = np.maximum(self.sides[axis : axis + 2], 1).astype(np.int64), np.array(plan.resize_to)[:, None]
        if plan.fit == "pad":
            return 1 - float(np.average(fit_inside(shape, target).prod(axis=0), weights=images) / target.prod()), 0, 0
        if plan.fit == "crop":
            return 0, 0, 1 - float(fit_inside(target, shape).prod(axis=0) @ images / (shape.prod(axis=0) @ images))
        stretch = (shape[0] * target[1]) / (shape[1] * target[0])
        return 0, float(np.average(np.maximum(stretch, 1 / stretch) - 1, weights=images)), 0

    def _failure(self, cut: Cut, sides: Array, batch: int) -> Failure:
        rows, which = cut.rows[cut.places(batch)], cut.which[cut.places(batch)]
        number = self.dataset.table.number
        if self.unreadable[which].any():  # a batch is decoded before it is stacked
            element = int(self.unreadable[which].argmax())
            is_missing = not self.dataset.column(self.feature.name)["count"][rows[element]]
            cause = "missing_feature" if is_missing else "bad_image" if self.feature.is_encoded_image else "wrong_size"
            return Failure(batch, element, cause, [number(int(rows[element]))], [])
        shapes = sides[:, which].T
        pair = [0, int((shapes != shapes[0]).any(axis=1).argmax())]
        only_channels = self.feature.role == "image" and np.array_equal(*shapes[pair, :-1]) and shapes.shape[1] > 2
        cause = "channels" if only_channels else "varying_sizes"
        return Failure(batch, pair[1], cause, [*map(number, rows[pair].tolist())], shapes[pair].tolist())


def fit_inside(shape: Array, frame: Array) -> Array:
    """`pipeline.crops.fit_inside` for many at once: heights, then widths."""
    return np.asarray(np.clip(shape * frame[::-1] // shape[::-1], 1, frame))


def _commonest(shapes: Distinct) -> list[dict[str, Any]]:
    order = np.argsort(-shapes.counts, kind="stable")[:SHAPES_LISTED]
    return [
        {"shape": tuple(None if size < 0 else size for size in shape), "batches": batches}
        for shape, batches in zip(shapes.shapes[order].tolist(), shapes.counts[order].tolist(), strict=True)
    ]
