"""Features that hold another feature's shape. Names suggest them; the sizes in the records must bear them out."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tfdebug.codecs import registry
from tfdebug.codecs.codec import MOST_DIMENSIONS
from tfdebug.formats.cells import Key, Stored
from tfdebug.results import Array
from tfdebug.schema.names import snake_case
from tfdebug.table.column import Column
from tfdebug.table.table import Table

AXES = {
    "height": r"height|rows?|nrows|h|y_?(size|dim)|(size|dim)_?y|(size|dim|shape)_?0",
    "width": r"width|cols?|columns|ncols|w|x_?(size|dim)|(size|dim)_?x|(size|dim|shape)_?1",
    "channels": r"depth|channels?|bands|c|d|nc|z_?(size|dim)|(size|dim)_?z|(size|dim|shape)_?2",
    "frames": r"frames|slices|steps|timesteps|length|len",
    "shape": r"shape|dims|dimensions|size",
}
CHECKED_ROWS = 4096
"""Spread over the table, so that the time does not grow with it."""
AGREEING = 0.6
"""A clear majority of the records must fit. The rest are then reported as faults."""
USUAL_CHANNELS = 4
"""The most by which a count may exceed height × width, for the rest to be taken as channels."""
_named: WeakKeyDictionary[Table, dict[str, list[str]]] = WeakKeyDictionary()


class Neighbours(NamedTuple):
    names: tuple[str, ...]
    """In axis order."""
    factor: int
    """The stored size over the product of their values: the item size, times any axis they leave out."""
    agreeing: float
    """The share of the checked records in which that holds."""


def axis_features(table: Table, axis: str, beside: str = "") -> list[str]:
    """Integer features named for an axis, those most like `beside` first."""
    if table not in _named:  # every feature asks, and there may be thousands
        _named[table] = {axis: _named_for(table, axis) for axis in AXES}
    names = [name for name in _named[table][axis] if name != beside]
    return sorted(names, key=lambda name: (-len(os.path.commonprefix([name, beside])), len(name)))[:3]


def _named_for(table: Table, axis: str) -> list[str]:
    pattern = re.compile(rf"(?:^|[^a-z])(?:im(?:g|age)?|n|num)?(?:{AXES[axis]})$")
    return [
        key.name
        for key, summary in table.summaries.items()
        if summary.kind == Stored.INT and summary.count and not key.sequence
        if (1 <= summary.count[0] == summary.count[1] <= MOST_DIMENSIONS if axis == "shape" else summary.count[1] == 1)
        if pattern.search(snake_case(key.name))
    ]


def declared_shapes(table: Table, parts: tuple[str | int, ...]) -> Array:
    """[records, rank]: the sizes that `Reading.shape_from` names; -1 where a record lacks one."""
    axes = [_sizes_in(table, part) for part in parts]
    if all(len(sizes) == 1 for sizes in axes):  # the same in every record, which takes no memory
        return np.broadcast_to(row := np.concatenate(axes, axis=1), (table.rows, row.size))
    return np.concatenate([np.broadcast_to(sizes, (table.rows, sizes.shape[1])) for sizes in axes], axis=1)


def _sizes_in(table: Table, part: str | int) -> Array:
    """A row for each record, or one row for all."""
    if isinstance(part, int):
        return np.array([[part]])
    column = Column(table, Key(part))
    summary = column.summary
    is_one_each = summary.values["ints"] == summary.filled == table.rows
    if is_one_each and summary.number and summary.number[0] == summary.number[1]:
        return np.array([[summary.number[0]]], np.int64)
    width = int(summary.count[1]) if summary.count else 1
    rows = column.number_rows
    whole = column["kept"][rows] == width
    return column.per_record(column.numbers[whole].reshape(-1, width), rows[whole][::width])


def find_neighbours(table: Table, name: str, rows: Array, sizes: Array, slack: int = 0) -> list[Neighbours]:
    """Sets of features whose product divides `sizes` by one factor, best first. A size may be `slack` too large."""
    chosen = np.flatnonzero(sizes > 0)
    if not len(chosen):
        return []
    chosen = chosen[:: max(1, len(chosen) // CHECKED_ROWS)]
    rows, sizes = rows[chosen], sizes[chosen]
    found = []
    for names in _combinations(table, name):
        declared = declared_shapes(table, names)[rows]
        products = np.where((declared > 0).all(axis=1), declared.prod(axis=1), 0)
        factors, rest = np.divmod(sizes, np.maximum(products, 1))
        factors = factors[(products > 0) & (rest <= slack) & (factors > 0)]
        if len(factors):
            values, counts = np.unique(factors, return_counts=True)
            if (share := counts.max() / len(sizes)) >= AGREEING:
                found.append(Neighbours(names, int(values[counts.argmax()]), float(share)))
    return sorted(found, key=lambda match: (-round(match.agreeing, 2), match.factor))


def is_whole_shape(table: Table, match: Neighbours) -> bool:
    """Whether these features leave no axis out: they give the channels, or list three sizes or more."""
    if len(match.names) == 1:
        return len(declared_shapes(table, match.names)[0]) >= 3
    return match.names[-1] in _named[table]["channels"]


def describe_another(column: Column, match: Neighbours) -> bool:
    """Sizes that never change may fit by chance, and be those of an encoded image in the same record."""
    table = column.table
    is_constant = all((span := table.summaries[Key(name)].number) and span[0] == span[1] for name in match.names)
    formats = {name for key, summary in table.summaries.items() if key != column.key for name in summary.formats}
    return is_constant and any(registry.named(name).is_image_file for name in formats)


def _combinations(table: Table, name: str) -> Iterator[tuple[str, ...]]:
    named = {axis: axis_features(table, axis, name) for axis in AXES}
    yield from ((shape,) for shape in named["shape"] if table.summaries[Key(shape)].count != (1, 1))
    options = ([*named["frames"], ""], named["height"], named["width"], [*named["channels"], ""])
    for combination in itertools.product(*options):
        yield tuple(filter(None, combination))
