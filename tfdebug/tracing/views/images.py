"""A pipeline's images in colours that can be looked at."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, UnidentifiedImageError

from tfdebug.findings import Exhibit, Finding
from tfdebug.render.blocks import Gallery, Tile
from tfdebug.render.images.overlays import with_boxes, with_mask
from tfdebug.render.images.pixels import resize_nearest, shrink, to_pixels
from tfdebug.results import Array
from tfdebug.tracing.report import WholeFile

SIDE = 104
DRAWN_SIDE = 2 * SIDE
FILES_SHOWN = 8
POINT = 0.015
"""Half the side of a keypoint's mark, as a share of the image's."""
OVERSHOOT = 32
"""The levels by which a change of brightness may push an image past black or white."""
NORMALISATIONS = (
    ((127.5,) * 3, (127.5,) * 3, (0, 1, 2)),  # from -1 to 1
    ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375), (0, 1, 2)),  # ImageNet's mean and deviation
    ((103.939, 116.779, 123.68), (1,) * 3, (2, 1, 0)),  # ImageNet's mean, in BGR, as for ResNet and VGG
)
"""The mean and the deviation in levels of 0 to 255, and the order of the channels."""


def gallery(exhibits: Sequence[Exhibit]) -> Gallery:
    return Gallery(lambda: [Tile(_drawn(exhibit), exhibit.caption) for exhibit in exhibits], SIDE)


def evidence(finding: Finding) -> list[Gallery]:
    """What the check kept, or else the image files that the finding names."""
    if finding.exhibits:
        return [gallery(finding.exhibits)]
    files = [place.file for place in finding.locations[:FILES_SHOWN] if isinstance(place, WholeFile)]
    return [Gallery(lambda: [tile for file in files for tile in _file_tiles(file)], SIDE)] if files else []


def _file_tiles(file: str) -> list[Tile]:
    try:
        with Image.open(file) as image:
            image.thumbnail((DRAWN_SIDE, DRAWN_SIDE))
            return [Tile(np.asarray(image.convert("RGB")), "/".join(file.split("/")[-2:]))]
    except (OSError, UnidentifiedImageError, Image.DecompressionBombError):  # it may be audio, or remote
        return []


def _drawn(exhibit: Exhibit) -> Array:
    pixels = shrink(to_pixels(unnormalised(exhibit.image)), DRAWN_SIDE)
    zoom = DRAWN_SIDE // max(pixels.shape[:2])
    pixels = resize_nearest(pixels, zoom * pixels.shape[0], zoom * pixels.shape[1])
    if exhibit.mask is not None:
        pixels = with_mask(pixels, exhibit.mask)
    if exhibit.boxes is not None:
        pixels = with_boxes(pixels, exhibit.boxes)
    if exhibit.points is not None:
        pixels = with_boxes(pixels, np.hstack([exhibit.points - POINT, exhibit.points + POINT]))
    return pixels


def unnormalised(image: Array) -> Array:
    """Undoes the first usual normalisation that leaves a photo's levels. Any other image is left as it is.

    >>> unnormalised(np.array([[[-1.0, 0, 1], [1, 1, 1]]])).tolist()
    [[[0, 128, 255], [255, 255, 255]]]
    >>> unnormalised(np.array([[[-0.9, 0.1, 1.1], [1.1, 1.1, 1.1]]])).tolist()
    [[[13, 140, 255], [255, 255, 255]]]
    """
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype.kind != "f" or not image.min() < 0:
        return image
    for mean, deviation, order in NORMALISATIONS:
        levels = image * deviation + mean
        if levels.min() > -OVERSHOOT and levels.max() < 255 + OVERSHOOT and np.ptp(levels, axis=(0, 1)).max() > 32:
            return np.asarray(levels[..., order].round().clip(0, 255), np.uint8)
    return image
