from typing import Annotated

import typer

import tfdebug
from tfdebug.cli.common import Columns, Labels, ReadAs, Sample, Sources, open_dataset, progress_line


def command(
    sources: Sources,
    train: Annotated[bool, typer.Option("--train", help="Yield (x, y) batches for model.fit.")] = False,
    target: Annotated[str | None, typer.Option(metavar="FEATURE", help="With --train: the feature to learn.")] = None,
    resize_to: Annotated[str | None, typer.Option(metavar="H,W", help="With --train: the size of the images.")] = None,
    labels: Labels = None,
    column: Columns = None,
    read_as: ReadAs = None,
    sample: Sample = None,
) -> None:
    """Print a standalone TensorFlow module that reads the dataset."""
    dataset = open_dataset(sources, read_as, sample, labels=labels, column=column)
    with progress_line() as on_progress:
        module = tfdebug.code(dataset, train=train, target=target, resize_to=resize_to, on_progress=on_progress)
    typer.echo(module, nl=False)
