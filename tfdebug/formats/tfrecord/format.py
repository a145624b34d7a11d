"""Shards of Examples, SequenceExamples or bare tensors, plain or compressed."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tfdebug.errors import TfdebugError
from tfdebug.formats import beside, names, units
from tfdebug.formats.base import Elements, Format, Found, Lines, NewValues, Order, Standing
from tfdebug.formats.cells import Key, Record, Records
from tfdebug.formats.code.file_code import IN_PARALLEL, SHUFFLING_FILES, download_lines, file_code, name_of
from tfdebug.formats.listing import Listing
from tfdebug.formats.source import File, Source
from tfdebug.formats.streams import END_OF_FILE, compression_of, open_stream
from tfdebug.formats.tfrecord import scanning
from tfdebug.formats.tfrecord.bare import with_bare_records
from tfdebug.formats.tfrecord.editing import with_values
from tfdebug.formats.tfrecord.examples import parse_payloads
from tfdebug.formats.tfrecord.frames import FOOTER, HEADER, find_header, frame, frame_length
from tfdebug.formats.units import Portion, Scanned, Walk
from tfdebug.results import Array
from tfdebug.runtime.code import indent, literal
from tfdebug.storage import Entry

SEARCHED_BYTES = 8 << 20
GLANCED_BYTES = 1 << 16
"""How far a frame is looked for: in a file that should be a shard, and in any other of a few."""
ENDING = re.compile(r"(\.(tfrec(ords?)?|tfr|records?)([-_.]?\d+)?|(?<!\.data)-\d+-of-\d+)(\.(gz|gzip|zlib|zz|z))?$")
IMPOSTORS = {
    (b"version https://git-lfs",): "a Git LFS pointer: run `git lfs pull`",
    (b"<!DOCTYPE", b"<html", b"<?xml"): "a web page: download it again",
}


class TFRecords(Format):
    name = "tfrecord"
    noun = "TFRecord file"
    plural = "TFRecords"
    header_bytes = HEADER
    footer_bytes = FOOTER
    has_shards = True
    stores_examples = True

    def recognises(self, name: str, head: bytes) -> bool:
        return frame_length(head[:HEADER]) is not None

    def guess(self, entry: Entry, head: bytes, is_named: bool, is_among_few: bool) -> File | None:
        """A compressed shard, or one whose first frame is damaged, which still has later ones."""
        is_shard = self.is_named_like(names.name_of(entry.path).lower())
        searched = GLANCED_BYTES if is_among_few else HEADER
        if is_named or is_shard:
            searched = SEARCHED_BYTES
        for compression in dict.fromkeys((compression_of(head), "")):
            stream = open_stream(File(*entry, compression))
            start = stream.read(0, HEADER)
            if (compression and not start and not stream.fault) or frame_length(start) is not None:
                return stream.file
            if find_header(stream.read(0, searched), 0, searched) is not None:
                return stream.file
        if not is_shard:
            return None
        for starts, what in IMPOSTORS.items():
            if head.startswith(starts):
                raise TfdebugError(f"{entry.path} is not a TFRecord file but {what}.")
        return File(*entry, compression_of(head))

    def is_named_like(self, name: str) -> bool:
        """
        >>> list(map(TFRecords().is_named_like, ("a.tfrec", "a.record-0-of-2.gz", "a.tfrecord.dvc", "a.data-0-of-1")))
        [True, True, False, False]
        """
        return bool(ENDING.search(name))

    def standing(self, found: Found, root: str) -> Standing:
        return Standing.LOG if all(names.is_log(file.path) for file in found[self]) else Standing.DATASET

    def arrange(self, source: Source, listing: Listing, skipped: Sequence[Entry]) -> Source:
        return replace(
            beside.with_descriptions(super().arrange(source, listing, skipped)),
            missing=tuple(beside.missing_shards([file.path for file in source.files])),
            strays=tuple(beside.among_shards(source.files, skipped)),
        )

    def cut(self, file: File, is_first: bool) -> list[Portion]:
        """Into ranges of bytes, each of which finds its own first frame."""
        step = units.UNIT_BYTES if file.size < 64 * units.UNIT_BYTES else units.LARGE_UNIT_BYTES
        first = [units.FIRST_BYTES] if is_first and file.size > 2 * units.FIRST_BYTES else []
        later = () if file.compression else range(step, file.size - step // 4, step)
        edges = itertools.pairwise([0, *first, *later, END_OF_FILE])
        return [Portion(self, (file,), start, stop, seeking=start > 0) for start, stop in edges]

    def joins_others(self, file: File, among: int) -> bool:
        return file.size < units.SMALL_SHARD and among > units.FEW_SHARDS

    def count_records(self, files: Sequence[File]) -> Array:
        return scanning.estimate_records(files)

    def parse(self, payloads: Sequence[bytes], files: Sequence[File]) -> Records:
        return with_bare_records(parse_payloads(payloads))

    def scan(self, portion: Portion, walk: Walk) -> Iterator[Scanned]:
        return scanning.scan_sample(portion, walk) if portion.places else scanning.scan_whole(portion, walk)

    def bytes_values(self, file: File, key: Key, places: Array) -> Iterator[bytes]:
        return self.read_within(file, places["offset"] + places["start"], places["length"])

    def number_lists(self, file: File, key: Key, places: Array, dtype: str) -> Iterator[bytes]:
        return self.read_within(file, places["offset"], places["size"])

    def read_lines(self, source: Source, files: Sequence[File], order: Order) -> Lines:
        constants, lines = file_code(source, files)
        lines += download_lines(source)
        ((usual, _),) = Counter(file.compression for file in files).most_common(1)
        if unusual := [file for file in files if file.compression != usual]:
            entries = (f"{literal(name_of(source, file.path))}: {literal(file.compression)}," for file in unusual)
            constants += ["COMPRESSION = {", *indent(entries), "}"]
            lines.append(f"compressions = [COMPRESSION.get(name, {literal(usual)}) for name in names]")
            slices = "(paths, compressions)"
            opening = "lambda path, kind: tf.data.TFRecordDataset(path, kind)"
        else:
            option = f", compression_type={literal(usual)}" if usual else ""
            if order == Order():
                return constants, [*lines, f"return tf.data.TFRecordDataset(paths{option})"]
            slices = "paths"
            opening = f"lambda path: tf.data.TFRecordDataset(path{option})"
        shuffling = ".shuffle(len(paths))" if order.shuffle_files else ""
        lines.append(f"files = tf.data.Dataset.from_tensor_slices({slices}){shuffling}")
        cycle = f"cycle_length={order.interleave}"
        if order.for_training:
            arguments = indent([f"{opening},", f"{cycle} if shuffle else 1,", f"{IN_PARALLEL},"])
            return constants, [*lines, *SHUFFLING_FILES, "return files.interleave(", *arguments, ")"]
        return constants, [*lines, f"return files.interleave({opening}, {cycle})"]

    def elements(self, source: Source, records: Sequence[tuple[File, Record]], names: Sequence[str]) -> Elements:
        payloads = [record.payload for _, record in records]
        return lambda tf: tf.data.Dataset.from_tensor_slices(tf.constant(payloads, tf.string))

    def edited(self, stored: bytes, values: NewValues) -> bytes:
        return frame(with_values(stored[HEADER:-FOOTER], values))
