"""How values flow through the graph of a stage's function, with its branches and the functions that it calls."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.functions import called_graphs, lend_functions
from tfdebug.tracing.capture.graphs import PYTHON_OPS, SHAPE_OPS

STATE = -1
CALLS = ("PartitionedCall", "StatefulPartitionedCall")
RANDOM_OPS = re.compile(
    r"(Stateless|Stateful)?(Random(Uniform|Standard|Normal|Shuffle|Gamma|Poisson|Binomial|Crop)"
    r"|(Parameterized)?TruncatedNormal|Multinomial|SampleDist)|Stateless(Shuffle)|Stateful(Uniform|Standard)"
)


def is_random(op: Any) -> bool:
    return bool(RANDOM_OPS.match(op.type))


def graphs_in(op: Any) -> list[Any]:
    """Of its branches, its loop or the function that it calls."""
    if op.type not in (*CALLS, "If", "StatelessIf", "Case", "StatelessCase", "While", "StatelessWhile"):
        return []
    named = (function for value in op.node_def.attr.values() for function in (value.func, *value.list.func))
    graphs = (called_graphs(op.graph, function.name) for function in named if function.name)
    return [graph for found in graphs for graph in found if graph is not None]


def every_op(graph: Any) -> Iterator[Any]:
    for op in graph.get_operations():
        yield op
        for inner in graphs_in(op):
            yield from every_op(inner)


def every_graph(graph: Any) -> list[Any]:
    return list(dict.fromkeys(op.graph for op in every_op(graph)))


def changes_by_itself(op: Any) -> bool:
    """It may give something else for the same inputs."""
    if op.type in (*PYTHON_OPS, "Timestamp") or any(tensor.dtype == tf.resource for tensor in op.inputs):
        return True
    has_own_state = is_random(op) and not op.type.startswith("Stateless")
    return has_own_state or any(changes_by_itself(inner) for graph in graphs_in(op) for inner in graph.get_operations())


class Draw(NamedTuple):
    """A random op."""

    op: Any
    seeds: frozenset[int]
    """The arguments of the stage's function that its seed is made of, and `STATE` where that changes by itself."""
    is_used: bool
    """It reaches the function's result."""
    is_applied: bool
    """It meets the values of an element."""

    @property
    def has_state(self) -> bool:
        return STATE in self.seeds

    @property
    def seeded_by(self) -> frozenset[int]:
        return frozenset() if self.has_state else self.seeds

    @property
    def has_constant_seed(self) -> bool:
        """Full integers are seeds themselves, which `fold_in` mixes with others."""
        return not self.seeds and "FullInt" not in self.op.type


def draws_in(graph: Any, given: Sequence[frozenset[int]] | None = None) -> Iterator[Draw]:
    """`given` is what each argument of a branch or a called function is made of."""
    if not any(map(is_random, every_op(graph))):
        return
    if given is None:
        given = [frozenset([index]) for index in range(len(graph.inputs) - len(graph.captures))]
    made_of = {tensor.op: sources for tensor, sources in zip(graph.inputs, given, strict=False)}
    for op in graph.get_operations():
        sources = [made_of[tensor.op] for tensor in op.inputs if op.type not in SHAPE_OPS]
        made_of.setdefault(op, frozenset([STATE] if changes_by_itself(op) else []).union(*sources))
    used = _with_all_before([tensor.op for tensor in graph.outputs])
    meet = (op for op in graph.get_operations() if made_of[op] - {STATE} and not is_random(op))
    applied = _with_all_before(list(meet))
    for op in graph.get_operations():
        inputs = [made_of[tensor.op] for tensor in op.inputs]
        if is_random(op):
            names = [argument.name for argument in op.op_def.input_arg]
            seeds = [
                sources for name, sources in zip(names, inputs, strict=False) if name in ("seed", "key", "counter")
            ]
            yield Draw(op, frozenset().union(*seeds) if seeds else frozenset([STATE]), op in used, op in applied)
        if "While" in op.type:  # each turn's arguments come of the turn before
            inputs = [made_of[op] | {STATE}] * len(inputs)
        for inner in graphs_in(op):
            for draw in draws_in(inner, inputs[len(inputs) - len(inner.inputs) :]):
                yield draw._replace(is_used=draw.is_used and op in used)


def _with_all_before(ops: list[Any]) -> set[Any]:
    found = set()
    while ops:
        if (op := ops.pop()) not in found:
            found.add(op)
            ops += [tensor.op for tensor in op.inputs]
    return found


def copied(graph: Any, arguments: Sequence[Any], replace: Callable[[Any, list[Any], Any], Any]) -> list[Any]:
    """In a new function: the outputs of a copy of the graph, in which the functions that it calls are written out.

    `replace` is given the old op, the new inputs and one new output, and returns the tensor that goes on in its place.
    """
    target = tf.compat.v1.get_default_graph()
    lend_functions(graph, target)
    new = {inner.name: target.capture(outer) for outer, inner in graph.captures if not tf.is_symbolic_tensor(outer)}
    new |= {placeholder.name: argument for placeholder, argument in zip(graph.inputs, arguments, strict=False)}
    for op in graph.get_operations():
        if op.type == "Placeholder":
            continue
        inputs = [new[tensor.name] for tensor in op.inputs]
        if op.type in CALLS and graphs_in(op):
            outputs = copied(graphs_in(op)[0], inputs, replace)
        else:
            attributes = {name: value for name, value in op.node_def.attr.items() if name != "_class"}
            outputs = target.create_op(op.type, inputs, [old.dtype for old in op.outputs], attrs=attributes).outputs
            for output, old in zip(outputs, op.outputs, strict=True):
                output.set_shape(old.shape)
            outputs = [replace(op, inputs, output) for output in outputs]
        new |= {old.name: output for old, output in zip(op.outputs, outputs, strict=False)}
    return [new[tensor.name] for tensor in graph.outputs]
