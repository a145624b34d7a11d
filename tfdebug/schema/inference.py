"""Each feature's reading, which never comes from its name alone, and its role, around those that the user declared."""

import re
from dataclasses import replace

import numpy as np

from tfdebug.codecs.reading import Candidate
from tfdebug.formats.cells import Key, Payload, Stored
from tfdebug.labels.sidecars import Sidecars
from tfdebug.schema import names
from tfdebug.schema.boxes import find_box_lists, settle_boxes
from tfdebug.schema.categories import with_classes
from tfdebug.schema.content.bands import with_bands, with_shared_shapes
from tfdebug.schema.content.stacks import MOST_CHANNELS, with_stack_axes
from tfdebug.schema.feature import GRID_AXES, Feature
from tfdebug.schema.readings.of_bytes import read_bytes
from tfdebug.schema.readings.of_numbers import read_numbers
from tfdebug.schema.readings.raw import OPAQUE
from tfdebug.schema.roles import Image, Keypoints, Label, Mask, NoRole
from tfdebug.schema.schema import Schema
from tfdebug.table.column import Column
from tfdebug.table.summary import Range, Summary
from tfdebug.table.table import Table
from tfdebug.text import Shape

SHORTEST_SIDE = 4
"""A shorter first axis is more likely channels, or the corners of a box."""
SHORTEST_MATRIX_SIDE = 8
WIDEST_MATRIX = 3
"""A matrix of numbers is as often steps × values as it is an image, so it must be nearly square."""
MOST_LABELS = 32
"""A longer `y` or `target` is a signal or tokens. One that is named as classes may have `MOST_NAMED_LABELS`."""
MOST_NAMED_LABELS = 100_000

Features = dict[str, Feature]


def infer_features(table: Table, sidecars: Sidecars) -> Features:
    """The features by name, as yet without roles."""
    features = {}
    for key, summary in table.summaries.items():
        column = Column(table, key)
        declared = sidecars.declared.get(key.name)
        parsed = _parsed_shape(table, key, summary)
        if summary.kind == Stored.NO_KIND:
            found = Candidate(replace(OPAQUE, shape=parsed), "guess", "No record gives it a type or a value.")
        elif summary.kind == Stored.BYTES:
            found = read_bytes(column, declared)
        else:
            found = read_numbers(column, parsed, declared)
        name = f"{key.name} (sequence)" if key.sequence and Key(key.name) in table.summaries else key.name
        features[name] = Feature(
            name, key, summary, found.reading, found.confidence, found.evidence, parsed, declared=declared
        )
    return with_shared_shapes(features)


def _parsed_shape(table: Table, key: Key, summary: Summary) -> Shape:
    examples = table.rows
    if summary.filled < table.rows:
        examples -= int(np.count_nonzero(table.payload == Payload.OTHER))
    if key.sequence:
        steps = _fixed(summary.steps) if sum(summary.kinds.values()) == examples else None
        if not summary.step_count or _fixed(summary.step_count) == 1:
            return (steps,)
        return steps, _fixed(summary.step_count) or None
    typed = sum(count for kind, count in summary.kinds.items() if kind != Stored.NO_KIND.name)
    is_box = names.is_box(key.name)
    if _fixed(summary.count) == 1 and summary.filled >= typed and not is_box:
        return ()
    has_any_length = summary.filled != examples or (is_box and "object" in key.name)
    return (None if has_any_length else _fixed(summary.count),)


def _fixed(extremes: Range) -> int | None:
    """The size, if it is always the same."""
    return int(extremes[0]) if extremes and extremes[0] == extremes[1] else None


def infer_schema(table: Table, features: Features, sidecars: Sidecars) -> Schema:
    """Each step sees the roles that those before it gave."""
    chosen = {name: each.chosen_role for name, each in features.items() if not isinstance(each.chosen_role, NoRole)}
    features = with_stack_axes(table, {name: replace(each, role=chosen.get(name)) for name, each in features.items()})
    features = {name: with_image_role(each) for name, each in features.items()}
    for mask in _masks(features):
        features[mask.name] = replace(mask, role=Mask())
    features = with_bands(features)
    box_lists = find_box_lists(features)
    if box_lists:
        features |= settle_boxes(table, box_lists, Schema(features, table.source).main_image)
    labels = [each for each in _labels(features, has_boxes=bool(box_lists)) if not _has_fractions(table, each)]
    for label in labels:
        features[label.name] = label if label.classes else with_classes(table, label, features, sidecars)
    if labels:
        features[labels[0].name] = replace(features[labels[0].name], role=Label())
    if any(feature.is_image for feature in features.values()):
        for name, feature in features.items():
            if feature.is_unclaimed and feature.named_axis is not None and not names.mentions_box(name):
                features[name] = replace(feature, role=Keypoints())
    return Schema(features, table.source, tuple(each.name for each in box_lists), _box_label(features, box_lists))


def with_image_role(feature: Feature) -> Feature:
    """The feature with the role of an image where its reading gives one, and without it where not."""
    if feature.stack_axes:
        return replace(feature, role=None) if feature.has_pixels else feature
    if feature.chosen_role:
        return replace(feature, role=None) if feature.has_pixels and not feature.can_hold_pixels else feature
    if feature.can_hold_pixels and (feature.is_encoded_image or _is_shaped_like_image(feature)):
        return feature if feature.is_mask else replace(feature, role=Image())
    return replace(feature, role=None) if feature.has_pixels else feature


def _is_shaped_like_image(feature: Feature) -> bool:
    height, width, *channels = feature.reading.shape
    if any(side is not None and side < SHORTEST_SIDE for side in (height, width)):
        return False
    if _is_steps_of_features(feature):
        return False
    if channels:
        return channels[0] is None or channels[0] <= MOST_CHANNELS or feature.chosen_axes == GRID_AXES
    if feature.is_bytes or feature.reading.shape_from:
        return True
    if height is None or width is None:
        return False
    return min(height, width) >= max(SHORTEST_MATRIX_SIDE, max(height, width) / WIDEST_MATRIX)


def _is_steps_of_features(feature: Feature) -> bool:
    """As a spectrogram is: one plane of floats, whose rows are far more than its columns or vary alone."""
    rows, columns, *channels = feature.reading.shape
    if "float" not in feature.reading.dtype or channels not in ([], [1]) or columns is None:
        return False
    if names.is_image(feature.name) or feature.is_meant_as_mask or feature.reading.shape_from:
        return False
    return rows is None or rows > WIDEST_MATRIX * columns


def _masks(features: Features) -> list[Feature]:
    images = [feature for feature in features.values() if feature.is_image]
    has_colour = any(image.reading.shape[2:] == (3,) for image in images)

    def is_named(image: Feature) -> bool:
        # A target may be an image, as in super-resolution; with one channel beside a colour image it is a mask.
        is_grey_target = has_colour and "target" in image.name.lower() and image.reading.shape[2:] in ((), (1,))
        is_cover = names.is_about_cover(image.name) and (image.is_bytes or image.may_be_whole)
        return not image.reading.codec.is_lossy and (names.is_mask(image.name) or is_grey_target or is_cover)

    inferred = [image for image in images if not image.chosen_role]
    masks = [image for image in inferred if is_named(image)]
    if len(masks) == len(images) and not any("mask" in mask.name for mask in masks):
        masks = []  # they would be the masks of nothing
    return masks + [image for image in inferred if image.declared and image.declared.kind == "LabeledImage"]


def _box_label(features: Features, box_lists: tuple[Feature, ...]) -> str:
    """The name of the likeliest label beside the boxes, or of a declared one with an entry for each; else empty."""
    if not box_lists:
        return ""
    first = box_lists[0]
    parent = re.sub(r"[^/]*(/[xy]_?m(in|ax)s?)?$", "", first.name, count=1)
    boxes = first.summary.values["numbers"] * len(box_lists) // 4

    def is_beside(label: Feature) -> bool:
        entries = label.summary.values["numbers"] + label.summary.values["bytes"]
        return label.name.startswith(parent) or (label.chosen_role is not None and entries == boxes)

    return next((label.name for label in _labels(features, has_boxes=True) if is_beside(label)), "")


def _labels(features: Features, has_boxes: bool) -> list[Feature]:
    """Those that hold classes, the likeliest label of the record first."""
    ranks = {name: rank for name, feature in features.items() if (rank := _label_rank(feature)) is not None}
    labels = [features[name] for name in sorted(ranks, key=lambda name: (ranks[name], len(name)))]
    if has_boxes or any(feature.is_image for feature in features.values()):
        return labels
    # Without an image, a list of labels as long as another list has a label a token, and names no class of the record.
    totals = [feature.summary.values["numbers"] for feature in features.values() if feature.parsed]
    per_token = {label.name for label in labels if label.parsed and totals.count(label.summary.values["numbers"]) > 1}
    return [label for label in labels if label.chosen_role or label.name not in per_token]


def _has_fractions(table: Table, label: Feature) -> bool:
    if label.kind != Stored.FLOAT or label.static_shape or label.chosen_role:
        return False
    return bool((Column(table, label.key).numbers % 1).any())


def _label_rank(feature: Feature) -> int | None:
    """Lower for a likelier label; None for a feature that is none."""
    if feature.chosen_role:
        return -1 if feature.is_label else None
    if (feature.role and not feature.is_label) or not feature.can_hold_classes or not feature.summary.count:
        return None
    most = MOST_NAMED_LABELS if names.is_annotation(feature.name) else MOST_LABELS
    if not feature.is_bytes and feature.summary.count[1] > most:
        return None
    if names.is_about_cover(feature.name) and not names.is_label(feature.name):
        return len(names.LABELS)
    if feature.kind == Stored.FLOAT and not feature.static_shape and not names.is_about_class(feature.name):
        return None  # a float `y` or `target` is a quantity, even where it is whole
    rank = names.label_rank(feature.name)
    if rank is None and feature.may_be_unlabelled and not feature.parsed:  # a ClassLabel of TFDS
        return len(names.LABELS)
    return rank
