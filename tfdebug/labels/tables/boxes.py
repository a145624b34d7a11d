"""The columns of a table that hold a box, and what its four numbers mean."""

import re
from collections.abc import Sequence

import numpy as np

from tfdebug.labels.tables.fields import Numbers
from tfdebug.labels.tables.meaning import TableColumn
from tfdebug.results import Array

NAMES = (
    ("xyxy", ("xmin|minx", "ymin|miny", "xmax|maxx", "ymax|maxy")),
    ("xyxy", ("x1", "y1", "x2", "y2")),
    ("xyxy", ("x0", "y0", "x1", "y1")),
    ("xyxy", ("left", "top", "right", "bottom")),
    ("cxcywh", ("xcent(er|re)|cent(er|re)x|cx|xc", "ycent(er|re)|cent(er|re)y|cy|yc", "w|width", "h|height")),
    ("xywh", ("x[01]?|xmin|left", "y[01]?|ymin|top", "w|width", "h|height")),
)
BOX = "(b|bnd|bounding)?box(es)?|roi|rect"
LARGEST_FRACTION = 2


def find_box(columns: Sequence[TableColumn], has_header: bool) -> tuple[list[TableColumn], str]:
    """Four columns in the order of their layout, or one that packs them. The layout is "" where no name gives it."""
    # With `width` and `bbox_width`, the first is the image's. So it is with `width` and `w`.
    likeliest = sorted(columns, key=lambda column: (not re.match(BOX, _compact(column)), len(column.words)))
    for layout, patterns in NAMES:
        named = ([c for c in likeliest if re.fullmatch(f"({BOX})?({pattern})", _compact(c))] for pattern in patterns)
        if len(found := [own[0] for own in named if own]) == 4:
            return found, layout
    for column in columns:
        if re.fullmatch(f"({BOX})(string|coords|coordinates)?", _compact(column)) and not column.is_number:
            return [column], ""
    numbers = [column for column in columns if column.is_number]
    if not has_header and len(numbers) in (4, 5) and len(columns) == 5:
        starts_with_class = len(numbers) == 5 and len(numbers[0].texts) < len(numbers[4].texts)
        return numbers[1:] if starts_with_class else numbers[:4], ""
    return [], ""


def box_field(columns: Sequence[TableColumn]) -> Numbers:
    """In a packed box a comma parts the numbers."""
    return Numbers(tuple(column.place for column in columns), columns[0].decimal if len(columns) > 1 else ".")


def box_role(boxes: Array, layout: str) -> str:
    """Numbers with no names are corners if they nearly all can be, and else a corner and sizes."""
    if not layout:
        layout = "xyxy" if (boxes[:, 2:] >= boxes[:, :2]).all(axis=1).sum() >= 0.9 * len(boxes) else "xywh"
    are_large = (boxes > LARGEST_FRACTION).any(axis=1)
    in_pixels = 2 * are_large.sum() > len(boxes) or bool((boxes == np.round(boxes)).all())
    return f"box layout={layout} units={'pixels' if in_pixels else 'fractions'}"


def _compact(column: TableColumn) -> str:
    return column.words.replace(" ", "")
