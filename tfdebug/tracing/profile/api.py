import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tfdebug.errors import TfdebugError
from tfdebug.runtime.pool import scripts
from tfdebug.tracing.api import script_given
from tfdebug.tracing.budget import SECONDS
from tfdebug.tracing.profile.report import Profile


def profile(
    pipeline: str | os.PathLike[str] | Callable[[], Any] | Any,
    *,
    model: Any = None,
    args: Sequence[object] = (),
    seconds: float = SECONDS,
    output: int = 0,
    on_progress: Callable[[str], None] = lambda _: None,
) -> Profile:
    """Time an input pipeline, say which line limits it, and give the edits that make it faster as one diff.

    Nothing is trained or saved, and no file of yours is changed.

    Args:
        pipeline: What `trace` takes: a script, a notebook, `"FILE.py:FUNCTION"`, a function, or the data itself, for
            which there is no diff.
        model: The Keras model that gets the data. Its step is timed on a copy of its weights.
        args: The script's own command-line arguments.
        seconds: About how long to measure. More time gives longer samples.
        output: Which dataset, where there are several. The training data is the first.
        on_progress: Is called with the first measurement, and with each edit that is kept.

    Returns:
        The `examples_per_second`, the `bottleneck`, what is `left`, and `tuned`: None, or the same with its `diff`.

    >>> import tensorflow as tf
    >>> result = profile(tf.data.Dataset.range(64).batch(8), seconds=1)
    >>> result.first_epoch.examples, result.tuned
    (64, None)
    """
    if not seconds > 0:
        raise TfdebugError(f"A profile needs more than 0 seconds, not {seconds}.")
    script = script_given(pipeline, args, has_more=model is not None)

    from tfdebug.tracing.handover.given import given  # a wrong path need not wait for TensorFlow
    from tfdebug.tracing.handover.script import WholeScript
    from tfdebug.tracing.profile.profiler import profile_pipeline
    from tfdebug.tracing.script.guards.settings import settings_kept
    from tfdebug.tracing.script.running import ScriptBuilder, without_arguments
    from tfdebug.tracing.script.stopping import no_training

    with settings_kept(), no_training():
        if script:
            builder = ScriptBuilder(script) if script.name else WholeScript(script)
            with script.importable(set()), builder.tidily():
                result = profile_pipeline(builder, seconds, output, on_progress)
            return replace(result, notes=[*builder.notes, *result.notes])
        if not callable(pipeline):
            training = given(pipeline, None, model)
            return profile_pipeline(lambda: training, seconds, output, on_progress, rebuilds=False)
        function = without_arguments(pipeline)
        name = getattr(function, "__name__", "function")
        return profile_pipeline(lambda: given(function(), None, model, name), seconds, output, on_progress)


@scripts.isolated
def profiled_script(target: str) -> Profile:
    """For the dashboard, which runs the user's code in a child."""
    return profile(target)
