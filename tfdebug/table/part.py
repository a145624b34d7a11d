"""A run of rows of the record table, in memory or as Parquet."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tfdebug.codecs.codec import MOST_DIMENSIONS
from tfdebug.formats.cells import Key, Stored
from tfdebug.results import Array
from tfdebug.table.summary import Summary, from_json, merge

Name = tuple[Key | None, str]
"""A column: its feature, or None for the record itself, and its attribute."""


class Attribute(NamedTuple):
    dtype: type[np.generic]
    per: str = "record"
    """What has an entry: each `record`, or each of the `bytes` values, kept `ints` or kept `floats`."""


ATTRIBUTES = {
    "offset": Attribute(np.int64),
    "place": Attribute(np.int64),  # in a sample: the intact records before it in its shard, or -1 if not known
    "size": Attribute(np.int32),
    "payload": Attribute(np.uint8),
    "content": Attribute(np.uint64),
    "kind": Attribute(np.uint8),
    "count": Attribute(np.int32),
    "kept": Attribute(np.int32),
    "list_digest": Attribute(np.uint64),
    "steps": Attribute(np.int32),
    "step_low": Attribute(np.int32),
    "step_high": Attribute(np.int32),
    "non_finite": Attribute(np.int32),
    "no_data": Attribute(np.int32),
    "low": Attribute(np.float32),
    "high": Attribute(np.float32),
    "ints": Attribute(np.int64, "ints"),
    "floats": Attribute(np.float64, "floats"),
    "digest": Attribute(np.uint64, "bytes"),
    **{name: Attribute(np.uint8, "bytes") for name in ("format", "dtype", "rank", "orientation", "base64", "fault")},
    **{
        name: Attribute(np.int32, "bytes")
        for name in ("start", "length", "inflated", "sample_rate", *(f"dim{axis}" for axis in range(MOST_DIMENSIONS)))
    },
}


@dataclass
class Part:
    rows: int
    summaries: dict[Key, Summary]
    columns: dict[Name, Any] = field(default_factory=dict)
    """An array, or one number that fills the column. A column that is not here is all zeros."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What the scan knows beyond the rows, as JSON."""
    parquet: Any = None
    """Holds the columns whose entry in `columns` is None."""

    def size(self, key: Key | None, attribute: str) -> int:
        per = ATTRIBUTES[attribute].per
        if per == "record":
            return self.rows
        return self.summaries[key].values[per] if key in self.summaries else 0

    def get(self, key: Key | None, attribute: str) -> Any:
        stored = self.columns.get((key, attribute), 0)
        if stored is not None:
            return stored
        (column,) = self.parquet.read([_title((key, attribute))], use_threads=False).columns
        values = column.combine_chunks() if column.num_chunks > 1 else column.chunk(0)
        return np.from_dlpack(values.flatten() if pa.types.is_large_list(values.type) else values)


def gather(parts: Sequence[Part], key: Key | None, attribute: str) -> Array:
    """One column over several parts. It is read-only, since a constant one takes no memory."""
    sizes = [part.size(key, attribute) for part in parts]
    dtype = ATTRIBUTES[attribute].dtype
    if (constant := _constant(parts, key, attribute)) is not None:
        return np.ndarray(sum(sizes), dtype, dtype(constant).tobytes(), strides=(0,))
    column = np.empty(sum(sizes), dtype)
    start = 0
    for part, size in zip(parts, sizes, strict=True):
        if size:
            column[start : start + size] = part.get(key, attribute)
            start += size
    column.flags.writeable = False
    return column


def _constant(parts: Sequence[Part], key: Key | None, attribute: str) -> int | None:
    """The one value that fills a column, which is 0 for an empty one."""
    pieces = [part.columns.get((key, attribute), 0) for part in parts if part.size(key, attribute)] or [0]
    return pieces[0] if all(isinstance(piece, int) and piece == pieces[0] for piece in pieces) else None


def merge_summaries(parts: Sequence[Part]) -> dict[Key, Summary]:
    found: dict[Key, list[Summary]] = {}
    for part in parts:
        for key, summary in part.summaries.items():
            found.setdefault(key, []).append(summary)
    return {key: merge(found[key]) for key in sorted(found)}


def compact(values: Array) -> Array | int:
    """Most columns hold one value, such as a count of 1."""
    if values.dtype.kind != "f" and len(values) and (values == values[0]).all():
        return int(values[0])
    return values


def to_parquet(parts: Sequence[Part], notes: dict[str, Any]) -> bytes:
    """One row a record, and constant columns in the metadata. Values that are not as many as the rows are in lists."""
    rows = sum(part.rows for part in parts)
    summaries = merge_summaries(parts)
    listed: list[tuple[Key | None, str, int | None]] = []
    arrays = {}
    for key, attribute in dict.fromkeys(name for part in parts for name in part.columns):
        constant = _constant(parts, key, attribute)
        listed.append((key, attribute, constant))
        if constant is None:
            arrays[_title((key, attribute))] = _rows_of(parts, key, attribute)
    described = [(key, vars(summary)) for key, summary in summaries.items()]
    metadata = json.dumps({"rows": rows, "summaries": described, "columns": listed, "notes": notes})
    table = pa.Table.from_arrays(list(arrays.values()), list(arrays))
    sink = pa.BufferOutputStream()
    repeating = [_title((key, "digest")) for key, summary in summaries.items() if summary.vocabulary]
    options = {"use_dictionary": repeating, "write_statistics": False, "store_schema": False, "compression": "lz4"}
    with pq.ParquetWriter(sink, table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"tfdebug": metadata})
    return bytes(sink.getvalue())


def from_parquet(data: bytes) -> Part:
    parquet = pq.ParquetFile(pa.BufferReader(data), list_type=pa.LargeListType, pre_buffer=False)
    metadata = json.loads(parquet.metadata.metadata[b"tfdebug"])
    summaries = {Key(*key): from_json(summary) for key, summary in metadata["summaries"]}
    columns = {(Key(*key) if key else None, attribute): value for key, attribute, value in metadata["columns"]}
    return Part(metadata["rows"], summaries, columns, metadata["notes"], parquet)


def _title(name: Name) -> str:
    key, attribute = name
    if key is None:
        return attribute
    # Parquet reads a dot as a path into a nested column.
    return f"{attribute}{'::' if key.sequence else ':'}{quote(key.name).replace('.', '%2E')}"


def _rows_of(parts: Sequence[Part], key: Key | None, attribute: str) -> Any:
    values = _arrow(gather(parts, key, attribute))
    per = ATTRIBUTES[attribute].per
    if len(values) == sum(part.rows for part in parts):
        return values
    kind = {"bytes": Stored.BYTES, "ints": Stored.INT, "floats": Stored.FLOAT}[per]
    counts = np.where(gather(parts, key, "kind") == kind, gather(parts, key, "count" if per == "bytes" else "kept"), 0)
    return pa.LargeListArray.from_arrays(_arrow(np.append(0, counts.cumsum(dtype=np.int64))), values)


def _arrow(values: Array) -> Any:
    # pa.array would import pandas, which takes longer than a small scan.
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])
