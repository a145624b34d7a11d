"""Where a cache may stand, and what a shuffle buffer should hold."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tfdebug.text import listed, size_text
from tfdebug.tracing.adapter.nodes import CACHES, PICKS, NodeKind
from tfdebug.tracing.profile.edits.batching import in_place, is_row_by_row
from tfdebug.tracing.profile.edits.splitting import halved
from tfdebug.tracing.profile.effects import may_change, python_functions, why_serial
from tfdebug.tracing.profile.memory import bytes_each, cache_bytes, elements_in, room_for_caches
from tfdebug.tracing.profile.placing import LOADERS_ATTRIBUTES
from tfdebug.tracing.profile.plans import Aim, CallPlan, PlanStep, Tweak
from tfdebug.tracing.profile.sameness import Reference
from tfdebug.tracing.profile.samples import Chain

CROSSED = ("shuffle", "repeat")
"""A map or a filter can go in front of these, so that a cache after it leaves them live."""
NO_WORK = ("prefetch", "with_options", *CACHES)
RUN_TWICE = 64
KEYWORD_ONLY = 99
"""As a position, for an argument whose place differs from one loader to the next."""
GROWTH = 2
"""Of an element in a map, from which on the buffer is better filled before it."""


def caching(plan: CallPlan) -> Iterator[Tweak]:
    """At the last stage that gives the same in each epoch and fits in memory."""
    caches = [step for step in plan.trunk if step.name in CACHES]
    if not all(map(_may_move, caches)) or plan.trunk[0].written.has(*CACHES):
        return
    if halves := halved(plan):
        proposals = _cached(halves.plan, halves.remark)
        yield from (each for each in proposals if any(step.name == "cache" for step in each.plan.later(halves.fixed)))
    if (unmoved := _with_maps_in_place(plan)) and any(step.name == "shuffle" for step in plan.trunk):
        yield from _cached(unmoved, ", which gets batches of its own")
    yield from _cached(plan, "")


def _may_move(cache: PlanStep) -> bool:
    """One that is the user's, in memory, and not there to hold an order still."""
    return bool(cache.site) and not cache.written.node.path and not cache.written.reshuffles


def _with_maps_in_place(plan: CallPlan) -> CallPlan | None:
    """Maps that went behind the batch come back in front of the shuffle, where their results can be kept."""
    moved = [step for step in plan.trunk if step.is_batchwise and not step.before]
    others = [step for step in plan.trunk if step not in moved]
    place = next((place for place, step in enumerate(others) if step.name in (*CROSSED, "batch")), None)
    if not moved or place is None:
        return None
    own = [replace(step, before=in_place(step).before * (step is moved[0])) for step in moved]
    own[-1] = replace(own[-1], after=in_place(own[-1]).after)
    is_one_block = len({step.place.block for step in moved}) == 1
    return replace(plan, trunk=(*others[:place], *own, *others[place:])) if is_one_block else None


def _cached(plan: CallPlan, remark: str) -> Iterator[Tweak]:
    for kept, crossed, rest in reversed(list(_splits(plan.trunk))):
        stage = kept[-1].written
        is_cached = any(step.name in CACHES for step in plan.later(kept[-1]))
        if is_cached or not _does_work(kept):
            return
        if (size := cache_bytes(stage)) <= room_for_caches() and _is_seen_to_repeat(stage):
            kept = [step for step in kept if step.name not in CACHES]
            if trunk := _with_cache(plan, kept, [*crossed, *rest]):
                before = itertools.takewhile(lambda step: step.stage or step.name != "cache", trunk)
                edit = f"Cache about {size_text(size)} after {[step for step in before if step.stage][-1]}{remark}"
                yield Tweak(edit, replace(plan, trunk=tuple(trunk)), aim=Aim.ALL_EPOCHS)
            return


def _is_seen_to_repeat(stage: Chain) -> bool:
    """Python code may draw in ways that its source does not show."""
    is_python = any(list(python_functions(each)) for each in stage.stages())
    return not is_python or all(Reference(stage, RUN_TWICE).steady)


def _does_work(steps: Sequence[PlanStep]) -> bool:
    """Slices of arrays are in memory already."""
    return any(
        step.written.has(NodeKind.MAP, NodeKind.READER, NodeKind.EXPAND, "from_generator")
        for step in steps
        if step.stage
    )


def _splits(trunk: Sequence[PlanStep]) -> Iterator[tuple[list[PlanStep], list[PlanStep], Sequence[PlanStep]]]:
    """For each place of a cache: the steps before it, those that must move behind it, and the rest."""
    kept: list[PlanStep] = []
    crossed: list[PlanStep] = []
    for place, step in enumerate(trunk):
        if not step.stage or any(map(may_change, step.stage.stages())):
            return
        is_live = step.name in CROSSED and (step.name == "repeat" or step.stage.node.reshuffles)
        if is_live and place:
            crossed.append(step)
            continue
        is_elementwise = step.name in ("map", "filter", *NO_WORK)
        reads_files = step.stage.is_origin and all(each.name == "shuffle" for each in crossed)
        if reads_files:  # only the order of the files is frozen, which a shuffle after the cache makes up for
            kept += crossed
            crossed = []
        elif not is_elementwise and (crossed or (kept and step.stage.reshuffles)):
            return
        kept.append(step)
        if step.name not in NO_WORK and (not step.before or step.after):
            yield list(kept), list(crossed), trunk[place + 1 :]


def _with_cache(plan: CallPlan, kept: list[PlanStep], rest: list[PlanStep]) -> list[PlanStep] | None:
    """An order that the cache freezes is shuffled in full after it, which takes no more memory."""
    frozen = [
        step for step in kept if any(s.node.reshuffles and s.call is step.written.call for s in step.written.stages())
    ]
    if not frozen and not kept[0].written.reshuffles:
        return [*kept, PlanStep("cache()"), *rest]
    if kept[-1].written.has(*PICKS, "repeat"):
        return None
    stage = kept[-1].written
    count = str(elements_in(stage) * stage.batch_size)
    following = next(itertools.dropwhile(lambda step: step.name in ("repeat", *NO_WORK), rest), None)
    if following and following.name == "shuffle" and following.site and not stage.is_batched:
        is_full = not 0 <= following.written.node.size < int(count)
        full = following if is_full else following.with_argument(0, "buffer_size", count)
        return [*kept, PlanStep("cache()"), *(full if step is following else step for step in rest)]
    if not all(map(_always_shuffles, frozen)):
        return None
    seeds = [f", seed={seed}" for step in frozen if (seed := step.argument(KEYWORD_ONLY, "seed"))]
    holding = [PlanStep("cache()"), PlanStep(f"shuffle({count}{''.join(seeds[:1])})")]
    return _rebatched(plan, kept, holding, rest) if stage.is_batched else [*kept, *holding, *rest]


def _always_shuffles(step: PlanStep) -> bool:
    """Else the same code may make a dataset whose order matters."""
    if not step.site:
        return False
    asked = next((each.value for each in step.node.keywords if each.arg in ("shuffle", "shuffle_files", None)), None)
    return step.name != "shuffle" and (asked is None or getattr(asked, "value", None) is True)


def _rebatched(
    plan: CallPlan, kept: list[PlanStep], holding: list[PlanStep], rest: list[PlanStep]
) -> list[PlanStep] | None:
    """A Keras loader's batches are taken apart, or each epoch would have the same ones."""
    loader = kept[0]
    if not re.fullmatch(r"\w+_dataset_from_directory", loader.name):
        return None
    size = loader.argument(KEYWORD_ONLY, "batch_size") or str(loader.written.batch_size)
    following = plan.trunk[1].site if len(plan.trunk) > 1 else None
    is_private = loader.place.feeds_only(following) if following else not plan.handover
    if is_private and not any(name in loader.place.source.code for name in LOADERS_ATTRIBUTES) and len(kept) == 1:
        return [loader.with_argument(KEYWORD_ONLY, "batch_size", "None"), *holding, PlanStep(f"batch({size})"), *rest]
    given = following or plan.handover
    name = given.source.text(given.receiver) if given else ""
    if not given or not name.isidentifier() or not given.tf:
        return None
    length = PlanStep(f"apply({given.tf}.data.experimental.assert_cardinality(len({name})))")
    held = 2 if len(kept) > 1 and kept[1].name == "map" and is_row_by_row(kept[1].written) else 1
    return [*kept[:held], PlanStep("unbatch()"), *holding, PlanStep(f"batch({size})"), length, *kept[held:], *rest]


def shuffling_first(plan: CallPlan) -> Iterator[Tweak]:
    """Before the maps that make an element larger, so that the buffer fills sooner and holds less."""
    for place, shuffle in enumerate(plan.trunk):
        earlier = reversed(plan.trunk[:place])
        maps = list(
            itertools.takewhile(lambda step: step.name == "map" and step.site and not step.is_batchwise, earlier)
        )[::-1]
        if shuffle.name == "shuffle" and shuffle.site and maps and not any(why_serial(step.written) for step in maps):
            small, large = bytes_each(maps[0].written.inputs[0]), bytes_each(maps[-1].written)
            if large >= GROWTH * small:
                trunk = (*plan.trunk[: place - len(maps)], shuffle, *maps, *plan.trunk[place + 1 :])
                sizes = f"{size_text(small)} an element, not {size_text(large)}"
                edit = f"Shuffle before {listed(list(map(str, maps)))}: {sizes}"
                yield Tweak(edit, replace(plan, trunk=trunk), aim=Aim.FIRST_BATCH)
