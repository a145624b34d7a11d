import os
from typing import TYPE_CHECKING, Annotated

import typer

import tfdebug
from tfdebug.cli.common import AllLocations, ConfigFile, FailOn, Ignore, Json, finish
from tfdebug.cli.running import ScriptArguments, ScriptName, Which, running_a_script
from tfdebug.redaction import redacted
from tfdebug.text import printable
from tfdebug.tracing.budget import ELEMENTS, SECONDS

if TYPE_CHECKING:
    from tfdebug.findings import Finding


def command(
    pipeline: ScriptName,
    args: ScriptArguments = None,
    elements: Annotated[int, typer.Option(metavar="N", min=1, help="Probe this many from each stage.")] = ELEMENTS,
    seconds: Annotated[float, typer.Option(metavar="S", help="Stop after this long, with status 3.")] = SECONDS,
    output: Which = 0,
    fail_on: FailOn = None,
    ignore: Ignore = None,
    config: ConfigFile = None,
    as_json: Json = False,
    all_locations: AllLocations = False,
) -> None:
    """Audit what your training script gives its model. Nothing is trained or saved."""
    with running_a_script():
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
