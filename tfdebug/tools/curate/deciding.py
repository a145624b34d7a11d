"""What `decide` answers: what it changed, and how the decisions stand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.findings import Finding
from tfdebug.render.blocks import Block, Code, Facts, Text, Verdict
from tfdebug.render.result import Result
from tfdebug.results import Array, Locations
from tfdebug.text import counted
from tfdebug.tools.curate.decisions.decided import Decided
from tfdebug.tools.curate.decisions.store import DecisionChange
from tfdebug.tools.curate.exclusion import exclusion_code, exclusion_list, is_exclusion_list
from tfdebug.tools.curate.output import check_outside
from tfdebug.tools.curate.relabelling import pending_labels
from tfdebug.tools.review.commands import repair_command

DONE = {"keep": "Kept {}.", "drop": "Marked {} to drop.", "relabel": "Marked {} to relabel.", "clear": "Cleared {}."}


@dataclass(frozen=True, repr=False)
class DecideReport(Result):
    file: str
    action: str | None
    selected: int
    locations: Locations
    changed: int
    """Those of the selected that were not decided so already."""
    replaced: int
    """Those of the changed that had another action or label."""
    accepted: dict[str, int]
    """By code, the selected records that were kept in spite of it."""
    decisions: dict[str, int]
    """By action, all the records of this dataset that have it."""
    unmatched: int
    notices: list[str]
    command: str
    """The repair that carries the decisions out, where there is anything to do."""
    exclusion_list: str | None = None
    code: str | None = None
    """The lines that apply the list in tf.data."""

    def blocks(self) -> Iterator[Block]:
        if self.action and not self.selected:
            yield Verdict("warning", "No record passes, so nothing was decided.")
        elif self.action:
            records = counted(self.selected, "record")
            same = self.selected - self.changed
            unchanged = f" {same:,} of them {'was' if same == 1 else 'were'} so already." if same else ""
            yield Verdict("success", DONE[self.action].format(records) + unchanged)
        if self.replaced and self.action != "clear":
            yield Verdict("warning", f"This replaced {counted(self.replaced, 'earlier decision')}.")
        if self.accepted:
            codes = ", ".join(f"{code} ({count:,})" for code, count in self.accepted.items())
            yield Text(f"A scan now accepts: {codes}. Anything else that is found in them later still counts.")
        yield from (Verdict("warning", notice) for notice in self.notices)
        is_new = not (self.unmatched or any(self.decisions.values()))
        yield Text(f"{'Nothing is decided yet' if is_new else 'The decisions are'} in {self.file}.")
        yield Facts({action.title(): f"{count:,}" for action, count in self.decisions.items()})
        if self.code:
            yield Text(f"{self.exclusion_list} lists the dropped records. These lines leave them out:")
            yield Code(self.code)
        elif self.command:
            yield Text("The data is unchanged. To write a copy as decided:")
            yield Code(self.command, "bash")


def decide_report(
    dataset: Dataset,
    decided: Decided,
    file: Path,
    action: str | None,
    rows: Array,
    change: DecisionChange,
    findings: Sequence[Finding],
) -> DecideReport:
    """`findings` are those that the request has gone by."""
    pairs = ((change.before[row], new) for row, new in change.after.items())
    accepted = {code: int(np.isin(own, rows).sum()) for code, own in sorted(decided.accepted.items())}
    return DecideReport(
        file=str(file),
        action=action,
        selected=len(rows),
        locations=dataset.locations(rows),
        changed=len(change),
        replaced=sum(1 for old, new in pairs if old and (not new or (old.action, old.to) != (new.action, new.to))),
        accepted={code: count for code, count in accepted.items() if count and action == "keep"},
        decisions=decided.counts,
        unmatched=len(decided.unmatched),
        notices=[*decided.notices, *_lost_groups(findings if action == "drop" else (), decided, rows)],
        command=repair_command(dataset, decided),
    )


def _lost_groups(findings: Sequence[Finding], decided: Decided, rows: Array) -> Iterator[str]:
    """`finding = exact_duplicate` passes the originals too."""
    stays = decided.stays
    for finding in findings:
        groups = finding.groups if np.isin(finding.rows, rows).any() else ()
        if lost := sum(not stays[group].any() for group in groups):
            yield (
                f"No copy is left of {counted(lost, 'group')} of {finding.code}. "
                f"To keep one of each, clear these and repair with --drop {finding.code}."
            )


def check_list_path(path: Path, dataset: Dataset) -> None:
    """Only an earlier list is overwritten."""
    if dataset.coverage:
        raise TfdebugError(f"An exclusion list needs the whole dataset. {dataset.coverage}")
    check_outside(path, dataset.source)
    if path.exists() and not is_exclusion_list(path):
        raise TfdebugError(f"{path} exists and is no exclusion list, so it is kept. Choose another name.")


def with_exclusion_list(report: DecideReport, dataset: Dataset, decided: Decided, path: Path) -> DecideReport:
    """The same report, once the list is written."""
    path.write_text(exclusion_list(dataset, decided), "ascii")
    notices = list(report.notices)
    if relabels := len(pending_labels(dataset, decided.new_labels)):
        notices.append(f"The list only leaves records out. It takes a repair to apply {counted(relabels, 'relabel')}.")
    return replace(report, exclusion_list=str(path), code=exclusion_code(dataset, str(path)), notices=notices)
