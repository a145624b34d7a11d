"""Each stage's shapes, values and counts."""

import functools
from collections.abc import Iterator, Sequence

from tfdebug.findings import Finding
from tfdebug.render.blocks import Block, Code, Gallery, Section, Text, Tile, Verdict
from tfdebug.text import counted, shape_text
from tfdebug.tracing.report import Failure, Stage, Tensor
from tfdebug.tracing.views.diagram import diagram_of
from tfdebug.tracing.views.tensors import Tensors

TENSORS_IN_DETAIL = 48
IMAGES_SHOWN = 4
THUMBNAIL = 96


def stages_blocks(stages: list[Stage], failure: Failure | None, findings: Sequence[Finding]) -> Iterator[Block]:
    yield diagram_of(stages, failure, findings)
    yield from stage_sections(stages)


def stage_sections(stages: list[Stage]) -> Iterator[Block]:
    for number, stage in enumerate(stages, 1):
        title = f"{number}. {stage.name}" + (f", line {stage.line}" if stage.line else "")
        yield Section(title, functools.partial(_with_source, stage))


def stage_blocks(stage: Stage) -> Iterator[Block]:
    """Shapes, values, counts and thumbnails."""
    yield Tensors(stage, TENSORS_IN_DETAIL)
    if len(stage.tensors) > TENSORS_IN_DETAIL:
        yield Text(f"The first {TENSORS_IN_DETAIL} of {len(stage.tensors):,} tensors.", quiet=True)
    for tensor in (tensor for tensor in stage.tensors if tensor.broken):
        broken = counted(tensor.broken, "element")
        yield Verdict("warning", f"The static shape {shape_text(tensor.static)} is only a promise: {broken} broke it.")
    for tensor in [tensor for tensor in stage.tensors if tensor.samples][:2]:
        yield Gallery(functools.partial(_thumbnails, tensor), THUMBNAIL)
    given = f"{stage.elements_in:,} in, " if stage.elements_in is not None else ""
    yield Text(f"{given}{stage.elements:,} out", quiet=True)


def _with_source(stage: Stage) -> list[Block]:
    return [*([Code(stage.source)] if stage.source else []), *stage_blocks(stage)]


def _thumbnails(tensor: Tensor) -> list[Tile]:
    from tfdebug.render.images.pixels import shrink, to_pixels  # Pillow is not needed on the terminal

    images: list[Tile] = []
    for number, sample in enumerate(tensor.samples):
        rank = 3 if sample.ndim > 2 and sample.shape[-1] <= 4 else 2
        rows = sample.reshape(-1, *sample.shape[-rank:]) if sample.size and sample.ndim >= rank else ()
        for row, array in enumerate(rows[: IMAGES_SHOWN - len(images)]):
            which = f"element {number}" + (f" [{row}]" if sample.ndim > rank else "")
            images.append(Tile(shrink(to_pixels(array), 2 * THUMBNAIL), f"{which}\n{shape_text(array.shape)}"))
    return images
