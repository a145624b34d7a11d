"""A mask as a target: whatever its colours or levels, each pixel becomes a class number from 0."""

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.labels.masks.classes import GREY, PALETTE
from tfdebug.pipeline.geometry import on_grid_of
from tfdebug.runtime.code import literal
from tfdebug.schema.feature import Feature
from tfdebug.schema.masks import MaskValues
from tfdebug.tools.batches.steps import Batching, as_resizable
from tfdebug.tools.code.mask_colours import table_lines
from tfdebug.tools.code.training.numbering import Numbering
from tfdebug.tools.code.training.side import BatchSide, resized, varies_after
from tfdebug.tools.review.checks.masks import BLENDED_VALUES, IGNORED

UNUSED_CLASSES = 32
"""With more gaps than this among its values, a mask holds levels to look at, and no class numbers."""
NEARLY_PURE = 32
"""So near to black or white lie most pixels of a mask of two classes that was blended."""


def mask_side(dataset: Dataset, mask: Feature, image: Feature, plan: Batching) -> BatchSide | None:
    """None for a mask of floats, or with a channel for each class."""
    found = dataset.mask_values(mask.name)
    channels = (*mask.reading.shape, 1)[2]
    if found is None or not (channels in (1, 3) or mask.is_encoded_image):
        return None
    is_on_grid = np.array_equal(dataset.shapes(mask.name)[:, :2], dataset.shapes(image.name)[:, :2])
    value = as_resizable(mask)
    if image.height_axis == 0 and not is_on_grid and plan.fit != "stretch":
        value = on_grid_of("image", mask)
    lines = [f"y = {resized(value, mask, plan)}"]
    lines.append("y = colour_numbers(y)" if found.are_colours else "y = tf.cast(y[..., :1], tf.int32)")
    note = "Its loss is sparse_categorical_crossentropy"
    if _is_blended(found):
        lines += ["# These masks were blended, as JPEG does, so each pixel takes the nearer of black and white."]
        lines += ["y = tf.cast(y > 127, tf.int32)"]
        names = ["0", "1"]
    else:
        classes = _classes(dataset, mask, found)
        count = max((number for number in classes.values() if number != IGNORED), default=0) + 1
        if any(value != number for value, number in classes.items()) or found.shares.keys() - classes.keys():
            lines += [*table_lines(classes, found.are_colours), f"y = renumber(y, classes, {IGNORED})"]
        if count <= IGNORED and any(classes.get(value, IGNORED) == IGNORED for value in found.shares):
            note = f"Its loss is SparseCategoricalCrossentropy(ignore_class={IGNORED})"
        called = {number: found.name(value) for value, number in classes.items()}
        names = [called.get(number, str(number)) for number in range(count)]
    description = f"the class of each pixel, from {literal(mask.name)}. {note}"
    return BatchSide([mask], lines, description, Numbering(names).constants, varies_after(mask, plan))


def _is_blended(found: MaskValues) -> bool:
    is_grey = not found.are_colours and len(found.shares) > BLENDED_VALUES
    dark = sum(share for value, share in found.shares.items() if value < NEARLY_PURE)
    light = sum(share for value, share in found.shares.items() if 255 - NEARLY_PURE < value <= 255)
    near_white = [value for value in found.shares if 255 - NEARLY_PURE < value < 255]
    return is_grey and bool(near_white) and dark + light > 0.8


def _classes(dataset: Dataset, mask: Feature, found: MaskValues) -> dict[int, int]:
    """The class of each value. A palette has a colour for every number, used or not."""
    is_palette = mask.classes_from == PALETTE
    named = {value for value, name in found.classes.items() if not is_palette and not name.isdigit()}
    values = sorted(found.shares.keys() | named)
    if colours := dataset.mask_colours(mask.name):
        if not found.are_colours:
            colours = {colour // GREY: number for colour, number in colours.items() if colour % GREY == 0}
        listed = {value: colours[value] for value in values if value in colours}
        if listed and _are_numbers(sorted(listed.values())):
            return listed
    if not found.are_colours and _are_numbers(values):
        return {value: value for value in values}
    return {value: number for number, value in enumerate(values)}


def _are_numbers(values: list[int]) -> bool:
    """As against 0 and 255, or 0, 128 and 255. Beside class numbers, 255 is for pixels to ignore."""
    others = [value for value in values if value != IGNORED]
    is_binary = len(others) < 2 and IGNORED in values
    return not is_binary and others[0] >= 0 and others[-1] < 2 * len(others) + UNUSED_CLASSES
