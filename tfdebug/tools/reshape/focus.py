"""Which values to look at, of all that a reshape gets wrong."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfdebug.codecs.reading import Candidate
from tfdebug.codecs.wrappers import decode_base64
from tfdebug.dataset import Dataset
from tfdebug.findings import Cause
from tfdebug.results import Array, once_each
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.item_type import ItemType
from tfdebug.schema.readings.of_bytes import read_bytes
from tfdebug.schema.readings.of_numbers import read_numbers
from tfdebug.schema.readings.raw import by_layout, by_type
from tfdebug.schema.shapes import Distinct, distinct
from tfdebug.table.fetch import sample_values
from tfdebug.tools.reshape.request import Request
from tfdebug.tools.reshape.shapes import image_size_in, is_planar, mismatch, resolved

LISTS_READ = 16
NUMBERS_READ = 8 << 20
"""A few lists show the layout, and fewer must do where they are long."""


@dataclass(frozen=True)
class Focus:
    """A request, narrowed to the largest group of like values that it gets wrong."""

    request: Request
    among: Array | None = None
    """For each value, whether it is one to explain. By default, those that fail are."""

    @cached_property
    def dataset(self) -> Dataset:
        """A reading that someone chose is no evidence, so it gives way to one that the data shows."""
        dataset = self.request.dataset
        feature = self.request.feature
        if feature.confidence != "chosen":
            return dataset
        found = self.inferred
        is_overruled = found.confidence != "guess" and len(found.reading.shape) > 1 and found.reading != feature.reading
        return dataset.with_reading(feature.name, found.reading) if is_overruled else dataset

    @cached_property
    def inferred(self) -> Candidate:
        """What the values alone show, whichever reading was chosen."""
        feature = self.request.feature
        column = self.request.dataset.column(feature.name)
        return read_bytes(column, None) if feature.is_bytes else read_numbers(column, feature.parsed, None)

    @property
    def feature(self) -> Feature:
        return self.dataset.feature(self.request.feature.name)

    @property
    def is_wrapped(self) -> bool:
        """The values have a header or an encoding of their own."""
        return self.feature.reading.codec.has_header or bool(self.feature.reading.wrappers)

    @property
    def wrong(self) -> Array:
        return self.request.misfits if self.among is None else self.among

    @cached_property
    def wrong_rows(self) -> Array:
        return once_each(self.request.rows[self.wrong])

    @cached_property
    def shapes(self) -> Distinct:
        """Of the values under the feature's own reading; -1 where that fails."""
        return distinct(self.dataset.value_shapes(self.feature.name))

    @cached_property
    def misread(self) -> Array:
        """For each value, whether it fits although it has another shape. Known only where shapes differ."""
        reading = self.feature.reading
        shapes = self.shapes.shapes.tolist()
        if len(shapes) < 2 or len(reading.shape) < 2 or self.request.misfits.any():
            return np.zeros(len(self.request.stored), bool)
        readings = [replace(reading, shape=tuple(shape)) for shape in shapes]
        asked = self.request.shape
        differs = [-1 in own.shape or (0 not in own.shape and mismatch(asked, own) != Cause.NONE) for own in readings]
        return np.asarray(np.array(differs)[self.shapes.which] & self.request.filled)

    @cached_property
    def strays(self) -> Array:
        """For each value, whether a sample shows it to have another dtype or layout, while others are as asked for."""
        request = self.request
        strays = np.zeros(len(self.request.stored), bool)
        if not request.dtype or self.is_wrapped or request.misfits.any():
            return strays
        samples = sample_values(self.dataset.column(self.feature.name))
        item = ItemType(request.dtype)
        others = [group for own, group in by_type(samples) if request.dtype not in (own.dtype, *own.twins)]
        image = image_size_in(resolved(request.shape, int(request.values.max(initial=0))))
        if len(others) == 1:
            strays[others[0]] = True
        elif image and image[2] > 1 and (request.values == math.prod(image)).all():
            layouts = by_layout({index: item.read(value) for index, value in samples.items()}, image)
            strays[layouts.get(not is_planar(request.shape), [])] = True
        return strays

    @cached_property
    def focus(self) -> Array:
        """The indices of the values looked at. None of them is empty."""
        request = self.request
        choices = (mask & request.filled for mask in (self.wrong, self.misread, self.strays))
        indices = np.flatnonzero(next(filter(np.any, choices), request.filled))
        if not len(indices):
            return indices
        sizes = request.values if self.is_wrapped and not request.dtype else request.stored
        if len(self.shapes.counts) == 1 and sizes.min() == sizes.max():
            return indices
        groups = distinct(np.stack([self.shapes.which[indices], sizes[indices]], axis=1))
        return np.asarray(indices[groups.which == groups.counts.argmax()])

    @cached_property
    def is_uniform(self) -> bool:
        """All values that are not empty are like those in focus."""
        filled = self.request.filled
        if self.strays[self.focus[0]] or np.ptp(self.shapes.which[filled]):
            return False
        return self.feature.reading.codec.has_header or not np.ptp(self.request.stored[filled])

    @cached_property
    def sampled(self) -> Mapping[int, bytes | Array]:
        if self.feature.is_bytes:
            return sample_values(self.dataset.column(self.feature.name), self.focus)
        records = self.dataset.read(self.focus[: max(1, min(LISTS_READ, NUMBERS_READ // self.stored))])
        return {record.row: np.asarray(record.values[self.feature.key]) for record in records}

    @property
    def samples(self) -> list[bytes | Array]:
        return list(self.sampled.values())

    @property
    def stored(self) -> int:
        return int(self.request.stored[self.focus[0]])

    @property
    def fits(self) -> bool:
        return not self.request.misfits[self.focus[0]]

    @cached_property
    def peers(self) -> Array:
        """For each value, whether the verdict is about it: those that fail, or all where none does."""
        return np.asarray((self.wrong | self.fits) & self.request.filled & (self.request.values >= 0))

    def arrays(self, item: ItemType) -> list[Array]:
        return [item.read(sample) if isinstance(sample, bytes) else sample for sample in self.contents]

    @cached_property
    def contents(self) -> list[bytes | Array]:
        is_base64 = self.feature.reading.is_base64
        return [decode_base64(bytes(sample)) for sample in self.samples] if is_base64 else self.samples
