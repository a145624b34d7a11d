"""Which records a stage keeps from every dataset of the training, in every epoch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.adapter.nodes import CACHES, PICKS, NodeKind
from tfdebug.tracing.audit.records import (
    COUNTERS,
    among,
    are_whole,
    distinct,
    every_record,
    main_records,
    sources_of,
    together,
)
from tfdebug.tracing.capture.attempt import Attempt, elements_run
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.capture.replay import endless_repeats
from tfdebug.tracing.epochs.examples import Epoch
from tfdebug.tracing.epochs.orders import run_unpicked

DROPS = (*PICKS, "filter", "take_while")
MERGE = "choose_from_datasets"
"""`sample_from_datasets` makes this stage too. It may end before its inputs do."""


class Loss(NamedTuple):
    records: Array
    total: int
    """That the stage is given."""
    elements: int
    """That the lost records were in."""


def loss_at(tried: Attempt, probe: Probe) -> Loss | None:
    """None where the epochs do not tell."""
    stage = probe.outer or probe
    before = _given_inside(tried, probe) if probe.outer else _given(tried, probe)
    after = tried.epochs_at(stage)
    if not are_whole(before) or not are_whole(after) or not all(before[0].origins):
        return None
    given = main_records(before[0].origins)
    first, second = (~among(given, every_record(epoch.origins)) for epoch in after)
    if not first.any():
        return Loss(given[first], len(given), 0)
    if not endless_repeats(stage.inputs[0]) and not among(given, main_records(before[-1].origins)).all():
        # A stage before it picks anew in each epoch, or a generator makes records that cannot be told again.
        return None if probe.upstream("from_generator") else Loss(given[:0], len(given), 0)
    is_lost = first  # a short batch is missing from each validation, whichever records it holds
    if probe.node.name in (*DROPS, MERGE):
        is_lost = first.copy() if _is_frozen(stage) else _for_good(first, second)
        elsewhere = together(records for each in tried.all_feeds for records in _kept(each, each.root, but=stage))
        is_lost &= ~among(given, elsewhere) & ~among(given, sources_of(elsewhere))
    return Loss(distinct(given[is_lost]), len(distinct(given)), len(np.unique(before[0].elements[is_lost])))


def _given(tried: Attempt, probe: Probe) -> list[Epoch]:
    """The epochs of its inputs, one input after another."""
    sides = [tried.epochs_at(source) for source in probe.inputs]
    return [_joined(epochs) for epochs in zip(*sides, strict=False)]


def _joined(epochs: Sequence[Epoch]) -> Epoch:
    starts = np.cumsum([0, *(len(epoch.elements) for epoch in epochs[:-1])])
    elements = np.concatenate([start + epoch.elements for start, epoch in zip(starts, epochs, strict=True)])
    return Epoch(together(epoch.origins for epoch in epochs), elements, are_whole(epochs))


def _given_inside(tried: Attempt, probe: Probe) -> list[Epoch]:
    """Only records that the function reads from files have origins of their own."""
    expand = probe.outer
    assert expand
    if expand.outer or not probe.upstream(NodeKind.READER) or probe.upstream("repeat") or endless_repeats(expand):
        return []
    epoch = run_unpicked(expand, tried.seconds_left, elements_run(tried))
    return [epoch] if epoch else []


def _is_frozen(probe: Probe) -> bool:
    """A cache keeps what it picked the first time."""
    later = probe.downstream("repeat", *CACHES)
    return bool(later) and later[0].node.name in CACHES


def _for_good(first: Array, second: Array) -> Array:
    """After a full shuffle, a record that is left out of one epoch is no likelier to be left out of the next."""
    both = first & second
    by_chance = first.mean() * second.sum()
    spread = np.sqrt(by_chance * (1 - first.mean()) * (1 - second.mean()))
    is_stuck = both.sum() > max((by_chance + first.sum()) / 2, by_chance + 4 * spread)
    return np.asarray(both & (is_stuck or np.array_equal(first, second)))


def _kept(tried: Attempt, probe: Probe, but: Probe) -> Iterator[Array]:
    """The records that get past the last dropping stage of each branch, but for those branches that hold one stage."""
    is_plain = len(probe.upstream()) == 1 or probe.kind is NodeKind.READER
    if (probe.node.name in DROPS or is_plain or not probe.upstream(*DROPS)) and but not in probe.upstream():
        if endless_repeats(probe) and probe.inputs:
            yield from (records for source in probe.inputs for records in _kept(tried, source, but))
        elif probe.node.name not in COUNTERS or probe.node.cardinality >= 0:
            yield from (every_record(epoch.origins) for epoch in tried.epochs_at(probe))
    elif probe is not but:
        yield from (records for source in probe.inputs for records in _kept(tried, source, but))
