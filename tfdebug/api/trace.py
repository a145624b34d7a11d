from collections.abc import Callable
from typing import Any

from tfdebug.tracing.budget import ELEMENTS, SECONDS, Budget
from tfdebug.tracing.report import Trace
from tfdebug.tracing.script import Script, without_arguments


def trace(
    pipeline: str | Callable[[], Any] | Any, *, elements: int = ELEMENTS, seconds: float = SECONDS, output: int = 0
) -> Trace:
    """Trace a tf.data.Dataset, a function that builds one, or `"FILE.py:FUNCTION"`, stage by stage.

    The trace stops after `elements` from any one stage, or `seconds`. Where the function returns several datasets,
    `output` picks one. A function is called again for each fix that is tried.
    """
    budget, script = Budget(elements, seconds), Script.parse(pipeline) if isinstance(pipeline, str) else None

    from tfdebug.tracing.tracer import trace_pipeline  # a wrong name need not wait for TensorFlow

    if script:
        with script.builder() as builder:
            return trace_pipeline(builder, budget, output)
    if callable(pipeline):
        return trace_pipeline(without_arguments(pipeline), budget, output)
    return trace_pipeline(lambda: pipeline, budget, output, rebuilds=False)
