"""What the data itself says of each source: its folder, its name, and its row in a label file or in another array."""

import codecs
import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tfdebug.results import Array
from tfdebug.tracing.audit.evidence import once
from tfdebug.tracing.audit.provenance.formats import unnoted
from tfdebug.tracing.audit.provenance.sources import shelf_of, stem
from tfdebug.tracing.audit.records import folders_of, is_file, numbers_of, replaced, sources_of
from tfdebug.tracing.script.opening import TABLE_SUFFIXES, Opened

LARGEST_TABLE = 30_000_000
MOST_COLUMNS = 64
MOST_VALUES = 255
NUMBER = re.compile(rb"(?<![\w.])-?\d+\.?\d*(?:e-?\d+)?(?![\w.])")
SEPARATOR = re.compile(rb"\s*[,;\t:]\s*|\s+")
Table = dict[bytes, list[list[bytes]]]
"""By the stem of the file that they name, the other fields of its lines."""


def facts_of(records: Array, opened: Opened, in_tables: bool = False) -> Iterator[Array]:
    """Each is a column of text, with a value for each record. The likeliest to be their classes come first."""
    if not is_file(records[0]):
        yield from _rows_beside(records, opened)
        return
    stems = stems_of(records)
    if not in_tables:
        yield folders_of(records)
        yield replaced(stems, rb"[ ._-]*\d.*")
        yield from _columns([re.split(rb"[ ._-]+", each) for each in stems])
    for table in tables_of(stems, opened):
        yield from _columns([table.get(each, [[]])[0] for each in stems])


def numbers_in(fact: Array) -> Array:
    """NaN for other text."""
    return np.asarray(pd.to_numeric(pd.Series(fact).str.decode("latin"), errors="coerce"), float)


def stems_of(paths: Array) -> Array:
    return replaced(paths, rb"^.*/|\.\w+$")


def _columns(rows: list[list[bytes]]) -> Iterator[Array]:
    table = pd.DataFrame(rows, dtype=object).iloc[:, :MOST_COLUMNS].dropna(axis=1)
    return (table[column].to_numpy() for column in table)


def _rows_beside(records: Array, opened: Opened) -> Iterator[Array]:
    arrays = shelf_of(opened).arrays
    titles = set(sources_of(records))
    if len(titles) == 1 and (own := arrays.get(titles.pop())) is not None:
        for array in (each for each in arrays.values() if len(each) == len(own) and each[:1].size <= MOST_VALUES):
            rows = array[numbers_of(records)].reshape(len(records), -1).astype(str)
            is_table = array is own and rows.shape[1] > 1
            for fields in rows.T[:, :, None] if is_table else [rows]:
                yield np.array([" ".join(row).encode() for row in fields], object)


def tables_of(stems: Array, opened: Opened) -> Iterator[Table]:
    """The label files that name most of these, each by the first column that does."""
    wanted = set(stems)
    for text in _texts(opened).values():
        if text.count(b"\n") + 1 < len(wanted) / 2:
            continue
        lines = [SEPARATOR.split(line.strip()) for line in text.replace(b'"', b"").replace(b"\\", b"/").splitlines()]
        for column in range(min(len(lines[len(lines) // 2]), MOST_COLUMNS)):
            table = defaultdict(list)
            for fields in (fields for fields in lines if len(fields) > column):
                name = os.path.basename(fields[column])
                table[name if name in wanted else stem(name)].append(fields[:column] + fields[column + 1 :])
            if 2 * len(wanted.intersection(table)) > len(wanted):
                yield table
                break


def numbers_about(sources: Array, opened: Opened) -> dict[bytes, Array]:
    """By `stem`: all the numbers in a source's rows and in the label file of its name, whatever they mean."""
    texts = defaultdict(list)
    if not is_file(sources[0]):
        every = [name for name in shelf_of(opened).planes if name.startswith(sources_of(sources)[0])]
        for fact in _rows_beside(np.array(every, object), opened):
            for name, text in zip(every, fact, strict=True):
                texts[name].append(text)
    for path, text in _texts(opened).items():
        texts[stem(path)].append(text)
    for table in tables_of(stems_of(sources), opened):
        for name, lines in table.items():
            texts[name] += [b" ".join(fields) for fields in lines]
    return {name: np.array(NUMBER.findall(b" ".join(each))).astype(float) for name, each in texts.items()}


@once
def _read(opened: Opened) -> dict[bytes, bytes]:
    return {}


def _texts(opened: Opened) -> dict[bytes, bytes]:
    texts = _read(opened)
    for path in list(opened.places):
        if path not in texts and os.fsdecode(path).lower().endswith(TABLE_SUFFIXES):
            with contextlib.suppress(OSError), unnoted(path) as file:
                text = file.read() if os.path.getsize(path) < LARGEST_TABLE else b""
                texts[path] = text.removeprefix(codecs.BOM_UTF8)
    return {path: text for path, text in texts.items() if text.strip()}
