"""What a run showed, for the report: a stage for each call that the user wrote, and how much was covered."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tfdebug.text import counted, size_text
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.budget import HELD_BYTES, Budget
from tfdebug.tracing.capture.attempt import Attempt, elements_read, elements_run, many_epochs
from tfdebug.tracing.capture.graphs import carried_from
from tfdebug.tracing.capture.limits import Cutoff
from tfdebug.tracing.capture.parts import Path
from tfdebug.tracing.capture.probes import Probe, every_probe
from tfdebug.tracing.previews.preview import preview_of
from tfdebug.tracing.report import Seen, Stage, Tensor, Traced
from tfdebug.tracing.script.source import place_fields

SHAPES_LISTED = 100
Journey = dict[Probe, list[Any]]
"""One record's value in each part, at each stage."""


def traced(tried: Attempt, failed: Probe | None, budget: Budget) -> Traced:
    stages = _stages_of(tried, failed)
    elements = max(stages[-1].elements if stages else 0, tried.rest.elements if tried.rest else 0)
    return Traced(tried.feed.name, tried.feed.purpose, stages, elements, preview_of(tried, budget.previews))


def _stages_of(tried: Attempt, failed: Probe | None) -> list[Stage]:
    """In the order they were built. Those above a failure come from their own, longer run."""
    stages = _stages(tried.roots, _journey(tried.roots), failed)
    fuller = _stages(tried.above, _journey(tried.above))
    above_failure = next((stages[:place] for place, stage in enumerate(stages) if stage.failed), [])
    if tried.call and not failed and not tried.is_late:
        unbuilt = Stage(name=tried.call.name, failed=True, **place_fields(tried.call.place))
        stages.append(
            replace(unbuilt, elements_in=stages[-1].elements, inputs=[len(stages) - 1]) if stages else unbuilt
        )
    elif [stage.name for stage in fuller] == [stage.name for stage in above_failure]:
        stages[: len(fuller)] = fuller
    slowest = max(stages, key=lambda stage: stage.seconds, default=None)
    return [replace(stage, slowest=True) if stage is slowest and stage.seconds else stage for stage in stages]


def _journey(roots: list[Probe]) -> Journey:
    """Of the followed record that gets furthest."""
    followed = (each for probe in every_probe(roots) for each in probe.followed.values())
    furthest = max((each.journey for each in followed), key=len, default=[])
    return {step.probe: step.values for step in furthest}


def _stages(roots: list[Probe], journey: Journey, failed: Probe | None = None) -> list[Stage]:
    """The last probe of each call. A dataset that is used twice is listed once, as its longer run."""
    longest: dict[int, Probe] = {}
    probes = (probe for root in roots for probe in root.upstream())
    for probe in (probe for probe in probes if not probe.consumer or probe.consumer.call is not probe.call):
        rival = longest.setdefault(id(probe.node.dataset), probe)
        if _holds(probe, failed) or (probe.count > rival.count and not _holds(rival, failed)):
            longest[id(probe.node.dataset)] = probe
    places = {key: place for place, key in enumerate(longest)}
    return [_stage(probe, places, journey, failed) for probe in longest.values()]


def _own(probe: Probe) -> list[Probe]:
    """The probes that one call made."""
    return [probe, *(own for source in probe.inputs if source.call is probe.call for own in _own(source))]


def _within(probe: Probe) -> list[Probe]:
    return [*_own(probe), *every_probe(own.inner for own in _own(probe) if own.inner)]


def _holds(probe: Probe, failed: Probe | None) -> bool:
    return failed is not None and any(each.node.dataset is failed.node.dataset for each in _within(probe))


def _stage(probe: Probe, places: dict[int, int], journey: Journey, failed: Probe | None) -> Stage:
    inputs = [source for own in _own(probe) for source in own.inputs if source.call is not probe.call]
    tensors = {part.path: _tensor(probe, index, journey) for index, part in enumerate(probe.parts)}
    seconds = sum(map(_seconds, _within(probe)))
    is_users = probe.node.name == probe.call.name
    return Stage(
        name=probe.call.name,
        **place_fields(probe.call.place),
        static=_nested(probe.node.dataset.element_spec, {path: tensor.static for path, tensor in tensors.items()}),
        dynamic=_nested(probe.node.dataset.element_spec, {path: tensor.dynamic for path, tensor in tensors.items()}),
        elements=probe.count,
        elements_in=sum(source.count for source in inputs) if inputs else None,
        tensors=list(tensors.values()),
        seconds=seconds,
        seconds_per_element=seconds / probe.count if probe.count else None,
        failed=_holds(probe, failed),
        inputs=[places[id(source.node.dataset)] for source in inputs],
        inner=_stages([probe.inner], journey, failed) if probe.inner and is_users else [],
        function=getattr(probe.node.function, "__name__", "") if is_users else "",
        is_batched=probe.passed_batch is not None,
    )


def _seconds(probe: Probe) -> float:
    """The first element also pays for compiling."""
    later = probe.seconds[1:]
    return sum(later) * (1 + 1 / len(later)) if later else sum(probe.seconds)


def _nested(spec: Any, values: dict[Path, Any], path: Path = ()) -> Any:
    if path in values:
        return values[path]
    if isinstance(spec, Mapping):
        return {key: _nested(inner, values, (*path, key)) for key, inner in spec.items()}
    return [_nested(inner, values, (*path, index)) for index, inner in enumerate(spec)]


def _tensor(probe: Probe, index: int, journey: Journey) -> Tensor:
    part = probe.parts[index]
    counts = part.counts
    has_range = part.low <= part.high
    return Tensor(
        name=part.name,
        dtype=part.dtype,
        form=part.form,
        static=part.static,
        dynamic=[Seen(*seen) for seen in counts.most_common(SHAPES_LISTED)],
        distinct_shapes=len(counts),
        low=part.low if has_range else None,
        high=part.high if has_range else None,
        non_finite=part.non_finite,
        becomes_known=_settled_axes(probe, index),
        broken=len(part.contradictions()),
        is_image=part.is_image,
        samples=part.samples if part.is_image else [],
        sizes=[Counter(sizes) for sizes in zip(*part.shapes, strict=True)] if len(part.ranks) == 1 else [],
        followed=journey[probe][index] if probe in journey else None,
    )


def _settled_axes(probe: Probe, index: int) -> list[int]:
    """Axes are matched from the last, since batching adds one in front."""
    static = probe.parts[index].static or ()
    earlier = [source.parts[argument].static or () for source, argument in carried_from(probe, index)]
    before = max(earlier, key=len, default=())
    before = (*[None] * len(static), *before)[len(before) :]
    return [axis for axis, size in enumerate(static) if size is not None and size != before[axis]]


def coverage(tried: Attempt, budget: Budget) -> str | None:
    """None where the probes saw everything."""
    roots = tried.above or tried.roots
    reason = next((root.run.stopped_by for root in roots if root.run.stopped_by), None)
    if reason is None:
        return None
    read = counted(elements_read(roots), "element")
    if reason is Cutoff.ONE_PASS:
        return f"The pipeline repeats on and on. The trace stopped after one whole pass over its {read}."
    if reason is Cutoff.STUCK:
        return f"A generator gives the same array again and again. The trace stopped after {read}."
    probed = f"The stages show the first {read} read."
    if tried.is_late:
        return f"{probed} The error came later."
    if tried.rest and tried.rest.is_finished:
        return f"{probed} A whole pass then ran without probes."
    if tried.rest:
        return (
            f"The time budget of {budget.seconds:g} s ended after about {counted(elements_run(tried), 'element')} "
            f"had been read; --seconds gives more. {probed}"
        )
    why = {
        Cutoff.ELEMENTS: f"its budget of {counted(budget.elements, 'element')} from one stage",
        Cutoff.TIME: "its time budget",
        Cutoff.MEMORY: f"its limit of {size_text(HELD_BYTES)} in shuffle buffers and caches",
    }[reason]
    return f"The trace read {read} and stopped at {why}. It says nothing about the rest."


def left_out(tried: Attempt, budget: Budget) -> dict[str, str]:
    found = {}
    if not tried.is_through:
        found["the rest of the data"] = coverage(tried, budget) or ""
    elif not tried.is_finished:
        found["the lengths of what is zipped"] = "They could not be counted in the time; --seconds gives more."
    if tried.stop:
        found["the rest of the function"] = f"{tried.stop} This is the dataset that it had by then."
    for probe in (probe for probe in tried.probes() if probe.node.is_whole):
        found[f"the stages inside {probe.call.name}"] = "It ran as one piece: tfdebug cannot see inside it."
    return found if tried.error else found | _past_the_probes(tried)


def _past_the_probes(tried: Attempt) -> dict[str, str]:
    found = {}
    root = tried.roots[0]
    for repeat in many_epochs(root):
        has_short_batch = any(not batch.node.drops_remainder for batch in repeat.downstream(NodeKind.BATCH))
        if has_short_batch and repeat.node.cardinality < 0:
            found["the last batch"] = f"It comes after {repeat.node.size:,} passes over data of unknown length."
    if not tried.rest:
        return found
    if any(probe.outer for probe in root.upstream("ignore_errors", inner=True)):
        found["what an ignore_errors inside a function drops from the rest"] = "Only the probes see in there."
    if not root.count:
        found["the shapes and values that come out"] = "Nothing got that far under the probes; --elements gives more."
    return found
