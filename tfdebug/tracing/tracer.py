"""A trace from start to finish: run the pipeline, diagnose it, and try the fixes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tfdebug.pipeline.runtime import tf
from tfdebug.text import counted, size_text
from tfdebug.tracing.attempt import Attempt, attempt, elements_read, run_above
from tfdebug.tracing.budget import HELD_BYTES, Budget
from tfdebug.tracing.failure import diagnose
from tfdebug.tracing.findings import check
from tfdebug.tracing.fixes import failure_fixes
from tfdebug.tracing.matching import match_lines
from tfdebug.tracing.recording import recording
from tfdebug.tracing.report import Stage, Trace
from tfdebug.tracing.stages import stages_of, unbuilt, with_slowest
from tfdebug.tracing.trials import Trials

AFTER_FAILURE_SHARE = 1 / 3
NOT_REBUILT = "Trace the function that builds this dataset to get fixes that have been run."


def trace_pipeline(
    builder: Callable[[], Any], budget: Budget, output: int = 0, rebuilds: bool = True, try_fixes: bool = True
) -> Trace:
    """`rebuilds` is False where the builder only hands over a dataset that exists already."""
    short = replace(budget, seconds=budget.seconds * AFTER_FAILURE_SHARE)
    with recording() as record:
        if not rebuilds and isinstance(built := builder(), tf.data.Dataset):
            match_lines(built, record)
        tried = attempt(builder, record, budget, output)
        run_above(tried, record, short)
        trials = Trials(tried, lambda: attempt(builder, record, short, output), rebuilds and try_fixes)
        failure = None
        if tried.error:
            diagnosis = diagnose(tried)
            failure = trials.fixed(diagnosis.failure, failure_fixes(tried, diagnosis))
        findings = [trials.fixed(fault.finding(), fault.fixes) for fault in check(tried)]
    notes = [NOT_REBUILT] if not rebuilds and (failure or findings) else []
    if tried.outputs > 1:
        notes.append(f"The function returns {tried.outputs} datasets. This is number {output}; --output picks another.")
    notes += [f"{p.call.name} ran as one piece: tfdebug cannot see inside it." for p in tried.probes if p.node.is_whole]
    coverage = _coverage(tried, budget)
    return Trace(with_slowest(_stages(tried)), failure, findings, not coverage and not failure, coverage, notes)


def _stages(tried: Attempt) -> list[Stage]:
    failed = tried.blame.probe if tried.blame else None
    stages = stages_of(tried.roots, failed)
    if tried.call and not failed:
        return [*stages, unbuilt(tried.call, stages)]
    fuller = stages_of(tried.above)
    start = next((place for place, stage in enumerate(stages) if stage.failed), 0) - len(fuller)
    is_own_branch = start == 0 and [stage.name for stage in fuller] == [stage.name for stage in stages[: len(fuller)]]
    return [*fuller, *stages[len(fuller) :]] if is_own_branch else stages


def _coverage(tried: Attempt, budget: Budget) -> str | None:
    roots = tried.above or tried.roots
    reason = next((root.run.stopped_by for root in roots if root.run.stopped_by), None)
    if reason is None:
        return None
    read = counted(elements_read(roots), "element")
    if reason == "endless":
        return f"The pipeline repeats on and on. The trace stopped after one whole pass over its {read}."
    if reason == "stuck":
        return f"A generator gives the same array again and again. The trace stopped after {read}."
    why = {
        "elements": f"its budget of {counted(budget.elements, 'element')} from one stage",
        "time": "its time budget",
        "memory": f"its limit of {size_text(HELD_BYTES)} in shuffle buffers and caches",
    }[reason]
    return f"The trace read {read} and stopped at {why}. It says nothing about the rest."
