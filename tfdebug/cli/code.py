import typer

import tfdebug
from tfdebug.cli.common import Columns, Labels, ReadAs, Sample, Sources, open_dataset


def command(
    sources: Sources, labels: Labels = None, column: Columns = None, read_as: ReadAs = None, sample: Sample = None
) -> None:
    """Print a standalone TensorFlow module that reads the dataset."""
    typer.echo(tfdebug.code(open_dataset(sources, read_as, sample, labels=labels, column=column)), nl=False)
