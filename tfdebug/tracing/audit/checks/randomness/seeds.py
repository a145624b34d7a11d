"""Seeds that give every example, or every epoch, the same draws."""

import ast
import inspect
from collections.abc import Iterator

import numpy as np

from tfdebug.findings import Property
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import CACHES, NodeKind
from tfdebug.tracing.audit.checks.check import Found, Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.randomness.draws import (
    digest,
    draws_of,
    is_trained_on,
    makes_its_own_target,
    makes_up_data,
    maps_of,
    runs_python,
    spread_of,
)
from tfdebug.tracing.audit.checks.randomness.python import frozen_in_loop, reseeded, seeds_set
from tfdebug.tracing.audit.experiments import results, run_maps, samples_of
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.flow import changes_by_itself
from tfdebug.tracing.capture.graphs import carried_from, history, place_of
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.script.seeding import SEEDERS
from tfdebug.tracing.script.source import Place, PythonFile, name_of

NEW_SEED = "tf.random.uniform([2], 0, 2**31 - 1, tf.int32)"
COUNTERS = ("counter", "range", "random")
SHUFFLE_FIRST = "Shuffle before the random step, so that each example meets other draws in each epoch."
NEW_SEEDS = "Zip the examples with Dataset.random(rerandomize_each_iteration=True), or number them after a shuffle."
RUNS = 8
FEW_ELEMENTS = 3


@PipelineCheck(
    "fixed_seed",
    Property.RANDOMNESS,
    "warning",
    why="The model sees one version of each example, as if there were no augmentation.",
    advice="Give each call a new seed, and set a seed for repeatable runs only once, outside the function.",
)
def fixed_seed(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    yield from frozen_in_loop(check, tried)
    for stage in maps_of(tried) if is_trained_on(tried) else ():
        if makes_up_data(stage) and not runs_python(stage):
            continue
        places = [place_of(draw.op) for draw in draws_of(stage) if draw.has_constant_seed]
        if places:
            message = f"The seed is a constant, so {stage.call} makes the same draw for every element in every epoch."
            yield check.found(stage.call, message, _reseeded(places), place=places[0])
        elif runs_python(stage) and (seeds := seeds_set(run_maps([stage], samples_of(stage.inputs[0])))):
            is_meant = len({seed for seed, _ in seeds}) > 1 and (_is_kept_on_purpose(stage) or makes_up_data(stage))
            is_handed_seeds = len({seed for seed, _ in seeds}) > 1 and any(
                seed_varies(tried, stage.inputs[0], index) for index in range(len(stage.inputs[0].parts))
            )
            if not (is_meant or is_handed_seeds or spread_of(stage).unlike):
                message = f"The function sets its seed in every call, so {stage.call} gives an element one result only."
                yield check.found(stage.call, message, _unseeded(seeds[0][1]), place=seeds[0][1])
    for source in tried.probes("from_generator") if is_trained_on(tried) else ():
        seeds = seeds_set(results(source.node.dataset, min(source.count, FEW_ELEMENTS)))
        if len(seeds) >= FEW_ELEMENTS and len({seed for seed, _ in seeds}) == 1 and seeds[0][1]:
            message = f"{source.call} sets one seed again and again, so all of its elements get the same draws."
            yield check.found(source.call, message, _unseeded(seeds[0][1]), place=seeds[0][1])


def _reseeded(places: list[Place | None]) -> Suggestion:
    """Only where there is one call: several may share their seed, to move an image and its mask alike."""
    calls = []
    for place in filter(None, set(places)):
        names = {name_of(node) for node in ast.walk(PythonFile(place.file).tree) if isinstance(node, ast.Call)}
        calls += rewrites.calls_at(place, *(name for name in names if name.startswith("stateless_")))
    advice = "Draw a new seed for each element."
    if len(calls) != 1 or not (
        function := getattr(tf.image, name_of(calls[0].node), getattr(tf.random, name_of(calls[0].node), None))
    ):
        return Suggestion(advice)
    return Suggestion(
        advice, [calls[0].with_argument(list(inspect.signature(function).parameters).index("seed"), "seed", NEW_SEED)]
    )


def _unseeded(place: Place | None) -> Suggestion:
    calls = rewrites.calls_at(place, *(name for _, name in SEEDERS))
    edits = [
        call.with_argument(0, "seed", "None") if name_of(call.node) == "default_rng" else call.replaced("None")
        for call in calls
    ]
    return Suggestion("Do not set a seed inside the function.", edits)


@PipelineCheck(
    "repeated_augmentation",
    Property.RANDOMNESS,
    "warning",
    why="Every epoch repeats the same augmentation.",
    advice=SHUFFLE_FIRST,
    needs_epochs=True,
)
def repeated_augmentation(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    is_judged = is_trained_on(tried) and tried.training.epochs != 1
    if is_judged and not tried.judged.get(fixed_seed):
        yield from reseeded(check, tried)
    for stage in tried.probes(NodeKind.MAP) if is_judged else ():
        draws = [draw for draw in draws_of(stage) if not draw.has_constant_seed]
        if not draws or makes_up_data(stage) or stage.downstream(*CACHES):
            continue
        from_elements = [draw for draw in draws if not draw.has_state]
        if from_elements:
            seeds = {index for draw in from_elements for index in draw.seeded_by}
            varies = {seed_varies(tried, stage.inputs[0], index) for index in seeds}
            if varies == {False} and not _is_kept_on_purpose(stage):
                message = f"Each example brings the same seed to {stage.call} in every epoch."
                yield check.found(stage.call, message, place=place_of(from_elements[0].op), fix=NEW_SEEDS)
        elif not (stage.upstream("repeat") or stage.downstream("repeat")) and _starts_over(stage):
            varies = {_order_varies(tried, stage.inputs[0])}
            if varies == {False}:
                yield _replayed(check, stage, place_of(draws[0].op))
        else:
            continue
        if None in varies and True not in varies:
            yield check.unchecked(f"The draws of {stage.call} hang on the order of two epochs, which is not known.")


def _replayed(check: PipelineCheck, stage: Probe, place: Place | None) -> Found:
    """The threads of a parallel map may take the same draws in another order."""
    message = (
        f"With a global seed or one of its own, {stage.call} draws the same numbers in every epoch, "
        "and the examples reach it in the same order."
    )
    shuffles = stage.downstream("shuffle")
    can_move = shuffles and not any(each.kind is NodeKind.BATCH for each in shuffles[0].upstream())
    edits = rewrites.moved(shuffles[0].call, stage.call) if can_move else []
    if stage.node.parallel_calls:
        message += " Only the race between its threads varies what an example gets."
        return check.found(stage.call, message, edits, place=place, severity="info")
    return check.found(stage.call, message, edits, place=place)


def _starts_over(stage: Probe) -> bool:
    """TensorFlow makes a map's random ops anew for each epoch, so those with a seed begin their series again."""
    if not all(
        "seed2" in draw.op.node_def.attr and draw.op.get_attr("seed2") | draw.op.get_attr("seed")
        for draw in draws_of(stage)
    ):
        return False
    elements = samples_of(stage.inputs[0])[:1]
    first, second = ([digest(result) for result in run_maps([stage], elements, RUNS)] for _ in range(2))
    return first == second and any(result != first[0] for result in first)


def _order_varies(tried: Attempt, probe: Probe) -> bool | None:
    epochs = tried.epochs_at(probe)
    if len(epochs) < 2 or not all(epochs[0].origins):
        return None
    both = min(len(epoch.origins) for epoch in epochs)
    return not np.array_equal(epochs[0].origins[:both], epochs[1].origins[:both])


def seed_varies(tried: Attempt, probe: Probe, index: int) -> bool | None:
    """Whether this part has another value for one example in the next epoch."""
    if probe.kind is NodeKind.MAP and any(
        changes_by_itself(use.op) for use in history(probe, index) if use.probe is probe
    ):
        return True
    if probe.node.name == "random":
        first, second = (next(iter(probe.node.dataset)) for _ in range(2))
        return bool(first != second)
    earlier = carried_from(probe, index)
    answers = {seed_varies(tried, *each) for each in earlier}
    examples = [source for source in probe.inputs if not _is_counter(source)]
    is_counted = not earlier if probe.node.name == "enumerate" else any(_is_counter(source) for source, _ in earlier)
    if is_counted and examples and True not in answers:
        answers = {bool(probe.upstream("repeat")) or _order_varies(tried, examples[0])}
    elif not earlier and (
        probe.node.name == "from_generator"
        or (probe.inputs and probe.kind is not NodeKind.READER and probe.kind is not NodeKind.MAP)
    ):
        return None
    return True if True in answers else None if None in answers else False


def _is_counter(probe: Probe) -> bool:
    return (
        all(each.node.name in COUNTERS for each in probe.upstream() if not each.inputs) and probe.node.cardinality < 0
    )


def _is_kept_on_purpose(stage: Probe) -> bool:
    """Noise that is fixed for each example, beside the clean image as the target."""
    return bool(stage.downstream(*CACHES)) or makes_its_own_target(stage)
