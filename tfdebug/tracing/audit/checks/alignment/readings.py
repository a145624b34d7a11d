"""The ways in which numbers may be boxes or keypoints, and which parts of an element are such."""

import inspect
import itertools
import re
from typing import NamedTuple

import numpy as np

from tfdebug.findings import Exhibit
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.tracing.audit.checks.alignment.marking import images_in
from tfdebug.tracing.audit.checks.alignment.marks import sides_of
from tfdebug.tracing.audit.evidence import once
from tfdebug.tracing.audit.geometry import FRACTION, NOT_PLACES
from tfdebug.tracing.audit.roles import REGRESSION, Side, loss_name, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.graphs import carried_from, history
from tfdebug.tracing.capture.parts import ElementPart
from tfdebug.tracing.capture.probes import Probe

POINTS = re.compile(r"key_?point|landmark|(^|[^a-z])(kp(t?s)?|pts|points|joints|marks)($|[^a-z])")
MOST_PLACES = 512
"""More are anchors."""
LEAST_EXAMPLES = 8


class Reading(NamedTuple):
    form: str
    """corners, size (a corner and a size), centre (a centre and a size) or points."""
    columns: int
    first: int
    """The column of the first coordinate. A class may stand before it."""
    is_x_first: bool
    unit: str
    """pixels, shares, or signed for -1 to 1."""

    def corners(self, values: Array, sides: tuple[int, ...]) -> Array:
        """[places, 2, 2]: two corners' y and x as shares of the sides, without padding. A point is both corners."""
        pairs = 1 if self.form == "points" else 2
        rows = values.reshape(-1, self.columns)[:, self.first : self.first + 2 * pairs].astype(float)
        rows = rows[np.isfinite(rows).all(axis=1) & (rows != 0).any(axis=1) & (rows != -1).any(axis=1)]
        places = rows.reshape(-1, pairs, 2)[..., :: -1 if self.is_x_first else 1]
        start, end = places[:, 0], places[:, -1]
        if self.form == "size":
            end = start + end
        elif self.form == "centre":
            start, end = start - end / 2, start + end / 2
        both = np.stack([start, end], axis=1)
        return np.asarray({"pixels": both / sides, "shares": both, "signed": (both + 1) / 2}[self.unit])


class Places(NamedTuple):
    """A part that holds boxes or keypoints."""

    probe: Probe
    position: int
    noun: str
    readings: list[Reading]

    @property
    def part(self) -> ElementPart:
        return self.probe.parts[self.position]

    def drawn(self, image: Array, values: Array, caption: str) -> Exhibit:
        """Where they can be read in several ways, by the likeliest."""
        reading = self.readings[0]._replace(is_x_first=self.readings[0].unit == "pixels" or self.noun != "boxes")
        corners = reading.corners(values, image.shape[:2])
        if self.noun == "boxes":
            return Exhibit(image, caption, boxes=corners.reshape(-1, 4))
        return Exhibit(image, caption, points=corners[:, 0])


@once
def places_in(probe: Probe) -> list[Places]:
    found = []
    for index, part in enumerate(probe.parts):
        shape = part.shapes[0][1:] if part.shapes and is_batch(probe) else next(iter(part.shapes), ())
        if not (0 < len(shape) <= 2 and part.low < part.high and shape[0] <= MOST_PLACES) or NOT_PLACES.search(
            part.name
        ):
            continue
        noun = _named(probe, index) or _guessed(probe, index, shape) or _as_before(probe, index)
        columns = max((each[-1] for each in part.shapes), default=0)
        if noun and (readings := _readings(noun, part, columns, is_flat=len(shape) == 1)):
            found.append(Places(probe, index, noun, readings))
    return found


def points_in(tried: Attempt) -> list[Places]:
    """Flat targets that a model regresses from an image, and that all lie within its sides or from -1 to 1."""
    images = images_in(tried.root)
    side = max(sides_of(tried.root.parts[images[0]].shapes[0])) if images else 0
    found = []
    for role in roles(tried, Side.TARGET) if images and loss_name(tried.training.loss).startswith(REGRESSION) else ():
        part, size = role.part, role.rows[0].size if role.rows and role.rows[0].ndim == 1 else 0
        is_in_pixels = size >= 4 and part.low >= -side / 4 and side / 2 < part.high < 1.25 * side
        is_in_shares = size >= 8 and max(part.high, -part.low) < 1.25 and len(part.sampled_values) > 4 * size
        if not size % 2 and (is_in_pixels or is_in_shares):
            found.append(Places(tried.root, role.index, "keypoints", _readings("keypoints", part, size, is_flat=True)))
    return found


def is_batch(probe: Probe) -> bool:
    """A source may give batches too, which its images show."""
    latest = next((each for each in reversed(probe.upstream()) if "batch" in each.node.name), None)
    if latest:
        return latest.node.name != "unbatch"
    shapes = [probe.parts[index].shapes[0] for index in images_in(probe)]
    return (
        any(len(shape) == 4 for shape in shapes)
        and len({part.shapes[0][:1] for part in probe.parts if part.shapes}) == 1
    )


def _readings(noun: str, part: ElementPart, columns: int, is_flat: bool) -> list[Reading]:
    units = ["pixels"] if max(part.high, -part.low) > FRACTION else ["shares", "signed"][: 2 if part.low < -0.2 else 1]
    if noun == "keypoints":
        layouts = [("points", each, 0) for each in (2, 3) if columns == each or (is_flat and not columns % each)]
    else:
        firsts = range(columns - 3) if 4 <= columns <= 6 else ()
        layouts = [(form, columns, first) for form in ("corners", "size", "centre") for first in firsts]
    if columns > 2 and layouts and layouts[0][1] not in (2, 4):  # a class or a flag hides the coordinates' range
        units = ["pixels", "shares"]
    return [Reading(*layout, x, unit) for layout, x, unit in itertools.product(layouts, (False, True), units)]


def _named(probe: Probe, index: int) -> str:
    """By its key, or by the name of the parameter that takes it, in this stage or an earlier one."""
    part = probe.parts[index]
    if noun := _noun([part.name, _parameter(probe.consumer, part) if probe.consumer else ""]):
        return noun
    earlier = [(source, at) for source, at in carried_from(probe, index) if source.parts[at].shapes[:1] != [()]]
    alike = [(source, at) for source, at in earlier if at not in images_in(source) and source.count]
    return _named(*alike[0]) if len(alike) == 1 else ""


def _as_before(probe: Probe, index: int) -> str:
    """A fault may spoil the very geometry by which they were known in the stage before."""
    columns = probe.parts[index].shapes[0][-1]
    earlier = (each for source, at in carried_from(probe, index) if at == index for each in places_in(source))
    return next((each.noun for each in earlier if each.position == index and each.part.shapes[0][-1] == columns), "")


def _noun(words: list[str]) -> str:
    if any(names.mentions_box(word) for word in words):
        return "boxes"
    return "keypoints" if any(POINTS.search(word.lower()) for word in words) else ""


def _parameter(consumer: Probe, part: ElementPart) -> str:
    try:
        parameters = list(inspect.signature(consumer.node.function).parameters)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return ""
    place = part.path[0] if len(part.path) == 1 else None
    return parameters[place] if isinstance(place, int) and place < len(parameters) else ""


def _guessed(probe: Probe, index: int, shape: tuple[int, ...]) -> str:
    """By the lines that made it, or where every row has the geometry of a box or a point. Classes have not."""
    part = probe.parts[index]
    columns = shape[-1]
    if part.dtype == "string" or not columns or (len(shape) == 1 and columns < 4):
        return ""
    values = [value for value in part.small if value is not None] or part.samples
    rows = np.concatenate(
        [np.zeros((0, columns)), *(each.reshape(-1, columns) for each in values if not each.size % columns)]
    )
    rows = np.unique(rows[(rows > 0).any(axis=1)], axis=0)
    if len(shape) == 2 and columns == 4 and "float" in part.dtype and images_in(probe) and _are_corners(rows):
        return "boxes"
    if len(np.unique(rows)) < 4 or np.allclose(rows.sum(axis=1), 1, atol=0.01):
        return ""
    targets = (re.match(r"(\w+) *=", place.text) for place in {use.place for use in history(probe, index)} if place)
    if "float" in part.dtype and (noun := _noun([target[1] for target in targets if target])):
        return noun
    if not (images := images_in(probe)) or len(rows) < LEAST_EXAMPLES or part.low < -1:
        return ""
    side = max(max(sides_of(each), default=0) for each in probe.parts[images[0]].counts)
    if len(shape) == 2 and columns == 2:
        return "keypoints" if part.low >= 0 and (part.high <= 1 or side / 2 < part.high <= side) else ""
    firsts = range(columns - 3) if columns <= (6 if len(shape) == 2 else 4) else ()
    return "boxes" if any(_are_boxes(rows[:, first : first + 4], side) for first in firsts) else ""


def _are_corners(rows: Array) -> bool:
    """Shares of the sides, each minimum below its maximum. A list of such rows is boxes, however few they are."""
    return bool(len(rows) and rows.min() >= 0 and rows.max() <= 1 and (rows[:, :2] < rows[:, 2:]).all())


def _are_boxes(rows: Array, side: int) -> bool:
    """All have a size and lie in the image, and some come near its far edge."""
    shares = rows / side if rows.max() > FRACTION else rows
    start, end = shares[:, :2], shares[:, 2:]
    forms = ((start, end), (start, start + end), (start - end / 2, start + end / 2))
    return any((low >= -0.02).all() and (high > low).all() and 0.55 < high.max() <= 1.02 for low, high in forms)
