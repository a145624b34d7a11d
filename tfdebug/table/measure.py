"""From a run of records to its rows in the table."""

from collections import Counter
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from tfdebug.codecs import ZLIB
from tfdebug.codecs.codec import MOST_DIMENSIONS, Codec, Header
from tfdebug.codecs.dtypes import DTYPE_NUMBERS
from tfdebug.codecs.registry import may_have_header, read_header
from tfdebug.codecs.wire import distinct_spans
from tfdebug.formats.cells import Cells, Payload, Records, Stored
from tfdebug.results import Array
from tfdebug.table.no_data import SHORTEST_TENSOR, is_mark, no_data_in
from tfdebug.table.part import Name, Part, compact
from tfdebug.table.summary import VOCABULARY, Range, Summary

SHORT_LIST, LONGEST_LIST, BYTES_A_NUMBER = 32, 400, 64
"""The table keeps a short list, and a longer one that is small beside its record, as 100 boxes are beside an image."""
SHORT_TEXT = 160
HEADER_COLUMNS = (
    "format",
    "dtype",
    "rank",
    "orientation",
    "base64",
    "sample_rate",
    "fault",
    *(f"dim{axis}" for axis in range(MOST_DIMENSIONS)),
)


def measure(records: Records, offsets: Array) -> Part:
    sizes = records.ends - records.starts
    content = np.zeros(len(sizes), np.uint64)
    longest = np.clip(sizes // BYTES_A_NUMBER, SHORT_LIST, LONGEST_LIST)
    columns: dict[Name, Any] = {}
    summaries = {}
    for key, cells in records.cells.items():
        own, summaries[key], digests = _measure_feature(cells, records, longest)
        columns |= {(key, attribute): compact(values) for attribute, values in own.items()}
        # A sum does not depend on the order of the keys, which differs between equal Examples.
        # Decisions files hold this hash as a record's id, so no part of it may ever change.
        salt = np.uint64(xxh3_64_intdigest(f"Key(name={key.name!r}, sequence={key.sequence})".encode(errors="replace")))
        np.add(content, mix(mix(digests + salt) + cells.kind), out=content, where=cells.kind != Stored.ABSENT)
    other = records.payload == Payload.OTHER
    content[other] = _digests(records.data, records.starts[other], records.ends[other])
    whole = {"offset": offsets, "size": sizes, "payload": records.payload, "content": content}
    return Part(len(sizes), summaries, {(None, name): compact(values) for name, values in whole.items()} | columns)


def _measure_feature(cells: Cells, records: Records, longest: Array) -> tuple[dict[str, Array], Summary, Array]:
    """`longest` is the most numbers that the table keeps of each record."""
    columns = {"kind": cells.kind, "count": cells.count}
    kinds = np.bincount(cells.kind).tolist()
    filled = cells.count[cells.count > 0]
    values = {"bytes": len(cells.starts), "numbers": len(cells.ints) + len(cells.floats), "ints": 0, "floats": 0}
    facts: dict[str, Any] = {"filled": len(filled), "count": _range(filled), "vocabulary": {}}
    digests = np.zeros(len(cells.kind), np.uint64)
    if len(cells.starts):
        counts = cells.counts_of(Stored.BYTES)
        columns["start"] = cells.starts - np.repeat(records.starts, counts)
        _measure_bytes(records.data, cells, columns, facts)
        digests += _list_digests(columns["digest"], counts)
    if values["numbers"]:
        is_kept = cells.count <= longest
        columns["kept"] = np.where(is_kept & (cells.kind != Stored.BYTES), cells.count, 0)
        for name, kind, numbers in (("ints", Stored.INT, cells.ints), ("floats", Stored.FLOAT, cells.floats)):
            if len(numbers):
                counts = cells.counts_of(kind)
                digests += _list_digests(numbers, counts)
                if counts[is_kept].any():
                    columns[name] = numbers if is_kept.all() else numbers[np.repeat(is_kept, counts)]
                    values[name] = len(columns[name])
                _measure_numbers(numbers, counts, columns, facts)
                _measure_extents(numbers, counts, facts["number"], columns)
    if cells.steps is not None:
        if len(cells.step_counts):  # the same values can be cut into other steps
            digests += mix(_list_digests(cells.step_counts, cells.steps) + cells.steps.astype(np.uint64))
        columns |= {"steps": cells.steps, "step_low": _reduce(np.minimum, cells.step_counts, cells.steps)}
        columns["step_high"] = _reduce(np.maximum, cells.step_counts, cells.steps)
        facts |= {"steps": _range(cells.steps[cells.kind != Stored.ABSENT]), "step_count": _range(cells.step_counts)}
    if values["numbers"]:  # a single number is kept, and stands for itself
        columns["list_digest"] = np.where(cells.count > 1, digests, 0)
    by_kind = {Stored(kind).name: count for kind, count in enumerate(kinds) if kind and count}
    return columns, Summary(by_kind, values, **facts), digests


def _measure_numbers(numbers: Array, counts: Array, columns: dict[str, Array], facts: dict[str, Any]) -> None:
    with np.errstate(all="ignore"):
        total = numbers.sum(dtype=np.float64)
    if not np.isfinite(total):
        finite = np.isfinite(numbers)
        columns["non_finite"] = _reduce(np.add, (~finite).astype(np.int32), counts)
        facts["non_finite"] = int(columns["non_finite"].sum())
        numbers = numbers[finite]
        total = numbers.sum(dtype=np.float64)
    extremes = [*(facts.get("number") or ()), *(_range(numbers) or ())]
    facts["number"] = (min(extremes), max(extremes)) if extremes else None
    facts["total"] = facts.get("total", 0) + float(total)


def _measure_extents(numbers: Array, counts: Array, span: Range, columns: dict[str, Array]) -> None:
    """`span` spares most features the search for no data."""
    if span and is_mark(span[0]) and (is_marked := no_data_in(numbers)) is not None:
        columns["no_data"] = _reduce(np.add, is_marked.astype(np.int32), counts)
        numbers = np.where(is_marked, np.float32(np.nan), numbers)
    if counts.max() >= SHORTEST_TENSOR:
        with np.errstate(over="ignore"):
            columns["low"] = _reduce(np.fmin, numbers, counts).astype(np.float32)
            columns["high"] = _reduce(np.fmax, numbers, counts).astype(np.float32)


def _measure_bytes(data: bytes, cells: Cells, columns: dict[str, Array], facts: dict[str, Any]) -> None:
    starts, ends = cells.starts, cells.ends
    lengths = ends - starts
    digests, vocabulary = _digests_and_vocabulary(data, starts, ends)
    columns |= {"length": lengths, "digest": digests}
    facts |= {"length": _range(lengths[lengths > 0]), "total_length": int(lengths.sum())}
    facts |= {"empty_values": int((lengths == 0).sum()), "vocabulary": vocabulary}
    if not len(long_enough := np.flatnonzero(lengths >= 4)):
        return
    first_words = np.ndarray((len(data) - 3,), "<u4", data, strides=(1,))[starts[long_enough]]
    if len(packed := long_enough[np.isin(first_words & 0xFFFF, ZLIB.STARTS, kind="sort")]):
        columns["inflated"] = np.zeros(len(starts), np.int64)
        spans = zip(starts[packed].tolist(), ends[packed].tolist(), strict=True)
        columns["inflated"][packed] = [ZLIB.inflated_length(data[start:end]) for start, end in spans]
    if not len(marked := long_enough[may_have_header(first_words)]):
        return
    distinct: dict[Header, int] = {Header(): 0}
    which = np.zeros(len(starts), np.int64)
    spans = zip(starts[marked].tolist(), ends[marked].tolist(), strict=True)
    which[marked] = [distinct.setdefault(read_header(data[start:end]), len(distinct)) for start, end in spans]
    table = np.array([_header_row(header) for header in distinct])
    columns |= {name: values[which] for name, values in zip(HEADER_COLUMNS, table.T, strict=True) if values.any()}
    formats: Counter[Codec] = Counter()
    for header, count in zip(distinct, np.bincount(which).tolist(), strict=True):
        formats[header.codec] += count
    known = sorted((codec for codec in formats if codec.has_header), key=lambda codec: codec.number)
    facts["formats"] = {codec.label: formats[codec] for codec in known}


def _header_row(header: Header) -> list[int]:
    """The rank is stored plus one, so that 0 can mean an unreadable header."""
    shape = header.shape or ()
    known = header.shape is not None and len(shape) <= MOST_DIMENSIONS and all(0 <= size < 1 << 31 for size in shape)
    dimensions = [*(shape if known else ()), *[0] * MOST_DIMENSIONS][:MOST_DIMENSIONS]
    rank = len(shape) + 1 if known else 0
    dtype = DTYPE_NUMBERS.get(header.dtype, 0)
    about = [header.orientation, header.base64, header.sample_rate, header.fault]
    return [header.codec.number, dtype, rank, *about, *dimensions]


def _digests_and_vocabulary(data: bytes, starts: Array, ends: Array) -> tuple[Array, dict[str, int] | None]:
    """Where values are short and few are distinct, each is hashed once."""
    if (ends - starts).max() <= SHORT_TEXT:
        distinct, which = distinct_spans(data, starts, ends)
        if len(distinct) <= VOCABULARY:
            words = distinct.to_pylist()
            digests = np.array(list(map(xxh3_64_intdigest, words)), np.uint64)[which]
            try:
                return digests, dict(zip(map(bytes.decode, words), np.bincount(which).tolist(), strict=True))
            except UnicodeDecodeError:
                return digests, None
    return _digests(data, starts, ends), None


def _digests(data: bytes | Array, starts: Array, ends: Array) -> Array:
    view = memoryview(data)  # type: ignore[arg-type]
    return np.array(
        [xxh3_64_intdigest(view[a:b]) for a, b in zip(starts.tolist(), ends.tolist(), strict=True)], np.uint64
    )


def _list_digests(values: Array, counts: Array) -> Array:
    """One number for each record's list. A single value stands for itself."""
    bits = values.view(f"u{values.itemsize}")
    if len(bits) == len(counts) and counts.max() == 1:
        return bits.astype(np.uint64)
    ends = counts.cumsum()
    digests = np.zeros(len(counts), np.uint64)
    single = counts == 1
    several = counts > 1
    digests[single] = bits[ends[single] - 1]
    digests[several] = _digests(bits, (ends - counts)[several], ends[several])
    return digests


def mix(words: Array) -> Array:
    words = (words ^ words >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(words ^ words >> np.uint64(29))


def _reduce(operation: np.ufunc, values: Array, counts: Array) -> Array:
    reduced, filled = np.zeros(len(counts), values.dtype), counts > 0
    reduced[filled] = operation.reduceat(values, (counts.cumsum() - counts)[filled])
    return reduced


def _range(values: Array) -> Range:
    return (values.min().item() + 0, values.max().item() + 0) if len(values) else None
