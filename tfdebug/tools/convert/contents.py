"""What the records of a conversion hold: those of TFRecords as they are, and for any other source an Example."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from tfdebug.codecs import RAW, SERIALIZED_TENSOR
from tfdebug.dataset import Dataset
from tfdebug.formats.arrays.reading import arrays_of
from tfdebug.formats.base import NewValues
from tfdebug.formats.cells import Key, Record, Stored
from tfdebug.formats.tfrecord.editing import with_values
from tfdebug.formats.tfrecord.writer import example_of
from tfdebug.labels.sidecars import Stated
from tfdebug.results import Array
from tfdebug.schema.declaration import declaration_text
from tfdebug.schema.feature import Feature
from tfdebug.table.fetch import stream_records
from tfdebug.table.measure import SHORT_LIST
from tfdebug.tools.convert.fields import ABSENT, Copied, Listed, Packed, WrittenField, counts_of, texts


@dataclass
class Contents(ABC):
    stated: dict[str, Stated]
    """By the key that is written."""
    files: dict[str, bytes] = field(default_factory=dict, kw_only=True)
    """To lie beside the shards."""
    notices: list[str] = field(default_factory=list, kw_only=True)

    @abstractmethod
    def encode(self, rows: Array) -> Iterator[bytes]:
        """The payload of each of the ascending rows."""

    @abstractmethod
    def differences(self, written: Dataset, order: Array) -> list[str]:
        """What is not as it should be in the records that were read back, which are of the rows in `order`."""


@dataclass
class Unchanged(Contents):
    """Byte for byte, but for new labels."""

    dataset: Dataset
    new_values: Mapping[int, NewValues]

    @classmethod
    def of(cls, dataset: Dataset, new_values: Mapping[int, NewValues]) -> "Unchanged":
        stated = {name: stated_of(dataset, feature) for name, feature in dataset.features.items()}
        return cls(stated, dataset, new_values)

    def encode(self, rows: Array) -> Iterator[bytes]:
        is_chosen = np.zeros(self.dataset.records, bool)
        is_chosen[rows] = True
        files = (own for own in self.dataset.table.by_file(is_chosen) if len(own.offsets))
        payloads = (payload for own in files for payload in self.dataset.source.format.read_within(*own))
        for row, payload in zip(map(int, rows), payloads, strict=True):
            yield with_values(payload, self.new_values[row]) if row in self.new_values else payload

    def differences(self, written: Dataset, order: Array) -> list[str]:
        source, copy = self.dataset.table, written.table
        is_changed = np.isin(order, list(self.new_values))
        # Whether a record without an Example around it has features depends on its neighbours.
        is_same = np.where(
            source.payload[order] == copy.payload,
            source.content[order] == copy.content,
            source.size[order] == copy.size,
        )
        changed = np.flatnonzero(is_changed)
        records = stream_records(copy, changed)
        is_same[changed] = [_holds(record, self.new_values[order[record.row]]) for record in records]
        return [] if is_same.all() else [f"the record at {copy.location(int(is_same.argmin()))}"]


@dataclass
class NewExamples(Contents):
    fields: dict[str, WrittenField]

    @classmethod
    def of(cls, dataset: Dataset, new_values: Mapping[int, NewValues]) -> "NewExamples":
        """Each feature under its own name."""
        examples = cls({}, {})
        for name, feature in dataset.features.items():
            own, examples.stated[name] = _field(dataset, feature)
            if lists := {row: _as_list(values[name]) for row, values in new_values.items() if name in values}:
                own = Listed.of(dataset, name).with_lists(lists)
            examples.fields[name] = own
        return examples

    def rename(self, name: str, key: str) -> None:
        self.add(key, self.fields.pop(name), self.stated.pop(name))

    def add(self, key: str, own: WrittenField, stated: Stated | None = None) -> None:
        """A column of a table that has this name makes way."""
        if key in self.fields:
            self.rename(key, f"source/{key}")
        self.fields[key] = own
        self.stated[key] = stated or Stated()

    def remove(self, name: str) -> None:
        del self.fields[name], self.stated[name]

    def excuse_gaps(self, is_at_fault: Array) -> None:
        """A key that only sound records lack is optional."""
        for key, own in self.fields.items():
            if (is_lacking := own.counts < 1).any() and not (is_lacking & is_at_fault).any():
                self.stated[key] = msgspec.structs.replace(self.stated[key], optional=True)

    def encode(self, rows: Array) -> Iterator[bytes]:
        return map(example_of, zip(*(self.fields[key].entries(key, rows) for key in sorted(self.fields)), strict=True))

    def differences(self, written: Dataset, order: Array) -> list[str]:
        return [key for key, own in self.fields.items() if not own.matches(key, written, order)]


def stated_of(dataset: Dataset, feature: Feature) -> Stated:
    names = texts(list(feature.classes.values()))
    return Stated(
        declaration_text(feature, only_chosen=True),
        {number: name.decode() for number, name in zip(feature.classes, names, strict=True)},
        os.path.basename(feature.classes_from),
        dataset.mask_colours(feature.name),
        dataset.stated(feature.name).optional,
    )


def _field(dataset: Dataset, feature: Feature) -> tuple[WrittenField, Stated]:
    stated = stated_of(dataset, feature)
    if feature.is_bytes and not feature.summary.vocabulary:
        return Copied.of(dataset, feature.name), stated
    if feature.is_bytes or not dataset.source.format.states_shapes or _suits_a_list(dataset, feature):
        return Listed.of(dataset, feature.name), stated
    column = dataset.column(feature.name)
    counts = np.where(counts_of(column) == ABSENT, ABSENT, 1)
    shape, dtype = dataset.source.format.stated_spec(dataset.source, feature.name)
    shapes = {
        index: array.shape[1:]
        for index, file in enumerate(dataset.source.files)
        for array in arrays_of(file)
        if array.feature == feature.name
    }
    is_reshaped = feature.reading.shape != shape  # as a flat image is
    codec = RAW if is_reshaped else SERIALIZED_TENSOR
    packed = replace(feature, reading=replace(feature.reading, encoding=codec.name), confidence="chosen")
    packed = replace(packed, chosen_role=feature.chosen_role or feature.role)
    return Packed(counts, column, dtype, None if is_reshaped else shapes), stated_of(dataset, packed)


def _suits_a_list(dataset: Dataset, feature: Feature) -> bool:
    """An Example's lists are flat, and of int64 or float32. Labels and places are always expected in them."""
    if len(feature.summary.kinds) > 1:  # integers in one file, and floats in another
        return False
    if feature.role and not feature.has_pixels:
        return True
    if len(feature.reading.shape) > 1 or (feature.summary.count or (0, 0))[1] > SHORT_LIST:
        return False
    numbers = dataset.numbers(feature.name).values
    with np.errstate(over="ignore"):
        is_exact = feature.kind != Stored.FLOAT or np.array_equal(numbers.astype(np.float32), numbers, equal_nan=True)
    return is_exact and feature.reading.dtype != "uint64"


def _as_list(value: object) -> list[object]:
    if isinstance(value, str):
        return [value.encode()]
    return value if isinstance(value, list) else [value]


def _holds(record: Record, values: NewValues) -> bool:
    return all(list(record.values.get(Key(name), ())) == _as_list(value) for name, value in values.items())
