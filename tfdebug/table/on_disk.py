"""A structured array in a temporary file, for the measures of more images than memory should hold."""

import copy
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from tfdebug.results import Array

IN_MEMORY_BYTES = 128 << 20
BY_ROWS_ONLY = ("pattern",)
"""Fields that are too large to read whole."""
BYTES_A_SEEK = 4096
"""Reading on for this long costs about as much as a seek."""


def zeros(count: int, dtype: np.dtype[np.void]) -> Array:
    """A structured array, or where that would be large, one on disk that is indexed in the same ways."""
    if count * dtype.itemsize <= IN_MEMORY_BYTES:
        return np.zeros(count, dtype)
    return cast(Array, ArrayOnDisk(count, dtype))


class ArrayOnDisk:
    """A field's name gives that field, and rows give a view. The file holds one whole field after another."""

    def __init__(self, count: int, dtype: np.dtype[np.void]) -> None:
        self.dtype = dtype
        self._count = count
        self._rows: Array | None = None
        self._base: ArrayOnDisk | None = None
        """The array that this is a view of, which keeps the file open."""
        self._file = tempfile.TemporaryFile(buffering=512)  # noqa: SIM115 (a small buffer, for single rows)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)
        self._file.truncate(self._count * dtype.itemsize)

    def __len__(self) -> int:
        return self._count if self._rows is None else len(self._rows)

    def __getitem__(self, key: str | Array | slice) -> Any:
        if isinstance(key, str):
            return FieldOnDisk(self, key) if key in BY_ROWS_ONLY else self.read(key, slice(None))
        view = copy.copy(self)
        view._base = self
        view._rows = (np.arange(self._count, dtype=np.uint32) if self._rows is None else self._rows)[key]
        return view

    def __setitem__(self, key: str | Array, values: Array) -> None:
        """A whole field, or consecutive rows."""
        if isinstance(key, str):
            self._write(key, 0, values)
        else:
            for name in self.dtype.names or ():
                self._write(name, int(key[0]), values[name])

    def read(self, name: str, rows: Array | slice) -> Array:
        """Not through a memory map, which would hold on to far more than the rows."""
        if self._rows is None and isinstance(rows, slice):
            first, stop, step = rows.indices(self._count)
            return self._read_runs(name, [first], stop - first)[::step]
        rows = np.asarray(rows if self._rows is None else self._rows[rows], np.int64)
        if len(rows) and (np.ptp(rows) * self.dtype[name].itemsize <= len(rows) * BYTES_A_SEEK):
            span = self._read_runs(name, [rows.min()], np.ptp(rows) + 1)
            return np.asarray(span.take(rows - rows.min(), axis=0))
        return self._read_runs(name, rows.tolist(), 1)

    def _read_runs(self, name: str, firsts: list[int], length: int) -> Array:
        dtype = self.dtype[name]
        start = self._offset(name)
        runs = []
        with self._lock:
            for first in firsts:
                self._file.seek(start + first * dtype.itemsize)
                runs.append(self._file.read(length * dtype.itemsize))
        values: Array = np.frombuffer(b"".join(runs), dtype)
        return values

    def _write(self, name: str, first: int, values: Array) -> None:
        with self._lock:
            self._file.seek(self._offset(name) + first * self.dtype[name].itemsize)
            self._file.write(np.ascontiguousarray(values, self.dtype[name].base).data)

    def _offset(self, name: str) -> int:
        assert self.dtype.fields
        return self.dtype.fields[name][1] * self._count


@dataclass(frozen=True)
class FieldOnDisk:
    """Indexing it by rows gives an array."""

    array: ArrayOnDisk
    name: str

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Array | slice) -> Array:
        return self.array.read(self.name, rows)

    def __array__(self, *_: object, **__: object) -> Array:
        return self[:]
