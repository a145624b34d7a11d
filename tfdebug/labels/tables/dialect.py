"""A table's rows, however a spreadsheet saved them."""

import csv
import io
import itertools
from collections import Counter
from typing import Any, NamedTuple

from tfdebug.labels.joining.matching import UnmatchedError

LONGEST_CELL = (1 << 31) - 1
"""A cell of run lengths can pass the csv module's own limit."""
DELIMITERS = "\t;,|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
Row = list[str]


class Dialect(NamedTuple):
    encoding: str
    delimiter: str
    skips_spaces: bool
    """Every delimiter has a space after it."""

    def reader(self, text: str) -> Any:
        csv.field_size_limit(LONGEST_CELL)
        return csv.reader(io.StringIO(text, newline=""), delimiter=self.delimiter, skipinitialspace=self.skips_spaces)

    def rows(self, data: bytes) -> list[Row]:
        """All as wide as the widest."""
        rows = list(self.reader(data.decode(self.encoding)))
        width = max(map(len, rows), default=0)
        return [row if len(row) == width else row + [""] * (width - len(row)) for row in rows]


def dialect_of(data: bytes) -> Dialect:
    """The delimiter is the one that cuts most rows alike."""
    from charset_normalizer import from_bytes  # slow to import, and most folders have no table

    decoded = from_bytes(data, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if decoded is None:
        raise UnmatchedError("It is not text. Save it as UTF-8.")
    encoding = {"utf_8": "utf-8-sig" if decoded.bom else "utf-8", "ascii": "utf-8"}.get(decoded.encoding)
    head = str(decoded)[: 1 << 18]

    def alike(delimiter: str) -> int:
        rows = itertools.islice(Dialect("", delimiter, True).reader(head), 500)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    delimiter = max(DELIMITERS, key=alike)
    if 2 * alike(delimiter) < alike(" "):
        delimiter = " "
    lines = [line for line in head.splitlines()[:500] if delimiter in line]
    is_spaced = delimiter == " " or 2 * sum(f"{delimiter} " in line.partition('"')[0] for line in lines) > len(lines)
    return Dialect(encoding or decoded.encoding, delimiter, is_spaced)
