"""One batch drawn, and the same records under each remedy. The terminal draws neither, and does not pay for them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tfdebug.render.blocks import Block, Diagram, Link, Verdict
from tfdebug.results import Array
from tfdebug.text import shape_text
from tfdebug.tools.batches.epoch import Epoch, Prediction
from tfdebug.tools.batches.real_batch import RealBatch
from tfdebug.tools.batches.report import BatchReport
from tfdebug.tools.batches.steps import Batching

if TYPE_CHECKING:
    from tfdebug.tools.batches.views.mosaic import Group

ELEMENTS_SHOWN = 64
SEQUENCES_SHOWN = 8
MOST_CAPTIONED = 8
IN_A_REMEDY = 4


@dataclass(frozen=True)
class BatchImage(Diagram):
    """As tf.data gave it. Where that has raised or has not run, it is drawn from the stored records."""

    template = "batch.html"

    epoch: Epoch
    plan: Batching
    number: int
    real: RealBatch | None = None

    @cached_property
    def rows(self) -> Array:
        return self.real.rows if self.real and self.real.tensors else self.epoch.rows_of(self.plan, self.number)

    @property
    def outcome(self) -> str:
        if self.real and self.real.error:
            return f"TensorFlow raises: {self.real.error}"
        if self.real and self.real.components:
            tensor = next(each for each in self.real.components if each.name == self.epoch.feature.name)
            return f"tf.data gives {tensor.dtype} {shape_text(tensor.shape)}"
        return f"{_shape_of(self.epoch, self.plan, self.rows)}, as predicted"

    @property
    def fails(self) -> bool:
        return bool(self.real.error) if self.real else bool(self.epoch.at_fault(self.plan, self.rows).any())

    @property
    def is_captioned(self) -> bool:
        return len(self.rows) <= MOST_CAPTIONED or not self.epoch.feature.is_spatial

    @cached_property
    def group(self) -> "Group | None":
        from tfdebug.tools.batches.views.mosaic import Mosaic, Room

        feature = self.epoch.feature
        if not feature.static_shape:
            return None
        real = self.real if self.real and self.real.tensors and feature.reading.dtype != "string" else None
        if not feature.is_spatial:
            return Mosaic(self.epoch, self.rows, SEQUENCES_SHOWN).group(self.plan, Room(190, 760, 4), real)
        room = Room(190, 1020, 8, 34) if self.is_captioned else Room(190, 1020, 4)
        return Mosaic(self.epoch, self.rows, ELEMENTS_SHOWN).group(self.plan, room, real)

    def as_text(self) -> Iterator[Block]:
        if self.real and self.real.error:
            yield Verdict("error", f"On batch {self.number:,}, {self.outcome}")


@dataclass(frozen=True)
class Remedy:
    plan: Batching
    group: "Group"
    shape: str
    cost: str
    """Over the whole epoch."""
    fails: bool
    is_recommended: bool
    link: Link


@dataclass(frozen=True)
class Remedies(Diagram):
    """They are drawn from the stored records and the predicted shapes, so that seven cost no more than one."""

    template = "remedies.html"

    report: BatchReport
    number: int
    query: Mapping[str, str] = field(default_factory=dict)
    """The page's settings, which the links keep."""

    @property
    def remedies(self) -> Iterator[Remedy]:
        from tfdebug.tools.batches.views.mosaic import Mosaic, Room

        report = self.report
        epoch = report.epoch
        rows = epoch.rows_of(report.plan, self.number)
        mosaic = Mosaic(epoch, rows, IN_A_REMEDY)
        room = Room(112, 126, 3) if epoch.feature.is_spatial else Room(64, 210, 3)
        for plan, outcome in zip(report.plans, report.comparison, strict=True):
            if plan.strategy == "single":
                continue
            batch = epoch.cut(plan).batch_of(rows[0]) or 0
            query = {**self.query, "strategy": plan.strategy, "batch": str(batch)}
            yield Remedy(
                plan=plan,
                group=mosaic.group(plan, room),
                shape=_shape_of(epoch, plan, rows),
                cost=_cost(outcome),
                fails=not outcome.runs,
                is_recommended=(plan.strategy, plan.fit) == (report.recommended.strategy, report.recommended.fit),
                link=Link("Use this", "Batches", query | {"fit": plan.fit} if plan.fit else query),
            )


def costs(outcome: Prediction) -> dict[str, float]:
    """Those that are not zero."""
    shares = {"padding": outcome.padding_fraction, "distortion": outcome.distortion, "lost": outcome.cropped_fraction}
    return {name: share for name, share in shares.items() if share}


def _cost(outcome: Prediction) -> str:
    if not outcome.runs:
        return f"{outcome.failing_batches:,} of {outcome.batches:,} fail"
    if not outcome.batches:
        return "gives nothing"
    shares = (f"{share:.{0 if share >= 0.01 else 1}%} {name}" for name, share in costs(outcome).items())
    return ", ".join(shares) or "no padding"


def _shape_of(epoch: Epoch, plan: Batching, rows: Array) -> str:
    """Of these records as one batch."""
    if epoch.at_fault(plan, rows).any():
        return "raises"
    if plan.strategy == "bucket" and not np.array_equal(rows, _company(epoch, plan, rows[0])):
        return "into other batches"
    sides, static = epoch.elements(plan)
    largest = sides[:, epoch.distinct.which[rows]].max(axis=1).tolist()
    return shape_text([len(rows), *(static if plan.strategy == "ragged" else largest)])


def _company(epoch: Epoch, plan: Batching, row: int) -> Array:
    batch = epoch.cut(plan).batch_of(row)
    return np.zeros(0, int) if batch is None else epoch.rows_of(plan, batch)
