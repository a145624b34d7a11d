"""Parsing and other cheap maps, run once for a batch."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.text import listed
from tfdebug.tracing.capture.graphs import SHAPE_OPS, place_of, traced_lines
from tfdebug.tracing.fixes.editing import end_of, outermost, start_of
from tfdebug.tracing.profile.edits.functions import Definition, definitions_run_by, function_of
from tfdebug.tracing.profile.effects import may_change, ops_of, python_functions
from tfdebug.tracing.profile.plans import CallPlan, Helper, PlanStep, Tweak
from tfdebug.tracing.profile.samples import Chain
from tfdebug.tracing.profile.sites import name_start, span, spliced
from tfdebug.tracing.script.source import Edit, argument, name_of

ROWS = 256
"""That a map gets at once where it cannot move behind the pipeline's own batch."""
BLIND_TO_VALUES = ("shuffle", "repeat", "take", "skip", "shard", "prefetch", "with_options")
ROW_BY_ROW = re.compile(
    r"Identity|Cast|Bitcast|Add(V2|N)?|Sub|Mul|(Real|Floor)?Div(NoNan)?|FloorMod|Neg|Abs|Sign|Square(dDifference)?|R?[sS]qrt"
    r"|Pow|Exp|Log(1p)?|Sin|Cos|Tanh|Sigmoid|Relu|Round|Floor|Ceil|M(ax|in)imum|ClipByValue|(Not)?Equal|(Less|Greater)(Equal)?"
    r"|Logical(And|Or|Not)|Is(Nan|Inf|Finite)|SelectV2|(Zeros|Ones)Like|OneHot|Bucketize|GatherV2|Reshape|EnsureShape|Pack"
    r"|Unpack|ConcatV2|ExpandDims|Squeeze|Transpose|StridedSlice|Slice|Pad(V2)?|Tile|ReverseV2|Resize\w+|ParseExampleV2"
    r"|Decode(Padded)?Raw|DecodeCSV|SparseToDense|LookupTableFindV2|String(To\w+|Lower|Upper|Strip|Length|Join)|AsString"
    r"|Substr|(Static)?Regex(Replace|FullMatch)|Assert|NoOp|CheckNumerics"
)
"""Ops whose result for one row cannot hang on the values in the others. A wrong axis shows on any data."""
REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "All", "Any", "ArgMax", "ArgMin")
SHORTENING = (*REDUCTIONS, "StridedSlice", "Slice", "ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic")
"""They make rows of several lengths alike. In a batch, those would be padded first, or fail."""
KEEP_PADDING = ("ParseExampleV2", "SparseToDense", "Cast", "Identity")
HARMLESS = ("parse_example",)
"""Edits after which a function still takes single examples."""


def batchwise_maps(plan: CallPlan) -> Iterator[Tweak]:
    """Behind the batch where they can move there, and else between a batch and an unbatch of their own."""
    batch = next((step for step in plan.trunk if step.name in ("batch", "padded_batch") and step.site), None)
    if any(step.name in ("ignore_errors", "apply") for step in plan.trunk):  # one bad record would cost a batch
        return
    maps = [step for step in plan.trunk if _can_take_batches(step)]
    behind: list[PlanStep] = []
    for step in reversed(plan.trunk[: plan.trunk.index(batch)] if batch else ()):
        if step in maps:
            behind.insert(0, step)
            if batch and _has_static_shapes(step.written.inputs[0].dataset) and not _starts_earlier(plan, step, maps):
                yield from _behind_the_batch(plan, behind, batch)
        elif step.name not in BLIND_TO_VALUES:
            break
    for step in maps:
        is_fixed = all(_has_static_shapes(each.dataset) for each in (step.written, *step.written.inputs))
        if is_fixed and (edited := _taking_batches(plan, [step])):
            (batchwise,) = (each for each in edited.trunk if each.stage is step.stage)
            yield Tweak(
                f"Run {step} on {ROWS} examples at once", edited.replacing(batchwise, in_place(batchwise)), True
            )


def in_place(step: PlanStep) -> PlanStep:
    return replace(step, before=(f"batch({ROWS})",), after=("unbatch()",))


def _starts_earlier(plan: CallPlan, step: PlanStep, maps: list[PlanStep]) -> bool:
    earlier = [each for each in plan.trunk[: plan.trunk.index(step)] if each.name not in BLIND_TO_VALUES]
    return earlier[-1] in maps and _has_static_shapes(earlier[-1].written.inputs[0].dataset)


def _behind_the_batch(plan: CallPlan, maps: Sequence[PlanStep], batch: PlanStep) -> Iterator[Tweak]:
    if batch.name == "padded_batch" and not all(_pads_with_zeros(step.written) for step in maps):
        return
    if edited := _taking_batches(plan, maps):
        moved = [step for step in edited.trunk if any(step.stage is each.stage for each in maps)]
        others = replace(edited, trunk=tuple(step for step in edited.trunk if step not in moved))
        plain = replace(batch, code=batch.code.removeprefix("padded_"))
        if batch.name == "batch" or len(batch.node.args) + len(batch.node.keywords) == 1:
            edit = f"Run {listed(list(map(str, maps)), 5)} after the batch"
            yield Tweak(edit, others.replacing(batch, plain, *moved), True)


def _has_static_shapes(dataset: Any) -> bool:
    specs = tf.nest.flatten(dataset.element_spec)
    return all(isinstance(spec, tf.TensorSpec) and spec.shape.is_fully_defined() for spec in specs)


def _can_take_batches(step: PlanStep) -> bool:
    if step.name != "map" or not step.site or step.is_batchwise or step.written.is_batched:
        return False
    if may_change(step.written) or list(python_functions(step.written)):
        return False
    hides_lengths = (op.type in SHORTENING for op in _ops_on_any_length(step.written))
    return is_row_by_row(step.written) and not any(hides_lengths)


def is_row_by_row(stage: Chain) -> bool:
    """A map whose result for one row of a batch cannot hang on the others."""
    return all(map(_keeps_rows_apart, _ops_on_elements(stage)))


def _ops_on_elements(stage: Chain) -> Iterator[Any]:
    """But for those in Keras's preprocessing layers, which are made for batches."""
    graph = stage.node.graph
    reached = {tensor.op for tensor in graph.inputs[: len(graph.inputs) - len(graph.captures)]}
    for op in graph.get_operations():
        if op.type not in SHAPE_OPS and any(tensor.op in reached for tensor in op.inputs):
            reached.add(op)
            if not any(re.search(r"keras.src.layers.preprocessing", file) for file, _ in traced_lines(op)):
                yield op


def _ops_on_any_length(stage: Chain) -> Iterator[Any]:
    """Those that take or give a tensor whose size may be another in records that were not compared."""
    for op in () if stage.has("FixedLengthRecordDataset") else _ops_on_elements(stage):
        if not all(tensor.shape.is_fully_defined() for tensor in (*op.inputs, *op.outputs)):
            yield op


def _keeps_rows_apart(op: Any) -> bool:
    if op.type in REDUCTIONS and (axes := tf.get_static_value(op.inputs[1])) is not None and (axes < 0).all():
        return True
    return bool(ROW_BY_ROW.fullmatch(op.type))


def _pads_with_zeros(stage: Chain) -> bool:
    """Parsing a batch pads it as `padded_batch` does, unless an op then changes the padding."""
    ops = list(_ops_on_any_length(stage))
    fillers = [tf.get_static_value(op.inputs[3]) for op in ops if op.type == "SparseToDense"]
    parsers = [op for op in ops if op.type == "ParseExampleV2"]
    is_sparse = all(
        shape.is_fully_defined() for op in parsers for shape in map(tf.TensorShape, op.get_attr("dense_shapes"))
    )
    return is_sparse and all(op.type in KEEP_PADDING for op in ops) and all(each in (0, b"") for each in fillers)


def _taking_batches(plan: CallPlan, maps: Sequence[PlanStep]) -> CallPlan | None:
    """With their functions rewritten for a leading axis. None where that would break another use of one."""
    for step in maps:
        sliced = _sliced_lines(step)
        inline = [(start_of(node), end_of(node), text) for node, text in _rewrites(step.code, step.node, set())]
        edited = replace(step, code=spliced(step.code, inline), is_batchwise=True)
        for definition in definitions_run_by(step):
            source, node = definition
            edits = outermost([source.edit(*each) for each in _rewrites(source.code, node, sliced)])
            is_only_use = definition.uses == 1 and source.file == step.place.source.file
            if is_only_use or all(edit.text in HARMLESS for edit in edits):
                plan = replace(plan, edits=(*plan.edits, *edits))
            elif helper := _copy_for_batches(step, definition, edits):
                plan = replace(plan, helpers=(*plan.helpers, helper))
                edited = edited.with_argument(0, "map_func", helper.name)
            else:
                return None
        plan = plan.replacing(step, edited)
    return plan


def _copy_for_batches(step: PlanStep, definition: Definition, edits: list[Edit]) -> Helper | None:
    """Of a top-level function that the map is given by name, and that other code gives single examples."""
    source, node = definition
    name = f"{node.name}_batch"
    is_plain = node.col_offset == 0 and not node.decorator_list and source.file == step.place.source.file
    if not is_plain or step.argument(0, "map_func") != node.name or name in source.code:
        return None
    code = spliced(source.code, [(start_of(each), end_of(each), text) for _, each, text in edits])
    copy = next(each for each in ast.parse(code).body if each.lineno == node.lineno)
    text = f"{ast.get_source_segment(code, copy)}\n".replace(f"def {node.name}", f"def {name}", 1)
    return Helper(name, text, source.file, node.lineno, function_of(step).__globals__)


def _sliced_lines(step: PlanStep) -> set[int]:
    """Those on which a tensor is indexed."""
    slices = (op for op in ops_of(step.written) if op.type == "StridedSlice" and op.name.startswith("strided_slice"))
    return {place.line for place in map(place_of, slices) if place}


def _rewrites(code: str, function: ast.AST, sliced: set[int]) -> Iterator[tuple[ast.expr, str]]:
    """Guesses, which the comparison of the examples then confirms or refutes."""
    for node in ast.walk(function):
        if isinstance(node, ast.Subscript) and node.lineno in sliced and not re.match("['\"]", ast.unparse(node.slice)):
            yield span(start_of(node.slice), start_of(node.slice)), ":, "
        elif isinstance(node, ast.Call) and not ast.unparse(node.func).startswith(("np.", "numpy.")):
            yield from _call_rewrites(code, node)


def _call_rewrites(code: str, call: ast.Call) -> Iterator[tuple[ast.expr, str]]:
    name = name_of(call)
    shape = argument(call, int(name != "set_shape"), "shape")
    axis = argument(call, 1, "axis")
    if name == "parse_single_example":
        yield span(name_start(call), end_of(call.func)), "parse_example"
    elif name in ("reshape", "ensure_shape", "set_shape") and shape:
        text = ast.get_source_segment(code, shape) or ""
        rows = "-1" if name == "reshape" else "None"
        if not isinstance(shape, ast.List | ast.Tuple):
            yield shape, f"[{rows}, *{text}]"
        else:
            yield shape, f"{text[0]}{rows}, {text[1:-1].rstrip(', ')}{text[-1]}" if shape.elts else f"[{rows}]"
    elif name in ("stack", "concat", "expand_dims") and axis and ast.unparse(axis) == "0":
        yield axis, "1"
    elif name == "stack" and not axis and call.args:
        yield span(end_of(call.args[0]), end_of(call.args[0])), ", axis=1"
    elif (
        name == "transpose"
        and (order := argument(call, 1, "perm"))
        and re.fullmatch(r"[][()\d, ]+", ast.unparse(order))
    ):
        yield order, str([0, *(each + 1 for each in ast.literal_eval(order))])
