"""The same content more than once: within a split, across splits, or under two labels."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.results import Array
from tfdebug.schema.content.photos import is_measured_plane, level_scale
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, listed
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, Find, Threshold
from tfdebug.tools.review.checks.duplicates import identity
from tfdebug.tools.review.checks.duplicates.copies import Copies
from tfdebug.tools.review.checks.duplicates.groups import CopyGroups, in_company, in_mixed_sets, joined
from tfdebug.tools.review.checks.duplicates.ids import id_leaks
from tfdebug.tools.review.checks.duplicates.similar import LOOSEST, USUAL, Thumbnails, comparer, near_leaders

NEARNESS = Threshold("near_duplicate", USUAL, 0, LOOSEST, "difference between thumbnails", flags_below=True)
SPOILING_SHARE, SPOILING_LIKENESS = 0.01, 0.1
"""Of the smallest split, for sure copies and for likely ones. Well-known public datasets leak a few examples."""


class Recurrence(NamedTuple):
    """What the four checks share."""

    copies: Copies
    same_input: Array
    """The leaders of the records whose subject is equal or alike, and whose other inputs are equal."""
    exact: Array
    near: Array
    """The leaders of the records that repeat one another: exactly, and exactly or nearly."""
    noun: str
    severity: Severity
    """Only `info` for records so short that they may be equal by chance."""


def _with_recurrence(judge: Callable[[Evidence, Recurrence], Iterator[Finding]]) -> Find:
    """Under a `@Check`, calls the function only where something recurs, and searches once for all four."""

    def find(evidence: Evidence) -> Iterator[Finding]:
        dataset = evidence.dataset
        threshold = evidence.thresholds[NEARNESS.code]
        if found := dataset.remember(("recurrence", threshold), lambda: _recurrence(dataset, threshold)):
            yield from judge(evidence, found)

    return find


def alike(dataset: Dataset, thresholds: Mapping[str, float]) -> Array:
    """The leaders of the records that a split must keep together, being exact or near duplicates."""
    subject = identity.subject_of(dataset)
    return _copies(dataset, subject, identity.same_subject(dataset, subject), thresholds[NEARNESS.code]).alike


def _recurrence(dataset: Dataset, threshold: float) -> Recurrence | None:
    subject = identity.subject_of(dataset)
    same = identity.same_subject(dataset, subject)
    copies = _copies(dataset, subject, same, threshold)
    if (copies.alike == np.arange(dataset.records)).all():
        return None
    # An image that recurs with another partner or question is another example, though it can still leak.
    companions = identity.companions(dataset, subject) if subject else []
    exact = identity.told_apart(dataset, same, companions)
    near = same_input = identity.told_apart(dataset, copies.alike, companions)
    is_telling = identity.is_distinctive(dataset, subject)
    if not subject and not is_telling:  # two short rows under different ids may well be two people
        exact = near = identity.same_record(dataset)
    noun = "image" if subject and subject.is_image and not subject.parsed else "example"
    return Recurrence(copies, same_input, exact, near, noun, "warning" if is_telling else "info")


def _copies(dataset: Dataset, subject: Feature | None, exact: Array, threshold: float) -> Copies:
    """The exact sets, joined where their images are alike. Frames of a sequence are alike by nature, and left out."""
    has_frames = subject and subject.is_bytes and (subject.summary.count or (0, 0))[1] > 1
    if not subject or subject.name not in dataset.pixels or has_frames:
        return Copies(dataset, subject, exact, exact)
    values = dataset.pixels[subject.name].values
    if is_measured_plane(subject, values):
        return Copies(dataset, subject, exact, exact)
    rows = dataset.image_rows(subject.name)
    scale = level_scale(subject, values) or (values["lowest"].min(initial=0), values["highest"].max(initial=1e-9))
    among = np.flatnonzero(values["decoded"] & (exact[rows] == rows))
    images = Thumbnails.of(values, dataset.image_shapes(subject.name)[:, :2], *scale)
    alike = joined(exact, rows, rows[near_leaders(images, among, threshold, dataset.source.names)])
    are_copies = comparer(images, among[np.isin(rows[among], in_mixed_sets(alike, exact))], threshold)
    image_of = np.searchsorted(rows, exact)
    return Copies(dataset, subject, exact, alike, lambda left, right: are_copies(image_of[left], image_of[right]))


@Check(
    "split_leak",
    "The model is scored on what it was trained on, so the score is too high.",
    Advice("Keep each in one split only", "drop"),
    needs_pixels=True,
    threshold=NEARNESS,
)
def split_leak(evidence: Evidence) -> Iterator[Finding]:
    yield from _leaked_copies(evidence)
    yield from id_leaks(evidence)


@_with_recurrence
def _leaked_copies(evidence: Evidence, found: Recurrence) -> Iterator[Finding]:
    if (splits := evidence.dataset.splits) is None:
        return
    copies = found.copies
    is_named = np.array([name != "(none)" for name in splits.names])[splits.codes]
    if groups := CopyGroups(copies.alike, in_mixed_sets(copies.alike, splits.codes, is_named)):
        codes = np.unique(splits.codes[groups.rows])
        identical = len(CopyGroups(copies.same, in_mixed_sets(copies.same, splits.codes, is_named)))
        names = listed([splits.names[code] for code in codes])
        message = f"{_occur(groups, found.noun)} in more than one split: {names}."
        if identical < len(groups):
            message += f" {len(groups) - identical:,} of them only as a near duplicate."
        spoils = found.severity != "info" and identical >= SPOILING_SHARE * splits.counts[codes].min()
        spoils = spoils or any(_is_beyond_chance(groups, splits.codes == code) for code in codes)
        finding = evidence.at("error" if spoils else "warning", evidence.dataset.locations(groups.rows), message)
        yield copies.mendable(replace(finding, detail=lambda row: splits.of(row)[0]), groups, surplus=copies.leaked)


def _is_beyond_chance(leaks: CopyGroups, is_own: Array) -> bool:
    """Whether much of a split recurs in the others, and far more of it than recurs among those others themselves."""
    own = int(is_own.sum())
    others = leaks.leaders[~is_own]
    twins = np.count_nonzero(np.bincount(others)[others] > 1)
    by_chance = own * (twins + 1) / len(others)
    return bool(is_own[leaks.rows].sum() >= max(SPOILING_LIKENESS * own, 2 * by_chance + 2))


@Check(
    "conflicting_labels",
    "At most one of the labels is right, unless the task has several labels an example.",
    Advice("Decide on one label for each group, or leave out those in doubt", "drop"),
    needs_pixels=True,
    threshold=NEARNESS,
)
@_with_recurrence
def conflicting_labels(evidence: Evidence, found: Recurrence) -> Iterator[Finding]:
    if (labels := evidence.dataset.labels) is None:
        return
    copies = found.copies
    leaders = found.same_input
    if groups := CopyGroups(leaders, in_mixed_sets(leaders, copies.label_keys, copies.label_keys != 0)):
        first = sorted({name for row in groups[0][:100] for name in labels.of(row)})
        message = f"{_occur(groups, found.noun)} with different labels. The first has {listed(first)}."
        finding = evidence.at(found.severity, evidence.dataset.locations(groups.rows), message)
        finding = replace(finding, detail=lambda row: listed(labels.of(row)))
        yield copies.mendable(finding, groups, outvoted=partial(copies.outvoted, leaders))


@Check(
    "exact_duplicate",
    "Copies weigh more in training, and a random split puts them on both sides.",
    Advice("Leave out the copies", "drop"),
    needs_pixels=True,
)
@_with_recurrence
def exact_duplicate(evidence: Evidence, found: Recurrence) -> Iterator[Finding]:
    copies = found.copies
    exact = found.exact
    if groups := CopyGroups(exact, in_company(exact)):
        message = f"{_occur(groups, found.noun)} more than once, in {len(groups.rows):,} records."
        finding = evidence.at(found.severity, evidence.dataset.locations(groups.rows), message)
        yield copies.mendable(finding, groups, partial(copies.outvoted, exact), partial(copies.repeated, exact))


@Check(
    "near_duplicate",
    "A resized, recompressed or brightened copy is the same example to a model, and leaks across a random split.",
    Advice("Keep each group within one split, or leave out the copies", "drop"),
    needs_pixels=True,
    threshold=NEARNESS,
)
@_with_recurrence
def near_duplicate(evidence: Evidence, found: Recurrence) -> Iterator[Finding]:
    copies = found.copies
    near = found.near
    if copies.are_near and (groups := CopyGroups(near, in_mixed_sets(near, found.exact))):
        message = f"{_occur(groups, found.noun)} in versions that look alike, in {len(groups.rows):,} records."
        finding = evidence.at("warning", evidence.dataset.locations(groups.rows), message)
        yield copies.mendable(finding, groups, surplus=partial(copies.repeated, near))


def _occur(groups: CopyGroups, noun: str) -> str:
    return counted(len(groups), f"{noun} occurs", f"{noun}s occur")
