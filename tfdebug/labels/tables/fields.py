"""How some columns of a table become a feature: for all rows at once, and as an expression on one `row`."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfdebug.labels.tables.cells import integers_in, is_ticked, numbers_in
from tfdebug.labels.tables.dialect import Row
from tfdebug.results import Array
from tfdebug.runtime.code import literal


@dataclass(frozen=True)
class Field(ABC):
    @abstractmethod
    def read(self, rows: Sequence[Row]) -> tuple[Array, Array]:
        """The values, and how many each row has."""

    @property
    @abstractmethod
    def expression(self) -> str:
        """The list of one row's values."""


@dataclass(frozen=True)
class Cell(Field):
    column: int
    parse: Callable[..., list[Any]]
    """One of `cells`."""
    options: tuple[str | bool, ...] = ()

    def read(self, rows: Sequence[Row]) -> tuple[Array, Array]:
        parse = functools.cache(lambda cell: self.parse(cell, *self.options))
        lists = [parse(row[self.column]) for row in rows]
        dtype = {integers_in: np.int64, numbers_in: np.float64}.get(self.parse, object)
        return np.array([value for own in lists for value in own], dtype), np.array(list(map(len, lists)), np.int64)

    @property
    def expression(self) -> str:
        options = (literal(option) if isinstance(option, str) else str(option) for option in self.options)
        return f"{self.parse.__name__}({', '.join([f'row[{self.column}]', *options])})"


@dataclass(frozen=True)
class Ticks(Field):
    """A column a class, with 1 where the image is of that class."""

    columns: tuple[int, ...]
    names: tuple[str, ...]

    def read(self, rows: Sequence[Row]) -> tuple[Array, Array]:
        is_one = functools.cache(is_ticked)
        ticks = np.array([[is_one(row[column]) for row in rows] for column in self.columns], bool).T
        return np.array(self.names, object)[np.nonzero(ticks)[1]], ticks.sum(axis=1)

    @property
    def expression(self) -> str:
        pairs = ", ".join(f"({column}, {literal(name)})" for column, name in zip(self.columns, self.names, strict=True))
        return f"[name for column, name in [{pairs}] if is_ticked(row[column])]"


@dataclass(frozen=True)
class Numbers(Field):
    """Those of several columns, one after another."""

    columns: tuple[int, ...]
    decimal: str

    def read(self, rows: Sequence[Row]) -> tuple[Array, Array]:
        try:  # most tables have one plain number in every cell
            numbers = np.array([[row[column] for row in rows] for column in self.columns], np.float64).T
            if np.isfinite(numbers).all():
                return numbers.ravel(), np.full(len(rows), len(self.columns))
        except ValueError:
            pass
        joined = [[" ".join(row[column] for column in self.columns)] for row in rows]
        return Cell(0, numbers_in, (self.decimal,)).read(joined)

    @property
    def expression(self) -> str:
        cells = ", ".join(f"row[{column}]" for column in self.columns)
        text = cells if len(self.columns) == 1 else f'" ".join([{cells}])'
        return f"numbers_in({text})" if self.decimal == "." else f"numbers_in({text}, {literal(self.decimal)})"
