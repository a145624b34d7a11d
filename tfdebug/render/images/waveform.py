"""[samples, channels] as a wave, with a lane for each channel."""

import numpy as np

from tfdebug.results import Array

WAVE = (96, 165, 250)
FULL_SCALE = (248, 113, 113)
BACKDROP = (24, 32, 48)
LANES = 4
"""The channels that are drawn."""
FEWEST_SAMPLES = 256


def is_wave(array: Array) -> bool:
    """As an image, it would be a thin line."""
    return array.ndim == 2 and array.dtype.kind == "f" and len(array) >= FEWEST_SAMPLES and 0 < array.shape[1] <= LANES


def peak_of(samples: Array) -> float:
    return float(np.abs(samples[np.isfinite(samples)]).max(initial=0))


def waveform(samples: Array, width: int, height: int, reach: float = 1) -> Array:
    """RGB pixels. `reach` is the level at the edge of a lane. A column that touches the full scale of 1 is red."""
    lane = height // min(samples.shape[1], LANES)
    return np.concatenate([_lane(channel, width, lane, reach) for channel in samples.T[:LANES]])


def _lane(channel: Array, width: int, height: int, reach: float) -> Array:
    pixels = np.full((height, width, 3), BACKDROP, np.uint8)
    if not len(channel):
        return pixels
    channel = np.nan_to_num(channel).clip(-reach, reach).astype(np.float64)
    starts = np.arange(width) * len(channel) // width
    following = channel.take(starts + len(channel) // width + 1, mode="clip")  # joins each column to the next
    highest = np.maximum(np.maximum.reduceat(channel, starts), following)
    lowest = np.minimum(np.minimum.reduceat(channel, starts), following)
    top, bottom = (np.round((1 - level / reach) * (height - 3) / 2) + 1 for level in (highest, lowest))
    rows = np.arange(height)[:, None]
    is_inked = (rows >= top) & (rows <= bottom)
    pixels[is_inked] = WAVE
    if reach <= 1:
        pixels[is_inked & (np.maximum(highest, -lowest) > 0.999)] = FULL_SCALE
    return pixels
