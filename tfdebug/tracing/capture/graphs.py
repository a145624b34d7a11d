"""Looking inside the graph of a stage's function: which ops made a component, on which line, from which values."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfdebug.results import Array
from tfdebug.runtime.tensorflow import tf
from tfdebug.text import Shape
from tfdebug.tracing.adapter.functions import called_graphs
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.script import drawing
from tfdebug.tracing.script.source import Place, innermost

PYTHON_OPS = {"PyFunc": "numpy_function", "PyFuncStateless": "numpy_function", "EagerPyFunc": "py_function"}
SHAPE_OPS = {"Shape", "ShapeN", "Size", "Rank"}
TRACING = os.path.dirname(os.path.dirname(__file__))


class Use(NamedTuple):
    """An op in the function of a stage."""

    probe: Probe
    op: Any

    @property
    def place(self) -> Place | None:
        return place_of(self.op) or self.probe.call.place


def place_of(op: Any) -> Place | None:
    """The user's line that made an op. The line that started the trace does not count."""
    frames = [frame for frame in op.traceback or () if frame.filename != drawing.__file__]
    ours = [index for index, frame in enumerate(frames) if frame.filename.startswith(TRACING)]
    return innermost((frame.filename, frame.lineno) for frame in frames[ours[-1] if ours else 0 :])


def traced_lines(op: Any) -> list[Place]:
    """The lines that were running when an op was made, from the function that a stage was given inwards."""
    frames = [Place(frame.filename, frame.lineno) for frame in op.traceback or ()]
    start = next((index for index, frame in enumerate(frames) if frame.file.endswith("structured_function.py")), 0)
    return frames[start:]


def operations(probe: Probe, *types: str) -> list[Any]:
    ops = probe.node.graph.get_operations() if probe.node.graph else ()
    return [op for op in ops if not types or op.type in types]


def operations_up_to(probe: Probe, prefix: str) -> list[Any]:
    """The ops whose type starts so, in a stage and all before it, the latest stage's first."""
    return [op for stage in reversed(probe.upstream()) for op in operations(stage) if op.type.startswith(prefix)]


def op_types(probe: Probe) -> set[str]:
    """Those in branches, loops and called functions too."""
    if not probe.node.graph:
        return set()
    whole = probe.node.graph.as_graph_def()
    return {node.op for nodes in (whole.node, *(f.node_def for f in whole.library.function)) for node in nodes}


def failing_op(probe: Probe, message: str) -> Any:
    """The op that an error names. An op in a branch, a loop or a called function is named after what holds it."""
    graphs = [probe.node.graph, *called_graphs(probe.node.graph)] if probe.node.graph else []
    ops = [op for graph in graphs for op in graph.get_operations()]
    for name in map("".join, re.findall(r"\{\{node ([^}]+)\}\}|\[\[([\w/.]+)\]\]", message)):
        named = sorted((op for op in ops if f"/{name}".endswith(f"/{op.name}")), key=lambda op: -len(op.name))
        holders = [op for op in operations(probe) if name.startswith(f"{op.name}/")]
        if found := next((op for op in [*named, *holders] if place_of(op)), None):
            return found
    return None


def static_shape_asked(op: Any) -> Shape | None:
    """What a reshape was given, if that is a constant. -1 becomes None."""
    sizes = tf.get_static_value(op.inputs[1]) if op is not None and op.type == "Reshape" else None
    return None if sizes is None else tuple(None if size < 0 else int(size) for size in sizes)


def history(probe: Probe, index: int) -> Iterator[Use]:
    """The ops that the values of a component went through, in this stage and all before it, latest first."""
    if probe.inner:
        yield from history(probe.inner, index)
    elif probe.kind is NodeKind.MAP:
        ops, arguments = _feeding(probe, index)
        yield from (Use(probe, op) for op in ops)
        for argument in arguments:
            yield from history(probe.inputs[0], argument)
    else:
        for source, argument in carried_from(probe, index):
            yield from history(source, argument)


def carried_from(probe: Probe, index: int) -> list[tuple[Probe, int]]:
    """The components of a stage's inputs that this one is made of."""
    if probe.kind is NodeKind.MAP:
        return [(probe.inputs[0], argument) for argument in _feeding(probe, index)[1]]
    if probe.kind is NodeKind.ZIP:
        return [[(source, inner) for source in probe.inputs for inner in range(len(source.parts))][index]]
    if probe.node.name == "enumerate":
        return [(probe.inputs[0], index - 1)] if index else []
    keeps = probe.kind not in (NodeKind.EXPAND, NodeKind.READER) and probe.node.name != "scan"
    return [(source, index) for source in probe.inputs if keeps and len(source.parts) == len(probe.parts)]


def _feeding(probe: Probe, index: int) -> tuple[list[Any], list[int]]:
    graph = probe.node.graph
    outputs = dict(zip(_with_tensors(probe), graph.outputs, strict=False))
    found = {}
    queue = [outputs[index].op] if index in outputs else []
    while queue:
        if (op := queue.pop()).name not in found and op.type not in SHAPE_OPS:
            found[op.name] = op
            queue += [tensor.op for tensor in op.inputs]
    arguments = zip(_with_tensors(probe.inputs[0]), graph.inputs, strict=False)
    return list(found.values()), [argument for argument, tensor in arguments if tensor.op.name in found]


def _with_tensors(probe: Probe) -> list[int]:
    return [index for index, part in enumerate(probe.parts) if part.form != "none"]


def sampled(probe: Probe, tensor: Any) -> list[Array]:
    """The values of a tensor inside a stage's function, for the first elements. Empty where it cannot run alone."""
    graph = probe.node.graph
    arguments = zip(graph.inputs, probe.inputs[0].parts, strict=False)
    known = [(placeholder.name, part.samples) for placeholder, part in arguments if part.form == "dense"]
    captured = {inner.name: outer.numpy() for outer, inner in graph.captures if outer.dtype.is_numpy_compatible}
    try:
        with tf.Graph().as_default() as alone:
            tf.graph_util.import_graph_def(graph.as_graph_def(), name="")
        with tf.compat.v1.Session(graph=alone) as session:
            feeds = zip(*([(name, value) for value in values] for name, values in known), strict=False)
            return [session.run(tensor.name, {**captured, **dict(feed)}) for feed in feeds]
    except (tf.errors.OpError, ValueError, TypeError):
        return []
