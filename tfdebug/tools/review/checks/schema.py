"""Features that are absent, change type, or hold values that are not numbers."""

import re
from collections.abc import Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.formats.cells import Payload, Stored
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, listed, share
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, each_feature, is_essential
from tfdebug.tools.review.checks.extents import extents_of
from tfdebug.tools.review.checks.sizes import usual_count

FLAWS = {
    Payload.HALF_ENTRY: "a map entry with no value or no key",
    Payload.DOUBLED_ENTRY: "a map entry with two values or two keys",
    Payload.VALUE_BEFORE_KEY: "a map entry of a SequenceExample with its value before its key",
    Payload.SEVERAL_LISTS: "a feature with several lists",
    Payload.SEVERAL_RUNS: "a list of numbers in several packed runs, or only partly packed",
    Payload.UNKNOWN_FIELD: "a field that an Example does not have, or one with a padded tag",
}
LISTS = {Stored.BYTES: "bytes_list", Stored.FLOAT: "float_list", Stored.INT: "int64_list", Stored.MIXED: "mixed steps"}
RARE = 0.1
"""A gap in no more than this share of the records looks like an accident."""
TABLE_GAPS = 3
"""With this many different gaps, the dataset is a table that marks unknown values."""


@Check(
    "rejected_example",
    "Protobuf reads them, but tf.io.parse_example has a stricter parser: it raises, or silently loses values.",
    Advice(
        "Write each record again as tf.train.Example.FromString(record).SerializeToString(), or with SequenceExample "
        "if it is one. Or leave them out",
        "drop",
    ),
)
def rejected_example(evidence: Evidence) -> Iterator[Finding]:
    payload = evidence.dataset.table.payload
    if len(rows := np.flatnonzero(payload > Payload.OTHER)):
        lead = evidence.records_that("are", rows)
        flaws = "; ".join(FLAWS[flaw] for flaw in np.unique(payload[rows]).tolist())
        message = f"{lead} encoded in a way that TensorFlow's parser does not take: {flaws}."
        yield evidence.in_records("error", rows, message, detail=lambda at: FLAWS[payload[rows[at]]])


@Check(
    "missing_feature",
    "FixedLenFeature raises 'is required but could not be found' at the first such record.",
    Advice("Give the feature a default_value in the parsing spec, or leave those records out", "drop"),
)
def missing_feature(evidence: Evidence) -> Iterator[Finding]:
    """Features that are absent from the same records share a finding."""
    dataset = evidence.dataset
    is_example = dataset.table.payload != Payload.OTHER
    examples = int(is_example.sum())
    gaps: dict[bytes, list[Feature]] = {}
    for feature in dataset.features.values():
        # An empty list of boxes or tokens is a value like any other. An empty image or embedding is not.
        is_optional = feature.is_optional or dataset.stated(feature.name).optional
        is_excused = is_optional or dataset.is_joined(feature)  # `unannotated` reports the latter
        if 0 < feature.summary.filled < examples and usual_count(dataset, feature) and not is_excused:
            lacking = is_example & (dataset.column(feature.name)["count"] == 0)
            gaps.setdefault(np.packbits(lacking).tobytes(), []).append(feature)
    optional: list[str] = []
    is_gap = np.zeros(dataset.records, bool)
    for bits, features in gaps.items():
        lacking = np.unpackbits(np.frombuffer(bits, np.uint8), count=dataset.records).view(bool)
        if len(gaps) < TABLE_GAPS or any(map(is_essential, features)):
            yield _gap(evidence, features, lacking, is_example)
        else:
            optional += [feature.name for feature in features]
            is_gap |= lacking
    if len(rows := np.flatnonzero(is_gap)):
        message = f"{share(len(rows), examples, 'record', 'lack')} a value for at least one of {listed(optional)}."
        yield evidence.in_records("warning", rows, message)


def _gap(evidence: Evidence, features: list[Feature], lacking: Array, is_example: Array) -> Finding:
    dataset = evidence.dataset
    names = listed([feature.name for feature in features])
    rows = np.flatnonzero(lacking)
    examples = is_example.sum()
    if len(rows) > (1 - RARE) * examples and not any(feature.is_image for feature in features):
        rows = np.flatnonzero(is_example & ~lacking)
        message = f"Only {share(len(rows), examples, 'record', 'have')} {names}. The locations are those records."
        advice = Advice("Leave it out of the parsing spec, or give it a default_value.")
        return evidence.saying(advice).in_records("warning", rows, message)
    is_split = _is_whole_splits(dataset, lacking)
    # A Feature with no kind is how a table says "unknown" on purpose.
    is_marked = all(feature.summary.kinds.get(Stored.NO_KIND.name) or _is_tfds_text(feature) for feature in features)
    is_needed = any(feature.is_image or (is_essential(feature) and not is_split) for feature in features)
    is_accident = len(rows) <= max(RARE * examples, 1) and not is_marked and not is_split
    is_unlabelled_folder = dataset.source.format.holds_image_files
    severity: Severity = "error" if (is_needed or is_accident) and not is_unlabelled_folder else "warning"
    said = share(len(rows), examples, "record", "lack") + (" it" if len(features) == 1 else f" {names}")
    said += ": a whole split." if is_split else "."
    return evidence.in_records(severity, rows, said, features[0].name if len(features) == 1 else None)


def _is_tfds_text(feature: Feature) -> bool:
    """TFDS leaves out a Text only where it is optional, but does not say so in features.json."""
    return feature.declared is not None and feature.declared.kind == "Text"


def _is_whole_splits(dataset: Dataset, chosen: Array) -> bool:
    splits = dataset.splits
    return splits is not None and not np.intersect1d(splits.codes[chosen], splits.codes[~chosen]).size


@Check(
    "mixed_types",
    "A parsing spec names one type, and the parser raises 'Data types don't match' on any other.",
    Advice("Cast the value in the code that writes the records. Until then", "drop"),
)
@each_feature(lambda feature: feature.summary.kinds)
def mixed_types(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    if others := [kind for kind in LISTS if kind != feature.kind and feature.summary.kinds.get(kind.name)]:
        kinds = evidence.dataset.column(feature.name)["kind"]
        rows = np.flatnonzero(np.isin(kinds, others))
        usual = f", and the others {LISTS[feature.kind]}" if feature.kind in LISTS else ""
        message = f"{evidence.records_that('store', rows)} {listed([LISTS[kind] for kind in others])}{usual}."
        yield evidence.in_records("error", rows, message, feature.name, lambda at: LISTS[kinds[rows[at]]])


@Check(
    "non_finite",
    "One NaN or infinity makes the loss NaN, and after one step every weight too.",
    Advice("Replace them, as in tf.where(tf.math.is_finite(x), x, 0.0), or", "drop"),
    needs_pixels=True,
)
@each_feature(lambda feature: feature.summary.filled)
def non_finite(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    dataset = evidence.dataset
    if feature.summary.non_finite:
        counts = dataset.column(feature.name)["non_finite"]
    elif feature.reading.codec.is_audio:  # decode_wav makes its floats of integers
        return
    elif dataset.pixels_measured and feature.is_bytes and re.search("float|complex", feature.reading.dtype):
        counts = extents_of(dataset, feature).non_finite
    else:
        return
    if len(rows := np.flatnonzero(counts)):
        message = f"{evidence.records_that('hold', rows)} NaN or infinity."
        severity: Severity = "warning" if _marks_unknown_values(dataset, feature, len(rows)) else "error"
        yield evidence.in_records(
            severity, rows, message, feature.name, lambda at: counted(counts[rows[at]], "such value")
        )


def _marks_unknown_values(dataset: Dataset, feature: Feature, records: int) -> bool:
    """Tables write NaN for an unknown value, in a column's many rows or in several columns."""
    if feature.static_shape or dataset.schema.images:
        return False
    columns = sum(1 for other in dataset.features.values() if other.summary.non_finite and not other.static_shape)
    return records > max(RARE * dataset.records, 5) or columns >= TABLE_GAPS
