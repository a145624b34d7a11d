"""The elements of a batch as images on one scale: padding hatched, ragged edges left open."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfdebug.pipeline.geometry import BOXES, companions_of
from tfdebug.render.blocks import Link
from tfdebug.render.images.annotations import class_colours
from tfdebug.render.images.overlays import with_boxes, with_mask
from tfdebug.render.images.padding import as_pixels, hatched, scaled
from tfdebug.render.images.pixels import BAR, bars, heat, resize_nearest
from tfdebug.render.images.thumbnails import thumbnails
from tfdebug.results import Array
from tfdebug.text import shape_text
from tfdebug.tools.batches.epoch import Epoch, fit_inside
from tfdebug.tools.batches.real_batch import RealBatch
from tfdebug.tools.batches.steps import Batching

NARROWEST = 2
CAPTION_WIDTH = 100
UNREAD = (136, 136, 136)


@dataclass(frozen=True)
class Room:
    """The screen pixels that some elements share."""

    height: int
    width: int
    gap: int
    caption: int = 0
    """The height of the text under each."""

    def scale(self, frame: Array, count: int, is_spatial: bool) -> Array:
        """Down and across, the largest at which `count` frames fit. Sequences lie one under another."""
        if not is_spatial:
            return np.asarray(np.array([min(self.height / count - self.gap, 24), self.width]) / frame)
        columns = np.arange(1, count + 1)
        heights = self.height / np.ceil(count / columns) - self.gap - self.caption
        widths = self.width / columns - self.gap
        return np.full(2, np.minimum(heights / frame[0], widths / frame[1]).max())

    def row_width(self, slot: int, count: int) -> int:
        """The width at which they wrap into rows of even length."""
        slot = max(slot, CAPTION_WIDTH) if self.caption else slot
        rows = math.ceil(count / max(self.width // (slot + self.gap), 1))
        return math.ceil(count / rows) * (slot + self.gap)


@dataclass(frozen=True)
class Element:
    pixels: Array
    number: int
    label: str
    shape: str
    """As decoded."""
    is_at_fault: bool

    @property
    def link(self) -> Link:
        return Link(f"Record {self.number} {self.label}: {self.shape}", "Records", {"record": self.number})


@dataclass(frozen=True)
class Group:
    elements: list[Element]
    slot: list[int]
    """The height and width on screen that holds any of them."""
    width: int
    needed: list[int] | None
    """Where shapes clash, the size on screen that the first element sets for all."""
    batches: list[int | None]
    """The batch that each goes into, where the plan parts them."""


class Mosaic:
    """Up to `most` of a batch's records, under any plan."""

    def __init__(self, epoch: Epoch, rows: Array, most: int) -> None:
        self.epoch = epoch
        self.rows = rows
        self.shapes = epoch.shapes_of(rows)
        which = epoch.distinct.which[rows]
        self.is_unreadable = epoch.unreadable[which]
        places = np.arange(len(rows))
        is_new_shape = np.isin(places, np.unique(which, return_index=True)[1])
        sets_the_size = np.isin(places, [0, *self.shapes.argmax(axis=0)])
        self.shown = np.sort(np.lexsort((~is_new_shape, ~sets_the_size, ~self.is_unreadable))[:most])
        """Faults, the largest and new shapes are chosen first, so that no batch looks more even than it is."""

    def group(self, plan: Batching, room: Room, real: RealBatch | None = None) -> Group:
        """With `real`, the pixels are those that tf.data gave. Without, they are foreseen from the stored records."""
        rows = self.rows[self.shown]
        batches = list(map(self.epoch.cut(plan).batch_of, rows)) if plan.strategy == "bucket" and not real else []
        frames = np.maximum(self._frames(plan, batches), 1)
        own = np.where(self.is_unreadable[self.shown, None], frames, self._sizes(self.shapes[self.shown]))
        scale = room.scale(frames.max(axis=0), len(frames), self.epoch.feature.is_spatial)
        sizes = np.maximum(frames * scale, NARROWEST).astype(int)
        at_fault = self.epoch.at_fault(plan, self.rows)
        elements = []
        for place, index in enumerate(self.shown.tolist()):
            data = _data_area(own[place], frames[place], sizes[place], plan)
            if real:
                pixels = _real_pixels(real, index, sizes[place])
            else:
                pixels = _pasted(_cropped(self._stored[place], plan), data, sizes[place])
            is_padding = np.ones(sizes[place], bool)
            is_padding[data] = False
            elements.append(self._element(index, hatched(pixels, is_padding), bool(at_fault[index])))
        do_clash = at_fault.any() and not self.is_unreadable.any()
        needed = (self._sizes(self.shapes[:1])[0] * scale).astype(int).tolist() if do_clash else None
        slot = sizes.max(axis=0).tolist()
        are_parted = len(set(batches)) > 1
        return Group(elements, slot, room.row_width(slot[1], len(elements)), needed, batches if are_parted else [])

    def _element(self, index: int, pixels: Array, is_at_fault: bool) -> Element:
        dataset = self.epoch.dataset
        row = int(self.rows[index])
        label = dataset.labels.caption(row) if dataset.labels else ""
        shape = "does not decode" if self.is_unreadable[index] else shape_text(self.shapes[index].tolist())
        return Element(pixels, dataset.table.number(row), label, shape, is_at_fault)

    def _sizes(self, shapes: Array) -> Array:
        """[shapes, 2]: an image's height and width, or 1 and a sequence's length."""
        if not self.epoch.feature.is_spatial:
            return np.column_stack([np.ones_like(shapes[:, 0]), shapes[:, 0]])
        axis = self.epoch.feature.height_axis or 0
        return shapes[:, axis : axis + 2]

    def _frames(self, plan: Batching, batches: list[int | None]) -> Array:
        """The size that the plan brings each shown element to. Buckets pad it within its own one of `batches`."""
        sizes = self._sizes(self.shapes)
        if plan.resize_to or plan.strategy in ("padded", "bucket"):
            frames = np.tile(plan.resize_to or sizes.max(axis=0), (len(self.shown), 1))
        else:
            frames = sizes[self.shown]
        for place, batch in enumerate(batches):
            if batch is not None:
                frames[place] = self._sizes(self.epoch.shapes_of(self.epoch.rows_of(plan, batch))).max(axis=0)
        frames[self.is_unreadable[self.shown]] = plan.resize_to or sizes.max(axis=0)
        return frames

    @cached_property
    def _stored(self) -> list[Array]:
        """Read without TensorFlow. A sequence is a plain bar."""
        epoch = self.epoch
        if not epoch.feature.is_spatial:
            return [np.array([[BAR]], np.uint8)] * len(self.shown)
        tiles = thumbnails(epoch.dataset, epoch.dataset.read(self.rows[self.shown]), epoch.feature, ())
        return [np.array([[UNREAD]], np.uint8) if tile.pixels is None else tile.pixels[..., :3] for tile in tiles]


def _data_area(own: Array, frame: Array, size: Array, plan: Batching) -> tuple[slice, slice]:
    """The part that is not padding, of a frame that has `size` on screen."""
    if plan.fit == "pad":
        filled = fit_inside(np.maximum(own, 1), frame)
        start = (frame - filled) // 2
    else:
        filled = own if plan.strategy in ("padded", "bucket", "ragged") else frame
        start = np.zeros(2, int)
    top, left = start * size // frame
    bottom, right = np.maximum((start + filled) * size // frame, filled > 0)
    return slice(top, bottom), slice(left, right)


def _cropped(pixels: Array, plan: Batching) -> Array:
    if plan.fit != "crop":
        return pixels
    size = np.array(pixels.shape[:2])
    height, width = kept = fit_inside(np.array(plan.resize_to), size)
    top, left = (size - kept) // 2
    return pixels[top : top + height, left : left + width]


def _pasted(pixels: Array, area: tuple[slice, slice], size: Array) -> Array:
    canvas = np.zeros((*size, 3), np.uint8)
    if canvas[area].size:
        canvas[area] = scaled(pixels, *canvas[area].shape[:2])
    return canvas


def _real_pixels(real: RealBatch, index: int, size: Array) -> Array:
    """An image, or the first of several; anything else with its first axis running across."""
    feature = real.epoch.feature
    value = real.element(feature.name, index)
    if not value.size:
        return np.zeros((*size, 3), np.uint8)
    if not feature.is_spatial:
        plane = value.reshape(len(value), -1).T
        return resize_nearest(bars(plane[0]) if len(plane) == 1 else heat(np.real(plane)), *size)
    image = value[0] if feature.height_axis else value
    step = max(1, min(image.shape[:2] // (2 * size)))
    pixels = scaled(as_pixels(feature, image[::step, ::step]), *size)
    dataset = real.epoch.dataset
    companions = companions_of(dataset, feature)
    if companions.mask:
        pixels = with_mask(pixels, real.element(companions.mask.name, index)[::step, ::step])
    if companions.boxes:
        boxes = real.element(BOXES, index)
        places = boxes[(boxes != -1).any(axis=1)] / np.tile(image.shape[:2], 2)
        names = companions.boxes.stored.names(dataset.read([real.rows[index]])[0])
        pixels = with_boxes(pixels, places, names, class_colours(dataset))
    return pixels
