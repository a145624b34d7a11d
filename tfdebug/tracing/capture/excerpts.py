"""Where to start a pipeline so that the probes see only a late part of it: its last batch, or what led to an error."""

import math
from dataclasses import dataclass, field

from tfdebug.tracing.adapter.nodes import PICKS, NodeKind
from tfdebug.tracing.budget import HELD_BYTES
from tfdebug.tracing.capture.probes import Probe, Route

SMALL_BUFFER = 32
"""Enough to mix neighbours in a batch, and so small that a record leaves it soon after it was read."""
SMALL_BUFFER_BYTES = 200_000_000
LOOK_BACK = 16 * SMALL_BUFFER
BATCHES_AHEAD = 3
"""The one that failed, and those that were being made by the time that was known."""
ONE_FOR_ONE = ("map", "prefetch", "with_options", "cache", "snapshot", "shuffle", "zip", "take", "skip", "repeat")
AT_HAND = ("from_tensor_slices", "range", "list_files")


@dataclass(frozen=True)
class Excerpt:
    starts: dict[Route, int] = field(default_factory=dict)
    """How many of a stage's elements go by unseen."""
    counts: dict[Route, int] = field(default_factory=dict)
    """What is left of the count of a `take`, a `skip` or a `repeat`."""
    buffers: dict[Route, int] = field(default_factory=dict)
    """Of the shuffles that are made smaller."""


def small_buffers(root: Probe) -> dict[Route, int]:
    """A shuffle keeps its size only where that settles which records are read, or in which order the files are."""
    return {p.route: min(_buffer(p), _small(p)) for p in root.upstream("shuffle") if not _keeps_its_size(p)}


def _small(shuffle: Probe) -> int:
    return max(2, min(SMALL_BUFFER, int(SMALL_BUFFER_BYTES / max(shuffle.inputs[0].bytes_each, 1))))


def _buffer(shuffle: Probe) -> int:
    return shuffle.node.size if shuffle.node.size > 0 else max(shuffle.node.cardinality, SMALL_BUFFER)


def _keeps_its_size(shuffle: Probe) -> bool:
    matters = bool(shuffle.downstream(*PICKS, "take_while", NodeKind.READER, NodeKind.EXPAND))
    length = shuffle.node.cardinality
    held = min(_buffer(shuffle), length) if length > 0 else _buffer(shuffle)
    return matters and held * shuffle.inputs[0].bytes_each <= HELD_BYTES


def entries(probe: Probe) -> list[Probe]:
    """On each branch, the stage after which elements keep their order, more or less."""
    if probe.kind.brings_in or (probe.node.name == "shuffle" and _keeps_its_size(probe)):
        return [probe]
    return [entry for source in probe.inputs for entry in entries(source)]


def before_error(root: Probe, passed: dict[Route, int]) -> Excerpt:
    """`passed` is how far each entry had got. Batches begin where they did, and zipped entries start together."""
    unit = math.prod(batch.node.size or 1 for batch in root.upstream(NodeKind.BATCH))
    excerpt = Excerpt(buffers=small_buffers(root))

    def unseen(probe: Probe) -> int:
        if probe.route in passed:
            together = min(count for count in passed.values() if count >= passed[probe.route] - LOOK_BACK)
            start = max(together - LOOK_BACK - BATCHES_AHEAD * unit, 0) // unit * unit
            if probe.inner and probe.inner.upstream(NodeKind.HOLD, inner=True):
                start = 0  # what waits in that buffer would have gone in unseen
            excerpt.starts[probe.route] = start
            return start
        count = max(map(unseen, probe.inputs))
        size = probe.node.size
        if probe.node.name in ("take", "skip") and size >= 0:
            excerpt.counts[probe.route] = max(size - count, 0)
        if probe.node.name == "skip":
            return max(count - size, 0)
        return count // size if probe.kind is NodeKind.BATCH and size else count

    unseen(root)
    return excerpt


def last_batch(root: Probe) -> tuple[Probe, Excerpt] | None:
    """The latest stage whose end can be reached without running what comes before it, and its last two elements."""
    excerpt = Excerpt()
    length = root.node.cardinality
    if length > 2 and _start_at(root, length - 2, excerpt):
        return root, excerpt
    hides_the_end = root.node.name in ("take", "take_while", "ignore_errors")
    return last_batch(root.inputs[0]) if len(root.inputs) == 1 and not hides_the_end else None


def _start_at(probe: Probe, start: int, excerpt: Excerpt, route: Route = ()) -> bool:
    node = probe.node
    size = node.size
    if node.name in AT_HAND:
        excerpt.starts[route] = start
        return True
    if node.kind is NodeKind.BATCH:
        start *= size
    elif node.name not in ONE_FOR_ONE:
        return False
    elif node.name == "skip":
        excerpt.counts[route] = 0
        start += size
    elif node.name == "take" and size >= 0:
        excerpt.counts[route] = size - start
    elif node.name == "repeat":
        if size < 1:
            return False
        passes_before, start = divmod(start, int(node.inputs[0].cardinality()))
        excerpt.counts[route] = size - passes_before
        if size - passes_before > 1:  # so its input is shorter than the excerpt
            excerpt.starts[route] = start
            return True
    return all(_start_at(source, start, excerpt, (*route, place)) for place, source in enumerate(probe.inputs))
