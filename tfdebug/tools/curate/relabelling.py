"""What a new label means for a record's stored values, and where it has no meaning."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.base import NewValues
from tfdebug.formats.cells import Stored
from tfdebug.formats.grouping import one_to_one
from tfdebug.labels.joining.format import joined_features
from tfdebug.schema import names
from tfdebug.schema.categories import Categories, categories, names_of_classes
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import distinct
from tfdebug.text import one_of


def refusal(dataset: Dataset) -> str | None:
    """Why these records cannot be relabelled."""
    label = dataset.schema.label
    if label is None or dataset.labels is None:
        return 'no feature is the label. If one is, say so with --read-as "NAME=role=label"'
    if label.is_per_object or label.name == dataset.schema.box_label:
        return f"{label.name} has a class for each box, and none for the record. Edit the boxes in a labelling tool"
    if label.key.sequence or _has_several(dataset.labels):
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


def pending_labels(dataset: Dataset, new_labels: Mapping[int, str]) -> dict[int, str]:
    """Those that the records do not have yet."""
    if not new_labels or (labels := dataset.labels) is None:
        return dict(new_labels)
    present = labels.first(dataset.records)[list(new_labels)].tolist()
    pairs = zip(new_labels.items(), present, strict=True)
    return {row: name for (row, name), code in pairs if code < 0 or labels.names[code] != name}


def new_values(dataset: Dataset, new_labels: Mapping[int, str]) -> dict[int, NewValues]:
    """By row, what to store in the label and in its twins, such as `class/text`. Rows that have it are left out."""
    named = {text: class_named(dataset, text) for text in set(new_labels.values())}
    pending = pending_labels(dataset, {row: named[text] for row, text in new_labels.items()})
    if not pending or (label := dataset.schema.label) is None or dataset.labels is None:
        return {}
    values: dict[str, NewValues] = {name: {} for name in pending.values()}
    for feature, by_class in [(label, _classes(dataset)), *_twins(dataset, label, dataset.labels)]:
        for name, own in values.items():
            if name not in by_class:
                raise TfdebugError(f"No record is of the class {name}, so its {feature.name} is not known.")
            own[feature.name] = _stored(feature, by_class[name])
    return {row: values[name] for row, name in pending.items()}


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


def _twins(dataset: Dataset, label: Feature, labels: Categories) -> Iterator[tuple[Feature, dict[str, int | str]]]:
    """The features that say the label again in another form, each with its value for each class.

    One of the same form, such as `noisy_label`, is another opinion however well it agrees.
    """
    classes = _classes(dataset)
    codes = labels.first(dataset.records)
    is_valid = np.array([*(name in classes for name in labels.names), False])[codes]
    for feature in dataset.features.values():
        is_other_form = _form(dataset, feature) != _form(dataset, label)
        if not (is_other_form and feature.can_hold_classes and names.is_about_class(feature.name)):
            continue
        own = categories(dataset.table, feature)
        if feature.key.sequence or _has_several(own):
            continue
        rows = own.rows[is_valid[own.rows]]
        pairs, _, counts = distinct(np.column_stack([codes[rows], own.codes[is_valid[own.rows]]]))
        named = [(labels.names[code], own.names[other]) for code, other in pairs.tolist()]
        if not (spelt := one_to_one(dict(zip(named, counts.tolist(), strict=True)))):
            continue
        if feature.is_bytes and all(name == text for name, text in spelt.items()):
            yield feature, {name: name for name in classes}
        else:
            values = _values_by_name(dataset, feature)
            yield feature, {name: values[text] for name, text in spelt.items() if text in values}


def _form(dataset: Dataset, feature: Feature) -> tuple[bool, bool]:
    """Whether it is stored as text, and as a one-hot list. A table's texts are numbered as they are read."""
    joined = joined_features(dataset.source).get(feature.name)
    return feature.is_bytes or bool(joined and joined.is_numbered), feature.is_one_hot


def _has_several(labels: Categories) -> bool:
    return bool((np.diff(labels.rows) == 0).any())
