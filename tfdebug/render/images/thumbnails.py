"""Records as images, without TensorFlow."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from tfdebug.codecs.registry import read_header
from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Record
from tfdebug.render.blocks import Link, Tile
from tfdebug.render.images.annotations import annotated, mask_legend, shortened
from tfdebug.render.images.composites import composite_pixels
from tfdebug.render.images.masks import mask_pixels
from tfdebug.render.images.pixels import heat, shrink, to_pixels
from tfdebug.render.images.slices import Stack
from tfdebug.render.signals import is_signal, signal_tile
from tfdebug.results import Array
from tfdebug.schema.content.bands import composite_of
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.text import shape_text

THUMBNAIL = 160


def is_drawable(feature: Feature) -> bool:
    return is_signal(feature) or (feature.reading.dtype != "string" and bool(feature.reading.shape))


def feature_pixels(feature: Feature, array: Array) -> Array:
    if feature.is_mask and array.size and array.ndim in (2, 3):
        return mask_pixels(array)
    if array.ndim == 3 and array.shape[0] in (1, 3, 4) and array.shape[2] > 4 and not feature.is_image:
        array = np.moveaxis(array, 0, 2)  # channels first
    return heat(array) if array.ndim == 2 and array.size and not feature.is_image else to_pixels(array)


def record_tile(dataset: Dataset, record: Record, feature: Feature, side: int = THUMBNAIL) -> Tile:
    """The feature's first value, at most `side` pixels a side. The main image gets the record's annotations."""
    if is_signal(feature):
        return signal_tile(record, feature, side)
    if feature.is_stack and (stack := Stack(dataset, record, feature)) and (feature.stack_axes or stack.mask):
        return stack.tile(stack.best, side)
    arrays = decode_feature(record, feature, most=1, fit=side)
    if not arrays or arrays[0].dtype == object:
        raise TfdebugError("There is nothing to draw.")
    pixels = shrink(feature_pixels(feature, arrays[0]), side)
    if feature.is_mask:
        return Tile(pixels, legend=shortened(mask_legend(feature, arrays[0]), side))
    if feature != dataset.schema.main_image:
        return Tile(pixels)
    stored = read_header(record.values[feature.key][0]).shape if feature.is_encoded_image else None
    return annotated(dataset, record, pixels, stored or arrays[0].shape, side)


def composite_tile(
    dataset: Dataset, record: Record, bands: Sequence[Feature], side: int = THUMBNAIL, shows_mask: bool = False
) -> Tile:
    """The mask is off unless asked for, since that of a scene often covers all of it."""
    pixels = composite_pixels(record, bands)
    caption = " ".join(band.name for band in bands)
    if not shows_mask:
        return Tile(shrink(pixels, side), caption)
    return replace(annotated(dataset, record, shrink(pixels, side), pixels.shape, side), caption=caption)


def _thumbnail(
    dataset: Dataset, feature: Feature | None, bands: Sequence[Feature], side: int, record: Record, note: str
) -> Tile:
    """It links to the record. One that cannot be drawn says why."""
    number = dataset.table.number(record.row)
    tile = Tile(None)
    lines = []
    if feature and is_drawable(feature):
        shape = dataset.shapes(feature.name)[record.row].tolist()
        lines.append(shape_text(shape) if shape and -1 not in shape else "")
        try:
            tile = (
                composite_tile(dataset, record, bands, side) if bands else record_tile(dataset, record, feature, side)
            )
        except TfdebugError as error:
            lines.append(str(error))
    labels = dataset.labels.caption(record.row) if dataset.labels else ""
    if tile.legend and dataset.boxes and dataset.boxes.label == dataset.schema.label:
        labels = ""  # the legend has them
    title = f"#{number} {labels}"
    caption = "\n".join(dict.fromkeys(filter(None, [title, *lines, tile.caption, note])))
    return replace(tile, caption=caption, link=Link(f"Record {number}", "Records", {"record": number}))


def thumbnails(
    dataset: Dataset, records: list[Record], feature: Feature | None, notes: Sequence[str], side: int = THUMBNAIL
) -> list[Tile]:
    """Without a feature, of the main one. Where that is a band, of a composite."""
    main = dataset.main_feature
    bands = composite_of(dataset.schema.bands) if not feature and main and main.is_band else []
    draw = functools.partial(_thumbnail, dataset, feature or main, bands, side)
    notes = notes or [""] * len(records)
    first = list(map(draw, records[:1], notes))  # loads the columns that the others share
    with ThreadPoolExecutor(4) as pool:
        return [*first, *pool.map(draw, records[1:], notes[1:])]
