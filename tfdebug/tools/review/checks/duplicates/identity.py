"""What makes two records the same example: their content, without the names and labels that they were given."""

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.cells import Payload
from tfdebug.results import Array, once_each
from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.tools.review.checks.check import is_essential
from tfdebug.tools.review.checks.duplicates.groups import in_company, leaders_of

DISTINCTIVE_BYTES = 128
"""Shorter records, such as the rows of a table, can be equal by chance."""
LEAST_BYTES = 32
"""With less than this besides ids and labels, those are part of what a record is."""
SCRAMBLE, ABSENT = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
"""An odd multiplier, and the key of no value: any that a real one is unlikely to have."""


def subject_of(dataset: Dataset) -> Feature | None:
    """The feature that an example is. Without one, its features together are."""
    main = dataset.main_feature
    if main is None or main.is_image:
        return main
    others = [feature for feature in dataset.features.values() if feature != main and not feature.is_label]
    is_blob = not _is_plain_text(main) and main.stored_bytes >= DISTINCTIVE_BYTES * dataset.records
    is_bulk = is_blob and all(10 * other.stored_bytes < main.stored_bytes for other in others)
    return main if main.is_bytes and (is_bulk or not others) else None


def is_distinctive(dataset: Dataset, subject: Feature | None) -> bool:
    is_image = subject is not None and subject.is_image and not subject.parsed
    return is_image or _holds(dataset, list(dataset.features.values()), DISTINCTIVE_BYTES)


def same_subject(dataset: Dataset, subject: Feature | None) -> Array:
    """The leaders of the records whose subject is equal."""
    if subject:
        is_filled = dataset.column(subject.name)["count"] > 0
        if subject.is_bytes and subject.summary.empty_values:
            column = dataset.column(subject.name)
            is_filled = np.bincount(column.value_rows, column["length"], dataset.records) > 0
        return leaders_of(np.where(is_filled, _keys(dataset, subject), _whole_keys(dataset)))
    inputs = [f for f in dataset.features.values() if not f.is_label and not _is_identifier(dataset, f)]
    if len(inputs) == len(dataset.features) or not _holds(dataset, inputs, LEAST_BYTES):
        return same_record(dataset)
    # Records that hold none of the inputs share nothing.
    inputs.sort(key=lambda feature: -feature.stored_bytes)
    is_filled = dataset.column(inputs[0].name)["count"] > 0
    leaders = leaders_of(np.where(is_filled, _keys(dataset, inputs[0]), _whole_keys(dataset)))
    return told_apart(dataset, leaders, inputs[1:])


def same_record(dataset: Dataset) -> Array:
    return dataset.remember("same record", lambda: leaders_of(_whole_keys(dataset)))


def companions(dataset: Dataset, subject: Feature) -> list[Feature]:
    """The other inputs, such as the second image of a pair, or a question about the first."""
    others = (feature for feature in dataset.features.values() if feature != subject and feature.summary.filled)
    return [feature for feature in others if feature.is_image or _is_input(dataset, feature)]


def is_target(feature: Feature) -> bool:
    """Whether it is to be learned of an example, besides its class: boxes, masks, keypoints or a number."""
    if feature.is_box or feature.is_mask or feature.is_keypoints:
        return True
    # A class's name differs wherever the label does, and would keep two labels from being compared.
    spells_out_label = _is_plain_text(feature) and names.is_about_class(feature.name)
    return names.is_target(feature.name) and not feature.is_label and not spells_out_label


def _is_plain_text(feature: Feature) -> bool:
    return feature.reading.codec.is_text and not feature.reading.wrappers


def told_apart(dataset: Dataset, leaders: Array, features: list[Feature]) -> Array:
    """The sets, split wherever one of the features differs."""
    if not features or not len(rows := in_company(leaders)):
        return leaders
    keys = leaders[rows].astype(np.uint64)
    leaders = leaders.copy()
    for feature in features:
        keys = (keys ^ keys >> np.uint64(32)) * SCRAMBLE + _keys(dataset, feature)[rows]
    leaders[rows] = rows[leaders_of(keys)]
    return leaders


def _holds(dataset: Dataset, features: list[Feature], size: int) -> bool:
    return sum(feature.stored_bytes for feature in features) >= size * dataset.records


def _is_input(dataset: Dataset, feature: Feature) -> bool:
    if is_essential(feature) or names.is_annotation(feature.name) or _is_identifier(dataset, feature):
        return False
    least_bytes = 16 if feature.is_bytes else 32
    return names.is_prose(feature.name) or feature.stored_bytes >= least_bytes * feature.summary.filled


def _is_identifier(dataset: Dataset, feature: Feature) -> bool:
    """An id names the record. One that recurs, such as `user_id`, is data."""
    if (feature.summary.count or (1, 1))[1] > 1 or feature.role:
        return False
    if names.is_id_of_something_else(feature.name):
        values = stored_keys(dataset, feature)[:: dataset.records // 100_000 + 1]
        return len(once_each(values)) >= 0.9 * len(values)
    return names.is_id(feature.name) or (feature.is_bytes and names.is_file_or_key(feature.name))


def _whole_keys(dataset: Dataset) -> Array:
    is_example = dataset.table.payload != Payload.OTHER
    return np.where(is_example, dataset.table.content, np.arange(dataset.records, dtype=np.uint64))


def _keys(dataset: Dataset, feature: Feature) -> Array:
    """One for each record. By decoded pixels where there are any, so that the file format does not count."""
    measures = dataset.pixels.get(feature.name)
    if measures is None or not feature.is_bytes:
        return stored_keys(dataset, feature)
    height, width, _ = dataset.image_shapes(feature.name).astype(np.int64).T
    decoded = (measures.values["digest"] + (height << 32) + width).view(np.uint64)
    digests = np.where(measures.values["decoded"], decoded, dataset.column(feature.name)["digest"])
    return _in_order(dataset.records, dataset.image_rows(feature.name), digests)


def stored_keys(dataset: Dataset, feature: Feature) -> Array:
    column = dataset.column(feature.name)
    if feature.is_bytes:
        return _in_order(dataset.records, column.value_rows, column["digest"])
    if feature.summary.count == (1, 1) and feature.summary.values["numbers"] == len(column.numbers) == dataset.records:
        return column.numbers.view(np.uint64)
    single = np.where(column["count"] == 1, column.first_numbers().view(np.uint64), ABSENT)
    return np.where(column["count"] > 1, column["list_digest"], single)


def _in_order(records: int, rows: Array, values: Array) -> Array:
    """Each record's values folded into one key, weighted by their place in the record."""
    keys = np.zeros(records, np.uint64)
    places = np.arange(len(rows)) - np.searchsorted(rows, rows) if (rows[1:] == rows[:-1]).any() else np.zeros(1, int)
    np.add.at(keys, rows, values * (2 * places + 1).astype(np.uint64))
    return keys
