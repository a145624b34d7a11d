"""Which class, or which split, each record is in, and what the classes are called."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfdebug.labels.sidecars import Sidecars
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import distinct
from tfdebug.table.column import Column
from tfdebug.table.long_lists import all_numbers
from tfdebug.table.table import Table

MOST_CLASSES = 1 << 20
"""Labels below this are counted in an array with a place for each. Larger ones are ids."""


@dataclass(frozen=True)
class Categories:
    """Classes, or splits. A record may have any number of entries."""

    feature: str
    names: list[str]
    codes: Array
    """Each entry's index into `names`."""
    rows: Array
    """Each entry's record, in ascending order."""

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.names))

    def first(self, records: int) -> Array:
        """Each record's first code; -1 where it has none."""
        codes = np.full(records, -1, np.int32)
        is_first = np.diff(self.rows, prepend=-1) > 0
        codes[self.rows[is_first]] = self.codes[is_first]
        return codes

    def of(self, row: int) -> list[str]:
        return [self.names[code] for code in self.codes[slice(*np.searchsorted(self.rows, [row, row + 1]))]]

    def caption(self, row: int) -> str:
        """A record's classes in a few words. A bare number could be taken for anything, so it is called a label."""
        names = list(dict.fromkeys(self.of(row)))
        if len(names) > 2:
            return f"{len(names)} classes"
        return ", ".join(f"label {name}" if name.lstrip("-").isdigit() else name for name in names)


def categories(table: Table, feature: Feature) -> Categories:
    """The classes that a label feature holds: texts, whole numbers, or the places of the ones in a one-hot list."""
    if feature.is_bytes:
        column = Column(table, feature.key)
        return Categories(feature.name, *column.text_codes(), column.value_rows)
    numbers, rows = all_numbers(table, feature.key)
    if feature.is_one_hot and len(numbers) == (width := feature.static_shape[0] or 0) * table.rows:
        rows, numbers = np.nonzero(numbers.reshape(-1, width) >= 0.5)
    numbers = numbers.astype(np.int64, copy=False)
    if len(numbers) and numbers.min() >= 0 and numbers.max() < MOST_CLASSES:
        present = np.bincount(numbers) > 0
        values = np.flatnonzero(present)
        codes = (present.cumsum() - 1)[numbers]
    else:
        values, codes = np.unique(numbers, return_inverse=True)
    return Categories(feature.name, names_of_classes(feature, values.tolist()), codes, rows)


def names_of_classes(feature: Feature, values: list[int]) -> list[str]:
    """A different name for each of a label's values."""
    names = [feature.classes.get(value, str(value)) for value in values]
    # A folder's name need not be valid UTF-8, and a widget cannot show one that is not.
    names = [name.encode(errors="backslashreplace").decode() for name in names]
    if len(set(names)) < len(names):
        names = [f"{name} ({value})" for name, value in zip(names, values, strict=True)]
    return names


def splits(table: Table) -> Categories | None:
    """Each record's split; None where no file or folder names one."""
    files = table.source.files
    names = sorted({file.split for file in files})
    if not any(names):
        return None
    codes = np.repeat(np.array([names.index(file.split) for file in files], np.int16), table.file_rows)
    return Categories("split", [name or "(none)" for name in names], codes, np.arange(table.rows))


def with_classes(table: Table, feature: Feature, features: dict[str, Feature], sidecars: Sidecars) -> Feature:
    """The label with its names: from folders, a label list or map, features.json, or the text stored beside it."""
    if table.source.classes:
        return replace(feature, classes=dict(enumerate(table.source.classes)), classes_from="the folder names")
    if feature.is_bytes:
        return feature
    lists = sidecars.class_lists.get(feature.name.replace("-", "/"))
    if not lists and (feature.is_per_object or not any("object" in name and "label" in name for name in features)):
        lists = sidecars.class_lists.get("")
    if lists:
        # Of several, the shortest that covers the most labels.
        used = set(np.unique(all_numbers(table, feature.key).values).tolist()) if len(lists) > 1 else set()
        path, classes = min(lists, key=lambda listed: (len(used - listed[1].keys()), len(listed[1])))
        return replace(feature, classes=classes, classes_from=path)
    if feature.declared and 0 < feature.declared.classes < MOST_CLASSES:
        numbered = {label: str(label) for label in range(feature.declared.classes)}
        return replace(feature, classes=numbered, classes_from="features.json")
    stem = re.sub(r"(labels?|ids?)$", "", feature.name)
    for name in (f"{stem}text", f"{stem}name", f"{feature.name}_text", f"{feature.name}_name", f"{stem}class_name"):
        if name in features and features[name].is_bytes and features[name].summary.vocabulary:
            return replace(feature, classes=_paired_names(table, feature, Column(table, features[name].key)))
    return feature


def _paired_names(table: Table, label: Feature, texts: Column) -> dict[int, str]:
    """Empty unless each label always comes with the same text."""
    numbers, rows = all_numbers(table, label.key)
    if not np.array_equal(rows, texts.value_rows):
        return {}
    vocabulary, codes = texts.text_codes()
    pairs = distinct(np.stack([numbers.clip(-(1 << 31), 1 << 31), codes], axis=1)).shapes.tolist()
    classes = {number: vocabulary[code] for number, code in pairs if vocabulary[code]}
    return classes if len({number for number, _ in pairs}) == len(pairs) else {}
