"""The first step runs, there is data for the steps, and the steps end."""

import math
from collections.abc import Iterator

from tfdebug.findings import Cause, Property
from tfdebug.runtime.tensorflow import tf
from tfdebug.text import counted, sentence
from tfdebug.tracing.audit.checks.check import Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.model.forward import complaint, forward, is_fitted
from tfdebug.tracing.audit.evidence import data_name
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.source import raised_at
from tfdebug.tracing.training import RefusedByFit


def _argument(tried: Attempt) -> str:
    return "validation_steps" if tried.feed.purpose is Purpose.VALIDATION else "steps_per_epoch"


def _is_endless(tried: Attempt) -> bool:
    repeats = [probe for probe in tried.root.run.repeats if probe.node.size < 0]
    return tried.root.node.cardinality == tf.data.INFINITE_CARDINALITY or bool(repeats)


def _length(tried: Attempt) -> int | None:
    if (known := tried.root.node.cardinality) >= 0:
        return known
    if tried.root.run.repeats:
        length = tried.length_after_repeats(tried.root)
        return None if length is None or math.isinf(length) else int(length)
    return tried.rest.elements if tried.rest and tried.rest.is_finished else tried.root.total


@PipelineCheck(
    "ran_out",
    Property.MODEL,
    "warning",
    why="Keras ends the epoch early, so the model gets fewer steps than its schedule counts on.",
    advice="Repeat the data, or leave out the number of steps.",
    cause=Cause.RAN_OUT,
    needs_epochs=True,
)
def ran_out(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    steps = tried.feed.steps
    if not steps or not is_fitted(tried):
        return
    asked = f"{_argument(tried)} is {steps:,}"
    if _is_endless(tried):
        yield check.held(f"{asked}, and {data_name(tried)} repeats.")
    elif (length := _length(tried)) is None:
        yield check.unchecked(f"{asked}, and the end of {data_name(tried)} was not reached.")
    elif epoch := _short_epoch(tried, steps, length):
        message = (
            f"{asked}, and {data_name(tried)} has {counted(length, 'batch', 'batches')} and does not repeat. "
            f"It runs out in epoch {epoch}, after {counted(length - (epoch - 1) * steps, 'step')}."
        )
        yield check.found(tried.root.call, message, rewrites.inserted_after(tried.root.call, "repeat()"))
    else:
        yield check.held(f"{asked}, and the {length:,} batches of {data_name(tried)} last.")


def _short_epoch(tried: Attempt, steps: int, length: int) -> int | None:
    """Validation starts anew each time. Training goes on where it was, and starts anew only at an end that it knows."""
    epochs = 1 if tried.feed.purpose is Purpose.VALIDATION else tried.training.epochs or 1
    ends_in_step = tried.root.node.cardinality >= 0 and length % steps == 0
    return length // steps + 1 if steps * epochs > length and not ends_in_step else None


@PipelineCheck(
    "endless_epoch",
    Property.MODEL,
    "error",
    why="The first epoch never ends.",
    advice="Give fit the number of steps, or do not repeat the data.",
    cause=Cause.RAN_OUT,
)
def endless_epoch(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    is_from_fit = tried.training.epochs is not None and is_fitted(tried)
    if is_from_fit and not tried.feed.steps and _is_endless(tried):
        repeat = next(iter(tried.root.run.repeats), None)
        message = sentence(f"{data_name(tried)} never ends, and fit has no {_argument(tried)}.")
        yield check.found((repeat or tried.root).call, message, *([rewrites.removed(repeat.call)] if repeat else []))


@PipelineCheck(
    "failing_step",
    Property.MODEL,
    "error",
    why="The script ends here, before it has trained at all.",
    advice="Give the model and the loss the shapes and types that they take.",
    cause=Cause.MODEL_INPUT,
    despite_errors=True,
)
def failing_step(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    """Where the batch alone makes the model or the loss raise, the other checks say why."""
    if isinstance(refusal := tried.error, RefusedByFit):
        yield check.found(refusal.call, f"Keras refuses this data: {complaint(refusal)}", fix=refusal.advice)
    if tried.error or not tried.root.count:
        return
    ran = forward(tried)
    if (error := tried.training.error) and not tried.trained and not (ran.model_error or ran.loss_error):
        message = f"The first training step raises {type(error).__name__}: {complaint(error)}"
        yield check.found(tried.training.call or tried.root.call, message, place=raised_at(error))


CHECKS = (failing_step, ran_out, endless_epoch)
