"""Images that decode but teach a model little: dark, washed out, blurry or blank. Scores come from stored measures."""

from collections.abc import Iterator

import numpy as np

from tfdebug.checks.evidence import THRESHOLDS, Advice, Evidence, drop_with, frame_of, share
from tfdebug.pixels.measures import Pixels
from tfdebug.pixels.units import picture_rows, picture_shapes
from tfdebug.results import Array, Finding
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.feature import Feature

CODES = ("dark", "light", "blurry", "low_information", "grayscale")
FAULTS = {
    "dark": ("dark", "They may be failed exposures or a covered camera, and their labels cannot be learned from them."),
    "light": ("washed out", "Their detail is squeezed into a few levels near white, or lost."),
    "blurry": ("blurry", "They lack the edges and texture that a model relies on, and may be enlarged thumbnails."),
    "low_information": (
        "almost blank",
        "A blank image with a label is noise, and is often a placeholder or a failed export.",
    ),
}
GREY = Advice(
    "grayscale",
    "A model can take the lack of colour for a clue to the class, and colour augmentation does nothing to them.",
    f"Keep them if grey images also occur in use. Otherwise: {drop_with('grayscale')}",
)
SCALES = ((0, 1), (-0.5, 0.5), (-1, 1), (0, 255))
"""Black and white, in the scales that pictures are usually stored in."""
NOISE = 2 / 255
"""Rounding and compression bend a smooth line by about this much."""
LEAST_CONTRAST, LEAST_SIDE = 0.15, 24
"""With less, sharpness cannot be judged."""
GREY_LEVELS = 1 / 255


def check(evidence: Evidence) -> Iterator[Finding]:
    dataset, pixels = evidence.dataset, evidence.pixels or {}
    for feature in scored_features(dataset, pixels):
        for code, values in scores(dataset, pixels, feature).items():
            yield from _past_threshold(evidence, feature, code, values)
        yield from _grey(dataset, feature, pixels[feature.name].values)


def scored_features(dataset: Dataset, pixels: Pixels) -> list[Feature]:
    """Masks, and stacks of more than four channels, are not photographs."""
    measured = [feature for feature in dataset.with_role("image") if feature.name in pixels]
    return [feature for feature in measured if pixels[feature.name].values["mean"].shape[1] <= 4]


def level_scale(feature: Feature, measures: Array) -> tuple[float, float] | None:
    """The values of black and white. None for depths, temperatures and the like, which have no such thing."""
    if not (decoded := measures["decoded"]).any():
        return None
    # A few pictures that were left unscaled must not set the scale for the rest.
    low, high = np.percentile(measures["lowest"][decoded], 10), np.percentile(measures["highest"][decoded], 90)
    if feature.reading.dtype == "uint8" and (feature.is_encoded_image or high != 1):
        return 0, 255
    fitting = (scale for scale in SCALES if scale[0] - 1e-3 <= low and scale[1] / 2 < high <= scale[1] + 1e-3)
    return next(fitting, None)


def scores(dataset: Dataset, pixels: Pixels, feature: Feature) -> dict[str, Array]:
    """By code, a score from 0 to 1 for each picture; NaN where it has none."""
    measures = pixels[feature.name].values
    scale = level_scale(feature, measures)
    contrast = measures["highest"] - measures["lowest"]
    if scale is None:
        return {"low_information": np.where(measures["decoded"], np.sign(contrast), np.nan)}
    black, span = scale[0], scale[1] - scale[0]
    fine, coarse = measures["fine_edges"] / span, measures["coarse_edges"] / span
    # An edge that is sharp bends as much between neighbours as it does four samples apart.
    sharpness = (fine - NOISE).clip(0).sum(axis=1) / (coarse + NOISE / 2).sum(axis=1)
    can_judge = (contrast / span >= LEAST_CONTRAST) & (
        picture_shapes(dataset, feature)[:, :2].min(axis=1) >= LEAST_SIDE
    )
    found = {
        "dark": (measures["highlights"] - black) / span,
        "light": (measures["shadows"] - black) / span,
        "blurry": np.where(can_judge, sharpness, np.nan),
        "low_information": contrast / span,
    }
    return {code: np.where(measures["decoded"], values.clip(0, 1), np.nan) for code, values in found.items()}


def _past_threshold(evidence: Evidence, feature: Feature, code: str, values: Array) -> Iterator[Finding]:
    threshold, (fault, why), kind = evidence.thresholds[code], FAULTS[code], THRESHOLDS[code]
    excess = threshold - values if kind.flags_below else values - threshold
    if len(flagged := np.flatnonzero(excess > 0)):
        flagged = flagged[np.argsort(-excess[flagged], kind="stable")]
        side = "below" if kind.flags_below else "above"
        message = f"{share(len(flagged), len(values), 'image')} {fault}: the {kind.score} is {side} {threshold:g}."
        advice = Advice(code, why, f"Look at the worst, move the threshold if need be, then: {drop_with(code)}")
        rows = picture_rows(evidence.dataset, feature)

        def detail(at: int) -> str:
            return f"{frame_of(feature, rows, flagged[at])}score {values[flagged[at]]:.3f}"

        yield advice.finding(evidence.dataset, "warning", rows[flagged], message, feature.name, detail)


def _grey(dataset: Dataset, feature: Feature, measures: Array) -> Iterator[Finding]:
    """Only where most are in colour: a grey dataset is grey on purpose."""
    if scale := level_scale(feature, measures):
        has_content = measures["decoded"] & (measures["highest"] > measures["lowest"])
        grey = np.flatnonzero(has_content & (measures["colour"] < GREY_LEVELS * (scale[1] - scale[0]) / 2))
        if 0 < len(grey) <= has_content.sum() / 2:
            message = f"{share(len(grey), len(measures), 'image')} grey, and the others are in colour."
            yield GREY.finding(dataset, "info", picture_rows(dataset, feature)[grey], message, feature.name)
