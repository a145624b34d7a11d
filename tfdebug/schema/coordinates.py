"""The numbers that are places on an image: which of them are x, and whether they are pixels."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Record
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.boxes import LARGEST_FRACTION, likeliest_layout
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.schema.roles import CORNERS, Placed
from tfdebug.schema.schema import Schema
from tfdebug.table.column import Column
from tfdebug.table.fetch import fetch
from tfdebug.table.table import Table

RECORDS_EXAMINED = 200
BYTES_EXAMINED = 16 << 20
MOST_OUTSIDE = 0.1
"""With a larger share of the points beyond their image, the axes were misread."""
Sample = list[tuple[Array, Array]]
"""For some records: the feature's numbers, flat, and the height and width of the image."""


@dataclass(frozen=True)
class Coordinates:
    feature: Feature
    axes: str
    """A letter for each number of a box or point: y, x, h, w, or - for a flag. Empty where that is not known."""
    in_pixels: bool
    is_box: bool = False


def find_coordinates(table: Table, schema: Schema, image: Feature, sides: Array) -> Iterator[Coordinates]:
    """The dataset's boxes, then keypoints and other boxes. `sides` has each record's height and width."""
    boxes = schema.boxes.features if schema.boxes else ()
    for feature in (*boxes, *(each for each in schema.features.values() if each not in (image, *boxes))):
        role = feature.role if isinstance(feature.role, Placed) else Placed()
        if role.layout and role.in_pixels is not None:
            yield Coordinates(feature, _axes(role.layout), role.in_pixels, feature.is_box)
        elif feature.is_box or feature.is_keypoints or (feature.is_unclaimed and feature.named_axis is not None):
            yield _examined(feature, role, _sample(table, feature, sides))


def _axes(layout: str) -> str:
    """
    >>> [_axes(layout) for layout in ("cxcywh", "ymin", "xyv")]
    ['xywh', 'y', 'xy-']
    """
    return layout[0] if layout in CORNERS else layout.replace("c", "").replace("v", "-")


def _sample(table: Table, feature: Feature, sides: Array) -> Sample:
    rows = np.flatnonzero(Column(table, feature.key)["count"] > 0)
    if not len(rows):
        return []
    if table.source.is_compressed:  # reaching far into a compressed shard is slow
        rows = rows[:RECORDS_EXAMINED]
    count = min(len(rows), RECORDS_EXAMINED, max(1, int(BYTES_EXAMINED / max(table.size.mean(), 1))))
    sample = []
    for record in fetch(table, rows[np.linspace(0, len(rows) - 1, count).astype(np.int64)]):
        with contextlib.suppress(TfdebugError, ValueError):
            numbers = np.nan_to_num(np.asarray(decode_feature(record, feature), np.float64)).ravel()
            is_known = sides.shape[1] == 2 and sides[record.row].min() > 0
            sample.append((numbers, sides[record.row] if is_known else np.full(2, np.inf)))
    return sample


def _examined(feature: Feature, role: Placed, sample: Sample) -> Coordinates:
    """Where the role does not say, the numbers tell whether they are pixels, and the images' edges which are x."""
    in_pixels = role.in_pixels
    if in_pixels is None:
        largest = [numbers.max() for numbers, _ in sample if numbers.size and numbers.max() > 0]
        in_pixels = not sample or (bool(largest) and bool(np.median(largest) > LARGEST_FRACTION))
    if not sample or feature.key.sequence or (feature.is_bytes and feature.parsed):
        return Coordinates(feature, "", in_pixels)
    if role.layout:
        return Coordinates(feature, _axes(role.layout), in_pixels, feature.is_box)
    if axis := feature.named_axis:
        return Coordinates(feature, axis if _outside(sample, axis) <= MOST_OUTSIDE else "", in_pixels)
    if feature.is_box or (not feature.is_keypoints and names.mentions_box(feature.name)):
        return Coordinates(feature, _box_axes(sample, in_pixels), in_pixels, is_box=True)
    return Coordinates(feature, _point_axes(feature, sample), in_pixels)


def _box_axes(sample: Sample, in_pixels: bool) -> str:
    if any(len(numbers) % 4 for numbers, _ in sample):
        return ""
    sides = np.concatenate([np.tile(pair, (len(numbers) // 4, 1)) for numbers, pair in sample])
    boxes = np.concatenate([numbers for numbers, _ in sample]).reshape(-1, 4)
    axes = _axes(likeliest_layout(boxes, sides if in_pixels else None))
    return axes if _outside(sample, axes) <= MOST_OUTSIDE else ""


def _point_axes(feature: Feature, sample: Sample) -> str:
    """Pairs, or triples that end in a flag as COCO's do."""
    last = feature.static_shape[-1] if len(feature.static_shape) > 1 else None
    has_flags = last != 2 and all(len(numbers) % 3 == 0 and (numbers[2::3] <= 2).all() for numbers, _ in sample)
    if not has_flags and (last not in (None, 2) or any(len(numbers) % 2 for numbers, _ in sample)):
        return ""
    x_first, y_first = ("xy-", "yx-") if has_flags else ("xy", "yx")
    outside = {axes: _outside(sample, axes) for axes in (x_first, y_first)}
    best, other = sorted(outside, key=outside.__getitem__)
    if outside[best] > MOST_OUTSIDE:
        return ""
    if outside[other] > 2 * outside[best]:
        return best
    named = names.words(feature.name)[-1][:2]
    if named == "yx":
        return y_first
    return x_first if named == "xy" or has_flags else ""


def _outside(sample: Sample, axes: str) -> float:
    """The share of the points that lie beyond their image, if read so."""
    beyond = []
    for numbers, (height, width) in sample:
        edges = {"y": height, "h": height, "x": width, "w": width, "-": np.inf}
        groups = numbers.reshape(-1, len(axes))
        beyond.append(((groups > [edges[axis] + 1 for axis in axes]) | (groups < -1)).any(axis=1))
    points = np.concatenate(beyond)
    return float(points.mean()) if len(points) else 0.0


def points_of(record: Record, coordinates: Sequence[Coordinates], sides: Array) -> Iterator[Array]:
    """[points, 2] for each list of points, or x list and y list: y and x as fractions; NaN where not visible."""
    halves: dict[str, dict[str, Array]] = {}
    for each in coordinates:
        try:
            numbers = np.asarray(decode_feature(record, each.feature), np.float64).ravel()
        except (TfdebugError, ValueError):
            continue
        if not each.axes or len(numbers) % len(each.axes):
            continue
        columns = dict(zip(each.axes, numbers.reshape(-1, len(each.axes)).T, strict=True))
        if each.in_pixels:
            columns |= {axis: columns[axis] / side for axis, side in zip("yx", sides, strict=True) if axis in columns}
        stem = " ".join(names.words(each.feature.name)[:-1]) if len(each.axes) == 1 else each.feature.name
        halves.setdefault(stem, {}).update(columns)
    for columns in halves.values():
        if "x" in columns and "y" in columns and len(columns["x"]) == len(columns["y"]):
            points = np.column_stack([columns["y"], columns["x"]])
            points[np.asarray(columns.get("-", np.ones(len(points)))) == 0] = np.nan
            yield points
