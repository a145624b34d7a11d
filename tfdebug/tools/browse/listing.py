"""Records to go through by eye, a page at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfdebug.results import Array
from tfdebug.text import counted
from tfdebug.tools.browse.filters import PAGE_RECORDS


@dataclass(frozen=True, eq=False)
class RecordList:
    rows: Array
    groups: Array | None = None
    """Where the records are copies of one another, the group of each, ascending."""

    def __getitem__(self, which: Array | slice) -> "RecordList":
        return RecordList(self.rows[which], None if self.groups is None else self.groups[which])

    def among(self, rows: Array) -> "RecordList":
        return self[np.isin(self.rows, rows, kind="table")]

    @cached_property
    def starts(self) -> Array:
        """Where each page begins. A group is cut only if it is larger than a page.

        >>> RecordList(np.arange(50)).starts.tolist(), RecordList(np.arange(50), np.arange(50) // 5).starts.tolist()
        ([0, 24, 48], [0, 20, 45])
        """
        starts = np.arange(0, max(len(self.rows), 1), PAGE_RECORDS)
        if self.groups is None or not len(self.rows):
            return starts
        first, stop = (np.searchsorted(self.groups, self.groups[starts], side) for side in ("left", "right"))
        return np.unique(np.where(stop - first <= PAGE_RECORDS, first, starts))

    def page(self, number: int) -> "RecordList":
        start, *later = self.starts[number - 1 : number + 1].tolist()
        return self[start : later[0] if later else None]

    def place(self, number: int, total: int) -> str:
        """Which records a page has, where they were chosen from `total`.

        >>> RecordList(np.arange(30)).place(2, 40)
        '25 to 30 of 30 records that pass, of 40'
        """
        if not (count := len(self.rows)):
            return ""
        first = int(self.starts[number - 1])
        passing = f" that {'passes' if count == 1 else 'pass'}, of {total:,}" if count < total else ""
        return f"{first + 1:,} to {first + len(self.page(number).rows):,} of {counted(count, 'record')}{passing}"

    def around(self, row: int) -> tuple[int | None, int | None]:
        """The rows before and after one. Around a row that is not listed, the nearest as they are stored.

        >>> listing = RecordList(np.array([7, 2, 5]))
        >>> listing.around(7), listing.around(2), listing.around(6), listing.around(9)
        ((None, 2), (7, 5), (5, 7), (7, None))
        """
        if len(places := np.flatnonzero(self.rows == row)):
            before, after = self.rows[: places[0]], self.rows[places[0] + 1 :]
        else:
            before, after = np.sort(self.rows[self.rows < row]), np.sort(self.rows[self.rows > row])
        return int(before[-1]) if len(before) else None, int(after[0]) if len(after) else None

    def parts(self) -> list[slice]:
        """The stretch of each group, or one for all the records."""
        cuts = [] if self.groups is None else (np.flatnonzero(np.diff(self.groups)) + 1).tolist()
        return list(map(slice, [0, *cuts], [*cuts, len(self.rows)]))

    def copies_of(self, row: int) -> Array:
        """The other records of its group."""
        if self.groups is None:
            return self.rows[:0]
        return np.asarray(self.rows[np.isin(self.groups, self.groups[self.rows == row]) & (self.rows != row)])
