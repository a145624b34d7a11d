"""An origin: text that travels beside an element in the graph, and names the records that it was made from."""

import os
from typing import Any, NamedTuple

from tfdebug.results import Location
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.capture.origins import Origins, absolute
from tfdebug.tracing.report import WholeFile

BETWEEN_FIELDS = b"\x1f"
BETWEEN_RECORDS = b"\x1e"
BEFORE_IDENTITY = "\x1d"
"""Two sources may be made on one line, so a number that is not shown tells them apart."""


class Record(NamedTuple):
    source: str
    """An absolute path, or a name for a source without files, which starts with `<`."""
    number: int | None
    """In its file or its source. None for a file that is one record."""
    fingerprint: int | None
    """Of its largest part as it entered the pipeline. None for a file that is one record."""

    @property
    def is_file(self) -> bool:
        return self.number is None


def records_of(origin: bytes) -> list[Record]:
    """Several after a zip, and where an element holds several paths. None where a stage hid them."""
    return [_record(*text.split(BETWEEN_FIELDS)) for text in origin.split(BETWEEN_RECORDS) if text]


def _record(source: bytes, number: bytes = b"", fingerprint: bytes = b"") -> Record:
    name = os.fsdecode(source) if source.startswith(b"<") else absolute(source)
    return Record(name, int(number) if number else None, int(fingerprint) if fingerprint else None)


def location_of(record: Record, origins: Origins) -> Location:
    """This reads a TFRecord file for its byte offsets."""
    if record.number is None:
        return WholeFile(record.source)
    if record.source.startswith("<"):
        return Location(record.source.partition(BEFORE_IDENTITY)[0], record.number, None)
    offsets = origins.offsets(record.source, record.number + 1)
    return Location(record.source, record.number, offsets[record.number] if record.number < len(offsets) else None)


def numbered(source: Any, number: Any, content: Any) -> Any:
    """In the graph: the origin of a record in a file or a source, or of each where `number` is a list."""
    fields = [source, tf.strings.as_string(number)]
    if content is not None:
        fingerprints = tf.bitcast(tf.fingerprint(content if number.shape.rank else content[None]), tf.int64)
        fields.append(tf.strings.as_string(tf.reshape(fingerprints, number.shape)))
    return tf.strings.join(fields, BETWEEN_FIELDS)


def joined(origins: list[Any]) -> Any:
    """In the graph: those of the sides of a zip. Batches are joined row by row, where they are of one size."""
    if len(origins) == 1 or not all(origin.shape.rank for origin in origins):
        return origins[0] if len(origins) == 1 else tf.strings.join(list(map(as_one, origins)), BETWEEN_RECORDS)
    rows = tf.size(origins[0])
    return tf.strings.join([for_rows(origin, rows) for origin in origins], BETWEEN_RECORDS)


def as_one(origin: Any) -> Any:
    """In the graph: a batch that becomes one example."""
    return tf.strings.reduce_join(origin, separator=BETWEEN_RECORDS) if origin.shape.rank else origin


def for_rows(origin: Any, rows: Any) -> Any:
    """In the graph: one for each row. They are lost where a stage has changed the number of rows of a batch."""
    if not origin.shape.rank:
        return tf.fill([rows], origin)
    known = tf.concat([origin, [b""]], 0)
    return tf.gather(known, tf.where(tf.size(origin) == rows, tf.range(rows), tf.size(origin)))
