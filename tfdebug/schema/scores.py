"""Scores from 0 to 1 for dark, washed-out, blurry and blank images, from the stored measures."""

from typing import NamedTuple

import numpy as np

from tfdebug.codecs import registry
from tfdebug.results import Array
from tfdebug.schema.content.photos import are_off_scale, instead_of_photos, level_scale
from tfdebug.schema.feature import Feature
from tfdebug.table.pixel_columns import PATTERN_LEVELS, THUMBNAIL

DARK, LIGHT, BLURRY, BLANK = 0.31, 0.65, 0.155, 0.035
"""Where each score passes from sound to faulty. They are the default thresholds of the checks."""
MOST_CLASSES, LEAST_FLAT, LEAST_MAPS = 100, 0.85, 0.25
"""A label map has levels up to this, in flat regions, and is one of many in its feature."""
NOISE = 2 / 255
"""Rounding and the steps between JPEG's blocks bend a smooth line by about this much."""
LEAST_CONTRAST, LEAST_SIDE, LEAST_EDGES = 0.15, 24, 0.06
"""With less, sharpness cannot be judged. Edges are needed in a direction to judge that one alone."""
HAZE_CONTRAST = 0.27
BLACK, WHITE = 0.01, 0.96
BACKDROP = 0.9
"""An image with this share of its rim black, or white, shows something on a backdrop."""
RIM = np.pad(np.zeros((THUMBNAIL - 2,) * 2, bool), 1, constant_values=True).ravel()
CENTRE = np.pad(np.ones((THUMBNAIL // 2,) * 2, bool), THUMBNAIL // 4).ravel()
LEAST_FOR_A_NORM = 8
"""Fewer images do not show what is usual in a dataset."""
Scores = dict[str, Array]
"""By code, a score from 0 to 1 for each image; NaN where it has none."""


class Levels(NamedTuple):
    """Of each image, from 0 for black to 1 for white."""

    lowest: Array
    shadows: Array
    mean: Array
    highlights: Array
    highest: Array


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
    decoded, highest = measures["decoded"], measures["highest"]
    is_plain = decoded & (measures["flat"] >= LEAST_FLAT) & (measures["colour"] < 1e-3)
    if not is_plain.any() or "float" in feature.reading.dtype or feature.chosen_content:
        return np.asarray(decoded)
    if formats is not None:
        is_plain &= ~registry.which(formats, lambda codec: codec.is_lossy)
    mean, square = measures["mean"][:, 0], measures["square"][:, 0]
    is_binary = np.isclose(square, mean * highest, rtol=1e-3)  # holds only if each level is 0 or the highest
    is_map = is_plain & (measures["lowest"] >= 0) & ((highest <= MOST_CLASSES) | is_binary)
    # An empty mask looks like a black photo, so only maps with content count, and only their channel counts.
    is_proof = is_map & (square > 1.001 * mean**2)
    if is_proof.sum() < max(LEAST_MAPS * decoded.sum(), 2):
        return np.asarray(decoded)
    channels = shapes[:, 2]
    return np.asarray(decoded & ~(is_map & np.isin(channels, channels[is_proof])))


def _photo_scores(measures: Array, sides: Array, black: float, white: float) -> Scores:
    span = white - black
    colours = 3 if measures["mean"].shape[1] >= 3 else 1  # alpha is no colour
    mean = measures["mean"][:, :colours].mean(axis=1)
    levels = Levels(*(((mean if name == "mean" else measures[name]) - black) / span for name in Levels._fields))
    contrast = levels.highest - levels.lowest
    step = measures["spread"] / span / PATTERN_LEVELS
    pattern = measures["pattern"]
    rim = levels.mean[:, None] + pattern[:, RIM] * step[:, None]
    centre = levels.mean + pattern[:, CENTRE].mean(axis=1) * step
    darkest_part = levels.mean + pattern.min(axis=1) * step
    white_rim = (rim > WHITE).mean(axis=1)
    is_bleached = _is_burnt(measures, levels, centre, white_rim) | _is_pale_throughout(measures, levels, darkest_part)
    found = {
        "dark": _brightness(levels, sides, centre, (rim < BLACK).mean(axis=1) >= BACKDROP),
        "light": _paleness(levels, is_bleached, white_rim >= BACKDROP),
        "blurry": _sharpness(measures["fine_edges"] / span, measures["coarse_edges"] / span, contrast, sides),
        "low_information": contrast,
    }
    return {code: values.clip(0, 1) for code, values in found.items()}


def _brightness(levels: Levels, sides: Array, centre: Array, on_black: Array) -> Array:
    """Dim highlights, or nearly all of it black where that is neither a backdrop nor usual in the dataset."""
    highlights = levels.highlights * np.interp(sides.max(axis=1), [48, 96], [1.15, 1])  # shrinking dims them
    # Dull light leaves the shadows grey. Where they are black too, the exposure fell short.
    is_crushed = (levels.shadows < BLACK) & (levels.mean < DARK)
    highlights = np.where(is_crushed, np.minimum(highlights, _against(DARK, highlights, 0.42)), highlights)
    limit = min(0.08, _norm(levels.mean, 75, 1) / 3)
    overall = _against(DARK, np.maximum(levels.mean, centre), limit)
    return np.asarray(np.where(on_black, highlights, np.minimum(highlights, overall)))


def _is_burnt(measures: Array, levels: Levels, centre: Array, white_rim: Array) -> Array:
    """Much is white, and it is no backdrop: beside it single colours have hit the top, or it lies in the middle."""
    white = measures["ceiling"]
    clipping = measures["clipped"] / (1.01 - white) + (centre - levels.mean) / 2
    is_clipped = white * clipping > np.interp(centre, [0.7, 0.85], [0.07, 0.02])
    is_cut_out = (white_rim >= 0.7) & (centre < 0.88)
    return np.asarray((levels.highest > 0.98) & is_clipped & ~is_cut_out)


def _is_pale_throughout(measures: Array, levels: Levels, darkest_part: Array) -> Array:
    """Even without any white backdrop, and more so than is usual in the dataset."""
    white = measures["ceiling"]
    figure = (levels.mean - white * levels.highest) / (1.01 - white)
    has_no_dark_part = darkest_part > np.where(white < 0.3, 0.48, 0.7)  # a backdrop lightens the parts that it is in
    return np.asarray((figure > 0.775) & has_no_dark_part & (levels.mean > _norm(levels.mean, 25, 0) + 0.15))


def _paleness(levels: Levels, is_bleached: Array, on_white: Array) -> Array:
    """The strongest of four signs: pale shadows, no black at all, overexposure, and a grey haze."""
    overexposure = np.where(is_bleached, _against(LIGHT, levels.mean, 0.72), 0)
    no_black = _against(LIGHT, levels.lowest, 0.48)
    contrast = levels.highest - levels.lowest
    # A dark image has little contrast too, but keeps its black.
    haze = _against(LIGHT, levels.lowest / levels.highest.clip(DARK), 0.4)
    signs = np.max([overexposure, np.where(on_white, 0, no_black), np.where(contrast < HAZE_CONTRAST, haze, 0)], axis=0)
    is_blank = contrast < BLANK
    return np.asarray(np.maximum(levels.shadows, np.where(is_blank, 0, signs)))


def _norm(values: Array, percentile: float, default: float) -> float:
    """A percentile on the sound side, so that many faulty images do not become the norm."""
    return float(np.percentile(values, percentile)) if len(values) >= LEAST_FOR_A_NORM else default


def _against(threshold: float, values: Array, limit: float) -> Array:
    """The values on the scale of a score, so that `limit` falls on its threshold."""
    return np.asarray(np.interp(values, [0, np.clip(limit, 1e-6, 1), 1 + 1e-6], [0, threshold, 1]))


def _sharpness(fine: Array, coarse: Array, contrast: Array, sides: Array) -> Array:
    """A sharp edge bends as much between neighbours as it does far apart. Edges are [images, 2 directions]."""
    # The heaviest blur flattens even the coarse edges, but not the contrast.
    detail, expected = (fine - NOISE).clip(0), coarse + 0.1 * contrast[:, None] + NOISE
    # Motion blurs one direction. Sound photos often have a weaker one too, so it must be weaker still.
    weaker = np.where(coarse >= LEAST_EDGES, 1.3 * detail / expected, 1).min(axis=1)
    sharpness = np.minimum(detail.sum(axis=1) / expected.sum(axis=1), weaker)
    # A large image is sampled more thinly, which makes it look sharper.
    thinning = np.interp(sides.max(axis=1), [640, 1024], [1, 1.4])
    can_judge = (contrast >= LEAST_CONTRAST) & (sides.min(axis=1) >= LEAST_SIDE)
    return np.where(can_judge, sharpness / thinning, np.nan)
