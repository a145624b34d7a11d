"""The patches of one image: where they are predicted to lie, and what tf.data really gives."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfdebug import limits
from tfdebug.dataset import Dataset
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.pipeline.geometry import companions_of
from tfdebug.pipeline.graph import GraphError, first_element
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.text import Shape, size_text
from tfdebug.tools.patches.boxes import box_pixels
from tfdebug.tools.patches.grids import Axis, axes_along, copies, images_of
from tfdebug.tools.patches.steps import CORNER, Cropping, patch_program
from tfdebug.tools.scope import item_bytes


@dataclass(frozen=True)
class RealPatches:
    tensors: dict[str, Array]
    """Each has a first axis of patches."""
    static_shape: Shape


class OneImage:
    """The first image of a record."""

    def __init__(self, dataset: Dataset, feature: Feature, plan: Cropping, row: int) -> None:
        self.dataset = dataset
        self.feature = feature
        self.plan = plan
        self.row = row
        self.number = dataset.table.number(row)
        self.location = dataset.table.location(row)
        images = images_of(dataset, feature)
        entry = int(np.searchsorted(images.rows, row))
        if row not in images.rows[entry : entry + 1]:
            raise TfdebugError(f"{self.location}: {feature.name} is missing here, or would not decode.")
        which = images.which[entry]
        self.shape = int(images.heights[which]), int(images.widths[which]), int(images.channels[which])

    @cached_property
    def grids(self) -> list[tuple[Axis, Axis]]:
        height, width = np.array(self.shape[:2])[:, None]
        down = axes_along(self.plan, 0, height, width)
        along = axes_along(self.plan, 1, width, height)
        return list(zip(down, along, strict=True)) * copies(self.plan)

    @cached_property
    def windows(self) -> Array:
        """[patches, 4]: the top, left, bottom and right of what each patch spans. Only random ones need TensorFlow."""
        if self.plan.mode == "boxes" and (boxes := companions_of(self.dataset, self.feature).boxes):
            corners = boxes.corners[slice(*np.searchsorted(boxes.rows, [self.row, self.row + 1]))]
            self._check_count(len(corners))
            return box_pixels(corners, np.array(self.shape[:2]))
        count = sum(int(y.count[0]) * int(x.count[0]) for y, x in self.grids)
        self._check_count(count)
        spans = np.array([axis.span[0] for axis in self.grids[0]])
        if self.plan.mode == "random" and count:
            corners = self.real.tensors[CORNER]
        else:
            corners = np.concatenate([_corners(*grid) for grid in self.grids])
        return np.concatenate([corners, corners + spans], axis=1)

    def patch_at(self, row: float, column: float) -> int:
        """The patch whose centre is nearest, of those that span this point if any does."""
        starts = self.windows[:, :2]
        ends = self.windows[:, 2:]
        point = np.array([row, column])
        is_outside = ((point < starts) | (point >= ends)).any(axis=1)
        return int(np.lexsort((np.hypot(*((starts + ends) / 2 - point).T), is_outside))[0])

    @cached_property
    def real(self) -> RealPatches:
        self._check_bytes()
        program = patch_program(self.dataset, self.feature, self.plan)
        before_unbatch = replace(program, steps=program.steps[:-1])
        try:
            outputs = before_unbatch.ask(first_element, [self.row])
        except GraphError as error:
            raise TfdebugError(f"{self.location}: TensorFlow raises: {error}") from error
        if not outputs:
            raise TfdebugError(
                f"{self.location}: the code gives no patches, since it leaves out records with no label."
            )
        arrays = {name: output.values for name, output in outputs.items()}
        return RealPatches(arrays, outputs[self.feature.name].static_shape)

    def _check_count(self, count: int) -> None:
        if count > limits.PATCHES_DRAWN:
            self._refuse(f"there are {count:,} of them", f"{limits.PATCHES_DRAWN:,} an image")

    def _check_bytes(self) -> None:
        plan = self.plan
        item = item_bytes(self.feature, resized=False)
        count = len(self.windows) if plan.mode != "random" else 1
        sides = plan.size if plan.resizes and plan.size else [int(axis.size[0]) for axis in self.grids[0]]
        sizes = [count * math.prod(sides) * self.shape[2] * item_bytes(self.feature, plan.resizes)]
        sizes.append(math.prod(self.dataset.shapes(self.feature.name)[self.row].tolist()) * item)
        if plan.mode == "sliding":  # the image may be padded out to a patch's span
            sizes.append(math.prod(int(axis.span[0]) for axis in self.grids[0]) * self.shape[2] * item)
        if max(sizes) > limits.BYTES_DRAWN:
            self._refuse(f"they would take {size_text(max(sizes))}", size_text(limits.BYTES_DRAWN))

    def _refuse(self, reason: str, limit: str) -> None:
        raise LimitError(f"{self.location}: its patches are not drawn, since {reason}. The limit is {limit}.")


def _corners(*axes: Axis) -> Array:
    if not all(axis.count[0] for axis in axes):
        return np.zeros((0, 2), np.int64)
    starts = [axis.first + np.arange(axis.count[0]) * axis.stride for axis in axes]
    return np.stack(np.meshgrid(*starts, indexing="ij"), axis=-1).reshape(-1, 2)
