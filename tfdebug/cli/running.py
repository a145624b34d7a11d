"""What the commands that run a user's script share."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

STDOUT, STDERR = 1, 2
ScriptName = Annotated[str, typer.Argument(metavar="SCRIPT", help="A script, a notebook or FILE.py:FUNCTION.")]
ScriptArguments = Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]", help="The script's own arguments.")]
Which = Annotated[int, typer.Option(metavar="N", min=0, help="Which dataset, where it returns several.")]


@contextlib.contextmanager
def running_a_script() -> Iterator[None]:
    with _printing_to_stderr(), _ending_tidily():
        yield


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
