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


def command(
    sources: Sources,
    feature: Annotated[str | None, Option(metavar="F", help="By default, the main image.")] = None,
    size: Annotated[int, Option(metavar="N", help="Records a batch.")] = 32,
    strategy: Annotated[str, Option(metavar="S", help="plain, padded, ragged, bucket, resize or single.")] = "plain",
    drop_remainder: Annotated[bool, Option("--drop-remainder", help="Discard batches that are not full.")] = False,
    buckets: Annotated[int | None, Option(metavar="N", help="By default, enough to halve the padding.")] = None,
    resize_to: Annotated[str | None, Option(metavar="H,W", help="By default, the median size.")] = None,
    fit: Annotated[str, Option(metavar="HOW", help="How to resize: stretch, pad or crop.")] = "stretch",
    shuffle: Annotated[int, Option(metavar="BUFFER", help="Simulate a shuffle buffer of this size.")] = 1,
    shuffle_files: Annotated[bool, Option("--shuffle-files", help="Simulate shuffling the shards.")] = False,
    interleave: Annotated[int, Option(metavar="N", help="Read this many shards in turn.")] = 1,
    seed: Annotated[int, Option(metavar="N", help="For the simulation.")] = 0,
    run: Annotated[int | None, Option(metavar="BATCH", help="Also run this batch in TensorFlow.")] = None,
    verify: Annotated[bool, Option("--verify", help="Also resize every image in TensorFlow.")] = False,
    device: Device = "auto",
    labels: Labels = None,
    column: Columns = None,
    read_as: ReadAs = None,
    sample: Sample = None,
    as_json: Json = False,
    all_locations: AllLocations = False,
) -> None:
    """Predict every batch of an epoch, and compare the ways to batch."""
    report = tfdebug.batch(
        open_dataset(sources, read_as, sample, labels=labels, column=column),
        feature,
        size,
        strategy,
        drop_remainder=drop_remainder,
        buckets=buckets,
        resize_to=resize_to,
        fit=fit,
        shuffle=shuffle,
        shuffle_files=shuffle_files,
        interleave=interleave,
        seed=seed,
        run=run,
        verify=verify,
        device=device,
    )
    finish(report, as_json, all_locations)
