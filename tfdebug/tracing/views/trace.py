"""The verdict, what the model sees, the properties as a checklist, and the stages."""

import os
from collections.abc import Iterator

from tfdebug.findings import Fix
from tfdebug.render.blocks import Block, Code, Heading, Section, Sheet, Text, Tone
from tfdebug.render.fix import fix_blocks
from tfdebug.render.result import claim
from tfdebug.results import Status
from tfdebug.text import counted
from tfdebug.tracing.report import Failure, Judgement, Trace, Traced
from tfdebug.tracing.views import images
from tfdebug.tracing.views.findings import FaultCards, finding_section, location_blocks
from tfdebug.tracing.views.stages import stages_blocks
from tfdebug.tracing.views.tensors import tensor_row

TENSORS_NAMED = 4
ROWS_SHOWN = 4
FROM_THE_START = "These are from the first records only, since the shuffle buffer takes long to fill."
RUN_AGAIN = "The stages after the last cache, run again on the same record, as each epoch does."


def view(trace: Trace) -> Iterator[Block]:
    yield next(claim(trace, *headline(trace)))  # the checklist says what it rests on
    yield from coverage_blocks(trace)
    if trace.failure:
        yield from failure_blocks(trace.failure)
        yield from map(finding_section, trace.findings)
    else:
        yield FaultCards(trace.findings)
        for dataset in trace.datasets:
            yield from _first_batch(dataset, is_first=dataset is trace.datasets[0])
        yield Heading("What must hold")
        for judgement in sorted(trace.properties, key=_is_settled):
            yield from _property_blocks(judgement, trace)
    yield from (Text(f"Not checked: {what}. {why}", quiet=True) for what, why in trace.left_out.items())
    for dataset in (dataset for dataset in trace.datasets if dataset.stages):
        yield Heading(f"Stages of the {dataset.name} data" if dataset.name else "Stages")
        yield from _one_record(dataset)
        yield from stages_blocks(dataset.stages, trace.failure, trace.findings)
    yield from (Text(note, quiet=True) for note in trace.notes)


def coverage_blocks(trace: Trace) -> Iterator[Block]:
    if trace.coverage and trace.coverage not in trace.not_checked.values():
        yield Text(trace.coverage, quiet=True)


def headline(trace: Trace, place: str = "", extent: str = "") -> tuple[Tone, str]:
    """A notebook, which shows cells and no lines or stages, names the failing `place` and the `extent` itself."""
    if failure := trace.failure:
        when = "while the graph is built" if failure.phase == "build" else "when it runs"
        line = f" on line {failure.stage_line}" if failure.stage_line else ""
        return "error", f"{place or (failure.stage or 'The pipeline') + line} fails {when}. {failure.message}"
    ignored = f" Ignored: {', '.join(trace.ignored)}." if trace.ignored else ""
    in_batches = any(
        each.preview and each.preview.is_batched and each.stages is trace.stages for each in trace.datasets
    )
    given = _elements(trace.elements, in_batches or any(stage.is_batched for stage in trace.stages[-1:]))
    if faults := [finding for finding in trace.findings if finding.severity != "info"]:
        what = "The pipeline raises nothing, but" if trace.complete else "Unfinished: the part that ran"
        broken = ", ".join(dict.fromkeys(str(finding.property) for finding in faults))
        tone: Tone = "error" if trace.status == Status.FAULT else "warning"
        return tone, f"{what} has {counted(len(faults), 'fault')}, in {broken}.{ignored}"
    if not trace.complete:
        return "warning", f"Unfinished: the trace stopped early. It gave {given} without a fault.{ignored}"
    extent = extent or counted(sum(len(dataset.stages) for dataset in trace.datasets), "stage")
    noted = f" {counted(len(trace.findings), 'note')} may be worth a look." if trace.findings else ""
    return "info" if ignored else "success", f"No fault in {extent}. It gave {given}.{noted}{ignored}"


def _elements(count: int, in_batches: bool) -> str:
    return counted(count, "batch", "batches") if in_batches else counted(count, "element")


def _first_batch(dataset: Traced, is_first: bool) -> Iterator[Block]:
    if not (preview := dataset.preview):
        return
    rows = [tensor_row(tensor) for tensor in dataset.stages[-1].tensors[:TENSORS_NAMED]]
    tensors = "; ".join(f"{row['dtype']} {row['static']}, {row['values']}".removesuffix(", ") for row in rows)
    given = _elements(dataset.elements, preview.is_batched)
    yield Text(f"{dataset.name.capitalize() or 'It gives'}: {given} of {tensors}")
    if preview.batch:
        yield images.gallery(preview.batch)
    elif preview.rows:
        yield Section("The first examples", lambda: [Sheet(preview.rows[:ROWS_SHOWN])], opened=is_first)
    if preview.batch and not preview.is_true_to_order:
        yield Text(FROM_THE_START, quiet=True)


def _one_record(dataset: Traced) -> Iterator[Block]:
    if not (preview := dataset.preview) or not preview.journey:
        return
    blocks: list[Block] = [images.gallery(preview.journey)]
    if preview.again:
        blocks += [Text(RUN_AGAIN, quiet=True), images.gallery(preview.again)]
    yield Section("One record, stage by stage and over several epochs", lambda: blocks)


def _is_settled(judgement: Judgement) -> tuple[bool, bool]:
    return not judgement.is_broken, not judgement.gaps


def _property_blocks(judgement: Judgement, trace: Trace) -> Iterator[Block]:
    name = judgement.property
    findings = [finding for finding in trace.findings if finding.property is name]
    if not (judgement.is_broken and findings):
        yield _property_section(judgement)
    for finding in findings:
        yield finding_section(finding, f"A note on {name}: " if finding.severity == "info" else f"{name} is broken: ")
    if judgement.is_broken and findings:
        yield from (Text(gap, quiet=True) for gap in judgement.gaps)


def _property_section(judgement: Judgement) -> Section:
    name = judgement.property
    measured = [] if judgement.is_broken else judgement.measured
    blocks = [*map(Text, judgement.gaps), *(Text(text, quiet=True) for text in measured)]
    if judgement.is_broken:
        return Section(f"{name} is broken, and that is ignored", lambda: blocks, "info")
    if judgement.gaps:
        return Section(f"{name} was not checked" + (" in full" if measured else ""), lambda: blocks, "info")
    return Section(f"{name} holds", lambda: blocks, "success")


def failure_blocks(failure: Failure, with_lines: bool = True) -> Iterator[Block]:
    if failure.file and with_lines:
        yield Text(f"{os.path.basename(failure.file)}, line {failure.line}:", quiet=True)
        yield Code(failure.source)
    yield Text(f"The error: {failure.error}")
    if failure.cause:
        yield Text(f"Cause: {failure.cause}" + ("." if failure.confirmed else ", likely but not confirmed."))
    yield Text(failure.origin)
    yield from location_blocks(failure.locations if len(failure.locations) > 1 else ())
    yield from fix_blocks(failure.remedy or Fix(failure.fix))
