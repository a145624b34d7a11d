"""Cutting an image feature into units of work. A unit carries all it needs, so any worker can measure it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from xxhash import xxh3_128_hexdigest

from tfdebug.codecs import JPEG
from tfdebug.codecs.installed import tensorflow_version
from tfdebug.codecs.reading import Reading
from tfdebug.dataset import Dataset
from tfdebug.passes.base import Unit
from tfdebug.results import Array
from tfdebug.runtime.device import Choice
from tfdebug.schema.feature import Feature
from tfdebug.table import cache
from tfdebug.table.fetch import StoredValues, locate_values

VERSION = 5
"""Raise this whenever the pass would measure something else for the same image."""
STORED_IMAGE = np.dtype([("length", "i8"), ("shape", "i4", 3), ("is_jpeg", "?")])
JPEG_RATIOS = (1, 2, 4, 8)
LEAST_LONG_SIDE = 224
LEAST_SHORT_SIDE = 112
"""A JPEG is decoded at the smallest scale that leaves it this many pixels to be judged on."""
JPEG_BYTES = 1 << 29
"""TensorFlow refuses a JPEG that decodes to more, and would not notice that at a smaller scale."""


@dataclass(frozen=True)
class ImageRun:
    """Some images of one feature."""

    feature: str
    indices: Array
    """Where they are among the feature's images."""
    reading: Reading
    stored: StoredValues
    images: Array
    """Of `STORED_IMAGE`."""
    device: Choice
    is_mask: bool = False

    def values(self, places: Array) -> Iterator[bytes]:
        """The stored bytes of the images at ascending places in this run."""
        return iter(self.stored.take(places))


def jpeg_scales(images: Array) -> Array:
    """An index into `JPEG_RATIOS` for each image. libjpeg checks the whole file at any scale, and is faster."""
    shapes = images["shape"].astype(np.int64)
    sides = shapes[:, :2].clip(1)
    room = np.minimum(sides.max(axis=1) / LEAST_LONG_SIDE, sides.min(axis=1) / LEAST_SHORT_SIDE)
    scales = np.log2(room).clip(0, len(JPEG_RATIOS) - 1).astype(np.int32)
    return np.where(images["is_jpeg"] & (shapes.prod(axis=1) < JPEG_BYTES), scales, 0)


def areas(images: Array) -> Array:
    """The pixels of each; 1 where the header does not say."""
    return np.asarray(images["shape"][:, :2].clip(1).prod(axis=1, dtype=np.float64))


def image_features(dataset: Dataset) -> list[Feature]:
    """The images and masks that the pass can measure: all but several bytes values in one row of an array."""
    states_shapes = dataset.source.format.states_shapes
    return [each for each in dataset.schema.with_pixels if not (states_shapes and each.is_bytes and each.parsed)]


def plan(dataset: Dataset, feature: Feature, device: Choice) -> Iterator[Unit[ImageRun]]:
    """A unit for each part of the record table, since a part depends on its own files alone."""
    table = dataset.table
    column = dataset.column(feature.name)
    reading = feature.reading
    stored = locate_values(column, "" if feature.is_bytes else reading.dtype)
    images = np.zeros(len(stored), STORED_IMAGE)
    images["length"] = stored.lengths
    images["shape"] = dataset.image_shapes(feature.name)
    if feature.is_bytes:
        images["is_jpeg"] = column["format"] == JPEG.number
    elif not dataset.source.format.needs_parsing:  # its lists of numbers come as raw bytes
        reading = replace(reading, encoding="raw")
    content = column["digest"] if feature.is_bytes else table.content
    part_edges = np.cumsum([0, *(part.rows for part in table.parts)])
    edges = np.unique(np.searchsorted(dataset.image_rows(feature.name), part_edges))
    for start, stop in itertools.pairwise(edges.tolist()):
        own = slice(start, stop)
        indices = np.arange(start, stop)
        run = ImageRun(feature.name, indices, reading, stored.take(own), images[own], device, feature.is_mask)
        # By content, so that a shard that is moved or renamed is not measured again.
        digest = xxh3_128_hexdigest(content[own].tobytes() + images["shape"][own].tobytes())
        cache_key = cache.key_of(
            ("pixels", VERSION, tensorflow_version(), feature.key, reading, feature.is_mask, digest)
        )
        yield Unit(run, cache_key, stop - start)


def at_full_size(units: list[Unit[ImageRun]], wanted: Array) -> list[Unit[ImageRun]]:
    """Units for some of a feature's images, at ascending indices, that decode no JPEG at a smaller scale."""
    whole = []
    for unit in units:
        run = unit.task
        start, stop = np.searchsorted(wanted, [run.indices[0], run.indices[-1] + 1])
        if start == stop:
            continue
        places = wanted[start:stop] - run.indices[0]
        images = run.images[places]
        images["is_jpeg"] = False
        task = replace(run, indices=run.indices[places], stored=run.stored.take(places), images=images)
        whole.append(Unit(task, cache.key_of((unit.cache_key, "full size", places.tolist())), len(places)))
    return whole
