"""Buffers and caches, projected to their full size, fit this machine."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from tfdebug.findings import Cause, Property
from tfdebug.text import counted, size_text
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.check import Outcome, PipelineCheck
from tfdebug.tracing.audit.evidence import data_name
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.capture.replay import endless_repeats
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion

USABLE = 0.8
"""The rest is for the model and the system."""
MODEST = 0.1
"""The share of memory that a fix gives a buffer."""
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Held(NamedTuple):
    probe: Probe
    elements: float
    bytes_each: float
    is_known: bool
    """False where the elements are only as many as were seen."""

    @property
    def size(self) -> float:
        return self.elements * self.bytes_each


def machine_memory() -> int:
    texts = (Path(file).read_text().strip() for file in CONTAINER_LIMITS if os.access(file, os.R_OK))
    return min([int(psutil.virtual_memory().total), *(int(text) for text in texts if text.isdigit())])


@PipelineCheck(
    "out_of_memory",
    Property.MEMORY,
    "error",
    why="The system ends the process while this fills, often with no message but Killed.",
    advice="Shuffle and cache before the images are decoded, cache to a file, or use a smaller buffer.",
    cause=Cause.MEMORY,
    needs_epochs=True,
)
def out_of_memory(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    """The training data's buffers stay full while the validation data is read."""
    memory = machine_memory()
    own = _held(tried)
    trained = _held(tried.trained) if tried.trained else []
    together = {id(held.probe.node.dataset): held for held in (*trained, *own)}.values()
    total = sum(held.size for held in together)
    if total <= USABLE * memory:
        unknown = [held.probe.call for held in own if not held.is_known]
        yield from (check.unchecked(f"The end of the data was not reached, so {call} may grow.") for call in unknown)
        whose = f"{data_name(tried.trained)} and {data_name(tried)}" if tried.trained else data_name(tried)
        yield check.held(f"The buffers and caches of {whose} hold {size_text(total)} of {size_text(memory)} of memory.")
        return
    largest = max(own, key=lambda held: held.size, default=None)
    if largest is None or (sum(held.size for held in trained) > USABLE * memory and largest.size <= USABLE * memory):
        return  # the training data has the finding
    call = largest.probe.call
    each = size_text(largest.bytes_each)
    if math.isinf(largest.elements):
        message = f"{call} keeps every element of data that never ends, {each} each."
    else:
        elements = f"{'' if largest.is_known else 'at least '}{counted(round(largest.elements), 'element')}"
        message = f"{call} holds {elements} of {each}, which is {size_text(largest.size)}."
        message += f" With the other buffers it is {size_text(total)}." if total > 1.05 * largest.size else ""
    message += f" This machine has {size_text(memory)}."
    yield check.found(call, message, *_fixes(largest, memory), severity="error" if total > memory else "warning")


def _held(tried: Attempt) -> list[Held]:
    found = []
    for probe in tried.probes():
        room = _room(probe)
        measured = next((stage for stage in (probe, *probe.inputs) if stage.count), None)
        if room and measured and not _shares_a_cache(probe):
            length, is_known = _length(tried, probe.inputs[0])
            found.append(Held(probe, min(room, length), measured.bytes_each, is_known or room <= length))
    return found


def _room(probe: Probe) -> float:
    """In elements. tf.data keeps the buffers that it tunes itself within the memory that there is."""
    node = probe.node
    if node.name == "cache":
        takes = [
            later.node.size for later in probe.downstream("take") if later.inputs[0] is probe and later.node.size > 0
        ]
        return 0 if node.path else min(takes, default=math.inf)
    if node.name == "shuffle":
        return node.size if node.size >= 0 else math.inf
    return max(node.size if node.name == "prefetch" else node.parallel_calls or 0, 0)


def _shares_a_cache(probe: Probe) -> bool:
    """Elements that come unchanged from a cache in memory are not copied."""
    while probe.kind in (NodeKind.PASS, NodeKind.HOLD) and len(probe.inputs) == 1:
        probe = probe.inputs[0]
        if probe.node.name == "cache" and not probe.node.path:
            return True
    return False


def _length(tried: Attempt, probe: Probe) -> tuple[float, bool]:
    """And whether that is all of it."""
    if endless_repeats(probe):
        length = tried.length_after_repeats(probe)
        return (probe.count, False) if length is None else (length, True)
    if probe.node.cardinality >= 0:
        return probe.node.cardinality, True
    if probe.total is not None:
        return probe.total, True
    sources = [stage for stage in probe.upstream() if not stage.inputs and stage.count]
    if sources and not probe.upstream(NodeKind.READER, NodeKind.EXPAND) and sources[0].node.cardinality >= 0:
        return probe.count * sources[0].node.cardinality / sources[0].count, True
    return probe.count * max(tried.rest.elements / tried.root.count if tried.rest else 1, 1), tried.is_through


def _fixes(held: Held, memory: int) -> Iterator[Suggestion]:
    probe = held.probe
    if probe.node.name == "cache":
        yield Suggestion("Do without the cache, or give it the name of a file.", rewrites.removed(probe.call))
        return
    earlier = probe.inputs[0]
    while probe.node.name == "shuffle" and earlier.kind is NodeKind.MAP:
        if held.elements * earlier.inputs[0].bytes_each <= MODEST * memory:
            advice = f"Shuffle before {earlier.call}, where an element is {size_text(earlier.inputs[0].bytes_each)}."
            yield Suggestion(advice, rewrites.moved(probe.call, earlier.call))
            break
        earlier = earlier.inputs[0]
    size = max(int(float(f"{MODEST * memory / held.bytes_each:.1g}")), 1)
    for call in rewrites.written(probe.call) if probe.kind is not NodeKind.MAP else ():
        yield Suggestion(f"Use a buffer of {size:,}.", [call.with_argument(0, "buffer_size", str(size))])


CHECKS = (out_of_memory,)
