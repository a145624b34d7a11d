from typing import Annotated

from typer import Option

import tfdebug
from tfdebug.cli.common import (
    AllLocations,
    Columns,
    Device,
    Json,
    Labels,
    ReadAs,
    Sample,
    Sources,
    finish,
    open_dataset,
)

MODES = "sliding, tiles, five-crop, ten-crop, central, random, crop-or-pad or boxes."


def command(
    sources: Sources,
    feature: Annotated[str | None, Option(metavar="F", help="By default, the main image.")] = None,
    mode: Annotated[str, Option(metavar="M", help=MODES)] = "sliding",
    size: Annotated[str | None, Option(metavar="H,W", help="Pixels, or fractions of each image such as 0.5.")] = None,
    stride: Annotated[str | None, Option(metavar="H,W", help="By default, the size.")] = None,
    rate: Annotated[str, Option(metavar="H,W", help="Take every nth pixel.")] = "1",
    padding: Annotated[str, Option(metavar="VALID|SAME", help="SAME pads the edges with zeros.")] = "VALID",
    verify: Annotated[bool, Option("--verify", help="Also cut every image in TensorFlow.")] = False,
    device: Device = "auto",
    labels: Labels = None,
    column: Columns = None,
    read_as: ReadAs = None,
    sample: Sample = None,
    as_json: Json = False,
    all_locations: AllLocations = False,
) -> None:
    """Predict the patches or crops of every image."""
    dataset = open_dataset(sources, read_as, sample, labels=labels, column=column)
    report = tfdebug.patches(dataset, feature, size, stride, rate, padding, mode=mode, verify=verify, device=device)
    finish(report, as_json, all_locations)
