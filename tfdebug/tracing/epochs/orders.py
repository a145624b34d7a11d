"""Which examples come when, with the real shuffle buffers and caches.

Only the origins go through, except up to a stage that looks at the values. So an epoch costs little.
"""

import contextlib
import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.elements import declared
from tfdebug.tracing.adapter.functions import outside_debug_mode, with_autograph
from tfdebug.tracing.adapter.nodes import CACHES, NodeKind, node_of
from tfdebug.tracing.adapter.variants import repeatable
from tfdebug.tracing.budget import HELD_BYTES
from tfdebug.tracing.capture.pacing import Halt, Pace, after, plain
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.capture.replay import as_written, endless_repeats
from tfdebug.tracing.epochs import sieves, tagging
from tfdebug.tracing.epochs.examples import Epoch

EPOCHS = 2
GROUP = 256
INNER_PICKS = ("take", "filter", "shard", "take_while")
READ_VALUES = (
    *("filter", "take_while", "ignore_errors", "unique"),
    *(NodeKind.READER, NodeKind.EXPAND, NodeKind.UNBATCH, NodeKind.REGROUP),
)


class TooLargeError(Exception):
    """Values would have to wait in a shuffle buffer that outgrows the trace's memory."""


def run_epochs(probe: Probe, seconds: float, records: int, rows_in_a_pass: int = 0) -> list[Epoch]:
    """`records` is about how many the source has. An endless stage is cut into passes of so many rows."""
    if not endless_repeats(probe):
        return run_in_turn([probe], seconds, records)[0]
    builder = OrderBuilder(time.perf_counter() + seconds, records)
    try:
        with outside_debug_mode():
            dataset = builder.build(probe, with_values=False)
    except TooLargeError:
        return []
    rows = EPOCHS * rows_in_a_pass
    stream = _epoch(iter(_grouped(dataset.take(rows + 1))), rows)
    if not stream.is_whole or not rows_in_a_pass:
        return []
    length = stream.elements[rows_in_a_pass - 1] + 1
    passes = (stream.elements // length == number for number in range(EPOCHS))
    return [Epoch(stream.origins[rows], stream.elements[rows] % length, is_whole=True) for rows in passes]


def follows_its_input(probe: Probe) -> bool:
    """Its epochs can be worked out from those of the stage before it, which saves a run."""
    if endless_repeats(probe):
        return False
    if (probe.kind is NodeKind.BATCH and probe.node.size) or probe.node.dataset in sieves.KEPT:
        return not probe.inputs[0].is_batched
    return probe.node.name in ("map", "prefetch", "with_options")


def after_stage(probe: Probe, given: Epoch) -> Epoch:
    """Of one that `follows_its_input`."""
    node = probe.node
    origins = given.origins
    if node.kind is NodeKind.BATCH:
        length = len(origins) - len(origins) % node.size if node.drops_remainder else len(origins)
        return Epoch(origins[:length], np.arange(length) // node.size, given.is_whole)
    if node.dataset in sieves.KEPT:
        kept = origins[sieves.KEPT[node.dataset].lookup(tf.constant(origins, tf.string)).numpy()]
        return Epoch(kept, np.arange(len(kept)), given.is_whole)
    return given


def run_unpicked(expand: Probe, seconds: float, records: int) -> Epoch | None:
    """What a `flat_map` or an `interleave` would give if its function ended before its first `take` or `filter`."""
    function = with_autograph(expand.call.function or expand.node.function)
    builder = OrderBuilder(time.perf_counter() + seconds, records)
    try:
        with outside_debug_mode():
            given = builder.build(expand.inputs[0], with_values=True)
            made = tagging.stage(expand.node, [given], plain(lambda *element: _unpicked(function(*element))))
    except TooLargeError:
        return None
    return _epoch(iter(_grouped(tagging.without_values(builder.paced(made)))))


def _unpicked(dataset: Any) -> Any:
    node = node_of(dataset)
    while len(node.inputs) == 1 and not node.kind.brings_in:
        dataset = node.inputs[0] if node.name in INNER_PICKS else dataset
        node = node_of(node.inputs[0])
    return dataset


def run_in_turn(probes: list[Probe], seconds: float, records: int) -> list[list[Epoch]]:
    """The epochs of each of several stages that end, read by turns as `fit` does. They share shuffles and caches."""
    builder = OrderBuilder(time.perf_counter() + seconds, records)
    try:
        with outside_debug_mode():
            datasets = [_grouped(builder.build(probe, with_values=False)) for probe in probes]
    except TooLargeError:
        return [[] for _ in probes]
    turns = [[_epoch(iter(origins)) for origins in datasets] for _ in range(EPOCHS)]
    return [list(epochs) for epochs in zip(*turns, strict=True)]


def _grouped(dataset: Any) -> Any:
    """Many elements at a time, a row each."""
    origins = declared(dataset, dataset.element_spec[1])
    return (origins.ragged_batch if origins.element_spec.shape.rank else origins.batch)(GROUP).with_options(
        as_written()
    )


def _as_rows(group: Any) -> Any:
    return tf.RaggedTensor.from_uniform_row_length(tf.reshape(group, [-1]), math.prod(group.shape[1:]), validate=False)


def _epoch(groups: Iterator[Any], enough: float = np.inf) -> Epoch:
    origins = [np.zeros(0, object)]
    sizes = [np.zeros(0, np.int64)]
    is_whole = False
    with contextlib.suppress(tf.errors.OpError):  # the time ended, or the whole pass has reported this error
        for group in groups:
            ragged = group if isinstance(group, tf.RaggedTensor) else _as_rows(group)
            origins.append(ragged.flat_values.numpy())
            sizes.append(np.diff(ragged.row_splits))
            if (enough := enough - len(origins[-1])) < 0:
                break
        is_whole = True
    rows = np.concatenate(sizes)
    return Epoch(np.concatenate(origins), np.repeat(np.arange(len(rows)), rows), is_whole)


class OrderBuilder:
    def __init__(self, deadline: float, records: int, keeps_caches: bool = True) -> None:
        self.deadline = deadline
        self.keeps_caches = keeps_caches
        self.records = records
        self._halt = Halt()
        self._paces: list[Pace] = []
        self._built: dict[tuple[int, bool], Any] = {}
        """A shuffle that two branches share gives each another order, so they must share it here too."""

    def build(self, probe: Probe, with_values: bool) -> Any:
        key = (id(probe.node.dataset), with_values)
        if key not in self._built:
            self._built[key] = self._with_values(probe) if with_values else self._origins_alone(probe)
        return self._built[key]

    def paced(self, dataset: Any) -> Any:
        self._paces.append(pace := Pace(self.deadline, self._halt))
        return after(pace.signals(), dataset)

    def _origins_alone(self, probe: Probe) -> Any:
        node = probe.node
        if (at_hand := tagging.origins_at_hand(probe)) is not None:
            return at_hand
        if (constant := repeated_constant(probe)) is not None:
            return tagging.without_values(constant)
        if node.name == "filter" and node.dataset in sieves.KEPT:
            return sieves.sifted(self.build(probe.inputs[0], with_values=False), sieves.KEPT[node.dataset])
        if not probe.inputs or (node.matches(READ_VALUES) and not probe.undone_batch):
            return tagging.without_values(self.build(probe, with_values=True))
        inputs = [self.build(source, with_values=False) for source in probe.inputs]
        if node.kind is NodeKind.MAP or node.name in ("scan", "enumerate"):
            return inputs[0]
        if node.kind is NodeKind.UNBATCH:
            return inputs[0].unbatch()
        if node.kind is NodeKind.ZIP:
            return tagging.zipped(inputs, ())
        if node.kind is NodeKind.BATCH:
            return tagging.examples(inputs[0]).batch(node.size, node.drops_remainder)
        return self._stage(probe, inputs)

    def _with_values(self, probe: Probe) -> Any:
        node = probe.node
        if (constant := repeated_constant(probe)) is not None:
            return constant
        inputs = [self.build(source, with_values=True) for source in probe.inputs]
        if node.name in CACHES and not self.keeps_caches:
            return inputs[0]
        if node.kind is NodeKind.HOLD and self._held_bytes(probe) > HELD_BYTES:
            if node.name == "shuffle" or probe.upstream("shuffle"):
                raise TooLargeError
            return inputs[0]
        if node.kind.brings_in:
            return self.paced(brought_in(probe, inputs))
        built = self._stage(probe, inputs)
        return self._halt.again(built) if node.name == "ignore_errors" else built

    def _held_bytes(self, probe: Probe) -> float:
        source = probe.inputs[0]
        length = source.node.cardinality if source.node.cardinality >= 0 else source.total or self.records
        if probe.node.name == "shuffle" and probe.node.size > 0:
            length = probe.node.size if endless_repeats(source) else min(probe.node.size, length)
        return length * source.bytes_each

    def _stage(self, probe: Probe, inputs: list[Any]) -> Any:
        if probe.node.name == "shuffle":
            return repeatable(probe.node, *inputs)
        return inputs[0].cache() if probe.kind is NodeKind.HOLD else tagging.stage(probe.node, inputs)


def repeated_constant(probe: Probe) -> Any:
    """A tensor, such as a whole series, that a zip gives to each element of finite data. It is tagged once."""
    zipped = probe.consumer
    is_repeated = probe.node.name == "repeat" and probe.node.size < 0 and probe.inputs[0].node.name == "from_tensors"
    if not is_repeated or not zipped or zipped.kind is not NodeKind.ZIP or endless_repeats(zipped):
        return None
    return brought_in(probe.inputs[0], []).cache().repeat()


def brought_in(probe: Probe, inputs: list[Any]) -> Any:
    """A stage at which records enter, in the same order in every run."""
    node = probe.node
    if not node.inputs:
        return tagging.source(probe, repeatable(node))
    names = inputs or [tagging.with_origin(node.inputs[0], b"")]  # a reader that was given names has no stage before it
    return tagging.stage(node, names, probe.call.function)
