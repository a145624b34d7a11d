"""What changed between two versions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.findings import Finding, Findings
from tfdebug.render.blocks import Block
from tfdebug.render.result import Result
from tfdebug.results import Array, Locations, only_with
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import distinct
from tfdebug.text import counted, listed
from tfdebug.tools.curate.losses import LOST_CODES, findings_with
from tfdebug.tools.diff.comparison import Counterparts, compare
from tfdebug.tools.diff.drift import DistributionShift
from tfdebug.tools.diff.features import counterparts_of
from tfdebug.tools.diff.matching import Matcher, RecordPairs
from tfdebug.tools.diff.multisets import Both
from tfdebug.tools.diff.outline import outline
from tfdebug.tools.review.checks import changes
from tfdebug.tools.review.checks.check import Evidence
from tfdebug.tools.review.config import Config

FORMAT_VERSION = 1
KINDS = ("added", "removed", "relabelled", "changed", "moved")


@dataclass(frozen=True)
class ChangedRecords:
    count: int
    locations: Locations
    """In the new version. Removed records are in the old one."""
    before: "ChangedRecords | None" = field(default=None, metadata=only_with("before"))
    """The same records in the old version, in the same order."""


@dataclass(frozen=True)
class ComparedVersion:
    sources: tuple[str, ...]
    records: int
    dataset: Dataset = field(repr=False)


@dataclass(frozen=True, repr=False)
class DiffReport(Result):
    format_version: int
    old: ComparedVersion
    new: ComparedVersion
    added: ChangedRecords
    removed: ChangedRecords
    relabelled: ChangedRecords
    changed: ChangedRecords
    moved: ChangedRecords
    """To another split. They may be relabelled or changed too."""
    unchanged: int
    findings: Findings
    ignored: list[str]
    """The codes that were found and left out of `findings`."""
    drift: list[DistributionShift]
    notices: list[str]
    config: Config = field(repr=False)
    matches: RecordPairs = field(repr=False)
    scope: tuple[list[str], dict[str, str]] = field(repr=False)
    allows_records: bool = field(default=False, repr=False)
    """Whether only findings fail it."""

    @property
    def kinds(self) -> dict[str, ChangedRecords]:
        """The kinds of change that some record has."""
        return {kind: own for kind in KINDS if (own := getattr(self, kind)).count}

    @property
    def ok(self) -> bool:
        records_fail = self.kinds.keys() - {"moved"} if "moved_split" in self.ignored else self.kinds
        if records_fail and not self.allows_records and self.config.fails("error"):
            return False
        return not any(self.config.fails(finding.severity) for finding in self.findings)

    @property
    def checked(self) -> list[str]:
        return self.scope[0]

    @property
    def not_checked(self) -> dict[str, str]:
        return self.scope[1]

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tools.diff.view import view  # drawing is imported only when something is drawn

        return view(self)


def matched(old: Dataset, new: Dataset) -> tuple[Counterparts, RecordPairs]:
    """Worked out once for two datasets."""
    for dataset in (old, new):
        if dataset.coverage:
            raise TfdebugError(f"Only whole datasets can be compared. {dataset.source.names[0]}: {dataset.coverage}")

    def match() -> tuple[Counterparts, RecordPairs]:
        counterparts = counterparts_of(old, new)
        matches = Matcher(old, new, counterparts).matches()
        return replace(counterparts, flows=matches.flows), matches

    return new.remember(("matches", old), match)


def compare_versions(old: Dataset, new: Dataset, config: Config) -> DiffReport:
    counterparts, matches = matched(old, new)
    threshold = config.thresholds[changes.drift.code]
    comparison = new.remember(
        ("comparison", old, threshold), lambda: compare(outline(old), new, counterparts, threshold)
    )
    pairs = matches.pairs
    moved = pairs.where(matches.is_moved)
    findings = [*_new_losses(old, new), *comparison.findings]
    findings += [_moved_split(old, new, moved)] if len(moved.new) else []
    are_same = old.records == new.records == len(pairs.new) and not matches.is_changed.any()
    not_checked = _not_compared(old, new, counterparts) | ({} if are_same else comparison.not_checked)
    records = f"the content of {old.records:,} old and {counted(new.records, 'new record')}"

    def in_both(rows: Both) -> ChangedRecords:
        return replace(_records(new, rows.new), before=_records(old, rows.old))

    return DiffReport(
        format_version=FORMAT_VERSION,
        old=ComparedVersion(old.source.names, old.records, old),
        new=ComparedVersion(new.source.names, new.records, new),
        added=_records(new, np.delete(np.arange(new.records), pairs.new)),
        removed=_records(old, np.delete(np.arange(old.records), pairs.old)),
        relabelled=in_both(pairs.where(matches.is_relabelled)),
        changed=in_both(pairs.where(matches.is_changed)),
        moved=in_both(moved),
        unchanged=int(np.count_nonzero(~(matches.is_changed | matches.is_relabelled | matches.is_moved))),
        findings=Findings(finding for finding in findings if finding.code not in config.ignore),
        ignored=[code for code in config.ignore if any(finding.code == code for finding in findings)],
        drift=[] if changes.drift.code in config.ignore else comparison.shifts,
        notices=[*_notices(_excused(old, new, counterparts), matches), *dict.fromkeys(old.notices + new.notices)],
        config=config,
        matches=matches,
        scope=([records, *comparison.checked], not_checked),
    )


def _records(dataset: Dataset, rows: Array) -> ChangedRecords:
    return ChangedRecords(len(rows), dataset.locations(rows))


def _new_losses(old: Dataset, new: Dataset) -> list[Finding]:
    """The findings of records that cannot be read, under each code that has more of them than before."""
    before: Counter[str] = Counter()
    for finding in findings_with(old, LOST_CODES):
        before[finding.code] += finding.count
    now = list(findings_with(new, LOST_CODES))
    return [own for own in now if sum(each.count for each in now if each.code == own.code) > before[own.code]]


def _moved_split(old: Dataset, new: Dataset, moved: Both) -> Finding:
    assert old.splits and new.splits
    found = distinct(np.column_stack([old.splits.codes[moved.old], new.splits.codes[moved.new]]))
    ways = [
        f"{count:,} from {old.splits.names[before]} to {new.splits.names[after]}"
        for (before, after), count in zip(found.shapes.tolist(), found.counts.tolist(), strict=True)
    ]
    message = f"{counted(len(moved.new), 'record is', 'records are')} in another split: {listed(ways, 6)}."
    return Evidence(changes.moved_split, new, {}).in_records("warning", moved.new, message)


def _not_compared(old: Dataset, new: Dataset, counterparts: Counterparts) -> dict[str, str]:
    gaps = {}
    if any(feature.is_keypoints for feature in _excused(old, new, counterparts)):
        gaps["the keypoints and polygons"] = "The two formats store them in different ways."
    for word, dataset, seems in (("old", old, "added"), ("new", new, "removed")):
        gaps |= {f"{what} ({word})": why for what, why in dataset.source.left_out}
        if dataset.table.damage:
            gaps[f"the damaged records of the {word} version"] = f"They cannot be read, so they count as {seems}."
    return gaps


def _excused(old: Dataset, new: Dataset, counterparts: Counterparts) -> list[Feature]:
    return [(old.features | new.features)[name] for name in sorted(counterparts.excused)]


def _notices(excused: list[Feature], matches: RecordPairs) -> list[str]:
    notices = [
        f"{name} differs in {counted(count, 'record')}. Names and ids are not counted as content."
        for name, count in matches.renamed.items()
    ]
    if names := [feature.name for feature in excused if not feature.role]:
        notices.append(f"Only one format stores {listed(names, 12)}: not compared.")
    return notices
