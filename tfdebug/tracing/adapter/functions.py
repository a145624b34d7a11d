"""The functions that stages were given, and the graphs that they were traced into."""

import contextlib
from collections.abc import Iterator
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import Node


@contextlib.contextmanager
def outside_debug_mode() -> Iterator[None]:
    """Under `enable_debug_mode` each new function runs eagerly, and the probes must be graphs."""
    from tensorflow.python.data.ops import debug_mode

    was_on = debug_mode.DEBUG_MODE
    debug_mode.DEBUG_MODE = False
    try:
        yield
    finally:
        debug_mode.DEBUG_MODE = debug_mode.DEBUG_MODE or was_on


def with_autograph(function: Any) -> Any:
    """A user's function as tf.data would call it, where a Python `if` or `for` may work on tensors."""
    autograph = tf.__internal__.autograph
    return autograph.tf_convert(function, autograph.control_status_ctx())


def forget_translations() -> None:
    """AutoGraph would take a function for an equal one in another file, and give its ops the lines of that file."""
    from tensorflow.python.autograph.impl import api

    api._TRANSPILER._cache._cache.clear()


def called_graphs(graph: Any, name: str | None = None) -> list[Any]:
    """Those of the branches, loops and `tf.function`s in a graph, or the one of that name."""
    return [function.graph for key, function in graph._functions.items() if name in (None, key)]


def lend_functions(graph: Any, borrower: Any) -> None:
    """So that copies of the graph's ops can call its branches and loops."""
    for function in graph._functions.values():
        borrower._add_function_recursive(function)


def graphs_of(dataset: Any) -> list[Any]:
    """Those of its functions, and of all that they call."""
    graphs = [wrapper.function.graph for wrapper in dataset._functions()]
    return [each for graph in graphs for each in (graph, *called_graphs(graph))]


def called_graph(op: Any, attribute: str) -> Any:
    """That of one branch or `tf.function`. None where it is not at hand."""
    return getattr(op.graph._functions.get(op.get_attr(attribute).name), "graph", None)


def traced_function(node: Node) -> Any:
    """A stage's function as the user's call traced it: from the plain tensors of an element to a list of them."""
    return node.dataset._functions()[0].function
