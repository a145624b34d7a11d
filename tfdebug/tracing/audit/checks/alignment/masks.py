"""Whether masks, and images that belong together, leave a pipeline as they came in: one on top of the other."""

import itertools
import os
from collections.abc import Callable, Iterator

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.audit.checks.alignment.marking import MarkedPipeline, images_in
from tfdebug.tracing.audit.checks.alignment.marks import (
    AGREES,
    LIVELY,
    Tally,
    agreement,
    first_image,
    liveliness,
    plane,
    sides_of,
    speckles,
)
from tfdebug.tracing.audit.checks.alignment.unmarked import edges
from tfdebug.tracing.audit.experiments import Element
from tfdebug.tracing.audit.roles import Side, has_own_step, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.probes import Probe

MOST_CELLS = 20
MOST_RUNS = 48
LEAST_RUNS = 20
FEW_RUNS = 4
SECONDS = 0.15
ROUNDING = 1e-3


def tallies(tried: Attempt, last: Probe, pipeline: MarkedPipeline) -> list[Tally]:
    """One for each part that is tied to an image."""
    grids = images_in(last)
    runs = _speckled(last, pipeline)
    if not runs:
        return [Tally(grids[0], grids[1], 0, 0)]
    sources = {entry.seen[0].tobytes(): entry for entry in pipeline.entries}
    masks = _overlays(last)
    images = [index for index in grids if index not in masks]
    if len(sources) == 1 and len(grids) == 2 and _are_halves(pipeline, grids):
        return [_tally(_speckled(last, pipeline, copies=2), grids[:1], grids[1])]
    if masks and images:
        found = [_tally(runs, images, mask) for mask in masks if _may_overlay(last, images, mask)]
        # A mask that was not read is either made from the image, and then it fits at times, or drawn at random.
        tied = [tally for tally in found if len(sources) > 1 or tally.wrong < tally.runs]
        return [tally if _shows_mark(pipeline, tally) else tally._replace(wrong=0, runs=0) for tally in tied]
    if len(grids) != 2 or not _may_overlay(last, grids[:1], grids[1]):
        return []
    tally = _tally(runs, grids[:1], grids[1])
    first, second = (min(sides_of(last.parts[index].shapes[0])) for index in grids)
    # For super-resolution the smaller image comes first. Of contrastive crops the larger does, and they never fit.
    is_rescaled = first < second or (first > second and tally.wrong < tally.runs)
    is_pair = is_rescaled if len(sources) == 1 else _belong_together(last, pipeline)
    return [tally] if not tally.is_broken or is_pair or _has_image_target(tried) else []


def tied_pairs(tried: Attempt, probe: Probe) -> list[tuple[int, int]]:
    """Each image with a part that must lie on top of it, as far as that can be told without marks."""
    grids = images_in(probe)
    masks = _overlays(probe)
    images = [index for index in grids if index not in masks]
    if len(images) == 1:
        return [(images[0], mask) for mask in masks if _may_overlay(probe, images, mask)]
    return [(grids[0], grids[1])] if len(grids) == 2 and _has_image_target(tried) else []


def _speckled(last: Probe, pipeline: MarkedPipeline, copies: int = 1) -> list[Element]:
    """With cells of a few pixels in the smallest part. A small crop of a large image needs more of them."""
    grids = images_in(last)
    side = min(min(sides_of(last.parts[index].shapes[0])) for index in grids)
    cells = min(MOST_CELLS, max(6, side // 4))
    most = MOST_RUNS if pipeline.may_vary else FEW_RUNS
    for finer in (1, 3, 9):
        runs = list(pipeline.runs(speckles(cells * finer, copies), 0, most, LEAST_RUNS, SECONDS))
        if not runs or max(liveliness(plane(run[index])) for run in runs[:2] for index in grids) > 0.6:
            break
    for run, index in itertools.product(runs, grids):
        part = last.parts[index]
        if np.ptp(run[index].astype(float)) < ROUNDING * (part.high - part.low):  # as the colours of a grey mark are
            run[index] = np.zeros_like(run[index])
    return runs


def _tally(runs: list[Element], images: list[int], part: int) -> Tally:
    scores = [[score for image in images for score in _scores(run[image], run[part])] for run in runs]
    best = [max(each) for each in scores if each]
    return Tally(images[0], part, sum(score < AGREES for score in best), len(best))


def _scores(image: Array, other: Array) -> Iterator[float]:
    """A network without padding is trained on the middle of the mask, and a map of borders fits the outline."""
    if not all(sides_of(each.shape) and np.isfinite(each).all() for each in (image, other)):
        return
    top, left = (np.subtract(sides_of(image.shape), sides_of(other.shape)) // 2).tolist()
    views = [image, first_image(image)[top:-top, left:-left]] if min(top, left) > 0 else [image]
    planes = [plane(view) for view in views]
    outline = np.hypot(*np.gradient(planes[0]))
    scores = [agreement(each, plane(other)) for each in (*planes, outline)]
    yield from (score for score in scores if score is not None)


def _overlays(probe: Probe) -> list[int]:
    """Masks, and maps of depths or weights: one channel beside an image in colour."""
    shapes = {index: probe.parts[index].shapes[0] for index in images_in(probe)}
    channels = {index: first_image(np.broadcast_to(0, shape)).shape[2] for index, shape in shapes.items()}
    has_colour = 3 in channels.values()
    return [index for index in shapes if (has_colour and channels[index] == 1) or probe.parts[index].is_mask]


def _may_overlay(last: Probe, images: list[int], part: int) -> bool:
    """Patches, anchors and tokens are grids of other proportions than their image."""
    sides = {index: sides_of(last.parts[index].shapes[0]) for index in (*images, part)}
    ratios = {index: max(each) / min(each) for index, each in sides.items()}
    return any(abs(ratios[part] / ratios[image] - 1) < 0.35 for image in images)


def _shows_mark(pipeline: MarkedPipeline, tally: Tally) -> bool:
    """A part that never fits may be a map of borders or distances, which is the same for a dark mark and a bright."""
    if not tally.is_broken or tally.wrong < tally.runs:
        return True
    blanks = (lambda y, x: y < 0, lambda y, x: y >= 0)
    runs = (run for blank in blanks for run in pipeline.runs(blank, 0, FEW_RUNS, FEW_RUNS, SECONDS))
    return len({np.median(first_image(run[tally.part]).astype(float), axis=(0, 1)).tobytes() for run in runs}) > 1


def _are_halves(pipeline: MarkedPipeline, grids: list[int]) -> bool:
    """One file holds the input and the target side by side, as for pix2pix."""

    def marked_by(half: Callable[[Array], Array]) -> set[tuple[int, ...]]:
        runs = pipeline.runs(lambda y, x: speckles(MOST_CELLS)(y, x) & half(x), 0, FEW_RUNS, FEW_RUNS, SECONDS)
        return {tuple(index for index in grids if liveliness(plane(run[index])) > LIVELY) for run in runs}

    each_alone = {(index,) for index in grids}
    left = marked_by(lambda x: x < 0.48)
    return len(left) == 1 and left < each_alone and marked_by(lambda x: x > 0.52) == each_alone - left


def _has_image_target(tried: Attempt) -> bool:
    """A loss compares the output with the second image, pixel by pixel."""
    is_supervised = tried.training.loss is not None and not has_own_step(tried.training.model)
    return is_supervised and any(role.rows and sides_of(role.rows[0].shape) for role in roles(tried, Side.TARGET))


def _belong_together(last: Probe, pipeline: MarkedPipeline) -> bool:
    """By their files' names, their kinds or their real content. Siamese pairs and unpaired sets do not."""
    if len(pipeline.entries) != 2:
        return False
    if any(map(_has_equal_stems, last.upstream())) or len({entry.has_few_levels for entry in pipeline.entries}) > 1:
        return True
    for example in range(1, pipeline.examples):
        list(pipeline.runs(None, example, 1, 1, SECONDS))
    first, second = (list(map(edges, entry.seen)) for entry in pipeline.entries)
    alike = [[np.mean(a * b) for b in second] for a in first]
    own = float(np.mean(np.diagonal(alike)))
    return len(first) > 1 and own > 0.5 and own > np.mean(np.diagonal(np.roll(alike, 1, axis=1))) + 0.3


def _has_equal_stems(probe: Probe) -> bool:
    columns = [part.small for part in probe.parts if part.dtype == "string" and part.ranks == {0}]
    if len(columns) != 2 or probe.count < 2 or columns[0] == columns[1] or None in columns[0] + columns[1]:
        return False
    stems = [[os.path.splitext(os.path.basename(path))[0] for path in column] for column in columns]
    return stems[0] == stems[1]
