"""Maps of one image: where its patches lie, what they cover, and the image put back together from them."""

from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw

from tfdebug.render.blocks import Tile
from tfdebug.render.images.padding import as_pixels, hatched, scaled
from tfdebug.render.images.thumbnails import record_tile
from tfdebug.results import Array
from tfdebug.tools.patches.one_image import OneImage

ROOM = np.array([440, 490])
"""The height and width of a map that has another beside it."""
WIDE_ROOM = np.array([200, 1000])
LINED_SIDE = 5
"""Lines around patches that are smaller on screen would hide the image."""
SHADOWED_SIDE = 12
CHOSEN = (255, 214, 10, 255)
DROPPED = (229, 72, 77)
OVERLAPPED = (66, 133, 214)


class PatchDrawings:
    """All maps share one frame: the image, and any padding around it up to the image's own size."""

    def __init__(self, image: OneImage) -> None:
        self.image = image
        self.size = np.array(image.shape[:2])
        self.origin = np.maximum(image.windows[:, :2].min(axis=0, initial=0), -self.size)
        extent = np.minimum(np.maximum(image.windows[:, 2:].max(axis=0, initial=0), self.size), 2 * self.size)
        extent = np.maximum(extent - self.origin, 1)
        self.is_wide = bool(extent[1] > 2.5 * extent[0])
        self.room = WIDE_ROOM if self.is_wide else ROOM
        self.screen = np.maximum((extent * (self.room / extent).min()).round().astype(int), 8)
        self.scale = self.screen / extent
        self.lines = [
            np.floor((np.arange(count) + 0.5) / scale + origin).astype(np.int64)
            for count, scale, origin in zip(self.screen, self.scale, self.origin, strict=True)
        ]
        """The image's row at each row of the screen, and the same for columns."""
        self.inside = [(lines >= 0) & (lines < size) for lines, size in zip(self.lines, self.size, strict=True)]

    def point(self, down: float, across: float) -> tuple[float, float]:
        """The image's row and column, for fractions of a map's height and width."""
        row, column = np.array([down, across]) * self.screen / self.scale + self.origin
        return float(row), float(column)

    def grid(self, chosen: int | None = None, on_sheet: Array | None = None) -> Array:
        """What no patch takes is red. `on_sheet` has some patches to draw one frame around."""
        pixels = self._tinted(self._times == 0, DROPPED, 0.55)
        corners = self._corners
        smallest = (corners[:, 2:] - corners[:, :2]).min(initial=SHADOWED_SIDE)
        if smallest >= SHADOWED_SIDE:  # so that the lines show on white too
            pixels[self._outlines(corners + np.array([1, 1, -1, -1])), :3] //= 2
        if smallest >= LINED_SIDE:
            pixels[self._outlines(corners)] = 255
        if on_sheet is not None:
            around = np.append(corners[on_sheet, :2].min(axis=0), corners[on_sheet, 2:].max(axis=0))
            pixels = framed(pixels, around, (*OVERLAPPED, 255))
        return pixels if chosen is None else framed(pixels, corners[chosen])

    def coverage(self) -> Array:
        times = self._times
        strength = np.select([times == 0, times > 1], [0.65, 0.3 + 0.4 * times / max(times.max(), 1)])
        return self._tinted(times != 1, np.where(times[..., None] == 0, DROPPED, OVERLAPPED), strength[..., None])

    @property
    def drops_some(self) -> bool:
        return bool((self._times[np.ix_(*self.inside)] == 0).any())

    @property
    def is_padded(self) -> bool:
        windows = self.image.windows
        return bool((windows < 0).any() or (windows[:, 2:] > self.size).any())

    def reassembled(self) -> Array:
        """Made from the real patches alone, so what they miss stays clear."""
        canvas = np.zeros((*self.screen, 4), np.uint8)
        windows = self.image.windows
        patches = self.image.real.tensors[self.image.feature.name]
        patches = as_pixels(self.image.feature, patches.reshape(-1, *patches.shape[2:])).reshape(*patches.shape[:3], -1)
        (rows, row_of), (columns, column_of) = (self._takes(axis) for axis in (0, 1))
        for index in reversed(range(len(windows))):  # so that ten-crop's mirror images are painted over
            ys = np.flatnonzero(rows[row_of[index]] & self.inside[0])
            xs = np.flatnonzero(columns[column_of[index]] & self.inside[1])
            top, left, bottom, right = windows[index]
            patch = patches[index]
            from_rows = (self.lines[0][ys] - top) * patch.shape[0] // max(bottom - top, 1)
            from_columns = (self.lines[1][xs] - left) * patch.shape[1] // max(right - left, 1)
            canvas[ys[:, None], xs, :3] = patch[from_rows[:, None], from_columns, :3]
            canvas[ys[:, None], xs, 3] = 255
        return canvas

    @cached_property
    def tile(self) -> Tile:
        """The image as stored, with its annotations."""
        image = self.image
        return record_tile(image.dataset, image.dataset.read([image.row])[0], image.feature, int(self.screen.max()))

    def _tinted(self, where: Array, colour: Array | tuple[int, ...], strength: Array | float) -> Array:
        is_inside = np.outer(*self.inside)
        canvas = np.zeros((*self.screen, 3), np.uint8)
        if is_inside.any() and self.tile.pixels is not None:
            (top, bottom), (left, right) = (np.flatnonzero(inside)[[0, -1]] for inside in self.inside)
            canvas[top : bottom + 1, left : right + 1] = scaled(self.tile.pixels, bottom + 1 - top, right + 1 - left)
        if where.any():
            canvas[where] = (canvas * np.float32(1 - strength) + np.float32(np.multiply(colour, strength)))[where]
        return hatched(canvas, ~is_inside)

    @cached_property
    def _corners(self) -> Array:
        """The windows on screen."""
        corners = (self.image.windows - np.tile(self.origin, 2)) * np.tile(self.scale, 2)
        return np.asarray(corners.clip(-9, self.screen.max() + 9).round(), int)

    @cached_property
    def _times(self) -> Array:
        """How many patches take each pixel of the screen. A mirror image does not count again."""
        (rows, row_of), (columns, column_of) = (self._takes(axis) for axis in (0, 1))
        is_patch = np.zeros((len(rows), len(columns)), np.float32)
        is_patch[row_of, column_of] = 1
        return np.asarray(rows.T @ is_patch @ columns)

    def _outlines(self, corners: Array) -> Array:
        """Where on screen any rectangle has its edge."""
        height, width = self.screen
        top, left, bottom, right = (corners - np.array([0, 0, 1, 1])).T
        lying = _runs(np.append(top, bottom), np.tile(left, 2), np.tile(right, 2), height, width)
        return np.asarray(lying | _runs(np.append(left, right), np.tile(top, 2), np.tile(bottom, 2), width, height).T)

    def _takes(self, axis: int) -> tuple[Array, Array]:
        """[spans, screen lines]: whether each distinct span takes the image's line there. Then each patch's span."""
        spans, span_of = np.unique(self.image.windows[:, [axis, axis + 2]], axis=0, return_inverse=True)
        offsets = self.lines[axis] - spans[:, :1]
        is_spanned = (offsets >= 0) & (self.lines[axis] < spans[:, 1:])
        return np.asarray(is_spanned & (offsets % self.image.plan.rate[axis] == 0)), span_of.ravel()


def framed(pixels: Array, corners: Array, colour: tuple[int, ...] = CHOSEN) -> Array:
    top, left, bottom, right = corners.tolist()
    image = Image.fromarray(pixels)
    ImageDraw.Draw(image).rectangle((left - 1, top - 1, max(left, right), max(top, bottom)), outline=colour, width=3)
    return np.asarray(image)


def _runs(rows: Array, firsts: Array, lasts: Array, height: int, width: int) -> Array:
    """Marks each row from its first column to its last, for any number of them at once."""
    is_seen = (rows >= 0) & (rows < height) & (lasts >= firsts)
    changes = np.zeros((height, width + 1), np.int32)
    np.add.at(changes, (rows[is_seen], firsts[is_seen].clip(0, width)), 1)
    np.add.at(changes, (rows[is_seen], (lasts[is_seen] + 1).clip(0, width)), -1)
    return changes.cumsum(axis=1)[:, :-1] > 0
