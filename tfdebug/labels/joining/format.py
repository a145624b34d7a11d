"""An image folder with its labels joined on: a record is an image file, and the values that its `File` carries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfdebug import storage
from tfdebug.formats.base import Elements, Lines, Order
from tfdebug.formats.cells import Cells, Key, Record, Records, Stored
from tfdebug.formats.folder.format import ImageFolder, read_image
from tfdebug.formats.source import File, Source
from tfdebug.labels.joining import reader_code
from tfdebug.labels.joining.features import DTYPES, Joined
from tfdebug.results import Array

DEFAULTS = {Stored.INT: -1, Stored.FLOAT: np.nan, Stored.BYTES: b""}


@dataclass(frozen=True)
class LabelledFolder(ImageFolder):
    features: tuple[Joined, ...] = ()
    """In the order of each `File.details`."""

    def parse(self, payloads: Sequence[bytes], files: Sequence[File]) -> Records:
        records = super().parse(payloads, files)
        pieces = [records.data]
        for place, feature in enumerate(self.features):
            own = [file.details[place] for file in files]
            if present := [cell for cell in own if cell is not None]:
                kinds = np.array([Stored.ABSENT if cell is None else feature.kind for cell in own], np.uint8)
                cells = Cells(kinds, np.array([len(cell or ()) for cell in own]))
                if feature.kind == Stored.BYTES:
                    values = _contents(feature, [value for cell in present for value in cell])
                    edges = np.cumsum([sum(map(len, pieces)), *map(len, values)])
                    pieces += values
                    cells = replace(cells, starts=edges[:-1], ends=edges[1:])
                else:
                    cells = _with_numbers(cells, np.frombuffer(b"".join(present), DTYPES[feature.kind]))
                records.cells[Key(feature.name)] = cells
        return replace(records, data=b"".join(pieces))

    def bytes_values(self, file: File, key: Key, places: Array) -> Iterator[bytes]:
        for feature, cell in zip(self.features, file.details, strict=True):
            if feature.name == key.name:
                return iter(_contents(feature, [cell[index] for index in places["index"].tolist()]))
        return super().bytes_values(file, key, places)

    def read_lines(self, source: Source, files: Sequence[File], order: Order) -> Lines:
        return reader_code.read_lines(source, files, self.features, order)

    def elements(self, source: Source, records: Sequence[tuple[File, Record]], names: Sequence[str]) -> Elements:
        images = super().elements(source, records, names)
        singles = {}
        lists = {}
        for feature in self.features:
            cells = [record.values.get(Key(feature.name), []) for _, record in records]
            dtype = DTYPES[feature.kind]
            if feature.is_list:
                values = np.concatenate([np.zeros(0, dtype), *(np.array(cell, dtype) for cell in cells)])
                lists[feature.name] = values, np.array(list(map(len, cells)), np.int64)
            else:
                firsts = [cell[0] if len(cell) else DEFAULTS[feature.kind] for cell in cells]
                singles[feature.name] = np.array(firsts, dtype)

        def joined(tf: Any) -> Any:
            ragged = {name: tf.RaggedTensor.from_row_lengths(*own) for name, own in lists.items()}
            labels = tf.data.Dataset.from_tensor_slices(singles | ragged)
            return tf.data.Dataset.zip((images(tf), labels)).map(lambda image, own: {**image, **own})

        return joined if self.features else images


def joined_features(source: Source) -> dict[str, Joined]:
    return {each.name: each for each in source.format.features} if isinstance(source.format, LabelledFolder) else {}


def paths_of(source: Source, name: str) -> list[str]:
    """For each image, the file that holds a feature: the image's own, or its mask's. Empty where it has none."""
    joined = joined_features(source)
    if name not in joined or not joined[name].are_files:
        return [file.path for file in source.files]
    place = list(joined).index(name)
    return [file.details[place][0].path if file.details[place] else "" for file in source.files]


def _contents(feature: Joined, values: list[Any]) -> list[bytes]:
    return storage.map_files(read_image, values) if feature.are_files else values


def _with_numbers(cells: Cells, numbers: Array) -> Cells:
    counts = cells.count // numbers.itemsize
    if numbers.dtype.kind == "f":
        return replace(cells, count=counts, floats=numbers)
    return replace(cells, count=counts, ints=numbers)
