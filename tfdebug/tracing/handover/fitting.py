"""The arguments of `Model.fit`, read as Keras reads them."""

import ast
import contextlib
from collections.abc import Iterator
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.handover.arrays import from_numbers, split_off
from tfdebug.tracing.handover.feeds import Reading, feed_of
from tfdebug.tracing.handover.generators import is_sequence
from tfdebug.tracing.handover.variables import changed_later, later_nodes, variables_of
from tfdebug.tracing.handover.watching import Watch
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Call
from tfdebug.tracing.script.stopping import Stopped
from tfdebug.tracing.training import RefusedByFit, Training, purpose_of


def fitted(stop: Stopped, watch: Watch) -> Training:
    given = stop.arguments.get
    model = given("self")
    is_keras_2 = any(kind.__module__.startswith("tf_keras.") for kind in type(model).__mro__)
    data: Any = (watch.plain(given("x", given("generator"))), given("y"), given("sample_weight"))
    validation = watch.plain(given("validation_data"))
    if is_keras_2:
        data = tuple(map(from_numbers, data))
        validation = tuple(map(from_numbers, validation)) if isinstance(validation, tuple | list) else validation
    epochs = int(given("epochs", 1) - given("initial_epoch", 0))
    shuffle = given("shuffle", True) not in (False, None, "batch")
    reading = Reading(stop.place, given("batch_size"), given("steps_per_epoch"), shuffle, epochs, is_keras_2)
    try:
        if (share := given("validation_split")) and validation is None:
            data, validation = split_off(data, share)
        feeds = [feed_of(data, Purpose.TRAINING, "training", reading)]
        batch_size = given("validation_batch_size") or given("batch_size")
        reading = reading._replace(batch_size=batch_size, steps=given("validation_steps"), shuffle=False)
        if validation is not None:
            feeds.append(feed_of(validation, Purpose.VALIDATION, "validation", reading))
    except ValueError as error:
        raise RefusedByFit(error, Call("fit", stop.place)) from error
    if test := _evaluated_later(stop, [data[0], *tf.nest.flatten(validation)]):
        with contextlib.suppress(ValueError):  # that is for `evaluate` to say
            feeds.append(feed_of(test, Purpose.VALIDATION, "test", Reading(stop.place, is_keras_2=is_keras_2)))
    return Training(feeds, model, getattr(model, "loss", None), epochs, Call("fit", stop.place, scene=stop.scene))


def _evaluated_later(stop: Stopped, known: list[Any]) -> list[Any]:
    """Test data under a telling name, which the code goes on to give to this model's `evaluate` as it is now."""
    variables = variables_of(stop.frames[:1])
    for name in changed_later(stop.frames[:1]):
        variables.pop(name, None)
    for call in later_nodes(stop.frames[:1]):
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or call.func.attr != "evaluate":
            continue
        names = [ast.unparse(argument) for argument in call.args]
        is_plain = all(option.arg in ("verbose", "return_dict", "batch_size") for option in call.keywords)
        is_same_model = variables.get(ast.unparse(call.func.value)) is stop.arguments["self"]
        if is_plain and is_same_model and names and len(names) <= 2 and set(names) <= set(variables):
            x = variables[names[0]]
            is_new = not any(x is each for each in known) and not (isinstance(x, Iterator) and not is_sequence(x))
            if is_new and purpose_of(names[0]) is Purpose.VALIDATION:
                return [variables[name] for name in names]
    return []
