"""The verdict and the diagram, then each cell with what it gave or what went wrong in it."""

from collections.abc import Iterator
from dataclasses import replace

from tfdebug.pipeline.steps import Step
from tfdebug.render.blocks import Block, Code, Columns, Heading, Text, Verdict
from tfdebug.render.result import claim
from tfdebug.text import counted
from tfdebug.tracing.cells.fixes import fixes_of
from tfdebug.tracing.notebook import Cell, Notebook
from tfdebug.tracing.views import images, stages, trace
from tfdebug.tracing.views.diagram import PipelineDiagram, Stop


def view(notebook: Notebook) -> Iterator[Block]:
    headline, *scope = verdict(notebook)
    yield from (headline, diagram(notebook), *scope)
    fixes = fixes_of(notebook)
    for number, cell in enumerate(notebook.cells):
        yield Heading(f"{number + 1}. {cell.name}")
        own = [Text(f"Fix: {fix.label}. {fix.result}") for fix in fixes if fix.cell == number]
        yield Columns([[Code(cell.code)], [*faults(cell), *(own or advice(cell)), *output(cell)]])
    yield Code(notebook.program.module, folded="Show code")


def verdict(notebook: Notebook) -> Iterator[Block]:
    """The headline, and then what it rests on."""
    failing = [f"Cell {number}, {cell.name}," for number, cell in enumerate(notebook.cells, 1) if cell.failure]
    tone, words = trace.headline(notebook.trace, "".join(failing), counted(len(notebook.cells), "cell"))
    if not failing:
        words += "".join(f" {finding.title}." for finding in notebook.trace.findings[:1])
    yield from claim(notebook, tone, words)
    yield from trace.coverage_blocks(notebook.trace)


def diagram(notebook: Notebook) -> PipelineDiagram:
    details = ["", *map(_settings, notebook.steps)]
    cells = enumerate(zip(notebook.cells, details, strict=True), 1)
    return PipelineDiagram(
        [
            Stop(str(number), cell.name, detail, cell.stage, cell.failure, cell.findings)
            for number, (cell, detail) in cells
        ]
    )


def _settings(step: Step) -> str:
    """The sizes and numbers, and whatever else was changed.

    >>> _settings(Step("batch", {"drop_remainder": True})), _settings(Step("resize", {"fit": "pad"}))
    ('8 · drop_remainder', '64, 64 · pad')
    """
    words = []
    for parameter in step.kind.parameters:
        value = step.given.get(parameter.name, parameter.default)
        is_telling = parameter.type in ("size", "shape", "number") or step.name in ("filter", "cast")
        if parameter.type != "feature" and (is_telling or value != parameter.default):
            words.append(str(value) if parameter.type != "switch" else f"{'' if value else 'no '}{parameter.name}")
    return " · ".join(words)


def faults(cell: Cell) -> Iterator[Block]:
    if failure := cell.failure:
        yield Verdict("error", failure.message)
        yield from trace.failure_blocks(replace(failure, fix=""), with_lines=False)
    for finding in cell.findings:
        yield Verdict(finding.severity, finding.message)
        yield Text(f"{finding.why} ({finding.code})", quiet=True)
        yield from images.evidence(finding)


def advice(cell: Cell) -> list[Block]:
    """For a fault that no change of cells was found for."""
    return [Text(f"Fix, not run: {fault.fix}") for fault in (cell.failure, *cell.findings) if fault and fault.fix]


def output(cell: Cell) -> Iterator[Block]:
    if cell.stage and cell.stage.tensors and (cell.stage.elements or not cell.failure):
        yield from stages.stage_blocks(cell.stage)
    elif not cell.failure:
        yield Text("Nothing ran here.", quiet=True)
