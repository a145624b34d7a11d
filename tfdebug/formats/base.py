"""What tfdebug asks of a container of records."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tfdebug import storage
from tfdebug.errors import ReadError, TfdebugError
from tfdebug.formats import names
from tfdebug.formats.cells import Key, Record, Records, split_records
from tfdebug.formats.grouping import in_runs
from tfdebug.formats.listing import Listing
from tfdebug.formats.source import File, Source
from tfdebug.formats.streams import RUN_BYTES, compressed, open_stream, read_spans
from tfdebug.formats.tfrecord.writer import example
from tfdebug.formats.units import Portion, Scanned, Walk
from tfdebug.results import Array
from tfdebug.storage import Entry
from tfdebug.text import Shape

RUN_RECORDS = 4096
Found = Mapping["Format", Sequence[File]]
"""The files of each format that a folder holds."""
Lines = tuple[list[str], list[str]]
"""Generated code: constants, and statements."""
Target = Callable[[str], Path]
"""Where the copy of a path goes. Its folder is made."""
NewValues = dict[str, Any]
"""By feature: a text, a number, or a one-hot list."""
Edits = Mapping[int, Mapping[int, NewValues]]
"""By index into `Source.files`, and then by the record's offset."""
Elements = Callable[[Any], Any]
"""Makes a tf.data.Dataset, given `tf`. It may be sent to another process, so it must not hold the whole source."""


class Standing(IntEnum):
    """How much some files look like the dataset."""

    LOG = 0
    ILLUSTRATION = 1
    ACCESSORY = 2
    LONE_ARRAY = 3
    DATASET = 4


class Order(NamedTuple):
    """How shards are read."""

    shuffle_files: bool = False
    interleave: int = 1
    for_training: bool = False
    """`read` takes `shuffle`, and mixes its files only where that is true. It reads several at once."""


class Chosen(NamedTuple):
    """Some records of one file, ascending, by the table's `offset` and `size`."""

    file: File
    offsets: Array
    sizes: Array


class SideEffects(NamedTuple):
    """What dropping records does to the data beside them, by name."""

    renumbered: Sequence[str] = ()
    left_out: Sequence[str] = ()
    emptied_splits: Sequence[str] = ()


@dataclass(frozen=True)  # so that it equals its copy in a worker, and has the same `repr` for the cache
class Format(ABC):
    """A container. The defaults suit a file that fits in memory and is one record after another.

    Such a format gives its names and `suffixes`, and writes `split`, `parse` and `read_lines`.
    """

    name: ClassVar[str]
    """The `kind` in JSON."""
    noun: ClassVar[str]
    """One of its files, in a message."""
    plural: ClassVar[str]
    """What it holds, in a list of what tfdebug reads."""
    suffixes: ClassVar[tuple[str, ...]] = ()
    """A file with one of these is taken to be of this format, unless its content says otherwise."""
    header_bytes: ClassVar[int] = 0
    footer_bytes: ClassVar[int] = 0
    """What lies around each record's payload."""
    is_file_a_record: ClassVar[bool] = False
    holds_image_files: ClassVar[bool] = False
    """A file's suffix claims its encoding, and its folder gives its label."""
    has_shards: ClassVar[bool] = False
    """Its files are numbered parts, which `read()` can shuffle and interleave."""
    stores_examples: ClassVar[bool] = False
    """`TFRecordDataset` reads the files, and a payload is a protobuf."""
    needs_parsing: ClassVar[bool] = True
    """`read()` yields serialized Examples. Otherwise it yields dicts."""
    states_shapes: ClassVar[bool] = False
    """The files give each feature's type and shape, and `read()` yields every feature so: see `stated_spec`."""

    # Detecting

    def recognises(self, name: str, head: bytes) -> bool:
        """Whether a file is surely of this format, by its lower-case name and its first bytes."""
        return False

    def guess(self, entry: Entry, head: bytes, is_named: bool, is_among_few: bool) -> File | None:
        """The file, if it is likely to be of this format. Asked once no format has recognised it."""
        return File(*entry) if self.is_named_like(names.name_of(entry.path).lower()) else None

    def is_named_like(self, name: str) -> bool:
        return name.endswith(self.suffixes)

    def standing(self, found: Found, root: str) -> Standing:
        return Standing.DATASET

    def arrange(self, source: Source, listing: Listing, skipped: Sequence[Entry]) -> Source:
        """The source with its splits, its classes, and what lies beside it."""
        files = (file._replace(split=names.split_of(file.path, source.root)) for file in source.files)
        return replace(source, files=tuple(files))

    # Planning

    def cut(self, file: File, is_first: bool) -> list[Portion]:
        return [Portion(self, (file,))]

    def length(self, file: File) -> int:
        """In the measure of a portion's `start` and `stop`."""
        return file.size

    def joins_others(self, file: File, among: int) -> bool:
        """Whether a file, one of `among`, is scanned together with its neighbours."""
        return self.is_file_a_record

    def seeks_slowly(self, file: File) -> bool:
        """Whether reaching a record may mean reading all before it."""
        return bool(file.compression)

    def count_records(self, files: Sequence[File]) -> Array:
        """The records of each file, or an estimate, to spread a sample by."""
        return np.array([len(self._payloads(file)) for file in files])

    # Reading

    def split(self, data: bytes) -> list[bytes]:
        """A whole file's records, which joined are the file again."""
        return [data]

    def parse(self, payloads: Sequence[bytes], files: Sequence[File]) -> Records:
        """`files` has each payload's file. `writer.records_of` makes the result from a dict for each."""
        raise NotImplementedError(f"{type(self).__name__} needs `parse`, or its own `scan` and `fetch`.")

    def scan(self, portion: Portion, walk: Walk) -> Iterator[Scanned]:
        """The portion's records in runs, while `walk` is filled in."""
        for file in portion.files:
            payloads = self._payloads(file)
            offsets = np.cumsum([0, *map(len, payloads)])
            wanted = portion.sampled(len(payloads)) if portion.places else np.arange(len(payloads))
            walk.rows.append(len(wanted))
            for start in range(0, len(wanted), RUN_RECORDS):
                numbers = wanted[start : start + RUN_RECORDS]
                try:
                    records = self.parse([payloads[number] for number in numbers], [file] * len(numbers))
                except ValueError as error:
                    raise ReadError(f"{file.path} is not a readable {self.noun}: {error}.") from error
                yield Scanned(records, offsets[numbers], numbers if portion.places else None)

    def _payloads(self, file: File) -> list[bytes]:
        stream = open_stream(file)
        return self.split(stream.read(0, stream.most))

    def locate(self, records: Array, offsets: Array) -> tuple[Array, Array]:
        """The record numbers and byte offsets that people see, from the table's. -1 stands for none."""
        return records, offsets

    def fetch(self, chosen: Iterable[Chosen]) -> Iterator[Records]:
        """The records, in runs that may span files."""
        stored = ((payload, own.file) for own in chosen for payload in self.read_within(*own))
        for run in in_runs(stored, lambda item: max(len(item[0]) / RUN_BYTES, 1 / RUN_RECORDS)):
            yield self.parse(*zip(*run, strict=True))

    def read_within(self, file: File, offsets: Array, lengths: Array) -> Iterator[bytes]:
        """Bytes of payloads. An offset is a record's own, plus how far into its payload to begin."""
        return read_spans(file, (offsets + self.header_bytes).tolist(), lengths.tolist())

    def bytes_values(self, file: File, key: Key, places: Array) -> Iterator[bytes]:
        """A feature's bytes values. `places` ascend, and have the fields of `table.fetch.PLACE`."""
        for record, index in zip(self._records_at(file, places), places["index"].tolist(), strict=True):
            yield bytes(record.values[key][index])

    def number_lists(self, file: File, key: Key, places: Array, dtype: str) -> Iterator[bytes]:
        """Each record's numbers: in an Example where `needs_parsing`, else as raw bytes of `dtype`."""
        return (example({key.name: record.values.get(key, [])}) for record in self._records_at(file, places))

    def _records_at(self, file: File, places: Array) -> Iterator[Record]:
        for run in self.fetch([Chosen(file, places["offset"], places["size"])]):
            yield from split_records(run, [0] * len(run.payload))

    def content_keys(self, keys: Sequence[Key]) -> list[Key] | None:
        """The features that a record's id is made from, where files beside it give it others. None for the whole."""
        return None

    def stated_spec(self, source: Source, name: str) -> tuple[Shape, str]:
        """The shape and dtype of a feature in one record."""
        raise NotImplementedError(f"A {self.noun} states no shapes.")

    # TensorFlow

    def files_to_read(self, source: Source) -> Sequence[File]:
        """Those that generated code opens: all but any hidden ones."""
        return source.files

    @abstractmethod
    def read_lines(self, source: Source, files: Sequence[File], order: Order) -> Lines:
        """The constants and the body of `read()`, which returns a tf.data.Dataset. Begin with `code.file_code`."""

    def elements(self, source: Source, records: Sequence[tuple[File, Record]], names: Sequence[str]) -> Elements:
        """What `read()` yields for these records, with at least the named features."""
        examples = [example({key.name: values for key, values in record.values.items()}) for _, record in records]
        return lambda tf: tf.data.Dataset.from_tensor_slices(tf.constant(examples, tf.string))

    # Rewriting

    def rewrite(self, source: Source, kept: Sequence[Chosen], target: Target, edits: Edits) -> None:
        """Copy the kept records of each file in order, with the same compression, and byte for byte unless edited."""
        for index, (file, offsets, sizes) in enumerate(kept):
            spans = read_spans(file, offsets.tolist(), (sizes + self.header_bytes + self.footer_bytes).tolist())
            if own := edits.get(index):
                pairs = zip(offsets.tolist(), spans, strict=True)
                spans = (self.edited(stored, own[offset]) if offset in own else stored for offset, stored in pairs)
            storage.write_new(target(file.path), compressed(spans, file.compression))
            storage.check_unchanged(file.path, file.stamp, even_remote=True)

    def edited(self, stored: bytes, values: NewValues) -> bytes:
        """A record with other values for some features. Both have the header and the footer."""
        raise TfdebugError(f"tfdebug cannot change a label in a {self.noun}.")

    def side_effects(self, source: Source, kept: Iterable[Chosen]) -> SideEffects:
        return SideEffects()
