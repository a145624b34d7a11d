"""The reader that `tfdebug code` prints. Unlike one that shows a fault, it gets through every record that it can."""

from dataclasses import replace

import numpy as np

from tfdebug.pipeline.code import literal
from tfdebug.pipeline.reader import Reader
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.feature import Feature
from tfdebug.schema.reading import Reading
from tfdebug.sources.cells import Stored
from tfdebug.text import counted, shape_text


def standalone_module(dataset: Dataset) -> str:
    """A module whose `make_dataset()` yields one element a record."""
    return dataset.remember("standalone module", lambda: _module(dataset))


def _module(dataset: Dataset) -> str:
    notes = {}
    for feature in dataset.features.values():
        reading, note = _safe_reading(dataset, feature)
        if note:
            notes[feature.name] = note
        if reading != feature.reading:
            dataset = dataset.with_reading(feature.name, reading)
    module = Reader(dataset, notes=notes, fill_gaps=True).module()
    comments = filter(None, [dataset.coverage, *_type_warnings(dataset)])
    return "".join(f"# {comment}\n" for comment in comments) + module


def _type_warnings(dataset: Dataset) -> list[str]:
    warnings = []
    for feature in dataset.features.values():
        others = (kind for kind in (Stored.BYTES, Stored.FLOAT, Stored.INT) if kind != feature.kind)
        if count := sum(feature.summary.kinds.get(kind.name, 0) for kind in others):
            warnings.append(
                f"parse() raises on {counted(count, 'record')} where {literal(feature.name)} has another type."
            )
    advice = [
        "No spec reads two types under one key, even where a list is empty. `tfdebug scan` lists those records.",
        "Write them again, take the key out of the spec, or skip them with make_dataset().ignore_errors().",
    ]
    return [*warnings, *advice] if warnings else []


def _safe_reading(dataset: Dataset, feature: Feature) -> tuple[Reading, str]:
    """A reading that every value survives, and the comment that says why it differs."""
    reading = feature.reading
    if feature.is_encoded_image:
        # TensorFlow cannot take the alpha channel off a WebP.
        if reading.shape[2] is None and "WEBP" not in feature.summary.formats:
            return replace(reading, shape=(*reading.shape[:2], 3)), "The channel counts differ, so all become RGB."
        return reading, ""
    is_reshaped = reading.content == "raw" or (not feature.is_bytes and reading.shape != feature.parsed)
    if not is_reshaped or dataset.source.kind == "arrays":
        return reading, ""
    if not (misfits := _misfits(dataset, feature)):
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
    return int(np.count_nonzero(fails & (dataset.column(feature.name)["length"] > 0) if feature.is_bytes else fails))
