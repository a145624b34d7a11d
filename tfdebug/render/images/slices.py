"""The slices of a volume and the frames of a video, with the record's mask on."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Record
from tfdebug.render.blocks import Tile
from tfdebug.render.images.annotations import mask_legend, shortened
from tfdebug.render.images.masks import mask_pixels
from tfdebug.render.images.overlays import with_mask
from tfdebug.render.images.pixels import shrink, stretched_pixels, to_pixels, usual_range
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature


@dataclass
class Stack:
    """One record's volume or video, cut across one of its axes. Decoding raises `TfdebugError`."""

    dataset: Dataset
    record: Record
    feature: Feature
    across: str = ""
    """One of `cuts`; the first, if empty."""

    @property
    def cuts(self) -> list[str]:
        """A volume can be cut three ways."""
        return ["depth", "height", "width"] if "depth" in self.feature.axes else ["frame"]

    @property
    def axis(self) -> str:
        return self.across if self.across in self.cuts else self.cuts[0]

    @cached_property
    def _tensor(self) -> Array:
        """[slices, rows, columns, channels]."""
        arrays = decode_feature(self.record, self.feature)
        axes = self.feature.axes
        if not arrays or not arrays[0].size or arrays[0].ndim != len(axes):
            raise TfdebugError("There is nothing to draw.")
        order = sorted(axes, key=lambda axis: (axis != self.axis, axis == "channel"))
        return np.asarray(arrays[0].transpose([axes.index(axis) for axis in order]))

    def __len__(self) -> int:
        return len(self._tensor if self.feature.stack_axes else self.record.values.get(self.feature.key, ()))

    def plane(self, index: int) -> Array:
        if self.feature.stack_axes:
            return np.asarray(self._tensor[index])
        key = self.feature.key  # a list of images, of which one is decoded
        one = replace(self.record, values=self.record.values | {key: self.record.values[key][index : index + 1]})
        return decode_feature(one, self.feature)[0]

    @cached_property
    def mask(self) -> "Stack | None":
        """The record's mask with as many slices."""
        for other in self.dataset.features.values():
            if other.is_stack and other.is_meant_as_mask and not self.feature.is_meant_as_mask:
                mask = replace(self, feature=other)
                with contextlib.suppress(TfdebugError):
                    if len(mask) == len(self):
                        return mask
        return None

    @property
    def best(self) -> int:
        """The slice to show first: the one with most of the mask, else the middle of a volume or the first frame."""
        mask = self if self.feature.is_meant_as_mask else self.mask
        if mask and mask.feature.stack_axes:
            areas = [np.count_nonzero(ids) for ids in mask._tensor]
            if min(areas) < max(areas):
                return int(np.argmax(areas))
        return 0 if self.axis == "frame" else len(self) // 2

    @cached_property
    def _range(self) -> tuple[float, float]:
        """Of the whole tensor, so that an empty slice does not show its noise."""
        return usual_range(self._shown(self._tensor))

    def _shown(self, array: Array) -> Array:
        """Of channels that are no colours, such as the sequences of an MRI, the first."""
        is_one_of_several = "channel" in self.feature.stack_axes and array.shape[-1] != 3
        return array[..., :1] if is_one_of_several else array

    def tile(self, index: int, side: int, shows_mask: bool = True) -> Tile:
        plane = self.plane(index)
        caption = f"{self.axis} {index}"
        if self.feature.is_meant_as_mask:
            ids = _class_numbers(plane)
            return Tile(shrink(mask_pixels(ids), side), caption, legend=shortened(mask_legend(self.feature, ids), side))
        plane = self._shown(plane)
        is_measured = self.feature.stack_axes and plane.dtype != np.uint8
        pixels = shrink(stretched_pixels(plane, *self._range) if is_measured else to_pixels(plane), side)
        if not shows_mask or not self.mask:
            return Tile(pixels, caption)
        ids = _class_numbers(self.mask.plane(index))
        return Tile(with_mask(pixels, ids), caption, legend=shortened(mask_legend(self.mask.feature, ids), side))


def _class_numbers(plane: Array) -> Array:
    """A mask may have a channel for each class."""
    is_one_hot = plane.ndim == 3 and plane.shape[2] > 1 and plane.max() <= 1
    if not is_one_hot:
        return plane
    has_background = plane.any(axis=2).all()
    numbers = plane.argmax(axis=2)
    return np.asarray(numbers if has_background else np.where(plane.any(axis=2), numbers + 1, 0))
