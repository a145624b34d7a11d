from typing import Annotated

import typer

import tfdebug
from tfdebug.cli.common import AllLocations, Json, ReadAs, Sample, Sources, finish, open_dataset


def command(
    sources: Sources,
    feature: Annotated[str | None, typer.Option(metavar="F", help="By default, the largest raw feature.")] = None,
    dtype: Annotated[
        str | None, typer.Option(metavar="T", help="For decode_raw. Leave out to decode as inferred.")
    ] = None,
    shape: Annotated[str | None, typer.Option(metavar="299,299", help="One size may be -1.")] = None,
    batch: Annotated[int | None, typer.Option(metavar="N", help="Reshape whole batches of this size.")] = None,
    read_as: ReadAs = None,
    sample: Sample = None,
    as_json: Json = False,
    all_locations: AllLocations = False,
) -> None:
    """Try a reshape on every record: which fail, why, and the fix."""
    finish(
        tfdebug.reshape(open_dataset(sources, read_as, sample), feature, dtype, shape, batch), as_json, all_locations
    )
