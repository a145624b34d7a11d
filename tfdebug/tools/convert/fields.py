"""The features of the Examples that a conversion writes. Each can be compared with what is read back."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from tfdebug import storage
from tfdebug.dataset import Dataset
from tfdebug.formats.cells import Key, Stored
from tfdebug.formats.tfrecord.writer import Pieces, entry, tensor_head
from tfdebug.labels.joining.format import paths_of
from tfdebug.results import Array
from tfdebug.table.column import Column
from tfdebug.table.fetch import StoredValues, locate_values
from tfdebug.table.long_lists import all_numbers

ABSENT = -1
KINDS = {"i": Stored.INT, "f": Stored.FLOAT, "O": Stored.BYTES}
LISTS_KEPT = 4096


@dataclass(frozen=True)
class WrittenField(ABC):
    counts: Array
    """How many values each record of the source has, or `ABSENT` where it goes without the key."""

    @abstractmethod
    def entries(self, name: str, rows: Array) -> Iterator[Pieces]:
        """One for each of the ascending rows."""

    @abstractmethod
    def expected(self) -> Array:
        """All the numbers, or the digest of each bytes value."""

    @cached_property
    def starts(self) -> Array:
        counts = self.counts.clip(0)
        return np.asarray(counts.cumsum() - counts)

    def places(self, rows: Array) -> Array:
        """The indices of the values of these rows."""
        counts = self.counts[rows].clip(0)
        return np.asarray(np.repeat(self.starts[rows] - (counts.cumsum() - counts), counts) + np.arange(counts.sum()))

    def matches(self, name: str, written: Dataset, order: Array) -> bool:
        """Whether the records of `written` hold the values of the rows in `order`."""
        if Key(name) not in written.table.summaries:
            return bool((self.counts[order] == ABSENT).all())
        column = Column(written.table, Key(name))
        values = column["digest"] if column.summary.kind == Stored.BYTES else all_numbers(written.table, column.key)[0]
        has_counts = np.array_equal(counts_of(column), self.counts[order])
        return has_counts and np.array_equal(values, self.expected()[self.places(order)], equal_nan=True)


@dataclass(frozen=True)
class Listed(WrittenField):
    """Values that are held in memory."""

    values: Array
    """Of int64, float32 or bytes objects."""

    @classmethod
    def one_each(cls, values: Array) -> "Listed":
        return cls(np.ones(len(values), np.int64), values)

    @classmethod
    def of(cls, dataset: Dataset, name: str) -> "Listed":
        """A feature of numbers, or of a few short texts."""
        column = dataset.column(name)
        if column.summary.kind == Stored.BYTES:
            vocabulary, codes = column.text_codes()
            return cls(counts_of(column), texts(vocabulary)[codes])
        dtype = np.float32 if column.summary.kind == Stored.FLOAT else np.int64
        return cls(counts_of(column), dataset.numbers(name).values.astype(dtype))

    def with_lists(self, lists: Mapping[int, Any]) -> "Listed":
        """The same, with these values in place of those of some rows."""
        rows = np.array(sorted(lists), np.int64)
        counts = self.counts.copy()
        counts[rows] = [len(lists[row]) for row in rows.tolist()]
        changed = Listed(counts, np.empty(counts.clip(0).sum(), self.values.dtype))
        others = np.delete(np.arange(len(counts)), rows)
        changed.values[changed.places(others)] = self.values[self.places(others)]
        changed.values[changed.places(rows)] = [value for row in rows.tolist() for value in lists[row]]
        return changed

    def named(self, classes: Mapping[int, str]) -> "Listed":
        """The name of each number."""
        numbers, places = np.unique(self.values, return_inverse=True)
        return replace(self, values=texts([classes.get(number, str(number)) for number in numbers.tolist()])[places])

    def entries(self, name: str, rows: Array) -> Iterator[Pieces]:
        kind = KINDS[self.values.dtype.kind]
        if kind != Stored.FLOAT and (self.counts[rows] == 1).all():  # most repeat, as classes and sizes do
            return map(functools.partial(_single_entry, name, kind), self.values[self.starts[rows]].tolist())
        spans = zip(self.starts[rows].tolist(), self.counts[rows].tolist(), strict=True)
        return (
            () if count == ABSENT else entry(name, kind, self.values[at : at + count].tolist()) for at, count in spans
        )

    def expected(self) -> Array:
        if self.values.dtype != object:
            return self.values
        return np.fromiter(map(xxh3_64_intdigest, self.values), np.uint64, len(self.values))


@dataclass(frozen=True)
class Copied(WrittenField):
    """Bytes values, which are read from the source as they are written."""

    column: Column
    paths: Array | None
    """Where each value is a whole file, which is quickest read as one."""

    @classmethod
    def of(cls, dataset: Dataset, name: str) -> "Copied":
        column = dataset.column(name)
        is_file = dataset.source.format.holds_image_files and dataset.feature(name).is_encoded_image
        paths = np.array(paths_of(dataset.source, name), object)[column.value_rows] if is_file else None
        return cls(counts_of(column), column, paths)

    def entries(self, name: str, rows: Array) -> Iterator[Pieces]:
        values = self._values(self.places(rows))
        for count in self.counts[rows].tolist():
            yield () if count == ABSENT else entry(name, Stored.BYTES, itertools.islice(values, count))

    def expected(self) -> Array:
        return self.column["digest"]

    def _values(self, places: Array) -> Iterator[bytes]:
        if self.paths is None:
            return iter(self._stored.take(places))
        files = list(zip(self.paths[places], self.column["length"][places].tolist(), strict=True))
        return iter(storage.map_files(lambda file: storage.read(file[0], 0, file[1]), files))

    @cached_property
    def _stored(self) -> StoredValues:
        return locate_values(self.column)


@dataclass(frozen=True)
class Packed(WrittenField):
    """Each record's array as one bytes value, in its own type."""

    column: Column
    dtype: str
    shapes: Mapping[int, tuple[int, ...]] | None
    """By file, for a serialized tensor. None for raw bytes."""

    def entries(self, name: str, rows: Array) -> Iterator[Pieces]:
        values = iter(locate_values(self.column, self.dtype, rows[self.counts[rows] != ABSENT]))
        files = self.column.table.file
        for row in rows.tolist():
            if self.counts[row] == ABSENT:
                yield ()
                continue
            value = next(values)
            if self.shapes is not None:
                value = tensor_head(self.dtype, self.shapes[files[row]], len(value)) + value
            self._digests[self.starts[row]] = xxh3_64_intdigest(value)
            yield entry(name, Stored.BYTES, [value])

    def expected(self) -> Array:
        return self._digests

    @cached_property
    def _digests(self) -> Array:
        """Noted on the way, since the table has none of the bytes of an array."""
        return np.zeros(self.counts.clip(0).sum(), np.uint64)


def counts_of(column: Column) -> Array:
    return np.where(column["kind"] == Stored.ABSENT, ABSENT, column["count"].astype(np.int64))


def texts(names: list[str]) -> Array:
    """A file's or a folder's name need not be valid UTF-8, and a text that is written should be."""
    return np.array([name.encode(errors="backslashreplace") for name in names], object)


@functools.lru_cache(LISTS_KEPT)
def _single_entry(name: str, kind: Stored, value: int | bytes) -> Pieces:
    return (b"".join(entry(name, kind, [value])),)
