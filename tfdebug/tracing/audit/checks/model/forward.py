"""One batch through the model and the loss. The model is the user's own, and is the same afterwards."""

import copy
import importlib
import math
import re
import sys
import warnings
from typing import Any, NamedTuple

import keras
import numpy as np
from keras.src.trainers.compile_utils import CompileLoss

from tfdebug.results import Array
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.elements import declared
from tfdebug.tracing.audit.checks.model.watching import Forward, watched
from tfdebug.tracing.audit.evidence import once
from tfdebug.tracing.audit.roles import has_own_step
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.parts import ElementPart
from tfdebug.tracing.capture.probes import Item
from tfdebug.tracing.report import Purpose

ROWS = 4
FEWEST_ROWS = 2
"""One row would hide a loss that broadcasts over the batch."""
LARGE = 50_000
"""The values of an example from which on the fewest rows are run: a model holds all of its activations at once."""
SAME_RANGE = 0.05
NO_MODEL = "There is no model to check against. Trace the script that calls fit, or give tfdebug.trace a model=."
ONLY_FIRST_STEP = "The loop does not give the model its elements as they are, so only the first step was checked."
CONTAINERS = (list, tuple, dict, set)
BOUND = ("build", "quantize")
"""Each layer gets its own wrappers of these."""


class BatchRun(NamedTuple):
    model: Any
    loss: Any
    purpose: Purpose
    parts: list[ElementPart]
    ran: Forward

    def stands_for(self, tried: Attempt) -> bool:
        """It went well, and this data is of the same shapes, dtypes and ranges."""
        is_same_model = self.model is tried.training.model and self.loss is tried.training.loss
        is_same_use = self.purpose is tried.feed.purpose and len(self.parts) == len(tried.root.parts)
        return is_same_model and is_same_use and all(map(_are_alike, self.parts, tried.root.parts))


def _are_alike(old: ElementPart, new: ElementPart) -> bool:
    if (old.path, old.dtype, old.shapes[:1], old.non_finite) != (new.path, new.dtype, new.shapes[:1], new.non_finite):
        return False
    slack = SAME_RANGE * (old.high - old.low) if old.is_image and old.low < old.high else 0
    return bool(np.allclose((old.low, old.high), (new.low, new.high), rtol=0, atol=slack))


def is_fitted(tried: Attempt) -> bool:
    """Keras takes the elements apart and counts the steps, not a loop of the user's."""
    call = tried.training.call
    return call is None or call.name.startswith("fit")


def steps_on_real_shapes(model: Any) -> bool:
    """`fit` builds the step from a real batch. Older releases, and several steps at once, go by the static shapes."""
    if not model.compiled:
        return False
    ranks = []

    class Listener(keras.Model):  # type: ignore[misc]
        def test_step(self, data: Any) -> dict[str, Any]:
            ranks.append(data.shape.rank)
            return {"zero": tf.constant(0.0)}

    listener = Listener()
    listener.compile(None, run_eagerly=model.run_eagerly, steps_per_execution=model.steps_per_execution)
    listener.make_test_function()
    listener.test_function(iter(declared(tf.data.Dataset.range(2), tf.TensorSpec(None, tf.int64))))
    return None not in ranks


@once
def forward(tried: Attempt) -> Forward:
    model = tried.training.model
    if model is None:
        return Forward(ONLY_FIRST_STEP if tried.training.first_step else NO_MODEL)
    if not isinstance(model, _library(model).Model):
        return Forward("Only a Keras model can be run without changing it.")
    if _library(model) is not keras and (not model.built or model.stateful):
        return Forward("A model of Keras 2 that is stateful or not yet built cannot be run without changing it.")
    if has_own_step(model):
        return Forward("The model has its own train_step or compute_loss, which may take the elements in any way.")
    if any(part.form not in ("dense", "none") for part in tried.root.parts):
        return Forward("Ragged and sparse elements are not run through the model.")
    earlier: list[BatchRun] = tried.training.batches_run
    if same := next((each.ran for each in earlier if each.stands_for(tried)), None):
        return same
    is_large = any(math.prod(part.shapes[0][1:]) > LARGE for part in tried.root.parts if part.shapes)
    with warnings.catch_warnings(action="ignore"):
        ran = _run(tried, FEWEST_ROWS if is_large else ROWS)
        if _may_need_all_rows(ran):
            ran = _run(tried, None)
    if not ran.model_error and not ran.loss_error:
        earlier.append(BatchRun(model, tried.training.loss, tried.feed.purpose, tried.root.parts, ran))
    if isinstance(error := ran.model_error or ran.loss_error, RuntimeError):  # as for a layer that needs its replicas
        return Forward(f"The model cannot be run outside a training step: {complaint(error)}")
    if not is_fitted(tried) and not tried.training.error and ran.model_error:
        return Forward("The model does not take the elements as they are, so the loop must change them first.")
    return ran


def _may_need_all_rows(ran: Forward) -> bool:
    """The user's code may rely on the batch's size. Keras's own losses do not."""
    if not ran.loss_error or not ran.scores:
        return bool(ran.model_error or ran.loss_error)
    last = ran.scores[-1]
    return not last.function or not tf.is_tensor(last.target) or last.target.shape[:1] != last.output.shape[:1]


def _run(tried: Attempt, rows: int | None) -> Forward:
    parts = tried.root.parts
    tensors = [tf.constant(part.samples[0], part.spec.dtype) if part.samples else None for part in parts]
    if Item(tried.root, 0).rows:
        tensors = [None if tensor is None else tensor[:rows] for tensor in tensors]
    ran = Forward(tensors=tensors)
    model = tried.training.model
    loss = tried.training.loss
    try:
        model = model if model.built else _stand_in(model)
    except Exception:
        return Forward(
            "The model is not built yet, and no copy of it could be made. Give it an Input, or call it once."
        )
    with keras.StatelessScope(), watched(ran, _library(model)):
        try:
            element = tf.nest.pack_sequence_as(tried.root.node.dataset.element_spec, tensors)
            x, y, weights = keras.utils.unpack_x_y_sample_weight(element)
            is_training = tried.feed.purpose is not Purpose.VALIDATION and _library(model) is keras
            takes_mode = getattr(model, "_call_has_training_arg", True)
            ran.outputs = model(x, training=is_training) if takes_mode else model(x)
        except Exception as error:
            ran.model_error = error
            return ran
        try:
            if loss is not None:
                ran.loss = float(np.mean(_compiled(model, loss)(y, ran.outputs, weights)))
        except Exception as error:
            ran.loss_error = error
    return ran


def _library(model: Any) -> Any:
    """Keras 2, which `tf.keras` may be, has no scope that holds back updates. So its models run as for inference."""
    return keras if isinstance(model, keras.Model) else sys.modules.get("tf_keras", keras)


def _compiled(model: Any, loss: Any) -> Any:
    """A new one, as the model's own would gain metrics."""
    names = getattr(model, "output_names", None)
    if _library(model) is not keras:
        return importlib.import_module("tf_keras.src.engine.compile_utils").LossesContainer(loss, output_names=names)
    return CompileLoss(loss, output_names=None if isinstance(model, keras.Sequential) else names)


def _stand_in(model: Any) -> Any:
    """A copy to build, as a call builds a model for good. It shares all that has values already."""
    unbuilt = [layer for layer in model._flatten_layers() if not layer.built and not hasattr(layer, "get_vocabulary")]
    shared = [*model._flatten_layers(), *model.variables, *model.metrics, getattr(model, "optimizer", None)]
    values = (value for layer in unbuilt for value in vars(layer).values())
    shared += [each for each in values if not isinstance(each, CONTAINERS) and type(each).__name__ != "Tracker"]
    copies = {id(each): each for each in shared} | {id(layer): layer.__new__(type(layer)) for layer in unbuilt}
    for layer in unbuilt:
        state = {name: value for name, value in vars(layer).items() if name not in BOUND}
        vars(copies[id(layer)]).update(copy.deepcopy(state, copies))
    return copies[id(model)]


def numbers(tensor: Any) -> Array:
    return np.asarray(tensor).astype(np.float64)


def complaint(error: Exception) -> str:
    """Keras wraps the words that matter in those of each layer that the error passes."""
    text = re.sub(r"\x1b\[\d*m|\{\{.*?\}\}|Exception encountered when calling .*", "", str(error))
    text = re.sub(r"\[\[.*\]\]|Error when computing loss.*?\)\.\n", "", text, flags=re.DOTALL)
    return " ".join(text.partition("Arguments received by")[0].split())[:400]
