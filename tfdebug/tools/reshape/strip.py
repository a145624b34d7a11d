"""A value's bytes as a strip, cut into numbers and laid against the shape that was asked for.

All of it is drawn to scale. Its start, and the place where the numbers and the shape part, are also drawn byte by byte.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tfdebug.render.blocks import Diagram
from tfdebug.results import Array
from tfdebug.schema.readings.item_type import ItemType
from tfdebug.text import counted, shape_text
from tfdebug.tools.reshape.shapes import resolved

LENS = 16
"""The bytes under one lens."""
NUMBER_WIDTH = 4
"""A number that was not read from bytes takes the room of this many."""
STRIPES = 400
Look = Literal["bytes", "values", "fits", "extra", "missing", "true", "nothing"]


@dataclass(frozen=True)
class Piece:
    look: Look
    length: int
    """In bytes."""
    text: str = ""


@dataclass(frozen=True)
class Lens:
    start: int
    stop: int
    rows: dict[str, list[Piece]]


@dataclass(frozen=True)
class Strip(Diagram):
    template = "strip.html"
    count: int
    """The numbers that the reshape is given."""
    shape: Sequence[int | None]
    """As asked for."""
    caption: str
    numbers: Array | None = None
    """Without them there are no lenses."""
    stored: bytes = b""
    dtype: str = ""
    """For `decode_raw`. Empty where the numbers were not read from `stored`."""
    container: str = ""
    """What the bytes are, where that is not bare numbers."""
    true_type: ItemType | None = None
    """Where that is not `dtype`."""

    @property
    def width(self) -> int:
        return ItemType(self.dtype).size if self.dtype else NUMBER_WIDTH

    @property
    def wanted(self) -> int:
        """With a -1, the shape takes as many whole rows as there are."""
        row = int(np.prod([size or 1 for size in self.shape], dtype=object))
        if None not in self.shape:
            return row
        return max(row, self.count - self.count % row)

    @property
    def given(self) -> int:
        """In bytes, as are the lengths below."""
        return len(self.stored) if self.dtype else self.count * self.width

    @property
    def length(self) -> int:
        return max(self.given, self.wanted * self.width)

    @property
    def stripes(self) -> Array:
        """The real bytes as shades, from all along the value."""
        places = np.linspace(0, len(self.stored) - 1, min(STRIPES, len(self.stored))).astype(np.int64)
        return np.frombuffer(self.stored, np.uint8)[places].reshape(1, -1, 1).repeat(3, axis=2)

    @property
    def bars(self) -> dict[str, list[Piece]]:
        whole = self.count * self.width
        filled = min(self.count, self.wanted)
        surplus = self.count - filled
        shortfall = self.wanted - filled
        rest = Piece("nothing", self.length - self.given)
        odd = Piece("extra", self.given - whole, f"{counted(self.given - whole, 'byte')} left over")
        stored = [Piece("bytes", self.given, counted(self.given, "byte") + self.container), rest]
        sums = f"{self.given:,} ÷ {self.width} = " if self.dtype and self.width > 1 and not odd.length else ""
        bars = {
            "stored": stored if self.dtype else [],
            self._values_label: [Piece("values", whole, sums + counted(self.count, "value")), odd, rest],
            self._shape_label: [
                Piece("fits", filled * self.width, "" if shortfall else f"takes {self.wanted:,}"),
                Piece("extra", surplus * self.width, f"{surplus:,} too many"),
                Piece("missing", shortfall * self.width, f"needs {self.wanted:,}: {shortfall:,} too few"),
                Piece("nothing", self.length - max(self.count, self.wanted) * self.width),
            ],
        }
        return {label: [piece for piece in pieces if piece.length] for label, pieces in bars.items() if pieces}

    @property
    def lenses(self) -> list[Lens]:
        """`decode_raw` stops at bytes that are left over, so they matter before the shape does."""
        if self.numbers is None:
            return []
        numbers = self.count if self.given % self.width else min(self.count, self.wanted)
        stop = min(self.length, numbers * self.width + max(LENS // 2, self.width))
        start = (stop - LENS) // self.width * self.width
        windows = [(0, LENS), (start, stop)] if start > LENS else [(0, stop)]
        return [Lens(*window, self._under_lens(self.numbers, *window)) for window in windows]

    def _under_lens(self, numbers: Array, start: int, stop: int) -> dict[str, list[Piece]]:
        def cut(look: Look, width: int, count: int, text: Callable[[int], str]) -> Iterator[Piece]:
            for index in range(start // width, min(count, -(-stop // width))):
                length = min(stop, (index + 1) * width) - max(start, index * width)
                yield Piece(look, length, text(index))

        def between(look: Look, first: int, last: int, text: str) -> list[Piece]:
            length = min(stop, last) - max(start, first)
            return [Piece(look, length, text)] if length > 0 else []

        stored = self.stored
        whole = self.count * self.width
        filled = min(self.count, self.wanted) * self.width
        rows = {"bytes": list(cut("bytes", 1, len(stored), lambda index: f"{stored[index]:02x}"))} if self.dtype else {}
        rows[self._values_label] = [
            *cut("values", self.width, self.count, lambda index: _number_text(numbers[index])),
            *between("extra", whole, self.given, "?"),
        ]
        rows[self._shape_label] = [
            *between("fits", 0, filled, self._places(start, min(stop, filled))),
            *between("extra", filled, whole, "no room"),
            *between("missing", filled, self.wanted * self.width, "empty"),
        ]
        if item := self.true_type:
            true = item.read(stored)
            name = f"big-endian {item.dtype}" if item.big_endian else item.dtype
            rows[f"as {name}"] = list(cut("true", item.size, len(true), lambda index: _number_text(true[index])))
        elif self.container:
            rows["as text"] = list(cut("true", 1, len(stored), lambda index: _letter(stored[index])))
        return rows

    def _places(self, start: int, stop: int) -> str:
        """Where in the shape the numbers of these bytes go."""
        if stop <= start or not self.shape:
            return ""
        shape = [size or 1 for size in resolved(tuple(self.shape), self.wanted)]
        ends = dict.fromkeys(np.unravel_index(place // self.width, shape) for place in (start, stop - 1))
        return " … ".join(shape_text([int(index) for index in end]) for end in ends)

    @property
    def _values_label(self) -> str:
        return f"as {self.dtype}" if self.dtype else "values"

    @property
    def _shape_label(self) -> str:
        return shape_text([size or -1 for size in self.shape])


def _number_text(number: np.generic) -> str:
    is_whole = number.dtype.kind in "biu"
    return str(int(number)) if is_whole else f"{number.item():.4g}".replace("nan", "NaN")


def _letter(byte: int) -> str:
    return chr(byte) if chr(byte).isascii() and chr(byte).isprintable() else "·"
