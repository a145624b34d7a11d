"""What each of the user's calls takes, timed on its own with its input in memory."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tfdebug.tracing.adapter.nodes import CACHES, NodeKind
from tfdebug.tracing.adapter.speed import at_full_speed
from tfdebug.tracing.fixes.editing import real_name
from tfdebug.tracing.profile.report import Cost
from tfdebug.tracing.profile.samples import Chain, started_cold
from tfdebug.tracing.script.recording import Call

ALL = 2**31 - 1
TAKE_NO_TIME = ("repeat", "prefetch", "with_options", "assert_cardinality")


class Spent(NamedTuple):
    seconds: float
    core_seconds: float


def costs_of(pipeline: Chain, records: int | None, examples: int) -> dict[Cost, list[Chain]]:
    """On a sample of so many records, which gives so many examples. With the stages that each call made."""
    calls: dict[Call, dict[Chain, Spent]] = {}
    options = pipeline.dataset.options()

    def timed(stage: Chain) -> Any:
        """The stage's output, in memory."""
        inputs = [] if stage.is_origin else list(map(timed, stage.inputs))
        if stage.name in TAKE_NO_TIME:
            return inputs[0]
        own = stage.on(inputs, records, at_full_speed) if inputs else stage.sample(records)
        kept = own.cache()
        calls.setdefault(stage.call, {})[stage] = min(_read(own, options), _read(kept, options))
        return kept

    timed(pipeline)
    cached = {earlier for cache in pipeline.stages(*CACHES) for earlier in cache.inputs[0].stages()}
    return {_cost(call, spent, examples, cached): list(spent) for call, spent in calls.items()}


def _read(dataset: Any, options: Any) -> Spent:
    """One pass. `skip` hands nothing to Python, and `take` keeps it from skipping the work too."""
    elements = started_cold(dataset.take(ALL).skip(ALL).with_options(options))
    began = time.perf_counter()
    cpu_began = time.process_time()
    next(elements, None)
    return Spent(time.perf_counter() - began, time.process_time() - cpu_began)


def _cost(call: Call, spent: dict[Chain, Spent], examples: int, cached: set[Chain]) -> Cost:
    main = max(spent, key=spent.__getitem__)
    seconds, core_seconds = map(sum, zip(*spent.values(), strict=True))
    is_users = main.name == call.name and main.node.kind is not NodeKind.READER
    function = getattr(main.node.function, "__name__", "") if is_users else ""
    return Cost(
        name=call.name,
        file=real_name(call.place.file) if call.place else None,
        line=call.place.line if call.place else None,
        function=function if function.isidentifier() else "",
        seconds_per_example=seconds / examples,
        cores=core_seconds / seconds,
        is_cached=main in cached,
    )


def at_written_lines(costs: Iterable[Cost], written: Sequence[Cost]) -> Iterator[Cost]:
    """An edit moves calls to other lines. One that cannot be told from a new call gets no line."""
    costs = list(costs)
    for cost in costs:
        old = [each for each in written if (each.name, each.function) == (cost.name, cost.function)]
        new = [each for each in costs if (each.name, each.function) == (cost.name, cost.function)]
        yield replace(cost, line=old[new.index(cost)].line if len(old) == len(new) else None)
