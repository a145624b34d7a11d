"""Boxes, masks, polygons and points drawn over an image. Places are fractions of its height and width."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tfdebug.render.images.masks import Colour, mask_pixels
from tfdebug.render.images.pixels import colour, resize_nearest
from tfdebug.results import Array

NO_CLASS = colour(0)
MASK_OPACITY = 130
FILL_OPACITY = 90
THICK_FROM = 200
"""Lines are thicker on an image with a longer side than this."""
CAPTION_SIZE = 13
LUMA = (0.3, 0.59, 0.11)


def with_mask(pixels: Array, mask: Array) -> Array:
    layer = resize_nearest(mask_pixels(mask), *pixels.shape[:2]).copy()
    layer[..., 3] = np.minimum(layer[..., 3], MASK_OPACITY)
    return _under(pixels, Image.fromarray(layer))


def with_regions(pixels: Array, regions: Iterable[tuple[Array, Colour]]) -> Array:
    """Each region is a mask of one object, of any size."""
    layer = np.zeros((*pixels.shape[:2], 4), np.uint8)
    for region, ink in regions:
        layer[resize_nearest(region, *pixels.shape[:2]) > 0] = (*ink, FILL_OPACITY)
    return _under(pixels, Image.fromarray(layer))


def with_polygons(pixels: Array, polygons: Iterable[tuple[Array, Colour]]) -> Array:
    """Each polygon is [points, 2], y first."""
    layer = Image.new("RGBA", pixels.shape[1::-1])
    draw = ImageDraw.Draw(layer)
    for points, ink in polygons:
        if len(points) > 1:
            draw.polygon(_on_screen(points, pixels)[:, ::-1].ravel().tolist(), (*ink, FILL_OPACITY), ink)
    return _under(pixels, layer)


def with_points(pixels: Array, points: Iterable[tuple[Array, Colour]]) -> Array:
    """Each point is y and x."""
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)
    radius = 4 if max(image.size) > THICK_FROM else 2
    for point, ink in points:
        draw.circle(_on_screen(point, pixels)[::-1].tolist(), radius, ink, "black")
    return np.asarray(image)


def with_boxes(
    pixels: Array,
    boxes: Array,
    names: Sequence[str] = (),
    colours: Mapping[str, Colour] | None = None,
    captions: bool = False,
) -> Array:
    """`boxes` are ymin, xmin, ymax, xmax. `colours` has the colour of each name: see `annotations.class_colours`."""
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)
    corners = np.sort(_on_screen(boxes.reshape(-1, 2, 2), pixels), axis=1).reshape(-1, 4).tolist()
    inks = [(colours or {}).get(name, NO_CLASS) for name in names] + [NO_CLASS] * len(corners)
    for (top, left, bottom, right), ink in zip(corners, inks, strict=False):
        draw.rectangle((left, top, right, bottom), outline=ink, width=2)
    if captions:
        font = ImageFont.load_default(CAPTION_SIZE)
        for (top, left, _, right), ink, name in zip(corners, inks, names, strict=False):
            # The legend names every class, so a caption is left out where it would hide its box or lacks a letter.
            if name.isascii() and name.isprintable() and 0 < font.getlength(name[:80]) < 1.5 * (right - left):
                corner = (max(left, 0) + 2, max(top - CAPTION_SIZE - 1, 0))
                draw.rectangle(tuple(np.add(draw.textbbox(corner, name[:80], font), (-2, -2, 2, 1))), ink)
                draw.text(corner, name[:80], "black" if np.dot(ink, LUMA) > 100 else "white", font)
    return np.asarray(image)


def _on_screen(points: Array, pixels: Array) -> Array:
    return np.asarray(np.nan_to_num(points).clip(-1, 2) * pixels.shape[:2])


def _under(pixels: Array, layer: Image.Image) -> Array:
    return np.asarray(Image.alpha_composite(Image.fromarray(pixels).convert("RGBA"), layer))
