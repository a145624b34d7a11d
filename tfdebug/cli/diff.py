from typing import Annotated

import typer

import tfdebug
from tfdebug.cli import common


def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A file, folder, glob in quotes, name@N or URL.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The same. Its format may differ.")],
    pixels: Annotated[
        bool | None, typer.Option("--pixels/--quick", help="Decode every image, or none. Default: up to 50,000.")
    ] = None,
    allow_records: Annotated[
        bool, typer.Option("--allow-records", help="Exit with 1 only for findings, not because records differ.")
    ] = False,
    fail_on: common.FailOn = None,
    ignore: common.Ignore = None,
    threshold: Annotated[list[str] | None, typer.Option(metavar="CODE=VALUE", help="As in drift=0.1.")] = None,
    config: common.ConfigFile = None,
    labels: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="The old version's label file, then the new one's.")
    ] = None,
    column: common.Columns = None,
    read_as: common.ReadAs = None,
    as_json: common.Json = False,
    all_locations: common.AllLocations = False,
) -> None:
    """Say what changed between two versions of a dataset. Exit with 0 if nothing did."""
    from tfdebug.tools.review.config import parse_thresholds

    with common.progress_line() as on_progress:
        report = tfdebug.diff(
            old,
            new,
            pixels=pixels,
            allow_records=allow_records,
            labels=labels or (),
            columns=common.columns(column),
            read_as=common.readings(read_as),
            config=config,
            fail_on=fail_on,
            ignore=ignore or (),
            thresholds=parse_thresholds(threshold or ()),
            on_progress=on_progress,
        )
    common.finish(report, as_json, all_locations)
