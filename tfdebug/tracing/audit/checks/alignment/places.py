"""Whether boxes and keypoints still lie on what they lay on, by any one way of reading their numbers."""

from typing import NamedTuple

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.audit.checks.alignment.marking import MarkedPipeline, images_in
from tfdebug.tracing.audit.checks.alignment.marks import Tally, discs, movement, sides_of
from tfdebug.tracing.audit.checks.alignment.readings import LEAST_EXAMPLES, Places, Reading, is_batch, places_in

MOST_RUNS = 10
LEAST_RUNS = 8
SECONDS = 0.04
TOLERANCE = 0.04
NEAR = 0.25
EXACT = 0.01
STILL = np.eye(3)[:, :2]
FRAME = np.array([[[0.0, 0], [1, 1]]])


class Sighting(NamedTuple):
    """One run of one example."""

    values: Array
    sides: tuple[int, ...]
    movement: Array

    @property
    def is_tilted(self) -> bool:
        return bool(np.abs(self.movement[:2]).min(axis=1).max() > 0.08)

    def in_source(self, corners: Array) -> Array:
        """The upright boxes around where these were in the image as it was read."""
        four = np.stack([corners[:, [0, 0, 1, 1], 0], corners[:, [0, 1, 0, 1], 1]], axis=-1)
        moved = four @ self.movement[:2] + self.movement[2]
        return np.stack([moved.min(axis=1), moved.max(axis=1)], axis=1)


def tally(places: Places, pipeline: MarkedPipeline) -> Tally:
    """Each example's runs are held against each other, and then against the numbers as they entered the pipeline."""
    image = images_in(places.probe)[0]
    most = MOST_RUNS if pipeline.may_vary else 2
    examples = [_sightings(places, pipeline, example, most) for example in range(pipeline.examples)]
    runs = sum(map(len, examples))
    readings = plausible(places.readings, [each for sightings in examples for each in sightings])
    if runs and _overflows(places, pipeline):
        return Tally(image, places.position, runs, runs, "They are still in the pixels of a larger image.")
    if not readings:
        return Tally(image, places.position, 0, 0)
    pairs = [(sightings[0], later) for sightings in examples for later in sightings[1:]]
    wrong = fewest_wrong(pairs, [(reading, reading) for reading in readings])
    if wrong >= 2:
        return Tally(image, places.position, wrong, runs)
    fitting = (each for each in readings if fewest_wrong(pairs, [(each, each)]) < 2)
    if (wrong := min(_inside_out(reading, examples) for reading in fitting)) >= 2:
        return Tally(image, places.position, wrong, runs, "After a flip, each minimum is above its maximum: swap them.")
    first = next(each for probe in places.probe.upstream() for each in places_in(probe) if each.noun == places.noun)
    if first.probe is places.probe or not runs:
        return Tally(image, places.position, 0, runs)
    fits = _fits_as_it_entered(first, places, readings, pipeline, examples)
    return Tally(image, places.position, runs if fits is False else 0, 0 if fits is None else runs)


def _sightings(places: Places, pipeline: MarkedPipeline, example: int, most: int) -> list[Sighting]:
    found = []
    for run in pipeline.runs(discs, example, most, LEAST_RUNS, SECONDS):
        values = run[places.position][0] if is_batch(places.probe) else run[places.position]
        if not (images := images_in(places.probe)):
            found.append(Sighting(values, (), STILL))
        elif sides_of(run[images[0]].shape) and (moved := movement(run[images[0]])) is not None:
            found.append(Sighting(values, sides_of(run[images[0]].shape), moved))
    return [each for each in found if not each.values.size % places.readings[0].columns]


def plausible(readings: list[Reading], sightings: list[Sighting]) -> list[Reading]:
    """Those by which most places are in the image. Offsets from anchors have none."""

    def fits(reading: Reading) -> bool:
        corners = np.concatenate([reading.corners(each.values, each.sides) for each in sightings])
        if reading.form != "points":  # padding has no size, even once it has been moved
            corners = corners[(np.ptp(corners, axis=1) > 0.01).all(axis=1)]
        if not len(corners) or np.ptp(corners, axis=(0, 1)).max() < TOLERANCE:
            return False
        return bool(((corners > -0.25) & (corners < 1.25)).all(axis=(1, 2)).mean() >= 0.5)

    return list(filter(fits, readings)) if sightings else []


def _inside_out(reading: Reading, examples: list[list[Sighting]]) -> int:
    """The runs in which a box in the image ends before it starts, of the examples that come out right at times."""

    def is_inside_out(sighting: Sighting) -> bool:
        corners = reading.corners(sighting.values, sighting.sides)
        inside = corners[((corners >= 0) & (corners <= 1)).all(axis=(1, 2))]
        return bool((inside[:, 0] > inside[:, 1] + TOLERANCE).any())

    verdicts = [list(map(is_inside_out, sightings)) for sightings in examples]
    return sum(each.count(True) for each in verdicts if not all(each))


def _overflows(places: Places, pipeline: MarkedPipeline) -> bool:
    """Pixels of the image as it was read, beside a much smaller one."""
    image = places.probe.parts[images_in(places.probe)[0]]
    side = max(max(sides_of(shape), default=0) for shape in image.counts)
    read = max(max(seen.shape[:2]) for entry in pipeline.entries for seen in entry.seen)
    is_plain = all(reading.columns in (2, 4) for reading in places.readings)
    values = np.concatenate([sample.ravel() for sample in places.part.samples])
    return (
        is_plain
        and read > 1.2 * side
        and places.part.low >= -1
        and bool(np.mean(values[values > 0] > 1.1 * side) > 0.2)
    )


def _fits_as_it_entered(
    first: Places, last: Places, readings: list[Reading], pipeline: MarkedPipeline, examples: list[list[Sighting]]
) -> bool | None:
    """False where the numbers stayed behind, or just miss. None where they changed in a way of their own."""
    before = MarkedPipeline(first.probe)
    kept = []
    for example, sightings in enumerate(examples):
        list(pipeline.runs(None, example, 1, 1, SECONDS))
        for earlier in _sightings(first, before, example, 1) if sightings and pipeline.entries else ():
            read = pipeline.entries[0].seen[-1].shape[:2]
            kept.append((earlier._replace(sides=earlier.sides or read), read, sightings[0]))
    if not kept:
        return None
    laters = [later for _, _, later in kept]
    guesses = [
        [earlier for earlier, _, _ in kept],
        [Sighting(earlier.values, read, STILL) for earlier, read, _ in kept],
    ]
    is_within_source = first.part.high <= 1.05 * max(max(read) for _, read, _ in kept) < max(laters[0].sides) / 1.2
    may_be_final = first.part.high <= 1.05 * max(laters[0].sides)  # in pixels of the size that the image gets
    if may_be_final and not (is_within_source and first.probe.count >= LEAST_EXAMPLES):
        guesses.append([Sighting(earlier.values, later.sides, STILL) for earlier, _, later in kept])
    are_same = all(np.array_equal(earlier.values, later.values) for earlier, _, later in kept)
    for guess in guesses:
        both = [(a, b) for a in plausible(first.readings, guess) for b in readings if a == b or not are_same]
        if both and not fewest_wrong(list(zip(guess, laters, strict=True)), both):
            return True
    if last.noun == "keypoints":  # unlike boxes, they are never given a margin
        pairs = list(zip(guesses[0], laters, strict=True))
        both = [(a, b) for a in plausible(first.readings, guesses[0]) for b in readings]
        if both and fewest_wrong(pairs, both) >= 2 and not fewest_wrong(pairs, both, NEAR):
            return False
    stayed = [
        [(earlier, later._replace(movement=earlier.movement)) for earlier, _, later in kept],
        [(earlier._replace(sides=later.sides, movement=later.movement), later) for earlier, _, later in kept],
    ]
    every = [(a, b) for a in first.readings for b in readings]
    return False if any(not fewest_wrong(pairs, every) for pairs in stayed) else None


def fewest_wrong(
    pairs: list[tuple[Sighting, Sighting]], readings: list[tuple[Reading, Reading]], tolerance: float = TOLERANCE
) -> int:
    fewest = len(pairs)
    for first, second in readings:
        wrong = 0
        for a, b in pairs:
            wrong += not _match(a, first, b, second, tolerance)
            if wrong >= fewest:
                break
        if not (fewest := min(fewest, wrong)):
            break
    return fewest


def _match(first: Sighting, reading: Reading, second: Sighting, other_reading: Reading, tolerance: float) -> bool:
    """In what both show of the image. Places may be clipped, dropped and reordered, as left and right joints are."""
    if reading == other_reading and reading.form == "points" and _moved_alone(first, second, reading, tolerance):
        return False
    frames = np.concatenate([first.in_source(FRAME), second.in_source(FRAME)])
    low, high = frames[:, 0].max(axis=0), frames[:, 1].min(axis=0)
    shown = []
    for sighting, way in ((first, reading), (second, other_reading)):
        corners = sighting.in_source(way.corners(sighting.values, sighting.sides))
        clipped = np.clip(corners, low, high)
        if way.form == "points":
            shown.append(corners[((corners > low + TOLERANCE) & (corners < high - TOLERANCE)).all(axis=(1, 2))])
        else:
            shown.append(clipped[(clipped[:, 1] - clipped[:, 0] > 0.01).all(axis=1)])
    fewer, more = sorted(shown, key=len)
    if not len(fewer):
        return True
    tolerance += 0.5 / min(*first.sides, *second.sides)
    if first.is_tilted or second.is_tilted:  # the box around a tilted box is larger, and may then be clipped
        tolerance += 0.15 * np.ptp(fewer, axis=1).max(axis=1)
        fewer, more = fewer.mean(axis=1, keepdims=True), more.mean(axis=1, keepdims=True)
    distances = np.abs(fewer[:, None] - more[None]).max(axis=(2, 3)).min(axis=1)
    return bool(np.mean(distances < tolerance) > 0.5)


def _moved_alone(first: Sighting, second: Sighting, reading: Reading, tolerance: float) -> bool:
    """Just one of the image and its points changed. Many points, or a face's, land near others even then.

    So each must keep its own place, unless they take each other's exactly.
    """
    has_image_stayed = first.sides == second.sides and np.array_equal(first.movement, second.movement)
    if has_image_stayed == np.array_equal(first.values, second.values):
        return False
    a, b = (each.in_source(reading.corners(each.values, each.sides))[:, 0] for each in (first, second))
    if not len(a) or len(a) != len(b):
        return False
    distances = np.abs(a[:, None] - b[None]).max(axis=2)
    pixel = 1 / min(*first.sides, *second.sides)
    return bool(np.median(distances.diagonal()) > tolerance + pixel and distances.min(axis=1).max() > EXACT + pixel / 2)
