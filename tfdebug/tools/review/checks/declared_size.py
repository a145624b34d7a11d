"""The size that a record or its annotation declares, against the image's header and its EXIF rotation."""

import re
from collections.abc import Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.neighbours import axis_features, declared_shapes
from tfdebug.tools.review.checks.check import Advice, Evidence

ON_ITS_SIDE = 5
"""EXIF orientations from this one on swap height and width."""
OTHER_SIZE = (
    Advice("Take the size from the decoded image, with tf.shape(image), or correct it where it is declared."),
    "Code that reshapes the image, or scales its boxes, by the declared size fails or puts them in the wrong place.",
)
OTHER_IMAGE = (
    Advice("If the images were resized after they were labelled, scale the boxes too. Else correct the size."),
    "Boxes in pixels were drawn at the declared size, so on this image they may lie in the wrong place.",
)
DRAWN_UPRIGHT = (
    Advice("Turn the images upright and save them again, with PIL.ImageOps.exif_transpose. The labels then fit."),
    "They were labelled upright. TensorFlow ignores the rotation, so the labels lie in the wrong place.",
)
DRAWN_AS_STORED = (
    Advice("Remove the EXIF orientation and leave the pixels as they are. Turning them would misplace the boxes."),
    "The boxes fit what TensorFlow decodes. OpenCV and viewers turn the image upright, and then they do not.",
)


def misdeclared(evidence: Evidence, image: Feature) -> Iterator[Finding]:
    dataset = evidence.dataset
    column = dataset.column(image.name)
    if not any(declared := [_declaring(dataset, image, axis) for axis in ("height", "width", "channels")]):
        return
    real = column.per_record(column.header_shapes(3), column.value_rows)
    stated = np.column_stack([declared_shapes(dataset.table, (name or -1,)) for name in declared])
    differs = (stated != real) & (stated >= 0) & (real > 0)
    orientations = column.per_record(column["orientation"], column.value_rows, missing=0)
    is_turned = (orientations >= ON_ITS_SIDE) & (real[:, 0] != real[:, 1])
    is_upright = is_turned & (stated[:, :2] == real[:, 1::-1]).all(axis=1)

    def finding(severity: Severity, rows: Array, what: str, words: tuple[Advice, str]) -> Finding:
        def detail(at: int) -> str:
            row = rows[at]
            wrong = [f"{declared[n]} is {stated[row, n]} for {real[row, n]}" for n in np.flatnonzero(differs[row])]
            return ", ".join(wrong) or f"the orientation is {orientations[row]}"

        message = f"{evidence.records_that('declare', rows)} {what}. In the first, {detail(0)}."
        return evidence.saying(*words).in_records(severity, rows, message, image.name, detail)

    if len(rows := np.flatnonzero(differs.any(axis=1) & ~is_upright)):
        # Where every record differs, the features describe something else, such as the size before resizing.
        is_slip = 0 < differs[:, :2].any(axis=1).sum() < max(dataset.records, 2)
        moves_boxes = dataset.boxes is not None and dataset.boxes.in_pixels and differs[rows, :2].any()
        severity: Severity = "error" if is_slip or moves_boxes else "warning"
        yield finding(severity, rows, "a size that the image does not have", OTHER_IMAGE if moves_boxes else OTHER_SIZE)
    if len(rows := np.flatnonzero(is_upright)):
        yield finding("error", rows, "the size that the image has after its EXIF rotation", DRAWN_UPRIGHT)
    if dataset.boxes and len(rows := np.flatnonzero(is_turned & (stated[:, :2] == real[:, :2]).all(axis=1))):
        yield finding("warning", rows, "a size that ignores the image's EXIF rotation", DRAWN_AS_STORED)


def _declaring(dataset: Dataset, feature: Feature, axis: str) -> str:
    """Only plain names count: `crop_height` or `patient_height` say nothing about the stored image."""
    parent = re.escape(re.split(r"[/_](?=[^/_]*$)", feature.name)[0])
    plain = rf"(({parent}|{re.escape(feature.name)}|image|img)[/_]?)?(num_|n_?)?(height|width|depth|channels|rows|cols)"
    names = axis_features(dataset.table, axis, feature.name)
    return next((name for name in names if re.fullmatch(plain, name, re.IGNORECASE)), "")
