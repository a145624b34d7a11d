"""Elements of a shape that the author did not mean."""

import ast
from collections.abc import Iterator

import keras

from tfdebug.findings import Cause, Property
from tfdebug.text import shape_text
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.audit.checks.model.forward import is_fitted, steps_on_real_shapes
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.graphs import PYTHON_OPS, carried_from, operations, place_of
from tfdebug.tracing.capture.parts import ElementPart
from tfdebug.tracing.capture.probes import Item, Probe
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.fixes.static_shapes import declared_shapes, out_of_python
from tfdebug.tracing.script.source import Edit

GIVEN_ARRAYS = ("from_tensors", "from_tensor_slices", "from_generator")
RECUT = (NodeKind.UNBATCH, NodeKind.EXPAND, NodeKind.REGROUP)


def earlier_batch(probe: Probe) -> Probe | None:
    """The batch of examples that reaches this stage. Full windows cut from one series are examples themselves."""
    source = probe.inputs[0]
    batch = source.passed_batch
    if not batch or not source.count or probe.downstream(NodeKind.UNBATCH, NodeKind.EXPAND):
        return None
    parts = batch.inputs[0].parts
    is_series = batch.node.drops_remainder and len(parts) == 1 and not parts[0].is_image
    if is_series and batch.downstream()[0].kind is not NodeKind.BATCH and batch.downstream(NodeKind.BATCH):
        return None
    return batch if Item(source, 0).rows in {len(parents) for parents in batch.parents} else None


@PipelineCheck(
    "double_batch",
    Property.MODEL,
    "error",
    why="The model gets an extra axis.",
    advice="Batch once.",
    despite_errors=True,
)
def double_batch(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    for probe in tried.probes(NodeKind.BATCH):
        if first := earlier_batch(probe):
            shape = probe.inputs[0].parts[0].shapes[0]
            message = (
                f"{probe.call} batches what {first.call} has batched already: "
                f"{shape_text(shape)} becomes {shape_text((probe.node.size, *shape))}."
            )
            yield check.found(probe.call, message, rewrites.removed(probe.call))


@PipelineCheck(
    "whole_array_element",
    Property.MODEL,
    "error",
    why="Every step gets all of the data, under an extra axis.",
    advice="Split the array into its rows, as from_tensor_slices does, or enqueue_many in TensorFlow 1.",
    despite_errors=True,
)
def whole_array_element(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    for source in tried.probes(*GIVEN_ARRAYS):
        rows = Item(source, 0).rows if source.per_pass == 1 or _yields_one_array(source) else None
        part = source.parts[0]
        is_one_image = part.is_image and len(part.shapes[0]) == 3 and part.shapes[0][2] in (1, 3, 4)
        if not rows or rows == 1 or is_one_image or not (user := _takes_as_example(source, rows)):
            continue
        shape = part.shapes[0]
        size = user.node.size
        message = f"{source.call} makes the whole array of {shape_text(shape)} one element"
        if user.kind is NodeKind.BATCH:
            got = user.parts[0].shapes[0] if user.count else (size, *shape)
            message += f", so {user.call} gives {shape_text(got)}, not {shape_text((size, *shape[1:]))}"
        advice = (
            f"Use from_tensor_slices, which makes {rows:,} elements of {shape_text(shape[1:])}. "
            "In TensorFlow 1, tf.train.batch needs enqueue_many=True for the same reason."
        )
        unbatched = Suggestion(check.advice, rewrites.inserted_after(source.call, "unbatch()"))
        yield check.found(source.call, f"{message}.", *_sliced(source), unbatched, fix=advice)


def _yields_one_array(source: Probe) -> bool:
    """A generator that did not end gave the same array each time, with more rows than the batch after it."""
    batches = source.downstream(NodeKind.BATCH)
    if source.node.name != "from_generator" or source.total is not None or not batches:
        return False
    return source.parts[0].is_one_array and source.parts[0].shapes[0][0] > batches[0].node.size


def _takes_as_example(source: Probe, rows: int) -> Probe | None:
    """The stage that shuffles or batches the array while it is still whole."""
    for later in source.downstream():
        is_joined = later.kind is NodeKind.ZIP and any(map(_has_examples, later.inputs))
        if is_joined or later.kind in RECUT or later.node.name == "concatenate":
            return None
        if later.kind is NodeKind.MAP and later.count and Item(later, 0).rows != rows:
            return None
        if later.kind is NodeKind.BATCH:
            return later if later.node.size != 1 else None
    return next(iter(source.downstream("shuffle")), None)


def _has_examples(probe: Probe) -> bool:
    """It gives several elements, and not just one again and again."""
    only_repeats = all(source.per_pass == 1 for source in probe.upstream() if not source.inputs)
    return probe.per_pass != 1 and probe.count > 1 and not only_repeats


def _sliced(source: Probe) -> Iterator[list[Edit]]:
    if source.node.name == "from_tensors":
        yield rewrites.renamed(source.call, "from_tensor_slices")
    for code, call in rewrites.written(source.call):
        wrapped = [node for given in call.args[:1] for node in ast.walk(given) if isinstance(node, ast.List)]
        yield [code.edit(node, code.text(node.elts[0])) for node in wrapped if len(node.elts) == 1]


@PipelineCheck(
    "shape_lost",
    Property.MODEL,
    "warning",
    why="Keras layers, resize and padded_batch need a known rank.",
    advice="Do the work with TensorFlow ops and tf.shape, or declare the shape with tf.ensure_shape.",
    cause=Cause.UNKNOWN_RANK,
    despite_errors=True,
)
def shape_lost(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    """A shape that a later stage declares again is not lost."""
    lost: dict[Probe, ElementPart] = {}
    for root in tried.roots:
        for index, part in enumerate(root.parts):
            if part.has_values and part.static is None:
                probe, own = _where_lost(root, index)
                lost.setdefault(probe, probe.parts[own])
    for probe, part in lost.items():
        python = next(iter(operations(probe, *PYTHON_OPS)), None)
        where = PYTHON_OPS[python.type] if python else probe.call
        real = f"; when it runs, it is {shape_text(part.shapes[0])}" if part.shapes else ""
        message = f"{part.subject} loses its shape in {where}: not even its rank is known after that{real}."
        suggestions = [*out_of_python(probe), *declared_shapes(probe, rewrites.inserted_after, probe.call)]
        severity = "info" if not tried.error and _does_without_ranks(tried) else "warning"
        place = place_of(python) if python else None
        yield check.found(probe.call, message, *suggestions, place=place, severity=severity)


def _does_without_ranks(tried: Attempt) -> bool:
    """A loop gets real tensors, and in Keras 2 an Input declares the shape."""
    model = tried.training.model
    if not is_fitted(tried) or model is None:
        return not is_fitted(tried)
    return not isinstance(model, keras.Model) or steps_on_real_shapes(model)


def _where_lost(probe: Probe, index: int) -> tuple[Probe, int]:
    earlier = [(probe.inner, index)] if probe.inner else carried_from(probe, index)
    for source, argument in earlier:
        if source.parts[argument].static is None and not operations(probe, *PYTHON_OPS):
            return _where_lost(source, argument)
    return probe, index


CHECKS = (
    double_batch,
    whole_array_element,
    shape_lost,
)
