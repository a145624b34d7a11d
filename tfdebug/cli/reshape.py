from typing import Annotated

import typer

from tfdebug.cli.common import AllLocations, Columns, Json, Labels, ReadAs, Sample, Sources, finish, open_dataset, show


def command(
    sources: Sources,
    feature: Annotated[str | None, typer.Option(metavar="F", help="By default, the largest raw feature.")] = None,
    dtype: Annotated[
        str | None, typer.Option(metavar="T", help="For decode_raw. Leave out to decode as inferred.")
    ] = None,
    shape: Annotated[str | None, typer.Option(metavar="299,299", help="One size may be -1.")] = None,
    batch: Annotated[int | None, typer.Option(metavar="N", help="Reshape whole batches of this size.")] = None,
    labels: Labels = None,
    column: Columns = None,
    read_as: ReadAs = None,
    sample: Sample = None,
    as_json: Json = False,
    all_locations: AllLocations = False,
) -> None:
    """Try a reshape on every record: which fail, why, and the fix."""
    from tfdebug.tools.reshape import view
    from tfdebug.tools.reshape.diagnosis import diagnose, make_request, with_fix

    diagnosis = diagnose(
        make_request(open_dataset(sources, read_as, sample, labels=labels, column=column), feature, dtype, shape, batch)
    )
    if as_json:
        finish(with_fix(diagnosis), as_json, all_locations)
    show(view.answer(diagnosis))  # before TensorFlow loads
    show(view.details(with_fix(diagnosis)))
    raise typer.Exit(diagnosis.status)
