"""The Shapes notebook: steps become a module, and that module is traced like anyone's code."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar, cast

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Change, Finding, Findings, Fix
from tfdebug.pipeline.chosen_steps import program_from
from tfdebug.pipeline.crashes import blamed
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.steps import Step
from tfdebug.render.blocks import Block
from tfdebug.render.result import Result
from tfdebug.results import Array, Status
from tfdebug.runtime.loading import loaded
from tfdebug.runtime.pool import CrashError, isolated
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.cells.checks import stacks_taken_as_images
from tfdebug.tracing.report import Failure, Stage, Tensor, Trace, Traced

ELEMENTS = 100
SECONDS = 10
EXPORT = "pipeline.py"
BYTES_KEPT = 8 << 20
Fault = TypeVar("Fault", Failure, Finding)


@dataclass(frozen=True)
class Cell:
    name: str
    code: str
    stage: Stage | None
    """None after a cell that could not be built, and for a step with nothing to do."""
    failure: Failure | None
    findings: list[Finding]


@dataclass(frozen=True, repr=False)
class Notebook(Result):
    cells: list[Cell]
    """The first reads the source, and each later one is a step."""
    trace: Trace
    program: Program = field(repr=False)
    steps: Sequence[Step] = field(repr=False)
    elements: int = field(repr=False)
    """That were asked for."""

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tracing.views.notebook import view

        return view(self)

    @property
    def ok(self) -> bool:
        return self.trace.ok

    @property
    def status(self) -> Status:
        return self.trace.status

    @property
    def checked(self) -> list[str]:
        return ["shapes and values at each cell", *self.trace.checked]

    @property
    def not_checked(self) -> dict[str, str]:
        return self.trace.not_checked


def trace_steps(dataset: Dataset, steps: Sequence[Step], elements: int = ELEMENTS) -> Notebook:
    """The steps as one program on the dataset, traced over its first `elements`, with a cell for each step."""
    written = program_from(dataset, steps)
    largest_batch = max((step.values("").get("batch_size", 1) for step in steps), default=1)
    budget = Budget(max(elements, largest_batch), SECONDS, runs_the_rest=False, tries_fixes=False)
    try:
        trace = dataset.remember(("trace", written.module, budget), lambda: trace_source(written.module, budget))
    except CrashError as crash:
        raise blamed(crash, written.reader, _rows_read(written)[: budget.elements].tolist()) from None
    left_out = trace.left_out | dataset.not_checked
    if unread := written.splits.others:
        noun = "split" if len(unread) == 1 else "splits"
        left_out[f"the {noun} {', '.join(unread)}"] = "The notebook reads one split at a time."
    # The cells are no training, so the properties that need whole epochs or a model are not asked about.
    trace = replace(trace, left_out=left_out, properties=[each for each in trace.properties if each.is_checked])
    stages = {written.cell_of(stage.line or 0): stage for stage in trace.stages}
    findings = [*trace.findings, *stacks_taken_as_images(dataset, steps, stages)]
    failure = _in_cells(trace.failure, written) if trace.failure else None
    trace = replace(trace, failure=failure, findings=Findings(_in_cells(finding, written) for finding in findings))
    failed = written.cell_of(failure.stage_line or failure.line or 0) if failure else None
    cells = []
    for number, (name, code) in enumerate(zip(["read", *(step.name for step in steps)], written.cells, strict=True)):
        findings = [finding for finding in trace.findings if written.cell_of(finding.line or 0) == number]
        cells.append(Cell(name, code, stages.get(number), failure if number == failed else None, findings))
    return Notebook(cells, trace, written, tuple(steps), elements)


def _rows_read(written: Program) -> Array:
    splits = written.reader.dataset.splits
    if splits is None or written.splits.default not in splits.names:
        return np.arange(written.reader.dataset.records)
    return np.flatnonzero(splits.codes == list(splits.names).index(written.splits.default))


def _in_cells(fault: Fault, written: Program) -> Fault:
    """A notebook shows no line numbers."""
    message = re.sub(r"on line (\d+)", lambda line: f"in cell {written.cell_of(int(line[1])) + 1}", fault.message)
    return replace(fault, message=message)


@isolated
def trace_source(source: str, budget: Budget) -> Trace:
    """Trace the `make_dataset` of a module that tfdebug wrote. Never give this a visitor's text."""
    from tfdebug.tracing.tracer import trace_pipeline

    with loaded(source) as names:
        return cast(Trace, _to_keep(trace_pipeline(names["make_dataset"], budget)))


def _to_keep(value: Any) -> Any:
    """A trace, or a part of one, with the module under the name of its export, and a long clip cut to one frame."""
    if type(value) is str:
        return re.sub(r"<tfdebug_generated_\d+>", EXPORT, value)  # AutoGraph may name an earlier, equal module
    if isinstance(value, np.ndarray) and value.nbytes > BYTES_KEPT:
        return value[(slice(1),) * (value.ndim - 3)].copy()
    if isinstance(value, list):
        return type(value)(_to_keep(each) for each in value)
    if isinstance(value, Trace | Traced | Stage | Tensor | Failure | Finding | Fix | Change):
        return replace(value, **{part.name: _to_keep(getattr(value, part.name)) for part in fields(value)})
    return value
