"""A notebook's fixes. Each adds, changes, moves or removes a cell, and is offered only after it has been run."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from tfdebug.errors import TfdebugError
from tfdebug.pipeline.steps import Step
from tfdebug.text import counted
from tfdebug.tracing.cells.edits import EDITS, Edit, Trouble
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
    """Where the notebook fails, only those that get past the failure."""
    fixes: list[CellFix] = []
    for number, code, (label, steps) in _candidates(notebook):
        if len(fixes) == MOST_FIXES or any(fix.steps == steps for fix in fixes):
            continue
        with contextlib.suppress(TfdebugError):  # steps that are refused are no fix
            after = trace_steps(notebook.program.reader.dataset, steps, notebook.elements)
            if _gets_past(notebook, after) if notebook.trace.failure else _is_cured(code, notebook, after):
                fixes.append(CellFix(number, label, steps, _result(after)))
    return fixes


def _candidates(notebook: Notebook) -> Iterator[tuple[int, str, Edit]]:
    """Each with its cell, and the finding's code or the failure's cause."""
    for number, cell in enumerate(notebook.cells[1:], 1):
        codes = [finding.code for finding in cell.findings]
        if cell.failure and cell.failure.cause:
            codes.append(cell.failure.cause)
        for code in filter(EDITS.__contains__, codes):
            yield from ((number, code, edit) for edit in EDITS[code](Trouble(notebook, number)))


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
    records = counted(after.trace.stages[0].elements, "record")
    return f"Run on {records if after.trace.complete else 'the first ' + records}.{remains}"
