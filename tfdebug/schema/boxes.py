"""A dataset's boxes: which features hold them, what their four numbers mean, and what is wrong with a box."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tfdebug.formats.cells import Record, Stored
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.categories import Categories, categories
from tfdebug.schema.feature import Feature
from tfdebug.schema.roles import CORNERS, Box
from tfdebug.schema.shapes import value_shapes
from tfdebug.table.column import Column
from tfdebug.table.long_lists import all_numbers
from tfdebug.table.table import Table


class Layout(NamedTuple):
    names: str
    """The stored numbers, as Python names."""
    formula: str
    """ymin, xmin, ymax and xmax from those names, for generated code."""
    convert: Callable[..., tuple[Array, ...]]
    """The same formula."""

    @property
    def has_sizes(self) -> bool:
        return "width" in self.names

    def corners(self, numbers: Array) -> Array:
        """[boxes, 4]: ymin, xmin, ymax, xmax."""
        with np.errstate(invalid="ignore"):  # infinities are reported as such
            return np.column_stack(self.convert(*numbers.T))


YXYX = Layout("ymin, xmin, ymax, xmax", "ymin, xmin, ymax, xmax", lambda y, x, bottom, right: (y, x, bottom, right))
XYXY = Layout("xmin, ymin, xmax, ymax", "ymin, xmin, ymax, xmax", lambda x, y, right, bottom: (y, x, bottom, right))
XYWH = Layout("x, y, width, height", "y, x, y + height, x + width", lambda x, y, w, h: (y, x, y + h, x + w))
YXHW = Layout("y, x, height, width", "y, x, y + height, x + width", lambda y, x, h, w: (y, x, y + h, x + w))
CENTRED = Layout(
    "centre_x, centre_y, width, height",
    "centre_y - height / 2, centre_x - width / 2, centre_y + height / 2, centre_x + width / 2",
    lambda x, y, w, h: (y - h / 2, x - w / 2, y + h / 2, x + w / 2),
)
LAYOUTS = {"yxyx": YXYX, "xyxy": XYXY, "xywh": XYWH, "cxcywh": CENTRED, "yxhw": YXHW}
"""By the word in `Box.layout`. Of those that suit the boxes equally, the first is taken."""

FAULTS = ("", "outside the image", "empty", "inverted", "in pixels, not 0 to 1", "not a number")
ROUNDING = 1e-5
"""float32's own, as a share of the image's side."""
SUM_ROUNDING = 1e-3
"""That of a corner summed from two numbers of few decimals."""
LARGEST_FRACTION = 2
"""A sloppy box may stick out of the image, but not by a whole side."""
BOXES_EXAMINED = 5000


@dataclass(frozen=True)
class Boxes:
    """Whatever draws, checks or moves a dataset's boxes asks here."""

    features: tuple[Feature, ...]
    """One list for each of ymin, xmin, ymax and xmax, or one list that packs four numbers a box."""
    label: Feature | None = None
    """One label a box."""
    layout: Layout = YXYX
    in_pixels: bool = False
    """Else they are fractions of the image's height and width."""

    def of(self, record: Record) -> Array:
        """[boxes, 4]: ymin, xmin, ymax, xmax in the stored units. Lists of unequal length are cut to the shortest."""
        stored = (record.values.get(feature.key) for feature in self.features)
        lists = [values if isinstance(values, np.ndarray) else np.zeros(0) for values in stored]
        if len(lists) == 1:
            numbers = lists[0][: len(lists[0]) // 4 * 4].reshape(-1, 4)
        else:
            numbers = np.stack([values[: min(map(len, lists))] for values in lists], axis=1)
        return self.layout.corners(numbers.astype(np.float64))

    def names(self, record: Record) -> list[str]:
        """The class of each of the record's boxes."""
        if self.label is None:
            return []
        classes = self.label.classes
        return [
            value.decode(errors="replace") if isinstance(value, bytes) else classes.get(int(value), str(value))
            for value in record.values.get(self.label.key, [])
        ]

    def stored(self, table: Table) -> tuple[Array, Array]:
        """[boxes, 4] as stored, and the row of each. Records whose lists do not line up are left out."""
        lists = [all_numbers(table, feature.key) for feature in self.features]
        is_whole = self._line_up([np.bincount(rows, minlength=table.rows) for _, rows in lists])
        numbers = np.column_stack([numbers[is_whole[rows]] for numbers, rows in lists]).reshape(-1, 4)
        rows = lists[0].rows
        return numbers.astype(np.float64), rows[is_whole[rows]][:: 4 // len(lists)]

    def classes(self, table: Table, rows: Array) -> Categories:
        """An entry for each box that `stored` gives, whose `rows` these are. Its code is -1 where it has no class."""
        codes = np.full(len(rows), -1)
        if self.label is None:
            return Categories("", [], codes, rows)
        labels = categories(table, self.label)
        has_one_each = np.bincount(labels.rows, minlength=table.rows) == np.bincount(rows, minlength=table.rows)
        codes[has_one_each[rows]] = labels.codes[has_one_each[labels.rows]]
        return replace(labels, codes=codes, rows=rows)

    def uneven_rows(self, table: Table) -> Array:
        """The rows whose lists do not make whole boxes. One is enough to stop a pipeline that stacks them."""
        return np.flatnonzero(~self._line_up([Column(table, feature.key)["count"] for feature in self.features]))

    def _line_up(self, counts: list[Array]) -> Array:
        return np.asarray(counts[0] % 4 == 0 if len(counts) == 1 else np.ptp(counts, axis=0) == 0)


def are_large(numbers: Array) -> Array:
    """Which boxes cannot be fractions of the image, even sloppy ones."""
    return np.asarray((numbers > LARGEST_FRACTION).any(axis=1))


def likeliest_layout(numbers: Array, sides: Array | None) -> str:
    """The one under which the fewest boxes are bad."""
    # An inverted box can pass for a sound one with sizes. Fractions are usually corners, so it takes many different
    # boxes to show otherwise. In pixels both are common, and only the image's edge can speak against sizes.
    doubt = 2 / (2 + len(np.unique(numbers, axis=0))) if sides is None else 0.2 * np.isinf(sides).mean()

    def cost(name: str) -> float:
        bad = float((faults(numbers, LAYOUTS[name], sides) > 0).mean())
        return bad + doubt if LAYOUTS[name].has_sizes else bad

    return min(LAYOUTS, key=cost)


def faults(numbers: Array, layout: Layout, sides: Array | None) -> Array:
    """An index into `FAULTS` for each box. `sides` has the height and width of each one's image; None for fractions."""
    starts, ends = np.hsplit(layout.corners(numbers), 2)
    rounding = SUM_ROUNDING if layout.has_sizes else ROUNDING
    edges = 1 if sides is None else sides
    tests = [
        (starts < -rounding) | (np.maximum(starts, ends) > edges * (1 + rounding)),
        ends == starts,
        ends < starts,
        are_large(numbers)[:, None] & (sides is None),
        ~np.isfinite(numbers),
    ]
    found = np.zeros(len(numbers), np.int64)
    for fault, test in enumerate(tests, 1):
        found[test.any(axis=1)] = fault
    return found


def find_box_lists(features: dict[str, Feature]) -> tuple[Feature, ...]:
    """The four lists of corners, or the one packed list. Of several, those declared, else those with most boxes."""
    packed: list[tuple[Feature, ...]] = []
    groups: dict[str, dict[str, Feature]] = {}
    for feature in features.values():
        if feature.is_bytes or feature.key.sequence or (feature.chosen_role and not feature.is_box):
            continue
        layout = _chosen_box(feature).layout
        named = names.CORNER.search(feature.name)
        if layout in CORNERS or (named and not layout):
            group = feature.name[: named.start() if named else feature.name.rfind("/") + 1]
            groups.setdefault(group, {})[layout or "".join(named.groups() if named else ()).lower()] = feature
        elif feature.is_box or _packs_boxes(feature):
            packed.append((feature,))
    found = [tuple(group[corner] for corner in CORNERS) for group in groups.values() if len(group) == 4] + packed

    def weight(lists: tuple[Feature, ...]) -> tuple[bool, int]:
        return any(each.chosen_role for each in lists), lists[0].summary.values["numbers"]

    return max(found, key=weight, default=())


def _chosen_box(feature: Feature) -> Box:
    return feature.chosen_role if isinstance(feature.chosen_role, Box) else Box()


def _packs_boxes(feature: Feature) -> bool:
    is_named = names.is_packed_boxes(feature.name)
    if feature.declared is None:
        return is_named
    return feature.declared.is_box or (is_named and feature.declared.shape[-1:] in ((), (None,), (4,)))


def settle_boxes(table: Table, lists: tuple[Feature, ...], image: Feature | None) -> dict[str, Feature]:
    """The lists with their layout and units: as the user, TFDS or the Object Detection API say, else as most boxes."""
    first = lists[0]
    prescribed = first.declared.box_format.lower() if first.declared else ""
    layout = "yxyx" if len(lists) > 1 else _chosen_box(first).layout or prescribed.removeprefix("rel_")
    in_pixels = next((box.in_pixels for box in map(_chosen_box, lists) if box.in_pixels is not None), None)
    if in_pixels is None and (prescribed.startswith("rel_") or first.name.startswith("image/object/bbox/")):
        in_pixels = False
    if in_pixels is None or layout not in LAYOUTS:
        numbers, rows = Boxes(lists).stored(table)
        examined = slice(None, None, len(rows) // BOXES_EXAMINED + 1)
        if in_pixels is None:
            in_pixels = first.kind == Stored.INT or _are_mostly_large(numbers[examined])
        if layout not in LAYOUTS:
            sides = image_sides(table, image)[rows[examined]] if in_pixels else None
            layout = likeliest_layout(numbers[examined], sides) if len(rows) else "yxyx"
    layouts = CORNERS if len(lists) > 1 else (layout,)
    return {each.name: replace(each, role=Box(own, in_pixels)) for each, own in zip(lists, layouts, strict=True)}


def _are_mostly_large(boxes: Array) -> bool:
    is_padding = (boxes <= 0).all(axis=1)
    return bool(2 * are_large(boxes).sum() > (~is_padding).sum())


def image_sides(table: Table, image: Feature | None) -> Array:
    """[records, 2]: height and width; infinite where they are not known."""
    if image is None:
        return np.full((table.rows, 2), np.inf)
    sides = value_shapes(table, image)[:, :2]
    if image.is_bytes:
        column = Column(table, image.key)
        sides = column.per_record(sides, column.value_rows)
    return np.where(sides > 0, sides, np.inf)
