"""What the values that a reshape gets wrong really are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfdebug.analysis.reshape.request import Request
from tfdebug.analysis.reshape.shapes import MOST_COLOURS, mismatch, picture_in, resolved, size_of, square, stored_shape
from tfdebug.results import Array
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.byte_readings import read_bytes
from tfdebug.schema.feature import Feature
from tfdebug.schema.grid import Grid, find_grid, roughness_as, turned
from tfdebug.schema.item_type import ItemType, item_type
from tfdebug.schema.number_readings import read_numbers
from tfdebug.schema.raw import as_picture
from tfdebug.schema.reading import Candidate, Reading
from tfdebug.schema.shapes import Distinct, distinct
from tfdebug.sources.headers import IMAGES, Format, decode_base64
from tfdebug.table.fetch import sample_values
from tfdebug.text import Shape, shape_text

LISTS_READ = 16


@dataclass(frozen=True)
class Case:
    """A request, narrowed to the largest group of like values that it gets wrong."""

    request: Request
    among: Array | None = None
    """For each value, whether it is one to explain. By default, those that fail are."""

    @cached_property
    def dataset(self) -> Dataset:
        """A reading that someone chose is no evidence, so it gives way to one that the data shows."""
        dataset, feature = self.request.dataset, self.request.feature
        if feature.confidence != "chosen":
            return dataset
        column = dataset.column(feature.name)
        found = read_bytes(column, None) if feature.is_bytes else read_numbers(column, feature.parsed, None)
        is_overruled = found.confidence != "guess" and len(found.reading.shape) > 1 and found.reading != feature.reading
        return dataset.with_reading(feature.name, found.reading) if is_overruled else dataset

    @property
    def feature(self) -> Feature:
        return self.dataset.feature(self.request.feature.name)

    @property
    def is_wrapped(self) -> bool:
        """The values have a header or an encoding of their own."""
        return self.feature.reading.encoding not in ("raw", "numbers", "opaque", "text") or self.feature.reading.zlib

    @cached_property
    def shapes(self) -> Distinct:
        """Of the values under the feature's own reading; -1 where that fails."""
        return distinct(self.dataset.value_shapes(self.feature.name))

    @cached_property
    def misread(self) -> Array:
        """For each value, whether it fits although it has another shape. Known only where shapes differ."""
        reading, shapes = self.feature.reading, self.shapes.shapes.tolist()
        if len(shapes) < 2 or len(reading.shape) < 2 or self.request.misfits.any():
            return np.zeros(len(self.request.stored), bool)
        wrong = [
            min(s) > 0 and mismatch(self.request.shape, replace(reading, shape=tuple(s))) != "none" for s in shapes
        ]
        return np.asarray(np.array(wrong)[self.shapes.which])

    @cached_property
    def focus(self) -> Array:
        """The indices of the values looked at. None of them is empty."""
        request, filled = self.request, self.request.stored > 0
        choices = (request.misfits if self.among is None else self.among, self.misread, filled)
        indices = next((np.flatnonzero(wrong & filled) for wrong in choices if (wrong & filled).any()), None)
        if indices is None:
            return np.zeros(0, np.int64)
        sizes = request.values if self.is_wrapped and not request.dtype else request.stored
        groups = distinct(np.stack([self.shapes.which[indices], sizes[indices]], axis=1))
        return np.asarray(indices[groups.which == groups.counts.argmax()])

    @cached_property
    def is_uniform(self) -> bool:
        """All values that are not empty are like those in focus."""
        filled, first = self.request.stored > 0, self.focus[0]
        has_header = self.is_wrapped and self.feature.reading.content not in ("raw", "opaque")
        is_same_size = has_header or (self.request.stored[filled] == self.request.stored[first]).all()
        return bool(is_same_size and (self.shapes.which[filled] == self.shapes.which[first]).all())

    @cached_property
    def _samples(self) -> Mapping[int, bytes | Array]:
        if self.feature.is_bytes:
            return sample_values(self.dataset.column(self.feature.name), self.focus)
        records = self.dataset.read(self.focus[: max(1, min(LISTS_READ, (8 << 20) // self.stored))])
        return {record.row: np.asarray(record.values[self.feature.key]) for record in records}

    @property
    def samples(self) -> list[bytes | Array]:
        return list(self._samples.values())

    @property
    def stored(self) -> int:
        return int(self.request.stored[self.focus[0]])

    def arrays(self, item: ItemType) -> list[Array]:
        return [item.read(sample) if isinstance(sample, bytes) else sample for sample in self._contents]

    @cached_property
    def _contents(self) -> list[bytes | Array]:
        is_base64 = self.feature.reading.encoding == "base64"
        return [decode_base64(bytes(sample)) for sample in self.samples] if is_base64 else self.samples

    @cached_property
    def truth(self) -> Candidate:
        """The reading of the values in focus, with every size that is known filled in."""
        found = self._evident()
        if not self._is_as_good(found.reading):
            return found
        asked = replace(
            found.reading, shape=resolved(self.request.shape, size_of(found.reading.shape)), channels_first=False
        )
        return Candidate(asked, "guess", f"They are as smooth under {shape_text(stored_shape(found.reading))}.")

    def _is_as_good(self, found: Reading) -> bool:
        """A shape that fits has the benefit of the doubt: to be called wrong, it must make a rougher picture."""
        request, seen = self.request, picture_in(found.shape[-3:])
        asked = picture_in(resolved(request.shape, size_of(found.shape)))
        is_measured = not (
            self.is_wrapped or (self.feature.confidence == "certain" and len(self.feature.reading.shape) > 1)
        )
        if (
            not (asked and seen and is_measured)
            or request.misfits[self.focus[0]]
            or mismatch(request.shape, found) == "none"
        ):
            return False
        arrays = self.arrays(ItemType(found.dtype, found.big_endian))
        mine = roughness_as(arrays, asked, request.shape[-1] != asked[2])[0]
        theirs = roughness_as(arrays, seen, found.channels_first)[0]
        return mine < 0.9 * theirs if asked[2] < seen[2] else mine <= 1.1 * theirs

    def _evident(self) -> Candidate:
        feature, shape = self.feature, tuple(self.shapes.shapes[self.shapes.which[self.focus[0]]].tolist())
        is_read = bool(shape) and min(shape) > 0
        evidence = "" if feature.confidence == "chosen" else feature.evidence
        own = Candidate(replace(feature.reading, shape=shape, shape_from=()), feature.confidence, evidence)
        if feature.reading.encoding == "base64" and len(shape) < 2 and feature.reading.inner in ("raw", "opaque"):
            found = self._examine()
            reading = replace(found.reading, encoding="base64", web_safe=feature.reading.web_safe)
            return replace(found, reading=reading, evidence=f"Once decoded: {found.evidence}")
        if self.is_wrapped:
            return own if is_read else replace(own, reading=feature.reading)
        if stray := self._stray_header():
            return stray
        if is_read and len(shape) > 1 and feature.confidence != "guess":
            twin = self._twin(ItemType(own.reading.dtype, own.reading.big_endian))
            if twin.size == ItemType(own.reading.dtype).size:
                return replace(own, reading=replace(own.reading, dtype=twin.dtype))
        return self._examine()

    @cached_property
    def turned(self) -> Array:
        """The indices of sampled values whose sides are the other way round from those asked for, if only some are."""
        picture, own = picture_in(self.request.shape), self.feature.reading
        if not picture or len(own.shape) > 1 or self.is_wrapped or self.request.misfits.any() or not self._grid:
            return np.zeros(0, np.int64)
        if self._grid.channels_first or sorted(picture) != sorted(self._grid.shape):
            return np.zeros(0, np.int64)
        flags = np.array(turned(self.arrays(self._item), self._grid))
        return np.compress(flags if picture == self._grid.shape or not flags.any() else ~flags, list(self._samples))

    @cached_property
    def _grid(self) -> Grid | None:
        item = self._twin(self._item)
        is_whole = not self.feature.is_bytes or len(self._contents[0]) % item.size == 0
        return find_grid(self.arrays(item)) if is_whole else None

    @cached_property
    def _item(self) -> ItemType:
        if not self.feature.is_bytes:
            return ItemType(self.feature.reading.dtype)
        values, own = [bytes(sample) for sample in self._contents], self.feature.reading
        if own.encoding == "text":
            return ItemType(
                "uint8", False, f"The values are text, such as {values[0][:40].decode(errors='replace')!r}."
            )
        found = item_type(values)
        # A value that was cut short is still of the type that the others have.
        is_cut = own.encoding == "raw" and self.stored % ItemType(own.dtype).size and found.size == 1
        is_own = is_cut and item_type([value[: len(value) // 8 * 8] or value for value in values]).dtype == own.dtype
        return ItemType(own.dtype, own.big_endian) if is_own else found

    def _twin(self, item: ItemType) -> ItemType:
        """The dtype asked for, where the bytes cannot tell it from `item`."""
        asked = self.request.dtype
        if not asked or asked == item.dtype or asked not in self._item.twins:
            return item
        is_plausible = ItemType(asked).size == item.size or not self.request.misfits[self.focus[0]]
        return item._replace(dtype=asked) if is_plausible else item

    def _stray_header(self) -> Candidate | None:
        """A few files or serialized tensors among raw values."""
        if not self.feature.summary.formats or not self.request.misfits[self.focus[0]]:
            return None
        column, first = self.dataset.column(self.feature.name), self.focus[0]
        if (found := Format(column["format"][first])) == Format.NONE or not column["rank"][first]:
            return None
        shape = tuple(column.header_shapes(int(column["rank"][first]) - 1)[first].tolist())
        encoding = "mixed_image" if found in IMAGES else found.name.lower()
        return Candidate(
            Reading(encoding, self.feature.reading.dtype, shape), "certain", f"Its header says {found.name}."
        )

    def _examine(self) -> Candidate:
        item, request = self._twin(self._item), self.request
        encoding, fits = "raw" if self.feature.is_bytes else "numbers", not request.misfits[self.focus[0]]
        flat, grid = Reading(encoding, item.dtype, big_endian=item.big_endian), self._grid
        if grid:
            found = as_picture(flat, grid, item.evidence)
            # Weak evidence is not held against a shape that fits, unless it has the very same sizes.
            if grid.is_sure or not fits or mismatch(request.shape, found.reading) in ("layout", "none"):
                return found
        if item.dtype == "uint8" and fits and "int" in (request.dtype or "") and not grid:
            # Noise is as plausible in wide integers as in bytes.
            flat = replace(flat, dtype=request.dtype or "")
            item = ItemType(flat.dtype)
        guessed = replace(flat, shape=self._guess_shape(len(self.arrays(item)[0])))
        return Candidate(guessed, "guess", f"{item.evidence} No shape makes a smooth picture of them.".strip())

    def _guess_shape(self, count: int) -> Shape:
        """From arithmetic alone: the shape asked for, other channels under the same sides, or a square."""
        asked = resolved(self.request.shape, count)
        if None not in asked and size_of(asked) == count:
            return asked
        if picture := picture_in(asked):
            height, width, channels = picture
            depth, rest = divmod(count, height * width)
            if not rest and depth <= MOST_COLOURS:
                return height, width, depth
            return square(count, channels, 3, 1) or (count,)
        return (count,)
