"""What a feature that is stored as bytes holds."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from tfdebug.codecs import JPEG, MIXED_IMAGE, PNG, registry
from tfdebug.codecs.codec import Codec, Header, HeaderCodec
from tfdebug.codecs.dtypes import DTYPE_NAMES, DTYPE_NUMBERS, NUMERIC_DTYPES
from tfdebug.codecs.reading import Candidate, Reading
from tfdebug.codecs.wrappers import decode_base64
from tfdebug.formats.cells import Key, Stored
from tfdebug.labels.tfds import Declared
from tfdebug.results import Array
from tfdebug.schema.readings.neighbours import USUAL_CHANNELS, Neighbours, declared_shapes, find_neighbours
from tfdebug.schema.readings.of_signals import read_clips, read_quantised
from tfdebug.schema.readings.raw import OPAQUE, is_image_shaped, read_raw
from tfdebug.schema.shapes import common_shape
from tfdebug.table.column import Column
from tfdebug.table.fetch import sample_values
from tfdebug.table.long_lists import all_numbers
from tfdebug.text import counted, shape_text

TEXT = Reading("text", "string")
BASE64 = re.compile(rb"[A-Za-z0-9+/_\-]+={0,2}")
CONTROL = re.compile(rb"[\x00-\x08\x0b\x0e-\x1f\x7f]")
MAJORITY = 0.5
"""A header that more than this share of the values have is the feature's."""
FILE_SHARE = 0.25
"""Fewer do for images and clips: the rest are likelier broken files than the files are strays."""
MOSTLY_TEXT = 0.8
"""A few values in another character set do not make a feature binary."""
SHORT_TEXT = 64
"""Printable values this long may be the pixels of a pale image."""
SHORTEST_BASE64, SHORTEST_SIZED_BASE64 = 128, 16
"""Hashes and identifiers use the same letters, and are shorter. Size features that fit are evidence of their own."""
BASE64_LETTERS = 40
"""Base64 uses more distinct letters than this. Hex, DNA and names in one case use fewer."""
SHORTEST_IMAGE = 256
"""Texts of one length are searched for an image only from 16 × 16 bytes up."""
TEXT_SEEN = 4096
"""So many bytes of a value show whether it is text."""


def read_bytes(column: Column, declared: Declared | None) -> Candidate:
    summary = column.summary
    values = summary.values["bytes"] - summary.empty_values
    formats = {registry.named(label): count for label, count in summary.formats.items()}
    images = {codec: count for codec, count in formats.items() if codec.is_image_file}
    if column.table.source.format.holds_image_files:
        return _read_images(column, images, values)
    if declared and declared.is_bytes and declared.dtype in NUMERIC_DTYPES:
        return _read_declared_bytes(column, declared)
    if declared and declared.kind in ("Image", "LabeledImage", "Video") and images:
        return _as_declared(_read_images(column, images, values), declared)
    is_chance = all(codec.magic_occurs_by_chance for codec in images) and sum(images.values()) <= MAJORITY * values
    if sum(images.values()) > FILE_SHARE * values and not is_chance:
        return _read_lookalikes(column, images) or _read_images(column, images, values)
    if not values:
        return Candidate(OPAQUE, "guess", "Every value is empty.")
    clips = {codec: count for codec, count in formats.items() if codec.is_audio}
    if sum(clips.values()) > FILE_SHARE * values:
        return read_clips(column, clips, values)
    for codec, count in formats.items():
        if isinstance(codec, HeaderCodec) and codec.is_array_file and count > MAJORITY * values:
            return _read_headers(column, codec, values)
    texts = summary.vocabulary
    if texts and all(len(text) < SHORT_TEXT and not CONTROL.search(text.encode()) for text in texts):
        return Candidate(TEXT, "certain", "Every value is UTF-8 text.")
    samples = sample_values(column)
    if declared and declared.kind == "Text" and all(map(_is_text, samples.values())):
        return Candidate(TEXT, "certain", "features.json declares text.")
    return _read_headerless(column, samples)


def _read_lookalikes(column: Column, formats: dict[Codec, int]) -> Candidate | None:
    """Raw numbers that happen to begin like a JPEG or a JPEG XL."""
    if not all(codec is JPEG or codec.magic_occurs_by_chance for codec in formats) or column["base64"].any():
        return None
    marked = sample_values(column, np.flatnonzero(column["format"])[:2])
    if any(value.endswith(JPEG.END) for value in marked.values()):
        return None
    found = _read_headerless(column, sample_values(column))
    return found if found.reading.is_bare and found.confidence != "guess" else None


def _read_headerless(column: Column, samples: dict[int, bytes]) -> Candidate:
    name = column.key.name
    rows, lengths = column.value_rows, column["length"].astype(np.int64)
    if all(BASE64.fullmatch(sample) and len(sample) % 4 != 1 for sample in map(_unbroken, samples.values())):
        neighbours = find_neighbours(column.table, name, rows, lengths * 3 // 4, slack=2)
        if (neighbours and lengths.max() >= SHORTEST_SIZED_BASE64) or _looks_like_base64(list(samples.values())):
            return _read_base64(column, samples, neighbours)
        # The base64 of a mask uses as few letters as DNA does.
        if _is_uniform(lengths) and is_image_shaped(found := _read_base64(column, samples, [])):
            return found
    neighbours = find_neighbours(column.table, name, rows, lengths)
    texts = sum(map(_is_text, samples.values()))
    is_sized = neighbours and neighbours[0].factor <= USUAL_CHANNELS and lengths.max() >= SHORT_TEXT
    if texts >= MOSTLY_TEXT * len(samples) and not is_sized:
        # The pixels of a pale image are all printable.
        if _is_uniform(lengths) and is_image_shaped(found := read_raw(column, samples, [])):
            return found
        return Candidate(TEXT, "likely", f"{texts} of {counted(len(samples), 'sampled value')} are text.")
    found = read_raw(column, samples, neighbours)
    if found.reading.codec.is_opaque and found.confidence == "guess":
        return read_quantised(column, list(samples.values())) or found
    return found


def _read_images(column: Column, formats: dict[Codec, int], values: int) -> Candidate:
    codec = next(iter(formats)) if len(formats) == 1 else MIXED_IMAGE
    is_deep = codec is PNG and _commonest_dtype(column) == "uint16" and DTYPE_NUMBERS["uint8"] not in column["dtype"]
    name = codec.name if codec.can_be_chosen else MIXED_IMAGE.name
    reading = Reading(name, "uint16" if is_deep else "uint8", common_shape(column.header_shapes(3)))
    if column["base64"].any():
        reading = reading.in_base64()
    found = ", ".join(f"{count:,} {codec.label}" for codec, count in Counter(formats).most_common())
    evidence = f"Of {counted(values, 'value')}, the headers say {found or 'nothing'}."
    return Candidate(reading, "certain" if sum(formats.values()) > MAJORITY * values else "likely", evidence)


def _read_headers(column: Column, codec: HeaderCodec, values: int) -> Candidate:
    if not (dtype := _commonest_dtype(column)):
        return Candidate(OPAQUE, "certain", f"Written by {codec.writer}, with a type that TensorFlow lacks.")
    is_own = column["format"] == codec.number
    rank = max(int(np.bincount(column["rank"][is_own]).argmax()) - 1, 0)
    reading = Reading(codec.name, dtype, common_shape(column.header_shapes(rank)))
    if not codec.has_one_layout:
        is_usual = is_own & (column["dtype"] == DTYPE_NUMBERS[dtype])
        for value in sample_values(column, np.flatnonzero(is_usual)[:1]).values():
            reading = _with_layout(reading, registry.read_header(value))
    having = column.summary.formats[codec.label]
    return Candidate(reading, "certain", f"{having:,} of {counted(values, 'value')} have the header of {codec.writer}.")


def _with_layout(reading: Reading, header: Header) -> Reading:
    return replace(reading, big_endian=header.big_endian, fortran_order=header.fortran_order)


def _commonest_dtype(column: Column) -> str:
    counts = np.bincount(column["dtype"], minlength=2)
    return DTYPE_NAMES[int(counts[1:].argmax()) + 1] if counts[1:].any() else ""


def _as_declared(found: Candidate, declared: Declared) -> Candidate:
    """TFDS decodes to the declared type and channels, whatever each file holds."""
    reading, channels = found.reading, declared.shape[-1] if declared.shape else None
    if declared.dtype == "float32" and reading.outermost is PNG:
        reading = replace(reading, dtype="float32", shape=(*reading.shape[:2], 1))
        return Candidate(reading, "certain", "features.json declares float32, which TFDS keeps in a PNG's 4 channels.")
    if declared.dtype in ("uint8", "uint16") and reading.outermost is PNG:
        reading = replace(reading, dtype=declared.dtype)
    if channels in (1, 3) and reading.outermost in (JPEG, PNG):
        reading = replace(reading, shape=(*reading.shape[:2], channels))
    return replace(found, reading=reading)


def _read_declared_bytes(column: Column, declared: Declared) -> Candidate:
    reading = Reading("raw", declared.dtype, declared.shape, zlib=declared.encoding == "zlib")
    evidence = f"features.json declares {declared.dtype} {shape_text(declared.shape)}."
    if declared.shape.count(None) < 2:
        return Candidate(reading, "certain", evidence)
    sizes, rank = Column(column.table, Key(declared.shape_from)), len(declared.shape)
    if sizes.key not in column.table.summaries or sizes.summary.kind != Stored.INT or not sizes.summary.count:
        return Candidate(replace(reading, shape=(None,)), "likely", f"{evidence} No record gives the sizes.")
    evidence += f" {declared.shape_from} has the sizes."
    if not declared.sequence and sizes.summary.count[1] == rank:
        shape = common_shape(declared_shapes(column.table, (declared.shape_from,)))
        return Candidate(replace(reading, shape=shape, shape_from=(declared.shape_from,)), "certain", evidence)
    # Each value of a sequence has a shape of its own. Where they differ in several sizes, they have to stay flat.
    numbers = all_numbers(column.table, sizes.key).values
    is_known = len(numbers) == rank * column.summary.values["bytes"]
    shape = common_shape(numbers.reshape(-1, rank)) if is_known else declared.shape
    return Candidate(replace(reading, shape=shape if shape.count(None) < 2 else (None,)), "certain", evidence)


def _read_base64(column: Column, samples: dict[int, bytes], neighbours: list[Neighbours]) -> Candidate:
    decoded = {index: decode_base64(sample) for index, sample in samples.items()}
    has_lines = any(b"\n" in sample for sample in samples.values())
    web_safe = not has_lines and any(b"-" in sample or b"_" in sample for sample in samples.values())
    first, *others = map(registry.read_header, decoded.values())
    if first.codec.is_array_file and first.dtype and first.shape is not None:
        is_fixed = all(other == first for other in others) and np.ptp(column["length"]) == 0
        found = Reading(first.codec.name, first.dtype, tuple(size if is_fixed else None for size in first.shape))
        inner = Candidate(_with_layout(found, first), "likely", "The first value has a header.")
    else:
        inner = read_raw(column, decoded, [] if has_lines else neighbours)
        if has_lines and inner.reading.codec.is_raw:  # the table's lengths count the breaks, so they fit no shape
            inner = replace(inner, reading=replace(inner.reading, shape=(None,), channels_first=False))
    evidence = f"The values are base64 text. Once decoded: {inner.evidence}"
    return Candidate(inner.reading.in_base64(web_safe), inner.confidence, evidence)


def _unbroken(value: bytes) -> bytes:
    """Without the line breaks that PEM and MIME put into base64, after 64 or 76 letters."""
    return value.translate(None, b"\r\n") if value.find(b"\n", 0, 78) in (64, 65, 76, 77) else value


def _is_uniform(lengths: Array) -> bool:
    return bool(lengths.min() == lengths.max() >= SHORTEST_IMAGE)


def _looks_like_base64(samples: list[bytes]) -> bool:
    letters = set(b"".join(sample[:TEXT_SEEN] for sample in samples))
    is_padded = all(sample.endswith(b"=") for sample in samples)
    return min(map(len, samples)) >= SHORTEST_BASE64 and (len(letters) > BASE64_LETTERS or is_padded)


def _is_text(value: bytes) -> bool:
    start = value[:TEXT_SEEN]
    replaced = start.decode(errors="replace").count("\ufffd")
    if len(value) > len(start):  # the cut may have split a character
        replaced -= 1
    return not CONTROL.search(start) and replaced <= (len(start) // 10 if b" " in start else 0)
