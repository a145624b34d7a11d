"""The record table as a pandas DataFrame. Only `Dataset.to_pandas` imports this, since pandas is slow to import."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfdebug.results import Array, once_each
from tfdebug.schema.categories import Categories
from tfdebug.schema.content.scores import Scores
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import record_shapes
from tfdebug.table.column import Column
from tfdebug.table.ids import record_ids
from tfdebug.table.table import Table


def record_frame(
    table: Table, features: Iterable[Feature], classes: Mapping[str, Categories | None], scores: Mapping[str, Scores]
) -> pd.DataFrame:
    """`classes` is by the name of its column, and `scores` by feature."""
    place = table.location_columns()
    columns: dict[str, Any] = {
        "id": record_ids(table),
        "file": _texts([file.path for file in table.source.files], table.file),
        "record": _sizes(place["record"]),
        "offset": _sizes(place["offset"]),
        **{name: _classes(categories, table.rows) for name, categories in classes.items()},
    }
    for feature in features:
        for name, values in _feature_columns(table, feature, scores.get(feature.name, {})):
            while name in columns:
                name += ".value"
            columns[name] = values
    return pd.DataFrame(columns, pd.Index(place["number"], name="number"))


def _feature_columns(table: Table, feature: Feature, scores: Scores) -> Iterator[tuple[str, Any]]:
    column = Column(table, feature.key)
    if feature.static_shape:
        for axis, sizes in zip(_axis_names(feature), record_shapes(table, feature).T, strict=True):
            yield f"{feature.name}.{axis}", _sizes(sizes)
    elif not feature.is_bytes and feature.summary.filled:
        yield feature.name, _numbers(column)
    elif feature.reading.codec.is_text and feature.summary.vocabulary:
        texts, codes = column.text_codes()
        yield feature.name, _texts(texts, column.per_record(codes, column.value_rows))
    if feature.is_one_image:
        for code, values in scores.items():
            by_record = column.per_record(values, column.value_rows, np.nan) if feature.is_bytes else values
            yield f"{feature.name}.{code}", by_record


def _axis_names(feature: Feature) -> Sequence[str]:
    if feature.is_spatial:
        return [f"{axis}s" if axis in ("frame", "channel") else axis for axis in feature.axes]
    return ["length"] if len(feature.static_shape) == 1 else [f"axis{n}" for n in range(len(feature.static_shape))]


def _sizes(values: Array) -> Any:
    return pd.arrays.IntegerArray(values.astype(np.int64), values < 0)


def _numbers(column: Column) -> Any:
    if column.numbers.dtype.kind == "f":
        return column.first_numbers(np.nan)
    is_missing = np.bincount(column.number_rows, minlength=column.table.rows) == 0
    return pd.arrays.IntegerArray(np.array(column.first_numbers()), is_missing)


def _texts(texts: Sequence[str], codes: Array) -> Any:
    """A code of -1 is a missing value. The texts stay objects, since a file's name need not be valid UTF-8."""
    places, distinct = pd.factorize(np.array(texts, object))
    return pd.Categorical.from_codes(np.append(places, -1)[codes], pd.Index(distinct, dtype=object))


def _classes(categories: Categories | None, records: int) -> Any:
    """Each record's class, or its several classes joined by commas."""
    if categories is None or not len(categories.rows):
        return _texts([], np.full(records, -1))
    if np.diff(categories.rows).all():
        return _texts(categories.names, categories.first(records))
    # A sum of random numbers stands for each set of classes, so that a set is spelled out once and not once a record.
    count = len(categories.names)
    rows, codes = np.divmod(once_each(categories.rows * count + categories.codes), count)
    sums = np.zeros(records, np.uint64)
    np.add.at(sums, rows, np.random.default_rng(0).integers(1, 1 << 63, count, np.uint64)[codes])
    _, members, which = np.unique(sums, return_index=True, return_inverse=True)
    once = Categories(categories.feature, categories.names, codes, rows)
    return _texts([", ".join(once.of(row)) for row in members.tolist()], np.where(sums > 0, which, -1))
