import typer

import tfdebug
from tfdebug.cli.common import ReadAs, Sample, Sources, open_dataset


def command(sources: Sources, read_as: ReadAs = None, sample: Sample = None) -> None:
    """Print a standalone TensorFlow module that reads the dataset."""
    typer.echo(tfdebug.code(open_dataset(sources, read_as, sample)), nl=False)
