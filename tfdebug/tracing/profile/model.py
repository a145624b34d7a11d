"""A training step, on copies of the model's weights and with an optimizer of its own."""

import statistics
import time
from typing import Any

import keras
from keras.src.trainers.compile_utils import CompileLoss

from tfdebug.errors import TfdebugError
from tfdebug.passes.executor import cores
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.audit.checks.model.forward import _stand_in, complaint
from tfdebug.tracing.audit.roles import has_own_step
from tfdebug.tracing.profile.report import ModelStep, Rate
from tfdebug.tracing.profile.samples import Chain, rows_of
from tfdebug.tracing.profile.timing import TrainStep
from tfdebug.tracing.training import Training

FEWEST_STEPS = 3


class UntimedError(TfdebugError):
    """Why the model's step cannot be timed."""


def timed_step(training: Training, dataset: Any, seconds: float) -> tuple[TrainStep, ModelStep]:
    """The step, and what it takes on the first batch once it is compiled."""
    if not isinstance(training.model, keras.Model) or training.loss is None or has_own_step(training.model):
        raise UntimedError("Only a model of Keras 3 with a loss, and no train_step of its own, can be run on a copy.")
    batch = next(iter(dataset))
    try:
        step = _step(training, batch)
        step(batch)
    except Exception as error:  # the model is the user's code
        raise UntimedError(f"Its copy could not take a step: {complaint(error)}") from error
    times: list[float] = []
    cpu_began = time.process_time()
    while len(times) < FEWEST_STEPS or sum(times) < seconds:
        began = time.perf_counter()
        step(batch)
        times.append(time.perf_counter() - began)
    device = "GPU" if tf.config.list_logical_devices("GPU") else "CPU"
    used = (time.process_time() - cpu_began) / sum(times)
    return step, ModelStep(device, statistics.median(times) / rows_of(batch), used)


def waiting_share(model: ModelStep, rate: Rate, pipeline: Chain) -> float:
    """Of training, from the two times. Where they overlap, the input and the step still share the cores."""
    making = 1 / rate.examples_per_second
    stepping = model.seconds_per_example
    options = pipeline.dataset.options()
    is_injected = False not in (options.autotune.enabled, options.experimental_optimization.inject_prefetch)
    if not is_injected and not pipeline.has("prefetch"):
        return making / (making + stepping)
    return 1 - stepping / max(making, stepping, (making * rate.cores + stepping * model.cores) / cores())


def _step(training: Training, batch: Any) -> TrainStep:
    model = training.model
    if not model.built:
        model = _stand_in(model)
        model(keras.utils.unpack_x_y_sample_weight(batch)[0])
    weights = [keras.Variable(each.value, dtype=each.dtype) for each in model.trainable_variables]
    others = [tf.identity(each.value) for each in model.non_trainable_variables]
    names = None if isinstance(model, keras.Sequential) else getattr(model, "output_names", None)
    loss_of = CompileLoss(training.loss, output_names=names)
    optimizer = _optimizer_like(getattr(model, "optimizer", None))
    optimizer.build(weights)
    mode = {"training": True} if model._call_has_training_arg else {}

    def step(element: Any) -> Any:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(element)
        values = [tf.convert_to_tensor(each.value) for each in weights]
        with tf.GradientTape() as tape:
            tape.watch(values)
            outputs, _ = model.stateless_call(values, others, x, **mode)
            loss = loss_of(y, outputs, sample_weight)
        for gradient, weight in zip(tape.gradient(loss, values), weights, strict=True):
            if gradient is not None:
                optimizer.update_step(gradient, weight, optimizer.learning_rate)
        return loss

    is_jitted = getattr(model, "jit_compile", False) is True
    compiled = tf.function(step, jit_compile=is_jitted, reduce_retracing=True, autograph=False)
    return lambda element: compiled(element).numpy()  # which waits for the device


def _optimizer_like(optimizer: Any) -> Any:
    """Plain descent for a loop, whose optimizer is not known."""
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    return type(optimizer)(learning_rate=0.0) if optimizer else keras.optimizers.SGD(0.0)
