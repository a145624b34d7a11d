"""Work that can go on at the same time: parallel maps, parallel reads and prefetching."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from tfdebug.passes.executor import cores
from tfdebug.text import listed
from tfdebug.tracing.adapter.nodes import NodeKind, node_of
from tfdebug.tracing.adapter.speed import is_parallel
from tfdebug.tracing.profile.effects import is_stateless, op_names, python_functions, why_serial
from tfdebug.tracing.profile.plans import Aim, CallPlan, PlanStep, Tweak

BLIND_TO_ORDER = (
    *("map", "filter", "shuffle", "repeat", "cache", "prefetch", "with_options", "ignore_errors"),
    *("batch", "padded_batch", "ragged_batch"),
)


def parallel_maps(plan: CallPlan) -> Iterator[Tweak]:
    """Python functions are tried apart, as they may only take turns at the GIL."""
    maps = [step for step in _editable(plan) if step.name == "map" and may_run_in_parallel(step)]
    python = [step for step in maps if list(python_functions(step.written))]
    graphs = [step for step in maps if step not in python]
    for steps in ([step for step in graphs if not is_stateless(step.written)] or graphs, python):
        edited = plan
        for step in steps:
            edited = edited.replacing(step, in_parallel(step, 1))
        if steps:
            yield Tweak(f"Run {listed(list(map(str, steps)), 5)} in parallel", edited)


def may_run_in_parallel(step: PlanStep) -> bool:
    node = step.written.node
    is_open = not step.argument(3, "synchronous") and step.argument(1, "num_parallel_calls") != step.place.autotune
    return is_open and (node.parallel_calls or 1) < cores() and not why_serial(step.written)


def in_parallel(step: PlanStep, position: int) -> PlanStep:
    return step.with_argument(position, "num_parallel_calls", step.place.autotune)


def _editable(plan: CallPlan) -> list[PlanStep]:
    return [step for step in (*plan.branches, *plan.trunk) if step.site and keeps_its_order(plan, step)]


def keeps_its_order(plan: CallPlan, step: PlanStep) -> bool:
    """Or need not. Where any order is allowed, parallel calls would part the pairs of a `zip`, or mix up a split."""
    options = next(each for each in reversed(plan.trunk) if each.stage).written.dataset.options()
    asked = step.argument(2 if step.name == "map" else 4, "deterministic")
    is_loose = options.deterministic is False or asked not in ("", "True", "None")
    return not is_loose or _is_blind_to_order(plan, step)


def _is_blind_to_order(plan: CallPlan, step: PlanStep) -> bool:
    """No later step picks or pairs by place."""
    return step in plan.trunk and all(each.name in BLIND_TO_ORDER for each in plan.later(step))


def parallel_reads(plan: CallPlan) -> Iterator[Tweak]:
    for step in _editable(plan):
        node = step.written.node
        is_serial = node.name == step.name and node.kind in (NodeKind.READER, NodeKind.EXPAND) and not is_parallel(node)
        if is_serial and (edited := _reading_in_parallel(step, _may_reorder(plan, step))) and edited.code != step.code:
            yield Tweak(f"Let {step} read several files at once", plan.replacing(step, edited), aim=Aim.READING)


def _reading_in_parallel(step: PlanStep, may_reorder: bool) -> PlanStep | None:
    stage = step.written
    if stage.node.kind is NodeKind.READER:
        is_useful = may_reorder and node_of(stage.node.inputs[0]).cardinality != 1
        return step.with_argument(3, "num_parallel_reads", step.place.autotune) if is_useful else None
    if why_serial(stage):
        return None
    if step.name == "flat_map":
        reads = any(
            name.startswith(("TFRecord", "TextLine", "CSV", "FixedLength", "ReadFile")) for name in op_names(stage)
        )
        edited = replace(step, code=step.code.replace("flat_map", "interleave", 1))
        return in_parallel(edited, 3) if reads and may_reorder else None
    cycle = step.argument(1, "cycle_length")
    if may_reorder and cycle == "1":
        step = step.with_argument(1, "cycle_length", step.place.autotune)
    elif not may_reorder and not cycle:  # with parallel calls the default is another, and so is the order
        step = step.with_argument(1, "cycle_length", str(cores()))
    return in_parallel(step, 3)


def _may_reorder(plan: CallPlan, step: PlanStep) -> bool:
    """Not where the same code may make a dataset whose order matters."""
    if not _is_blind_to_order(plan, step):
        return False
    later = plan.later(step)
    is_shuffled = any(each.name == "shuffle" and each.site and each.site.block == step.place.block for each in later)
    scope = step.place.scope
    is_shared = not isinstance(scope, ast.Module) and bool(ast.unparse(scope.args))  # type: ignore[attr-defined]
    return is_shuffled or (plan.is_for_training and not is_shared)


def prefetching(plan: CallPlan) -> Iterator[Tweak]:
    last = next(step for step in reversed(plan.trunk) if step.name not in ("repeat", "take", "with_options"))
    sites = [step.site for step in plan.trunk if step.site]
    if sites and last.name != "prefetch" and not (last.stage and last.stage.name == "prefetch"):
        edited = replace(plan, trunk=(*plan.trunk, PlanStep(f"prefetch({sites[-1].autotune})")))
        yield Tweak("Prefetch, so that the next batch is made during the step", edited, aim=Aim.OVERLAP)
