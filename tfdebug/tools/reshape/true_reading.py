"""What the values that a reshape gets wrong really are."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from tfdebug.codecs import MIXED_IMAGE, registry
from tfdebug.codecs.dtypes import DTYPE_NAMES
from tfdebug.codecs.reading import Candidate, Reading
from tfdebug.findings import Cause
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.grid import USUAL_SIDE, Grid, find_grid, roughness_as, turned
from tfdebug.schema.readings.item_type import ItemType, item_type
from tfdebug.schema.readings.raw import as_image
from tfdebug.text import Shape, shape_text
from tfdebug.tools.reshape.focus import Focus
from tfdebug.tools.reshape.shapes import (
    MOST_COLOURS,
    guess_shape,
    image_size_in,
    is_planar,
    mismatch,
    resolved,
    size_of,
    squeezed,
    stored_shape,
)

ROUGHNESS_MARGIN = 0.1
"""Two layouts of the same values count as equally smooth within this share, since only a few values are measured."""
WIDEST_ITEM = 8
"""In bytes. Every item size divides it."""
CHARACTERS_QUOTED = 40


class Case(Focus):
    """The values in focus, with the evidence in them."""

    @cached_property
    def found(self) -> Candidate:
        """Their reading, with every size that is known filled in."""
        return self._own_reading() or self._stray_header() or self._examine()

    @cached_property
    def truth(self) -> Candidate:
        """The same, but with the shape that was asked for where nothing speaks against it."""
        found = self.found
        if self._is_flat_in_another_type(found.reading):
            flat = replace(found.reading, shape=self.request.shape, channels_first=False)
            return Candidate(flat, found.confidence if flat.dtype == "uint8" else "likely", self._item.evidence)
        if not self._is_as_smooth(found.reading):
            return found
        shape = resolved(self.request.shape, size_of(found.reading.shape))
        evidence = f"They are no smoother under {shape_text(stored_shape(found.reading))}."
        return Candidate(replace(found.reading, shape=shape, channels_first=False), "guess", evidence)

    @cached_property
    def turned(self) -> Array:
        """The indices of sampled values whose sides are the other way round from those asked for, if only some are."""
        image = image_size_in(self.request.shape)
        is_open = len(self.feature.reading.shape) < 2 and not self.is_wrapped and not self.request.misfits.any()
        grid = self._grid if image and is_open else None
        if not (image and grid) or grid.channels_first or sorted(image) != sorted(grid.shape):
            return np.zeros(0, np.int64)
        flags = np.array(turned(self.arrays(self._item), grid))
        return np.compress(flags if image == grid.shape or not flags.any() else ~flags, list(self.sampled))

    def _own_reading(self) -> Candidate | None:
        """The feature's reading, where it gives these values a shape."""
        feature = self._with_evidence(self.feature)
        shape = tuple(self.shapes.shapes[self.shapes.which[self.focus[0]]].tolist())
        reading = feature.reading
        is_read = bool(shape) and min(shape) > 0
        evidence = feature.evidence
        if reading.is_base64 and (reading.codec.is_raw or reading.codec.is_opaque) and len(shape) < 2:
            found = self._examine()
            wrapped = found.reading.in_base64(reading.web_safe)
            return Candidate(wrapped, found.confidence, f"Once decoded: {found.evidence}")
        reading = replace(reading, shape=shape, shape_from=()) if is_read else reading
        if self.is_wrapped:
            return Candidate(reading, feature.confidence, evidence)
        if not is_read or len(shape) < 2 or feature.confidence == "guess" or self.strays[self.focus[0]]:
            return None
        twin = self._twin(own := ItemType(reading.dtype))
        is_same_size = twin.size == own.size
        return Candidate(replace(reading, dtype=twin.dtype), feature.confidence, evidence) if is_same_size else None

    def _with_evidence(self, feature: Feature) -> Feature:
        """To choose a reading takes away nothing that the values say for it or against it."""
        if feature.confidence != "chosen":
            return feature
        found = self.inferred
        if found.reading == feature.reading:
            return replace(feature, confidence=found.confidence, evidence=found.evidence)
        return replace(feature, evidence=f"{feature.evidence} {found.evidence}")

    def _stray_header(self) -> Candidate | None:
        """A few files or serialized tensors among raw values."""
        if not self.feature.summary.formats or self.fits:
            return None
        column = self.dataset.column(self.feature.name)
        first = self.focus[0]
        codec = registry.numbered(column["format"][first])
        if not codec.has_header or codec.magic_occurs_by_chance or not column["rank"][first]:
            return None
        shape = tuple(column.header_shapes(int(column["rank"][first]) - 1)[first].tolist())
        encoding = MIXED_IMAGE.name if codec.is_image_file else codec.name
        reading = Reading(encoding, DTYPE_NAMES.get(int(column["dtype"][first]), "uint8"), shape)
        return Candidate(reading, "certain", f"The header says {codec.label}.")

    def _examine(self) -> Candidate:
        item = self._twin(self._item)
        request = self.request
        grid = self._grid
        flat = Reading("raw" if self.feature.is_bytes else "numbers", item.dtype, big_endian=item.big_endian)
        if grid:
            found = as_image(flat, grid, item.evidence)
            # Weak evidence is not held against a shape that fits, unless it has the very same sizes.
            if grid.is_sure or not self.fits or mismatch(request.shape, found.reading) in (Cause.LAYOUT, Cause.NONE):
                return found
        elif item.dtype == "uint8" and self.fits and request.dtype and "int" in request.dtype:
            item = ItemType(request.dtype)  # noise is as plausible in wide integers as in bytes
        guessed = replace(flat, dtype=item.dtype, shape=guess_shape(request.shape, len(self.arrays(item)[0])))
        return Candidate(guessed, "guess", f"{item.evidence} No shape makes a smooth image of them.".strip())

    def _is_flat_in_another_type(self, found: Reading) -> bool:
        """Whether the flat list that was asked for fits in the true dtype. It stays flat, as a signal can be smooth."""
        request = self.request
        is_retyped = request.dtype not in (None, found.dtype) and found.is_bare
        is_image = len(squeezed(found.shape)) > 1 and size_of(found.shape) == request.wanted
        return is_retyped and is_image and len(squeezed(request.shape)) == 1 and None not in request.shape

    def _is_as_smooth(self, found: Reading) -> bool:
        """Whether the shape asked for fits, and makes an image no rougher than `found`. It is then not called wrong."""
        shape = self.request.shape
        count = size_of(found.shape)
        asked = image_size_in(resolved(shape, count))
        seen = image_size_in(found.shape[-3:])
        is_declared = self.is_wrapped or (self.feature.confidence == "certain" and len(self.feature.reading.shape) > 1)
        if is_declared or not (asked and seen) or size_of(asked) != count or mismatch(shape, found) == Cause.NONE:
            return False
        arrays = self.arrays(ItemType(found.dtype, found.big_endian))
        mine = roughness_as(arrays, asked, is_planar(shape))[0]
        theirs = roughness_as(arrays, seen, found.channels_first)[0]
        if asked[2] < seen[2]:  # channels laid side by side are nearly as smooth, so fewer channels must do better
            return mine < (1 - ROUGHNESS_MARGIN) * theirs
        return mine <= (1 + ROUGHNESS_MARGIN) * theirs

    @cached_property
    def _grid(self) -> Grid | None:
        item = self._twin(self._item)
        is_whole = not self.feature.is_bytes or len(self.contents[0]) % item.size == 0
        grid = find_grid(self.arrays(item)) if is_whole else None
        return _cut_into_frames(grid, self.request.shape) if grid and not grid.is_sure else grid

    @cached_property
    def _item(self) -> ItemType:
        own = self.feature.reading
        if not self.feature.is_bytes:
            return ItemType(own.dtype)
        values = [bytes(value) for value in self.contents]
        if own.codec.is_text:
            start = values[0][:CHARACTERS_QUOTED].decode(errors="replace")
            return ItemType("uint8", False, f"The values are text, such as {start!r}.")
        # A value that was cut short is still of the type that the others have.
        if own.is_bare and self.stored % ItemType(own.dtype).size:
            trimmed = item_type([value[: len(value) // WIDEST_ITEM * WIDEST_ITEM] or value for value in values])
            if trimmed.dtype == own.dtype:
                return trimmed
        return item_type(values)

    def _twin(self, item: ItemType) -> ItemType:
        """The dtype asked for, where the bytes cannot tell it from `item`."""
        asked = self.request.dtype
        if not asked or asked == item.dtype or asked not in self._item.twins:
            return item
        return item._replace(dtype=asked) if ItemType(asked).size == item.size or self.fits else item


def _cut_into_frames(grid: Grid, asked: Shape) -> Grid:
    """Many images of the size that was asked for, one under another, are the frames of a video or a volume."""
    axes = squeezed(asked)
    *_, height, width, channels = grid.shape
    frame = axes[-2:] if channels == 1 else axes[-3:-1]
    if grid.channels_first or len(frame) != 2 or frame[1] != width or not (rows := frame[0]):
        return grid
    if len(grid.shape) == 4:  # the values and the code then agree on a frame
        return grid._replace(is_sure=rows == height)
    frames, rest = divmod(height, rows)
    is_stack = not rest and frames > MOST_COLOURS and min(rows, width) >= USUAL_SIDE
    return grid._replace(shape=(frames, rows, width, channels)) if is_stack else grid
