"""Images that decode but teach a model little: dark, washed out, blurry or blank. Scores come from stored measures."""

from collections.abc import Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.results import Array
from tfdebug.schema.content.exposure import BLANK, DARK, LIGHT
from tfdebug.schema.content.photos import level_scale
from tfdebug.schema.content.scores import BLURRY, NOISE
from tfdebug.schema.feature import Feature
from tfdebug.text import share
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, Threshold
from tfdebug.tools.review.checks.images.decoding import frame_of
from tfdebug.tools.review.checks.images.verdict import not_photos

LOOK_THEN_DROP = Advice("Look at the worst, move the threshold if need be, then", "drop")
KEEP_THEM = Advice("Keep them. If the worst look faulty, move the threshold to single those out.")
KEEP_THEM_WHY = "Most images are much like these, so it is the nature of the data, as in night scenes or microscopy."
LOOK_AT_THEM = Advice("Look at them: the others are not blank, so these may have failed to export.")
FIND_THE_CAUSE = Advice(
    "With so many blank, the fault is in the code that wrote them or in how they are read. "
    "Correct that, or leave the feature out if it is a placeholder."
)
LIKE_THE_REST = 0.1
"""A score within this share of the threshold from those that pass does not set an image apart."""
RARE = 0.02
GREY_LEVELS = 1 / 255


def scored_features(dataset: Dataset) -> list[Feature]:
    return [dataset.feature(name) for name in dataset.pixels if dataset.scores(name)]


def _past_threshold(evidence: Evidence, feature: Feature, threshold: Threshold, fault: str) -> Iterator[Finding]:
    scored = evidence.dataset.scores(feature.name)
    if (values := scored.get(threshold.code)) is None:
        return
    excess = evidence.threshold - values if threshold.flags_below else values - evidence.threshold
    if not len(flagged := np.flatnonzero(excess > 0)):
        return
    flagged = flagged[np.argsort(-excess[flagged], kind="stable")]
    side = "below" if threshold.flags_below else "above"
    lead = share(len(flagged), len(values), "image")
    message = f"{lead} {fault}: the {threshold.score} is {side} {evidence.threshold:g}."
    rows = evidence.dataset.image_rows(feature.name)

    def detail(index: int) -> str:
        return f"{frame_of(feature, rows, index)}score {values[index]:.3f}"

    evidence, severity = _weighed(evidence, excess, scored["low_information"])
    yield evidence.in_values(severity, flagged, message, feature, detail)


def _weighed(evidence: Evidence, excess: Array, contrast: Array) -> tuple[Evidence, Severity]:
    """The words and the severity. What most of a feature's images share is no reason to drop them.

    For each image, `excess` is how far its score is past the threshold, and `contrast` its range of levels.
    """
    is_flagged = excess > 0
    of_photos = contrast[~np.isnan(contrast)]
    are_most = is_flagged.sum() > len(of_photos) / 2
    are_constant = np.median(contrast[is_flagged]) <= NOISE
    if are_most and (are_constant or (of_photos < BLANK).all()):
        return evidence.saying(FIND_THE_CAUSE), "warning"
    if are_most:
        return evidence.saying(KEEP_THEM, KEEP_THEM_WHY), "info"
    # A threshold may also cut through images that are all much alike.
    passing = excess[excess <= 0]
    usual = np.median(passing) if len(passing) else -np.inf
    stands_out = excess[is_flagged] - usual > LIKE_THE_REST * evidence.threshold
    if are_constant or stands_out.mean() >= 0.5:
        return evidence, "warning"
    return evidence.saying(KEEP_THEM, KEEP_THEM_WHY), "warning" if stands_out.any() else "info"


def _constant_among_others(evidence: Evidence) -> Iterator[Finding]:
    """Images that are no photos may be empty by nature, as patches of a scan are. That is neither rare nor the rule."""
    dataset = evidence.dataset
    for name in not_photos(dataset):
        measures = dataset.pixels[name].values
        is_constant = measures["highest"] == measures["lowest"]
        is_constant &= measures["spread"] <= 1e-6 * abs(measures["lowest"])  # the lines sampled may miss a mark
        constant = np.flatnonzero(is_constant & measures["decoded"] & (measures["no_data"] == 0))
        is_rare = len(constant) <= max(RARE * len(measures), 1)
        if len(constant) and (is_rare or len(constant) == len(measures)) and not dataset.feature(name).is_band:
            message = f"{share(len(constant), len(measures), 'image', 'hold')} one value throughout."
            advice = LOOK_AT_THEM if is_rare else FIND_THE_CAUSE
            yield evidence.saying(advice).in_values("warning", constant, message, dataset.feature(name), None)


def _score_check(threshold: Threshold, fault: str, why: str) -> Check:
    """The check of the score that has the threshold's code. `fault` is what its message calls the images."""

    @Check(threshold.code, why, LOOK_THEN_DROP, needs_pixels=True, threshold=threshold)
    def past_threshold(evidence: Evidence) -> Iterator[Finding]:
        for feature in scored_features(evidence.dataset):
            yield from _past_threshold(evidence, feature, threshold, fault)
        if threshold.code == "low_information":
            yield from _constant_among_others(evidence)

    return past_threshold


dark = _score_check(
    Threshold("dark", DARK, 0, 1, "brightness", flags_below=True),
    "dark",
    "They may be failed exposures or a covered camera, and their labels cannot be learned from them.",
)
light = _score_check(
    Threshold("light", LIGHT, 0, 1, "paleness"),
    "washed out",
    "Their detail is squeezed into a few pale levels, or lost in white.",
)
blurry = _score_check(
    Threshold("blurry", BLURRY, 0, 1, "sharpness", flags_below=True),
    "blurry",
    "They lack the edges and texture that a model relies on, and may be enlarged thumbnails.",
)
low_information = _score_check(
    Threshold("low_information", BLANK, 0, 1, "range of levels", flags_below=True),
    "almost blank",
    "A blank image with a label is noise, and is often a placeholder or a failed export.",
)


@Check(
    "grayscale",
    "A model can take the lack of colour for a clue to the class, and colour augmentation does nothing to them.",
    Advice("Keep them if grey images also occur in use. Otherwise", "drop"),
    needs_pixels=True,
)
def grayscale(evidence: Evidence) -> Iterator[Finding]:
    """Only where most are in colour: a grey dataset is grey on purpose."""
    dataset = evidence.dataset
    for feature in scored_features(dataset):
        measures = dataset.pixels[feature.name].values
        if scale := level_scale(feature, measures):
            is_photo = ~np.isnan(dataset.scores(feature.name)["low_information"])
            has_content = is_photo & (measures["highest"] > measures["lowest"])
            grey = np.flatnonzero(has_content & (measures["colour"] < GREY_LEVELS * (scale[1] - scale[0]) / 2))
            if 0 < len(grey) <= has_content.sum() / 2:
                message = f"{share(len(grey), len(measures), 'image')} grey, and the others are in colour."
                yield evidence.in_records("info", dataset.image_rows(feature.name)[grey], message, feature.name)
