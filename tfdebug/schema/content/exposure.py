"""Scores from 0 to 1 for dark and for washed-out photos. The limits were set on real photos: see docs/findings.md."""

from typing import NamedTuple

import numpy as np

from tfdebug.results import Array
from tfdebug.table.pixel_columns import PATTERN_LEVELS, THUMBNAIL

DARK, LIGHT, BLANK = 0.31, 0.65, 0.035
"""Where each score passes from sound to faulty. They are the default thresholds of the checks."""
BLACK, WHITE = 0.01, 0.96
BACKDROP = 0.9
"""An image with this share of its rim black, or white, shows something on a backdrop."""
HAZE_CONTRAST = 0.27
RIM = np.pad(np.zeros((THUMBNAIL - 2,) * 2, bool), 1, constant_values=True).ravel()
CENTRE = np.pad(np.ones((THUMBNAIL // 2,) * 2, bool), THUMBNAIL // 4).ravel()
LEAST_FOR_A_NORM = 8
"""Fewer images do not show what is usual in a dataset."""
BLOCK = 4096
"""So many thumbnails are read at a time."""


class Levels(NamedTuple):
    """Of each image, from 0 for black to 1 for white."""

    lowest: Array
    shadows: Array
    mean: Array
    highlights: Array
    highest: Array
    centre: Array
    darkest_part: Array
    """The darkest cell of the thumbnail."""
    black_rim: Array
    white_rim: Array
    """The share of the thumbnail's rim that is white."""

    @classmethod
    def of(cls, measures: Array, black: float, white: float) -> "Levels":
        span = white - black
        colours = 3 if measures["mean"].shape[1] >= 3 else 1  # alpha is no colour
        mean = (measures["mean"][:, :colours].mean(axis=1) - black) / span
        patterns = measures["pattern"]
        step = measures["spread"] / span / PATTERN_LEVELS
        parts = np.empty((4, len(mean)))
        for start in range(0, len(mean), BLOCK):
            block = slice(start, start + BLOCK)
            parts[:, block] = _thumbnail_levels(patterns[block], mean[block], step[block])
        lowest, shadows, highlights, highest = (
            (measures[name] - black) / span for name in ("lowest", "shadows", "highlights", "highest")
        )
        return cls(lowest, shadows, mean, highlights, highest, *parts)

    @property
    def contrast(self) -> Array:
        return np.asarray(self.highest - self.lowest)


def _thumbnail_levels(patterns: Array, mean: Array, step: Array) -> list[Array]:
    """The last four of `Levels`."""
    rim = mean[:, None] + patterns[:, RIM] * step[:, None]
    centre = mean + patterns[:, CENTRE].mean(axis=1) * step
    return [centre, mean + patterns.min(axis=1) * step, (rim < BLACK).mean(axis=1), (rim > WHITE).mean(axis=1)]


def brightness(measures: Array, levels: Levels, sides: Array) -> Array:
    """The weakest of three signs: the highlights, the whole image, and the middle of one whose shadows are lost."""
    highlights = levels.highlights * np.interp(sides.max(axis=1), [48, 96], [1.15, 1])  # shrinking dims them
    # Dull light leaves the shadows grey. Where they are black too, the exposure fell short.
    is_crushed = (levels.shadows < BLACK) & (levels.mean < DARK)
    highlights = np.where(is_crushed, np.minimum(highlights, _against(DARK, highlights, 0.42)), highlights)
    far_below_usual = _norm(levels.mean, 75, 1) / 3
    whole = _against(DARK, np.maximum(levels.mean, levels.centre), min(0.08, far_below_usual))
    middle = _against(DARK, levels.centre, min(0.15, far_below_usual))
    is_lost = is_crushed & (levels.shadows < BLACK / 5) & (measures["flat"] < 0.5)  # a backdrop is flatter
    on_black = levels.black_rim >= BACKDROP
    return np.asarray(np.min([highlights, np.where(on_black, 1, whole), np.where(is_lost, middle, 1)], axis=0))


def paleness(measures: Array, levels: Levels) -> Array:
    """The strongest of four signs: pale shadows, overexposure, no black at all, and a grey haze."""
    is_bleached = _is_burnt(measures, levels) | _is_pale_throughout(measures, levels)
    overexposure = np.where(is_bleached, _against(LIGHT, levels.mean, 0.72), 0)
    no_black = np.where(levels.white_rim >= BACKDROP, 0, _against(LIGHT, levels.lowest, 0.48))
    # A dark image has little contrast too, but keeps its black.
    greyness = levels.lowest / levels.highest.clip(DARK)
    haze = np.where(levels.contrast < HAZE_CONTRAST, _against(LIGHT, greyness, 0.4), 0)
    signs = np.where(levels.contrast < BLANK, 0, np.max([overexposure, no_black, haze], axis=0))
    return np.asarray(np.maximum(levels.shadows, signs))


def _is_burnt(measures: Array, levels: Levels) -> Array:
    """Much is white, and it is no backdrop: beside it single colours have hit the top, or it lies in the middle."""
    white = measures["ceiling"]
    clipping = measures["clipped"] / (1.01 - white) + (levels.centre - levels.mean) / 2
    is_clipped = white * clipping > np.interp(levels.centre, [0.7, 0.85], [0.07, 0.02])
    is_cut_out = (levels.white_rim >= 0.7) & (levels.centre < 0.88)
    return np.asarray((levels.highest > 0.98) & is_clipped & ~is_cut_out)


def _is_pale_throughout(measures: Array, levels: Levels) -> Array:
    """Even without any white backdrop, and more so than is usual in the dataset."""
    white = measures["ceiling"]
    figure = (levels.mean - white * levels.highest) / (1.01 - white)
    # A backdrop lightens the parts that it is in. It is also smooth and flat, as a bleached scene is not.
    has_pale_figure = (figure > 0.775) & (levels.darkest_part > np.where(white < 0.3, 0.48, 0.7))
    is_pale_texture = (levels.highest > 0.95) & (levels.darkest_part > 0.55) & (measures["smooth"] < 0.7)
    is_all_but_white = (levels.mean > 0.95) & (measures["flat"] < 0.7)
    is_unusual = levels.mean > _norm(levels.mean, 25, 0) + 0.15
    return np.asarray((has_pale_figure | is_pale_texture | is_all_but_white) & is_unusual)


def _norm(values: Array, percentile: float, default: float) -> float:
    """A percentile on the sound side, so that many faulty images do not become the norm."""
    return float(np.percentile(values, percentile)) if len(values) >= LEAST_FOR_A_NORM else default


def _against(threshold: float, values: Array, limit: float) -> Array:
    """The values on the scale of a score, so that `limit` falls on its threshold."""
    return np.asarray(np.interp(values, [0, np.clip(limit, 1e-6, 1), 1 + 1e-6], [0, threshold, 1]))
