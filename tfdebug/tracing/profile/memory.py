"""What a cache would hold, and whether it may."""

import math
import time
import weakref
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import PICKS
from tfdebug.tracing.audit.checks.memory import machine_memory
from tfdebug.tracing.profile.effects import may_change
from tfdebug.tracing.profile.samples import Chain, bytes_of

CACHE_SHARE = 0.25
"""Of the machine's memory, for all new caches together."""
WEIGHED = 64
COUNTING_SECONDS = 2
COUNTED_AT_ONCE = 256
_lengths: weakref.WeakKeyDictionary[Any, float] = weakref.WeakKeyDictionary()


def room_for_caches() -> float:
    return CACHE_SHARE * machine_memory()


def records_in(origin: Chain) -> float:
    """Infinite where they have no end, or too many to count."""
    if origin.dataset not in _lengths:
        _lengths[origin.dataset] = origin.node.cardinality if origin.node.cardinality >= 0 else _counted(origin)
    return _lengths[origin.dataset]


def _counted(origin: Chain) -> float:
    if origin.node.cardinality == tf.data.INFINITE_CARDINALITY:
        return math.inf
    deadline = time.perf_counter() + COUNTING_SECONDS
    count = 0
    at_once = 1 if origin.name == "from_generator" else COUNTED_AT_ONCE
    for numbers in tf.data.Dataset.zip(tf.data.Dataset.range(2**62), origin.dataset).shard(at_once, 0):
        count = int(numbers[0]) + at_once
        if time.perf_counter() > deadline:
            return math.inf
    return count


def _sizes(stage: Chain) -> list[int]:
    return list(map(bytes_of, stage.sample(WEIGHED)))


def bytes_each(stage: Chain) -> float:
    sizes = _sizes(stage)
    return sum(sizes) / max(len(sizes), 1)


def _times_the_sample(stage: Chain) -> float:
    return max(max(map(records_in, stage.origins)) / WEIGHED, 1)


def elements_in(stage: Chain) -> int:
    """In one pass: about as many, where TensorFlow does not know."""
    known = stage.node.cardinality
    return known if known >= 0 and not stage.has("repeat") else math.ceil(max(map(records_in, stage.origins)))


def cache_bytes(stage: Chain) -> float:
    """Of one pass over it. Infinite where that is not known."""
    sizes = _sizes(stage)
    size: float = sum(sizes)
    if sizes and stage.has("filter"):  # it may let more of the later records through
        size *= max(min(WEIGHED, *map(records_in, stage.origins)) / (len(sizes) * stage.batch_size), 1)
    return size * _times_the_sample(stage) if size else math.inf


def harm_of_caches(old: list[Chain], new: list[Chain]) -> str:
    """For all the datasets of a training, as an edit in a helper reaches each that it makes. Empty for none."""
    size = 0.0
    for before, after in zip(old, new, strict=True):
        if after.reshuffles and not before.reshuffles:
            return "It would shuffle a dataset that is read in order."
        known = {_work_before(cache) for cache in before.stages("cache")}
        for cache in (cache for cache in after.stages("cache") if _work_before(cache) not in known):
            later = [stage for stage in after.stages() if cache in stage.stages()]
            if any(map(may_change, cache.stages())) or cache.has("repeat"):
                return "A dataset would keep random draws in the cache, or would never fill it."
            if cache.reshuffles and (cache.has(*PICKS) or not any(stage.node.reshuffles for stage in later)):
                return "A dataset would have the same order in each epoch."
            if any(stage.name in ("take", "take_while", "zip") for stage in later):
                return "A dataset may read only a part of the cache, which is then thrown away."
            size += cache_bytes(cache)
    return "The caches of all the datasets would not fit in memory." if size > room_for_caches() else ""


def _work_before(cache: Chain) -> int:
    """Tells a cache that stays from one that has moved."""
    return sum(1 for _ in cache.stages("map", "filter", "flat_map", "interleave"))
