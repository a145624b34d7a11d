"""A stable id for each record, so that what is known of one can be found again in another copy of the dataset.

Decisions files hold these ids, so they must be the same in every release. Tests pin them for each format.
"""

from collections.abc import Iterable

import numpy as np

from tfdebug.formats.cells import Key, Stored
from tfdebug.results import Array
from tfdebug.table.column import Column
from tfdebug.table.measure import mix
from tfdebug.table.table import Table


def record_ids(table: Table) -> Array:
    """A uint64 for each record, from its features and their values alone. Equal records share one.

    The file's name, place, sharding and compression do not count, nor does the order of the keys.
    An image file's id is from its bytes, whichever class folder it lies in and whatever label files say of it.
    A row of arrays has its id from all but the labels, and not from their names, which follow those of the files.
    """
    keys = table.source.format.content_keys(list(table.summaries))
    return table.content if keys is None else ids_from(table, keys)


def ids_from(table: Table, keys: Iterable[Key]) -> Array:
    """A uint64 for each record, from the values of these features in this order. 0 where it has none of them."""
    ids = np.zeros(table.rows, np.uint64)
    for column in (Column(table, key) for key in keys if key in table.summaries):
        ids = np.where(column["count"] > 0, mix(ids) + _digests(column), ids)
    return ids


def _digests(column: Column) -> Array:
    """One for each record. A single value stands for itself."""
    if column.summary.kind != Stored.BYTES:
        return np.where(column["count"] > 1, column["list_digest"], column.first_numbers().view(np.uint64))
    rows = column.value_rows
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    digests = np.zeros(column.table.rows, np.uint64)
    np.add.at(digests, rows, column["digest"] * (2 * places + 1).astype(np.uint64))
    return digests
