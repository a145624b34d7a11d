"""The same content more than once: within a split, across splits, or under two labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tfdebug.checks.evidence import Advice, Evidence, drop_with, listed
from tfdebug.checks.groups import Groups, differ_within, joined, leaders_of
from tfdebug.checks.quality import level_scale
from tfdebug.checks.similar import Pictures, near_leaders
from tfdebug.pixels.units import picture_rows, picture_shapes
from tfdebug.results import Array, Finding, Severity
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.feature import Feature
from tfdebug.sources.cells import Payload
from tfdebug.text import counted

CODES = ("split_leak", "conflicting_labels", "exact_duplicate", "near_duplicate")
EXACT = Advice(
    "exact_duplicate",
    "Copies weigh more in training, and a random split puts them on both sides.",
    f"Keep one of each: {drop_with('exact_duplicate')}",
)
NEAR = Advice(
    "near_duplicate",
    "A resized, recompressed or brightened copy is the same example to a model, and leaks across a random split.",
    f"Keep each group within one split, or keep one of each: {drop_with('near_duplicate')}",
)
LEAK = Advice(
    "split_leak",
    "The model is scored on what it was trained on, so the score is too high.",
    f"Keep each in one split only: {drop_with('split_leak')}",
)
CONFLICT = Advice(
    "conflicting_labels",
    "At most one of the labels is right, unless the task has several labels an example.",
    "Decide on one label for each group, and remove the other records.",
)
SPOILING_SHARE = 0.01
"""Of the smallest split. Well-known public datasets leak a few examples, which moves no score."""
DISTINCTIVE_BYTES = 128
"""Shorter records, such as the rows of a table, can be equal by chance."""


def check(evidence: Evidence) -> Iterator[Finding]:
    dataset, subject = evidence.dataset, _subject(evidence.dataset)
    rows = np.arange(dataset.records)
    exact = _exact_leaders(evidence, subject)
    near = _near_leaders(evidence, subject, exact) if subject else exact
    if (near == rows).all():
        return
    noun = "image" if subject and subject.role == "image" and not subject.parsed else "example"
    stored = sum(feature.stored_bytes for feature in dataset.features.values())
    is_telling = noun == "image" or stored >= DISTINCTIVE_BYTES * dataset.records
    findings = [
        *_repeats(dataset, exact, near, noun, "warning" if is_telling else "info"),
        *_leaks(dataset, exact, near, noun, is_telling),
        *_conflicts(dataset, near, noun, "warning" if is_telling else "info"),
    ]
    yield from (replace(finding, feature=subject.name if subject else None) for finding in findings)


def _subject(dataset: Dataset) -> Feature | None:
    """The feature that an example is. Without one, all of a record's features together are."""
    main = dataset.main_feature
    if main is None or main.role == "image":
        return main
    others = [feature for feature in dataset.features.values() if feature != main and feature.role != "label"]
    is_blob = main.reading.encoding != "text" and main.stored_bytes >= DISTINCTIVE_BYTES * dataset.records
    is_bulk = is_blob and all(10 * other.stored_bytes < main.stored_bytes for other in others)
    return main if main.is_bytes and (is_bulk or not others) else None


def _exact_leaders(evidence: Evidence, subject: Feature | None) -> Array:
    """By decoded pixels where there are any, so that metadata and lossless formats make no difference."""
    dataset = evidence.dataset
    is_example = dataset.table.payload != Payload.OTHER
    keys = np.where(is_example, dataset.table.content, np.arange(dataset.records, dtype=np.uint64))
    measures = (evidence.pixels or {}).get(subject.name) if subject else None
    if subject is None or not (subject.is_bytes or measures):
        return leaders_of(keys)
    column, rows = dataset.column(subject.name), picture_rows(dataset, subject)
    digests, is_filled = (column["digest"], column["length"] > 0) if subject.is_bytes else (keys, column["count"] > 0)
    if measures:
        height, width, _ = picture_shapes(dataset, subject).astype(np.int64).T
        decoded = (measures.values["digest"] + (height << 32) + width).view(np.uint64)
        digests = np.where(measures.values["decoded"], decoded, digests)
    keys[rows[is_filled]] = 0
    _add_in_order(keys, rows[is_filled], digests[is_filled])
    return leaders_of(keys)


def _add_in_order(keys: Array, rows: Array, values: Array) -> None:
    """Fold each record's values into its key, weighted by their place in the record."""
    places = np.arange(len(rows)) - np.searchsorted(rows, rows) if (rows[1:] == rows[:-1]).any() else np.zeros(1, int)
    np.add.at(keys, rows, values * (2 * places + 1).astype(np.uint64))


def _near_leaders(evidence: Evidence, subject: Feature, exact: Array) -> Array:
    """The exact sets, joined where their pictures are alike. Frames of a sequence are alike by nature, and left out."""
    dataset, measures = evidence.dataset, (evidence.pixels or {}).get(subject.name)
    if measures is None or (subject.is_bytes and (subject.summary.count or (0, 0))[1] > 1):
        return exact
    values, rows = measures.values, picture_rows(dataset, subject)
    scale = level_scale(subject, values) or (values["lowest"].min(initial=0), values["highest"].max(initial=1e-9))
    among = np.flatnonzero(values["decoded"] & (exact[rows] == rows))
    pictures = Pictures.of(values, picture_shapes(dataset, subject)[:, :2], *scale)
    return joined(exact, rows, rows[near_leaders(pictures, among, evidence.thresholds["near_duplicate"])])


def _repeats(dataset: Dataset, exact: Array, near: Array, noun: str, severity: Severity) -> Iterator[Finding]:
    if groups := Groups(exact, rows := np.flatnonzero(np.bincount(exact)[exact] > 1)):
        message = f"{_occur(groups, noun)} more than once, in {len(rows):,} records. {_spare(groups, rows)}"
        yield _grouped(EXACT, dataset, severity, groups, rows, message)
    if groups := Groups(near, rows := np.flatnonzero(differ_within(near, exact))):
        message = (
            f"{_occur(groups, noun)} in versions that look alike, in {len(rows):,} records. {_spare(groups, rows)}"
        )
        yield _grouped(NEAR, dataset, "warning", groups, rows, message)


def _leaks(dataset: Dataset, exact: Array, near: Array, noun: str, is_telling: bool) -> Iterator[Finding]:
    if (splits := dataset.splits) is None:
        return
    is_named = np.array([name != "(none)" for name in splits.names])[splits.codes]
    if groups := Groups(near, rows := np.flatnonzero(differ_within(near, splits.codes, is_named))):
        codes = np.unique(splits.codes[rows])
        identical = len(Groups(exact, np.flatnonzero(differ_within(exact, splits.codes, is_named))))
        message = f"{_occur(groups, noun)} in more than one split: {listed([splits.names[code] for code in codes])}."
        if identical < len(groups):
            message += f" {len(groups) - identical:,} of them only as a near duplicate."
        spoils = is_telling and identical >= SPOILING_SHARE * splits.counts[codes].min()
        finding = _grouped(LEAK, dataset, "error" if spoils else "warning", groups, rows, message)
        yield replace(finding, detail=lambda row: splits.of(row)[0])


def _conflicts(dataset: Dataset, leaders: Array, noun: str, severity: Severity) -> Iterator[Finding]:
    """Where a record has several labels, they are compared as a set."""
    if (labels := dataset.labels) is None:
        return
    entries = np.unique(labels.rows * len(labels.names) + labels.codes)
    entries = entries[np.array([name != "-1" for name in labels.names])[entries % len(labels.names)]]  # unlabelled
    keys, salts = np.zeros(dataset.records, np.int64), np.random.default_rng(0).integers(1, 1 << 48, len(labels.names))
    np.add.at(keys, entries // len(labels.names), salts[entries % len(labels.names)])
    if groups := Groups(leaders, rows := np.flatnonzero(differ_within(leaders, keys, keys != 0))):
        first = sorted({name for row in groups[0][:100] for name in labels.of(row)})
        message = f"{_occur(groups, noun)} with different labels. The first has {listed(first)}."
        finding = _grouped(CONFLICT, dataset, severity, groups, rows, message)
        yield replace(finding, detail=lambda row: listed(labels.of(row)))


def _grouped(
    advice: Advice, dataset: Dataset, severity: Severity, groups: Groups, rows: Array, message: str
) -> Finding:
    return replace(advice.finding(dataset, severity, rows, message), groups=groups)


def _occur(groups: Groups, noun: str) -> str:
    return f"{counted(len(groups), noun)} {'occurs' if len(groups) == 1 else 'occur'}"


def _spare(groups: Groups, rows: Array) -> str:
    return f"Keeping one of each drops {len(rows) - len(groups):,}."
