"""What a prediction from the table must admit: records that stop any pipeline, and what headers cannot show."""

from collections.abc import Iterator

from tfdebug.pipeline.companions import uneven_boxes
from tfdebug.render.blocks import Block, Text, Verdict
from tfdebug.render.views.common import coverage_note
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.feature import Feature
from tfdebug.text import counted


def unread_notes(dataset: Dataset, unreadable: int) -> Iterator[Block]:
    yield from coverage_note(dataset.coverage)
    if unreadable:
        records = counted(unreadable, "record")
        yield Verdict("error", f"{records} cannot be decoded, which stops the pipeline. tfdebug scan lists them.")
    if damaged := dataset.table.damaged:
        first = f"{counted(len(damaged), 'damaged record')}, the first at {damaged[0][0]}"
        yield Verdict("error", f"This leaves out {first}. TensorFlow stops there; tfdebug repair drops them.")
    if len(uneven := uneven_boxes(dataset)):
        where = f"{counted(len(uneven), 'record')}, the first at {dataset.table.location(int(uneven[0]))}"
        yield Verdict("warning", f"Boxes are left out, because their lists differ in length in {where}.")


def header_note(feature: Feature) -> Iterator[Block]:
    if feature.is_encoded_image:
        yield Text("Sizes come from image headers. tfdebug scan finds images that still fail to decode.", quiet=True)
