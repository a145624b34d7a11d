"""Building a pipeline again with a probe after each stage, and running it."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.elements import map_tensors
from tfdebug.tracing.adapter.functions import outside_debug_mode, with_autograph
from tfdebug.tracing.adapter.nodes import ENDLESS, Dataset, Node, NodeKind, creating_op, node_of
from tfdebug.tracing.adapter.variants import range_from, repeatable
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.buffers import giving_back
from tfdebug.tracing.capture.excerpts import Excerpt
from tfdebug.tracing.capture.graphs import place_of
from tfdebug.tracing.capture.pacing import HALT, Halt, Pace, after, called, plain, redeclared, variable, zeros
from tfdebug.tracing.capture.probes import OUTERMOST, Probe, ProbedRun, every_probe
from tfdebug.tracing.script.recording import Call, Recording
from tfdebug.tracing.script.source import Place, innermost

INFALLIBLE = ("from_tensor_slices", "from_tensors", "range", "list_files", "counter", "random", "element")
KEEP_VALUES = ("batch", "prefetch", "with_options", "cache", "shuffle")
FEW_EPOCHS = 3
MANY_EPOCHS = 100
BLIND_TO_LENGTH = ("map", "shuffle", "prefetch", "with_options", NodeKind.BATCH)

RUN_ERRORS = (tf.errors.OpError, UnicodeDecodeError)


@giving_back()
def replay(dataset: Any, record: Recording, budget: Budget, excerpt: Excerpt | None = None) -> Probe:
    """The last stage's probe, after one run within the budget. Its `run` has the error, if one came."""
    run = ProbedRun(budget)
    with outside_debug_mode():
        root, watched = _ProbedBuilder(run, record, excerpt).watch(dataset, None)
    shortened = excerpt.counts if excerpt else {}
    run.repeats = [repeat for repeat in endless_repeats(root) if repeat.route not in shortened]
    came_round = False
    try:
        elements = iter(watched.with_options(as_written()))
        run.began = run.clock = time.perf_counter()
        for _ in elements:
            # One more element after every input has ended, so that the last records leave their batch.
            run.has_come_round = came_round and root.count > 1
            came_round = all(repeat.inputs[0].per_pass is not None for repeat in run.repeats)
    except RUN_ERRORS as error:
        is_cut_short = "contained only" in str(error) and not run.saw_all  # so says `assert_cardinality` then
        run.error = None if is_cut_short else unless_halted(error)
    if not run.error:  # only the blame for an error needs them, and a batch may be large
        for part in (part for probe in every_probe([root]) if not probe.kind.brings_in for part in probe.parts):
            part.latest = None
    return root


def unless_halted(error: Exception) -> Exception | None:
    """TensorFlow fails to build an error whose message quotes bytes that are not UTF-8, so that one is built here."""
    if isinstance(error, UnicodeDecodeError):
        quoted = re.sub(rb"(?s)'.*'", b"'...'", error.object)
        error = tf.errors.InvalidArgumentError(None, None, quoted.decode(errors="backslashreplace"))
    return None if HALT in str(error) else error


@dataclass(frozen=True)
class _ProbedBuilder:
    run: ProbedRun
    record: Recording
    excerpt: Excerpt | None = None
    outer: Probe | None = None
    context: Any = OUTERMOST
    is_watching: Any = None
    """A variable that is false while the elements before an excerpt go by."""

    def watch(self, dataset: Any, consumer: Probe | None) -> tuple[Probe, Any]:
        node = node_of(dataset)
        probe = Probe(self.run, node, self._call(node), consumer, self.outer)
        probe.unseen = self.excerpt.starts.get(probe.route, 0) if self.excerpt else 0
        inputs = []
        for source in node.inputs:
            if node.kind is NodeKind.READER and self._is_part_of(source, probe):
                inputs.append(source)
                continue
            earlier, watched = self.watch(source, probe)
            probe.inputs.append(earlier)
            inputs.append(watched)
        if node.name in KEEP_VALUES:
            for part, earlier_part in zip(probe.parts, probe.inputs[0].parts, strict=True):
                part.same_as = earlier_part
        return probe, self._ending(probe, self._asking(probe, self._emitting(probe, inputs)))

    def _call(self, node: Node) -> Call:
        if recorded := self.record.call_of(node.dataset):
            return recorded
        if op := creating_op(node.dataset):
            return Call(node.name, place_of(op) or (self.outer.call.place if self.outer else None))
        code = getattr(node.function, "__code__", None)
        return Call(node.name, innermost([Place(code.co_filename, code.co_firstlineno)]) if code else None)

    def _is_part_of(self, files: Any, reader: Probe) -> bool:
        """A reader that is given names makes its own dataset of them."""
        if call := self.record.call_of(files):
            return call is reader.call
        return type(files).__name__ == "_TensorSliceDataset" and node_of(files).name == "list_files"

    def _emitting(self, probe: Probe, inputs: list[Any]) -> Any:
        node = probe.node
        parts = [(index, part) for index, part in enumerate(probe.parts) if part.has_values]

        def report(carried: Any, element: Any) -> Any:
            flat = tf.nest.flatten(element)
            arrays = [array for index, part in parts for array in part.handed_over(flat[index])]
            return self._tell(self.is_watching, probe.emitted, carried, *arrays)

        probe.holds = node.name == "shuffle" or (node.kind is NodeKind.HOLD and bool(probe.downstream("repeat")))
        if node.kind is not NodeKind.HOLD:
            return self._from_start(probe, inputs).take_while(plain(lambda *element: report(0, element)))

        def numbered(*tensors: Any) -> Any:
            return called(probe.latest_input, self.run.graphs), *tensors

        spec = node.dataset.element_spec
        held = map_tensors(inputs[0], numbered, (tf.TensorSpec([], tf.int64), spec))
        if self.excerpt and node.name == "shuffle":
            held = repeatable(node, held, buffer=self.excerpt.buffers.get(probe.route)).skip(probe.unseen)
        elif probe.holds:
            held = node.rebuild(held)
        return map_tensors(held.take_while(plain(report)), lambda _, *tensors: tensors, spec)

    def _from_start(self, probe: Probe, inputs: list[Any]) -> Any:
        """The elements before an excerpt go by at full speed."""
        if not probe.unseen:
            return self._rebuilt(probe, inputs, self.is_watching)
        if probe.node.name == "range":
            return range_from(probe.node, probe.unseen)
        is_watching = variable(False)
        pace = Pace(time.perf_counter() + self.run.budget.seconds, Halt())
        self.run.graphs += [pace, is_watching]
        start = zeros(1).map(plain(lambda zero: zero * tf.cast(is_watching.assign(True), tf.int64)))
        signals = pace.signals().take(probe.unseen).concatenate(start).concatenate(zeros())
        return after(signals, self._rebuilt(probe, inputs, is_watching)).skip(probe.unseen)

    def _rebuilt(self, probe: Probe, inputs: list[Any], is_watching: Any) -> Any:
        node = probe.node
        function: Any = probe.call.function or node.function

        def read(name: Any) -> Any:
            return _while(lambda number: self._tell(is_watching, probe.reads, name, number), function(name))

        def expand(*element: Any) -> Any:
            context = called(probe.latest_input, self.run.graphs)
            inner = _ProbedBuilder(self.run, self.record, None, probe, context, is_watching)
            probe.inner, watched = inner.watch(function(*element), probe)
            return watched

        if node.kind is NodeKind.READER:
            return node.rebuild(inputs[0], plain(read))
        if node.kind is NodeKind.EXPAND:
            function = with_autograph(function)
            return node.rebuild(inputs[0], plain(expand))
        if self.excerpt and probe.route in self.excerpt.counts:
            return getattr(inputs[0], node.name)(self.excerpt.counts[probe.route])
        if self.excerpt and node.name == "list_files":
            return repeatable(node)
        if self.excerpt and node.name == "assert_cardinality" and any(p.unseen for p in probe.upstream()):
            return inputs[0]
        if _is_endless_repeat(probe) and not self.outer:
            return inputs[0].repeat()
        return node.rebuild(*inputs) if inputs else node.dataset

    def _asking(self, probe: Probe, dataset: Any) -> Any:
        """Only where the order of the elements would leave it open which stage is at work."""
        may_fail = probe.kind is NodeKind.SOURCE and probe.node.name not in INFALLIBLE
        if not may_fail and not (probe.consumer and probe.consumer.node.name in ("filter", "ignore_errors")):
            return dataset
        return _while(lambda _: self._tell(self.is_watching, probe.asked), dataset)

    def _ending(self, probe: Probe, dataset: Any) -> Any:
        signal = Dataset.range(1).filter(plain(lambda _: self._tell(None, probe.ended)))
        ended = dataset.concatenate(after(signal, probe.node.dataset.take(0)))
        is_mixed = any(earlier.node.is_whole or len(earlier.inputs) > 1 for earlier in probe.upstream())
        may_lack_a_rank = is_mixed or any(part.static is None or part.form != "dense" for part in probe.parts)
        return redeclared(ended) if may_lack_a_rank else ended

    def _tell(self, is_watching: Any, method: Callable[..., bool], *arguments: Any) -> Any:
        """In the graph: a call of a probe's method, which answers whether to go on."""

        def call() -> Any:
            return called(method, self.run.graphs, self.context, *arguments, dtype=tf.bool)

        return call() if is_watching is None else tf.cond(is_watching, call, lambda: tf.constant(True))


def _while(goes_on: Callable[[Any], Any], dataset: Any) -> Any:
    """The same elements, each read only after `goes_on` has agreed to its number."""
    return after(Dataset.range(ENDLESS).take_while(plain(goes_on)).map(plain(tf.zeros_like)), dataset)


def as_written() -> Any:
    """Options under which TensorFlow neither fuses stages nor reads ahead."""
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_warm_start = False
    return options


def _is_endless_repeat(probe: Probe) -> bool:
    """Or as good as endless. One round shows all that a few would, unless a later stage waits for their end."""
    if probe.node.name != "repeat":
        return False
    is_plain = not probe.outer and all(later.node.matches(BLIND_TO_LENGTH) for later in probe.downstream())
    return not 0 <= probe.node.size <= (FEW_EPOCHS if is_plain else MANY_EPOCHS)


def endless_repeats(probe: Probe) -> list[Probe]:
    """The repeats that keep a stage from ending; none if it ends."""
    if _is_endless_repeat(probe):
        return [probe]
    found = [endless_repeats(source) for source in probe.inputs]
    is_bounded = probe.node.name == "take" and probe.node.size >= 0
    if is_bounded or (probe.kind is NodeKind.ZIP and not all(found)):
        return []
    return [repeat for repeats in found for repeat in repeats]
