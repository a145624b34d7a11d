"""Where no mark can go in, as in Python code or the model, this goes by real examples."""

import functools
import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfdebug.results import Array
from tfdebug.tracing.audit import experiments
from tfdebug.tracing.audit.checks.alignment.marking import MarkedPipeline
from tfdebug.tracing.audit.checks.alignment.marks import Tally, agreement, plane, sides_of
from tfdebug.tracing.audit.checks.alignment.readings import is_batch
from tfdebug.tracing.audit.experiments import Element
from tfdebug.tracing.capture.probes import Probe

RUNS = 16
ROWS = 64
SECONDS = 0.2
TURNS = 8
PATCH = 16
REACH = 8
"""How far a patch of a plane is looked for."""


def between_runs(pipeline: MarkedPipeline, stage: Probe, image: int, part: int) -> Tally:
    """A function runs on one example again and again. No run counts where something else moves."""
    runs = [_rows(stage, run)[0] for run in pipeline.runs(None, 0, RUNS, RUNS * 3 // 4, SECONDS)]
    agreed = [_agree(runs[0], run, image, part) for run in runs]
    wrong = agreed.count(False)
    return Tally(image, part, wrong, len(runs) if wrong >= 2 or None not in agreed else 0)


def within_examples(source: Probe, image: int, part: int) -> Tally:
    """The edges of an image fit those of its partner far better once that is flipped or turned."""
    rows = [row for element in experiments.samples_of(source) for row in _rows(source, element)][:ROWS]
    fits = np.array([_fits(edges(row[image]), edges(row[part])) for row in rows]).reshape(-1, TURNS)
    best = fits.max(axis=1)
    wrong = int(np.count_nonzero((best > 0.5) & (best > fits[:, 0] + 0.3)))
    return Tally(image, part, wrong if wrong > max(2, len(rows) / 5) else 0, len(rows))


def _rows(probe: Probe, element: Element) -> list[Element]:
    arrays = [np.asarray(each) for each in element]
    if not is_batch(probe):
        return [arrays]
    return [
        [each[row] if each.ndim else each for each in arrays]
        for row in range(min(len(each) for each in arrays if each.ndim))
    ]


def edges(image: Array) -> Array:
    return _standard(functools.reduce(np.hypot, np.gradient(plane(image, 24))))


def _agree(first: Element, later: Element, image: int, part: int) -> bool | None:
    """Both were moved alike. None where that cannot be told."""
    turns = _turns(first[image], later[image])
    has_stayed = np.array_equal(first[part], later[part]) and len(np.unique(first[part])) > 1
    if has_stayed and _has_slid(first[image], later[image]) and not turns - {0}:
        return False
    others = {0} if has_stayed else set()
    if sides_of(first[part].shape):
        others = _turns(first[part], later[part])
    return bool(turns & others) if turns and others else None


def has_moved(first: Array, later: Array) -> bool:
    turns = _turns(first, later)
    return (bool(turns) and 0 not in turns) or _has_slid(first, later)


def _has_slid(first: Array, later: Array) -> bool:
    """By a shift, a zoom or a tilt: its edges have left their places, and its patches are found nearby.

    Noise and new colours do only the first, and an erased square that wanders only the second.
    """
    before, after = plane(first), plane(later)
    if (score := agreement(before, after)) is None or score > 0.6:
        return False
    found = 0
    for top, left in itertools.product((0, PATCH), repeat=2):
        around = np.s_[top : top + PATCH + 2 * REACH, left : left + PATCH + 2 * REACH]
        patch = _standard(before[around][REACH:-REACH, REACH:-REACH])
        fits = (_standard(sliding_window_view(after[around], patch.shape)) * patch).mean(axis=(2, 3))
        if fits.max() > max(0.8, fits[REACH, REACH] + 0.1):
            found += 1
    return found >= 2


def _standard(planes: Array) -> Array:
    spreads = planes.std(axis=(-2, -1), keepdims=True)
    return np.asarray((planes - planes.mean(axis=(-2, -1), keepdims=True)) / np.where(spreads, spreads, 1))


def _turns(first: Array, later: Array) -> set[int]:
    """Which of the flips and turns make the first image of the later one. 0 is none."""
    before, after = plane(first), plane(later)
    if not (before.std() and after.std()):
        return set(range(TURNS))
    scores = np.abs(_fits(before, after))
    return set(np.flatnonzero(scores > max(0.9, scores.max() - 0.02)).tolist())


def _fits(first: Array, second: Array) -> list[float]:
    """The correlation of two planes, for each way to flip and turn the second."""
    a, b = _standard(first), _standard(second)
    return [float(np.mean(a * np.rot90(side, quarters))) for side in (b, b.T) for quarters in range(4)]
