"""Choosing records: filters over the table, and one page of those that pass."""

import math
import re
from dataclasses import dataclass
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Record
from tfdebug.results import Array
from tfdebug.text import parse_shape, shape_text

PAGE_RECORDS = 24
SIDES = ("height", "width", "channels")
OPERATORS = {"<=": le, ">=": ge, "!=": ne, "==": eq, "=": eq, "<": lt, ">": gt}
CONDITION = re.compile(rf"\s*(.+?)\s*({'|'.join(OPERATORS)})\s*(.*?)\s*")


@dataclass(frozen=True)
class Filters:
    feature: str | None = None
    """The feature to draw, and whose shape `shape` is."""
    label: str | None = None
    split: str | None = None
    shape: str | None = None
    where: str = ""
    """Conditions such as `height > 300 and format = png`."""


class RecordPage(NamedTuple):
    matching: int
    page: int
    pages: int
    filters: Filters
    dataset: Dataset
    records: list[Record]


def browse(dataset: Dataset, filters: Filters, page: int = 1) -> RecordPage:
    rows = matching_rows(dataset, filters)
    pages = page_count(dataset, filters)
    page = min(max(page, 1), pages)
    records = dataset.read(rows[(page - 1) * PAGE_RECORDS : page * PAGE_RECORDS])
    return RecordPage(len(rows), page, pages, filters, dataset, records)


def matching_rows(dataset: Dataset, filters: Filters) -> Array:
    return dataset.remember(filters, lambda: np.flatnonzero(_passing(dataset, filters)))


def page_count(dataset: Dataset, filters: Filters) -> int:
    return max(1, math.ceil(len(matching_rows(dataset, filters)) / PAGE_RECORDS))


def common_shapes(dataset: Dataset, feature: str, most: int = 200) -> list[str]:
    shapes, _, counts = dataset.distinct_shapes(feature)
    commonest = shapes[np.argsort(-counts, kind="stable")[:most]].tolist()
    return [shape_text(shape) for shape in commonest if -1 not in shape]


def _passing(dataset: Dataset, filters: Filters) -> Array:
    passing = np.ones(dataset.records, bool)
    for categories, name in ((dataset.labels, filters.label), (dataset.splits, filters.split)):
        if categories and name is not None:
            code = categories.names.index(name) if name in categories.names else -1
            passing &= _any_in_record(dataset, categories.rows, categories.codes == code)
    if filters.shape and filters.feature:
        shapes = dataset.shapes(filters.feature)
        wanted = parse_shape(filters.shape)
        passing &= len(wanted) <= shapes.shape[1]
        for axis, size in zip(shapes.T, wanted, strict=False):
            if size is not None:
                passing &= axis == size
    for condition in filter(str.strip, re.split(r"\s+and\s+(?=[^=<>]+[=<>])", filters.where)):
        passing &= _satisfying(dataset, condition)
    return passing


def _satisfying(dataset: Dataset, condition: str) -> Array:
    """A record with several values passes if any of them does."""
    if not (match := CONDITION.fullmatch(condition)):
        raise TfdebugError(f"{condition!r} is not a condition. Write it as: height > 300")
    name = match[1].strip("'\"`")
    compare = OPERATORS[match[2]]
    text = match[3].strip("'\"")
    if name not in dataset.features and (measured := _measured(dataset, name)):
        values, rows = measured
        return _any_in_record(dataset, rows, compare(values, _number(name, text)) & (values >= 0))
    feature = dataset.feature(name)
    column = dataset.column(name)
    if feature.is_bytes:
        if compare not in (eq, ne):
            raise TfdebugError(f"{name} is not a number, so it can only be compared with = or !=.")
        return _any_in_record(dataset, column.value_rows, compare(column.equals_text(text), True))
    is_annotation = bool(feature.role and not feature.has_pixels) or feature.describes_objects
    if len(column.numbers) < column.summary.values["numbers"] and not is_annotation:
        raise TfdebugError(f"{name} holds long or mixed lists, which cannot be filtered on.")
    number = _number(name, text)
    numbers, rows = dataset.numbers(name)
    if feature.reading.dtype == "float32":  # compared at the stored precision, a float32 0.1 equals 0.1
        numbers = numbers.astype(np.float32)
    passes = compare(np.isnan(numbers), True) if math.isnan(number) else compare(numbers, number)
    return _any_in_record(dataset, rows, passes)


def _number(name: str, text: str) -> float:
    try:
        return int(text) if re.fullmatch(r"[+-]?\d+", text) else float(text)
    except ValueError:
        raise TfdebugError(f"{name} holds numbers, and {text!r} is not one.") from None


def _measured(dataset: Dataset, name: str) -> tuple[Array, Array] | None:
    """A side or a score of each image, and its row. `image.height` names a feature, and `height` means the main one."""
    owner, _, measure = name.rpartition(".")
    feature = dataset.features.get(owner) if owner else dataset.schema.main_image
    if not feature or not feature.has_pixels:
        return None
    measures = dict(zip(SIDES, dataset.image_shapes(feature.name).T, strict=True))
    measures |= dataset.scores(feature.name) if feature.name in dataset.pixels else {}
    return (measures[measure], dataset.image_rows(feature.name)) if measure in measures else None


def _any_in_record(dataset: Dataset, rows: Array, passes: Array) -> Array:
    found = np.zeros(dataset.records, bool)
    found[rows[passes]] = True
    return found
