"""What a running pipeline reports from each stage.

The pipeline runs one element at a time, so the order of the reports tells which elements each one was made from, whose
time has just passed, and which stage is at work when an error comes.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfdebug.tracing.adapter.nodes import Node, NodeKind
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.following import Followed, follow
from tfdebug.tracing.capture.limits import Cutoff, Limits
from tfdebug.tracing.capture.parts import parts_of
from tfdebug.tracing.script.recording import Call

OUTERMOST = -1
"""The context of a stage that is not inside a `flat_map` or an `interleave`."""
Route = tuple[int, ...]
"""Which input to take at each stage to get from the last stage to this one. It is the same in every run."""


class Item(NamedTuple):
    """An element that left a stage, or one row of it."""

    probe: "Probe"
    number: int
    row: int | None = None

    @property
    def rows(self) -> int | None:
        """The element's first dimension, if all of its parts share it."""
        sizes = {part.shapes[self.number][:1] for part in self.probe.parts if part.has_values}
        return next(iter(sizes.pop()), None) if len(sizes) == 1 else None


class Blame(NamedTuple):
    """The stage that was at work when an error came, and what it was working on."""

    probe: "Probe"
    items: tuple[Item, ...]
    reading: tuple[bytes, int] | None
    values: list[Any]
    context: int


@dataclass
class ProbedRun:
    """What the probes of one run share."""

    budget: Budget
    began: float = field(default_factory=time.perf_counter)
    clock: float = field(default_factory=time.perf_counter)
    active: "Probe | None" = None
    context: int = OUTERMOST
    held_bytes: int = 0
    stopped_by: Cutoff | None = None
    error: Exception | None = None
    repeats: list["Probe"] = field(default_factory=list)
    """The stages that make the pipeline endless."""
    has_come_round: bool = False
    graphs: list[Any] = field(default_factory=list)
    """A graph can call its Python functions only while it is alive, and tf.data does not keep every one."""

    @property
    def saw_all(self) -> bool:
        """Or one whole pass, where it repeats for ever."""
        return self.stopped_by in (None, Cutoff.ONE_PASS)

    def blame(self, probe: "Probe") -> Blame:
        values = [part.latest for source in probe.inputs[:1] for part in source.parts]
        return Blame(probe, tuple(probe.waiting[self.context]), probe.reading, values, self.context)


class Probe:
    """One stage. The graph calls `asked`, `reads`, `emitted` and `ended`; the rest tells what those have seen."""

    def __init__(self, run: ProbedRun, node: Node, call: Call, consumer: "Probe | None", outer: "Probe | None") -> None:
        self.run = run
        self.node = node
        self.kind = node.kind
        self.call = call
        self.consumer = consumer
        self.outer = outer
        """The `flat_map` or `interleave` whose function it is in."""
        self.route: Route = (*consumer.route, len(consumer.inputs)) if consumer else ()
        self.unseen = 0
        """Elements that went by before the first that it saw."""
        self.inputs: list[Probe] = []
        self.inner: Probe | None = None
        """The last stage of the dataset that its function returns."""
        self.parts = parts_of(node.dataset.element_spec)
        self._measured = [part for part in self.parts if part.has_values]
        self.parents: list[tuple[Item, ...]] = []
        """For each element, those it was made from."""
        self.records: list[tuple[bytes, int] | None] = []
        """For each element of a reader, its file and its number there."""
        self.reading: tuple[bytes, int] | None = None
        self.waiting: defaultdict[int, list[Item]] = defaultdict(list)
        self.per_pass: int | None = None
        """How many elements it had when it first ended."""
        self.is_cut = False
        self.is_asked = False
        self.swallowed: list[Blame] = []
        """The errors that an `ignore_errors` hid."""
        self.before_non_finite: list[Any] = []
        """What a `map` was given when it first gave NaN or infinity."""
        self.seconds: list[float] = []
        self.holds = False
        """It keeps elements in memory."""
        self.followed: dict[int, Followed] = {}
        """By the number of the element."""
        self.followed_bytes = 0
        self._limits = Limits(self)
        self._bytes = 0
        self._rows = 0
        self._contexts: list[int] = []

    @property
    def count(self) -> int:
        return len(self.parents)

    @property
    def bytes_each(self) -> float:
        return self._bytes / max(self.count, 1)

    @property
    def is_partial(self) -> bool:
        """The budget ended it, or a stage before it."""
        return any(probe.is_cut for probe in self.upstream(inner=True))

    @property
    def has_unseen_records(self) -> bool:
        """It was ended before one whole pass."""
        return self.is_partial and self.run.stopped_by is not Cutoff.ONE_PASS

    @property
    def total(self) -> int | None:
        """Its length, where the trace saw all of it."""
        return None if self.is_partial else self.per_pass

    @property
    def is_batched(self) -> bool:
        """It or a stage before it makes batches, and none takes them apart again."""
        makes_batches = self.kind is NodeKind.BATCH or self.node.name in ("rebatch", "bucket_by_sequence_length")
        return makes_batches or (self.kind is not NodeKind.UNBATCH and any(each.is_batched for each in self.inputs))

    @property
    def undone_batch(self) -> "Probe | None":
        """Of an `unbatch`: the batch stage whose examples it gives back one by one."""
        source = self.inputs[0] if self.kind is NodeKind.UNBATCH else None
        if not source or not source.count or not (batch := source.passed_batch):
            return None
        sizes = {len(parents) for parents in batch.parents}
        return batch if all(Item(source, number).rows in sizes for number in range(source.count)) else None

    @property
    def passed_batch(self) -> "Probe | None":
        """The batch stage whose elements this one still passes on."""
        if self.kind in (NodeKind.MAP, NodeKind.PASS, NodeKind.HOLD) and len(self.inputs) == 1:
            return self.inputs[0].passed_batch
        return self if self.kind is NodeKind.BATCH else None

    def upstream(self, *wanted: str | NodeKind, inner: bool = False) -> list["Probe"]:
        """The stages before it in the order they were built, and itself; only those of the names or kinds given."""
        sources = [*self.inputs, self.inner] if inner and self.inner else self.inputs
        earlier = [probe for source in sources for probe in source.upstream(*wanted, inner=inner)]
        return [*earlier, self] if self.node.matches(wanted) else earlier

    def downstream(self, *wanted: str | NodeKind) -> list["Probe"]:
        later = [self.consumer, *self.consumer.downstream()] if self.consumer else []
        return [probe for probe in later if probe.node.matches(wanted)]

    def asked(self, context: int) -> bool:
        """The next element is asked for. False ends the stage."""
        run = self.run
        if self.is_asked and run.active and self.consumer and self.consumer.node.name == "ignore_errors":
            self.consumer.swallowed.append(self._swallow(run.active))
        if run.active and run.active.node.name == "filter":
            run.active.seconds.append(time.perf_counter() - run.clock)
        self.is_asked = True
        return self._starts_work(context)

    def reads(self, context: int, name: bytes, number: int) -> bool:
        """A reader is about to read this record."""
        self.reading = (name, int(number))
        return self._starts_work(context)

    def emitted(self, context: int, carried: int, *arrays: Any) -> bool:
        """An element leaves. False discards it and ends the stage."""
        run = self.run
        context = int(context)
        seconds = time.perf_counter() - run.clock
        if self._limits.is_spent(context):
            return False
        self.seconds.append(seconds)
        self.parents.append(self._parents(context, int(carried)))
        if self.kind is NodeKind.READER:
            self.records.append(self.reading)
        values = iter(arrays)
        self._weigh(sum(part.see(values) for part in self._measured))
        if run.budget.previews:
            follow(self)
        if self.kind is NodeKind.MAP and not self.before_non_finite and any(part.non_finite for part in self.parts):
            self.before_non_finite = [part.latest if part.form == "dense" else None for part in self.inputs[0].parts]
        self._hand_on(context)
        if self.consumer:
            self.consumer._receive(Item(self, self.count - 1), run.context)
        run.clock = time.perf_counter()
        return True

    def ended(self, context: int) -> bool:
        self.per_pass = self.count if self.per_pass is None else self.per_pass
        self._hand_on(int(context))
        return False

    def latest_input(self) -> int:
        return self.inputs[0].count - 1

    def _starts_work(self, context: int) -> bool:
        self.run.active = self
        self.run.context = int(context)
        self.run.clock = time.perf_counter()
        return not self._limits.is_late()

    def _hand_on(self, context: int) -> None:
        self.is_asked = False
        self.run.active = self.consumer
        self.run.context = context
        if self.outer and self.consumer is self.outer:  # back to the context in which that received its input
            self.run.context = self.outer._contexts[context] if self.outer.outer else OUTERMOST

    def _receive(self, item: Item, context: int) -> None:
        waiting = self.waiting[context]
        if self.kind is NodeKind.ZIP:
            waiting[:] = [earlier for earlier in waiting if earlier.probe is not item.probe]
        elif self.kind is not NodeKind.BATCH:
            waiting.clear()
        if self.kind is NodeKind.EXPAND and item.probe is not self.inner:
            self._contexts.append(context)
        self._rows = 0
        waiting.append(item)

    def _parents(self, context: int, carried: int) -> tuple[Item, ...]:
        waiting = self.waiting[context]
        if not self.inputs:
            return (Item(self.outer.inputs[0], context),) if self.outer else ()
        match self.kind:
            case NodeKind.HOLD:
                return (Item(self.inputs[0], carried),)
            case NodeKind.UNBATCH:
                self._rows += 1
                return (waiting[0]._replace(row=None if self.outer else self._rows - 1),)
            case NodeKind.BATCH:
                return tuple(self.waiting.pop(context))
        return () if self.kind in (NodeKind.REGROUP, NodeKind.READER) else tuple(waiting)

    def _swallow(self, culprit: "Probe") -> Blame:
        """A batch that was being filled when the error passed through it is lost too."""
        blame = self.run.blame(culprit)
        lost = list(blame.items)
        for probe in [culprit, *culprit.downstream()]:
            if probe.kind is NodeKind.BATCH:
                lost += [item for item in probe.waiting.pop(self.run.context, ()) if item not in blame.items]
            if probe is self:
                break
        is_first = self.consumer is not None and not self.consumer.swallowed
        return blame._replace(items=tuple(lost), values=blame.values if is_first else [])

    def _weigh(self, size: int) -> None:
        self._bytes += size
        if self.consumer and self.consumer.holds:
            self.run.held_bytes += size
        if self.holds and self.node.name == "shuffle":
            self.run.held_bytes -= size


def every_probe(roots: Iterable[Probe], *wanted: str | NodeKind) -> list[Probe]:
    """The stages up to the roots, those inside functions included."""
    return [probe for root in roots for probe in root.upstream(*wanted, inner=True)]


def forget_values(roots: Iterable[Probe]) -> None:
    """Of runs that no check will look at again. Probes refer to each other, so the collector would free them late."""
    for probe in every_probe(roots):
        probe.followed = {}
        for part in probe.parts:
            part.samples = []
