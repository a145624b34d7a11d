import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tfdebug.errors import TfdebugError
from tfdebug.findings import Finding
from tfdebug.tools.review.config import read_config
from tfdebug.tracing.budget import ELEMENTS, SECONDS, Budget
from tfdebug.tracing.report import Trace
from tfdebug.tracing.script.loading import Script


def trace(
    pipeline: str | os.PathLike[str] | Callable[[], Any] | Any,
    *,
    validation: Any = None,
    model: Any = None,
    args: Sequence[object] = (),
    elements: int = ELEMENTS,
    seconds: float = SECONDS,
    output: int = 0,
    config: str | os.PathLike[str] | None = None,
    fail_on: str | None = None,
    ignore: Iterable[str] = (),
    previews: bool = True,
    on_finding: Callable[[Finding], None] = lambda _: None,
) -> Trace:
    """Audit what a model really gets, and say what is wrong with it, on which line and in which record.

    Nothing is trained or saved: the code is stopped at its first training step.

    Args:
        pipeline: A script or a notebook, which runs once; `"FILE.py:FUNCTION"` or a function that returns the datasets,
            and perhaps the model, which is called again for each fix that is tried; or the training data itself, as a
            tf.data.Dataset, arrays `(x, y)` or a PyDataset.
        validation: The validation data, in any of those three forms.
        model: The Keras model that gets the data. Its compiled loss is checked too.
        args: The script's own command-line arguments.
        elements: How many the probes see from each stage. The rest runs without them.
        seconds: The time for both.
        output: Which dataset, where the function returns several.
        config: A settings file. By default the nearest `tfdebug.toml`.
        fail_on: The mildest severity that makes `trace.ok` false, or `never`.
        ignore: Codes of findings to leave out.
        previews: Whether to make the images of a batch and of one record, which a terminal cannot show.
        on_finding: Is called with each finding as soon as it is known, before its fix has been tried.

    Returns:
        The `stages`, the `failure` if there is one, and the `findings`.

    >>> import tensorflow as tf
    >>> result = trace(tf.data.Dataset.range(1, 5).map(tf.range).batch(2))
    >>> result.failure.stage, result.failure.cause
    ('batch', 'varying_sizes')
    """
    budget = Budget(elements, seconds, previews=previews)
    settings = read_config(config).amended(fail_on, ignore)
    script = script_given(pipeline, args, has_more=validation is not None or model is not None)

    def announce(finding: Finding) -> None:
        if finding.code not in settings.ignore:
            on_finding(finding)

    from tfdebug.tracing.handover.given import given  # a wrong path need not wait for TensorFlow
    from tfdebug.tracing.script.guards.settings import settings_kept
    from tfdebug.tracing.script.running import without_arguments
    from tfdebug.tracing.script.stopping import no_training
    from tfdebug.tracing.tracer import trace_pipeline, trace_script

    with settings_kept(), no_training():
        if script:
            return trace_script(script, budget, output, set(), announce).under(settings)
        if not callable(pipeline):
            training = given(pipeline, validation, model)
            return trace_pipeline(lambda: training, budget, output, rebuilds=False, announce=announce).under(settings)
        function = without_arguments(pipeline)

        def builder() -> Any:
            return given(function(), validation, model, getattr(function, "__name__", "function"))

        return trace_pipeline(builder, budget, output, announce=announce).under(settings)


def script_given(pipeline: Any, args: Sequence[object], has_more: bool) -> Script | None:
    """None for a function or for data. `has_more` says that validation data or a model came with it."""
    script = Script.parse(os.fspath(pipeline), args) if isinstance(pipeline, str | os.PathLike) else None
    if script and has_more:
        raise TfdebugError(
            "A script brings its own validation data and model. Give those only with data or a function."
        )
    if args and not script:
        raise TfdebugError("Only a script takes args.")
    return script
