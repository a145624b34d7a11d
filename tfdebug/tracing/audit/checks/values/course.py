"""What happens to the values of a component, op by op, in the first examples."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tfdebug.results import Array
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.values.stepping import Value, outputs_of
from tfdebug.tracing.audit.checks.values.steps import FACTORS, SHIFTS, Look, Step, channels_of, jitters
from tfdebug.tracing.audit.evidence import once
from tfdebug.tracing.capture.graphs import carried_from
from tfdebug.tracing.capture.probes import Probe

ROWS = 6
ENOUGH_VALUES = 2_000_000
EXACT = {"AddV2": np.add, "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Cast": np.trunc}
Link = tuple[Value, Value]
"""What went into an op, and what came out."""
Traced = tuple[list[Step], int | None]
"""The steps in one stage, and the component of its input that they start from."""


def course(probe: Probe, index: int) -> list[Step]:
    """From the source to this stage. Where data is joined, it follows the first branch."""
    return [step for stage, own in lineage(probe, index) if _is_map(stage) for step in _traced(stage)[own][0]]


def lineage(probe: Probe, index: int) -> list[tuple[Probe, int]]:
    """The component in each stage, from the one that makes it to this one."""
    if probe.inner:
        earlier = [(probe.inner, index)]
    elif _is_map(probe):
        argument = _traced(probe)[index][1]
        earlier = [] if argument is None else [(probe.inputs[0], argument)]
    else:
        earlier = carried_from(probe, index)
    return [*(lineage(*earlier[0]) if earlier else ()), (probe, index)]


def course_of_element(probe: Probe, index: int, element: list[Any]) -> list[Step]:
    """In one `map`, for a value of each of its input's parts."""
    output = _outputs(probe, _arguments(probe, element), only=index)[index]
    return _steps(probe, [_links(output)]) if output else []


def _is_map(probe: Probe) -> bool:
    return probe.kind is NodeKind.MAP


@once
def _traced(probe: Probe) -> list[Traced]:
    chains: list[list[list[Link]]] = [[] for _ in probe.parts]
    starts: list[int | None] = [None for _ in probe.parts]
    seen = 0
    for element in _elements(probe.inputs[0]):
        arguments = _arguments(probe, element)
        for index, output in enumerate(_outputs(probe, arguments)):
            if output:
                chains[index].append(links := _links(output))
                start = links[0][0] if links else output
                starts[index] = arguments.index(start) if start in arguments else None
                seen += max((_size(value) for link in links for value in link), default=0)
        if seen > ENOUGH_VALUES:
            break
    return [(_steps(probe, runs), starts[i]) if runs else _as_a_whole(probe, i) for i, runs in enumerate(chains)]


def _elements(source: Probe) -> Iterator[list[Any]]:
    """A few rows of one batch are enough, unless the function relies on their number."""
    first = (part.samples if part.form == "dense" else [] for part in source.parts)
    samples = [[*values, *[None] * 4] for values in first]
    count = max((len(part.samples) for part in source.parts), default=0)
    can_cut = all(part.static and part.static[0] is None for part in source.parts)
    for number in range(1 if source.is_batched else count):
        element = [values[number] for values in samples]
        yield [value[:ROWS] if source.is_batched and can_cut and value is not None else value for value in element]


def _arguments(probe: Probe, element: list[Any]) -> list[Value | None]:
    given = zip(element, probe.inputs[0].parts, strict=True)
    return [
        None if value is None else Value(tf.constant(value, part.spec.dtype), is_data=True) for value, part in given
    ]


def _outputs(probe: Probe, arguments: list[Value | None], only: int | None = None) -> list[Value | None]:
    given = [value for value, part in zip(arguments, probe.inputs[0].parts, strict=True) if part.form != "none"]
    places = [index for index, part in enumerate(probe.parts) if part.form != "none"]
    tensors = dict(zip(places, probe.node.graph.outputs, strict=False))
    dense = [index for index in tensors if probe.parts[index].form == "dense" and probe.parts[index].has_values]
    wanted = [index for index in dense if only in (None, index)]
    values = dict(zip(wanted, outputs_of(probe.node.graph, given, [tensors[index] for index in wanted]), strict=True))
    return [values.get(index) for index in range(len(probe.parts))]


def _as_a_whole(probe: Probe, index: int) -> Traced:
    arguments = [argument for _, argument in carried_from(probe, index)]
    if not arguments:
        return [], None
    argument = index if index in arguments else arguments[0]
    ends = [(probe.inputs[0], probe.inputs[0].parts[argument]), (probe, probe.parts[index])]
    count = min(len(part.samples) for _, part in ends)
    if not count:
        return [], argument
    before, after = (Look(part.samples[:count], stage.is_batched) for stage, part in ends)
    return [Step(probe, None, before, after)], argument


def _size(value: Value) -> int:
    return math.prod(value.tensor.shape)


def _channels(value: Value) -> int:
    return channels_of(tuple(value.tensor.shape))


def _links(output: Value) -> list[Link]:
    """Back from the output, through the large input of each op. Of an image and a mask, it takes the one that fits."""
    links: list[Link] = []
    value = output
    while data := [
        each for each in value.inputs if each.is_data and each.tensor.dtype not in (tf.variant, tf.resource)
    ]:
        large = [each for each in data if 8 * _size(each) >= max(map(_size, data))]
        main = max(large, key=lambda each: (each.tensor.dtype != tf.bool, _channels(each) == _channels(output)))
        links.insert(0, (main, value))
        value = main
    return _without_stacking(links)


def _without_stacking(links: list[Link]) -> list[Link]:
    """What is done to an image and its mask in one stack counts as one op: one that jitters or resamples."""
    for start, (before, joined) in enumerate(links):
        if joined.op.type == "ConcatV2" and joined.tensor.shape[-1] != before.tensor.shape[-1]:
            ends = (n for n in range(start, len(links)) if links[n][1].tensor.shape[-1:] == before.tensor.shape[-1:])
            if end := next(ends, None):
                results = [after for _, after in links[start:end]]
                resampled = [each for each in results if each.op.type.startswith(("Resize", "Image"))]
                main = [*filter(_is_jittered, results), *resampled, joined][0]
                draws = [each for each in main.inputs if each.is_random and not each.is_data]
                whole = replace(links[end][1], op=main.op, inputs=[before, *draws])
                return [*links[:start], (before, whole), *links[end + 1 :]]
    return links


def _is_jittered(result: Value) -> bool:
    return jitters(result.op.type, any(each.is_random and not each.is_data for each in result.inputs))


def _steps(probe: Probe, runs: list[list[Link]]) -> list[Step]:
    by_op: defaultdict[Any, list[Link]] = defaultdict(list)
    for before, after in (link for links in runs for link in links):
        by_op[after.op].append((before, after))
    looks: dict[tuple[int, ...], Look] = {}

    def look(values: tuple[Value, ...]) -> Look:
        key = tuple(id(value.tensor) for value in values)
        if key not in looks:
            looks[key] = Look([_array(value) for value in values], probe.is_batched)
        return looks[key]

    steps = []
    for op, links in by_op.items():
        befores, afters = zip(*links, strict=True)
        others = [value for value in afters[0].inputs if value is not befores[0]]
        operand = others[0] if len(others) == 1 and not others[0].is_data and look(afters).flat.size else None
        is_operand_second = op.type in ("Mul", "AddV2", "Add") or afters[0].inputs[0] is befores[0]
        is_constant = operand and not operand.is_random and is_operand_second and op.type in SHIFTS | FACTORS
        step = Step(
            probe,
            op,
            look(befores),
            look(afters),
            constant=_array(operand).astype(np.float64) if operand and is_constant else None,
            is_random=bool(operand and operand.is_random),
            overflow=float(np.mean([_overflow(after) for after in afters])),
            texts=[[text for each in after.inputs for text in _texts(each)] for after in afters],
        )
        steps.append(step)
    return steps


def _array(value: Value) -> Array:
    if value.tensor.dtype in (tf.float32, tf.uint8):
        return np.asarray(memoryview(value.tensor))  # without a copy
    return np.asarray(value.tensor.numpy(), object if value.tensor.dtype == tf.string else None)


def _texts(value: Value) -> list[bytes]:
    return [value.tensor.numpy()] if value.tensor.dtype == tf.string and value.tensor.shape.rank == 0 else []


def _overflow(result: Value) -> float:
    if result.op.type not in EXACT or result.tensor.dtype not in (tf.uint8, tf.int8) or not _size(result):
        return 0
    exact = EXACT[result.op.type](*(_array(value).astype(np.float32) for value in result.inputs))
    return float(np.mean(np.abs(exact - _array(result)) > 1))
