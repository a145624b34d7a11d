"""A cache that keeps the draws of the first epoch."""

from collections.abc import Iterator

from tfdebug.findings import Property
from tfdebug.tracing.adapter.nodes import CACHES, NodeKind
from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.audit.checks.mixing.shuffles import shuffle_of
from tfdebug.tracing.audit.checks.randomness.draws import (
    draws_of,
    is_random_stage,
    makes_its_own_target,
    makes_up_data,
)
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.report import Purpose

SHUFFLE_TOO = "Cache before the random step, and shuffle after the cache so that each epoch has its own order."


@PipelineCheck(
    "cached_randomness",
    Property.RANDOMNESS,
    "warning",
    why="Every epoch repeats the same augmentation.",
    advice="Cache before the random step.",
    despite_errors=True,
)
def cached_randomness(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    for cache in tried.probes(*CACHES) if tried.feed.purpose is not Purpose.VALIDATION else ():
        if not (random := next(filter(_augments, cache.upstream(NodeKind.MAP, inner=True)), None)):
            continue
        message = f"{cache.call} keeps what the random {random.call} made in the first epoch."
        shuffle = shuffle_of(random)
        if not shuffle or shuffle.call.name != "shuffle" or random.downstream("shuffle"):
            yield check.found(cache.call, message, rewrites.moved(cache.call, random.call))
        elif shuffle.consumer is random:
            yield check.found(cache.call, message, rewrites.moved(cache.call, shuffle.call), fix=SHUFFLE_TOO)
        else:
            edits = rewrites.moved(cache.call, random.call, followed_by=shuffle.call)
            yield check.found(cache.call, message, edits, fix=SHUFFLE_TOO)


def _augments(stage: Probe) -> bool:
    has_own_seeds = any(draw.seeded_by for draw in draws_of(stage)) and not makes_its_own_target(stage)
    return not makes_up_data(stage) and (has_own_seeds or is_random_stage(stage))
