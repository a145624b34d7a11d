"""Boxes, parallel lists and masks, against what they should line up with."""

from collections.abc import Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.results import Array, once_each
from tfdebug.schema.boxes import FAULTS, faults, image_sides
from tfdebug.schema.feature import Feature
from tfdebug.schema.roles import CORNERS
from tfdebug.text import listed, share
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, each_feature

API_CORNERS = tuple(f"image/object/bbox/{corner}" for corner in CORNERS)
ONE_A_BOX = (*API_CORNERS, "image/object/class/label", "image/object/class/text", "objects/label")
"""The Object Detection API and TFDS prescribe these, so they are wrong even where most records agree."""
UNRELATED_WEIGHTS = np.sqrt([2, 3, 5, 7, 11, 13])
BAD_THROUGHOUT = Advice(
    "With so many, the writer's order or units are at fault. Correct those: leaving the records out loses the data."
)


@Check(
    "bad_box",
    "Such a box gives a NaN loss, fails the Object Detection API's assertions, or teaches the wrong place.",
    Advice("Divide pixels by the image's size, order the corners and clip them in the writer, or", "drop"),
)
def bad_box(evidence: Evidence) -> Iterator[Finding]:
    """Boxes are judged as stored, and never clamped."""
    dataset = evidence.dataset
    if (boxes := dataset.boxes) is None:
        return
    numbers, rows = boxes.stored(dataset.table)
    found = faults(
        numbers, boxes.layout, image_sides(dataset.table, dataset.schema.main_image)[rows] if boxes.in_pixels else None
    )
    if not len(bad := np.flatnonzero(found)):
        return
    bad = bad[np.argsort(-found[bad], kind="stable")]
    kinds = [f"{count:,} {FAULTS[fault]}" for fault, count in enumerate(np.bincount(found)) if fault and count]
    lead = evidence.records_that("have", rows[bad])
    read_as = f", read as [{boxes.layout.names.replace('_', ' ')}]" if len(boxes.features) == 1 else ""

    def detail(at: int) -> str:
        return f"{FAULTS[found[bad[at]]]}: {_place(boxes.layout.corners(numbers[bad[at], None])[0])}"

    message = f"{lead} a bad box. Of {len(rows):,} boxes{read_as}: {'; '.join(kinds)}."
    if 2 * len(once_each(rows[bad])) > len(once_each(rows)):
        evidence = evidence.saying(BAD_THROUGHOUT)
    yield evidence.in_records("error", rows[bad], message, detail=detail)


@Check(
    "repeated_box",
    "The object counts twice in the loss. In an evaluation only one of the two can be found, so recall is understated.",
    Advice("Keep one of each in the labels. Ultralytics does so as it loads them, and TensorFlow does not."),
)
def repeated_box(evidence: Evidence) -> Iterator[Finding]:
    """The same four numbers and the same class. One box under two classes can be meant, and so can padding."""
    dataset = evidence.dataset
    if (boxes := dataset.boxes) is None:
        return
    numbers, rows = boxes.stored(dataset.table)
    classes = boxes.classes(dataset.table, rows)
    corners = boxes.layout.corners(numbers)
    is_compared = (corners[:, 2:] > corners[:, :2]).all(axis=1) & ((classes.codes >= 0) | (boxes.label is None))
    compared = np.flatnonzero(is_compared & np.isfinite(numbers).all(axis=1))
    facts = np.column_stack([rows, classes.codes, numbers])[compared]
    order = np.argsort((facts * UNRELATED_WEIGHTS).sum(axis=1))  # brings equals together, in one sort
    is_repeat = (np.diff(facts[order], axis=0) == 0).all(axis=1)
    if not len(repeats := np.sort(compared[order[1:][is_repeat]])):
        return

    def detail(at: int) -> str:
        name = classes.names[classes.codes[repeats[at]]] if boxes.label else "again"
        return f"{name}: {_place(corners[repeats[at]])}"

    message = f"{evidence.records_that('have', rows[repeats])} the same box twice."
    message += f" Of {len(rows):,} boxes, {len(repeats):,} could go."
    yield evidence.in_records("warning", rows[repeats], message, detail=detail)


def _place(corners: Array) -> str:
    top, left, bottom, right = corners
    return f"y {top:g} to {bottom:g}, x {left:g} to {right:g}"


@Check(
    "unequal_lists",
    "Stacking the lists raises, or each value after the gap is paired with the wrong partner.",
    Advice("Append to all the lists together in the writer, or leave those records out", "drop"),
)
def unequal_lists(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    corners = {name: dataset.column(name)["count"] for name in API_CORNERS if name in dataset.features}
    if 0 < len(corners) < len(API_CORNERS):
        no_lists = dict.fromkeys(API_CORNERS, np.zeros(dataset.records, np.int32))
        yield from _unequal(evidence, "error", no_lists | corners)
    for features, are_boxes in _parallel_candidates(dataset):
        lengths = {feature.name: _list_lengths(dataset, feature) for feature in features}
        lead = lengths[features[0].name]
        required = dataset.boxes.features if dataset.boxes and are_boxes else features[:1]
        lists = {
            f.name: lengths[f.name]
            for f in features
            if f in required or (are_boxes and f.name in ONE_A_BOX) or _runs_beside(lengths[f.name], lead, are_boxes)
        }
        yield from _unequal(evidence, "error" if are_boxes else "warning", lists)


def _parallel_candidates(dataset: Dataset) -> Iterator[tuple[list[Feature], bool]]:
    """Lists under one parent name, such as `image/object/`, each set led by the list that the others should match."""
    lists = [feature for feature in dataset.features.values() if feature.summary.filled]
    if boxes := dataset.boxes:
        parent = boxes.features[0].name.rpartition("/")[0].removesuffix("bbox")
        beside = [f for f in lists if f.name.startswith(parent) and (f.parsed or (parent and f.is_per_object))]
        if declared := boxes.features[0].declared:
            beside = [feature for feature in beside if _is_one_a_step(feature, declared.within)]
        yield [*boxes.features, *(feature for feature in beside if feature not in boxes.features)], True
        lists = [feature for feature in lists if feature not in beside and feature not in boxes.features]
    families: dict[str, list[Feature]] = {}
    for feature in lists:
        if declared := feature.declared:
            if _is_one_a_step(feature, declared.within):
                families.setdefault(declared.within, []).append(feature)
        elif feature.parsed[:1] == (None,) and (feature.key.sequence or "/" in feature.name):
            families.setdefault("" if feature.key.sequence else feature.name.rpartition("/")[0], []).append(feature)
    yield from ((features, False) for features in families.values() if len(features) > 1)


def _is_one_a_step(feature: Feature, sequence: str) -> bool:
    """Whether TFDS stores one value of it for each step of this sequence."""
    declared = feature.declared
    if declared is None or not declared.sequence or declared.within != sequence:
        return False
    return declared.is_one_value or not declared.shape


def _list_lengths(dataset: Dataset, feature: Feature) -> Array:
    """A packed list of boxes is as long as it has boxes."""
    lengths = dataset.column(feature.name)["steps" if feature.key.sequence else "count"]
    return lengths / 4 if dataset.boxes and dataset.boxes.features == (feature,) else lengths


def _runs_beside(lengths: Array, lead: Array, are_boxes: bool) -> bool:
    """Names do not say that two lists are parallel. Equal lengths in most records do."""
    is_filled = (lengths > 0) | (lead > 0)
    return bool((lengths == lead)[is_filled].mean() >= (0.5 if are_boxes else 0.9)) if is_filled.any() else False


def _unequal(evidence: Evidence, severity: Severity, lengths: dict[str, Array]) -> Iterator[Finding]:
    """The records in which the lists differ in length, or the first has part of a box."""
    table = np.array(list(lengths.values()))
    rows = np.flatnonzero((table != table[0]).any(axis=0) | (table[0] % 1 != 0))

    def detail(at: int) -> str:
        by_length: dict[float, list[str]] = {}
        for name, length in zip(lengths, table[:, rows[at]].tolist(), strict=True):
            by_length.setdefault(length, []).append(name)
        return "; ".join(f"{length:g} in {listed(group, 1)}" for length, group in by_length.items())

    if len(rows):
        message = f"{evidence.records_that('have', rows)} lists that should line up and do not."
        yield evidence.in_records(severity, rows, f"{message} The first has {detail(0)}.", detail=detail)


@Check(
    "mask_size",
    "Cropped or flipped together, image and mask no longer line up, and the loss rejects unequal shapes.",
    Advice('Resize each mask to its image with method="nearest", or leave those records out', "drop"),
)
@each_feature(lambda feature: feature.is_mask or (feature.stack_axes and feature.is_meant_as_mask))
def mask_size(evidence: Evidence, mask: Feature) -> Iterator[Finding]:
    dataset = evidence.dataset
    if mask.stack_axes:
        own = dataset.value_shapes(mask.name)[:, _spatial(mask)]
        wanted = _stack_sides(dataset)[dataset.image_rows(mask.name)]
    else:
        own = dataset.image_shapes(mask.name)[:, :2]
        wanted = image_sides(dataset.table, dataset.schema.main_image)[dataset.image_rows(mask.name)]
    is_known = (own > 0).all(axis=1) & np.isfinite(wanted).all(axis=1)

    def detail(index: int) -> str:
        sizes = (" × ".join(f"{side:g}" for side in sides[index]) for sides in (own, wanted))
        return "{} for an image of {}".format(*sizes)

    if len(wrong := np.flatnonzero(is_known & (own != wanted).any(axis=1))):
        # Masks that all differ are stored at a size of their own on purpose.
        severity: Severity = "error" if len(wrong) < max(is_known.sum(), 2) else "warning"
        message = f"{share(len(wrong), len(own), 'mask', 'differ')} in size from the image."
        yield evidence.in_values(severity, wrong, f"{message} The first is {detail(wrong[0])}.", mask, detail)


def _spatial(stack: Feature) -> list[int]:
    return [place for place, axis in enumerate(stack.axes) if axis != "channel"]


def _stack_sides(dataset: Dataset) -> Array:
    """[records, 3]: the sides of the main volume or video; infinite where they are not known."""
    if (stack := dataset.main_feature) not in dataset.schema.stacks or not stack:
        return np.full((dataset.records, 3), np.inf)
    sides = dataset.shapes(stack.name)[:, _spatial(stack)]
    return np.where(sides > 0, sides, np.inf)
