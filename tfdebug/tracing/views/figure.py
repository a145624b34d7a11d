"""The record that is followed through a pipeline, as it is at one stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfdebug.redaction import redacted
from tfdebug.render.blocks import cell_text
from tfdebug.render.images.pixels import resize_nearest, shrink, to_pixels
from tfdebug.render.images.waveform import is_wave
from tfdebug.results import Array
from tfdebug.text import counted
from tfdebug.tools.reshape.shapes import MOST_COLOURS
from tfdebug.tracing.report import Tensor
from tfdebug.tracing.views.images import unnormalised

WIDTH = 170
OUTLINES = 5
SHEETS = 3
FIRST_BYTES = 5
LETTERS = 38
LONGEST_PATH = 4096
FIRST_NUMBERS = 4
Size = tuple[int, int]


@dataclass(frozen=True)
class Figure:
    """An image with the outlines of the other sizes seen, all to one scale. Or else a few words."""

    pixels: Array | None = None
    size: Size = (0, 0)
    """Height and width on screen, as are the outlines."""
    outlines: Sequence[Size] = ()
    sheets: int = 0
    """Drawn behind it, for a batch or a stack of frames."""
    words: str = ""


def figure(value: Any, tensor: Tensor, is_batched: bool, most_height: int) -> Figure:
    """`value` is one example of `tensor`."""
    if isinstance(value, bytes):
        return Figure(words=_bytes_text(value))
    array = np.asarray(value)
    if not array.size:
        return Figure(words="empty")
    if array.dtype.kind in "SO":
        return Figure(words=_bytes_text(array.flat[0]))
    if array.size <= FIRST_NUMBERS:
        return Figure(words=", ".join(map(cell_text, array.ravel())))
    sheets = SHEETS if is_batched or array.ndim > 3 else 0
    if is_wave(array):
        return Figure(to_pixels(array), (most_height // 2, WIDTH - 30), sheets=sheets)
    if (image := _image(array)) is None:
        return Figure(to_pixels(array.ravel()), (most_height // 3, WIDTH - 30), sheets=sheets)
    own = image.shape[:2]
    others = [] if is_batched else [_sides(seen.shape) for seen in tensor.dynamic[:OUTLINES]]
    sizes = np.array([own, *dict.fromkeys(sides for sides in others if sides and sides != own)])
    room = np.array([most_height, WIDTH]) - 4 * sheets
    (height, width), *outlines = np.ceil(sizes * (room / sizes.max(axis=0)).min()).astype(int).tolist()
    pixels = shrink(to_pixels(unnormalised(image)), 2 * max(height, width))
    return Figure(resize_nearest(pixels, 2 * height, 2 * width), (height, width), outlines, sheets)


def _sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The height and width of what is drawn of an array. Empty for a list."""
    if len(shape) > 2 and not shape[-3] <= MOST_COLOURS < shape[-1]:
        return shape[-3:-1]
    return shape[-2:] if len(shape) > 1 else ()


def _image(array: Array) -> Array | None:
    """Of several frames or patches, the first."""
    if array.ndim < 2:
        return None
    while array.ndim > 3:
        array = array[0]
    return array if array.shape[:2] == _sides(array.shape) else np.moveaxis(array, 0, -1)


def _bytes_text(value: bytes) -> str:
    r"""Text is redacted before it is cut, since half a path or a secret would no longer be recognised.

    >>> _bytes_text(b"a cat"), _bytes_text(b"\xff\xd8" * 600), _bytes_text(b"/photos" * 9 + b"/cat/1.jpg")
    ('"a cat"', 'ff d8 ff d8 ff …\n1,200 bytes', '"…/photos/photos/photos/photos/cat/1.jpg"')
    """
    text = redacted(value[:LONGEST_PATH].decode(errors="replace"))
    start = text[:LETTERS]
    if not start.isprintable() or "\ufffd" in start:
        more = " …" if len(value) > FIRST_BYTES else ""
        return f"{value[:FIRST_BYTES].hex(' ')}{more}\n{counted(len(value), 'byte')}"
    if start == text:
        return f'"{text}"'
    is_path = "/" in start and " " not in start and len(value) < LONGEST_PATH
    return f'"…{text[-LETTERS:]}"' if is_path else f'"{start}…"'
