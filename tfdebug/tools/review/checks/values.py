"""Numbers that a model would take at face value: marks for no data, and records on another scale than the rest."""

from collections.abc import Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.content.photos import are_off_scale, level_scale
from tfdebug.schema.feature import Feature
from tfdebug.table.no_data import is_mark
from tfdebug.text import counted, listed
from tfdebug.tools.review.checks.check import Advice, Check, Evidence
from tfdebug.tools.review.checks.extents import extents_of, is_measured

LEAST_RECORDS = 5
"""Fewer do not show what scale is usual."""
LARGER, SMALLER = 10, 30
"""The ratio that sets records apart. It is higher downwards, since a faint or nearly empty record is more usual."""
SHORTEST_READINGS = 16
BEYOND_SPREAD = 1.5
"""The gap must also be wider than the others vary by themselves, in logarithms."""


@Check(
    "no_data",
    "A model takes the mark for a value, and one such number outweighs thousands of real ones.",
    Advice("Replace the mark before you normalise, and give those places no weight in the loss."),
    needs_pixels=True,
)
def no_data(evidence: Evidence) -> Iterator[Finding]:
    """One finding for all features, since the bands of a scene have their gaps together."""
    dataset = evidence.dataset
    suspects = [each for each in dataset.features.values() if _may_hold_mark(dataset, each)]
    marked = {each.name: counts for each in suspects if (counts := extents_of(dataset, each).no_data).any()}
    if not marked:
        return
    counts = np.sum(list(marked.values()), axis=0)
    rows = np.flatnonzero(counts)
    rows = rows[np.argsort(-counts[rows], kind="stable")]
    first = dataset.feature(next(iter(marked)))
    mark = f"{first.summary.number[0]:g}" if first.summary.number else "a mark such as -9999"
    total = sum(_values_in(dataset, name) for name in marked)
    message = (
        f"{evidence.records_that('hold', rows)} {mark} for no data. "
        f"That is {counts.sum():,} of the {total:,} values of {listed(list(marked))}."
    )
    named = first.name if len(marked) == 1 else None
    yield evidence.in_records("warning", rows, message, named, lambda at: counted(counts[rows[at]], "such value"))


def _may_hold_mark(dataset: Dataset, feature: Feature) -> bool:
    """A negative label is reported as that."""
    span = feature.summary.number
    return is_measured(dataset, feature) and not feature.is_label and (not span or is_mark(span[0]))


def _values_in(dataset: Dataset, name: str) -> int:
    found = dataset.distinct_shapes(name)
    return int(found.counts @ found.shapes.clip(0).prod(axis=1))


@Check(
    "mixed_scales",
    "One normalisation cannot suit both, so these records swamp the others or vanish among them.",
    Advice("Rescale them where they are written, or leave them out", "drop"),
    needs_pixels=True,
)
def mixed_scales(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    by_rows: dict[bytes, tuple[Array, list[Feature]]] = {}  # so that the bands of a scene make one finding
    for feature in dataset.features.values():
        if _has_scale(dataset, feature) and len(rows := _off_scale(dataset, feature)):
            by_rows.setdefault(rows.tobytes(), (rows, []))[1].append(feature)
    for rows, features in by_rows.values():
        yield _scale_finding(evidence, rows, features)


def _has_scale(dataset: Dataset, feature: Feature) -> bool:
    """Tokens, classes and places have none. Nor has a single number, such as a price, unless it is a band."""
    if not is_measured(dataset, feature) or feature.reading.dtype == "uint8" or feature.describes_objects:
        return False
    if feature.is_image or feature.is_stack:
        return not feature.is_meant_as_mask
    if feature.role:
        return False
    if not feature.static_shape:
        return names.is_band(feature.name)
    return "float" in feature.reading.dtype or _holds_readings(feature)


def _holds_readings(feature: Feature) -> bool:
    """Of integers: a long list of one length, as from a sensor, whose name says nothing of tokens or classes."""
    is_long = (feature.static_shape[-1] or 0) >= SHORTEST_READINGS
    return is_long and not names.is_annotation(feature.name) and not names.is_about_tokens(feature.name)


def _ranges(dataset: Dataset, feature: Feature) -> tuple[Array, Array, Array]:
    """Each record's lowest and highest value, and the rows that show a scale. A constant tensor shows none."""
    low, high, *_ = extents_of(dataset, feature)
    shows_scale = low < high if feature.static_shape else low != 0
    return low, high, np.flatnonzero(shows_scale & np.isfinite(low) & np.isfinite(high))


def _off_scale(dataset: Dataset, feature: Feature) -> Array:
    low, high, telling = _ranges(dataset, feature)
    peaks = np.maximum(np.abs(low), np.abs(high))[telling]
    is_larger, is_smaller = _are_apart(np.log(peaks))
    # One number, or a list of counts, may well be near 0.
    is_continuous = feature.is_image or feature.is_stack or (feature.static_shape and "float" in feature.reading.dtype)
    rows = telling[is_larger | is_smaller] if is_continuous else telling[is_larger]
    if feature.name not in dataset.pixels or not dataset.scores(feature.name):
        return rows
    measures = dataset.pixels[feature.name].values
    scale = level_scale(feature, measures)
    return np.union1d(rows, dataset.image_rows(feature.name)[are_off_scale(measures, *scale)]) if scale else rows


def _are_apart(sizes: Array) -> tuple[Array, Array]:
    """Whether each lies above, and below, a wide and empty gap from the largest group. `sizes` are logarithms."""
    ordered = np.sort(sizes)
    usual = max(np.split(ordered, np.flatnonzero(np.diff(ordered) >= np.log(LARGER)) + 1), key=len)
    if len(usual) < max(len(sizes) / 2, LEAST_RECORDS):
        return np.zeros(len(sizes), bool), np.zeros(len(sizes), bool)
    doubt = 1 + 4 / len(usual)  # a few records show less of their spread than there is
    gap = doubt * BEYOND_SPREAD * np.ptp(np.percentile(usual, [10, 90]))
    is_larger = sizes >= usual[-1] + max(doubt * np.log(LARGER), gap)
    is_smaller = sizes <= usual[0] - max(np.log(SMALLER), gap)
    return is_larger, is_smaller


def _scale_finding(evidence: Evidence, rows: Array, features: list[Feature]) -> Finding:
    first, *others = features
    low, high, telling = _ranges(evidence.dataset, first)
    rest = np.setdiff1d(telling, rows)

    def span(among: Array) -> str:
        lowest = low[among].min(initial=np.inf)
        highest = high[among].max(initial=-np.inf)
        return f"{lowest:.4g}" if lowest == highest else f"{lowest:.4g} to {highest:.4g}"

    message = f"{evidence.records_that('are', rows)} on another scale."
    message += f" The first holds {span(rows[:1])}, and the others {span(rest)}."
    if others:
        message += f" So it is in {listed([each.name for each in others])}."
    return evidence.in_records("warning", rows, message, first.name, lambda at: span(rows[at : at + 1]))
