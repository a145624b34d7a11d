"""A record's masks, polygons, boxes and keypoints on its image, with a legend. A class has one colour everywhere."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from pycocotools import mask as run_lengths

from tfdebug import limits
from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Key, Record
from tfdebug.labels.objects import features as objects
from tfdebug.render.blocks import Tile
from tfdebug.render.images import overlays
from tfdebug.render.images.masks import Colour, class_colour, is_coloured, mask_colour, mask_ids
from tfdebug.render.images.overlays import NO_CLASS
from tfdebug.render.images.pixels import resize_nearest
from tfdebug.results import Array
from tfdebug.schema.categories import categories
from tfdebug.schema.coordinates import points_of
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.text import Shape

MASKS_DRAWN = 64
PIXELS_AN_ENTRY = 32
"""A legend has one entry for so many pixels of the image's side."""
Legend = dict[str, Colour | None]


def class_colours(dataset: Dataset) -> Mapping[str, Colour]:
    """By name. A mask's classes have the colours of their values, and a box of such a class has the same."""

    def find() -> dict[str, Colour]:
        painted = {
            name: mask_colour(value, is_coloured(mask.reading.shape))
            for mask in dataset.schema.masks[:1]
            for value, name in mask.classes.items()
        }
        label = dataset.boxes.label if dataset.boxes else None
        names = [name for name in categories(dataset.table, label).names if name not in painted] if label else []
        return painted | {name: class_colour(number) for number, name in enumerate(names, len(painted) + 1)}

    return dataset.remember("class colours", find)


def annotated(dataset: Dataset, record: Record, pixels: Array, shape: Shape, side: int) -> Tile:
    """`pixels` show the record's main image, whose own shape is `shape`. They are enlarged to about `side`."""
    sides = np.array(shape[:2], np.float64)
    colours = class_colours(dataset)
    names = dataset.boxes.names(record) if dataset.boxes else []
    inks = {index: colours.get(name, NO_CLASS) for index, name in enumerate(names)}
    legend: Legend = {name: inks[index] for index, name in enumerate(names) if name}
    for mask in dataset.schema.masks[:1]:
        pixels, classes = _with_masks(pixels, record, mask)
        legend |= classes
    boxes = dataset.boxes.of(record) if dataset.boxes else np.zeros((0, 4))
    units = sides if dataset.boxes and dataset.boxes.in_pixels else np.ones(2)
    points = list(_keypoints(dataset, record, sides, inks))
    if len(boxes) or points:
        zoom = max(1, side // max(pixels.shape[:2]))
        pixels = resize_nearest(pixels, pixels.shape[0] * zoom, pixels.shape[1] * zoom)
        if Key(objects.RLE) in record.values:
            pixels = overlays.with_regions(pixels, _regions(record, inks))
        if Key(objects.POLYGON_XY) in record.values:
            pixels = overlays.with_polygons(pixels, _polygons(record, units, inks))
        pixels = overlays.with_boxes(pixels, boxes / np.tile(units, 2), names, colours, side > overlays.THICK_FROM)
        pixels = overlays.with_points(pixels, points)
    return Tile(pixels, legend=shortened(legend, side))


def mask_legend(mask: Feature, ids: Array) -> Legend:
    """The classes in a mask, the largest first. Class 0 is not painted."""
    values, counts = np.unique(mask_ids(ids), return_counts=True)
    coloured = is_coloured(ids.shape)
    unnamed = "#{:06x}" if coloured else "class {}"
    largest = filter(None, values[np.argsort(-counts)].tolist())
    return {mask.classes.get(value, unnamed.format(value)): mask_colour(value, coloured) for value in largest}


def shortened(legend: Legend, side: int) -> Legend:
    """As much of it as suits an image of that side."""
    most = side // PIXELS_AN_ENTRY
    if len(legend) <= most + 1:
        return legend
    return dict(list(legend.items())[:most]) | {f"and {len(legend) - most:,} more": None}


def _with_masks(pixels: Array, record: Record, mask: Feature) -> tuple[Array, Legend]:
    """One mask as it is; several instance masks as one, numbered in order."""
    try:
        layers = [layer for layer in decode_feature(record, mask, MASKS_DRAWN) if layer.ndim in (2, 3) and layer.size]
    except TfdebugError:
        return pixels, {}
    if not layers:
        return pixels, {}
    if len(layers) > 1 and len({layer.shape for layer in layers}) == 1:
        ids = np.max([np.where(layer > 0, np.uint8(n), 0) for n, layer in enumerate(layers, 1)], axis=0)
        return overlays.with_mask(pixels, ids), {}
    ids = layers[0]
    stride = max(1, max(ids.shape[:2]) // (2 * max(pixels.shape[:2])))  # no finer than can be seen
    return overlays.with_mask(pixels, ids[::stride, ::stride]), mask_legend(mask, ids[::stride, ::stride])


def _keypoints(
    dataset: Dataset, record: Record, sides: Array, inks: Mapping[int, Colour]
) -> Iterator[tuple[Array, Colour]]:
    """Where each object has equally many, they have its colour."""
    if not any(each.is_keypoints and each.name != objects.POLYGON_XY for each in dataset.features.values()):
        return
    image = dataset.schema.main_image
    coordinates = [each for each in dataset.coordinates(image.name if image else "") if not each.is_box]
    for points in points_of(record, [each for each in coordinates if each.feature.name != objects.POLYGON_XY], sides):
        owners = np.arange(len(points)) * len(inks) // max(len(points), 1)
        has_owners = inks and len(points) % len(inks) == 0
        for index in np.flatnonzero(np.isfinite(points).all(axis=1)):
            yield points[index], inks[owners[index]] if has_owners else NO_CLASS


def _polygons(record: Record, units: Array, inks: Mapping[int, Colour]) -> Iterator[tuple[Array, Colour]]:
    points = _numbers(record, objects.POLYGON_XY).reshape(-1, 2)[:, ::-1] / units
    polygons = np.split(points, _numbers(record, objects.POLYGON_CORNERS).cumsum().astype(np.int64))
    return zip(polygons, _inks_of(record, objects.POLYGON_OBJECT, inks), strict=False)


def _regions(record: Record, inks: Mapping[int, Colour]) -> Iterator[tuple[Array, Colour]]:
    sizes = _numbers(record, objects.RLE_SIZE).reshape(-1, 2).tolist()
    counts = record.values[Key(objects.RLE)][:MASKS_DRAWN]
    for text, (height, width), ink in zip(counts, sizes, _inks_of(record, objects.RLE_OBJECT, inks), strict=False):
        if 0 < height * width <= limits.IMAGE_PIXELS:
            yield run_lengths.decode({"size": [height, width], "counts": text}), ink


def _numbers(record: Record, name: str) -> Array:
    return np.asarray(record.values.get(Key(name), ()))


def _inks_of(record: Record, owners: str, inks: Mapping[int, Colour]) -> Iterable[Colour]:
    return (inks.get(owner, NO_CLASS) for owner in _numbers(record, owners).tolist())
