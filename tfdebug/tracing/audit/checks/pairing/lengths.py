"""The sides of a zip are of one length."""

import re
from collections.abc import Iterator

from tfdebug.findings import Property
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.audit.checks.mixing.shuffles import shuffle_of
from tfdebug.tracing.budget import ELEMENTS
from tfdebug.tracing.capture.attempt import Attempt, elements_run
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.capture.replay import endless_repeats

FAR_LONGER = 100
"""A range this many times the length of its partner only numbers the elements."""


@PipelineCheck(
    "count_mismatch",
    Property.PAIRING,
    "error",
    why="Once one is missing, every later pair may be wrong.",
    advice="Derive each label from its image's path or record, or find the missing ones.",
    needs_epochs=True,
    despite_errors=True,
)
def count_mismatch(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    lengths = re.search(r"Dimensions (\d+) and (\d+) are not compatible", str(tried.error))
    if lengths and tried.call and tried.call.name == "from_tensor_slices":
        one, other = map(int, lengths.groups())
        message = f"{tried.call} is given arrays of {one:,} and {other:,} elements."
        yield check.found(tried.call, message, count=abs(one - other))
    for probe in tried.probes(NodeKind.ZIP):
        if _shares_a_source(probe) or _is_unpaired(probe):
            continue
        sides = _passes(probe) or probe.inputs
        counts = [(source, count) for source in sides if (count := _length(source, probe, tried)) is not None]
        least = min((count for _, count in counts), default=0)
        sizes = [count for source, count in counts if source.node.name != "range" or count < FAR_LONGER * least]
        if len(set(sizes)) > 1:
            listed = " and ".join(f"{size:,}" for size in sizes)
            effect = "stops at the shortest" if sides is probe.inputs else "they fall out of step as they repeat"
            message = f"{probe.call} pairs datasets of {listed} elements, and {effect}."
            yield check.found(probe.call, message, count=max(sizes) - least)


def _is_unpaired(zipped: Probe) -> bool:
    """Sets of like images, each shuffled in its own way, as for a CycleGAN: no element belongs with another."""
    shuffles = [shuffle_of(source) for source in zipped.inputs]
    seeds = [shuffle.node.seed for shuffle in shuffles if shuffle and shuffle.node.seed]
    if not all(shuffles) or len(set(seeds)) < len(seeds):
        return False
    images = [next((part for part in source.parts if part.is_image), None) for source in zipped.inputs]
    return all(images) and len({(part.dtype, part.shapes[0][-1]) for part in images if part}) == 1


def _passes(zipped: Probe) -> list[Probe]:
    """Where every side repeats and one has only labels or masks, the stages that each repeats."""
    passes = []
    for side in zipped.inputs:
        while side.node.name in ("map", "prefetch", "with_options", "shuffle"):
            side = side.inputs[0]
        if side.node.name != "repeat" or side.node.size >= 0 or side.inputs[0].per_pass == 1:
            return []
        passes.append(side.inputs[0])
    forms = {tuple((part.dtype, (part.static or ())[-1:]) for part in side.parts) for side in zipped.inputs}
    return passes if len(forms) > 1 and min(map(len, forms)) == 1 else []


def _shares_a_source(zipped: Probe) -> bool:
    """As when a series is zipped with itself one step on."""
    sources = [{id(p.node.dataset) for p in source.upstream() if not p.inputs} for source in zipped.inputs]
    return bool(zipped.upstream("skip", "window") and set.intersection(*sources))


def _length(source: Probe, zipped: Probe, tried: Attempt) -> int | None:
    """None for a side that is endless, and where the trace did not get to the end."""
    if (known := source.node.cardinality) >= -1:
        return known if known >= 0 else None
    if source.total is not None or not tried.is_through or (tried.error and zipped.total is None):
        return source.total
    if endless_repeats(source) or source.upstream("counter", "random"):
        return None
    if not source.upstream("from_generator"):
        return tried.length_of(source)
    most = 2 * elements_run(tried) + ELEMENTS  # nothing but running it tells whether a generator ends
    length = tried.length_of(source, most)
    return None if length == most else length
