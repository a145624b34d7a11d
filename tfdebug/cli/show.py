from typing import Annotated

import typer

import tfdebug
from tfdebug.cli.common import Columns, Json, Labels, ReadAs, Sources, finish, open_dataset


def command(
    sources: Sources,
    record: Annotated[int, typer.Option(metavar="N", help="Counted from 0 through all files.")] = 0,
    labels: Labels = None,
    column: Columns = None,
    read_as: ReadAs = None,
    as_json: Json = False,
) -> None:
    """Show one record's location and features."""
    finish(tfdebug.show(open_dataset(sources, read_as, labels=labels, column=column), record), as_json)
