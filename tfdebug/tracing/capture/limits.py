"""When the probes stop a stage, before the pipeline would."""

import functools
import math
from enum import Enum, auto
from typing import TYPE_CHECKING

from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.budget import HELD_BYTES

if TYPE_CHECKING:
    from tfdebug.tracing.capture.probes import Probe

STUCK_CHECKED_EVERY = 256
PROBED_BYTES_SHARE = 0.1
READING_SHARE = 0.75
"""Sources stop after this much of the time, so that what waits in a shuffle buffer still reaches the later stages."""


class Cutoff(Enum):
    """Why the probes stopped before the pipeline did."""

    ONE_PASS = auto()  # it repeats for ever, and has come round
    STUCK = auto()  # a generator gives one array again and again
    ELEMENTS = auto()
    TIME = auto()
    MEMORY = auto()


class Limits:
    """Of one stage. The probe is marked as cut when it meets one."""

    def __init__(self, probe: "Probe") -> None:
        self._probe = probe
        self._run = probe.run

    def is_late(self) -> bool:
        probe = self._probe
        share = READING_SHARE if probe.kind in (NodeKind.SOURCE, NodeKind.READER) and not probe.outer else 1
        if self._run.clock - self._run.began > self._run.budget.seconds * share:
            self._cut(Cutoff.TIME)
        return probe.is_cut

    def is_spent(self, context: int) -> bool:
        probe = self._probe
        run = self._run
        multiplies = probe.kind.brings_in or probe.node.name in ("unbatch", "repeat")
        is_short_batch = probe.kind is NodeKind.BATCH and len(probe.waiting[context]) != probe.node.size
        if is_short_batch and probe.inputs[0].is_partial:
            probe.is_cut = True  # the rest of the data would have filled it
        elif run.has_come_round and probe in run.repeats:
            self._cut(Cutoff.ONE_PASS)
        elif multiplies and not probe.outer and probe.count >= self._most_elements:
            self._cut(Cutoff.ELEMENTS)
        elif self._is_stuck():
            self._cut(Cutoff.STUCK)
        elif probe.consumer and probe.consumer.holds and self._holds_too_much():
            self._cut(Cutoff.MEMORY)
        return self.is_late()

    @functools.cached_property
    def _most_elements(self) -> int:
        """More than the budget where a `skip` or a large batch would leave nothing to see after it."""
        needed = 1
        for later in reversed(self._probe.downstream()):
            if later.kind is NodeKind.BATCH:
                needed *= later.node.size or 1
            elif later.node.name == "skip":
                needed += max(later.node.size, 0)
        elements = self._run.budget.elements
        return needed + elements if self._probe.downstream("skip") else max(needed, elements)

    def _holds_too_much(self) -> bool:
        """Where a whole pass follows, the probes need no more than fills two batches."""
        probe = self._probe
        held = self._run.held_bytes
        if held <= HELD_BYTES * PROBED_BYTES_SHARE or not self._run.budget.runs_the_rest or probe.downstream("skip"):
            return held > HELD_BYTES
        batch = math.prod(later.node.size or 1 for later in probe.downstream(NodeKind.BATCH))
        return probe.count >= 2 * batch or held > HELD_BYTES

    def _is_stuck(self) -> bool:
        """A generator has given one large array so often that more of it would show nothing."""
        probe = self._probe
        if probe.node.name != "from_generator" or probe.outer or probe.count % STUCK_CHECKED_EVERY:
            return False
        first = probe.parts[0]
        return first.is_one_array and first.latest.nbytes * probe.count > HELD_BYTES

    def _cut(self, reason: Cutoff) -> None:
        self._probe.is_cut = True
        if self._run.saw_all:  # the end of a whole pass may still be cut short
            self._run.stopped_by = reason
