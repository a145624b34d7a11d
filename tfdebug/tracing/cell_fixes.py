"""A notebook's fixes. Each adds, changes, moves or removes a cell, and is offered only after it has been run."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from tfdebug.errors import TfdebugError
from tfdebug.findings import Finding
from tfdebug.pipeline.steps import Step
from tfdebug.text import counted
from tfdebug.tracing.cell_edits import EDITS, Trouble
from tfdebug.tracing.notebook import Notebook, trace_steps

MOST_FIXES = 3


@dataclass(frozen=True)
class CellFix:
    cell: int
    """Where the fault is, counted from 0."""
    label: str
    steps: list[Step]
    """The whole notebook with this fix."""
    result: str


def fixes_of(notebook: Notebook) -> list[CellFix]:
    """For the failure, or else for the findings."""
    return list(itertools.islice(_passed(notebook), MOST_FIXES))


def _passed(notebook: Notebook) -> Iterator[CellFix]:
    for number, cell in enumerate(notebook.cells[1:], 1):
        faults = [cell.failure] if notebook.trace.failure else cell.findings
        for fault in filter(None, faults):
            code = fault.code if isinstance(fault, Finding) else fault.cause
            for label, steps in EDITS[code](Trouble(notebook, number)) if code in EDITS else ():
                try:
                    after = trace_steps(notebook.program.reader.dataset, steps, notebook.elements)
                except TfdebugError:
                    continue
                if (
                    _is_cured(fault.code, notebook, after)
                    if isinstance(fault, Finding)
                    else _gets_past(notebook, after)
                ):
                    yield CellFix(number, label, steps, _result(after))


def _is_cured(code: str, before: Notebook, after: Notebook) -> bool:
    """The finding is gone, and no other has come."""
    old, new = ([finding.code for finding in each.trace.findings] for each in (before, after))
    return _runs(after) and new.count(code) < old.count(code) and set(new) <= set(old)


def _gets_past(before: Notebook, after: Notebook) -> bool:
    """It runs, or one of the old cells fails for a reason that the first fault hid."""
    old, new = before.trace.failure, after.trace.failure
    if not old or not new:
        return _runs(after)
    failing = _failing_step(after)
    if failing is _failing_step(before):
        return new.confirmed and new.cause != old.cause
    return any(failing is step for step in before.steps)


def _runs(notebook: Notebook) -> bool:
    return not notebook.trace.failure and notebook.trace.elements > 0


def _failing_step(notebook: Notebook) -> Step | None:
    return next((step for step, cell in zip(notebook.steps, notebook.cells[1:], strict=True) if cell.failure), None)


def _result(after: Notebook) -> str:
    if step := _failing_step(after):
        return f"Another fault then shows, in {step.name}."
    remains = "".join(f" Another fault then shows: {finding.title}." for finding in after.trace.findings[:1])
    return f"Run on {counted(after.trace.stages[0].elements, 'record')}.{remains}"
