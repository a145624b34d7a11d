"""How far the numbers of each record reach, wherever they were measured: in the table, the pixel pass, or here."""

import contextlib
from typing import NamedTuple

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.table.fetch import stream_records
from tfdebug.table.no_data import no_data_in


class Extents(NamedTuple):
    """An entry for each record. Where nothing was measured, `low` and `high` are equal or NaN."""

    low: Array
    high: Array
    no_data: Array
    non_finite: Array


def is_measured(dataset: Dataset, feature: Feature) -> bool:
    """The table does not look inside bytes, so those wait for a full scan."""
    if not feature.is_bytes:
        return bool(feature.summary.number)
    if feature.reading.codec.is_audio:
        return False
    dtype = feature.reading.dtype
    is_float = "float" in dtype or "complex" in dtype
    is_wide = dtype not in ("uint8", "bool", "string")
    return dataset.pixels_measured and (is_float or (is_wide and (feature.has_pixels or feature.is_stack)))


def extents_of(dataset: Dataset, feature: Feature) -> Extents:
    if not feature.is_bytes:
        column = dataset.column(feature.name)
        found = Extents(*(column[name] for name in Extents._fields))
        if feature.static_shape or feature.summary.count != (1, 1):
            return found
        numbers = np.where(found.no_data, np.nan, column.first_numbers())  # the table keeps no range of one number
        return found._replace(low=numbers, high=numbers)
    known: dict[str, Extents] = dataset.remember("extents", dict)
    if feature.name not in known:
        is_decoded = feature.name in dataset.pixels and "complex" not in feature.reading.dtype
        known[feature.name] = (_of_images if is_decoded else _of_tensors)(dataset, feature)
    return known[feature.name]


def _unmeasured(records: int) -> Extents:
    return Extents(*np.full((2, records), np.nan), *np.zeros((2, records), np.int64))


def _of_images(dataset: Dataset, feature: Feature) -> Extents:
    found = _unmeasured(dataset.records)
    rows = dataset.image_rows(feature.name)
    measures = dataset.pixels[feature.name].values
    np.fmin.at(found.low, rows, measures["lowest"])
    np.fmax.at(found.high, rows, measures["highest"])
    np.add.at(found.no_data, rows, measures["no_data"])
    np.add.at(found.non_finite, rows, measures["non_finite"])
    return found


def _of_tensors(dataset: Dataset, feature: Feature) -> Extents:
    found = _unmeasured(dataset.records)
    for record in stream_records(dataset.table, np.flatnonzero(dataset.column(feature.name)["count"])):
        with contextlib.suppress(TfdebugError):  # a value of the wrong size is a size_mismatch
            for array in decode_feature(record, feature):
                _add(found, record.row, np.abs(array) if array.dtype.kind == "c" else array)
    return found


def _add(found: Extents, row: int, array: Array) -> None:
    if not (is_finite := np.isfinite(array)).all():
        found.non_finite[row] += np.count_nonzero(~is_finite)
        array = array[is_finite]
    if (is_marked := no_data_in(array)) is not None:
        found.no_data[row] += np.count_nonzero(is_marked)
        array = array[~is_marked]
    if array.size:
        found.low[row] = min(float(array.min()), found.low[row])
        found.high[row] = max(float(array.max()), found.high[row])
