"""What every format turns its files into: runs of records, each feature's values over a run, and damage."""

import functools
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tfdebug.results import Array

Values = list[bytes] | Array
_nothing = functools.partial(np.zeros, 0, np.int64)


class Stored(IntEnum):
    """What a record holds under a key."""

    ABSENT = 0
    BYTES = 1
    FLOAT = 2
    INT = 3
    NO_KIND = 4
    MIXED = 5
    """A feature list whose steps differ in type."""


class Payload(IntEnum):
    EXAMPLE = 0
    SEQUENCE_EXAMPLE = 1
    # A bare record is one value with no Example around it: what `tf.io.serialize_tensor` gives, or an image or a clip.
    TENSOR = 2
    FILE = 3
    OTHER = 4
    # The rest are Examples to protobuf, which TensorFlow's own parser rejects or reads short.
    HALF_ENTRY = 5
    DOUBLED_ENTRY = 6
    VALUE_BEFORE_KEY = 7
    SEVERAL_LISTS = 8
    SEVERAL_RUNS = 9
    UNKNOWN_FIELD = 10


BARE = (Payload.TENSOR, Payload.FILE)


def are_bare(payload: Array) -> bool:
    """Whether records with these payloads are read without an Example. Among Examples, a bare record is a stray."""
    return payload.min(initial=Payload.OTHER) in BARE


class Key(NamedTuple):
    name: str
    sequence: bool = False
    """A SequenceExample's feature list."""


@dataclass
class Cells:
    """`kind` and `count` have an entry for each record; the values of all records follow one another."""

    kind: Array
    count: Array
    ints: Array = field(default_factory=_nothing)
    floats: Array = field(default_factory=_nothing)
    starts: Array = field(default_factory=_nothing)
    ends: Array = field(default_factory=_nothing)
    steps: Array | None = None
    """For a feature list, the steps of each record."""
    step_counts: Array = field(default_factory=_nothing)
    """The number of values in each step."""

    def counts_of(self, kind: Stored) -> Array:
        return np.where(self.kind == kind, self.count, 0)


@dataclass
class Records:
    """A run of records. The spans of bytes values point into `data`."""

    data: bytes
    payload: Array
    cells: dict[Key, Cells]
    starts: Array
    """Where each record's payload lies in `data`."""
    ends: Array


@dataclass(frozen=True)
class Record:
    row: int
    payload: bytes
    """The serialized record, or the image file. Empty for arrays."""
    values: dict[Key, Values]
    """As stored: a list of bytes or a flat array of numbers, for each key that the record has."""
    step_counts: dict[Key, Array]
    """For each feature list, how many of its values each step holds."""


class Damage(NamedTuple):
    offset: int
    code: str
    part: str
    """What is broken: the frame's `header`, its `payload`, or the compressed `stream`."""
    detail: str
    is_one_record: bool = False
    """An intact length or payload checksum proves it."""
    size: int = 0
    """The decompressed bytes that are lost; an estimate after a break in a compressed stream."""
    lost: int = 1
    """The records that they would hold, which the table works out from the intact records around them."""


def split_records(records: Records, rows: list[int]) -> list[Record]:
    spans = zip(rows, records.starts.tolist(), records.ends.tolist(), strict=True)
    split = [Record(row, records.data[start:end], {}, {}) for row, start, end in spans]
    for key, cells in records.cells.items():
        strings = [records.data[a:b] for a, b in zip(cells.starts.tolist(), cells.ends.tolist(), strict=True)]
        pools: dict[int, Values] = {Stored.BYTES: strings, Stored.FLOAT: cells.floats, Stored.INT: cells.ints}
        taken = dict.fromkeys(Stored, 0)
        step = 0
        for index, (kind, count) in enumerate(zip(cells.kind.tolist(), cells.count.tolist(), strict=True)):
            if kind != Stored.ABSENT:
                split[index].values[key] = pools.get(kind, [])[taken[kind] : taken[kind] + count]
                taken[kind] += count
                if cells.steps is not None:
                    split[index].step_counts[key] = cells.step_counts[step : step + cells.steps[index]]
                    step += cells.steps[index]
    return split
