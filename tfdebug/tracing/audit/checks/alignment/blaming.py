"""For parts that come apart: the line that moves one of them, a real example, and an edit that moves all at once."""

import ast
import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from tfdebug.findings import Exhibit
from tfdebug.tracing.audit.checks.alignment.marking import images_in
from tfdebug.tracing.audit.checks.alignment.marks import Tally, first_image, height_axis
from tfdebug.tracing.audit.checks.alignment.readings import Places, is_batch, places_in
from tfdebug.tracing.audit.experiments import Element
from tfdebug.tracing.capture.flow import every_op, graphs_in, is_random
from tfdebug.tracing.capture.graphs import PYTHON_OPS, history, operations, place_of
from tfdebug.tracing.capture.parts import ElementPart
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.script.source import Place, name_of

MOVES = ("Reverse", "ImageProjectiveTransform", "Transpose", "Slice", "Pad", "MirrorPad", "Roll", "CropAndResize")
MAY_MOVE = ("StridedSlice", "Resize", "ScaleAndTranslate", *PYTHON_OPS)
FLIPS = {"random_flip_up_down": 0, "random_flip_left_right": 1}


def line_of(stage: Probe, tally: Tally) -> Place | None:
    """The first line that moves one of the two parts, else both. This only words a fault that was measured."""
    own = [{use.op for use in history(stage, index) if use.probe is stage} for index in (tally.image, tally.part)]
    for kinds, suspects in itertools.product((MOVES, MAY_MOVE), (own[0] ^ own[1], own[0] & own[1])):
        for outer in (op for op in operations(stage) if op in suspects):
            ops = [outer, *(op for graph in graphs_in(outer) for op in every_op(graph))]
            moving = (
                op for op in ops if op.type.startswith(kinds) and op.outputs and op.outputs[0].shape.rank not in (0, 1)
            )
            if place := next(filter(None, map(place_of, moving)), None):
                return place
    return None


def exhibits(stage: Probe, elements: Iterable[Element], tally: Tally, places: Places | None) -> Iterator[Exhibit]:
    for number, run in enumerate(elements, 1):
        image, other = first_image(run[tally.image]), run[tally.part]
        caption = f"After {stage.call}, element {number}"
        if places:
            yield places.drawn(image, other[0] if is_batch(stage) else other, caption)
        elif stage.parts[tally.part].is_mask and (mask := first_image(other)).shape[:2] == image.shape[:2]:
            classes = np.unique(mask.reshape(-1, mask.shape[2]), axis=0, return_inverse=True)[1]
            yield Exhibit(image, caption, mask=classes.reshape(mask.shape[:2]))
        else:
            yield from (Exhibit(image, caption), Exhibit(first_image(other), f"Its partner, element {number}"))


def flipped_together(stage: Probe) -> Suggestion:
    """The stage's random flips go, and a stage after it flips every image and mask by one draw."""
    ops = filter(is_random, every_op(stage.node.graph)) if stage.node.graph and not places_in(stage) else ()
    calls = {
        (call.node.lineno, call.node.col_offset): call for op in ops for call in rewrites.calls_at(place_of(op), *FLIPS)
    }
    edits = []
    for source, node in calls.values():
        inner: ast.expr = node
        while isinstance(inner, ast.Call) and name_of(inner) in FLIPS and inner.args:
            inner = inner.args[0]
        edits.append(source.edit(node, source.text(inner)))
    steps = [_flip(stage, axis) for axis in sorted({FLIPS[name_of(call.node)] for call in calls.values()})]
    advice = "Flip the image and all that belongs to it by one draw."
    for source, node in rewrites.written(stage.call) if steps else ():
        end = ast.copy_location(ast.Name(""), node)  # an empty span, since a lambda in the call may be edited too
        end.lineno = node.end_lineno or 0
        end.col_offset = node.end_col_offset or 0
        return Suggestion(advice, [*edits, source.edit(end, "." + ".".join(steps))])
    return Suggestion(advice)


def _flip(stage: Probe, side: int) -> str:
    grids = [stage.parts[index] for index in images_in(stage)]

    def flipped(part: ElementPart, code: str) -> str:
        return f"{code}[{':, ' * ((height_axis(part.shapes[0]) or 0) + side)}::-1]" if part in grids else code

    head, _, changed = rewrites.mapping(stage, flipped)[:-1].partition(": ")
    same = rewrites.mapping(stage, lambda part, code: code)[:-1].partition(": ")[2]
    return f"{head}: tf.cond(tf.random.uniform([]) < 0.5, lambda: {changed}, lambda: {same}))"
