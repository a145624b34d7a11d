import glob
import io
import os
import sys
from typing import Annotated

import typer

from tfdebug.cli.common import AllLocations, Columns, Json, Labels, ReadAs, Sample, finish, open_dataset, show


def command(
    error: Annotated[
        str, typer.Argument(metavar="ERROR", help="A message or a traceback; - for standard input.")
    ] = "-",
    sources: Annotated[list[str] | None, typer.Argument(metavar="SOURCE", help="The data that was read.")] = None,
    labels: Labels = None,
    column: Columns = None,
    read_as: ReadAs = None,
    sample: Sample = None,
    as_json: Json = False,
    all_locations: AllLocations = False,
) -> None:
    """Explain an error, and find the records that raise it."""
    from tfdebug.tools.explain import view
    from tfdebug.tools.explain.explanation import find_causes, with_fix

    sources = sources or []
    if error != "-" and not sys.stdin.isatty() and _is_source(error):  # train.py 2>&1 | tfdebug explain data/
        error, sources = "-", [error, *sources]
    if error == "-":
        if sys.stdin.isatty():
            typer.echo("Paste the error, then press Ctrl-D (Ctrl-Z and Enter on Windows).", err=True)
        error = _read_input()
    explanation = find_causes(
        error, open_dataset(sources, read_as, sample, labels=labels, column=column) if sources else None, may_list=True
    )
    if as_json:
        finish(with_fix(explanation), as_json, all_locations)
    show(view.answer(explanation))  # before TensorFlow loads
    show(view.details(with_fix(explanation)))
    raise typer.Exit(explanation.status)


def _is_source(text: str) -> bool:
    is_one_word = len(text.split()) == 1
    return os.path.exists(text) or (is_one_word and ("://" in text or "@" in text or bool(glob.glob(text))))


def _read_input() -> str:
    """A log may hold bytes that are no text."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    return sys.stdin.read()
