"""Whether a feature's images are photos. Exposure and sharpness say nothing about any other kind."""

import numpy as np

from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.feature import Feature

SCALES = ((0, 1), (-0.5, 0.5), (-1, 1), (0, 255))
"""Black and white, in the scales that photos are usually stored in."""
NEAR_WHITE, NEAR_BLACK = 0.7, 0.3
"""On its scale, a set of photos has highlights above the first, and shadows below the second."""
OVERSHOOT = 0.05
"""Bicubic resizing leaves floats a little beyond their scale."""
GREY = 0.02
"""Channels that differ by less, as a share of the scale, show no colour."""
FIGURE_CONTRAST = 0.3
"""An image with less does not show what kind it is."""
SMOOTH = 0.8
"""The share of a field such as depth that has no texture."""


def level_scale(feature: Feature, measures: Array) -> tuple[float, float] | None:
    """The values of black and white. None for depths, temperatures and the like, which have no such thing."""
    if not (decoded := measures["decoded"]).any():
        return None
    # A few images that were left unscaled must not set the scale for the rest.
    low = np.percentile(measures["lowest"][decoded], 10)
    high, usual_high = np.percentile(measures["highest"][decoded], [90, 60])
    if feature.reading.dtype == "uint8" and (feature.is_encoded_image or high != 1):
        return 0, 255
    if scale := _scale_filled_by(low, high) or _scale_filled_by(low, usual_high):
        return scale
    if feature.chosen_content == "photo" and high > low:
        return (0, 65535) if feature.reading.dtype == "uint16" else (float(low), float(high))
    return None


def _scale_filled_by(low: float, high: float) -> tuple[float, float] | None:
    for black, white in SCALES:
        shadows = (low - black) / (white - black)
        highlights = (high - black) / (white - black)
        if -OVERSHOOT <= shadows < NEAR_BLACK and NEAR_WHITE < highlights <= 1 + OVERSHOOT:
            return black, white
    return None


def are_off_scale(measures: Array, black: float, white: float) -> Array:
    """Whether each photo reaches far past black or white."""
    room = (white - black) / 4
    return np.asarray(
        measures["decoded"] & ((measures["lowest"] < black - room) | (measures["highest"] > white + room))
    )


def instead_of_photos(feature: Feature, measures: Array) -> str | None:
    """What the images are, as a phrase. None where they are photos, or the user says so."""
    if feature.chosen_content:
        return None if feature.chosen_content == "photo" else "what you declared"
    channels = measures["mean"].shape[1]
    if feature.is_band:
        return "bands of a scene"
    if channels > 4 or (channels == 2 and not feature.is_encoded_image):
        return f"measurements in {channels} channels"
    if word := names.measurement_in(feature.name):
        return f"measurements (the name says {word})"
    if not len(measures := measures[measures["decoded"]]):
        return None
    if measures["no_data"].any():
        return "measurements with a mark for no data"
    if not (scale := level_scale(feature, measures)):
        return f"measurements from {measures['lowest'].min():.3g} to {measures['highest'].max():.3g}"
    black, white = scale
    return _by_appearance(feature, measures, white - black)


def is_measured_plane(feature: Feature, measures: Array) -> bool:
    """One channel of numbers with no black and white, as a spectrogram has. Thumbnails do not tell such apart."""
    if feature.is_encoded_image or feature.chosen_content == "photo" or measures["mean"].shape[1] > 1:
        return False
    return bool(names.measurement_in(feature.name)) or not level_scale(feature, measures)


def may_be_rescaled_photos(feature: Feature, measures: Array) -> bool:
    """Three colours on no usual scale are as likely normalised photos as reflectance, and the values cannot tell."""
    is_told = feature.chosen_content or names.measurement_in(feature.name) or measures["no_data"].any()
    is_colour = measures["mean"].shape[1] == 3
    return is_colour and not is_told and bool(measures["decoded"].any()) and not level_scale(feature, measures)


def _by_appearance(feature: Feature, measures: Array, span: float) -> str | None:
    """Only images with some contrast have a say, so that dark and blank photos stay photos."""
    contrast = (measures["highest"] - measures["lowest"]) / span
    clear = measures[contrast >= max(FIGURE_CONTRAST, np.percentile(contrast, 90) / 2)]
    if not len(clear):
        return None
    varied = measures[contrast > 0]
    if np.mean(varied["colour"] > GREY * span) >= 0.25:
        # Many photos may be underexposed, so in colour nearly all must be on black.
        return "figures on an empty ground" if np.mean(varied["floor"] >= 0.5) >= 0.9 else None
    if np.mean(clear["floor"] >= 0.25) >= 0.25:
        return "grey figures on an empty ground"
    if np.mean(clear["ceiling"] >= 0.5) >= 0.6:
        return "grey marks on white"
    if not feature.reading.codec.is_lossy and np.median(clear["smooth"]) >= SMOOTH:
        return "smooth fields of one channel"
    return None
