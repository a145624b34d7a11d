"""What each of the user's calls takes, timed on its own with its input in memory."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tfdebug.tracing.adapter.nodes import CACHES, NodeKind
from tfdebug.tracing.adapter.speed import is_parallel
from tfdebug.tracing.capture.replay import as_written
from tfdebug.tracing.fixes.editing import real_name
from tfdebug.tracing.profile.effects import is_stateless, python_functions
from tfdebug.tracing.profile.report import Cost
from tfdebug.tracing.profile.samples import Pipeline, one_at_a_time
from tfdebug.tracing.profile.timing import cores
from tfdebug.tracing.script.recording import Call

ALL = 2**31 - 1
REPEATS = 2
TAKE_NO_TIME = ("repeat", "prefetch", "with_options", "assert_cardinality")


def costs_of(pipeline: Pipeline, records: int | None, examples: int) -> dict[Cost, list[Pipeline]]:
    """On a sample of so many records, which gives so many examples. With the stages that each call made."""
    seconds: dict[Pipeline, float] = {}

    def timed(stage: Pipeline) -> Any:
        """The stage's output, which stays in memory once it has been read."""
        if stage.is_origin:
            own = stage.sample(records)
        else:
            inputs = list(map(timed, stage.inputs))
            if stage.name in TAKE_NO_TIME:
                return inputs[0]
            for source in inputs:
                drain(source)
            own = stage.on(inputs, records, one_at_a_time)
        seconds[stage] = min(drain(own) for _ in range(REPEATS))
        return own.cache()

    timed(pipeline)
    cached = {earlier for cache in pipeline.stages(*CACHES) for earlier in cache.inputs[0].stages()}
    calls: dict[Call, list[Pipeline]] = {}
    for stage in seconds:
        calls.setdefault(stage.call, []).append(stage)
    return {
        _cost(call, {stage: seconds[stage] / examples for stage in own}, cached): own for call, own in calls.items()
    }


def at_written_lines(costs: Iterable[Cost], written: Sequence[Cost]) -> Iterator[Cost]:
    """An edit moves calls to other lines. One that cannot be told from a new call gets no line."""
    costs = list(costs)
    for cost in costs:
        old, new = (
            [each for each in own if (each.name, each.function) == (cost.name, cost.function)]
            for own in (written, costs)
        )
        yield replace(cost, line=old[new.index(cost)].line if len(old) == len(new) else None)


def _cost(call: Call, seconds: dict[Pipeline, float], cached: set[Pipeline]) -> Cost:
    main = max(seconds, key=seconds.__getitem__)
    function = getattr(main.node.function, "__name__", "") if main.name == call.name and main.inputs else ""
    file, line = (real_name(call.place.file), call.place.line) if call.place else (None, None)
    name = main.name if main.node.matches(CACHES) else call.name
    function = function if function.isidentifier() and main.node.kind is not NodeKind.READER else ""
    return Cost(name, file, line, function, sum(seconds.values()), threads_of(main), main in cached)


def threads_of(stage: Pipeline) -> int:
    """tf.data runs a `map` in parallel unasked where its function has no state. Python's threads take turns."""
    if stage.node.kind is not NodeKind.MAP or list(python_functions(stage)):
        return 1
    if is_parallel(stage.node):
        return min(stage.node.parallel_calls or 1, cores())
    return cores() if is_stateless(stage) else 1


def drain(dataset: Any) -> float:
    """The seconds of one pass. `skip` reads without handing anything to Python, and `take` makes it really read."""
    elements = iter(dataset.take(ALL).skip(ALL).with_options(as_written()))
    began = time.perf_counter()
    next(elements, None)
    return time.perf_counter() - began
