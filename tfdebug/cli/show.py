from typing import Annotated

import typer

import tfdebug
from tfdebug.cli.common import Json, ReadAs, Sources, finish, open_dataset


def command(
    sources: Sources,
    record: Annotated[int, typer.Option(metavar="N", help="Counted from 0 through all files.")] = 0,
    read_as: ReadAs = None,
    as_json: Json = False,
) -> None:
    """Show one record's location and features."""
    finish(tfdebug.show(open_dataset(sources, read_as), record), as_json)
