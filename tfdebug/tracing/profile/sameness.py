"""Whether an edited pipeline gives the same examples, and passes the audit as the written one does."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import xxhash

from tfdebug.runtime.messages import message_of
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.elements import map_tensors
from tfdebug.tracing.adapter.nodes import Node, NodeKind, inputs_of
from tfdebug.tracing.adapter.speed import at_full_speed, one_after_another
from tfdebug.tracing.audit.checks import CHECKS
from tfdebug.tracing.audit.judging import outcomes
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.flow import copied, every_op, is_random
from tfdebug.tracing.capture.running import linked, probed_feed, run_whole
from tfdebug.tracing.fixes.verdicts import Audit
from tfdebug.tracing.profile.samples import Chain
from tfdebug.tracing.script.recording import Recording
from tfdebug.tracing.training import Training

AUDITED = 200
"""The examples that the audit runs with their values."""
PROBED = 32
FIXED_DRAW = 0.3125
FIXED_INTEGER = 1_234_567
Contents = list[list[int]]
"""For each tensor of the elements, a digest of its value in each."""


class Reference:
    """What a pipeline gives for its first records, without its shuffles and with each random draw fixed."""

    def __init__(self, pipeline: Chain, records: int) -> None:
        self.pipeline = pipeline
        self.records = records
        self._contents = _contents(pipeline, records)

    @functools.cached_property
    def steady(self) -> list[bool]:
        """For each tensor, whether a second run gives the same. Python's draws and those in a branch stay random."""
        return self._agreeing(self.pipeline)

    @property
    def claim(self) -> str:
        """What an edit without a `difference` is known to keep."""
        rest = "" if all(self.steady) else ", but for the tensors that differ from run to run anyway"
        same = f"the first {self.records:,} records give the same examples"
        return f"With the shuffles left out and the draws fixed, {same}{rest}."

    def difference(self, edited: Chain, exactly: bool) -> str:
        """Empty where there is none. With `exactly`, a tensor that cannot be compared counts as one."""
        if not _same_spec(self.pipeline, edited) or self.pipeline.node.cardinality != edited.node.cardinality:
            return "It changes the shapes or the length that TensorFlow knows of."
        try:
            agreeing = self._agreeing(edited)
        except tf.errors.OpError as error:
            return f"The edited code fails: {message_of(error)}"
        if all(agreeing):
            return ""
        if any(is_steady and not agrees for is_steady, agrees in zip(self.steady, agreeing, strict=True)):
            return "It gives other examples."
        return "The examples differ from run to run, so they could not be compared." if exactly else ""

    def _agreeing(self, pipeline: Chain) -> list[bool]:
        return [old == new for old, new in zip(self._contents, _contents(pipeline, self.records), strict=True)]


def _same_spec(old: Chain, new: Chain) -> bool:
    """A reshape after the batch may forget the batch's size."""

    def described(spec: Any) -> Any:
        shape = getattr(spec, "shape", tf.TensorShape(None))
        sizes = None if shape.rank is None else shape.as_list()[1 if old.is_batched else 0 :]
        return f"{type(spec)} {getattr(spec, 'dtype', '')} {sizes}"

    old_spec, new_spec = (tf.nest.map_structure(described, each.dataset.element_spec) for each in (old, new))
    return bool(old_spec == new_spec)


def _contents(pipeline: Chain, records: int | None) -> Contents:
    options = tf.data.Options()
    options.deterministic = True
    columns: Contents = [[] for _ in tf.nest.flatten(pipeline.dataset.element_spec)]
    for element in pipeline.sample(records, _repeatable, _in_order).with_options(options):
        for column, value in zip(columns, tf.nest.flatten(element), strict=True):
            column.append(_digest(value))
    return columns


def _digest(value: Any) -> int:
    digest = xxhash.xxh3_64()
    for tensor in filter(tf.is_tensor, tf.nest.flatten(value, expand_composites=True)):
        array = np.asarray(tensor, object if tensor.dtype == tf.string else None)
        digest.update(str(array.shape).encode())
        digest.update(b"\0".join(array.flat) if array.dtype == object else array.tobytes())
    return digest.intdigest()


def _in_order(origin: Chain) -> Any:
    if origin.name == "list_files":
        return next(iter(inputs_of(origin.dataset)), origin.dataset)
    if not origin.inputs:
        return origin.dataset
    return one_after_another(origin.node, origin.inputs[0].sample(None, _repeatable, _in_order))


def _repeatable(node: Node, *inputs: Any) -> Any:
    if node.name == "shuffle":
        return inputs[0]
    if node.kind is NodeKind.MAP and any(map(_is_draw, every_op(node.graph))):
        return map_tensors(inputs[0], lambda *each: tuple(copied(node.graph, each, _fixed)), node.dataset.element_spec)
    return at_full_speed(node, *inputs)


def _is_draw(op: Any) -> bool:
    return is_random(op) and "Shuffle" not in op.type and "SampleDist" not in op.type


def _fixed(op: Any, inputs: list[Any], output: Any) -> Any:
    if not _is_draw(op):
        return output
    if output.dtype.is_floating:
        return tf.fill(tf.shape(output), tf.constant(FIXED_DRAW, output.dtype))
    low, high = inputs[-2:] if "UniformInt" in op.type else (0, 2)
    return tf.zeros_like(output) + low + FIXED_INTEGER % (high - low)


def audited(training: Training, record: Recording, seconds: float) -> Audit:
    """Without the model, which gets the same examples either way."""
    budget = Budget(PROBED, seconds, previews=False)
    training = replace(training, model=None, loss=None)
    attempts = linked([probed_feed(feed, training, record, budget) for feed in training.feeds])
    list(outcomes(attempts, [check for check in CHECKS if not check.needs_epochs]))  # as a trace does
    for tried in attempts:
        run_whole(tried, record, budget, AUDITED)
    audit = Audit(attempts)
    audit.judge()
    return audit
