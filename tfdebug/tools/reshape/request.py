"""A reshape that someone asks for, and the records that it fits, worked out from the table alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfdebug.codecs.dtypes import numpy_dtype, parse_dtype
from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Stored
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.text import Shape, parse_shape, shape_text
from tfdebug.tools.reshape.shapes import size_of
from tfdebug.tools.sizes import LARGEST

MOST_VALUES = 1 << 62
"""TensorFlow counts values in an int64."""


@dataclass(frozen=True)
class Request:
    dataset: Dataset
    feature: Feature
    dtype: str | None
    """For `decode_raw`. None stands for numbers as stored, and for bytes decoded as their reading says."""
    shape: Shape
    """Of one record."""
    batch: int | None = None
    """A batch size that is built into the shape."""
    channels: int = 0
    """As given to an image decoder."""
    own_sides: bool = False
    """The code takes the height and width from each record, and `shape` has those of the records in question."""

    @property
    def item_size(self) -> int:
        return numpy_dtype(self.dtype).itemsize if self.dtype else 1

    @property
    def wanted(self) -> int:
        """The number of values, or what it must be a multiple of."""
        return size_of(self.shape)

    @property
    def shape_text(self) -> str:
        """As tf.reshape takes it."""
        return shape_text([-1 if size is None else size for size in self.shape])

    @property
    def is_only_a_count(self) -> bool:
        """Numbers are asked for as one number or a flat list, so they have no type or layout to get wrong."""
        return not self.feature.is_bytes and len(self.shape) < 2

    @cached_property
    def rows(self) -> Array:
        """The arrays below have an entry for each bytes value, or for each record's list of numbers."""
        column = self.dataset.column(self.feature.name)
        return column.value_rows if self.feature.is_bytes else np.arange(self.dataset.records)

    @cached_property
    def stored(self) -> Array:
        """Bytes, or numbers."""
        return self.dataset.column(self.feature.name)["length" if self.feature.is_bytes else "count"].astype(np.int64)

    @cached_property
    def filled(self) -> Array:
        return self.stored > 0

    @cached_property
    def values(self) -> Array:
        """What the reshape is given; -1 where decoding fails before it."""
        if self.dtype or not self.feature.is_bytes:
            whole = self.stored // self.item_size
            whole[whole * self.item_size != self.stored] = -1  # several times as quick as %
            return whole
        shapes = self.dataset.value_shapes(self.feature.name).astype(np.int64)
        counts = shapes[:, :2].prod(axis=1) * self.channels if self.channels else shapes.prod(axis=1)
        return np.where((shapes < 0).any(axis=1), -1, counts)

    @cached_property
    def misfits(self) -> Array:
        if None in self.shape:
            return np.asarray((self.values < 0) | (self.values % self.wanted > 0))
        if self.own_sides and len(self.feature.reading.shape) > 1:
            pixels = self.dataset.value_shapes(self.feature.name)[:, :2].prod(axis=1, dtype=np.int64)
            return np.asarray((self.values < 0) | (self.values != pixels * size_of(self.shape[2:])))
        return np.asarray(self.values != self.wanted)

    @cached_property
    def absent(self) -> Array:
        """The rows of records that lack their one bytes value."""
        # A string is often optional. A reader then parses it with default_value="", which fits [-1].
        is_defaulted = self.feature.reading.dtype == "string" and None in self.shape and self.wanted == 1
        if not self.feature.is_bytes or self.feature.parsed or is_defaulted:
            return np.zeros(0, np.int64)
        return np.flatnonzero(np.bincount(self.rows, minlength=self.dataset.records) == 0)

    @cached_property
    def failing(self) -> Array:
        """The rows of records that fail on their own, whatever their batch."""
        fails = np.zeros(self.dataset.records, bool)
        fails[self.rows[self.misfits]] = True
        fails[self.absent] = True
        return np.flatnonzero(fails)

    @property
    def last_batch(self) -> Array:
        """The rows of a last batch that is short."""
        records = self.dataset.records
        return np.arange(records - records % (self.batch or 1), records)


def can_reshape(feature: Feature) -> bool:
    return feature.kind != Stored.NO_KIND


def make_request(
    dataset: Dataset,
    feature: str | None = None,
    dtype: str | None = None,
    shape: str | Sequence[int | None] | None = None,
    batch: int | None = None,
) -> Request:
    """What is left out is taken from the feature's reading."""
    chosen = default_feature(dataset) if feature is None else dataset.feature(feature)
    if not can_reshape(chosen):
        raise TfdebugError(f"{chosen.name} has no type and no value in any record, so there is nothing to reshape.")
    if batch is not None and not 1 <= batch <= LARGEST:
        raise TfdebugError(f"A batch holds at least 1 record and at most {LARGEST:,}, not {batch:,}.")
    dtype = parse_dtype(dtype) if dtype else default_dtype(chosen)
    sizes = default_shape(dataset, chosen) if shape is None else parse_shape(shape)
    request = Request(dataset, chosen, dtype if chosen.is_bytes else None, sizes)
    return _checked(_with_batch(request, batch) if batch else request)


def default_feature(dataset: Dataset) -> Feature:
    """The one that people are likeliest to reshape."""
    features = [feature for feature in dataset.features.values() if can_reshape(feature)]
    if not features:
        raise TfdebugError(f"{dataset.source.names[0]} has no feature with values to reshape.")

    def likelihood(feature: Feature) -> tuple[int, ...]:
        """The first entry that differs decides."""
        reading = feature.reading
        is_flat = (reading.codec.is_raw and not reading.is_base64) or (feature.is_image and not feature.is_bytes)
        is_data = feature.stored_bytes > 0 and not reading.codec.is_text
        return is_flat, feature.is_image, is_data, feature.is_bytes, feature.stored_bytes

    return max(features, key=likelihood)


def default_dtype(feature: Feature) -> str | None:
    reading = feature.reading
    if reading.is_bare and not (reading.big_endian or reading.channels_first):
        return reading.dtype
    return "uint8" if reading.dtype == "string" else None


def default_shape(dataset: Dataset, feature: Feature) -> Shape:
    """One that every sound record fits. A single -1 takes the place of all axes up to the last that varies."""
    shape = feature.reading.shape
    is_optional = not feature.is_bytes and not feature.has_pixels and feature.summary.filled < dataset.records
    if feature.reading.dtype == "string" or (is_optional and None not in shape):
        return (None,)
    varying = [axis for axis, size in enumerate(shape) if size is None]
    return shape if len(varying) < 2 else shape[varying[-1] :]


def _with_batch(request: Request, batch: int) -> Request:
    """The shape may be that of the batch or of one record. 32,32,3 in batches of 32 is whichever fits."""
    first, *rest = request.shape or (0,)
    whole = replace(request, batch=batch)
    if first not in (batch, None):
        return whole
    each = replace(request, shape=tuple(rest), batch=first)
    is_plain = len(rest) >= 3 or None in rest or first is None
    return each if is_plain or len(_checked(each).failing) < len(_checked(whole).failing) else whole


def _checked(request: Request) -> Request:
    refusal = f"{request.feature.name} cannot be reshaped to {request.shape_text}"
    if request.shape.count(None) > 1:
        raise TfdebugError(f"{refusal}: only one size may be -1.")
    if 0 in request.shape:
        raise TfdebugError(f"{refusal}: a size cannot be 0.")
    if request.wanted > MOST_VALUES:
        raise TfdebugError(f"{refusal}: no tensor is that large.")
    return request
