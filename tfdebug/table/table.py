"""The record table. A row is an intact record, in stored order with files sorted by name."""

import bisect
import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tfdebug import limits
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.results import Array, Location, Locations
from tfdebug.sources.cells import Key
from tfdebug.sources.framing import Damage
from tfdebug.sources.source import Source
from tfdebug.table.part import Name, Part, gather, merge_summaries
from tfdebug.text import counted

MEMORY_BYTES = 384 << 20
"""How much of the table stays decompressed."""


def _memory_of(column: Array) -> int:
    return len(column) * int(column.strides[0])  # nothing for a constant column


class Table:
    def __init__(
        self, source: Source, parts: Sequence[Part], file_rows: Array, damage: dict[int, list[Damage]]
    ) -> None:
        self.source, self.parts = source, parts
        self.file_rows = file_rows
        """Intact records in each of `source.files`."""
        self.damage = damage
        """By index into `source.files`."""
        self.first_rows = np.append(0, file_rows.cumsum())
        self.rows = int(self.first_rows[-1])
        self.summaries = merge_summaries(parts)
        self._loaded: dict[Name, Array] = {}
        self._loaded_bytes = 0
        self._lock = threading.Lock()
        if len(self.summaries) > limits.FEATURES:
            raise LimitError(
                f"{source.names[0]} has {len(self.summaries):,} features. The limit is {limits.FEATURES:,}."
            )

    def get(self, key: Key | None, attribute: str) -> Array:
        with self._lock:
            column = self._loaded.pop((key, attribute), None)
            if column is None:
                while self._loaded_bytes > MEMORY_BYTES:
                    self._loaded_bytes -= _memory_of(self._loaded.pop(next(iter(self._loaded))))
                column = gather(self.parts, key, attribute)
                self._loaded_bytes += _memory_of(column)
            self._loaded[key, attribute] = column
            return column

    @property
    def offset(self) -> Array:
        return self.get(None, "offset")

    @property
    def size(self) -> Array:
        """Each record's payload in bytes."""
        return self.get(None, "size")

    @property
    def payload(self) -> Array:
        """Each record's `Payload`."""
        return self.get(None, "payload")

    @property
    def content(self) -> Array:
        """A hash of each record's features and values, whatever their order in the bytes."""
        return self.get(None, "content")

    @cached_property
    def file(self) -> Array:
        """Each record's index into `source.files`."""
        return np.repeat(np.arange(len(self.file_rows), dtype=np.int32), self.file_rows)

    def file_of(self, row: int) -> int:
        return int(np.searchsorted(self.first_rows, row, "right")) - 1

    def location(self, row: int) -> Location:
        index = self.file_of(row)
        path, record = self.source.files[index].path, row - int(self.first_rows[index])
        if self.source.kind != "tfrecord":
            return Location(path, record, 0 if self.source.kind == "images" else None)
        offset = int(self.offset[row])
        return Location(path, record + bisect.bisect(self.damage.get(index, []), (offset,)), offset)

    def locations(self, rows: Array) -> Locations:
        """`rows` are row numbers, or a boolean for each row."""
        rows = np.asarray(rows)
        return Locations(np.flatnonzero(rows) if rows.dtype == bool else rows, self.location)

    @cached_property
    def damaged(self) -> list[tuple[Location, Damage]]:
        """A damaged stretch takes one record number, so later records keep the numbers they were written with."""
        following = iter(self._damaged_before.tolist())
        return [
            (
                Location(
                    self.source.files[index].path,
                    next(following) - int(self.first_rows[index]) + earlier,
                    damage.offset,
                ),
                damage,
            )
            for index, damages in sorted(self.damage.items())
            for earlier, damage in enumerate(damages)
        ]

    def number(self, row: int) -> int:
        """The number that people see: it counts through all files, damaged records included."""
        return row + int(np.searchsorted(self._damaged_before, row, "right"))

    def row(self, number: int) -> int:
        """The inverse of `number`."""
        damaged_numbers = self._damaged_before + np.arange(len(self._damaged_before))
        place = int(np.searchsorted(damaged_numbers, number))
        if place < len(damaged_numbers) and damaged_numbers[place] == number:
            location, damage = self.damaged[place]
            raise TfdebugError(f"Record {number} is damaged ({location}): {damage.detail}.")
        if not 0 <= number - place < self.rows:
            total = counted(self.rows + len(damaged_numbers), "record")
            raise TfdebugError(f"There is no record {number}: {self.source.names[0]} has {total}, counted from 0.")
        return number - place

    @cached_property
    def _damaged_before(self) -> Array:
        """For each damaged record, the row that follows it."""
        rows = []
        for index, damages in sorted(self.damage.items()):
            first, stop = self.first_rows[index : index + 2]
            rows += (first + np.searchsorted(self.offset[first:stop], [damage.offset for damage in damages])).tolist()
        return np.array(rows, np.int64)
