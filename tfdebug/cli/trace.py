import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import tfdebug
from tfdebug.cli.common import AllLocations, ConfigFile, FailOn, Ignore, Json, finish
from tfdebug.redaction import redacted
from tfdebug.text import printable
from tfdebug.tracing.budget import ELEMENTS, SECONDS

if TYPE_CHECKING:
    from tfdebug.findings import Finding

STDOUT, STDERR = 1, 2


def command(
    pipeline: Annotated[str, typer.Argument(metavar="SCRIPT", help="A script, a notebook or FILE.py:FUNCTION.")],
    args: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]", help="The script's own arguments.")] = None,
    elements: Annotated[int, typer.Option(metavar="N", min=1, help="Probe this many from each stage.")] = ELEMENTS,
    seconds: Annotated[float, typer.Option(metavar="S", help="Stop after this long, with status 3.")] = SECONDS,
    output: Annotated[int, typer.Option(metavar="N", min=0, help="Which dataset, where it returns several.")] = 0,
    fail_on: FailOn = None,
    ignore: Ignore = None,
    config: ConfigFile = None,
    as_json: Json = False,
    all_locations: AllLocations = False,
) -> None:
    """Audit what your training script gives its model. Nothing is trained or saved."""
    with _printing_to_stderr(), _ending_tidily():
        result = tfdebug.trace(
            pipeline,
            args=args or (),
            elements=elements,
            seconds=seconds,
            output=output,
            config=config,
            fail_on=fail_on,
            ignore=ignore or (),
            previews=False,
            on_finding=_announce,
        )
    finish(result, as_json, all_locations)


def _announce(finding: "Finding") -> None:
    where = f" ({os.path.basename(finding.file or '')}, line {finding.line})" if finding.line else ""
    typer.echo(printable(f"{finding.severity}: {finding.code}{where}: {redacted(finding.message)}"), err=True)


@contextlib.contextmanager
def _ending_tidily() -> Iterator[None]:
    """`kill` and `timeout` act as Ctrl-C does, so the files that the script overwrote are put back."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextlib.contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Whatever the script prints stays out of the answer, from TensorFlow's C++ and from child processes too."""
    kept = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, STDOUT)
        os.close(kept)
