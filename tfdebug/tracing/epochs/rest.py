"""One whole pass over a pipeline without probes, which measures each example and meets the errors that they did not.

It keeps nothing in a cache, and little in a shuffle buffer, so data of any size goes through.
"""

import math
import time
from dataclasses import dataclass
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.functions import outside_debug_mode
from tfdebug.tracing.adapter.nodes import ENDLESS, Dataset, NodeKind
from tfdebug.tracing.adapter.variants import repeatable
from tfdebug.tracing.capture.buffers import giving_back
from tfdebug.tracing.capture.excerpts import LOOK_BACK, entries, small_buffers
from tfdebug.tracing.capture.pacing import Halt, Pace, after, called, plain, redeclared, variable, zeros
from tfdebug.tracing.capture.probes import Probe, Route
from tfdebug.tracing.capture.replay import RUN_ERRORS, as_written, endless_repeats, unless_halted
from tfdebug.tracing.epochs import sieves, tagging
from tfdebug.tracing.epochs.examples import Collector, Examples
from tfdebug.tracing.epochs.orders import brought_in, repeated_constant

GROUP = 512
SMALL_BYTES = 4096
PREFETCHED_BYTES = 32 << 20


@dataclass(frozen=True)
class Rest:
    elements: int
    """That came out."""
    is_finished: bool
    error: Exception | None
    passed: dict[Route, int]
    """About how many elements each of the `entries` gave."""
    ignored: dict[Route, int]
    """How many errors each `ignore_errors` hid."""
    examples: Examples


@giving_back()
def run_rest(root: Probe, deadline: float, most: int = -1, is_batched: bool = False, examples: int = -1) -> Rest:
    """It ends with the data, at the deadline, or after `most` elements. More than `examples` leave it unfinished."""
    builder = _PlainBuilder(root, deadline)
    with outside_debug_mode():
        dataset = builder.build(root).take(most)
    dense = [place for place, part in enumerate(root.parts) if part.form == "dense" and part.has_values]
    collector = Collector(dense, is_batched or root.is_batched)
    is_grouped = _is_small(root) and not is_batched and not dataset.element_spec[1].shape.rank
    add = collector.add_group if is_grouped else collector.add
    if is_grouped:
        dataset = dataset.batch(GROUP)
    elif root.bytes_each <= PREFETCHED_BYTES:
        dataset = dataset.prefetch(1)  # the next is made while one is measured
    error = None
    is_cut = False
    try:
        for element, origin in dataset.with_options(as_written()):
            add(element, origin)
            is_cut = 0 <= examples < collector.rows
            if is_cut or time.perf_counter() > deadline:
                break
    except RUN_ERRORS as raised:
        error = unless_halted(raised)
    is_finished = not error and not is_cut and time.perf_counter() < deadline
    if is_finished and most < 0:
        sieves.KEPT.update(builder.kept)
    passed = {route: pace.passed for route, pace in builder.paces.items()}
    ignored = {route: int(count) for route, count in builder.ignored.items()}
    return Rest(collector.elements, is_finished, error, passed, ignored, collector.examples(is_finished))


def _is_small(root: Probe) -> bool:
    """Single small elements are taken many at a time, or Python would be the slowest stage."""
    is_fixed = all(part.form == "dense" and part.spec.shape.is_fully_defined() for part in root.parts)
    return is_fixed and not root.is_batched and root.bytes_each <= SMALL_BYTES and not endless_repeats(root)


class _PlainBuilder:
    def __init__(self, root: Probe, deadline: float) -> None:
        self.deadline = deadline
        self._halt = Halt()
        self.paces = {entry.route: Pace(deadline, self._halt) for entry in entries(root)}
        self.ignored: dict[Route, Any] = {}
        self.kept: dict[Any, Any] = {}
        self._buffers = small_buffers(root)
        self._repeats = endless_repeats(root)
        self._come_round: set[Probe] = set()
        self._alive: list[Any] = []

    def build(self, probe: Probe) -> Any:
        if (constant := repeated_constant(probe)) is not None:
            return constant
        dataset = self._stage(probe, [self.build(source) for source in probe.inputs])
        if probe.route in self.paces:
            return after(self.paces[probe.route].signals(), dataset)
        if probe.kind.brings_in:
            self._alive.append(pace := Pace(self.deadline, self._halt))
            return after(pace.signals(), dataset)
        return dataset

    def _stage(self, probe: Probe, inputs: list[Any]) -> Any:
        node = probe.node
        if node.kind.brings_in:
            return brought_in(probe, inputs)
        if node.name == "shuffle" and probe.is_batched and endless_repeats(probe):
            return inputs[0]  # it would take many passes for the last batch to leave it
        if node.name == "shuffle":
            return repeatable(node, *inputs, buffer=self._buffers.get(probe.route))
        if probe in self._repeats:
            return self._once_round(probe, inputs[0])
        if node.name == "ignore_errors":
            return self._counting_errors(probe, inputs[0])
        dataset = tagging.stage(node, inputs)
        if node.name == "filter" and sieves.is_settled(probe, self._buffers):
            dataset, self.kept[node.dataset] = sieves.noting(dataset)
        return dataset

    def _once_round(self, repeat: Probe, source: Any) -> Any:
        """Repeats until every endless branch has come round, and on until the last records have left their batch."""

        def goes_on(turn: int) -> int:
            if turn:
                self._come_round.add(repeat)
            return int(len(self._come_round) < len(self._repeats) and time.perf_counter() < self.deadline)

        turns = Dataset.range(ENDLESS).take_while(plain(lambda turn: called(goes_on, self._alive, turn) > 0))
        batch = math.prod(probe.node.size or 1 for probe in repeat.downstream(NodeKind.BATCH))
        skipped = sum(probe.node.size for probe in repeat.downstream("skip"))
        waiting = LOOK_BACK if any(not shuffle.is_batched for shuffle in repeat.downstream("shuffle")) else 0
        ending = zeros(waiting + batch * (1 + skipped)).concatenate(self._halt.signal())
        return redeclared(turns.flat_map(plain(lambda _: source)).concatenate(after(ending, source.repeat())))

    def _counting_errors(self, probe: Probe, source: Any) -> Any:
        """After each error that it hides, it asks its input again without having been asked itself."""
        count = self.ignored[probe.route] = variable(0)
        has_asked = variable(False)

        def is_asked(zero: Any) -> Any:
            has_asked.assign(False)
            return tf.identity(zero)

        def asks(zero: Any) -> Any:
            count.assign_add(tf.where(has_asked & ~self._halt.has_come, 1, 0))
            has_asked.assign(True)
            return tf.identity(zero)

        self._alive.append(has_asked)
        ignoring = after(zeros().map(plain(asks)), source).ignore_errors()
        return self._halt.again(after(zeros().map(plain(is_asked)), ignoring))
