"""The real patches of one image side by side, as they lay in it, each with its mask, boxes and padding."""

import math

import numpy as np

from tfdebug.pipeline.geometry import BOXES, companions_of
from tfdebug.render.images.annotations import class_colours
from tfdebug.render.images.overlays import with_boxes, with_mask
from tfdebug.render.images.padding import as_pixels, hatched, scaled
from tfdebug.results import Array
from tfdebug.tools.patches.one_image import OneImage
from tfdebug.tools.patches.views.drawings import framed

SMALLEST_CELL = 13
"""Patches that would be smaller on screen are not all drawn."""
WIDEST_GAP = 6
NONE = -1


class PatchSheet:
    def __init__(self, image: OneImage, chosen: int, room: Array) -> None:
        self.image = image
        side = np.array(image.real.tensors[image.feature.name].shape[1:3])
        self.layout = _around(_layout(image, side, room), chosen, room // SMALLEST_CELL)
        """[rows, columns]: the patch in each cell, or `NONE`."""
        self.patches = self.layout[self.layout != NONE]
        self.is_whole = len(self.patches) == len(image.windows)
        pitch = room / self.layout.shape
        self.gap = int(np.clip(pitch.min() // 10, 1, WIDEST_GAP))
        self.cell = np.maximum(side * ((pitch - self.gap) / side).min(), 2).astype(int)

    def pixels(self, chosen: int) -> Array:
        corner = np.argwhere(self.layout == chosen)[0] * (self.cell + self.gap)
        return framed(_sheet(self.image, self.layout, self.cell, self.gap), np.append(corner, corner + self.cell))

    def patch_at(self, down: float, across: float) -> int:
        rows, columns = self.layout.shape
        patch = self.layout[min(int(down * rows), rows - 1), min(int(across * columns), columns - 1)]
        return int(self.patches[-1] if patch == NONE else patch)


def one_patch(image: OneImage, index: int, longest: int) -> Array:
    side = np.array(image.real.tensors[image.feature.name].shape[1:3])
    return _sheet(image, np.array([[index]]), np.maximum(side * longest // side.max(), 2), 0)


def _layout(image: OneImage, side: Array, room: Array) -> Array:
    """A grid keeps its rows. Crops go in as many columns as draws them largest."""
    count = len(image.windows)
    if image.plan.mode in ("sliding", "tiles"):
        columns = int(image.grids[0][1].count[0])
    else:
        tried = np.arange(1, count + 1)
        columns = int(tried[np.minimum(room[0] / side[0] / np.ceil(count / tried), room[1] / side[1] / tried).argmax()])
    cells = np.arange(math.ceil(count / columns) * columns)
    return np.where(cells < count, cells, NONE).reshape(-1, columns)


def _around(layout: Array, chosen: int, most: Array) -> Array:
    """The block of cells that holds the chosen one. It stays in place while the choice moves within it."""
    top, left = np.minimum(np.argwhere(layout == chosen)[0] // most * most, np.maximum(layout.shape - most, 0))
    return layout[top : top + most[0], left : left + most[1]]


def _sheet(image: OneImage, layout: Array, cell: Array, gap: int) -> Array:
    """The patches are joined and converted as one image, so that all are on one scale of brightness."""
    tensors = image.real.tensors
    patches = tensors[image.feature.name]
    step = max(1, min(patches.shape[1:3] // (2 * cell)))
    size = cell * layout.shape

    def joined(name: str) -> Array:
        return _joined(tensors[name][:, ::step, ::step][layout])

    pixels = scaled(as_pixels(image.feature, joined(image.feature.name)), *size)
    if mask := companions_of(image.dataset, image.feature).mask:
        pixels = with_mask(pixels, joined(mask.name))
    if BOXES in tensors and image.feature.name != BOXES:
        pixels = _with_boxes(image, pixels, layout)
    pixels = hatched(pixels, _joined(_is_padding(image, layout, cell)))
    cells = pixels.reshape(layout.shape[0], cell[0], layout.shape[1], cell[1], 4).swapaxes(1, 2)
    cells[layout == NONE] = 0
    return _joined(np.pad(cells, [(0, 0), (0, 0), (0, gap), (0, gap), (0, 0)]))


def _joined(cells: Array) -> Array:
    """[rows, columns, height, width, ...] as one image."""
    rows, columns, height, width, *rest = cells.shape
    return cells.swapaxes(1, 2).reshape(rows * height, columns * width, *rest)


def _with_boxes(image: OneImage, pixels: Array, layout: Array) -> Array:
    dataset = image.dataset
    tensors = image.real.tensors
    boxes = tensors[BOXES][layout] / np.tile(tensors[image.feature.name].shape[1:3], 2)
    rows, columns, numbers = np.nonzero(boxes[..., 0] >= 0)
    places = (boxes[rows, columns, numbers] + np.column_stack([rows, columns] * 2)) / np.tile(layout.shape, 2)
    places[:, 2:] -= 1 / np.array(pixels.shape[:2])  # a line along a patch's far edge stays in that patch
    names = dataset.boxes.names(dataset.read([image.row])[0]) if dataset.boxes else []
    own_names = [names[number] if number < len(names) else "" for number in numbers]
    return with_boxes(pixels, places, own_names, class_colours(dataset))


def _is_padding(image: OneImage, layout: Array, cell: Array) -> Array:
    """[rows, columns, height, width], on screen."""
    if image.plan.resizes:
        return np.zeros((*layout.shape, *cell), bool)
    side = image.real.tensors[image.feature.name].shape[1:3]
    is_outside = []
    for axis in (0, 1):
        offsets = np.arange(cell[axis]) * side[axis] // cell[axis] * image.plan.rate[axis]
        lines = image.windows[layout, axis, None] + offsets
        is_outside.append((lines < 0) | (lines >= image.shape[axis]))
    rows, columns = is_outside
    if image.plan.mode == "ten-crop":
        columns = np.where((layout >= 5)[..., None], columns[..., ::-1], columns)
    return np.asarray(rows[..., :, None] | columns[..., None, :])
