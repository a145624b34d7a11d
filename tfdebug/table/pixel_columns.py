"""What the pixel pass stores for each image: measurements in the image's own units, never verdicts."""

import numpy as np

from tfdebug.codecs.reading import Reading
from tfdebug.results import Array

THUMBNAIL = 16
PATTERN_LEVELS = 24
"""The steps of a `pattern` to one standard deviation."""
MASK_IDS = 64
OF_MASKS = (
    ("ids", "i4", (MASK_IDS,)),  # the commonest values, then -1. A colour is 0xRRGGBB
    ("areas", "f4", (MASK_IDS,)),  # the share of the pixels that each has
    ("distinct", "i4"),
)


def channels_measured(reading: Reading) -> int:
    """Images that differ in channels are measured as RGB."""
    return 1 if len(reading.shape) == 2 else reading.shape[2] or 3


def measures_dtype(reading: Reading, is_mask: bool = False) -> np.dtype[np.void]:
    channels = channels_measured(reading)
    return np.dtype([
        ("decoded", "?"),
        ("digest", "i8"),  # of the decoded values
        ("non_finite", "i8"),
        ("no_data", "i8"),  # the values that hold a mark for it, which all that follows leaves out
        ("mean", "f4", (channels,)),
        ("square", "f4", (channels,)),  # the mean of the squares
        ("moments", "f4", (2, channels)),  # the mean and the variance of every pixel: see `correction`
        ("lowest", "f4"),  # of the grey values sampled
        ("highest", "f4"),
        ("shadows", "f4"),  # the dark end and the bright end, ignoring a few specks
        ("highlights", "f4"),
        ("fine_edges", "f4", (2,)),  # the strongest second differences, across and down, one sample apart
        ("coarse_edges", "f4", (2,)),  # the same, eight samples apart
        ("flat", "f4"),  # the share of samples that equal their neighbour
        ("smooth", "f4"),  # the share that lie in line with both neighbours
        ("floor", "f4"),  # the share at the lowest grey value, and at the highest
        ("ceiling", "f4"),
        ("clipped", "f4"),  # the share that is darker, though one of its colours is at the highest
        ("colour", "f4"),  # the largest difference between channels in the thumbnail
        ("spread", "f4"),  # the standard deviation of the grey thumbnail
        ("pattern", "i1", (THUMBNAIL**2,)),  # the grey thumbnail, less its mean and over its spread
        *(OF_MASKS if is_mask else ()),
    ])  # fmt: skip


def pooled_moments(moments: Array, weights: Array) -> tuple[Array, Array]:
    """Each channel's mean and variance over several images together."""

    def pooled(means: Array, variances: Array) -> tuple[float, float]:
        mean = np.average(means.astype(np.float64), weights=weights)
        return mean, max(np.average(variances + (means - mean) ** 2, weights=weights), 0)

    mean, variance = np.transpose([pooled(*channel) for channel in moments.T])  # one at a time, to spare memory
    return mean, variance
