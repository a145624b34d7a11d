"""Features for records with no Example around them: a `tf.io.serialize_tensor`, or the bytes of a file."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tfdebug.codecs.dtypes import DTYPE_NUMBERS
from tfdebug.codecs.serialized_tensor import CONTENT, DIMENSION, DTYPE, SHAPE, STRINGS
from tfdebug.codecs.wire import Fields, fields
from tfdebug.formats.cells import Cells, Key, Payload, Records, Stored
from tfdebug.results import Array

TENSOR = "tensor"
"""The feature of a tensor of numbers. The parts of a tensor of tensors are `tensor_0`, `tensor_1` and so on."""
LISTED = "strings"
"""The feature of any other tensor of strings."""
FILE = "file"
MOST_PARTS = 16
"""More are a list of like things, such as frames."""
VALUE_TAGS = (CONTENT, STRINGS, 0x2A, 0x32, 0x3A, 0x4A, 0x52, 0x5A, 0x62, 0x6A, 0x82, 0x8A)
"""The fields of a TensorProto that hold its values: as bytes, or in a list for each type."""
TENSOR_STARTS = tuple(bytes([DTYPE, number, SHAPE]) for number in DTYPE_NUMBERS.values())
FILE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"RIFF", b"fLaC", b"\x93NUM")


def is_in_strings(name: str) -> bool:
    """Whether a bare record's feature lies inside a tensor of strings, and is not the whole record."""
    return name not in (TENSOR, FILE)


def with_bare_records(records: Records) -> Records:
    """Where more of the payloads are bare than are Examples, they give the features."""
    rows = np.flatnonzero(records.payload == Payload.OTHER)
    examples = len(records.payload) - len(rows)
    if len(rows) <= examples:
        return records
    data = np.frombuffer(records.data, np.uint8)
    wholes = Fields(rows, np.zeros_like(rows), records.starts[rows], records.ends[rows])
    files = wholes.where(_start_with(FILE_STARTS, data, wholes))
    tensors = _tensors(data, wholes.where(_start_with(TENSOR_STARTS, data, wholes)))
    if len(files.owner) + len(tensors.owner) <= examples:
        return records
    payload = np.full_like(records.payload, Payload.OTHER)
    payload[files.owner] = Payload.FILE
    payload[tensors.owner] = Payload.TENSOR
    holds_strings = data[tensors.start + 1] == DTYPE_NUMBERS["string"]
    values = {FILE: files, TENSOR: tensors.where(~holds_strings)}
    values.update(_string_features(data, tensors.where(holds_strings)))
    cells = {Key(name): _cells(spans, len(payload)) for name, spans in values.items() if len(spans.owner)}
    return replace(records, payload=payload, cells=cells)


def _start_with(starts: tuple[bytes, ...], data: Array, spans: Fields) -> Array:
    """Each of `starts` has up to four bytes."""
    words = data.take(spans.start[:, None] + np.arange(4), mode="clip").view("<u4")[:, 0]
    found = np.zeros(len(words), bool)
    for start in starts:
        found |= words & np.uint32((1 << 8 * len(start)) - 1) == int.from_bytes(start, "little")
    return np.asarray(found & (spans.end - spans.start >= 4))


def _tensors(data: Array, spans: Fields) -> Fields:
    """Many protos start with a small number and a message. A tensor's message is all sizes, and values follow it."""
    found = fields(data, spans.start, spans.end)
    is_tensor = np.ones(len(spans.owner), bool)
    is_tensor[found.owner[~np.isin(found.tag, (DTYPE, SHAPE, *VALUE_TAGS))]] = False
    shapes = found.where(found.tag == SHAPE)
    dimensions = fields(data, shapes.start, shapes.end)
    is_tensor[shapes.owner[dimensions.owner[dimensions.tag != DIMENSION]]] = False
    return spans.where(is_tensor)


def _string_features(data: Array, tensors: Fields) -> Iterator[tuple[str, Fields]]:
    """A few strings among which is a tensor, or a file, are the parts of one example, and each is a feature."""
    strings = fields(data, tensors.start, tensors.end)
    strings = strings.where(strings.tag == STRINGS)
    strings = strings._replace(owner=tensors.owner[strings.owner])
    counts = np.bincount(strings.owner)
    binaries = np.bincount(strings.owner, _start_with(TENSOR_STARTS + FILE_STARTS, data, strings))
    is_part = ((binaries > 0) & (counts > 1) & (counts <= MOST_PARTS))[strings.owner]
    place = np.arange(len(strings.owner)) - (counts.cumsum() - counts)[strings.owner]
    yield LISTED, strings.where(~is_part)
    for index in np.unique(place[is_part]).tolist():
        yield f"{TENSOR}_{index}", strings.where(is_part & (place == index))


def _cells(values: Fields, records: int) -> Cells:
    counts = np.bincount(values.owner, minlength=records)
    kind = np.where(counts > 0, Stored.BYTES, Stored.ABSENT).astype(np.uint8)
    return Cells(kind, counts, starts=values.start, ends=values.end)
