"""Scores from 0 to 1 for dark, washed-out, blurry and blank images, from the stored measures."""

import numpy as np

from tfdebug.codecs import registry
from tfdebug.results import Array
from tfdebug.schema.content.exposure import Levels, brightness, paleness
from tfdebug.schema.content.photos import are_off_scale, instead_of_photos, level_scale
from tfdebug.schema.feature import Feature

BLURRY = 0.155
"""The default threshold of the check."""
MOST_CLASSES, LEAST_FLAT, LEAST_MAPS = 100, 0.85, 0.25
"""A label map has levels up to this, in flat regions, and is one of many in its feature."""
NOISE = 2 / 255
"""Rounding and the steps between JPEG's blocks bend a smooth line by about this much."""
LEAST_CONTRAST, LEAST_SIDE, LEAST_EDGES = 0.15, 24, 0.06
"""With less, sharpness cannot be judged. Edges are needed in a direction to judge that one alone."""
SCORES = ("dark", "light", "blurry", "low_information")
Scores = dict[str, Array]
"""By code, a score from 0 to 1 for each image; NaN where it has none."""


def image_scores(feature: Feature, measures: Array, shapes: Array, formats: Array | None) -> Scores:
    """`shapes` has each image's height, width and channels, and `formats` its column of that name, if it is bytes."""
    if not feature.is_image:
        return {}
    scale = level_scale(feature, measures)
    if instead_of_photos(feature, measures) or not scale:
        return {}
    is_photo = _are_photos(feature, measures, shapes, formats) & ~are_off_scale(measures, *scale)
    found = _photo_scores(measures[is_photo], shapes[is_photo, :2], *scale)
    scores = {code: np.full(len(measures), np.nan, np.float32) for code in found}
    for code, values in found.items():
        scores[code][is_photo] = values
    return scores


def _are_photos(feature: Feature, measures: Array, shapes: Array, formats: Array | None) -> Array:
    """The decoded images, but for label maps that no name gives away: flat regions of a few whole levels."""
    decoded = measures["decoded"]
    highest = measures["highest"]
    is_plain = decoded & (measures["flat"] >= LEAST_FLAT) & (measures["colour"] < 1e-3)
    if not is_plain.any() or "float" in feature.reading.dtype or feature.chosen_content:
        return np.asarray(decoded)
    if formats is not None:
        is_plain &= ~registry.which(formats, lambda codec: codec.is_lossy)
    mean = measures["mean"][:, 0]
    square = measures["square"][:, 0]
    is_binary = np.isclose(square, mean * highest, rtol=1e-3)  # holds only if each level is 0 or the highest
    is_map = is_plain & (measures["lowest"] >= 0) & ((highest <= MOST_CLASSES) | is_binary)
    # An empty mask looks like a black photo, so only maps with content count, and only their channel counts.
    is_proof = is_map & (square > 1.001 * mean**2)
    if is_proof.sum() < max(LEAST_MAPS * decoded.sum(), 2):
        return np.asarray(decoded)
    channels = shapes[:, 2]
    return np.asarray(decoded & ~(is_map & np.isin(channels, channels[is_proof])))


def _photo_scores(measures: Array, sides: Array, black: float, white: float) -> Scores:
    levels = Levels.of(measures, black, white)
    fine = measures["fine_edges"] / (white - black)
    coarse = measures["coarse_edges"] / (white - black)
    found = {
        "dark": brightness(measures, levels, sides),
        "light": paleness(measures, levels),
        "blurry": _sharpness(fine, coarse, levels.contrast, sides),
        "low_information": levels.contrast,
    }
    return {code: values.clip(0, 1) for code, values in found.items()}


def _sharpness(fine: Array, coarse: Array, contrast: Array, sides: Array) -> Array:
    """A sharp edge bends as much between neighbours as it does far apart. Edges are [images, 2 directions]."""
    # The heaviest blur flattens even the coarse edges, but not the contrast.
    detail = (fine - NOISE).clip(0)
    expected = coarse + 0.1 * contrast[:, None] + NOISE
    # Motion blurs one direction. Sound photos often have a weaker one too, so it must be weaker still.
    weaker = np.where(coarse >= LEAST_EDGES, 1.3 * detail / expected, 1).min(axis=1)
    sharpness = np.minimum(detail.sum(axis=1) / expected.sum(axis=1), weaker)
    # A large image is sampled more thinly, which makes it look sharper.
    thinning = np.interp(sides.max(axis=1), [640, 1024], [1, 1.4])
    can_judge = (contrast >= LEAST_CONTRAST) & (sides.min(axis=1) >= LEAST_SIDE)
    return np.where(can_judge, sharpness / thinning, np.nan)
