"""What changed in one feature: its type, shape, range, classes and distributions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, listed, shape_text
from tfdebug.tools.diff import drift
from tfdebug.tools.diff.classes import NAMED, Flows, class_changes, successors
from tfdebug.tools.diff.drift import DistributionShift
from tfdebug.tools.diff.outline import KINDS, ClassOutline, VersionOutline, classes_of, outline_feature
from tfdebug.tools.diff.quantities import OF_PIXELS, extremes, quantities
from tfdebug.tools.review.checks import changes
from tfdebug.tools.review.checks.check import Check, Evidence

NO_ROWS = np.zeros(0, np.int64)


def finding_of(
    check: Check, severity: Severity, dataset: Dataset, name: str, message: str, rows: Array = NO_ROWS
) -> Finding:
    """Without rows, it is about the whole dataset."""
    finding = Evidence(check, dataset, {}).in_records(severity, rows, message, name)
    return replace(finding, count=finding.count or dataset.records)


class FeaturePair:
    """One feature in both versions."""

    def __init__(
        self, before: VersionOutline, name: str, dataset: Dataset, feature: Feature, flows: Flows, is_stored_alike: bool
    ) -> None:
        self.old_name = name
        self.old = old = before.features[name]
        self.old_records = before.records
        self.dataset = dataset
        self.feature = feature
        self.new = outline_feature(dataset, feature, like=old)
        self.is_stored_alike = is_stored_alike
        self.successors: dict[str, str] = {}
        if old.classes and self.new.classes:
            self.successors = successors(old.classes, self.new.classes, flows)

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
        yield from self._mask_classes()
        if self.old.classes and self.new.classes:
            for change in class_changes(self.old.classes, self.new.classes, self.successors, self.dataset.records):
                # A folder has no numbers of its own, so another format may well give it others.
                is_usual = change.check is changes.renumbered_classes and not self.is_stored_alike
                severity = "info" if is_usual else change.severity
                yield self._finding(change.check, change.message, self._rows_of(change.added), severity)

    def shifts(self) -> Iterator[DistributionShift]:
        name = self.feature.name
        records = (self.old_records, self.dataset.records)
        for quantity, tally in self.new.tallies.items():
            yield drift.tally_shift(name, quantity, self.old.tallies[quantity], tally, records)
        if self.old.classes and self.new.classes:  # among the classes in both: the others have their own findings
            old = [self.old.classes.counts[each] for each in self.successors]
            new = [self.new.classes.counts[each] for each in self.successors.values()]
            shown = self.successors.values() if self.new.classes.named else self.successors
            yield drift.category_shift(name, "class", list(shown), old, new, records)

    def drift_finding(self, shifts: list[DistributionShift]) -> Finding:
        """Its records are those in the stretch of the largest shift that grew, the farthest out first."""
        largest = shifts[0]
        rows = NO_ROWS
        if largest.edges:
            values = quantities(self.dataset, self.feature)[largest.quantity]
            bins, _ = largest.widest
            limits = [-np.inf, *largest.edges, np.inf]
            rows = np.flatnonzero((limits[bins.start] < values) & (values <= limits[bins.stop]))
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

    def _mask_classes(self) -> Iterator[Finding]:
        """Another class list gives the same masks another meaning."""
        lists = (self.old.mask_classes, self.new.mask_classes)
        if all(lists):
            old, new = (ClassOutline(dict.fromkeys(own, 0), own, named=True, listed=True) for own in lists)
            for change in class_changes(old, new, successors(old, new, {}), self.dataset.records):
                yield self._finding(change.check, change.message)

    def _type(self) -> Iterator[Finding]:
        old, new = self.old, self.new
        is_unknown = (old.guessed or new.guessed) and all(side.guessed or side.length for side in (old, new))
        if set(new.types) - set(old.types) and not is_unknown:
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
        wanted = self._wanted_shape()
        was = f"the shape was {shape_text(old.shape)}"
        now = f"is now {shape_text(new.shape)}"
        if len(wanted) != len(new.shape):
            yield self._finding(changes.changed_shape, f"{was}, and {now}.")
        elif len(rows := self._rows_unlike(wanted)):
            if len(rows) < self.dataset.records or wanted == new.shape:
                now = f"is another in {counted(len(rows), 'record')}"
            yield self._finding(changes.changed_shape, f"{was}, and {now}.", rows)

    def _wanted_shape(self) -> list[int | None]:
        """The old shape, in the rank of the new one where the difference means nothing."""
        old = self.old.shape
        rank = len(self.new.shape)
        if self.feature.describes_objects and max(len(old), rank) < 2:  # a record may have any number
            return [None] * rank
        if old[:1] == [None] and len(old) == rank + 1:  # a list that happens to hold one value each
            return old[1:]
        if not self.is_stored_alike and len(old) != rank:  # one format names the channel, and another does not
            return [*old, 1][:rank] if {len(old), rank} == {2, 3} else self.new.shape
        return old

    def _rows_unlike(self, shape: list[int | None]) -> Array:
        if not (fixed := [axis for axis, size in enumerate(shape) if size is not None]):
            return NO_ROWS
        sizes = self.dataset.shapes(self.feature.name)[:, fixed]
        is_other = (sizes != [shape[axis] for axis in fixed]).any(axis=1)
        if self.feature.reading.codec.has_header:  # a broken file has no shape, and is for a scan to report
            is_other &= (sizes >= 0).all(axis=1)
        return np.flatnonzero(is_other & (self.dataset.column(self.feature.name)["count"] > 0))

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

    def _rows_of(self, classes: Sequence[str]) -> Array:
        if mask := self.dataset.mask_values(self.feature.name):
            values = [value for value in mask.shares if mask.spelt(value) in classes]
            return self.dataset.image_rows(self.feature.name)[mask.masks[np.isin(mask.values, values)]]
        labels = classes_of(self.dataset, self.feature)
        return np.asarray(labels.rows[np.isin(labels.names, classes)[labels.codes]])
