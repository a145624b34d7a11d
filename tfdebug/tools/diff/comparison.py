"""The findings between an old version's outline and a new version: for `diff`, and for `scan --schema`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import SEVERITIES, Finding, Severity
from tfdebug.text import counted, listed
from tfdebug.tools.diff import drift
from tfdebug.tools.diff.classes import Flows, is_missed
from tfdebug.tools.diff.drift import DistributionShift
from tfdebug.tools.diff.feature_pair import FeaturePair, finding_of
from tfdebug.tools.diff.outline import VersionOutline
from tfdebug.tools.review.checks import changes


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
class OutlineChanges:
    findings: list[Finding]
    shifts: list[DistributionShift]
    """The distributions that moved."""
    checked: list[str]
    not_checked: dict[str, str]


def compare(old: VersionOutline, new: Dataset, counterparts: Counterparts, threshold: float) -> OutlineChanges:
    pairs = [
        FeaturePair(old, name, new, new.feature(other), counterparts.flows.get(name, {}), counterparts.is_stored_alike)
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
        not_checked["changes in the pixels"] = f"The pixels of {listed(unmeasured)} were not measured in both versions."
    return OutlineChanges(findings, moved, checked, not_checked)


def _unpaired(old: VersionOutline, new: Dataset, counterparts: Counterparts) -> Iterator[Finding]:
    for name, lost in old.features.items():
        if name not in counterparts.features and name not in counterparts.excused:
            is_sure = 0 < lost.records == old.records or is_missed(lost.records / max(old.records, 1), new.records)
            severity: Severity = "error" if is_sure else "warning"
            message = f"this feature is gone. It was in {lost.records:,} of {counted(old.records, 'record')}."
            yield finding_of(changes.lost_feature, severity, new, name, message)
    known = {*counterparts.features.values(), *counterparts.excused}
    for name, feature in new.features.items():
        if name not in known:
            rows = np.flatnonzero(new.column(name)["kind"])
            message = f"this feature is new, in {counted(len(rows), 'record')}. It is {feature.reading}."
            yield finding_of(changes.new_feature, "error", new, name, message, rows)
