"""Batches differ from epoch to epoch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tfdebug.findings import Property
from tfdebug.text import counted
from tfdebug.tracing.adapter.nodes import CACHES, PICKS
from tfdebug.tracing.audit.checks.check import Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.mixing.classes import has_sorted_classes
from tfdebug.tracing.audit.checks.mixing.shuffles import (
    batch_shuffles,
    discarded_shuffle,
    full_shuffles,
    is_for_training,
    may_need_order,
    shuffle_of,
    shuffles_of,
)
from tfdebug.tracing.audit.evidence import data_name
from tfdebug.tracing.audit.lists import lists_of
from tfdebug.tracing.audit.records import NO_PASS, among, are_whole, distinct, replaced
from tfdebug.tracing.capture.attempt import Attempt, many_epochs
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.epochs.examples import Epoch
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.source import is_users

AFTER_THE_CACHE = "Unbatch after the cache, shuffle, and batch again. A shuffle before the cache would run only once."
WHY = "Each batch holds the same examples in every epoch."
SAME_ORDER = 0.95
"""The share of examples that follow the same example in both epochs."""
FEWEST_EXAMPLES = 8


@PipelineCheck(
    "shuffle_after_batch", Property.MIXING, "warning", why=WHY, advice="Shuffle before batching.", despite_errors=True
)
def shuffle_after_batch(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    for probe, batch in batch_shuffles(tried) if tried.feed.purpose is not Purpose.VALIDATION else ():
        message = f"{probe.call} comes after {batch.call}, so it moves whole batches."
        if any(batch in cache.upstream() for cache in probe.upstream(*CACHES)):
            edits = rewrites.surrounded(probe.call, "unbatch()", rewrites.step_of(batch.call))
            yield check.found(probe.call, message, edits, fix=AFTER_THE_CACHE)
        else:
            length = batch.inputs[0].node.cardinality
            larger = full_shuffles(tried, length) if length > probe.node.size else []
            yield check.found(probe.call, message, rewrites.moved(probe.call, batch.call), *larger)


@PipelineCheck(
    "same_batches",
    Property.MIXING,
    "warning",
    why=WHY,
    advice="Shuffle the examples anew in each epoch: after any cache and any split, and before batching.",
    needs_epochs=True,
)
def same_batches(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    if tried.feed.purpose is Purpose.VALIDATION or batch_shuffles(tried):
        return
    name = data_name(tried)
    shuffles = shuffles_of(tried)
    if not are_whole(tried.epochs):
        yield check.unchecked(NO_PASS)
    elif tried.training.epochs == 1 and not many_epochs(tried.root):
        yield check.held("There is only one epoch.")
    elif not tried.feed.has_stages and tried.probes("from_generator"):
        yield from [] if has_sorted_classes(tried) else _of_generator(check, tried)
    elif (count := len(distinct(tried.epochs[0].origins))) < FEWEST_EXAMPLES:
        yield check.unchecked(f"Too few records of {name} can be told apart to compare the order of two epochs.")
    elif (same := _same_neighbours(*tried.epochs)) < SAME_ORDER or any(map(_is_live, shuffles)):
        yield check.held(f"In a second epoch of {name}, {1 - same:.0%} of {count:,} elements follow another one.")
    elif not is_for_training(tried) or (not shuffles and _may_be_meant(tried)):
        yield check.unchecked("Every epoch has the same order, which suits evaluation and series, but little else.")
    elif shuffles or not has_sorted_classes(tried):
        yield _frozen(check, tried, shuffles)


def _may_be_meant(tried: Attempt) -> bool:
    return may_need_order(tried) or (tried.feed.purpose is Purpose.UNKNOWN and not discarded_shuffle(tried))


def has_fixed_batches(tried: Attempt) -> bool:
    """Of a source of whole batches: two epochs have the same ones, in whatever order."""
    if not are_whole(tried.epochs):
        return False
    first, second = (np.sort(replaced(epoch.origins, rb"^.*\x1f")) for epoch in tried.epochs)
    return np.array_equal(first, second)


def _of_generator(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    """Keras shuffles only the order of a `PyDataset`'s batches. Few make new ones, so it warns only if one could."""
    name = data_name(tried)
    count = len(tried.epochs[0].origins)
    same = f"Every epoch of {name} has the same {count:,} batches"
    can_shuffle, switch = _own_shuffle(tried.feed.given)
    if not has_fixed_batches(tried):
        yield check.held(f"A second epoch of {name} has other batches than the first.")
    elif count > 1 and can_shuffle and not switch:
        fix = "Keep the result of the shuffle, and let __getitem__ take its examples in that order."
        yield check.found(tried.root.call, f"{same}, though on_epoch_end shuffles.", count=count, fix=fix)
    elif (may_need_order(tried) and not lists_of(tried)) or count < 2:  # a file for each example is no series
        yield check.unchecked("Every epoch has the same batches, which suits a series, but little else.")
    elif can_shuffle and tried.feed.purpose is Purpose.TRAINING:
        message = f"{same}: on_epoch_end could shuffle, but {switch} is off."
        yield check.found(tried.root.call, message, count=count, fix="Switch the shuffle on for the training data.")
    else:
        fix = "Shuffle the examples before each epoch: in a PyDataset, in on_epoch_end."
        yield check.found(tried.root.call, f"{same}.", count=count, severity="info", fix=fix)
        yield check.unchecked(f"{same}, which may be meant.")


def _own_shuffle(sequence: Any) -> tuple[bool, str | None]:
    """Whether the user's `on_epoch_end` has a shuffle, and the setting that it reads and that is off, if any."""
    code = getattr(getattr(sequence, "on_epoch_end", None), "__code__", None)
    names = code.co_names if code and is_users(code.co_filename) else ()
    switches = (name for name in names if isinstance(value := getattr(sequence, name, True), int | None) and not value)
    return "shuffle" in names or "permutation" in names, next(switches, None)


def _is_live(shuffle: Probe) -> bool:
    """It may still give one order twice, by chance."""
    return shuffle.node.reshuffles and shuffle.node.size != 1 and not shuffle.downstream(*CACHES)


def _same_neighbours(first: Epoch, second: Epoch) -> float:
    """Not by position, since the passes of endless data begin in the middle of a batch."""
    numbers = pd.factorize(np.concatenate([first.origins, second.origins]))[0]
    one, other = np.split(numbers, [len(first.origins)])
    pairs = [np.roll(order, 1) * len(numbers) + order for order in (one, other)]
    return float(among(pairs[1][1:], pairs[0]).mean()) if len(other) > 1 else 0


def _frozen(check: PipelineCheck, tried: Attempt, shuffles: list[Probe]) -> Outcome:
    """A warning where the user wrote a shuffle in vain, or where a model is known to train on what nothing shuffles.

    A loader's own shuffle before a cache, as in TensorFlow's tutorials, still gives one random order. That trains well.
    """
    epoch = tried.epochs[0]
    count = len(epoch.origins)
    elements = counted(int(epoch.elements[-1]) + 1, *(("batch", "batches") if tried.is_batched else ("example",)))
    effect = f"every epoch has the same {elements} in the same order"
    fixes = full_shuffles(tried, count)
    written = [probe for probe in shuffles if probe.call.name == "shuffle"]
    if not shuffles and (discarded := discarded_shuffle(tried)):
        return check.found(discarded, f"The result of {discarded} is not used, so {effect}.", *fixes, count=count)
    if not shuffles:
        message = f"Nothing shuffles {data_name(tried)}, so {effect}."
        severity = "warning" if tried.training.call else "info"
        return check.found(tried.probes()[0].call, message, *fixes, count=count, severity=severity)
    shuffle = (written or shuffles)[-1]
    is_shuffled_once = bool(shuffle_of(tried.root) and shuffle.downstream(*CACHES))
    severity = "warning" if written or (tried.training.call and not is_shuffled_once) else "info"
    if not (caches := shuffle.downstream(*CACHES)) or not shuffle.node.reshuffles:
        message = f"{shuffle.call} does not reshuffle, so {effect}."
        calls = [] if shuffle.downstream(*PICKS) else rewrites.written(shuffle.call)
        edits = [call.with_argument(2, "reshuffle_each_iteration", "True") for call in calls]
        anew = Suggestion("Let it reshuffle.", edits)
        return check.found(shuffle.call, message, anew, *fixes, count=count, severity=severity)
    cache = caches[-1]
    step = f"shuffle({count})"
    if batch := cache.passed_batch:
        step = f"unbatch().{step}.{rewrites.step_of(batch.call) or f'batch({batch.node.size})'}"
    again = Suggestion("Shuffle after the cache.", rewrites.inserted_after(cache.call, step))
    message = f"{cache.call} keeps the first order of {shuffle.call}, so {effect}."
    return check.found(cache.call, message, again, count=count, severity=severity)
