"""The shape of a feature that is stored as a list of numbers."""

import math

import numpy as np

from tfdebug.schema.annotations import is_box_name
from tfdebug.schema.neighbours import declared_shapes, find_neighbours
from tfdebug.schema.raw import read_flat_numbers
from tfdebug.schema.reading import Candidate, Reading
from tfdebug.schema.shapes import common_shape
from tfdebug.schema.sidecars import Declared
from tfdebug.sources.cells import Stored
from tfdebug.table.column import Column
from tfdebug.text import Shape

LONG_LIST = 33


def read_numbers(column: Column, parsed: Shape, declared: Declared | None) -> Candidate:
    table, summary = column.table, column.summary
    dtype, stored = ("float32", "a float_list") if summary.kind == Stored.FLOAT else ("int64", "an int64_list")
    if table.source.kind == "arrays":
        return _read_array(column)
    flat = Candidate(Reading("numbers", dtype, parsed), "certain", f"Stored as {stored}.")
    if column.key.sequence or not summary.count:
        return flat
    if declared and (shape := _fill((*declared.sequence, *declared.shape), column)) is not None:
        return Candidate(
            Reading("numbers", dtype, shape), "certain", "features.json gives the shape, and the counts agree."
        )
    if summary.count[1] < 4 or is_box_name(column.key.name):
        return flat
    for match in find_neighbours(table, column.key.name, np.arange(table.rows), column["count"]):
        if match.factor <= 4 and summary.count[1] > 4:
            parts: tuple[str | int, ...] = (*match.names, *([match.factor] if match.factor > 1 else []))
            reading = Reading("numbers", dtype, common_shape(declared_shapes(table, parts)), parts)
            return Candidate(
                reading,
                "certain",
                f"The count is {' × '.join(map(str, parts))} in {match.agreeing:.0%} of the records checked.",
            )
    return read_flat_numbers(column, flat) if summary.count[1] >= LONG_LIST else flat


def _read_array(column: Column) -> Candidate:
    arrays = [array for file in column.table.source.files for array in file.arrays if array.feature == column.key.name]
    shapes = [array.shape[1:] for array in arrays]
    shape = common_shape(np.array(shapes, np.int64)) if len(set(map(len, shapes))) == 1 else (None,)
    return Candidate(
        Reading("numbers", arrays[0].dtype, shape), "certain", "The array's header gives the type and shape."
    )


def _fill(shape: Shape, column: Column) -> Shape | None:
    """A declared shape, with an unknown size filled in where the counts fix it. None where the counts deny it."""
    known, (low, high) = math.prod(size for size in shape if size), column.summary.count or (0, 0)
    if None not in shape:
        return shape if (column["count"] == known).mean() >= 0.5 else None
    if shape.count(None) > 1 or (column["count"] % known).any():
        return None
    is_fixed = low == high and column.summary.filled == column.table.rows
    return tuple(size or (int(low) // known if is_fixed else None) for size in shape)
