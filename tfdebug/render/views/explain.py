import functools
from collections.abc import Iterator

from tfdebug.analysis.explain import Cause, Explanation
from tfdebug.render.blocks import Block, Code, Heading, Link, Section, Text, Verdict
from tfdebug.render.views.common import coverage_note, location_table, record_pictures
from tfdebug.results import Locations
from tfdebug.scanning.dataset import Dataset

PICTURES = 6


def view(explanation: Explanation) -> Iterator[Block]:
    dataset, causes = explanation.dataset, explanation.causes
    if dataset is None or not causes[0].confirmed:
        yield Verdict("info" if causes else "warning", explanation.message if dataset is None else "Not confirmed.")
    else:
        first, *causes = causes
        yield Verdict("error" if first.locations else "info", first.message)
        yield from _details(first, dataset)
    yield from coverage_note(explanation.coverage)
    for cause in causes:
        title = f"{cause.cause.replace('_', ' ').capitalize()} ({'confirmed' if cause.confirmed else 'unconfirmed'})"
        yield Section(title, functools.partial(_possibility, cause, dataset), opened=True)


def _possibility(cause: Cause, dataset: Dataset | None) -> list[Block]:
    return [Text(cause.message), *_details(cause, dataset)]


def _details(cause: Cause, dataset: Dataset | None) -> Iterator[Block]:
    if cause.check:
        yield Text(f"To settle it: {cause.check}")
    if cause.code:
        yield Text(f"{cause.checked}:")
        yield Code(cause.fix)
    elif cause.checked or cause.fix:
        yield Text(cause.checked or f"Fix: {cause.fix}")
    if cause.diagnosis and cause.diagnosis.writer_fix:
        yield Text("In the writer, which tfdebug cannot run:")
        yield Code(cause.diagnosis.writer_fix)
    if dataset and len(cause.locations):
        yield Heading("Where it is raised")
        if isinstance(cause.locations, Locations):
            feature = dataset.features.get(cause.feature or "")
            yield record_pictures(
                dataset, cause.locations.rows[:PICTURES], feature if feature and feature.role else None
            )
        yield from location_table(dataset, cause.locations)
    if diagnosis := cause.diagnosis:
        query = {"feature": diagnosis.feature, "shape": ",".join(str(size or -1) for size in diagnosis.shape)}
        yield Link("Compare the readings", "Reshape", query | ({"dtype": diagnosis.dtype} if diagnosis.dtype else {}))
    if cause.code:
        yield Code(cause.code, folded="Show code")
