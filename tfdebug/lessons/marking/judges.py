"""What a run still lacks, in words for the student. Each judge gives None where it lacks nothing."""

from collections.abc import Sequence

import numpy as np

from tfdebug.lessons.marking.examples import Example, Run, example, identities
from tfdebug.text import counted
from tfdebug.tools.batches.shuffling import is_well_mixed

SAME_LEVEL = 0.01
"""Two changes of brightness that differ by less were one draw."""


def true_values(run: Run, truth: Sequence[Example]) -> str | None:
    """Each true example once, in any order."""
    given = run[0][0]
    if len(given) != len(truth):
        return f"it gives {counted(len(given), 'example')}, and there are {len(truth):,}"
    if wrong := np.count_nonzero(identities(given, truth) < 0):
        return f"the shapes are right, but the values are not, in {wrong:,} of {len(given):,} examples"
    return None


def well_mixed(run: Run, truth: Sequence[Example], batch_size: int) -> str | None:
    if wrong := true_values(run, truth):
        return wrong
    orders = [np.array([each.label for each in epoch], int) for epoch in run[0]]
    poor = sum(not is_well_mixed([order], batch_size) for order in orders)
    return f"the classes are poorly mixed in {poor} of {len(orders)} epochs" if poor else None


def split_apart(run: Run, truth: Sequence[Example]) -> str | None:
    trained, validated = ({int(found) for epoch in epochs for found in identities(epoch, truth)} for epochs in run)
    if leaked := trained & validated:
        return f"in {len(run[0])} epochs, {len(leaked)} images were in both training and validation"
    classes = {truth[index].label for index in validated}
    all_classes = {each.label for each in truth}
    return None if classes == all_classes else f"validation has only {len(classes)} of the {len(all_classes)} classes"


def flipped_together(run: Run, truth: Sequence[Example]) -> str | None:
    [epochs] = run
    both_ways = [*truth, *map(_mirrored, truth)]
    given = [each for epoch in epochs for each in epoch]
    found = np.concatenate([identities(epoch, both_ways) for epoch in epochs])
    pairs = zip(given, found, strict=True)
    if astray := sum(not np.array_equal(each.mask, both_ways[index].mask) for each, index in pairs):
        return f"{astray} of {len(given)} masks do not fit their image"
    flipped = np.count_nonzero(found >= len(truth))
    return None if 0 < flipped < len(given) else f"{flipped} of {len(given)} images are flipped, which is not random"


def _mirrored(true: Example) -> Example:
    return example(true.image[:, ::-1], true.label, true.mask[:, ::-1])


def brightness_changes(run: Run, truth: Sequence[Example]) -> list[list[float]]:
    """By epoch and example."""
    [epochs] = run
    return [[(a.sketch - b.sketch).mean() for a, b in zip(epoch, truth, strict=True)] for epoch in epochs]


def drawn_anew(run: Run, truth: Sequence[Example]) -> str | None:
    changes = np.array(brightness_changes(run, truth))
    if np.ptp(changes, axis=0).max() >= SAME_LEVEL:
        return None
    if np.ptp(changes) < 1:  # JPEG's errors differ a little from image to image
        return f"every image in every epoch is changed by {changes.mean():+.0f}"
    return "the images differ from one another, but each is the same in every epoch"
