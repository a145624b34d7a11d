"""An error as a `Failure`: its stage, its line and the records that raised it."""

import inspect
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.discovery import discover
from tfdebug.passes.job import Job
from tfdebug.passes.structure import StructurePass
from tfdebug.results import Location
from tfdebug.runtime.messages import message_of
from tfdebug.runtime.tensorflow import tf
from tfdebug.text import counted
from tfdebug.tools.explain.suspect import Suspect
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.origins import Origins, described
from tfdebug.tracing.capture.probes import Blame, Item, Probe
from tfdebug.tracing.capture.replay import RUN_ERRORS, unless_halted
from tfdebug.tracing.failures.causes import verdict_on
from tfdebug.tracing.failures.raised import Raised
from tfdebug.tracing.failures.remedies import fixes_by_cause
from tfdebug.tracing.failures.shapes import clash, raw_dtypes
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.report import Failure
from tfdebug.tracing.script.recording import Call
from tfdebug.tracing.script.source import Place, PythonFile, place_fields
from tfdebug.tracing.training import RefusedByFit

SCANNED_BYTES = 256 << 20
SCANNED_RECORDS = 2000
"""The sample that is scanned of files with more bytes than that."""
IN_BUILDING = "No record is to blame: this failed while the graph was built, before any was read."
NOT_FOUND_AGAIN = "The source record is not known: the error came without probes, and not again with them in the time."


def diagnose(tried: Attempt) -> tuple[Failure, Iterator[Suggestion]]:
    """The failure, and the edits worth trying for it, likeliest first."""
    assert tried.error
    raised = _evidence(tried)
    verdict = verdict_on(raised)
    suspect = verdict.suspect if verdict else None
    blame = tried.blame
    origin = _origin(blame, raised.locations) if blame else NOT_FOUND_AGAIN if tried.is_late else IN_BUILDING
    place = (_promise(blame) if blame else None) or tried.place
    failure = failure_in(tried.call, place, words_of(tried.error), suspect, origin)
    failure = replace(failure, phase="build" if raised.in_building else "run", locations=raised.locations)
    if not verdict:
        return replace(failure, message=f"{failure.message} {raised.operands_in_words}".strip()), iter(())
    return failure, itertools.chain(verdict.fixes, fixes_by_cause(tried, failure.cause, raised.dataset))


def _evidence(tried: Attempt) -> Raised:
    if not tried.blame:
        return Raised(tried, [])
    origins = Origins()
    found = clash(tried, origins)
    locations = found[0] if found else origins.of_blame(narrowed(tried.blame))
    needs_scan = not found or raw_dtypes(tried.blame.probe)
    return Raised(tried, locations, _scanned(tried, locations, origins) if needs_scan else None)


def failure_in(call: Call | None, place: Place | None, error: str, suspect: Suspect | None, origin: str) -> Failure:
    """One that comes when the pipeline runs, as yet without records."""
    return Failure(
        stage=call.name if call else "",
        stage_line=call.place.line if call and call.place else None,
        **place_fields(place),
        cause=suspect.cause if suspect else None,
        confirmed=bool(suspect and suspect.confirmed),
        error=error,
        message=suspect.message if suspect else "This error is not recognised.",
        origin=origin,
        fix=suspect.fix if suspect else "",
    )


def words_of(error: BaseException) -> str:
    """The message alone, without the tracebacks that AutoGraph and `py_function` put into it."""
    if metadata := getattr(error, "ag_error_metadata", None):
        return str(metadata.cause_message).strip()
    text = message_of(error).partition("\nTraceback (most recent call last)")[0].strip()
    return text if isinstance(error, tf.errors.OpError | RefusedByFit) else f"{type(error).__name__}: {text}"


def _promise(blame: Blame) -> Place | None:
    """The `set_shape` that the data broke. It leaves no op, so it is known only where the function has just one."""
    code = getattr(inspect.unwrap(blame.probe.node.function or len), "__code__", None)
    if not code or not any(part.contradictions() for part in blame.probe.parts):
        return None
    source = PythonFile(code.co_filename)
    function = source.around(code.co_firstlineno)
    calls = source.calls("set_shape", within=function) if function else []
    return Place(source.file, calls[0].lineno) if len(calls) == 1 else None


def _origin(blame: Blame, locations: Sequence[Location]) -> str:
    if not locations:
        opaque = [p for p in blame.probe.upstream() if p.kind is NodeKind.REGROUP or p.node.is_whole]
        through = f" through {opaque[-1].call.name}" if opaque else ""
        return f"The source record cannot be known{through}."
    named = described(locations[0])
    if len(locations) == 1:
        return f"The source record is {named}."
    return f"{counted(len(locations), 'source record')} went into it, starting with {named}."


def _scanned(tried: Attempt, locations: list[Location], origins: Origins) -> Dataset | None:
    """The error explanations confirm a cause on the files that the trace read."""
    if not locations:
        return None
    read = [file for root in tried.above for file in origins.files_before(root, SCANNED_RECORDS)]
    paths = sorted(filter(os.path.isfile, {*read, *(location.file for location in locations)}))
    try:
        is_large = sum(map(os.path.getsize, paths)) > SCANNED_BYTES
        return Job(StructurePass(discover(paths), SCANNED_RECORDS if is_large else None), None).run(None)
    except TfdebugError:
        return None


def narrowed(blame: Blame) -> Blame:
    """A function that failed on a batch is tried on each row, to find the records that it fails on."""
    probe = blame.probe
    if probe.node.name == "padded_batch":
        return blame._replace(items=tuple(item for item in blame.items if _overflows(item, probe)) or blame.items)
    if probe.kind is not NodeKind.MAP or probe.outer or not probe.inputs[0].passed_batch or len(blame.items) != 1:
        return blame
    if not blame.values:  # the function raised nothing: its result broke a promised shape
        return blame
    rows = range(blame.items[0].rows or 0)
    failing = [row for row in rows if error_on(probe, [value[row : row + 1] for value in blame.values])]
    if not 0 < len(failing) < len(rows):
        return blame
    return blame._replace(items=tuple(blame.items[0]._replace(row=row) for row in failing))


def _overflows(item: Item, batch: Probe) -> bool:
    pairs = zip(item.probe.parts, batch.parts, strict=True)
    axes = (zip(part.shapes[item.number], (padded.static or ())[1:], strict=False) for part, padded in pairs)
    return any(limit is not None and size > limit for sizes in axes for size, limit in sizes)


def error_on(probe: Probe, values: list[Any]) -> Exception | None:
    """What a `map` raises on one element of dense tensors."""
    source = probe.inputs[0]
    if any(part.form != "dense" for part in source.parts):
        return None
    tensors = [tf.constant(value, part.spec.dtype) for value, part in zip(values, source.parts, strict=True)]
    try:
        probe.node.rebuild(tf.data.Dataset.from_tensors(tuple(tensors))).get_single_element()
    except RUN_ERRORS as error:
        return unless_halted(error)
    return None
