"""The ways to batch a feature, compared over the whole epoch, with a recommendation."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tfdebug.pipeline.geometry import NO_RESIZE_KERNEL
from tfdebug.render.blocks import Block
from tfdebug.results import Locations
from tfdebug.schema.feature import Feature
from tfdebug.text import counted
from tfdebug.tools.batches.epoch import Epoch, Prediction
from tfdebug.tools.batches.real_batch import RealBatch
from tfdebug.tools.batches.shuffling import Mixing
from tfdebug.tools.batches.steps import Batching, has_mixed_channels
from tfdebug.tools.verify.report import ShapeReport

STRATEGIES = ("plain", "padded", "ragged", "bucket", "resize", "single")
FITS = ("stretch", "pad", "crop")
BUCKET_COUNTS = (8, 16, 32, 64)
LITTLE = 0.1
"""Padding or distortion up to this is not worth a more complicated pipeline."""
MUCH = 0.35


@dataclass(frozen=True)
class Recommendation:
    strategy: str
    fit: str | None
    why: str


@dataclass(frozen=True, repr=False)
class BatchReport(ShapeReport, Prediction):
    plan: Batching
    locations: Locations
    """The records behind the first failure."""
    comparison: list[Prediction]
    plans: list[Batching] = field(repr=False)
    """Of the `comparison`."""
    recommended: Recommendation
    mixing: Mixing | None
    simulated: bool
    """The order is one that such a shuffle could give, not the one that TensorFlow will."""
    epoch: Epoch = field(repr=False)
    real: RealBatch | None

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tools.batches.views.report import view

        return view(self)

    @property
    def telling_batch(self) -> int:
        """The first that fails. Else the first that would without the remedy, where that holds the same records."""
        plain = self.comparison[0].first_failure if self.strategy not in ("bucket", "single") else None
        failure = self.first_failure or plain
        return failure.batch if failure else 0

    @property
    def ok(self) -> bool:
        return self.runs and self.batches > 0 and not self.stop and (self.real is None or self.real.ok)


def can_resize(feature: Feature) -> bool:
    return feature.is_spatial and feature.reading.dtype not in NO_RESIZE_KERNEL


def recommend(epoch: Epoch, outcomes: dict[Batching, Prediction]) -> Recommendation:
    by_name = {plan.fit or plan.strategy: outcome for plan, outcome in outcomes.items()}
    padded = by_name["padded"]
    bucket = by_name["bucket"]
    stretch = by_name.get("stretch")
    waste = f"{padded.padding_fraction:.0%}"
    if (~epoch.unreadable).sum() < 2:
        return Recommendation("plain", None, "Every record has the same shape, so nothing needs padding or resizing.")
    if stretch and None not in stretch.static_shape[1:]:
        if stretch.distortion <= LITTLE:
            why = f"It gives one image shape with no padding, and changes proportions by {stretch.distortion:.0%}."
            return Recommendation("resize", "stretch", why)
        if (border := by_name["pad"].padding_fraction) <= MUCH or has_mixed_channels(epoch.feature):
            why = (
                f"It gives one image shape and keeps proportions, for {border:.0%} padding. Stretching would distort "
                f"by {stretch.distortion:.0%}, and cropping would lose {by_name['crop'].cropped_fraction:.0%}."
            )
            return Recommendation("resize", "pad", why)
    if padded.padding_fraction <= LITTLE:
        return Recommendation("padded", None, f"It keeps every value, and only {waste} of the batches is padding.")
    if bucket.padding_fraction <= MUCH and bucket.remainder < epoch.dataset.records / 2:
        why = (
            f"It keeps every value, and cuts padding from {waste} to {bucket.padding_fraction:.0%}, "
            f"in {counted(bucket.distinct_shapes, 'batch shape')}."
        )
        return Recommendation("bucket", None, why)
    why = f"Sizes vary so much that even buckets are {bucket.padding_fraction:.0%} padding. Ragged batches have none."
    if bucket.padding_fraction <= MUCH:
        why = f"Padding wastes {waste}, and there are too few records to fill buckets. Ragged batches have no padding."
    return Recommendation("ragged", None, why)
