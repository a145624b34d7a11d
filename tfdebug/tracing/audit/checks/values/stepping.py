"""Running a stage's function one op at a time, so that every value on the way can be seen.

Only what leads to an output runs. So no assertion fires, and no seed generator moves on.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.functions import called_graph
from tfdebug.tracing.capture.graphs import SHAPE_OPS

RANDOM = re.compile("Random|TruncatedNormal|Multinomial")


@dataclass(eq=False)
class Value:
    tensor: Any
    op: Any = None
    inputs: list["Value"] = field(default_factory=list)
    is_data: bool = False
    """It depends on the element's values, or on a file."""
    is_random: bool = False


def outputs_of(graph: Any, arguments: list[Value | None], outputs: list[Any]) -> list[Value | None]:
    """None stands for what cannot be had outside the graph."""
    captures = [None if tf.is_symbolic_tensor(outer) else Value(outer) for outer, _ in graph.captures]
    return _run(graph, [*arguments, *captures], outputs)


def _run(graph: Any, arguments: list[Value | None], outputs: list[Any]) -> list[Value | None]:
    known = {tensor.name: value for tensor, value in zip(graph.inputs, arguments, strict=False)}
    for op in _needed(graph, outputs):
        inputs = [value for tensor in op.inputs if (value := known.get(tensor.name))]
        if op.type != "Placeholder" and len(inputs) == len(op.inputs):
            known.update(zip((tensor.name for tensor in op.outputs), _results(op, inputs), strict=False))
    return [known.get(tensor.name) for tensor in outputs]


def _needed(graph: Any, outputs: list[Any]) -> list[Any]:
    names = {tensor.op.name for tensor in outputs}
    ops = graph.get_operations()
    for op in reversed(ops):
        if op.name in names:
            names.update(tensor.op.name for tensor in op.inputs)
    return [op for op in ops if op.name in names]


def _results(op: Any, inputs: list[Value]) -> list[Value | None]:
    if op.type == "Identity":
        return [Value(inputs[0].tensor, op, inputs, inputs[0].is_data, inputs[0].is_random)]
    if op.type.endswith("PartitionedCall"):
        return _call(op, "f", inputs)
    if op.type in ("If", "StatelessIf"):
        return _call(op, "then_branch" if inputs[0].tensor else "else_branch", inputs[1:])
    try:
        tensors = _eagerly(op, [value.tensor for value in inputs])
    except (tf.errors.OpError, AttributeError, TypeError, ValueError, RuntimeError):
        return []
    used = [] if op.type in SHAPE_OPS else inputs
    is_data = op.type == "ReadFile" or any(value.is_data for value in used)
    is_random = bool(RANDOM.search(op.type)) or any(value.is_random for value in used)
    return [Value(tensor, op, inputs, is_data, is_random) for tensor in tensors]


def _call(op: Any, attribute: str, inputs: list[Value]) -> list[Value | None]:
    graph = called_graph(op, attribute)
    return _run(graph, [*inputs], graph.outputs) if graph else []


def _eagerly(op: Any, tensors: list[Any]) -> list[Any]:
    """`tf.raw_ops` renames arguments, so it cannot take those of an op in a graph."""
    from tensorflow.python.eager import context, execute

    if op.type == "Const":
        return [tf.constant(tf.make_ndarray(op.get_attr("value")), op.outputs[0].dtype)]
    attributes = tuple(each for known in op.op_def.attr for each in (known.name, _plain(op.get_attr(known.name))))
    return list(execute.execute(op.type.encode(), len(op.outputs), tensors, attributes, context.context()))


def _plain(attribute: Any) -> Any:
    match type(attribute).__name__:
        case "list":
            return list(map(_plain, attribute))
        case "TensorShapeProto":
            return None if attribute.unknown_rank else tf.TensorShape(attribute).as_list()
        case "NameAttrList":
            return attribute.name
    return attribute
