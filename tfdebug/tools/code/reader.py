"""The reader that `tfdebug code` prints. Unlike one that shows a fault, it gets through every record that it can."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tfdebug.codecs.reading import Reading
from tfdebug.dataset import Dataset
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.reading.missing import is_filtered
from tfdebug.runtime.code import literal
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, shape_text
from tfdebug.tools.code.mask_colours import class_steps


def reader_module(dataset: Dataset) -> str:
    dataset, notes = with_safe_readings(dataset)
    return reading_program(dataset, notes).then(*class_steps(dataset)).module


def with_safe_readings(dataset: Dataset) -> tuple[Dataset, dict[str, str]]:
    """Also a comment for each feature that is read otherwise."""
    notes = {}
    for feature in dataset.features.values():
        reading, note = _safe_reading(dataset, feature)
        if note:
            notes[feature.name] = note
        if reading != feature.reading:
            dataset = dataset.with_reading(feature.name, reading)
    return dataset, notes


def reading_program(
    dataset: Dataset, notes: dict[str, str], names: Iterable[str] | None = None, keep: str = ""
) -> Program:
    program = Program.of(dataset, names, notes=notes, fill_gaps=True, keep=keep)
    cautions = [dataset.coverage, *_image_warnings(dataset, program.reader.features)]
    return replace(program, cautions=tuple(filter(None, cautions)), beside_figures=False)


def _safe_reading(dataset: Dataset, feature: Feature) -> tuple[Reading, str]:
    """A reading that every value survives, and the comment that says why it differs."""
    reading = feature.reading
    if feature.is_encoded_image:
        if reading.shape[2] is None:
            return replace(reading, shape=(*reading.shape[:2], 3)), "The channel counts differ, so all become RGB."
        return reading, ""
    is_reshaped = reading.codec.is_raw or (not feature.is_bytes and reading.shape != feature.parsed)
    misfits = _misfits(dataset, feature) if is_reshaped and not dataset.source.format.states_shapes else 0
    if not misfits:
        return reading, ""
    note = f"{counted(misfits, 'value')} would not fit {shape_text(reading.shape)}, so all stay"
    if not feature.is_bytes:
        return Reading("numbers", reading.dtype, feature.parsed), f"{note} flat."
    flat = replace(reading, shape=(None,), shape_from=(), channels_first=False)
    flattened = dataset.with_reading(feature.name, flat)
    if _misfits(flattened, flattened.feature(feature.name)):
        return Reading("opaque", "string"), f"{note} bytes."
    return flat, f"{note} flat."


def _misfits(dataset: Dataset, feature: Feature) -> int:
    fails = (dataset.value_shapes(feature.name) < 0).any(axis=1)
    column = dataset.column(feature.name)
    if feature.is_bytes:
        fails &= column["length"] > 0
    elif is_filtered(dataset, feature):
        fails &= column["count"] > 0
    return int(np.count_nonzero(fails))


def _image_warnings(dataset: Dataset, features: Iterable[Feature]) -> Iterator[str]:
    images = [feature for feature in features if feature.is_encoded_image]
    for image in images:
        is_bad = (dataset.value_shapes(image.name) < 0).any(axis=1) & (dataset.column(image.name)["length"] > 0)
        if count := int(is_bad.sum()):
            yield f"decode() raises on {counted(count, 'value')} of {literal(image.name)} that TensorFlow cannot read."
    if images:
        yield "Written from the images' headers: a corrupt image stops it. `tfdebug scan` decodes them all."
