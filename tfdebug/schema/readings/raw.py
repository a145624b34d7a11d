"""Readings of values that have no header: from neighbouring features, and from the values themselves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from tfdebug.codecs.reading import Candidate, Reading
from tfdebug.codecs.wire import is_message
from tfdebug.formats.cells import Key
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.readings.grid import Grid, find_grid, turned
from tfdebug.schema.readings.item_type import ItemType, item_of_size, item_type
from tfdebug.schema.readings.line_evidence import numbers
from tfdebug.schema.readings.neighbours import (
    USUAL_CHANNELS,
    Neighbours,
    declared_shapes,
    describe_another,
    is_whole_shape,
)
from tfdebug.schema.shapes import common_shape, distinct
from tfdebug.table.column import Column
from tfdebug.table.table import Table
from tfdebug.text import shape_text

USUAL = 0.8
"""A size that this share of the values have is the feature's size, and the rest are faults."""
FEATURES_EXAMINED, SIZES_EXAMINED = 32, 3
"""Only the largest features are searched for images, in their commonest lengths, so that a table opens at once."""
SHORTEST_TYPED = {2: 32, 4: 4, 8: 4, 16: 4}
"""By item size, the fewest bytes in which a type is believed. Almost any few bytes pass for 16-bit numbers."""
SHORTEST_RETYPED = 256
"""Shorter values of any two lengths would pass for the same numbers in two types."""
AS_AGREEING = 0.01
"""Sets of size features that fit within this share of the best one are equally good."""
WHOLE_NUMBERS = {2: "uint16", 4: "int32", 8: "int64"}
COMPLEX = {"float32": "complex64", "float64": "complex128"}
OPAQUE = Reading("opaque", "string")
_largest: WeakKeyDictionary[Table, set[Key]] = WeakKeyDictionary()
SHORTEST_VALUE = 64
"""A single value of fewer bytes does not show its type."""
CLEARLY_SMOOTHER = 0.85
"""A layout counts where its steps are under this share of the other's. In a grey image they are equal."""


def read_raw(column: Column, samples: dict[int, bytes], neighbours: Sequence[Neighbours]) -> Candidate:
    """`samples` maps the index of a bytes value to its bytes, with any base64 wrapper taken off."""
    if types := by_type(samples):
        samples = {index: samples[index] for index in types[0][1]}
    if neighbours and (found := _read_with_neighbours(column, samples, neighbours)):
        return found
    values = list(samples.values())
    if all(map(is_message, values)):
        return Candidate(OPAQUE, "likely", "Each sampled value parses as a protocol buffer.")
    lengths = Counter(map(len, values)).most_common()
    groups = [[value for value in values if len(value) == length] for length, _ in lengths]
    is_fixed = usual_size(column["length"]) is not None or _differ_in_type(groups)
    item = item_type(groups[0] if is_fixed else values)
    flat = Reading("raw", item.dtype, (len(groups[0][0]) // item.size if is_fixed else None,), (), item.big_endian)
    examined = groups[: 1 if is_fixed else SIZES_EXAMINED] if is_worth_a_look(column) else []
    grids = [grid for group in examined if (grid := find_grid([item.read(value) for value in group]))]
    if is_fixed and grids:
        grid = grids[0]
        if grid.may_be_signal:  # the values stay flat, so that they are not checked or augmented as an image
            doubt = f"They may be a signal with a period, or a {shape_text(grid.shape)} image with no visible edge."
            return Candidate(flat, "guess", f"{item.evidence} {doubt}")
        if any(turned([item.read(value) for value in groups[0]], grid)):
            height, width, channels = grid.shape
            return _read_varying(flat, [(height, width, channels), (width, height, channels)], item.evidence)
        if grid.is_sure or item.size == 1:
            return as_image(flat, grid, item.evidence)
    if not is_fixed and (sure := [grid.shape for grid in grids if grid.is_sure]):
        return _read_varying(flat, sure, item.evidence)
    if item.size > 1 and max(map(len, values)) >= SHORTEST_TYPED[item.size]:
        return Candidate(flat, "likely", f"{item.evidence} Nothing shows a shape.")
    return Candidate(OPAQUE, "guess", "Binary, with no header, no feature that gives its shape, and no image in it.")


def read_declared(
    column: Column, flat: Reading, match: Neighbours, channels: int, samples: Mapping[int, Array], evidence: str = ""
) -> Candidate | None:
    """The shape that neighbours give, put in the order that the samples, which are by row, bear out."""
    parts: tuple[str | int, ...] = (*match.names, *([channels] if channels > 1 else []))
    declared = declared_shapes(column.table, parts)
    sized = {row: tuple(declared[row].tolist()) for row in samples if declared[row].prod() == len(samples[row])}
    # Only an image that is not square can show that its sides are swapped.
    shape = max(sized.values(), key=lambda shape: (len(set(shape[:2])), list(sized.values()).count(shape)), default=())
    flats = [samples[row] for row in sized if sized[row] == shape]
    is_examined = len(shape) > 1 and is_worth_a_look(column)
    grid = find_grid(flats) if is_examined else None
    if is_examined and not grid and flat.dtype != "uint8" and describe_another(column, match):
        return None
    notes = [f"The number of values is {' × '.join(map(str, parts))} in {match.agreeing:.0%} of the records checked."]
    seen = grid.shape if grid and grid.is_sure else ()
    is_ordered = match.names[-1][-1].isdigit()  # as dim0, dim1 and dim2 are
    are_planes = len(shape) == len(parts) == 3 and not is_ordered and _are_planes(flats, shape)
    if are_planes and not names.is_about_channels(str(parts[2])):
        parts = (parts[2], *parts[:2])
        notes.append(f"Each slice is stored whole, so {parts[0]} is the first axis.")
        shape = (shape[2], *shape[:2])
        seen = ()
        are_planes = False
    image = (*shape, 1)[:3]
    if len(shape) < 4 and len(match.names) > 1 and seen != image and seen == (image[1], image[0], image[2]):
        parts = (parts[1], parts[0], *parts[2:])
        image = seen
        notes.append(f"The rows are {match.names[0]} long, so the two sides are swapped.")
    channels_first = are_planes or bool(grid and grid.channels_first and seen == image)
    common = common_shape(declared_shapes(column.table, parts))
    reading = replace(flat, shape=common, shape_from=parts, channels_first=channels_first)
    is_certain = seen == image or match.factor == 1
    return Candidate(reading, "certain" if is_certain else "likely", " ".join([*notes, evidence]).strip())


def _are_planes(flats: list[Array], shape: tuple[int, ...]) -> bool:
    """Whether a long third axis is stored first, as the `depth` of a volume is. Rows and columns are then smooth."""
    height, width, depth = shape
    if depth <= USUAL_CHANNELS or height == width == depth:
        return False

    def roughness(*strides: int) -> float:
        return sum(_difference(flat, stride) for flat in flats[:SIZES_EXAMINED] for stride in strides)

    return roughness(1, width) < CLEARLY_SMOOTHER * roughness(depth, width * depth)


def as_image(flat: Reading, grid: Grid, evidence: str) -> Candidate:
    layout = ", stored channels first" if grid.channels_first else ""
    seen = (
        f"They {'form a smooth' if grid.is_sure else 'may form a'} {shape_text(grid.shape)} image{layout}: "
        f"one row differs from the next {grid.roughness:.0%} as much as far-apart values do."
    )
    reading = replace(flat, shape=grid.shape, channels_first=grid.channels_first)
    return Candidate(reading, "likely" if grid.is_sure else "guess", f"{evidence} {seen}")


def is_image_shaped(candidate: Candidate) -> bool:
    return len(candidate.reading.shape) >= 3 and candidate.confidence != "guess"


def usual_size(sizes: Array) -> int | None:
    """The size of nearly all values that are not empty, if there is one."""
    found = distinct(sizes[sizes > 0][:, None])
    is_usual = len(found.counts) and found.counts.max() >= USUAL * found.counts.sum()
    return int(found.shapes[found.counts.argmax(), 0]) if is_usual else None


def is_worth_a_look(column: Column) -> bool:
    """Whether it is one of the largest features."""
    summaries = column.table.summaries
    if column.table not in _largest:
        ranked = sorted(summaries, key=lambda key: -summaries[key].total_length - summaries[key].values["numbers"])
        _largest[column.table] = set(ranked[:FEATURES_EXAMINED])
    return column.key in _largest[column.table]


def _read_with_neighbours(column: Column, samples: dict[int, bytes], matches: Sequence[Neighbours]) -> Candidate | None:
    matches = [match for match in matches if match.agreeing > matches[0].agreeing - AS_AGREEING]
    best = matches[0]
    rows = column.value_rows
    declared = declared_shapes(column.table, best.names)
    samples = {i: samples[i] for i in samples if declared[rows[i]].prod() * best.factor == len(samples[i])} or samples
    values = list(samples.values())
    item = item_type(values)
    if item.size < best.factor and is_whole_shape(column.table, best):
        item = _exact_item(values, item, best.factor) or item
    if not any(match.factor % item.size == 0 for match in matches):
        if "float" in item.dtype and describe_another(column, best):
            return None
        item = item_type(values, matches[-1].factor)
    item, match = _settle(item, matches)
    flat = Reading("raw", item.dtype, big_endian=item.big_endian)
    arrays = {int(rows[index]): item.read(value) for index, value in samples.items()}
    return read_declared(column, flat, match, match.factor // item.size, arrays, item.evidence)


def _exact_item(values: list[bytes], narrower: ItemType, size: int) -> ItemType | None:
    """A type that fits the declared shape exactly comes before a narrower one that needs another axis."""
    if narrower.dtype in COMPLEX and size == 2 * narrower.size:
        return narrower._replace(dtype=COMPLEX[narrower.dtype], twins=())
    if size not in WHOLE_NUMBERS or any(len(value) % size for value in values):
        return None
    return item_of_size(values, size) or _whole_numbers(size)


def _whole_numbers(size: int) -> ItemType:
    return ItemType(WHOLE_NUMBERS[size], False, f"That leaves {size} bytes a value, which are no floats.")


def _settle(item: ItemType, matches: Sequence[Neighbours]) -> tuple[ItemType, Neighbours]:
    """Split the factor into an item size and channels. The later a match, the fewer features it uses."""
    exact = [match for match in matches if match.factor == item.size]
    coloured = [match for match in reversed(matches) if match.factor in (2 * item.size, 3 * item.size, 4 * item.size)]
    if exact or coloured:
        return item, (exact or coloured)[0]
    if item.size == 1 and len(matches) > 1 and matches[0].factor in WHOLE_NUMBERS:
        return _whole_numbers(matches[0].factor), matches[0]
    return item, next((match for match in reversed(matches) if match.factor % item.size == 0), matches[-1])


def _read_varying(flat: Reading, shapes: list[tuple[int, ...]], evidence: str) -> Candidate:
    """tf.reshape can infer one size. Where more differ, the values have to stay flat."""
    is_comparable = len(shapes) > 1 and len(set(map(len, shapes))) == 1
    common = common_shape(np.array(shapes)) if is_comparable else ()
    seen = f"They form images of different sizes, such as {' and '.join(map(shape_text, shapes[:2]))}"
    reading = replace(flat, shape=common) if common.count(None) == 1 else flat
    return Candidate(reading, "likely", f"{evidence} {seen}, and no feature gives the size.")


def _differ_in_type(groups: list[list[bytes]]) -> bool:
    """Whether values of another length hold as many numbers as the commonest do, in a wider or narrower type."""

    def count(group: list[bytes]) -> int:
        return len(group[0]) // item_type(group).size

    usual, *others = groups[:SIZES_EXAMINED]
    multiples = [len(usual[0]) * ratio for ratio in (1 / 8, 1 / 4, 1 / 2, 2, 4, 8)]
    is_long = len(usual[0]) >= SHORTEST_RETYPED
    return is_long and any(count(group) == count(usual) for group in others if len(group[0]) in multiples)


def by_type(samples: Mapping[int, bytes]) -> list[tuple[ItemType, list[int]]]:
    """Floats and integers of one width, as two writers leave them: the commoner first. Empty unless there are both."""
    groups: dict[bool, list[int]] = {}
    for index, value in samples.items():
        data = np.frombuffer(value, np.uint8)
        if len(data) >= SHORTEST_VALUE and len(data) % 4 == 0 and data.any():
            has_exponents = bool((data[3::4] + 1 > 1).any())  # the top byte of an integer is 0 or 255
            groups.setdefault(has_exponents, []).append(index)
    if len(groups) < 2:
        return []
    typed = [(item_type([samples[index] for index in group]), group) for group in groups.values()]
    (one, _), (other, _) = typed
    is_mixed = one.size == other.size >= 4 and ("float" in one.dtype) != ("float" in other.dtype)
    return sorted(typed, key=lambda pair: -len(pair[1])) if is_mixed else []


def by_layout(flats: Mapping[int, Array], image: tuple[int, int, int]) -> dict[bool, list[int]]:
    """The images of this shape, by whether their channels come first. Empty unless there are both."""
    _, width, channels = image
    groups: dict[bool, list[int]] = {}
    for index, flat in flats.items():
        planar, interleaved = (_difference(flat, pixel) + _difference(flat, width * pixel) for pixel in (1, channels))
        if min(planar, interleaved) < CLEARLY_SMOOTHER * max(planar, interleaved):
            groups.setdefault(planar < interleaved, []).append(index)
    if len(groups) < 2:
        return {}
    grids = {is_first: find_grid([flats[index] for index in group]) for is_first, group in groups.items()}
    is_mixed = all(grid and grid[:2] == (image, is_first) for is_first, grid in grids.items())
    return groups if is_mixed else {}


def _difference(flat: Array, distance: int) -> float:
    step = len(flat) // 8192 * 6 + 1  # so that it visits each of 2, 3 or 4 channels
    return float(np.abs(numbers(flat[distance::step]) - numbers(flat[:-distance:step])).mean())
