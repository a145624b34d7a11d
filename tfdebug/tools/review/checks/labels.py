"""The classes: how many of each, in what order, and whether they exist."""

from collections.abc import Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.results import Array
from tfdebug.schema.categories import Categories
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, listed
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, Page, Threshold, each_feature

LEAST_CHANGES = 6
"""With fewer changes of label expected in a shuffled order, long runs prove nothing."""


@Check(
    "label_out_of_range",
    "Sparse cross-entropy raises on the CPU and gives NaN on a GPU, and tf.one_hot silently gives all zeros.",
    Advice("Correct the labels or the label map, or leave those records out", "drop"),
)
@each_feature(lambda feature: not feature.is_bytes and (feature.classes_from or feature.is_label))
def label_out_of_range(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    dataset = evidence.dataset
    is_mapped = bool(feature.classes_from)
    if not is_mapped and (feature.summary.number or (0, 0))[0] >= 0:
        return
    numbers, rows = dataset.numbers(feature.name)
    if not is_mapped and np.isin(numbers, (-1, 1)).all():  # two classes, as a hinge loss takes them
        return
    is_outside = ~np.isin(numbers, list(feature.classes)) if is_mapped else numbers < 0
    if feature.may_be_unlabelled:  # checks/tfds.py reports those
        is_outside &= numbers != -1
    if len(outside := np.flatnonzero(is_outside & ~is_withheld(dataset, numbers, rows))):
        values = listed([str(value) for value in np.unique(numbers[outside]).tolist()])
        fault = f"a label that is not in {feature.classes_from}" if is_mapped else "a negative label"
        message = f"{evidence.records_that('have', rows[outside])} {fault}: {values}."
        severity: Severity = "error" if is_mapped else "warning"
        yield evidence.in_records(
            severity, rows[outside], message, feature.name, lambda at: f"label {numbers[outside[at]]}"
        )


def is_withheld(dataset: Dataset, numbers: Array, rows: Array) -> Array:
    """For each label, whether all in its split are -1. That is on purpose, as in the test splits of TFDS."""
    splits = dataset.splits.codes[rows] if dataset.splits else np.zeros(len(rows), np.int16)
    return ~np.isin(splits, splits[numbers != -1])


def _classes(dataset: Dataset) -> Categories | None:
    """The labels, where they are classes. Where few recur they are ids or measurements."""
    labels = dataset.labels
    return labels if labels and 1 < len(labels.names) <= len(labels.codes) / 2 else None


def _has_one_each(labels: Categories) -> bool:
    return bool((labels.rows[1:] > labels.rows[:-1]).all())


@Check(
    "class_imbalance",
    "A model can reach a high accuracy while it ignores the rare classes.",
    Advice(
        "Pass class_weight to fit(), or resample with Dataset.sample_from_datasets, "
        "and report the recall of each class."
    ),
    threshold=Threshold("class_imbalance", 10, 1, 1_000_000, "largest class over this class"),
    is_droppable=False,
)
def class_imbalance(evidence: Evidence) -> Iterator[Finding]:
    if (labels := _classes(evidence.dataset)) is None:
        return
    counts = np.where([name != "-1" for name in labels.names], labels.counts, 0)
    most = counts.max()
    is_rare = (counts > 0) & (counts * evidence.threshold <= most) & (counts < most)
    if is_rare.any():
        rare = sorted(np.flatnonzero(is_rare), key=counts.__getitem__)
        tally = listed([f"{labels.names[code]} ({counts[code]:,})" for code in rare])
        largest = labels.names[counts.argmax()]
        message = f"{largest} occurs {most:,} times, at least {evidence.threshold:g} times as often as {tally}."
        rows = labels.rows[is_rare[labels.codes]]
        codes = labels.codes[is_rare[labels.codes]]
        severity: Severity = "warning" if _has_one_each(labels) else "info"
        yield evidence.in_records(severity, rows, message, labels.feature, lambda at: labels.names[codes[at]])


@Check(
    "sorted_by_label",
    "Dataset.shuffle mixes only within its buffer, so each batch holds few classes and the model forgets the others.",
    Advice("Shuffle the examples before writing them. Until then, use a shuffle buffer as large as the dataset."),
    is_droppable=False,
    page=Page("Batches", "See how well a shuffle buffer mixes them"),
)
def sorted_by_label(evidence: Evidence) -> Iterator[Finding]:
    """Each split is judged alone. The locations are the records where a run of one label starts."""
    dataset = evidence.dataset
    labels = _classes(dataset)
    if labels is None or not _has_one_each(labels) or dataset.source.format.is_file_a_record:  # files have no order
        return
    splits = dataset.splits
    starts: dict[str, Array] = {}
    records = 0
    for code, name in enumerate(splits.names if splits else [""]):
        own = splits.codes[labels.rows] == code if splits else slice(None)
        codes = labels.codes[own]
        expected = len(codes) - (np.bincount(codes) ** 2).sum() / max(len(codes), 1)
        is_start = np.diff(codes, prepend=-1) != 0
        if expected >= LEAST_CHANGES and is_start.sum() - 1 <= 0.25 * expected:
            starts[name] = labels.rows[own][is_start]
            records += len(codes)
    if starts:
        rows = np.concatenate(list(starts.values()))
        where = f" of {listed(list(starts))}" if splits else ""
        message = f"the {counted(records, 'record')}{where} are stored in only {len(rows):,} runs of one label."
        yield evidence.in_records("warning", rows, message, labels.feature, lambda _: "a run starts here")
