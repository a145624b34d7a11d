"""The steps in the order that runs fastest. Each stage of tf.data costs more for an element than a cheap step does."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from tfdebug.formats.code.file_code import IN_PARALLEL
from tfdebug.pipeline.steps import Step

PARSING_ONE = "tf.io.parse_single_example("


def arranged(steps: Sequence[Step], batching: Step, is_uniform: bool) -> list[Step]:
    """The last of `steps` prepares an example, or where `is_uniform` a batch just as well."""
    *reading, prepare = steps
    if is_uniform and all(PARSING_ONE in step.function for step in reading):
        parsing = [
            replace(step, function=step.function.replace(PARSING_ONE, "tf.io.parse_example(")) for step in reading
        ]
        return [batching, _as_one_map([*parsing, prepare], "batch")]
    after_filter = max((place + 1 for place, step in enumerate(steps) if not step.function), default=0)
    return [*steps[:after_filter], _as_one_map(steps[after_filter:], "record"), batching]


def _as_one_map(steps: Sequence[Step], element: str) -> Step:
    if len(steps) == 1:
        return steps[0]
    call = functools.reduce(lambda inner, step: f"{step.name}({inner})", steps, element)
    line = f"dataset = dataset.map(lambda {element}: {call}, {IN_PARALLEL})"
    return Step(steps[-1].name, lines=(line,), function="\n\n\n".join(step.function for step in steps))
