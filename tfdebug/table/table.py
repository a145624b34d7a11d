"""The record table. A row is an intact record, in stored order with files sorted by name."""

import copy
import itertools
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache

from tfdebug import limits
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.formats.base import Chosen
from tfdebug.formats.cells import Damage, Key
from tfdebug.formats.source import File, Source
from tfdebug.results import Array, Location, Locations
from tfdebug.table.measures import Measures
from tfdebug.table.part import Name, Part, gather, merge_summaries
from tfdebug.text import counted

MEMORY_BYTES = 384 << 20
"""How much of the table stays decompressed."""
NEIGHBOURS = 100
"""The records on each side of a damaged stretch whose sizes say how many it held."""
Numbers = int | Array


def _memory_of(column: Array) -> int:
    """Nothing for a constant column. A huge one counts as a third of the room, so that it is kept all the same."""
    return min(len(column) * int(column.strides[0]), MEMORY_BYTES // 3)


class Table:
    def __init__(
        self,
        source: Source,
        parts: Sequence[Part],
        file_rows: Array,
        damage: dict[int, list[Damage]],
        is_sample: bool = False,
    ) -> None:
        self.source = source
        self.parts = parts
        self.is_sample = is_sample
        self.file_rows = file_rows
        """Intact records in each of `source.files`."""
        self.damage = damage
        """By index into `source.files`."""
        self.first_rows = np.append(0, file_rows.cumsum())
        self.rows = int(self.first_rows[-1])
        self.summaries = merge_summaries(parts)
        self.measures: dict[str, dict[str, Measures]] = {}
        """The columns that later passes have added: by pass, and then by feature."""
        self.long_lists: dict[Key, tuple[Array, Array]] = {}
        """The numbers and rows of features whose long lists were read from the source."""
        self._loaded: LRUCache[Name, Array] = LRUCache(MEMORY_BYTES, _memory_of)
        self._lock = threading.Lock()
        if len(self.summaries) > limits.FEATURES:
            raise LimitError(
                f"{source.names[0]} has {len(self.summaries):,} features. The limit is {limits.FEATURES:,}."
            )

    def with_measures(self, measures: dict[str, dict[str, Measures]]) -> "Table":
        """The same records, with these added columns in place of its own."""
        changed = copy.copy(self)
        changed.measures = measures
        return changed

    def without(self, keys: Sequence[Key]) -> "Table":
        """The same records, without these features."""
        changed = copy.copy(self)
        changed.summaries = {key: summary for key, summary in self.summaries.items() if key not in keys}
        return changed if keys else self

    def get(self, key: Key | None, attribute: str) -> Array:
        with self._lock:
            column = self._loaded.get((key, attribute))
            if column is None:
                column = self._loaded[key, attribute] = gather(self.parts, key, attribute)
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

    def source_file(self, row: int) -> File:
        return self.source.files[self.file_of(row)]

    def location(self, row: int) -> Location:
        index = self.file_of(row)
        record, offset = (int(place) if place >= 0 else None for place in self._places(row, index))
        return Location(self.source.files[index].path, record, offset)

    def location_columns(self) -> dict[str, Array]:
        """`number`, and the record and offset of `location`, for every row at once. -1 stands for None."""
        rows = np.arange(self.rows)
        records, offsets = self._places(rows, self.file)
        return {"number": rows + self._lost_before_row(rows), "record": records, "offset": offsets}

    def record_numbers(self, rows: Array) -> Array:
        """The `record` of each row's location, or -1."""
        return self._places(rows, self.file[rows])[0]

    def _places(self, rows: Numbers, files: Numbers) -> tuple[Array, Array]:
        records = self.get(None, "place")[rows] if self.is_sample else rows - self.first_rows[files]
        if self.damage:
            lost = self._lost_before_row(rows) - self._lost_before_file[files]
            records = np.where(records < 0, -1, records + lost)
        return self.source.format.locate(records, self.offset[rows])

    def by_file(self, keep: Array) -> Iterator[Chosen]:
        """The marked rows of each file, also where it has none."""
        offsets = self.offset
        sizes = self.size
        for file, (first, stop) in zip(self.source.files, itertools.pairwise(self.first_rows.tolist()), strict=True):
            rows = first + np.flatnonzero(keep[first:stop])
            yield Chosen(file, offsets[rows], sizes[rows])

    def locations(self, rows: Array) -> Locations:
        """`rows` are row numbers, or a boolean for each row."""
        rows = np.asarray(rows)
        return Locations(np.flatnonzero(rows) if rows.dtype == bool else rows, self.location)

    @cached_property
    def damaged(self) -> list[tuple[Location, Damage]]:
        """A stretch takes a number for each record that it would hold, so later records keep their numbers."""
        found = []
        for place, (index, offset, damage) in enumerate(self._stretches):
            intact_before = self._following_rows[place] - self.first_rows[index]
            record = int(intact_before + self._lost_before[place] - self._lost_before_file[index])
            found.append((Location(self.source.files[index].path, None if self.is_sample else record, offset), damage))
        return found

    @property
    def lost(self) -> int:
        """The records that the damaged stretches would hold."""
        return int(self._lost_before[-1])

    def number(self, row: int) -> int:
        """The number that people see: it counts through all files, damaged records included."""
        return row + int(self._lost_before_row(row))

    def row(self, number: int) -> int:
        """The inverse of `number`."""
        place = int(np.searchsorted(self._following_rows + self._lost_before[1:], number, "right"))
        row = number - int(self._lost_before[place])
        if place < len(self._stretches) and row >= self._following_rows[place]:
            location, damage = self.damaged[place]
            raise TfdebugError(f"Record {number} is damaged ({location}): {damage.detail}.")
        if not 0 <= row < self.rows:
            total = counted(self.rows + self.lost, "record")
            raise TfdebugError(f"There is no record {number}: {self.source.names[0]} has {total}, counted from 0.")
        return row

    @cached_property
    def _stretches(self) -> list[tuple[int, int, Damage]]:
        """Each damaged stretch in stored order: its file's index, its offset, and the damage with its records."""
        damages = [(index, damage) for index, own in sorted(self.damage.items()) for damage in own]
        return [
            (index, damage.offset, damage._replace(lost=self._records_in(damage, index, row)))
            for (index, damage), row in zip(damages, self._following_rows.tolist(), strict=True)
        ]

    def _records_in(self, damage: Damage, index: int, following: int) -> int:
        if not damage.size:
            return 0
        if damage.is_one_record or not self.rows:
            return 1
        first, stop = self.first_rows[index : index + 2] if self.file_rows[index] else (0, self.rows)
        around = self.size[max(following - NEIGHBOURS, first) : min(following + NEIGHBOURS, stop)]
        framing = self.source.format.header_bytes + self.source.format.footer_bytes
        return max(1, round(damage.size / (float(around.mean()) + framing)))

    @cached_property
    def _following_rows(self) -> Array:
        """For each damaged stretch, the row that follows it."""
        rows = []
        for index, damages in sorted(self.damage.items()):
            first, stop = self.first_rows[index : index + 2]
            rows += (first + np.searchsorted(self.offset[first:stop], [damage.offset for damage in damages])).tolist()
        return np.array(rows, np.int64)

    @cached_property
    def _lost_before(self) -> Array:
        """The records lost before each stretch, and then in all."""
        return np.cumsum([0, *(damage.lost for _, _, damage in self._stretches)])

    def _lost_before_row(self, rows: Numbers) -> Any:
        return self._lost_before[np.searchsorted(self._following_rows, rows, "right")]

    @cached_property
    def _lost_before_file(self) -> Array:
        damaged_files = [index for index, _, _ in self._stretches]
        return self._lost_before[np.searchsorted(damaged_files, np.arange(len(self.file_rows)))]
