"""Masks in PNG files, whose stored numbers a decoder may replace."""

import contextlib
import io
import os
from collections.abc import Iterator

import numpy as np
from PIL import Image

from tfdebug.findings import Property
from tfdebug.results import Array
from tfdebug.text import listed
from tfdebug.tracing.audit.checks.check import Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.values.grids import Grid, blamed, grids
from tfdebug.tracing.audit.checks.values.steps import Step
from tfdebug.tracing.capture.attempt import Attempt

PNG = b"\x89PNG"
IGNORED = 255


def levels_text(levels: Array | None) -> str:
    return listed([f"{level:.3g}" for level in (() if levels is None else levels)], most=6)


@PipelineCheck(
    "palette_mask",
    Property.VALUES,
    "warning",
    why="The class numbers are the places in the palette. Its grey levels are other numbers, and two may be equal.",
    advice="Read the masks with numpy.array(PIL.Image.open(file)) in tf.numpy_function, or save them as grey PNGs.",
    despite_errors=True,
)
def palette_mask(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    for grid in (grid for grid in grids(tried) if grid.is_mask and grid.end.channels == 1):
        if found := palette_read(grid):
            step, indices = found
            message = (
                f"{grid.subject} comes from PNGs with a palette. They hold the classes {levels_text(indices)}, "
                f"and {step.name} gives the levels {levels_text(step.after.levels)}."
            )
            yield blamed(check, step, message)


def palette_read(grid: Grid) -> tuple[Step, Array] | None:
    """Unless a later step looks the classes up, or the levels are just black and white."""
    for number, step in enumerate(grid.steps):
        indices = stored_levels(step, "P")
        if indices.size and step.after.levels is not None:
            is_looked_up = any(later.after.dtype == bool or later.is_opaque for later in grid.steps[number + 1 :])
            is_small = grid.end.is_whole and np.isin(grid.end.flat, [*range(int(indices.max()) + 1), IGNORED]).all()
            is_right = np.isin(step.after.levels, [*indices, 0, 255]).all()
            return None if is_looked_up or is_right or (is_small and grid.end.contrast) else (step, indices)
    return None


def stored_levels(step: Step, mode: str) -> Array:
    """The numbers in the PNGs of this mode that a step reads."""
    found: list[Array] = [np.zeros(0)]
    for text in (text for texts in step.texts for text in texts):
        is_path = text.lower().endswith(b".png") and b"\0" not in text and os.path.isfile(text)
        if is_path or text.startswith(PNG):
            with contextlib.suppress(OSError, ValueError), Image.open(text if is_path else io.BytesIO(text)) as image:
                found += [np.flatnonzero(np.bincount(np.asarray(image).ravel()))] if image.mode == mode else []
    return np.unique(np.concatenate(found))
