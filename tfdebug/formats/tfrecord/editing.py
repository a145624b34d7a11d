"""Changing some features of a serialized Example, and no other."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tfdebug.codecs.wire import SIZED, fields, varint_bytes
from tfdebug.formats.tfrecord.writer import example

FIRST_FIELD = 1 << 3 | SIZED
"""The tag of an Example's features, of a SequenceExample's context, of each entry in those, and of an entry's key."""


def with_values(payload: bytes, values: Mapping[str, Any]) -> bytes:
    """Each value takes the place of the feature of its name, or is added. They are as `example` takes them."""
    features, rest = _split(payload)
    entries, unknown = _split(b"".join(features))
    new = _by_key(_split(b"".join(_split(example(values))[0]))[0])
    return _first_field(b"".join(map(_first_field, (_by_key(entries) | new).values())) + unknown) + rest


def _by_key(entries: list[bytes]) -> dict[bytes, bytes]:
    """Where a key repeats the last counts, as in protobuf."""
    return {b"".join(_split(entry)[0][-1:]): entry for entry in entries}


def _first_field(content: bytes) -> bytes:
    return bytes([FIRST_FIELD]) + varint_bytes(len(content)) + content


def _split(message: bytes) -> tuple[list[bytes], bytes]:
    """The content of each first field, and all the other fields as they are."""
    found = fields(np.frombuffer(message + bytes(1), np.uint8), np.array([0]), np.array([len(message)]))
    edges = [0, *found.end.tolist()]
    spans = list(zip(found.tag.tolist(), edges, found.start.tolist(), edges[1:], strict=False))
    firsts = [message[start:end] for tag, _, start, end in spans if tag == FIRST_FIELD]
    return firsts, b"".join(message[begin:end] for tag, begin, _, end in spans if tag != FIRST_FIELD)
