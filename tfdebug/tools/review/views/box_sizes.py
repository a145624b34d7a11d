"""Each class's share of the boxes, and how many of them are small, medium and large."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.render.blocks import Block, Diagram, Heading, Link
from tfdebug.schema.boxes import image_sides

SIDES = (32, 96)
"""COCO's limits: a box with less than the area of the first square is small, and from the second on it is large."""
SIZES = ("small", "medium", "large")
CLASSES_SHOWN = 20


class ClassBoxes(NamedTuple):
    name: str
    counts: list[int]
    """For each of `SIZES`."""
    colour: tuple[int, int, int] | None = None
    link: Link | None = None


@dataclass(frozen=True)
class BoxSizes(Diagram):
    template = "box_sizes.html"
    sizes = SIZES
    sides = SIDES

    classes: list[ClassBoxes]
    """The largest first."""
    totals: list[int]
    unmeasured: int
    """Boxes without an area, or in fractions of an image whose size is not known."""


def box_size_blocks(dataset: Dataset) -> Iterator[Block]:
    if diagram := dataset.remember("box sizes", lambda: box_sizes(dataset)):
        yield Heading("Boxes by class and size")
        yield diagram


def box_sizes(dataset: Dataset) -> BoxSizes | None:
    """None where no box can be measured."""
    if (boxes := dataset.boxes) is None:
        return None
    from tfdebug.render.images.annotations import class_colours  # Pillow is not needed without boxes

    numbers, rows = boxes.stored(dataset.table)
    classes = boxes.classes(dataset.table, rows)
    starts, ends = np.hsplit(boxes.layout.corners(numbers), 2)
    with np.errstate(invalid="ignore"):
        sides = (ends - starts).clip(0)
        if not boxes.in_pixels:
            sides *= image_sides(dataset.table, dataset.schema.main_image)[rows]
        areas = sides.prod(axis=1).round(2)
    if not (is_measured := np.isfinite(areas) & (areas > 0)).any():
        return None
    names = ["no class", *classes.names]
    cells = (classes.codes + 1) * len(SIZES) + np.digitize(areas, np.square(SIDES))
    counts = np.bincount(cells[is_measured], minlength=len(names) * len(SIZES)).reshape(-1, len(SIZES))
    largest = np.argsort(-counts.sum(axis=1), kind="stable")[: counts.any(axis=1).sum()]
    colours = class_colours(dataset)

    def of_class(code: int) -> ClassBoxes:
        name = names[code]
        link = Link(name, "Records", {"label": name}) if code and boxes.label == dataset.schema.label else None
        return ClassBoxes(name, counts[code].tolist(), colours.get(name), link)

    shown = list(map(of_class, largest[:CLASSES_SHOWN]))
    if len(rest := largest[CLASSES_SHOWN:]):
        shown.append(ClassBoxes(f"the other {len(rest):,}", counts[rest].sum(axis=0).tolist()))
    return BoxSizes(shown, counts.sum(axis=0).tolist(), int((~is_measured).sum()))
