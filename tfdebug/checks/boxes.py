"""Boxes, judged as stored and never clamped."""

from collections.abc import Callable, Iterator

import numpy as np

from tfdebug.checks.evidence import Advice, Evidence, drop_with, image_sides, sentence, share
from tfdebug.results import Array, Finding, once_each
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.annotations import Boxes
from tfdebug.sources.cells import Stored

CODES = ("bad_box",)
BAD_BOX = Advice(
    "bad_box",
    "Such a box gives a NaN loss, fails the Object Detection API's assertions, or teaches the wrong place.",
    f"Divide pixels by the image's size, order the corners and clip them in the writer, or: {drop_with('bad_box')}",
)
FAULTS = ("", "outside the image", "empty", "inverted", "in pixels, not 0 to 1", "not a number")
STANDARD = "ymin, xmin, ymax, xmax"
LAYOUTS: dict[str, Callable[..., tuple[Array, ...]]] = {
    STANDARD: lambda y, x, bottom, right: (y, x, bottom, right),
    "xmin, ymin, xmax, ymax": lambda x, y, right, bottom: (y, x, bottom, right),
    "x, y, width, height": lambda x, y, w, h: (y, x, y + h, x + w),
    "centre x, centre y, width, height": lambda x, y, w, h: (y - h / 2, x - w / 2, y + h / 2, x + w / 2),
    "y, x, height, width": lambda y, x, h, w: (y, x, y + h, x + w),
}
"""What four packed numbers may mean, and how they become the standard corners."""
ROUNDING, SUM_ROUNDING = 1e-5, 1e-3
"""Of the image's side: float32's own, and that of a corner summed from two numbers of few decimals."""
LAYOUT_SAMPLE = 5000


def check(evidence: Evidence) -> Iterator[Finding]:
    dataset, boxes = evidence.dataset, evidence.dataset.boxes
    if boxes is None:
        return
    numbers, rows = _stored(dataset, boxes)
    if not len(rows):
        return
    first, is_packed = boxes.features[0], len(boxes.features) == 1
    is_large = numbers[:, 2:].min(axis=1) > 2 if is_packed else numbers[:, 2:].max(axis=1) > 2
    # The Object Detection API and TFDS prescribe fractions and their order. Elsewhere, most boxes set the rule.
    is_prescribed = first.name.startswith(("image/object/bbox/", "objects/bbox"))
    in_pixels = not is_prescribed and (first.kind == Stored.INT or bool(is_large.mean() > 0.5))
    sides = image_sides(dataset)[rows] if in_pixels else np.ones((len(rows), 2))
    layout = _likeliest_layout(numbers, sides, in_pixels) if is_packed and not is_prescribed else STANDARD
    faults = _faults(numbers, layout, sides, is_large & (not in_pixels))
    if not len(bad := np.flatnonzero(faults)):
        return
    bad = bad[np.argsort(-faults[bad], kind="stable")]
    kinds = [f"{count:,} {FAULTS[fault]}" for fault, count in enumerate(np.bincount(faults)) if fault and count]
    lead = sentence(share(len(once_each(rows[bad])), dataset.records, "record", "have"))
    read_as = f", read as [{layout}]" if is_packed else ""

    def detail(at: int) -> str:
        top, left, bottom, right = _corners(numbers[bad[at], None], layout)[0]
        return f"{FAULTS[faults[bad[at]]]}: y {top:g} to {bottom:g}, x {left:g} to {right:g}"

    message = f"{lead} a bad box. Of {len(rows):,} boxes{read_as}: {'; '.join(kinds)}."
    yield BAD_BOX.finding(dataset, "error", rows[bad], message, detail=detail)


def _stored(dataset: Dataset, boxes: Boxes) -> tuple[Array, Array]:
    """[boxes, 4] and the row of each. Records whose lists do not line up are left to `unequal_lists`."""
    columns = [dataset.column(feature.name) for feature in boxes.features]
    counts = np.array([np.bincount(column.number_rows, minlength=dataset.records) for column in columns])
    is_whole = (counts == counts[0]).all(axis=0) if len(columns) > 1 else counts[0] % 4 == 0
    numbers = np.column_stack([column.numbers[is_whole[column.number_rows]] for column in columns]).reshape(-1, 4)
    rows = columns[0].number_rows
    return numbers.astype(np.float64), rows[is_whole[rows]][:: 4 // len(columns)]


def _corners(numbers: Array, layout: str) -> Array:
    with np.errstate(invalid="ignore"):  # infinities are reported as such
        return numbers if layout == STANDARD else np.column_stack(LAYOUTS[layout](*numbers.T))


def _likeliest_layout(numbers: Array, sides: Array, in_pixels: bool) -> str:
    """The one under which the fewest boxes are bad."""
    step = len(numbers) // LAYOUT_SAMPLE + 1
    numbers, sides = numbers[::step], sides[::step]
    # An inverted box can pass for a sound one with sizes. Fractions are usually corners, so it takes many different
    # boxes to show otherwise. In pixels both are common, and only the image's edge can speak against sizes.
    doubt = 0.2 * np.isinf(sides).mean() if in_pixels else 2 / (2 + len(np.unique(numbers, axis=0)))

    def cost(layout: str) -> float:
        faults = _faults(numbers, layout, sides, np.zeros(len(numbers), bool))
        return float((faults > 0).mean() + doubt * ("width" in layout))

    return min(LAYOUTS, key=cost)


def _faults(numbers: Array, layout: str, sides: Array, is_unscaled: Array) -> Array:
    """An index into `FAULTS` for each box."""
    starts, ends = np.hsplit(_corners(numbers, layout), 2)
    rounding = SUM_ROUNDING if "width" in layout else ROUNDING
    tests = [
        (starts < -rounding) | (np.maximum(starts, ends) > sides * (1 + rounding)),
        ends == starts,
        ends < starts,
        is_unscaled[:, None],
        ~np.isfinite(numbers),
    ]
    return np.asarray(np.max([test.any(axis=1) * fault for fault, test in enumerate(tests, 1)], axis=0))
