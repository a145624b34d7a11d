"""Any data that Keras takes, as a `Feed`."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.handover.arrays import batches_of_rows
from tfdebug.tracing.handover.generators import from_iterator, from_sequence, is_sequence, length_of
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Call, made_for_user
from tfdebug.tracing.script.source import Place
from tfdebug.tracing.training import Feed


class Reading(NamedTuple):
    """How Keras is told to go through the data."""

    place: Place | None = None
    batch_size: int | None = None
    steps: int | None = None
    shuffle: bool = False
    epochs: int = 1
    is_keras_2: bool = False


def feed_of(data: Any, purpose: Purpose, name: str, reading: Reading) -> Feed:
    """`data` is `x`, `(x, y)` or `(x, y, sample_weight)`."""
    parts = tuple(data) if isinstance(data, tuple | list) else (data,)
    x = parts[0]
    steps = math.ceil(reading.steps) if reading.steps and reading.steps > 0 else None  # Keras 2 takes a fraction
    if isinstance(x, tf.data.Dataset):
        return Feed(x, purpose, name, steps, is_batched=True)
    source = getattr(x, "__name__", type(x).__name__)
    if is_sequence(x) and (length := length_of(x)) is not None:
        stages = from_sequence(x, length, bool(reading.shuffle), reading.is_keras_2)
    elif is_sequence(x) or isinstance(x, Iterator):
        batches = map(x.__getitem__, itertools.count()) if is_sequence(x) else x
        dataset, steps = from_iterator(batches, steps, reading.epochs, reading.is_keras_2)
        stages = [dataset]
    else:
        source = "arrays"
        stages = batches_of_rows(parts, reading.batch_size, steps, bool(reading.shuffle))
    made_for_user(Call(source, reading.place), *stages)
    return Feed(stages[-1], purpose, name, steps, is_batched=True, has_stages=False, given=x)
