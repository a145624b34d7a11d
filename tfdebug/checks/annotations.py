"""Boxes, parallel lists and masks, judged as stored and never clamped."""

from collections.abc import Iterator

import numpy as np

from tfdebug.checks.evidence import Advice, Evidence, drop_with, listed, sentence, share
from tfdebug.pixels.units import picture_rows, picture_shapes
from tfdebug.results import Array, Finding, Severity
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.annotations import Boxes
from tfdebug.schema.feature import Feature
from tfdebug.sources.cells import Stored

CODES = ("bad_box", "unequal_lists", "mask_size")
BAD_BOX = Advice(
    "bad_box",
    "Such a box gives a NaN loss, fails the Object Detection API's assertions, or teaches the wrong place.",
    f"Divide pixels by the image's size, order the corners and clip them in the writer, or: {drop_with('bad_box')}",
)
UNEQUAL = Advice(
    "unequal_lists",
    "Stacking the lists raises, or each value after the gap is paired with the wrong partner.",
    f"Append to all the lists together in the writer, or leave those records out: {drop_with('unequal_lists')}",
)
MASK_SIZE = Advice(
    "mask_size",
    "Cropped or flipped together, image and mask no longer line up, and the loss rejects unequal shapes.",
    f'Resize each mask to its image with method="nearest", or leave those records out: {drop_with("mask_size")}',
)
ROUNDING = 1e-5
"""Of the image's side. A float32 that was 1 before a division or two is no further off."""
FAULTS = ("", "outside the image", "empty", "inverted", "in pixels, not 0 to 1", "not a number")


def check(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    if dataset.boxes:
        yield from _bad_boxes(dataset, dataset.boxes)
    yield from _unequal_lists(dataset)
    for mask in dataset.with_role("mask"):
        yield from _mask_size(dataset, mask)


def _bad_boxes(dataset: Dataset, boxes: Boxes) -> Iterator[Finding]:
    corners, rows = _corners(dataset, boxes)
    if not len(rows) or not len(bad := np.flatnonzero(faults := _box_faults(dataset, boxes, corners, rows))):
        return
    bad = bad[np.argsort(-faults[bad], kind="stable")]
    kinds = [f"{count:,} {FAULTS[fault]}" for fault, count in enumerate(np.bincount(faults)) if fault and count]
    lead = sentence(share(len(np.unique(rows[bad])), dataset.records, "record", "have"))
    message = f"{lead} a bad box. Of {len(rows):,} boxes: {'; '.join(kinds)}."

    def detail(at: int) -> str:
        return "{}: y {:g} to {:g}, x {:g} to {:g}".format(FAULTS[faults[bad[at]]], *corners[bad[at], [0, 2, 1, 3]])

    yield BAD_BOX.finding(dataset, "error", rows[bad], message, detail=detail)


def _corners(dataset: Dataset, boxes: Boxes) -> tuple[Array, Array]:
    """[boxes, 4] and the row of each. Records whose lists do not line up are left to `unequal_lists`."""
    columns = [dataset.column(feature.name) for feature in boxes.features]
    counts = np.array([np.bincount(column.number_rows, minlength=dataset.records) for column in columns])
    is_whole = (counts == counts[0]).all(axis=0) if len(columns) > 1 else counts[0] % 4 == 0
    corners = np.column_stack([column.numbers[is_whole[column.number_rows]] for column in columns]).reshape(-1, 4)
    rows = columns[0].number_rows
    return corners.astype(np.float64), rows[is_whole[rows]][:: 4 // len(columns)]


def _box_faults(dataset: Dataset, boxes: Boxes, corners: Array, rows: Array) -> Array:
    """An index into `FAULTS` for each box."""
    first, is_packed = boxes.features[0], len(boxes.features) == 1
    is_large = corners[:, 2:].min(axis=1) > 2 if is_packed else corners[:, 2:].max(axis=1) > 2
    # The Object Detection API and TFDS prescribe fractions. Elsewhere, most boxes set the rule.
    is_prescribed = first.name.startswith(("image/object/bbox/", "objects/bbox"))
    in_pixels = not is_prescribed and (first.kind == Stored.INT or is_large.mean() > 0.5)
    starts, ends = corners[:, :2], corners[:, 2:]
    # Four packed numbers may be a corner or a centre and then a size, with x or y first.
    has_sizes = is_packed and not is_prescribed and (ends < starts).any(axis=1).mean() > 0.2
    extents = ends if has_sizes else ends - starts
    limit = _image_sides(dataset)[rows] if in_pixels else np.ones((len(rows), 2))
    if is_packed:
        limit = limit.max(axis=1, keepdims=True)
    tests = [
        (starts < -ROUNDING) | (np.maximum(starts, ends) > limit * (1 + ROUNDING)),
        extents == 0,
        extents < 0,
        is_large[:, None] & (not in_pixels),
        ~np.isfinite(corners),
    ]
    return np.asarray(np.max([test.any(axis=1) * fault for fault, test in enumerate(tests, 1)], axis=0))


def _image_sides(dataset: Dataset) -> Array:
    """[records, 2]: the height and width of the main image; infinite where they are not known."""
    image = dataset.main_feature
    if image is None or image.role != "image":
        return np.full((dataset.records, 2), np.inf)
    sides = dataset.column(image.name).per_record(picture_shapes(dataset, image)[:, :2], picture_rows(dataset, image))
    return np.where(sides > 0, sides, np.inf)


def _unequal_lists(dataset: Dataset) -> Iterator[Finding]:
    for features, are_boxes in _parallel_candidates(dataset):
        lengths = {feature.name: _list_lengths(dataset, feature) for feature in features}
        lead = lengths[features[0].name]
        required = dataset.boxes.features if dataset.boxes and are_boxes else features[:1]
        lists = {
            f.name: lengths[f.name] for f in features if f in required or _runs_beside(lengths[f.name], lead, are_boxes)
        }
        table = np.array(list(lists.values()))
        if len(rows := np.flatnonzero((table != lead).any(axis=0) | (lead % 1 != 0))):
            yield _unequal(dataset, "error" if are_boxes else "warning", list(lists), table, rows)


def _parallel_candidates(dataset: Dataset) -> Iterator[tuple[list[Feature], bool]]:
    """Lists under one parent name, such as `image/object/`, each set led by the list that the others should match."""
    lists = [feature for feature in dataset.features.values() if feature.summary.filled]
    if boxes := dataset.boxes:
        parent = boxes.features[0].name.rpartition("/")[0].removesuffix("bbox")
        beside = [f for f in lists if f.name.startswith(parent) and (f.parsed or (parent and "object" in f.name))]
        yield [*boxes.features, *(feature for feature in beside if feature not in boxes.features)], True
        lists = [feature for feature in lists if feature not in beside and feature not in boxes.features]
    families: dict[str, list[Feature]] = {}
    for feature in lists:
        if feature.parsed[:1] == (None,) and (feature.key.sequence or "/" in feature.name):
            families.setdefault("" if feature.key.sequence else feature.name.rpartition("/")[0], []).append(feature)
    yield from ((features, False) for features in families.values() if len(features) > 1)


def _list_lengths(dataset: Dataset, feature: Feature) -> Array:
    """A packed list of boxes is as long as it has boxes."""
    lengths = dataset.column(feature.name)["steps" if feature.key.sequence else "count"]
    return lengths / 4 if dataset.boxes and dataset.boxes.features == (feature,) else lengths


def _runs_beside(lengths: Array, lead: Array, are_boxes: bool) -> bool:
    """Names do not say that two lists are parallel. Equal lengths in most records do."""
    is_filled = (lengths > 0) | (lead > 0)
    return bool((lengths == lead)[is_filled].mean() >= (0.5 if are_boxes else 0.9)) if is_filled.any() else False


def _unequal(dataset: Dataset, severity: Severity, names: list[str], table: Array, rows: Array) -> Finding:
    def detail(at: int) -> str:
        by_length: dict[float, list[str]] = {}
        for name, length in zip(names, table[:, rows[at]].tolist(), strict=True):
            by_length.setdefault(length, []).append(name)
        return "; ".join(f"{length:g} in {listed(group, 1)}" for length, group in by_length.items())

    lead = sentence(share(len(rows), dataset.records, "record", "have"))
    message = f"{lead} lists that should line up and do not. The first has {detail(0)}."
    return UNEQUAL.finding(dataset, severity, rows, message, detail=detail)


def _mask_size(dataset: Dataset, mask: Feature) -> Iterator[Finding]:
    rows = picture_rows(dataset, mask)
    own, wanted = picture_shapes(dataset, mask)[:, :2], _image_sides(dataset)[rows]
    is_known = (own > 0).all(axis=1) & np.isfinite(wanted).all(axis=1)
    if len(wrong := np.flatnonzero(is_known & (own != wanted).any(axis=1))):

        def detail(at: int) -> str:
            return "{} × {} for an image of {:g} × {:g}".format(*own[wrong[at]], *wanted[wrong[at]])

        # Masks that all differ are stored at a size of their own on purpose.
        severity: Severity = "error" if len(wrong) < max(is_known.sum(), 2) else "warning"
        message = f"{share(len(wrong), len(rows), 'mask', 'differ')} in size from the image. The first is {detail(0)}."
        yield MASK_SIZE.finding(dataset, severity, rows[wrong], message, mask.name, detail)
