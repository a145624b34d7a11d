"""All that was seen of one dataset, and the passes over it that are run only when a check asks."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.capture.excerpts import entries
from tfdebug.tracing.capture.graphs import failing_op, place_of
from tfdebug.tracing.capture.pacing import LONGEST_STRIDE
from tfdebug.tracing.capture.probes import Blame, Probe, every_probe
from tfdebug.tracing.capture.replay import BLIND_TO_LENGTH, endless_repeats
from tfdebug.tracing.epochs.examples import Epoch, Examples
from tfdebug.tracing.epochs.orders import after_stage, follows_its_input, run_epochs
from tfdebug.tracing.epochs.rest import Rest, run_rest
from tfdebug.tracing.script.recording import Call
from tfdebug.tracing.script.source import Place, raised_at
from tfdebug.tracing.script.stopping import Stopped
from tfdebug.tracing.training import Feed, Training

NO_FEED = Feed(None)
"""After an error in building."""


@dataclass(eq=False)
class Attempt:
    roots: list[Probe]
    """The last stage; after an error in building, the stages that lead up to it."""
    error: BaseException | None = None
    call: Call | None = None
    """The call that failed."""
    blame: Blame | None = None
    """None for an error in building, and for a late one that did not come again under the probes."""
    above: list[Probe] = field(default_factory=list)
    """The failing stage's inputs, run on past the element that it failed on."""
    feed: Feed = NO_FEED
    training: Training = field(default_factory=lambda: Training([]))
    trained: "Attempt | None" = None
    """For validation data, the attempt at the training data, where that raised nothing under the probes."""
    all_feeds: list["Attempt"] = field(default_factory=list, repr=False)
    """The attempts at every dataset of the training, itself included."""
    made: list[tuple[Any, Call]] = field(default_factory=list, repr=False)
    """Every dataset that the user's code made, whether or not it goes to the model."""
    rest: Rest | None = None
    """The pass without probes."""
    is_late: bool = False
    """The error came after the part that `roots` saw."""
    closer: Probe | None = None
    """The last stage of a run with probes that went on to the errors that `ignore_errors` hid in the rest."""
    stop: Stopped | None = None
    """The function was stopped before it could train or save."""
    seconds_left: float = 0
    """After the probes."""
    deadline: float = 0
    lengths: dict[Probe, int | None] = field(default_factory=dict)
    """Of the stages that were counted on their own. None where the time ended first."""
    _epochs: dict[Probe, list[Epoch]] = field(default_factory=dict)
    _order_seconds: float = 0
    judged: dict[Any, list[Any]] = field(default_factory=dict)
    """The outcomes of each check that has run."""

    def reopened(self, **changes: Any) -> "Attempt":
        """A copy on which the checks of whole epochs run again: they look at the other datasets too."""
        kept = {check: outcomes for check, outcomes in self.judged.items() if not check.needs_epochs}
        return replace(self, judged=kept, **changes)

    def within(self, feed: Feed, training: Training) -> "Attempt":
        """The same dataset in an edited training. It is judged again where a check would see a difference."""
        is_same = feed.steps == self.feed.steps and training.loss is self.training.loss
        is_same = is_same and training.call is self.training.call
        same = self.reopened(feed=feed, training=training)
        return same if is_same else replace(same, judged={})

    @property
    def root(self) -> Probe:
        return self.roots[0]

    @property
    def is_batched(self) -> bool:
        """The first axis of each element counts examples."""
        return self.feed.is_batched or self.root.is_batched

    @property
    def examples(self) -> Examples | None:
        """Measures of all that came out in one pass. None where there was none, as after a generator that runs once."""
        return self.rest.examples if self.rest and self.rest.elements else None

    @property
    def epochs(self) -> list[Epoch]:
        """Which examples share a batch, in two passes with the real buffers and caches. Empty where none could run."""
        return self.epochs_at(self.root) if self.roots else []

    def epochs_at(self, probe: Probe) -> list[Epoch]:
        """As `epochs`, for any stage outside a function."""
        if probe not in self._epochs and follows_its_input(probe) and (given := self.epochs_at(probe.inputs[0])):
            self._epochs[probe] = [after_stage(probe, epoch) for epoch in given]
        may_not_end = not self.is_through and probe.upstream("from_generator", "counter", "random")
        if self.examples and probe not in self._epochs and not may_not_end:
            passes = [self.epochs_at(repeat.inputs[0]) for repeat in endless_repeats(probe)]
            lengths = [len(epochs[0].origins) if epochs else 0 for epochs in passes]
            rows = max(lengths, default=0) if probe.upstream(NodeKind.ZIP) else sum(lengths)
            began = time.perf_counter()
            self._epochs[probe] = run_epochs(probe, self.seconds_left - self._order_seconds, elements_run(self), rows)
            self._order_seconds += time.perf_counter() - began
        return self._epochs.get(probe, [])

    @property
    def is_through(self) -> bool:
        """Every record went through, or an error came first."""
        if self.error:
            return True
        return self.rest.is_finished if self.rest else self.roots[0].run.saw_all

    @property
    def is_finished(self) -> bool:
        return self.is_through and None not in self.lengths.values()

    def length_of(self, probe: Probe, most: int = -1) -> int | None:
        if probe not in self.lengths:
            alone = run_rest(probe, self.deadline, most)
            self.lengths[probe] = alone.elements if alone.is_finished else None
        return self.lengths[probe]

    def length_after_repeats(self, probe: Probe) -> float | None:
        """Of a stage whose repeats are run only once round. None where that round does not tell."""
        node = probe.node
        if node.cardinality >= 0:
            return node.cardinality
        if not endless_repeats(probe):
            first = next(iter(self.epochs_at(probe)), None)
            return int(first.elements.max(initial=-1)) + 1 if first and first.is_whole else None
        if any(repeat.node.size < 0 for repeat in endless_repeats(probe)):
            return math.inf
        if not node.matches(["repeat", "cache", *BLIND_TO_LENGTH]):
            return None
        if (given := self.length_after_repeats(probe.inputs[0])) is None or math.isinf(given):
            return given
        if node.kind is NodeKind.BATCH:
            return given // node.size if node.drops_remainder else math.ceil(given / node.size)
        return given * node.size if node.name == "repeat" else given

    def probes(self, *wanted: str | NodeKind) -> list[Probe]:
        return [probe for root in self.roots for probe in root.upstream(*wanted)]

    @property
    def op(self) -> Any:
        return failing_op(self.blame.probe, str(self.error)) if self.blame else None

    @property
    def place(self) -> Place | None:
        """The innermost line of the user's that the error came from."""
        inner = raised_at(self.error, quoted_only=self.is_late or self.blame is not None) if self.error else None
        return inner or (place_of(self.op) if self.op else None) or (self.call.place if self.call else None)


def cut_short(tried: Attempt, most: int) -> Attempt:
    """As if its pass with values had ended after that many examples."""
    if not tried.rest or len(tried.rest.examples.origins) <= most:
        return tried.reopened()
    rest = replace(tried.rest, is_finished=False, examples=tried.rest.examples.first(most))
    return tried.reopened(rest=rest)


def many_epochs(root: Probe) -> list[Probe]:
    """The repeats that do end, but so late that they are run as endless ones."""
    return [repeat for repeat in root.run.repeats if repeat.node.size > 0]


def elements_read(roots: list[Probe]) -> int:
    """From the longest source, in one pass. Where there are readers, the names of their files do not count."""
    sources = every_probe(roots, NodeKind.READER) or [p for p in every_probe(roots) if not p.inputs and not p.outer]
    return max(source.count if source.outer else source.per_pass or source.count for source in sources)


def elements_run(tried: Attempt) -> int:
    """As `elements_read`, with the rest. Where that did not end, or has no known length, it is rounded down."""
    probed = elements_read(tried.roots)
    if not tried.rest or tried.root.run.saw_all:
        return probed
    counts = []
    for entry in entries(tried.roots[0]):
        passed = tried.rest.passed[entry.route]
        length = entry.node.cardinality
        counts.append(length if tried.rest.is_finished and 0 <= length - passed <= LONGEST_STRIDE else passed)
    return max(probed, *counts)
