"""A user's own pipeline on the Shapes page: the diagram first, and the audit's checklist left to Training."""

from collections.abc import Iterator

from tfdebug.render.blocks import Block, Heading
from tfdebug.render.result import claim
from tfdebug.tracing.report import Trace
from tfdebug.tracing.views.diagram import diagram_of
from tfdebug.tracing.views.findings import finding_section
from tfdebug.tracing.views.stages import stage_sections
from tfdebug.tracing.views.trace import coverage_blocks, failure_blocks, headline


def view(trace: Trace) -> Iterator[Block]:
    verdict, *scope = claim(trace, *headline(trace))
    yield verdict
    datasets = [dataset for dataset in trace.datasets if dataset.stages]
    for dataset in datasets:
        if len(datasets) > 1:
            yield Heading(f"The {dataset.name} data")
        yield diagram_of(dataset.stages, trace.failure, trace.findings)
    if trace.failure:
        yield from failure_blocks(trace.failure)
    yield from map(finding_section, trace.findings)
    for dataset in datasets:
        yield Heading(f"Stages of the {dataset.name} data" if dataset.name else "Stages")
        yield from stage_sections(dataset.stages)
    yield from (*scope, *coverage_blocks(trace))
