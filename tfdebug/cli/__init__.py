"""The `tfdebug` command. Each subcommand is a module with a function `command`, and imports its work when it runs."""

import importlib
import io
import json
import sys
import traceback

import typer

from tfdebug.errors import TfdebugError
from tfdebug.redaction import redacted
from tfdebug.runtime import startup
from tfdebug.text import printable

COMMANDS = "ui scan show find reshape explain code batch patches trace profile decide repair convert diff cache".split()  # noqa: SIM905
COULD_NOT_RUN = 2
"""As in `results.Status`, which would make `--help` wait for NumPy."""

app = typer.Typer(
    help="Find what breaks a tf.data input pipeline: in which record, why, and the fix.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in COMMANDS:
    app.command(name)(importlib.import_module(f"tfdebug.cli.{name}").command)


def main() -> None:
    startup.as_command(runs_users_code=sys.argv[1:2] in (["ui"], ["trace"], ["profile"]))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a character that a dataset uses
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="tfdebug")
    except (TfdebugError, OSError, MemoryError) as error:
        message = redacted(str(error)) or "out of memory"
        typer.echo(f"tfdebug: {printable(message)}", err=True)
        if "--json" in sys.argv:
            typer.echo(json.dumps({"error": message}))
        sys.exit(COULD_NOT_RUN)
    except Exception:
        # Python would exit with 1, which here means that the data has a fault.
        typer.echo(printable(traceback.format_exc()), err=True, nl=False)
        sys.exit(COULD_NOT_RUN)
