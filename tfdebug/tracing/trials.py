"""Running fixes. One is offered as checked only if the edited pipeline no longer has the fault."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from tfdebug.errors import TfdebugError
from tfdebug.text import counted, shape_text
from tfdebug.tracing.attempt import Attempt, elements_read
from tfdebug.tracing.edits import Fix, applied, changes
from tfdebug.tracing.findings import check
from tfdebug.tracing.report import Failure, PipelineFinding, Remedy

Fault = TypeVar("Fault", Failure, PipelineFinding)


@dataclass(frozen=True)
class Trials:
    before: Attempt
    again: Callable[[], Attempt]
    enabled: bool

    def fixed(self, fault: Fault, fixes: Iterable[Fix]) -> Fault:
        """With the first fix that leaves a working pipeline, else the first that gets past the fault."""
        partial = None
        for fix in fixes if self.enabled else ():
            after = self._run(fix)
            if after and self._cures(fault, after):
                if not after.error:
                    return _with(fault, fix, after)
                partial = partial or (fix, after)
        return _with(fault, *partial) if partial else fault

    def _run(self, fix: Fix) -> Attempt | None:
        try:
            with applied(fix.edits):
                return self.again() if fix.edits else None
        except (TfdebugError, SyntaxError):
            return None

    def _cures(self, fault: Failure | PipelineFinding, after: Attempt) -> bool:
        codes = [{found.code for found in check(tried)} for tried in (self.before, after)]
        if "empty_dataset" in codes[1] or (isinstance(fault, PipelineFinding) and fault.code in codes[1]):
            return False
        if not after.error:
            return True
        if not self.before.error or not self.before.call or not after.call:
            return False
        lines = [call.place.line if call.place else 0 for call in (self.before.call, after.call)]
        return lines[1] > lines[0] if isinstance(fault, Failure) else lines[1] >= lines[0]


def _with(fault: Fault, fix: Fix, after: Attempt) -> Fault:
    read, root = elements_read(after.roots), after.roots[-1]
    if after.error:
        result = f"The pipeline then gets as far as line {after.place.line if after.place else '?'}, and fails there."
    else:
        shapes = ", ".join(shape_text(part.shapes[0]) for part in root.components[:4] if part.shapes)
        result = f"It then yields {counted(root.count, 'element')}, the first of shape {shapes}."
    remedy = Remedy(fix.advice, changes(fix.edits), read, result)
    code = "\n".join(f"line {change.line}: {change.after}" for change in remedy.changes)
    return replace(fault, fix=f"{fix.advice} Checked on {counted(read, 'element')}:\n{code}", remedy=remedy)
