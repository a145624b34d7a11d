"""Readings of values that have no header."""

from collections.abc import Sequence

from tfdebug.schema.neighbours import Neighbours, declared_shapes
from tfdebug.schema.reading import Candidate, Reading
from tfdebug.schema.shapes import common_shape
from tfdebug.table.column import Column

FACTORS = {1: ("uint8", 1), 2: ("uint16", 1), 3: ("uint8", 3), 4: ("float32", 1), 8: ("float64", 1), 12: ("float32", 3)}


def read_raw(column: Column, samples: dict[int, bytes], neighbours: Sequence[Neighbours]) -> Candidate:
    """`samples` maps the index of a bytes value to its bytes, with any base64 wrapper taken off."""
    for match in neighbours:
        if match.factor in FACTORS:
            dtype, channels = FACTORS[match.factor]
            parts: tuple[str | int, ...] = (*match.names, *([channels] if channels > 1 else []))
            reading = Reading("raw", dtype, common_shape(declared_shapes(column.table, parts)), parts)
            evidence = f"The byte count is {' × '.join(match.names)} × {match.factor}."
            return Candidate(reading, "certain" if match.factor == 1 else "guess", evidence)
    return Candidate(
        Reading("opaque", "string"), "guess", "Binary, with no header and no feature that gives its shape."
    )


def read_flat_numbers(column: Column, flat: Candidate) -> Candidate:
    """A list of numbers of one length in every record, with nothing that gives its shape."""
    return flat
