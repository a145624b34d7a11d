"""Randomness that is weaker than it looks."""

import re
from collections.abc import Iterator

import numpy as np

from tfdebug.results import Array
from tfdebug.text import counted
from tfdebug.tracing import rewrites
from tfdebug.tracing.attempt import Attempt
from tfdebug.tracing.components import Component
from tfdebug.tracing.edits import Fix, argument
from tfdebug.tracing.findings.fault import Fault, named
from tfdebug.tracing.findings.structure import earlier_batch
from tfdebug.tracing.graphs import PYTHON_OPS, op_types, operations, sampled
from tfdebug.tracing.probes import Probe

WINDOW, TRIALS, CLUMPED = 32, 20, 0.12
"""Classes are clumped where windows differ from the whole by this much more than in any of the random orders."""
RANDOM_OPS = re.compile(r"Random(Uniform|Standard|Shuffle|Gamma|Poisson)|TruncatedNormal|Multinomial|SampleDist|Rng")


def weak_shuffle(tried: Attempt) -> Iterator[Fault]:
    shuffles = [p for p in tried.probes if p.node.name == p.call.name == "shuffle" and not earlier_batch(p)]
    for probe in shuffles[-1:]:
        size, length = probe.node.size or 0, min(p.per_pass or p.count for p in (probe, probe.inputs[0]))
        labels = _labels_after(probe) if size < length else None
        if labels is not None and _is_clumped(labels):
            seen = np.mean([len(set(labels[start : start + WINDOW])) for start in range(0, len(labels), WINDOW)])
            message = (
                f"{named(probe.call)} has a buffer of {size:,} for {counted(length, 'element')} that come class by "
                f"class. After it, {WINDOW} elements in a row average {seen:.1f} of {labels.max() + 1} classes, "
                "in shares far from the dataset's."
            )
            why = "The model drifts towards whichever class it is being shown."
            advice = "Shuffle all of the data before decoding it, or write the records in a random order."
            yield Fault(
                "weak_shuffle", "warning", probe.call, length, message, why, advice, _larger_buffer(probe, length)
            )


def _larger_buffer(probe: Probe, length: int) -> Iterator[Fix]:
    found = rewrites.written(probe.call)
    if found and not probe.is_partial and (size := argument(found[1], 0, "buffer_size")):
        yield Fix("Give the buffer room for every element.", [found[0].edit(size, str(length))])


def _labels_after(shuffle: Probe) -> Array | None:
    """Class numbers in the order that the last stage with labels yields them."""
    for probe in reversed([shuffle, *shuffle.downstream()]):
        batched = any(stage.node.kind == "batch" for stage in probe.upstream())
        for part in reversed(probe.components):
            if (values := _class_values(part, batched)) is not None:
                classes, labels = np.unique(values, return_inverse=True)
                if 2 <= len(classes) <= len(labels) / 5:
                    return labels
    return None


def _class_values(part: Component, batched: bool) -> Array | None:
    key = part.path[-1] if part.path else 0
    is_named = isinstance(key, int) or re.search(r"label|class|target|categor|^y$", key.lower())
    if not is_named or part.form != "dense" or not part.small or any(value is None for value in part.small):
        return None
    rows = [np.asarray(value) if batched else np.asarray(value)[None] for value in part.small]
    if len({row.shape[1:] for row in rows}) > 1 or not rows[0].ndim:
        return None
    values = np.concatenate(rows)
    values = values.reshape(len(values), -1)
    if values.shape[1] == 1:
        return values[:, 0]
    is_one_hot = part.dtype != "string" and (values.sum(axis=1) == 1).all() and np.isin(values, (0, 1)).all()
    return values.argmax(axis=1) if is_one_hot else None


def _is_clumped(labels: Array) -> bool:
    random = np.random.default_rng(0)
    return _distance(labels) > CLUMPED + max(_distance(random.permutation(labels)) for _ in range(TRIALS))


def _distance(labels: Array) -> float:
    """The mean total variation between the classes in a stretch and in the whole."""
    overall = np.bincount(labels) / len(labels)
    stretches = np.array_split(labels, min(max(len(labels) // WINDOW, 4), 20))
    shares = np.array([np.bincount(stretch, minlength=len(overall)) / len(stretch) for stretch in stretches])
    return float(np.abs(shares - overall).sum(axis=1).mean() / 2)


def shuffle_after_batch(tried: Attempt) -> Iterator[Fault]:
    for probe in tried.probes:
        if probe.node.name == "shuffle" and (batch := earlier_batch(probe)) and not _is_shuffled(batch.inputs[0]):
            message = f"{named(probe.call)} comes after {named(batch.call)}, so it moves whole batches."
            fix = Fix("Shuffle before batching.", rewrites.moved(probe.call, batch.call))
            why = "Each batch holds the same examples in every epoch."
            yield Fault("shuffle_after_batch", "warning", probe.call, 1, message, why, fix.advice, [fix])


def _is_shuffled(probe: Probe) -> bool:
    """Its elements, and not only the files that they were read from."""
    if probe.node.name == "shuffle" or (probe.node.name == "list_files" and probe.node.size):
        return True
    return probe.node.kind not in ("reader", "expand") and any(map(_is_shuffled, probe.inputs))


def cached_randomness(tried: Attempt) -> Iterator[Fault]:
    for cache in (probe for probe in tried.probes if probe.node.name in ("cache", "snapshot")):
        random = next((probe for probe in cache.upstream(inner=True) if _augments(probe)), None)
        if random:
            message = f"{named(cache.call)} keeps what the random {named(random.call)} made in the first epoch."
            fix = Fix("Cache before the random step.", rewrites.moved(cache.call, random.call))
            why = "Every epoch repeats the same augmentation."
            yield Fault("cached_randomness", "warning", cache.call, 1, message, why, fix.advice, [fix])


def _augments(probe: Probe) -> bool:
    """Data that is made up from an index is not being augmented."""
    if probe.node.kind != "map" or all(
        part.static == () and part.dtype != "string" for part in probe.inputs[0].components
    ):
        return False
    types = op_types(probe)
    has_seed_state = "AssignVariableOp" in types and any(name.startswith("StatelessRandom") for name in types)
    if has_seed_state or any(RANDOM_OPS.match(name) for name in types):
        return True
    outputs = [op.outputs[0] for op in operations(probe, *PYTHON_OPS) if op.outputs]
    runs = ([sampled(probe, output) for _ in range(3)] for output in outputs)
    return any(_differ(first, other) for first, *others in runs for other in others)


def _differ(first: list[Array], second: list[Array]) -> bool:
    return any(
        np.asarray(a).tobytes() != np.asarray(b).tobytes()
        for a, b in zip(first, second, strict=False)
        if np.asarray(a).dtype != object
    )
