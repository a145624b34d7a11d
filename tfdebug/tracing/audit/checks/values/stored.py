"""Masks that Python code reads and resizes in one step, compared with their files."""

import contextlib
import os

import numpy as np
from PIL import Image

from tfdebug.results import Array
from tfdebug.tracing.audit.checks.values.steps import SIDE, Step

FEWEST_PIXELS = 4


def blended_pixels(step: Step) -> int:
    """In its first masks: those of a class that is nowhere near in the file, but between two classes that are."""
    levels = step.after.levels
    if not step.is_opaque or levels is None or len(levels) < 3 or step.after.shape[2:] not in ((), (1,)):
        return 0
    count = 0
    for texts, mask in zip(step.texts, step.after.examples, strict=False):
        for path in (text for text in texts if b"\0" not in text and os.path.isfile(text)):
            with contextlib.suppress(OSError, ValueError), Image.open(path) as image:
                if image.format != "JPEG" and image.mode in ("L", "P") and mask.ndim == 3:
                    count += _blended(np.asarray(image), np.searchsorted(levels, mask[..., 0]), step)
    return count if count >= FEWEST_PIXELS else 0


def _blended(stored: Array, ranks: Array, step: Step) -> int:
    """`ranks` is the thinned mask, with its classes numbered from 0. A crop or a flip explains nothing, and gives 0."""
    classes = np.unique(stored)
    if step.after.levels is None or len(classes) != len(step.after.levels):
        return 0
    height, width = step.after.shape[:2]
    stride = max(1, round((height * width) ** 0.5 / SIDE))
    layers = (Image.fromarray((stored == each).astype(np.float32)) for each in classes)
    is_near = np.stack([np.asarray(layer.resize((width, height), Image.Resampling.LANCZOS)) != 0 for layer in layers])
    is_near = is_near[:, ::stride, ::stride]
    numbers = np.arange(len(classes))[:, None, None]
    is_new = ~(is_near & (numbers == ranks)).any(axis=0)
    is_between = (is_near & (numbers < ranks)).any(axis=0) & (is_near & (numbers > ranks)).any(axis=0)
    return int(is_new.sum()) if is_between[is_new].all() else 0
