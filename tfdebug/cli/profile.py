from pathlib import Path
from typing import Annotated

import typer

import tfdebug
from tfdebug.cli.common import Json, finish
from tfdebug.cli.running import ScriptArguments, ScriptName, Which, running_a_script
from tfdebug.text import printable
from tfdebug.tracing.budget import SECONDS


def command(
    pipeline: ScriptName,
    args: ScriptArguments = None,
    seconds: Annotated[float, typer.Option(metavar="S", help="Measure for about this long.")] = SECONDS,
    output: Which = 0,
    diff: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the diff there, for patch -p1.")] = None,
    as_json: Json = False,
) -> None:
    """Time your input pipeline, and get the edits that make it faster. Your files are not changed."""
    if diff and diff.suffix not in (".diff", ".patch"):
        raise tfdebug.TfdebugError(
            f"--diff writes over its file, so give one that ends in .diff or .patch, not {diff}."
        )
    with running_a_script():
        result = tfdebug.profile(pipeline, args=args or (), seconds=seconds, output=output, on_progress=_announce)
    if diff:
        diff.write_bytes(result.tuned.diff.encode(errors="surrogateescape") if result.tuned else b"")
    finish(result, as_json)


def _announce(text: str) -> None:
    typer.echo(printable(text), err=True)
