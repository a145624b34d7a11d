"""A pipeline on its first records only. An epoch of that is short, and fills and empties each buffer and cache."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import CACHES, NodeKind, node_of
from tfdebug.tracing.adapter.speed import at_full_speed
from tfdebug.tracing.script.recording import Call, Recording

HEADER = 8
"""A longer `skip` would leave little of a sample, so it is cut to this."""
TENSOR_BYTES = 160
"""Beside its values."""
BATCHES = ("rebatch", "bucket_by_sequence_length", "group_by_window")
Remake = Callable[..., Any]
"""Makes a node's stage again on other inputs."""


class Chain:
    """A stage, with the stages before it."""

    def __init__(self, dataset: Any, record: Recording) -> None:
        self.dataset = dataset
        self._record = record
        self.node = node_of(dataset)
        self.name = self.node.name
        self.inputs = [Chain(each, record) for each in self.node.inputs]
        self.call = record.call_of(dataset) or Call(self.name, None)

    def mapped(self, function: Callable[..., Any], call: Call) -> "Chain":
        """With one `map` more, as if that call had made it."""
        stage = Chain(self.dataset.map(function), self._record)
        stage.inputs, stage.call = [self], call
        return stage

    def stages(self, *wanted: str | NodeKind) -> Iterator["Chain"]:
        """Those of these names or kinds, or all. This one comes last."""
        for source in self.inputs:
            yield from source.stages(*wanted)
        if self.node.matches(wanted):
            yield self

    def has(self, *wanted: str | NodeKind) -> bool:
        return any(self.stages(*wanted))

    @property
    def is_origin(self) -> bool:
        """Its elements are the records. A sample is cut here."""
        return not self.inputs or (self.node.kind.brings_in and not self.has(*CACHES))

    @property
    def origins(self) -> list["Chain"]:
        return [self] if self.is_origin else [origin for source in self.inputs for origin in source.origins]

    @property
    def is_batched(self) -> bool:
        if self.node.kind is NodeKind.BATCH or self.name in BATCHES:
            return True
        return not self.is_origin and self.node.kind is not NodeKind.UNBATCH and self.inputs[0].is_batched

    @property
    def batch_size(self) -> int:
        """1 where it has no batches, or none of a known size."""
        sizes = [stage.node.size for stage in self.stages(NodeKind.BATCH)]
        return max(sizes[-1], 1) if sizes and self.is_batched else 1

    @functools.cached_property
    def reshuffles(self) -> bool:
        """This stage or one before it gives another order each time."""
        return self.node.reshuffles or any(source.reshuffles for source in self.inputs)

    def sample(
        self, records: int | None, remake: Remake = at_full_speed, origin: Callable[["Chain"], Any] | None = None
    ) -> Any:
        """One pass over that many records, or over all. Its caches are empty, and in memory."""
        if self.is_origin:
            return (origin(self) if origin else self.dataset).take(records or -1)
        return self.on([source.sample(records, remake, origin) for source in self.inputs], records, remake)

    def on(self, inputs: list[Any], records: int | None, remake: Remake) -> Any:
        """This stage of a sample."""
        if self.name in ("repeat", "assert_cardinality"):
            return inputs[0]
        if self.name == "skip" and records:
            return inputs[0].skip(0 if self.is_batched else min(self.node.size, HEADER))
        return remake(self.node, *inputs)


def started_cold(dataset: Any) -> Iterator[Any]:
    """An iterator whose graph is optimised, and that has made no element yet."""
    options = tf.data.Options()
    options.experimental_warm_start = False
    elements: Iterator[Any] = iter(dataset.with_options(options))
    return elements


def bytes_of(element: Any) -> int:
    """That it takes in a buffer."""
    tensors = [each for each in tf.nest.flatten(element, expand_composites=True) if tf.is_tensor(each)]
    texts = (text for each in tensors if each.dtype == tf.string for text in np.asarray(each, object).flat)
    return sum(TENSOR_BYTES + each.shape.num_elements() * each.dtype.size for each in tensors) + sum(map(len, texts))


def rows_of(element: Any) -> int:
    """Of a batch."""
    first = next(tensor for tensor in tf.nest.flatten(element) if tensor is not None)
    return int(first.shape[0] or 1) if first.shape.rank else 1
