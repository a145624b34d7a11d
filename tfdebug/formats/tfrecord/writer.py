"""Writing Examples and TFRecords without TensorFlow."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tfdebug.codecs.dtypes import DTYPE_NUMBERS
from tfdebug.codecs.wire import varint_bytes
from tfdebug.formats.cells import Records, Stored
from tfdebug.formats.tfrecord.examples import parse_payloads
from tfdebug.formats.tfrecord.frames import frame
from tfdebug.results import Array

Pieces = Sequence[bytes]
"""Bytes that are not yet joined, so that an image is not copied at each level of the message."""


def example(features: Mapping[str, Any]) -> bytes:
    """Each value is bytes, a string, a number, or a list of one of those."""
    return example_of(entry(name, *_typed(value)) for name, value in features.items())


def example_of(entries: Iterable[Pieces]) -> bytes:
    pieces = [piece for own in entries for piece in own]
    return b"".join([_head(1, sum(map(len, pieces))), *pieces])


def entry(name: str, kind: Stored, values: Any) -> Pieces:
    """One feature of an Example."""
    if kind == Stored.FLOAT:
        values = [np.asarray(values, "<f4").tobytes()]
    elif kind == Stored.INT:
        values = [b"".join([varint_bytes(number % (1 << 64)) for number in values])]
    pieces = [piece for value in values for piece in (_head(1, len(value)), value)]
    return [_entry_head(name, kind, sum(map(len, pieces))), *pieces]


def records_of(payloads: Sequence[bytes], features: Iterable[Mapping[str, Any]]) -> Records:
    """For a format that is parsed in Python: its records as stored, and for each what `example` takes."""
    parsed = parse_payloads([example(own) for own in features])
    edges = np.cumsum([len(parsed.data), *map(len, payloads)])
    return replace(parsed, data=b"".join([parsed.data, *payloads]), starts=edges[:-1], ends=edges[1:])


def tensor(array: Array) -> bytes:
    """As `tf.io.serialize_tensor` writes it."""
    return tensor_head(array.dtype.name, array.shape, array.nbytes) + array.tobytes()


@functools.lru_cache
def tensor_head(dtype: str, shape: tuple[int, ...], size: int) -> bytes:
    """What comes before the `size` bytes of a serialized tensor's values."""
    sizes = b"".join(_field(2, b"\x08" + varint_bytes(length)) for length in shape)
    return bytes([0x08, DTYPE_NUMBERS[dtype]]) + _field(2, sizes) + _head(4, size)


def write_shard(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    with path.open("wb") as file:
        file.writelines(frame(example(record)) for record in records)


def _typed(value: Any) -> tuple[Stored, Any]:
    values = value if isinstance(value, list) else [value]
    if value is None or not values:  # nothing says what type it would be
        return Stored.NO_KIND, []
    if isinstance(values[0], bytes | str):
        return Stored.BYTES, [item.encode() if isinstance(item, str) else item for item in values]
    numbers = np.asarray(value).ravel()
    return (Stored.FLOAT, numbers) if numbers.dtype.kind == "f" else (Stored.INT, numbers.tolist())


@functools.lru_cache(1 << 14)
def _entry_head(name: str, kind: Stored, size: int) -> bytes:
    """What comes before the `size` bytes of a feature's list. A kind's number is that of its field."""
    listing = b"" if kind == Stored.NO_KIND else _head(kind, size)
    content = _field(1, name.encode()) + _head(2, len(listing) + size) + listing
    return _head(1, len(content) + size) + content


@functools.lru_cache(1 << 14)
def _head(number: int, size: int) -> bytes:
    return bytes([number << 3 | 2]) + varint_bytes(size)


def _field(number: int, content: bytes) -> bytes:
    return _head(number, len(content)) + content
