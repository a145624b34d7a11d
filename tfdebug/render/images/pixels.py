"""Arrays as images."""

import colorsys
import io
import math

import numpy as np
from PIL import Image

from tfdebug.render.images.waveform import is_wave, peak_of, waveform
from tfdebug.results import Array
from tfdebug.table.no_data import with_nan_for_no_data

HEAT = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)])
NOT_FINITE = (255, 0, 255)
VALUES_SEEN = 100_000
BAR = (66, 133, 214)
PAPER = (244, 246, 249)
GREY_AS_COLOUR = {1: [0, 0, 0], 2: [0, 0, 0, 1]}
"""By the number of channels, which of them make RGB or RGBA."""


def colour(index: int) -> tuple[int, int, int]:
    """Neighbouring indices get far-apart hues."""
    red, green, blue = colorsys.hsv_to_rgb((index * 0.618034 + 0.45) % 1, 0.8, 0.95)
    return int(red * 255), int(green * 255), int(blue * 255)


def to_levels(array: Array) -> Array:
    """uint8 stays exact. Other values keep the 0–1 or 0–255 scale that they use, or else are stretched."""
    if array.dtype == np.uint8:
        return array
    with np.errstate(all="ignore"):
        real = np.abs(array) if array.dtype.kind == "c" else array
        values: Array = real.astype(np.float64 if real.itemsize > 4 else np.float32, copy=False)
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
        if low >= 0 and (0.25 <= high <= 1 or 64 <= high <= 255):
            low = 0
            high = 1 if high <= 1 else 255
        scaled = (values / 2 - low / 2) / ((high / 2 - low / 2) or 1)
        return np.asarray(np.nan_to_num(scaled * 255).clip(0, 255).round(), np.uint8)


def usual_range(array: Array) -> tuple[float, float]:
    """The range of a measurement, without its few extremes and without no data."""
    step = math.ceil((array.size / VALUES_SEEN) ** (1 / 3))
    seen = with_nan_for_no_data(_real(array[(slice(None, None, step),) * min(array.ndim, 3)]))
    seen = seen[np.isfinite(seen)]
    if not seen.size:
        return 0, 1
    low, high = np.percentile(seen, [1, 99.5])
    return (float(low), float(high)) if low < high else (float(seen.min()), float(seen.max()))


def _real(array: Array) -> Array:
    return np.asarray(np.abs(array) if array.dtype.kind == "c" else array, np.float32)


def stretched_pixels(planes: Array, low: Array | float, high: Array | float) -> Array:
    """RGB for one or three planes of measurements, with black and white where they are said to be."""
    values = np.atleast_3d(with_nan_for_no_data(_real(planes)))
    with np.errstate(all="ignore"):
        levels = np.nan_to_num((values - low) / (high - low)).clip(0, 1) * 255
    pixels = to_pixels(levels.round().astype(np.uint8)).copy()
    pixels[~np.isfinite(values).all(axis=2)] = NOT_FINITE
    return pixels


def to_pixels(array: Array) -> Array:
    """uint8 RGB or RGBA for any numeric array: an image, a heat map of a matrix, a wave, or bars for a list."""
    if not array.size:
        return np.zeros((1, 1, 4), np.uint8)
    if is_wave(array):
        return waveform(array, 512, 192, max(peak_of(array), 1))
    while array.ndim > 3:
        array = array[0]
    if array.ndim < 2:
        return bars(array.reshape(-1))
    array = np.atleast_3d(with_nan_for_no_data(array))
    levels = to_levels(array[..., :3] if array.shape[2] > 4 or array.dtype != np.uint8 else array)
    pixels = levels[..., GREY_AS_COLOUR.get(levels.shape[2], slice(None))]
    if array.dtype != np.uint8:  # a second or fourth plane of such values is data, not opacity
        pixels = pixels[..., :3].copy()
        pixels[~np.isfinite(array).all(axis=2)] = NOT_FINITE
    return pixels


def heat(matrix: Array) -> Array:
    matrix = with_nan_for_no_data(matrix)
    levels = to_levels(matrix.astype(np.float64)) / 255 * (len(HEAT) - 1)
    pixels = np.stack([np.interp(levels, range(len(HEAT)), channel) for channel in HEAT.T], axis=-1).astype(np.uint8)
    pixels[~np.isfinite(matrix)] = NOT_FINITE
    return pixels


def bars(values: Array, most: int = 512) -> Array:
    shown = np.real(values[:: math.ceil(len(values) / most)]).astype(np.float64)
    finite = np.isfinite(shown)
    shown = np.where(finite, shown, 0) / 2
    low = min(shown.min(), 0)
    high = max(shown.max(), 0)
    thickness = max(1, 160 // len(shown))
    heights = np.linspace(high, low, max(48, len(shown) * thickness // 3))[:, None]
    filled = (heights >= np.minimum(shown, 0)) & (heights <= np.maximum(shown, 0)) & (high > low)
    pixels = np.where(filled[..., None], BAR, PAPER).astype(np.uint8)
    pixels[:, ~finite] = NOT_FINITE
    return pixels.repeat(thickness, axis=1)


def shrink(pixels: Array, side: int) -> Array:
    if max(pixels.shape[:2]) <= side:
        return pixels
    image = Image.fromarray(pixels)
    image.thumbnail((side, side), Image.Resampling.BILINEAR)
    return np.asarray(image)


def resize_nearest(pixels: Array, height: int, width: int) -> Array:
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST))


def to_png(pixels: Array) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
