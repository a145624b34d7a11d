"""What one way of batching does over a whole epoch, worked out from the shapes in the table."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Cause
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import Distinct, distinct
from tfdebug.text import Shape
from tfdebug.tools.batches.buckets import bucket_numbers
from tfdebug.tools.batches.cuts import UNREADABLE, Cut, cut_in_order, cut_into_buckets, one_after_another
from tfdebug.tools.batches.shuffling import Shuffle, reading_orders
from tfdebug.tools.batches.steps import Batching, has_mixed_channels
from tfdebug.tools.scope import item_bytes

SHAPES_LISTED = 20
ELEMENTS_LISTED = 1024
PREDICTIONS_KEPT = 256
CUTS_KEPT = 3
LONGEST_DEFAULT_SIDE = 512


@dataclass(frozen=True)
class BatchFailure:
    batch: int
    element: int
    """The place within the batch, as in TensorFlow's message."""
    cause: Cause
    records: list[int]
    """The record that does not decode, or the batch's first record and the one that differs from it."""
    shapes: list[list[int]]
    others: list[dict[str, Any]] = field(default_factory=list)
    """Each further `element` that differs from the first, with its `record` and `shape`. TensorFlow may name any."""


@dataclass(frozen=True)
class Prediction:
    """Batch i fails when its records would, run on their own. TensorFlow stops at the first."""

    strategy: str
    fit: str | None
    runs: bool
    batches: int
    last_batch: int
    remainder: int
    """The records that `drop_remainder` discards."""
    failing_batches: int
    first_failure: BatchFailure | None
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


class Epoch:
    """One feature, read in one order, split after split. No batch spans two splits."""

    def __init__(self, dataset: Dataset, feature: Feature, shuffle: Shuffle) -> None:
        self.dataset = dataset
        self.feature = feature
        self.distinct = dataset.distinct_shapes(feature.name)
        self.splits = [(rows, self.distinct.which[rows]) for rows in reading_orders(dataset, shuffle)]
        self.unreadable = np.asarray((self.distinct.shapes < 0).any(axis=1))
        self.predict = lru_cache(PREDICTIONS_KEPT)(self._predict)
        self._cut = lru_cache(CUTS_KEPT)(lambda plan: one_after_another(self.cut_each_split(plan)))

    @cached_property
    def sides(self) -> Array:
        """[rank, distinct shapes], with zeros for what does not decode."""
        return np.ascontiguousarray(np.where(self.unreadable, 0, self.distinct.shapes.T), np.int32)

    def cut(self, plan: Batching) -> Cut:
        return self._cut(Batching("", plan.size, plan.drop_remainder, plan.buckets))  # most strategies share one

    def rows_of(self, plan: Batching, batch: int) -> Array:
        cut = self.cut(plan)
        return cut.rows[cut.places(batch)]

    def shapes_of(self, rows: Array) -> Array:
        return self.sides[:, self.distinct.which[rows]].T.astype(np.int64)

    def at_fault(self, plan: Batching, rows: Array) -> Array:
        """Which of one batch's records it fails on: those that do not decode, or else those unlike the first."""
        which = self.distinct.which[rows]
        if self.unreadable[which].any() or plan.strategy not in ("plain", "resize"):
            return np.asarray(self.unreadable[which])
        shapes = self.elements(plan)[0][:, which].T
        return np.asarray((shapes != shapes[0]).any(axis=1))

    def each_batch(self, plan: Batching) -> tuple[Array, Array]:
        """Whether each batch fails, and the share of it that is padding."""
        cut = self.cut(plan)
        sides, _ = self.elements(plan)
        shapes = np.array([cut.sizes, *(cut.total(np.maximum, side) for side in sides)])
        fails, _ = self._failing(plan, cut, sides, shapes)
        real = sides.prod(axis=0, dtype=np.float64)
        if plan.fit == "pad":
            axis = self.feature.height_axis or 0
            target = np.array(plan.resize_to)[:, None]
            filled = fit_inside(self.sides[axis : axis + 2].clip(1).astype(np.int64), target)
            real *= filled.prod(axis=0) / target.prod()
        held = shapes.prod(axis=0, dtype=np.float64)
        is_padded = ~fails & (held > 0) & (plan.strategy != "ragged")
        return fails, np.where(is_padded, 1 - cut.total(np.add, real) / held.clip(1), 0)

    def cut_each_split(self, plan: Batching) -> list[Cut]:
        buckets = plan.buckets
        if buckets is None or not buckets.axes:
            return [cut_in_order(rows, which, plan) for rows, which in self.splits]
        key = ("bucket numbers", self.feature.name, buckets)
        numbers = self.dataset.remember(key, lambda: bucket_numbers(self.distinct.shapes, buckets))
        numbers = np.where(self.unreadable, UNREADABLE, numbers).astype(np.int8)
        return [cut_into_buckets(rows, which, numbers[which], plan) for rows, which in self.splits]

    def _predict(self, plan: Batching) -> Prediction:
        cut = self.cut(plan)
        sides, static = self.elements(plan)
        shapes = np.array([cut.sizes, *(cut.total(np.maximum, side) for side in sides)])
        fails, scrambled = self._failing(plan, cut, sides, shapes)
        real = cut.total(np.add, sides.prod(axis=0, dtype=np.float64))[~fails]
        shapes = shapes[:, ~fails] if fails.any() else shapes
        held = real if plan.strategy == "ragged" else shapes.prod(axis=0, dtype=np.float64)
        if plan.strategy == "ragged":
            shapes[[False, *(size is None for size in static)]] = -1
        found = distinct(shapes.T)
        item = self.item_bytes(plan)
        border, distortion, cropped = self._resize_losses(plan, cut) if plan.resize_to else (0, 0, 0)
        return Prediction(
            strategy=plan.strategy,
            fit=plan.fit,
            runs=not fails.any(),
            batches=len(cut.sizes),
            last_batch=int(cut.sizes[-1]) if len(cut.sizes) else 0,
            remainder=cut.remainder,
            failing_batches=int(fails.sum()),
            first_failure=self._failure(cut, sides, int(fails.argmax())) if fails.any() else None,
            scrambled_batches=int(scrambled.sum()),
            static_shape=(plan.static_size, *static),
            dynamic_shapes=_commonest(found),
            distinct_shapes=len(found.shapes),
            padding_fraction=float(border or (1 - real.sum() / held.sum() if held.any() else 0)),
            distortion=distortion,
            cropped_fraction=cropped,
            mean_bytes=round(held.mean() * item) if len(held) else 0,
            peak_bytes=round(held.max(initial=0) * item),
        )

    def _failing(self, plan: Batching, cut: Cut, sides: Array, shapes: Array) -> tuple[Array, Array]:
        """Whether each batch fails, and whether a fused map and batch would scramble it instead."""
        undecoded = cut.total(np.maximum, self.unreadable)
        clashes = np.zeros(len(cut.sizes), bool)
        if plan.strategy in ("plain", "resize"):
            for side, largest in zip(sides, shapes[1:], strict=True):
                clashes |= ~undecoded & (cut.total(np.minimum, side) != largest)
        if not clashes.any():
            return undecoded, clashes
        values = sides.prod(axis=0, dtype=np.int64)
        return undecoded | clashes, clashes & (cut.total(np.minimum, values) == cut.total(np.maximum, values))

    def item_bytes(self, plan: Batching) -> float:
        if self.feature.reading.dtype == "string":
            return self.feature.stored_bytes / max(self.feature.summary.values["bytes"], 1)
        return item_bytes(self.feature, resized=bool(plan.resize_to))

    def elements(self, plan: Batching) -> tuple[Array, Shape]:
        """The dynamic and static shapes that reach the batch step."""
        if not plan.resize_to:
            return self.sides, self.feature.static_shape
        axis = self.feature.height_axis or 0
        static = self.feature.static_shape
        channels = (3,) if has_mixed_channels(self.feature) else static[axis + 2 :] or (1,)
        static = (*static[:axis], *plan.resize_to, *channels)
        sides = np.empty((len(static), self.sides.shape[1]), np.int32)
        for place, size in enumerate(static):
            sides[place] = self.sides[place] if size is None else size
        return sides, static

    def _resize_losses(self, plan: Batching, cut: Cut) -> tuple[float, float, float]:
        """The padding, distortion and cropped share. Only one of them is not zero."""
        axis = self.feature.height_axis or 0
        counts = np.where(self.unreadable, 0, np.bincount(cut.which, minlength=len(self.unreadable)))
        images = counts * self.sides[:axis].prod(axis=0, dtype=np.float64)
        if not images.any():
            return 0, 0, 0
        shape = np.maximum(self.sides[axis : axis + 2], 1).astype(np.int64)
        target = np.array(plan.resize_to)[:, None]
        if plan.fit == "pad":
            return 1 - float(np.average(fit_inside(shape, target).prod(axis=0), weights=images) / target.prod()), 0, 0
        if plan.fit == "crop":
            return 0, 0, 1 - float(fit_inside(target, shape).prod(axis=0) @ images / (shape.prod(axis=0) @ images))
        stretch = (shape[0] * target[1]) / (shape[1] * target[0])
        return 0, float(np.average(np.maximum(stretch, 1 / stretch) - 1, weights=images)), 0

    def _failure(self, cut: Cut, sides: Array, batch: int) -> BatchFailure:
        rows = cut.rows[cut.places(batch)]
        which = cut.which[cut.places(batch)]
        number = self.dataset.table.number
        if self.unreadable[which].any():  # a batch is decoded before it is stacked
            element = int(self.unreadable[which].argmax())
            row = int(rows[element])
            unfit = Cause.BAD_IMAGE if self.feature.is_encoded_image else Cause.WRONG_SIZE
            cause = unfit if self.dataset.column(self.feature.name)["count"][row] else Cause.MISSING_FEATURE
            return BatchFailure(batch, element, cause, [number(row)], [])
        shapes = sides[:, which].T
        differing = np.flatnonzero((shapes != shapes[0]).any(axis=1))[:ELEMENTS_LISTED].tolist()
        pair = [0, differing[0]]
        others = [
            {"element": at, "record": number(int(rows[at])), "shape": shapes[at].tolist()} for at in differing[1:]
        ]
        only_channels = self.feature.is_image and np.array_equal(*shapes[pair, :-1]) and shapes.shape[1] > 2
        cause = Cause.CHANNELS if only_channels else Cause.VARYING_SIZES
        return BatchFailure(batch, pair[1], cause, [*map(number, rows[pair].tolist())], shapes[pair].tolist(), others)


def typical_size(sides: Array, counts: Array) -> tuple[int, int]:
    """The median height and width of `sides`, which is [shapes, 2], scaled down where they are large."""
    crowds = (np.bincount(side, counts).cumsum() for side in sides.T)
    height, width = (max(int(np.searchsorted(crowd, counts.sum() / 2)), 1) for crowd in crowds)
    scale = min(1, LONGEST_DEFAULT_SIDE / max(height, width))
    return max(round(height * scale), 1), max(round(width * scale), 1)


def fit_inside(shape: Array, frame: Array) -> Array:
    """The graph's `fit_inside` for many at once: heights, then widths."""
    return np.asarray(np.clip(shape * frame[::-1] // shape[::-1], 1, frame))


def _commonest(shapes: Distinct) -> list[dict[str, Any]]:
    order = np.lexsort((-shapes.shapes[:, 0], -shapes.counts))[:SHAPES_LISTED]  # on a tie, full batches first
    return [
        {"shape": tuple(None if size < 0 else size for size in shape), "batches": batches}
        for shape, batches in zip(shapes.shapes[order].tolist(), shapes.counts[order].tolist(), strict=True)
    ]
