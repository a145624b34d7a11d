"""One feature over the whole table, as read-only NumPy arrays that load on first use."""

from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from tfdebug.formats.cells import Key, Stored
from tfdebug.results import Array
from tfdebug.table.summary import Summary
from tfdebug.table.table import Table


@dataclass(frozen=True)
class Column:
    """Attributes come in two lengths: an entry for each record, or for each bytes value.

    For each record: `kind` (a `Stored`), `count`, `non_finite`, `no_data`, the `list_digest` of several numbers,
    the `low` and `high` of a long list,
    and for feature lists `steps`, `step_low`, `step_high`.
    For each bytes value: `length`, `digest`, `start` (within the payload), and from its header `format` (a codec's
    number), `dtype` (TensorFlow's number), `orientation`, `base64`, and a clip's `sample_rate` and `fault`.
    `inflated` is the length of a zlib value's content, and -1 where that is broken.
    """

    table: Table
    key: Key

    def __getitem__(self, attribute: str) -> Array:
        return self.table.get(self.key, attribute)

    @property
    def summary(self) -> Summary:
        return self.table.summaries[self.key]

    def _rows(self, kind: Stored, counts: str, values: int) -> Array:
        all_values = self.summary.values["bytes"] + self.summary.values["numbers"]
        if values == all_values == self.summary.filled == self.table.rows:  # one a record, the usual case
            return np.arange(values)
        return np.repeat(np.arange(self.table.rows), np.where(self["kind"] == kind, self[counts], 0))

    @property
    def value_rows(self) -> Array:
        """The row of each bytes value."""
        return self._rows(Stored.BYTES, "count", self.summary.values["bytes"])

    @property
    def numbers(self) -> Array:
        """The numbers that the table keeps, of the type most records use: all of each short list.

        `Dataset.numbers` has the long lists too.
        """
        return self["floats" if self.summary.kind == Stored.FLOAT else "ints"]

    @property
    def number_rows(self) -> Array:
        """The row of each of `numbers`."""
        return self._rows(Stored.FLOAT if self.summary.kind == Stored.FLOAT else Stored.INT, "kept", len(self.numbers))

    def first_numbers(self, missing: float = -1) -> Array:
        """Each record's first number."""
        return self.per_record(self.numbers, self.number_rows, missing)

    def per_record(self, values: Array, rows: Array, missing: float = -1) -> Array:
        """Each record's first of `values`, whose rows are `rows`."""
        first = np.diff(rows, prepend=-1) > 0
        if len(rows) == self.table.rows and first.all():
            return values
        spread = np.full((self.table.rows, *values.shape[1:]), missing, values.dtype)
        spread[rows[first]] = values[first]
        return spread

    def header_shapes(self, rank: int) -> Array:
        """[values, rank]: the shape in each value's header; -1 where there is none, or it has another rank."""
        shapes = np.empty((self.summary.values["bytes"], rank), np.int32)
        for axis in range(rank):
            shapes[:, axis] = self[f"dim{axis}"]
        shapes[self["rank"] != rank + 1] = -1
        return shapes

    def equals_text(self, text: str) -> Array:
        """For each bytes value, whether it is this text."""
        return np.asarray(self["digest"] == np.uint64(xxh3_64_intdigest(text.encode(errors="replace"))))

    def text_codes(self) -> tuple[list[str], Array]:
        """The vocabulary in sorted order, and each bytes value's index into it. Needs `summary.vocabulary`."""
        texts = sorted(self.summary.vocabulary or ())
        digests = np.array([xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)
        order = np.argsort(digests)
        return texts, order[np.searchsorted(digests[order], self["digest"])]
