"""A pipeline as one diagram: a row a stage, with the axes of its main tensor under those of the stage before."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tfdebug.findings import Cause, Finding
from tfdebug.render.blocks import Block, Diagram, Sheet, Tone
from tfdebug.tracing.report import Failure, Stage, Tensor
from tfdebug.tracing.views.tensors import DrawnTensor, drawn, tensor_row

if TYPE_CHECKING:
    from tfdebug.tracing.views.figure import Figure

OTHERS_DRAWN = 2
FINDINGS_SHOWN = 2
SCREEN = 520
"""The height, in pixels, that the figures of all the stages share."""
FIGURE_HEIGHTS = (56, 110)
TENSORS_LISTED = 12
CLASHES = (Cause.VARYING_SIZES, Cause.CHANNELS, Cause.PARTIAL_BATCH)


@dataclass(frozen=True)
class Stop:
    """A stage or a cell, with what went wrong there."""

    number: str
    title: str
    detail: str
    stage: Stage | None
    failure: Failure | None = None
    findings: Sequence[Finding] = ()

    @property
    def is_clash(self) -> bool:
        return bool(self.failure and self.failure.stage == "batch" and self.failure.cause in CLASHES)


@dataclass(frozen=True)
class Row:
    stop: Stop
    main: DrawnTensor | None = None
    others: Sequence[DrawnTensor] = ()
    not_drawn: int = 0
    figure: "Figure | None" = None
    is_another_record: bool = False
    """The followed record's way to this stage is not known, so the figure shows the first element."""

    @property
    def remarks(self) -> list[tuple[Tone, str]]:
        errors: list[tuple[Tone, str]] = [("error", self.stop.failure.error)] if self.stop.failure else []
        return [*errors, *((finding.severity, finding.message) for finding in self.stop.findings[:FINDINGS_SHOWN])]

    @property
    def tone(self) -> str:
        return self.remarks[0][0] if self.remarks else ""


@dataclass(frozen=True)
class PipelineDiagram(Diagram):
    template = "pipeline.html"
    stops: Sequence[Stop]

    @property
    def rows(self) -> Iterator[Row]:
        stages = [stop.stage for stop in self.stops if stop.stage and stop.stage.tensors]
        height = int(np.clip(SCREEN / max(len(stages), 1), *FIGURE_HEIGHTS))
        interest = _interest(stages, self._at_fault)
        given: dict[str, Tensor] = {}
        for stop in self.stops:
            if stop.stage and stop.stage.tensors:
                tensors = sorted(stop.stage.tensors, key=lambda tensor: interest[tensor.name], reverse=True)
                yield _row(stop, stop.stage, tensors, given, height)
                given = {tensor.name: tensor for tensor in tensors}
            else:
                yield Row(stop)

    @property
    def _at_fault(self) -> set[str]:
        """The names of the tensors that break a promise, or whose sizes stop a batch."""
        ran = [(stop, stop.stage) for stop in self.stops if stop.stage]
        names = {tensor.name for _, stage in ran for tensor in stage.tensors if tensor.broken}
        for (_, before), (stop, _) in itertools.pairwise(ran):
            if stop.is_clash:
                names.update([tensor.name for tensor in before.tensors if tensor.distinct_shapes > 1][:1])
        return names

    def as_text(self) -> Iterable[Block]:
        return [Sheet([row for stop in self.stops for row in _listed(stop)])]


def diagram_of(stages: Sequence[Stage], failure: Failure | None = None, findings: Sequence[Finding] = ()) -> Diagram:
    """Of a user's own stages."""
    stops = []
    for index, stage in enumerate(stages):
        details = [stage.function] if stage.function.isidentifier() and stage.inputs else []
        if stage.line:
            details.append(f"line {stage.line}")
        if stage.inputs not in ([], [index - 1]):
            details.append("from " + " and ".join(str(source + 1) for source in stage.inputs))
        own = [finding for finding in findings if (finding.stage, finding.line) == (stage.name, stage.line)]
        stops += [Stop("↳", inner.name, f"inside {index + 1}", inner) for inner in stage.inner]
        stops.append(
            Stop(str(index + 1), stage.name, ", ".join(details), stage, failure if stage.failed else None, own)
        )
    return PipelineDiagram(stops)


def _interest(stages: Sequence[Stage], at_fault: set[str]) -> dict[str, tuple[bool, bool, int, int]]:
    """What the pipeline is about comes first: a tensor at fault, an image, one that changes often, a large one."""
    courses: dict[str, list[Tensor]] = {}
    for tensor in (tensor for stage in stages for tensor in stage.tensors):
        courses.setdefault(tensor.name, []).append(tensor)
    return {
        name: (
            name in at_fault,
            any(tensor.is_image for tensor in course),
            len({(tensor.dtype, tensor.static) for tensor in course}),
            max(map(_bulk, course)),
        )
        for name, course in courses.items()
    }


def _bulk(tensor: Tensor) -> int:
    if isinstance(tensor.followed, bytes):
        return len(tensor.followed)
    return max((math.prod(seen.shape) for seen in tensor.dynamic), default=0)


def _row(stop: Stop, stage: Stage, tensors: list[Tensor], given: dict[str, Tensor], height: int) -> Row:
    from tfdebug.tracing.views.figure import figure  # Pillow is not needed on the terminal

    main, *others = tensors
    unbatchable = given if stop.is_clash else {}
    value, is_another = _example(stage, main, given.get(main.name))
    shown = None if value is None else figure(value, main, stage.is_batched, height)
    if (before := unbatchable.get(main.name)) and before.followed is not None:
        shown = figure(before.followed, before, is_batched=False, most_height=height)
    first = [drawn(tensor, stage.is_batched, unbatchable.get(tensor.name)) for tensor in tensors[: OTHERS_DRAWN + 1]]
    return Row(stop, first[0], first[1:], len(others[OTHERS_DRAWN:]), shown, is_another)


def _example(stage: Stage, main: Tensor, before: Tensor | None) -> tuple[Any, bool]:
    """The value to draw, and whether it is of another record than the one that is followed."""
    if main.followed is not None or not stage.elements:
        return main.followed, False
    if main.form == "ragged" and stage.name == "ragged_batch" and before:  # which changes no value
        return before.followed, False
    if not main.samples:
        return None, False
    return main.samples[0][0] if stage.is_batched else main.samples[0], True


def _listed(stop: Stop) -> Iterator[dict[str, Any]]:
    if not (stage := stop.stage):
        return
    name = f"{stop.number}. {stage.name}" if stop.number.isdigit() else f"{stop.number} {stage.name}"
    lead = {"stage": name + (" (fails)" if stage.failed else ""), "": stop.detail, "out": stage.elements}
    for index, tensor in enumerate(stage.tensors[:TENSORS_LISTED]):
        yield {**(lead if not index else {}), "tensor": tensor.name, **tensor_row(tensor)}
    if not stage.tensors:
        yield lead
    if len(stage.tensors) > TENSORS_LISTED:
        yield {"tensor": f"and {len(stage.tensors) - TENSORS_LISTED:,} more"}
