"""What a new label means for a record's stored values, and where it has no meaning."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Stored
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.categories import Categories, categories, names_of_classes
from tfdebug.schema.feature import Feature
from tfdebug.text import one_of

TWIN_AGREEMENT = 0.8
"""With this share of the records following the label one to one, a feature is the label spelt another way."""
NewValues = dict[str, Any]
"""By feature: a text, a number, or a one-hot list."""


def refusal(dataset: Dataset) -> str | None:
    """Why these records cannot be relabelled."""
    label = dataset.schema.label
    if label is None or dataset.labels is None:
        return 'no feature is the label. If one is, say so with --read-as "NAME=role=label"'
    if label.is_per_object or label.name == dataset.schema.box_label:
        return f"{label.name} has a class for each box, and none for the record. Edit the boxes in a labelling tool"
    if label.key.sequence or (np.diff(dataset.labels.rows) == 0).any():
        return f"a record has several values of {label.name}, so one new label would not say which it replaces"
    return None


def class_names(dataset: Dataset) -> list[str]:
    """The labels that a record may be given. Empty where there is a `refusal`."""
    return [] if refusal(dataset) else list(_classes(dataset))


def class_named(dataset: Dataset, text: str) -> str:
    """The name of a class, given that or its number. Raises `TfdebugError` where there is none."""
    if why := refusal(dataset):
        raise TfdebugError(f"These records cannot be relabelled: {why}.")
    classes = _classes(dataset)
    numbered = (name for name, value in classes.items() if str(value) == text and text not in classes)
    return one_of(next(numbered, text), classes, "class of this dataset")


def new_values(dataset: Dataset, new_labels: Mapping[int, str]) -> dict[int, NewValues]:
    """By row, what to store in the label and in its twins, such as `class/text`. Rows that have it are left out."""
    label = dataset.schema.label
    named = {text: class_named(dataset, text) for text in set(new_labels.values())}
    if not named or label is None or dataset.labels is None:
        return {}
    twins = list(_twins(dataset, dataset.labels))
    values = {}
    for text, name in named.items():
        values[text] = {label.name: _stored(label, _classes(dataset)[name])}
        for twin, by_class in twins:
            if name not in by_class:
                raise TfdebugError(f"No record is of the class {name}, so its {twin.name} is not known.")
            values[text][twin.name] = _stored(twin, by_class[name])
    return {row: values[text] for row, text in new_labels.items() if dataset.labels.of(row) != [named[text]]}


def final_labels(dataset: Dataset, new_labels: Mapping[int, str]) -> Categories | None:
    """`dataset.labels` once these are applied. The present classes keep their codes."""
    if not new_labels or (labels := dataset.labels) is None:
        return dataset.labels
    named = {text: class_named(dataset, text) for text in set(new_labels.values())}
    codes = {name: code for code, name in enumerate(dict.fromkeys([*labels.names, *sorted(named.values())]))}
    final = labels.first(dataset.records)
    final[list(new_labels)] = [codes[named[text]] for text in new_labels.values()]
    return Categories(labels.feature, list(codes), final[final >= 0], np.flatnonzero(final >= 0))


def _classes(dataset: Dataset) -> dict[str, int | str]:
    label = dataset.schema.label
    assert label
    return dataset.remember("classes", lambda: _values_by_name(dataset, label))


def _values_by_name(dataset: Dataset, feature: Feature) -> dict[str, int | str]:
    """The valid classes, named as `categories` names them, each with its text or its number."""
    if feature.is_bytes:
        return {text: text for text in sorted(feature.summary.vocabulary or ()) if text}
    numbers = set(feature.classes)
    if feature.is_one_hot:
        numbers = set(range(feature.static_shape[0] or 0))
    elif not feature.classes_from:
        present = np.unique(dataset.numbers(feature.name).values).astype(np.int64).tolist()
        numbers |= {number for number in present if number >= 0 or present == [-1, 1]}
    ordered = sorted(numbers)
    return dict(zip(names_of_classes(feature, ordered), ordered, strict=True))


def _stored(feature: Feature, value: int | str) -> Any:
    if isinstance(value, str):
        return value
    number = float if feature.kind == Stored.FLOAT else int
    if feature.is_one_hot:
        return [number(place == value) for place in range(feature.static_shape[0] or 0)]
    return number(value)


def _twins(dataset: Dataset, labels: Categories) -> Iterator[tuple[Feature, dict[str, int | str]]]:
    """The features that say the label again, each with its value for each class."""
    classes = _classes(dataset)
    codes = labels.first(dataset.records)
    is_valid = np.array([*(name in classes for name in labels.names), False])[codes]
    for feature in dataset.features.values():
        if feature.is_label or feature.key.sequence or not feature.can_hold_classes:
            continue
        if not names.is_about_class(feature.name):
            continue
        own = categories(dataset.table, feature)
        own_codes = own.first(dataset.records)
        have_both = is_valid & (own_codes >= 0)
        if (np.diff(own.rows) == 0).any() or not (pairs := _one_to_one(codes[have_both], own_codes[have_both])):
            continue
        values = _values_by_name(dataset, feature)
        spelt = {labels.names[code]: own.names[other] for code, other in pairs.items()}
        if feature.is_bytes and all(name == text for name, text in spelt.items()):
            yield feature, {name: name for name in classes}
        else:
            yield feature, {name: values[text] for name, text in spelt.items() if text in values}


def _one_to_one(left: Array, right: Array) -> dict[int, int]:
    """For each code on the left, its usual one on the right. Empty unless those differ, and most records agree."""
    pairs, counts = np.unique(left.astype(np.int64) << 32 | right, return_counts=True)
    order = np.argsort(counts, kind="stable")
    usual = {
        pair >> 32: (pair & 0xFFFFFFFF, count) for pair, count in zip(pairs[order].tolist(), counts[order], strict=True)
    }
    partners = {code: other for code, (other, _) in usual.items()}
    agreeing = sum(count for _, count in usual.values())
    return partners if len(set(partners.values())) == len(partners) and agreeing >= TWIN_AGREEMENT * len(left) else {}
