"""A program's tf.data.Dataset, built and read where TensorFlow runs. What goes there and back is plain data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tfdebug.errors import TfdebugError
from tfdebug.formats.base import Elements
from tfdebug.runtime.loading import loaded
from tfdebug.runtime.messages import message_of
from tfdebug.runtime.pool import isolated
from tfdebug.text import Shape

T = TypeVar("T")


class GraphError(TfdebugError):
    """TensorFlow raised, with this message."""


class BuildError(GraphError):
    """It refused the graph itself, before any record."""


@dataclass(frozen=True)
class Graph:
    module: str
    split: str | None
    chosen_records: Elements | None

    def build(self) -> Any:
        from tfdebug.runtime.tensorflow import tf

        given = {"chosen_records": self.chosen_records(tf)} if self.chosen_records else {}
        with loaded(self.module, **given) as names:
            return names["make_dataset"](self.split) if self.split else names["make_dataset"]()

    def _build_quickly(self) -> Any:
        """AutoGraph takes most of the time, and code that traces without it gives the same graph."""
        from tfdebug.runtime.tensorflow import tf

        try:
            return tf.autograph.experimental.do_not_convert(self.build)()
        except (
            TypeError,
            ValueError,
        ):  # Python's `if` on a tensor, or a fault that now shows in its usual words
            return self.build()

    @isolated
    def ask(self, question: Callable[[Any], T]) -> T:
        from tfdebug.runtime.tensorflow import tf

        try:
            return question(self._build_quickly())
        except tf.errors.OpError as error:
            raise GraphError(message_of(error)) from error
        except (TypeError, ValueError) as error:
            raise BuildError(message_of(error)) from error


@dataclass(frozen=True)
class Output:
    """One tensor of an element."""

    dtype: str
    static_shape: Shape
    shape: Shape
    values: Any
    """An array. A ragged tensor gives a list, with an array for each entry of its first axis."""


def first_element(dataset: Any) -> dict[str, Output]:
    """Empty where the dataset is."""
    element: dict[str, Any] = next(iter(dataset), {})
    spec = dataset.element_spec
    return {
        name: Output(tensor.dtype.name, tuple(spec[name].shape), tuple(tensor.shape), _values(tensor))
        for name, tensor in element.items()
    }


def _values(tensor: Any) -> Any:
    if not hasattr(tensor, "to_tensor"):
        return np.asarray(tensor)
    return [np.asarray(entry.to_tensor() if hasattr(entry, "to_tensor") else entry) for entry in tensor]
