"""Which records a repair leaves out, and when it refuses to."""

from collections.abc import Callable, Sequence

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding
from tfdebug.formats.base import SideEffects
from tfdebug.results import Array
from tfdebug.schema.categories import Categories
from tfdebug.text import listed
from tfdebug.tools.curate.decisions.decided import Decided
from tfdebug.tools.review.checks.duplicates.copies import CopiesFinding

NO_SURPLUS = "the copies differ in their labels, boxes or masks, or have them in a file that is not read"
DECIDED = "decided"
"""The code of the records that a decisions file drops."""
NO_CLASS = ("label_out_of_range", "unlabelled")
VOTING_ORDER = ("conflicting_labels", "exact_duplicate", "near_duplicate", "split_leak")


def chosen_findings(findings: Sequence[Finding], choices: Sequence[str]) -> list[Finding]:
    """A choice is a code, or `CODE:FEATURE` for the findings of one feature."""
    return [found for found in findings if found.code in choices or f"{found.code}:{found.feature}" in choices]


def rows_to_drop(
    dataset: Dataset, chosen: Sequence[Finding], decided: Decided
) -> tuple[Array, list[tuple[str, Array]]]:
    """Whether each record is kept, and the rows that go under each code. What people decided comes first."""
    keep = decided.stays
    is_undecided = decided.marks(None)
    dropped = [] if keep.all() else [(DECIDED, np.flatnonzero(~keep))]

    def drop(finding: Finding, choose: Callable[[Array], Array]) -> None:
        """Choose among those of its rows that are still there."""
        rows = choose(finding.rows[keep[finding.rows]])
        rows = rows[is_undecided[rows]]
        keep[rows] = False
        dropped.append((finding.code, rows))

    groups = sorted((f for f in chosen if isinstance(f, CopiesFinding)), key=lambda f: VOTING_ORDER.index(f.code))
    if len(chosen) == 1 and groups and groups[0].dropped is not None and is_undecided[groups[0].rows].all():
        keep[groups[0].dropped] = False
        return keep, [*dropped, (groups[0].code, groups[0].dropped)]
    # Groups come last, so that the copy kept is never one that another finding drops.
    for finding in chosen:
        if not isinstance(finding, CopiesFinding):
            drop(finding, lambda rows: rows)
    # Every vote is counted while all the copies are there to cast it.
    for group in groups:
        drop(group, group.outvoted)
    for group in groups:
        drop(group, group.surplus)
    return keep, dropped


def emptied(dataset: Dataset, findings: Sequence[Finding], keep: Array, final: Categories | None = None) -> str | None:
    """What would be left with no record, as in "the class cat". `final` are the labels once relabelled."""
    if not keep.any():
        return "the dataset"
    if keep.all() and final is None:
        return None
    splits = _vanishing(dataset.splits, keep) if dataset.splits else []
    splits += side_effects(dataset, keep).emptied_splits
    if splits := [name for name in splits if name != "(none)"]:
        return f"the {'split' if len(splits) == 1 else 'splits'} {listed(splits)}"
    if labels := classes_of(dataset):
        classless = [found.rows for found in findings if found.code in NO_CLASS and found.feature == labels.feature]
        if classes := _vanishing(labels, keep, classless, final):
            return f"the {'class' if len(classes) == 1 else 'classes'} {listed(classes)}"
    return None


def classes_of(dataset: Dataset) -> Categories | None:
    """Where nothing lists the classes and few labels recur, they are ids or measurements."""
    labels = dataset.labels
    if labels and (dataset.feature(labels.feature).classes_from or len(labels.names) <= len(labels.codes) / 2):
        return labels
    return None


def side_effects(dataset: Dataset, keep: Array) -> SideEffects:
    if dataset.coverage:  # indices do not count the rows of a sample
        return SideEffects()
    return dataset.source.format.side_effects(dataset.source, dataset.table.by_file(keep))


def _vanishing(
    categories: Categories, keep: Array, ignored: Sequence[Array] = (), final: Categories | None = None
) -> list[str]:
    def counts(own: Categories, marks: Array) -> Array:
        return np.bincount(own.codes[marks[own.rows]], minlength=len(own.names))[: len(categories.names)]

    is_gone = (categories.counts > 0) & (counts(final or categories, keep) == 0)
    if not is_gone.any():  # the usual case, and quick to tell
        return []
    is_counted = np.ones(len(keep), bool)
    for rows in ignored:
        is_counted[rows] = False
    names = [categories.names[code] for code in np.flatnonzero(is_gone & (counts(categories, is_counted) > 0))]
    return [name for name in names if name != "-1"]
