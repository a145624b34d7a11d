"""Records as blocks: a page of them, and one in full."""

from collections.abc import Iterator
from typing import Any

from tfdebug.formats.cells import Record
from tfdebug.pipeline.program import Program
from tfdebug.render.blocks import Block, Code, Gallery, Heading, Section, Sheet, Text, Verdict, cell_text
from tfdebug.render.images.thumbnails import thumbnails
from tfdebug.render.records import coverage_note, record_link
from tfdebug.render.signals import signal_blocks
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, shape_text, size_text
from tfdebug.tools.browse.filters import PAGE_RECORDS, RecordPage
from tfdebug.tools.browse.images import Viewing, images_view
from tfdebug.tools.browse.record import RecordReport, StoredFeature
from tfdebug.tools.code.api import code

VALUES_OF_ONE = 8
FEATURES_SHOWN = 60
TEXT_SHOWN = 80
VALUES_SHOWN = 4


def page_view(page: RecordPage, as_table: bool = False, as_composite: bool = False) -> Iterator[Block]:
    dataset = page.dataset
    first = (page.page - 1) * PAGE_RECORDS
    if not page.records:
        yield Verdict("info", "No record passes these filters." if dataset.records else "There are no records.")
        return
    matching = counted(page.matching, "record")
    if page.matching < dataset.records:
        verb = "passes" if page.matching == 1 else "pass"
        matching += f" that {verb}, of {dataset.records:,}"
    shown = f"{first + 1:,} to {first + len(page.records):,}"
    yield Text(f"{shown} of {matching}. Page {page.page:,} of {page.pages:,}.", quiet=True)
    if as_table or page.filters.feature is None:
        yield Sheet(
            [_record_row(page, record) for record in page.records],
            [record_link(dataset, record.row) for record in page.records],
        )
    else:
        feature = None if as_composite else dataset.feature(page.filters.feature)
        yield Gallery(lambda: thumbnails(dataset, page.records, feature, notes=()), 146)
    yield Code(code(dataset), folded="Show code")


def _record_row(page: RecordPage, record: Record) -> dict[str, Any]:
    dataset = page.dataset
    file = dataset.table.location(record.row).file
    row = {"#": str(dataset.table.number(record.row)), "in file": dataset.source.relative(file)}
    for feature in list(dataset.features.values())[:FEATURES_SHOWN]:
        values = record.values.get(feature.key, [])
        if isinstance(values, list) and not feature.reading.codec.is_text and values:
            row[feature.name] = f"{feature.reading.encoding}, {size_text(sum(map(len, values)))}"
        elif len(feature.static_shape) > 1:
            row[feature.name] = f"{feature.reading.dtype} {shape_text(feature.static_shape)}"
        else:
            shown = (
                value[:TEXT_SHOWN].decode(errors="replace") if isinstance(value, bytes) else str(value)
                for value in values[:VALUES_SHOWN]
            )
            row[feature.name] = ", ".join(shown) + (f", … ({len(values):,})" if len(values) > VALUES_SHOWN else "")
    return row


def record_view(report: RecordReport, viewing: Viewing | None = None) -> Iterator[Block]:
    dataset = report.dataset
    about = [f"split {report.split}"] if report.split else []
    about += [f"labelled {', '.join(dict.fromkeys(report.labels))}"] if report.labels else []
    yield Heading(f"Record {report.number}")
    yield Text("; ".join([str(report.location), *about]), quiet=True)
    yield from coverage_note(report.coverage)
    if report.payload == "other":
        yield Verdict("warning", f"These {report.bytes:,} bytes are neither an Example nor a SequenceExample.")
    yield from decoder_verdicts(report)
    yield from signal_blocks(report.record, dataset.features.values())
    yield from images_view(report, viewing or Viewing())
    yield Sheet([_feature_row(feature, dataset.feature(feature.name)) for feature in report.features])
    first = [{"of": "the record", "first bytes": report.first_bytes}] if report.first_bytes else []
    first += [{"of": each.name, "first bytes": each.first_bytes} for each in report.features if each.first_bytes]
    yield Section("First bytes", lambda: [Sheet(first)], opened=bool(first))
    yield Code(Program.of_record(dataset, report.record.row).module, folded="Show code")


def decoder_verdicts(report: RecordReport) -> Iterator[Block]:
    for stored in report.features if report.decoded_by_tensorflow else ():
        feature = report.dataset.feature(stored.name)
        if feature.is_encoded_image and not feature.reading.is_float_png and stored.count:
            if stored.error:
                yield Verdict("error", f"{stored.name}: tf.io.decode_image refuses it: {stored.error}")
            else:
                has_frames = stored.count == 1 and len(stored.shape or ()) == 4
                frames = " The first axis is frames; expand_animations=False drops it." if has_frames else ""
                yield Verdict("success", f"{stored.name}: tf.io.decode_image gives {shape_text(stored.shape)}.{frames}")


def _feature_row(feature: StoredFeature, whole: Feature) -> dict[str, Any]:
    shown = feature.values[:VALUES_OF_ONE]
    values = ", ".join(str(value) if isinstance(value, str | int) else cell_text(value) for value in shown)
    shape = shape_text(feature.shape) if feature.shape is not None else ""
    if shape and whole.is_stack:
        shape += f" {', '.join(whole.axes)}"
    return {
        "feature": feature.name,
        "read as": f"{feature.encoding} {feature.dtype}",
        "shape": shape,
        "stored": counted(feature.count, "value") if feature.bytes is None else counted(feature.bytes, "byte"),
        "values": feature.error or values + (", …" if len(feature.values) > VALUES_OF_ONE else ""),
    }
