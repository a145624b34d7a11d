"""Inputs against the model's own first layers, which are run to see what they make of them."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfdebug.findings import Cause, Exhibit, Property
from tfdebug.runtime.tensorflow import tf
from tfdebug.text import listed, sentence, shape_text, share
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.check import Found, Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.model.forward import complaint, forward, numbers
from tfdebug.tracing.audit.checks.model.watching import Forward, Visit, learns
from tfdebug.tracing.audit.checks.structure import earlier_batch
from tfdebug.tracing.audit.checks.values.course import course, lineage
from tfdebug.tracing.audit.checks.values.grids import Grid, images
from tfdebug.tracing.audit.checks.values.pixels import STANDARD, first_damage
from tfdebug.tracing.audit.checks.values.steps import Look
from tfdebug.tracing.audit.evidence import column_of, data_name, origins_of, span_text
from tfdebug.tracing.audit.records import located
from tfdebug.tracing.audit.roles import Role, Side, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.fixes import rewrites, scalings

SATURATED = 20
"""Logits this far apart, before any training, leave no gradient for the unlikely class."""
CENTRED = "about -1 to 1"
BACKBONES = {
    r"mobilenet|xception|inception|resnet\d+v2|nasnet|densenet|efficientnetv2": CENTRED,
    r"conv_dw_1$|block_1_expand$|block1_conv1_bn$|mixed(0|_5b)$|conv2_block1_(preact_bn|concat)$|stem_conv1$": CENTRED,
    r"resnet\d+$|vgg1\d$|conv2_block1_add$|block5_pool$": "0 to 255, less each channel's mean",
}
"""What the weights of keras.applications were trained on, by the name of the model or of a layer that only it has."""


@PipelineCheck(
    "model_input",
    Property.MODEL,
    "error",
    why="The first training step raises this error.",
    advice="Give the pipeline and the model's Input the same shape and type, and batch the data once.",
    cause=Cause.MODEL_INPUT,
)
def model_input(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    ran = forward(tried)
    inputs = roles(tried, Side.INPUT)
    given = listed([f"{role.part.dtype} {shape_text(role.part.shapes[0])}" for role in inputs] or ["nothing"])
    if ran.gap:
        yield check.unchecked(ran.gap)
    elif not ran.model_error:
        yield check.held(f"The model takes {given} from {data_name(tried)}.")
    elif any(map(earlier_batch, tried.probes(NodeKind.BATCH))) or any(
        _outside_vocabulary(tried, role) for role in inputs
    ):
        yield check.unchecked("The model cannot be run until the other fault is mended.")
    else:
        stages = lineage(tried.root, inputs[0].index) if inputs else [(tried.root, 0)]
        last = tried.root.parts[stages[-1][1]].shapes[0][1:]
        shaped = [stage for stage, own in stages if stage.count and stage.parts[own].shapes[0][-len(last) :] == last]
        lacks_batch = not tried.root.is_batched and tried.feed.has_stages
        probe = shaped[0] if shaped and not lacks_batch else tried.root
        message = f"The model cannot take {given} from {data_name(tried)}: {complaint(ran.model_error)}"
        fixes = [rewrites.inserted_after(tried.root.call, "batch(32)")] if lacks_batch else []
        yield check.found(probe.call, message, *fixes)


@PipelineCheck(
    "model_range",
    Property.MODEL,
    "warning",
    why="The layers that learn get values of a size that they cannot learn from, or were not trained on.",
    advice="Scale once: in the pipeline or in the model.",
    cause=Cause.MODEL_INPUT,
)
def model_range(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    """Validation data is held against the training data instead, under `values`."""
    ran = forward(tried)
    grids = [grid for grid in images(tried) if grid.role.side is Side.INPUT]
    learner = next((visit for visit in ran.visits if learns(visit.layer)), None)
    if tried.trained or ran.model_error or not learner or len(roles(tried, Side.INPUT)) != 1 or not grids:
        return
    grid = grids[0]
    given = Look([numbers(ran.tensors[grid.role.index])], tried.is_batched)
    whole = [
        visit for visit in ran.visits[: ran.visits.index(learner) + 1] if visit.given.shape.rank == len(given.shape)
    ]
    got = Look([numbers((whole or [learner])[-1].given)], tried.is_batched)  # before any Flatten or pooling
    if first_damage(grid) or not given.contrast or not got.is_finite or not got.is_grid:
        return
    before = [type(visit.layer).__name__ for visit in ran.visits[: ran.visits.index(learner)]]
    after = f" After the model's own {listed(list(dict.fromkeys(before)))}," if before else ""
    ranges = f"{grid.subject} of {data_name(tried)} is {span_text(grid.role.part.low, grid.role.part.high)}."
    ranges += f"{after or ' So'} its first {type(learner.layer).__name__} gets {got}."
    yield _judged(check, tried, grid, (given, got), learner, ranges) or check.held(ranges)


def _judged(
    check: PipelineCheck, tried: Attempt, grid: Grid, looks: tuple[Look, Look], learner: Visit, ranges: str
) -> Found | None:
    given, got = looks
    part = grid.role.part
    size = max(part.high, -part.low)
    gain = got.contrast / given.contrast
    scaled = [step for step in course(tried.root, grid.role.index) if step.factor < 0.01]
    call = (scaled[-1].probe if scaled else lineage(tried.root, grid.role.index)[0][0]).call
    fields: dict[str, Any] = {"place": scaled[-1].place if scaled else None, "exhibits": [Exhibit(grid.role.rows[0])]}
    is_flat = gain * (part.high - part.low) < 0.05 or got.size > 10 * max(got.contrast, 1)
    is_image = grid.role.rows[0].ndim == 3 or size in (1, 255)  # and not the window of a series
    is_drowned = given.channels == 3 and min(given.size / given.contrast, got.size / max(got.contrast, 1e-9)) > 50
    is_scaled_inside = is_image and size <= 300 and gain < 0.05
    if shifting := next(filter(_shifts_out_of_range, forward(tried).visits), None):
        message = f"{ranges} Its {type(shifting.layer).__name__} shifts scaled pixels as if they were 0 to 255."
        return check.found(call, message, fix="Give that layer the value_range that it gets.", **fields)
    if is_drowned or (is_flat and (is_scaled_inside or (size <= STANDARD and (is_image or gain < 0.05)))):
        words = "It is scaled twice." if gain < 0.05 else "It is all but flat."
        return check.found(call, f"{ranges} {words}", *scalings.without_one(step.place for step in scaled), **fields)
    if size > 64 and gain > 1.5:
        return check.found(call, f"{ranges} The model expects pixels that are scaled already.", **fields)
    if clipping := next(filter(_clips_at_zero, forward(tried).visits), None):
        message = f"{ranges} Its {type(clipping.layer).__name__} clips every value below 0."
        return check.found(call, message, fix="Give that layer the value_range that it gets.", **fields)
    is_raw = is_image and got.size > 64 and got.low >= 0 and part.high <= 300
    if (backbone := _backbone(learner)) and (got.size > 64 if backbone[1] is CENTRED else got.size <= STANDARD):
        model, expected = backbone
        message = f"{ranges} The backbone in {model.name} was made for {expected}."
        fields |= {"severity": "warning" if is_raw or _is_trained(model, learner) else "info"}
        return check.found(call, message, fix="Apply the backbone's preprocess_input to 0 to 255.", **fields)
    if not is_raw or "Normalization" in type(learner.layer).__name__ or any(map(_is_unadapted, forward(tried).visits)):
        return None
    layers = tried.training.model._flatten_layers()
    is_evened_out = any("BatchNormalization" in type(layer).__name__ and layer.trainable for layer in layers)
    spread = 0 if is_evened_out else _logit_spread(forward(tried))
    effect = f" Before any training, the logits are {spread:.0f} apart." if spread > SATURATED else ""
    fields |= {"severity": "warning" if effect else "info", "fix": "Divide by 255, or begin with a Rescaling layer."}
    return check.found(call, f"{ranges} Nothing scales it.{effect}", **fields)


def _clips_at_zero(visit: Visit) -> bool:
    """Keras's augmentation layers clip to their `value_range`, which is 0 to 255 unless they are told."""
    if not hasattr(visit.layer, "value_range") or not tf.is_tensor(visit.result):
        return False
    return bool(np.mean(numbers(visit.given) < 0) > 0.25 and numbers(visit.result).min() == 0)


def _shifts_out_of_range(visit: Visit) -> bool:
    """An image is moved far up, or so far down that it is clipped to black."""
    if max(getattr(visit.layer, "value_range", None) or [0]) <= STANDARD or not tf.is_tensor(visit.result):
        return False
    given, result = (Look([numbers(each)], is_batched=True) for each in (visit.given, visit.result))
    pairs = zip(given.examples, result.examples, strict=False)
    return given.size <= STANDARD and any(new.min() > old.max() or np.ptp(old) > np.ptp(new) == 0 for old, new in pairs)


def _backbone(learner: Visit) -> tuple[Any, str] | None:
    """The model around the first layer that learns, and what it expects. `Model(base.input, ...)` keeps only layers."""
    for model in reversed(learner.models):
        names = [each.name.lower() for each in (model, *model.layers) if each is model or not hasattr(each, "layers")]
        for pattern, expected in BACKBONES.items():
            if any(re.match(pattern, name) for name in names):
                return model, expected
    return None


def _is_trained(backbone: Any, learner: Visit) -> bool:
    """It is frozen, or its biases and means are no longer the zeros that they begin as."""
    starts_at_zero = [weight for weight in backbone.weights if re.search("bias|moving_mean", weight.name)]
    return not learner.layer.trainable or any(np.any(weight.numpy()) for weight in starts_at_zero[:4])


def _logit_spread(ran: Forward) -> float:
    spreads = [0.0]
    for score in (score for score in ran.scores if "crossentropy" in score.function):
        logits = numbers(getattr(score.output, "_keras_logits", score.output))
        spreads.append(float(np.ptp(logits, axis=-1).max() if logits.shape[-1] > 1 else np.abs(logits).max()))
    return max(spreads)


@PipelineCheck(
    "not_adapted",
    Property.MODEL,
    "warning",
    why="Until it is adapted, the layer passes its input on as it is.",
    advice="Call the layer's adapt on the training inputs before fit, or give it a mean and a variance.",
    cause=Cause.MODEL_INPUT,
)
def not_adapted(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    """On values that are small already it does no harm, as in an EfficientNet without weights."""
    for visit in filter(_is_unadapted, () if tried.trained else forward(tried).visits):
        message = (
            f"The model's Normalization was never adapted, so it leaves its input at {Look([numbers(visit.given)])}."
        )
        learners = [type(each.layer).__name__ for each in forward(tried).visits if learns(each.layer)]
        is_made_up_for = "BatchNormalization" in learners[:2]
        call = tried.training.call or tried.root.call
        yield check.found(call, message, severity="info" if is_made_up_for else "warning")
        return


def _is_unadapted(visit: Visit) -> bool:
    if type(visit.layer).__name__ != "Normalization" or visit.result is None:
        return False
    given = numbers(visit.given)
    return bool(np.abs(given).max(initial=0) > STANDARD) and np.array_equal(given, numbers(visit.result))


@PipelineCheck(
    "outside_vocabulary",
    Property.MODEL,
    "error",
    why="On a CPU the step raises an error. On a GPU these ids silently get a vector of zeros.",
    advice="Give the Embedding an input_dim above the largest id.",
    cause=Cause.MODEL_INPUT,
    needs_epochs=True,
)
def outside_vocabulary(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    for role in roles(tried, Side.INPUT):
        if size := _outside_vocabulary(tried, role):
            column = column_of(tried, role)
            is_wrong = column.high >= size if column else np.zeros(0, bool)
            highest = max(role.part.high, np.nanmax(column.high) if column else 0)
            message = f"the model's Embedding has {size:,} rows, and {data_name(tried)} has ids up to {highest:,.0f}"
            if is_wrong.any():
                message += f": {share(int(is_wrong.sum()), len(is_wrong), 'example', 'have')} one that is too large"
            call = lineage(tried.root, role.index)[0][0].call
            count = max(int(is_wrong.sum()), 1)
            yield check.found(
                call, sentence(f"{message}."), count=count, locations=located(origins_of(tried, is_wrong))
            )


def _outside_vocabulary(tried: Attempt, role: Role) -> int:
    """The size of an Embedding that gets this component as it is, and is too small for it. Else 0."""
    ran = forward(tried)
    column = column_of(tried, role)
    for visit in ran.visits:
        if type(visit.layer).__name__ == "Embedding" and role.part.dtype != "string":
            is_too_small = role.part.high >= visit.layer.input_dim or (
                column and (column.high >= visit.layer.input_dim).any()
            )
            if is_too_small and np.array_equal(numbers(visit.given).ravel(), numbers(ran.tensors[role.index]).ravel()):
                return int(visit.layer.input_dim)
    return 0


CHECKS = (model_input, model_range, not_adapted, outside_vocabulary)
