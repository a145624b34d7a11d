from typing import Annotated

import typer

import tfdebug
from tfdebug.cli.common import AllLocations, Json, ReadAs, Sample, Scheduler, Sources, finish, open_dataset


def command(
    sources: Sources,
    quick: Annotated[bool, typer.Option("--quick", help="Stop after the structure pass: decode no image.")] = False,
    read_as: ReadAs = None,
    sample: Sample = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    all_locations: AllLocations = False,
) -> None:
    """Report what a dataset holds and what is wrong with it."""
    finish(tfdebug.scan(open_dataset(sources, read_as, sample, scheduler), quick=quick), as_json, all_locations)
