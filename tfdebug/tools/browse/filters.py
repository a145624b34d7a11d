"""Choosing records: those that pass the filters, in the order asked for."""

from dataclasses import dataclass

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.results import Array
from tfdebug.text import parse_shape, shape_text
from tfdebug.tools.browse.where.fields import FilterFields, GetFindings
from tfdebug.tools.browse.where.syntax import parse_filter, parse_sort
from tfdebug.tools.browse.where.values import FieldValues
from tfdebug.tools.review.checks import run_checks

PAGE_RECORDS = 24


@dataclass(frozen=True)
class Filters:
    feature: str | None = None
    """The feature to draw, and whose shape `shape` is."""
    label: str | None = None
    split: str | None = None
    shape: str | None = None
    where: str = ""
    """Conditions such as `height > 300 and label in (cat, dog)`."""
    sort: str = ""
    """Names such as `label, blurry desc`."""

    @property
    def names(self) -> list[str]:
        """Those that `sort` and `where` use."""
        conditions = expression.conditions() if (expression := parse_filter(self.where)) else ()
        return list(dict.fromkeys([*(name for name, _ in parse_sort(self.sort)), *(each.name for each in conditions)]))


def matching_rows(dataset: Dataset, filters: Filters, findings: GetFindings | None = None) -> Array:
    """In the order of `sort`. `findings` is called only for the name `finding`, in place of the default checks."""

    def choose() -> Array:
        fields = fields_of(dataset, findings)
        rows = np.flatnonzero(_passing(dataset, filters, fields))
        keys = [key for name, descends in parse_sort(filters.sort) for key in _keys(fields[name], rows, descends)]
        return rows[np.lexsort(keys[::-1])] if keys else rows

    if any(name.lower() == "finding" for name in filters.names):  # thresholds and decisions change them
        return choose()
    return dataset.remember(filters, choose)


def fields_of(dataset: Dataset, findings: GetFindings | None = None) -> FilterFields:
    return FilterFields(dataset, findings or (lambda: run_checks(dataset)))


def needs_pixels(dataset: Dataset, filters: Filters) -> bool:
    """Whether the filters name a score or a finding. Raises `TfdebugError` for a name that is unknown."""
    fields = fields_of(dataset)
    return any([fields.needs_pixels(name) for name in filters.names])  # noqa: C419


def common_shapes(dataset: Dataset, feature: str, most: int = 200) -> list[str]:
    shapes, _, counts = dataset.distinct_shapes(feature)
    commonest = shapes[np.argsort(-counts, kind="stable")[:most]].tolist()
    return [shape_text(shape) for shape in commonest if -1 not in shape]


def _passing(dataset: Dataset, filters: Filters, fields: FilterFields) -> Array:
    passing = np.ones(dataset.records, bool)
    for categories, name in ((dataset.labels, filters.label), (dataset.splits, filters.split)):
        if categories and name is not None:
            code = categories.names.index(name) if name in categories.names else -1
            passing &= np.bincount(categories.rows[categories.codes == code], minlength=dataset.records) > 0
    if filters.shape and filters.feature:
        shapes = dataset.shapes(filters.feature)
        wanted = parse_shape(filters.shape)
        passing &= len(wanted) <= shapes.shape[1]
        for axis, size in zip(shapes.T, wanted, strict=False):
            if size is not None:
                passing &= axis == size
    if expression := parse_filter(filters.where):
        passing &= expression.passing(lambda condition: fields[condition.name].passing(condition, dataset.records))
    return passing


def _keys(values: FieldValues, rows: Array, descends: bool) -> list[Array]:
    """The keys that sort `rows` by each one's first value, with those that have none at the end."""
    if not len(values.rows):
        return []
    places = np.searchsorted(values.rows, rows).clip(max=len(values.rows) - 1)
    is_missing = values.rows[places] != rows
    ranks = np.where(is_missing, 0, values.ranks()[places])
    if descends:
        ranks = -ranks if ranks.dtype.kind == "f" else ~ranks
    return [is_missing, ranks] if is_missing.any() else [ranks]
