"""Running stages on inputs of our own, with the very graphs, variables and seeds of the real pipeline."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tfdebug.results import Array
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.elements import declared, flattened, of_one
from tfdebug.tracing.adapter.nodes import Dataset, NodeKind
from tfdebug.tracing.capture.pacing import plain
from tfdebug.tracing.capture.parts import SAMPLES, ElementPart
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.capture.replay import as_written

Element = list[Array]
"""One array for each of a stage's `parts`. A ragged part is padded with zeros."""
SMALL_BATCH = 2


def samples_of(probe: Probe) -> list[Element]:
    """The first elements that left a stage. None where a part is sparse, or ragged with rows of several lengths."""
    columns = [_samples(part) for part in probe.parts]
    return [list(element) for element in zip(*columns, strict=False)]


def _samples(part: ElementPart) -> list[Any]:
    if part.form == "none":
        return [None] * SAMPLES
    pairs = list(zip(part.samples, part.shapes, strict=False))
    if part.form == "ragged" and all(sample.size == math.prod(shape) for sample, shape in pairs):
        return [sample.reshape(shape) for sample, shape in pairs]
    return part.samples if part.form == "dense" else []


def in_place_of(probe: Probe, elements: Sequence[Element]) -> Any:
    """A dataset that may stand for this stage, and gives these elements in turn for ever."""
    spec = probe.node.dataset.element_spec
    singles = [declared(of_one(spec, element), spec) for element in elements]
    if len(singles) == 1:
        return singles[0].repeat()
    return in_turn([single.repeat() for single in singles])


def in_turn(datasets: list[Any]) -> Any:
    return Dataset.choose_from_datasets(datasets, Dataset.range(len(datasets)).repeat())


def results(dataset: Any, most: int, least: int = 0, seconds: float = math.inf) -> Iterator[Element]:
    """One epoch: `most` elements, or `least` where the time ends first. It ends early at an error."""
    with contextlib.suppress(tf.errors.OpError):
        deadline = time.perf_counter() + seconds
        for number, element in enumerate(dataset.take(most).with_options(as_written()), 1):
            yield [_array(tensor) for tensor in tf.nest.flatten(element)]
            if number >= least and time.perf_counter() > deadline:
                return


def _array(tensor: Any) -> Array:
    if isinstance(tensor, tf.RaggedTensor):
        return np.asarray(tensor.to_tensor())
    if isinstance(tensor, tf.SparseTensor):
        return np.asarray(tensor.values)
    return np.asarray(tensor) if tf.is_tensor(tensor) else np.zeros(0)


def run_maps(
    maps: Sequence[Probe], elements: Sequence[Element], times: int = 1, least: int = 0, seconds: float = math.inf
) -> Iterator[Element]:
    """What a chain of `map` stages makes of each of the elements, so many times over. It ends early at an error."""
    if not elements or maps[0].outer:  # a stage inside a function may use that function's tensors
        return iter(())
    dataset = in_place_of(maps[0].inputs[0], elements)
    for stage in maps:
        dataset = stage.node.rebuild(dataset)
    return results(dataset, times * len(elements), least, seconds)


def can_be_rerun(probe: Probe) -> bool:
    """What it does to one example does not hang on the others."""
    kinds = (NodeKind.MAP, NodeKind.PASS, NodeKind.HOLD, NodeKind.ZIP, NodeKind.BATCH, NodeKind.UNBATCH)
    return probe.kind in kinds and probe.node.name != "scan"


def rerun(probe: Probe, start: Callable[[Probe], Any], mapped: Callable[[Probe, Any], Any]) -> Any:
    """The pipeline up to a stage, with small batches and without what only orders or selects elements.

    `start` gives an endless dataset for each stage that cannot be rerun, and `mapped` applies a `map` to a dataset.
    """
    if not can_be_rerun(probe):
        return start(probe)
    node = probe.node
    inputs = [rerun(source, start, mapped) for source in probe.inputs]
    if node.kind is NodeKind.MAP:
        return mapped(probe, inputs[0])
    if node.kind is NodeKind.BATCH and not node.drops_remainder:
        windows = flattened(inputs[0]).window(min(SMALL_BATCH, node.size or SMALL_BATCH))
        spec = probe.inputs[0].node.dataset.element_spec
        return windows.flat_map(plain(lambda *parts: node.rebuild(declared(Dataset.zip(parts), spec))))
    if node.kind is NodeKind.PASS and len(inputs) > 1:
        return in_turn([declared(each, node.dataset.element_spec) for each in inputs])
    changes_elements = node.kind not in (NodeKind.PASS, NodeKind.HOLD) or node.name == "enumerate"
    return node.rebuild(*inputs) if changes_elements else inputs[0]
