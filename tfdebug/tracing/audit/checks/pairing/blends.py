"""Mixup and cutmix: a label is blended in the same shares as its image."""

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.audit.experiments import Element, run_maps, samples_of
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.probes import Probe

RUNS = 32
LEAST_RUNS = 12
SECONDS = 0.1
APART = 0.3
MOSTLY = 0.6
"""A lesser share of another image may be meant as noise."""
ONE_SHARE = "Draw one share, and blend both the images and the labels by it, in the same order."


def blended_apart(check: PipelineCheck, tried: Attempt) -> Found | None:
    """A dark image of class 0 and a bright one of class 1 are blended, so brightness tells the share."""
    for stage in filter(_may_blend, tried.probes(NodeKind.MAP)):
        part = stage.inputs[0].parts[0]
        dark, bright = (_blends(stage, level, level, LEAST_RUNS)[0] for level in (part.low, part.high))
        if not dark.size or not bright.size or not 100 * (np.ptp(dark) + np.ptp(bright)) < bright[0] - dark[0]:
            continue  # it changes the brightness in other ways too
        means, weights = _blends(stage, part.low, part.high, RUNS)
        if not weights.size or weights.min() > 1 - APART:
            continue  # the label names each class that is present, whatever its share
        shares = (means - dark[0]) / (bright[0] - dark[0])
        is_wrong = (np.abs(shares - weights) > APART) & (np.abs(shares - 0.5) > MOSTLY - 0.5)
        if np.ptp(shares) > APART and is_wrong.sum() > max(1, len(shares) / 10):
            worst = np.abs(shares - weights).argmax()
            message = (
                f"{stage.call} blends images and labels in different shares, in {is_wrong.sum()} of {len(shares)} "
                f"test examples: {shares[worst]:.0%} of an image comes with {weights[worst]:.0%} of its label."
            )
            return check.found(stage.call, message, count=int(is_wrong.sum()), severity="warning", fix=ONE_SHARE)
    return None


def _may_blend(stage: Probe) -> bool:
    """It makes one labelled image of two."""
    given = stage.inputs[0].parts
    if [part.is_image for part in (*given, *stage.parts)] != [True, False] * 3 or not samples_of(stage.inputs[0]):
        return False
    labels = (given[1], given[3], stage.parts[1])
    are_numbers = all(part.form == "dense" and part.dtype != "string" and part.low >= 0 for part in labels)
    are_classes = all(part.high <= 1 or "int" in part.dtype for part in labels)
    has_one_size = given[0].shapes[0] == given[2].shapes[0] == stage.parts[0].shapes[0]
    return are_numbers and are_classes and has_one_size and all(_is_flat(stage, part.shapes[0]) for part in labels)


def _is_flat(stage: Probe, shape: tuple[int, ...]) -> bool:
    return len(shape) <= (2 if stage.is_batched else 1)


def _blends(stage: Probe, first: float, second: float, runs: int) -> tuple[Array, Array]:
    """For each example that comes out: its mean, and the weight of class 1 in its label."""
    real = samples_of(stage.inputs[0])[0]
    element: Element = []
    for number, level in enumerate((first, second)):
        image, label = real[2 * number : 2 * number + 2]
        element += [np.full_like(image, level), _of_class(stage, np.asarray(label), number)]
    means: list[float] = []
    weights: list[float] = []
    for image, label in run_maps([stage], [element], runs, LEAST_RUNS, SECONDS):
        labels = _rows(stage, label)
        means.extend(_rows(stage, image).mean(axis=1))
        weights.extend(labels[:, 1] if labels.shape[1] > 1 else labels[:, 0])
    return np.array(means), np.array(weights)


def _of_class(stage: Probe, label: Array, number: int) -> Array:
    width = _rows(stage, label).shape[1]
    return np.full_like(label, np.eye(1, width, number)[0] if width > 1 else number)


def _rows(stage: Probe, value: Array) -> Array:
    return np.asarray(value, np.float64).reshape(len(value) if stage.is_batched else 1, -1)
