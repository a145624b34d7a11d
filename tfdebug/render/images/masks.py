"""The classes in a mask, and the colour of each."""

import numpy as np

from tfdebug.render.images.pixels import colour
from tfdebug.results import Array

Colour = tuple[int, int, int]
DIMMEST = 64
HUES = 7
"""So many can be told apart at a glance."""
SHADES = ((1, 0), (0.62, 0), (0.45, 140), (0.5, 50))
"""Full, dark, pale and muted: what a colour is multiplied by, and what is added."""


def class_colour(number: int) -> Colour:
    scale, lift = SHADES[number // HUES % len(SHADES)]
    red, green, blue = (int(level * scale + lift) for level in colour(number))
    return red, green, blue


def is_coloured(shape: tuple[int | None, ...]) -> bool:
    return len(shape) > 2 and (shape[2] or 0) >= 3


def mask_ids(mask: Array) -> Array:
    """[height, width], as `Feature.classes` has them: a colour is 0xRRGGBB."""
    values = np.nan_to_num(np.atleast_3d(mask)[..., :3]).round().astype(np.int64)
    return np.asarray(values @ (1 << 16, 1 << 8, 1) if is_coloured(mask.shape) else values[..., 0])


def mask_colour(value: int, coloured: bool) -> Colour:
    """A class that has a colour keeps it, unless that is a grey or too dim to see."""
    red, green, blue = (value % (1 << 24)).to_bytes(3)
    if coloured and red == green == blue:
        return class_colour(red)
    return (red, green, blue) if coloured and max(red, green, blue) >= DIMMEST else class_colour(value)


def mask_pixels(mask: Array) -> Array:
    """RGBA, a colour a class, with class 0 clear."""
    classes, index = np.unique(mask_ids(mask), return_inverse=True)
    colours = [(*mask_colour(value, is_coloured(mask.shape)), 255) if value else (0,) * 4 for value in classes.tolist()]
    return np.array(colours, np.uint8)[index.reshape(np.atleast_3d(mask).shape[:2])]
