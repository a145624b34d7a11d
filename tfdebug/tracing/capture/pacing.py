"""Hearing from a pipeline now and then, at a cost that does not show, and ending it from there."""

import time
from collections.abc import Callable
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.elements import map_tensors
from tfdebug.tracing.adapter.nodes import ENDLESS, Dataset

LONGEST_STRIDE = 256
QUICK_SECONDS = 0.05
HALT = "tfdebug ended this run"
plain = tf.autograph.experimental.do_not_convert


class Halt:
    """Ends a run with an error, since a plain end would let out a short batch that the real pipeline does not have."""

    def __init__(self) -> None:
        self.has_come = variable(False)

    def zero(self, halts: Any) -> Any:
        """In the graph: 0, or the error. An assertion would also write to the log."""
        has_come = self.has_come.assign(self.has_come | halts)
        return tf.strings.to_number(tf.where(has_come, HALT, "0"), tf.int64)

    def signal(self) -> Any:
        return zeros(1).map(plain(lambda _: self.zero(True)))

    def again(self, dataset: Any) -> Any:
        """For the end of an `ignore_errors`, which has hidden it."""
        if_come = zeros(1).filter(plain(lambda _: self.has_come.read_value())).flat_map(plain(lambda _: self.signal()))
        return redeclared(dataset.concatenate(after(if_come, dataset.take(0))))


class Pace:
    """Python is called once in a stride of elements. The stride grows while they come quickly."""

    def __init__(self, deadline: float, halt: Halt) -> None:
        self.deadline = deadline
        self._halt = halt
        self.passed = 0
        """So many elements of one pass have surely gone by."""
        self._stride = 1
        self._asked = 0
        self._heard = 0.0
        self._graphs: list[Any] = []

    def signals(self) -> Any:
        """Zeros for `after`, until the deadline."""

        def stride(turn: Any) -> Any:
            count = called(self._next_stride, self._graphs, turn)
            return zeros(count + self._halt.zero(count == 0))

        # They end after the error, which an `ignore_errors` may hide.
        return Dataset.range(ENDLESS).take_while(plain(lambda _: ~self._halt.has_come)).flat_map(plain(stride))

    def _next_stride(self, turn: int) -> int:
        now = time.perf_counter()
        self._asked = self._asked + self._stride if turn else 0
        self.passed = max(self.passed, self._asked)
        self._stride = min(2 * self._stride, LONGEST_STRIDE) if now - self._heard < QUICK_SECONDS else 1
        self._heard = now
        return self._stride if now < self.deadline else 0


def called(function: Callable[..., int], graphs: list[Any], *arguments: Any, dtype: Any = tf.int64) -> Any:
    """In a graph: the number that a Python function returns. It can be called only while `graphs` is kept."""
    answer = tf.numpy_function(function, arguments, dtype)
    answer.set_shape([])
    graphs.append(answer.graph)
    return answer


def variable(value: Any) -> Any:
    with tf.device("CPU"):
        return tf.Variable(value, trainable=False)


def redeclared(dataset: Any) -> Any:
    """Where its kernel does not know a rank, `concatenate` declares a scalar. A map declares the shapes anew."""
    return map_tensors(dataset, lambda *tensors: tensors, dataset.element_spec)


def zeros(count: Any = ENDLESS) -> Any:
    return Dataset.from_tensors(tf.constant(0, tf.int64)).repeat(count)


def after(signals: Any, dataset: Any) -> Any:
    """The same elements, each read after one of the signals, which are zeros."""
    return Dataset.choose_from_datasets([dataset], signals)
