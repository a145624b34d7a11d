"""Images as small grey squares, by which each can be known again whatever its size, range and order of channels."""

import functools

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.capture.parts import MOST_CHANNELS

SIDE = 32
LUMA = (1, 2, 1, 0)
"""The same for RGB and BGR. A fourth channel is the opacity."""


def are_pictures(shape: tuple[int, ...]) -> bool:
    """It is that of a batch of images or masks, with or without an axis of channels."""
    return len(shape) in (3, 4) and min(_channels_last(np.broadcast_to(0, shape)).shape[1:3]) > MOST_CHANNELS


def planes_of(batch: Array) -> Array:
    """uint8 [images, SIDE, SIDE], each stretched to the whole range. The classes of one-hot masks become levels."""
    images = _channels_last(batch)
    channels = images.shape[3]
    down, across = (max(side // (2 * SIDE), 1) for side in images.shape[1:3])
    images = images[:, down // 2 :: down, across // 2 :: across].astype(np.float32)
    weights = np.array(LUMA[:channels] if channels <= MOST_CHANNELS else range(channels), np.float32)
    with np.errstate(all="ignore"):
        grey: Array = (images.reshape(-1, channels) @ weights).reshape(images.shape[:3])
        planes = _averaging(grey.shape[1]) @ grey @ _averaging(grey.shape[2]).T
        low, high = planes.min(axis=(1, 2), keepdims=True), planes.max(axis=(1, 2), keepdims=True)
        is_flat = high - low <= 1e-5 * np.maximum(high, -low)
        return np.asarray(np.nan_to_num((planes - low) * np.where(is_flat, 0, 255 / (high - low))).round(), np.uint8)


def _channels_last(batch: Array) -> Array:
    if batch.ndim == 3:
        return batch[..., None]
    return np.moveaxis(batch, 1, 3) if batch.shape[1] <= MOST_CHANNELS < batch.shape[3] else batch


@functools.lru_cache(256)
def _averaging(length: int) -> Array:
    """[SIDE, length]: the share of each pixel in each cell."""
    ends = np.linspace(0, length, SIDE + 1)[:, None]
    return np.diff(np.clip(ends - np.arange(length), 0, 1), axis=0).astype(np.float32) * np.float32(SIDE / length)
