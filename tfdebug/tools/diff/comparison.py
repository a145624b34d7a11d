"""The findings between an old version's outline and a new version: for `diff`, and for `scan --schema`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import SEVERITIES, Finding, Severity
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, listed, shape_text
from tfdebug.tools.diff import drift
from tfdebug.tools.diff.classes import Flows, successors
from tfdebug.tools.diff.drift import Shift
from tfdebug.tools.diff.outline import KINDS, Classes, FeatureOutline, Outline, classes_of, outline_feature
from tfdebug.tools.diff.quantities import OF_PIXELS, extremes, quantities
from tfdebug.tools.review.checks import changes
from tfdebug.tools.review.checks.check import Check, Evidence

BY_CHANCE = 0.001
"""What a sample lacks with a greater chance than this may not be lost."""
NAMED = 6
NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Counterparts:
    """How the features and classes of two versions go together."""

    features: Mapping[str, str]
    """The new name of each old feature that has one."""
    excused: frozenset[str] = frozenset()
    """Features that one version lacks only because it is stored another way."""
    is_stored_alike: bool = True
    """Else names and types differ as a matter of course."""
    flows: Mapping[str, Flows] = field(default_factory=dict)
    """By the old feature."""


@dataclass(frozen=True)
class Comparison:
    findings: list[Finding]
    shifts: list[Shift]
    """The distributions that moved."""
    checked: list[str]
    not_checked: dict[str, str]


def compare(old: Outline, new: Dataset, counterparts: Counterparts, threshold: float) -> Comparison:
    pairs = [
        FeaturePair(name, old.features[name], old.records, new, new.feature(other), counterparts)
        for name, other in counterparts.features.items()
    ]
    findings = [*_unpaired(old, new, counterparts), *(finding for pair in pairs for finding in pair.findings())]
    shifts = [shift for pair in pairs for shift in pair.shifts()]
    moved = drift.moved(shifts, threshold)
    for pair in pairs:
        if own := [shift for shift in moved if shift.feature == pair.feature.name]:
            findings.append(pair.drift_finding(own))
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    checked = [f"the types, shapes, classes and ranges of {counted(len(pairs), 'feature')}"]
    checked += [counted(len(shifts), "distribution")] if shifts else []
    not_checked = {}
    if unmeasured := [pair.feature.name for pair in pairs if pair.lacks_pixels]:
        not_checked["changes in the pixels"] = f"It takes {listed(unmeasured)} decoded in both versions."
    return Comparison(findings, moved, checked, not_checked)


def finding_of(
    check: Check, severity: Severity, dataset: Dataset, name: str, message: str, rows: Array = NO_ROWS
) -> Finding:
    """Without rows, it is about the whole dataset."""
    finding = Evidence(check, dataset, {}).in_records(severity, rows, message, name)
    return replace(finding, count=finding.count or dataset.records)


def _unpaired(old: Outline, new: Dataset, counterparts: Counterparts) -> Iterator[Finding]:
    for name, lost in old.features.items():
        if name not in counterparts.features and name not in counterparts.excused:
            severity = _unless_by_chance(lost.records, old.records, new.records)
            message = f"this feature is gone. It was in {lost.records:,} of {counted(old.records, 'record')}."
            yield finding_of(changes.lost_feature, severity, new, name, message)
    known = {*counterparts.features.values(), *counterparts.excused}
    for name, feature in new.features.items():
        if name not in known:
            rows = np.flatnonzero(new.column(name)["kind"])
            message = f"this feature is new, in {counted(len(rows), 'record')}. It is {feature.reading}."
            yield finding_of(changes.new_feature, "error", new, name, message, rows)


def _unless_by_chance(count: int, old_total: int, new_total: int) -> Severity:
    """Of the absence of what made up `count` of the old total."""
    return "error" if count >= old_total or (1 - count / old_total) ** new_total < BY_CHANCE else "warning"


class FeaturePair:
    """One feature in both versions."""

    def __init__(
        self,
        name: str,
        old: FeatureOutline,
        old_records: int,
        dataset: Dataset,
        feature: Feature,
        counterparts: Counterparts,
    ) -> None:
        self.old_name = name
        self.old = old
        self.old_records = old_records
        self.dataset = dataset
        self.feature = feature
        self.new = outline_feature(dataset, feature, like=old)
        self.is_stored_alike = counterparts.is_stored_alike
        self.successors: dict[str, str] = {}
        if old.classes and self.new.classes:
            self.successors = successors(old.classes, self.new.classes, counterparts.flows.get(name, {}))

    @property
    def lacks_pixels(self) -> bool:
        was_measured = self.old.classes is not None or OF_PIXELS[0] in self.old.tallies
        return self.feature.has_pixels and not (was_measured and self.feature.name in self.dataset.pixels)

    def findings(self) -> Iterator[Finding]:
        if self.is_stored_alike and self.old_name != self.feature.name:
            yield self._finding(changes.renamed_feature, f"this feature was called {self.old_name}.")
        yield from self._presence()
        if self.old.records and self.new.records:
            yield from self._type() if self.is_stored_alike else ()
            yield from self._shape() if self.is_stored_alike or self.feature.is_spatial else ()
        yield from self._range()
        if self.old.classes and self.new.classes:
            yield from self._class_changes(self.old.classes, self.new.classes)

    def shifts(self) -> Iterator[Shift]:
        name = self.feature.name
        records = (self.old_records, self.dataset.records)
        for quantity, tally in self.new.tallies.items():
            yield drift.tally_shift(name, quantity, self.old.tallies[quantity], tally, records)
        if self.old.classes and self.new.classes:  # among the classes in both: the others have their own findings
            old = [self.old.classes.counts[each] for each in self.successors]
            new = [self.new.classes.counts[each] for each in self.successors.values()]
            shown = self.successors.values() if self.new.classes.named else self.successors
            yield drift.category_shift(name, "class", list(shown), old, new, records)

    def drift_finding(self, shifts: list[Shift]) -> Finding:
        """Its records are those on the side of the largest shift that grew, the farthest out first."""
        largest = shifts[0]
        rows = NO_ROWS
        if largest.edges:
            values = quantities(self.dataset, self.feature)[largest.quantity]
            bins, _ = largest.widest
            rows = np.flatnonzero(
                values > largest.edges[bins.start - 1] if bins.start else values <= largest.edges[bins.stop - 1]
            )
            rows = rows[np.argsort(-values[rows] if bins.start else values[rows])]
        message = f"{largest.words} of the records."
        if len(shifts) > 1:
            message += f" Also, {listed([shift.words for shift in shifts[1:]], NAMED)}."
        return self._finding(changes.drift, message, rows)

    def _finding(self, check: Check, message: str, rows: Array = NO_ROWS, severity: Severity = "error") -> Finding:
        return finding_of(check, severity, self.dataset, self.feature.name, message, rows)

    def _presence(self) -> Iterator[Finding]:
        is_list = self.feature.describes_objects or (self.old.shape[:1] == [None] and not self.feature.has_pixels)
        if self.old.records == self.old_records > 0 and self.new.records < self.dataset.records and not is_list:
            rows = np.flatnonzero(self.dataset.column(self.feature.name)["count"] == 0)
            message = f"{counted(len(rows), 'record has', 'records have')} no value, and before none lacked it."
            yield self._finding(changes.lost_feature, message, rows)

    def _type(self) -> Iterator[Finding]:
        old, new = self.old, self.new
        are_bytes = all(side.guessed or side.length for side in (old, new))
        if (old.guessed or new.guessed) and are_bytes:
            return
        if set(new.types) - set(old.types):
            message = f"the type was {' or '.join(old.types)}, and is now {' or '.join(new.types)}."
            kinds = self.dataset.column(self.feature.name)["kind"]
            odd = np.flatnonzero(np.isin(kinds, list(KINDS)) & (kinds != self.feature.kind))
            yield self._finding(changes.changed_type, message, odd)

    def _shape(self) -> Iterator[Finding]:
        old, new = self.old, self.new
        if old.guessed or new.guessed:
            if old.length and old.length != new.length:
                now = f"{new.length:,}" if new.length else "other lengths"
                yield self._finding(changes.changed_shape, f"each value had {old.length:,} bytes, and now {now}.")
            return
        wanted, found = old.shape, new.shape
        if wanted[:1] == [None] and len(wanted) == len(found) + 1:  # a list that happens to hold one value each
            wanted = wanted[1:]
        if not self.is_stored_alike and len(wanted) != len(found):
            wanted = [*wanted, 1][: len(found)] if {len(wanted), len(found)} == {2, 3} else found
        if self.feature.describes_objects and not self.feature.has_pixels and len(wanted) < 2 > len(found):
            return
        message = f"the shape was {shape_text(old.shape)}, and is now {shape_text(found)}."
        if len(wanted) != len(found):
            yield self._finding(changes.changed_shape, message)
        elif fixed := [axis for axis, size in enumerate(wanted) if size is not None]:
            sizes = self.dataset.shapes(self.feature.name)[:, fixed]
            # A broken file has no shape, and the scan reports it. Raw bytes without one have another length.
            has_shape = (sizes >= 0).all(axis=1) | (not self.feature.reading.codec.has_header)
            has_value = self.dataset.column(self.feature.name)["count"] > 0
            is_other = (sizes != [wanted[axis] for axis in fixed]).any(axis=1)
            if len(rows := np.flatnonzero(is_other & has_shape & has_value)):
                if len(rows) < self.dataset.records or wanted == found:
                    message = (
                        f"the shape was {shape_text(old.shape)}, and is another in {counted(len(rows), 'record')}."
                    )
                yield self._finding(changes.changed_shape, message, rows)

    def _range(self) -> Iterator[Finding]:
        if self.new.non_finite and not self.old.non_finite:
            rows = np.flatnonzero(self.dataset.column(self.feature.name)["non_finite"])
            message = f"{counted(len(rows), 'record holds', 'records hold')} NaN or infinity, and before none did."
            yield self._finding(changes.out_of_range, message, rows)
        if not self.old.range or not (seen := self.feature.summary.number):
            return
        low, high = self.old.range
        if seen[0] < low or seen[1] > high:
            lows, highs = extremes(self.dataset, self.feature)
            rows = np.flatnonzero((lows < low) | (highs > high))
            lead = counted(len(rows), "record lies", "records lie") if len(rows) else "values lie"
            message = f"{lead} outside {low:,g} to {high:,g}, which the old version allows."
            yield self._finding(
                changes.out_of_range, f"{message} The values run from {seen[0]:,g} to {seen[1]:,g}.", rows
            )

    def _class_changes(self, old: Classes, new: Classes) -> Iterator[Finding]:
        kept = self.successors
        if old.numbers and new.numbers:
            numbers = [(name, old.numbers[name], new.numbers[other]) for name, other in kept.items()]
            moves = [f"{name + ' ' if old.named else ''}{a} → {b}" for name, a, b in numbers if a != b]
            if moves:
                lead = counted(len(moves), "class has another number", "classes have other numbers")
                yield self._finding(changes.renumbered_classes, f"{lead}: {listed(moves, NAMED)}.")
        if old.named and new.named and (renamed := [f"{a} → {b}" for a, b in kept.items() if a != b]):
            message = f"{counted(len(renamed), 'class is', 'classes are')} renamed: {listed(renamed, NAMED)}."
            yield self._finding(changes.renamed_class, message)
        yield from self._new_classes(old, new)
        yield from self._lost_classes(old, new)

    def _new_classes(self, old: Classes, new: Classes) -> Iterator[Finding]:
        known = set(self.successors.values())
        if not (added := [name for name, count in new.counts.items() if name not in known and (count or old.listed)]):
            return
        # Good and Turing: the classes seen once say how much of another sample is in classes not seen at all.
        seen_once = 0 if old.listed else list(old.counts.values()).count(1)
        expected = seen_once / max(sum(old.counts.values()), 1) * sum(new.counts.values())
        is_usual = seen_once > 1 and sum(new.counts[name] for name in added) <= 3 * expected
        rows = NO_ROWS
        if not self.feature.is_mask:
            labels = classes_of(self.dataset, self.feature)
            rows = labels.rows[np.isin(labels.names, added)[labels.codes]]
        message = f"{counted(len(added), 'class is', 'classes are')} new: {listed(added, NAMED)}."
        yield self._finding(changes.new_class, message, rows, "warning" if is_usual else "error")

    def _lost_classes(self, old: Classes, new: Classes) -> Iterator[Finding]:
        unlisted = [name for name in old.counts if name not in self.successors and old.listed and new.listed]
        emptied = [
            name for name, count in old.counts.items() if count and not new.counts.get(self.successors.get(name, ""))
        ]
        if lost := list(dict.fromkeys(unlisted + emptied)):
            share = max(old.counts[name] for name in lost) / max(sum(old.counts.values()), 1)
            draws = min(self.dataset.records, self.old_records)
            is_sure = unlisted or (1 - share) ** draws * len(old.counts) < BY_CHANCE * 10
            message = f"{counted(len(lost), 'class is', 'classes are')} gone: {listed(lost, NAMED)}."
            yield self._finding(changes.lost_class, message, severity="error" if is_sure else "warning")
