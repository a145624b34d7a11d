"""Which records a repair leaves out."""

import dataclasses
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfdebug.errors import TfdebugError
from tfdebug.results import Array, Finding, Result
from tfdebug.scanning.dataset import Dataset
from tfdebug.scanning.output import staged_folder
from tfdebug.scanning.rewrite import rewrite

LIST_NAME = "dropped.json"
WHOLE_DATASET_CODES = ("class_imbalance", "sorted_by_label", "mixed_compression")
HELD_OUT = ("test", "holdout", "val", "eval", "dev")
"""Of a group that spans splits, the copy kept is in the split that comes first here, so that scores stay comparable."""


@dataclass(frozen=True)
class Dropped:
    code: str
    file: str
    record: int | None
    offset: int | None


@dataclass(frozen=True, repr=False)
class RepairReport(Result):
    view = "repair"

    out: str
    kept: int
    dropped: list[Dropped]
    reasons: dict[str, list[str]]
    """The messages of the findings behind each code."""
    not_copied: list[str]
    """Other files in the source, such as annotations, which may describe dropped records."""


def repair_dataset(dataset: Dataset, findings: Sequence[Finding], drop: Sequence[str], out: Path) -> RepairReport:
    if dataset.coverage:
        raise TfdebugError(f"A repair needs the whole dataset. {dataset.coverage}")
    keep = np.ones(dataset.records, bool)
    dropped = [Dropped(damage.code, **vars(location)) for location, damage in dataset.table.damaged]
    chosen = [finding for finding in findings if finding.code in drop]
    # Groups come last, so that the copy kept is never one that another finding drops.
    for finding in sorted(chosen, key=lambda finding: len(finding.groups) > 0):
        rows = _surplus(dataset, finding, keep) if len(finding.groups) else finding.rows[keep[finding.rows]]
        keep[rows] = False
        dropped += [Dropped(finding.code, **vars(location)) for location in dataset.locations(rows)]
    dropped.sort(key=lambda entry: (entry.file, entry.record or 0))
    codes = sorted({entry.code for entry in dropped})
    reasons = {code: [finding.message for finding in findings if finding.code == code] for code in codes}
    with staged_folder(out, dataset.source) as folder:
        rewrite(dataset.table, keep, folder)
        others = [path for path in dataset.source.skipped if not os.path.basename(path).startswith(".")]
        not_copied = [path for path in others if not (folder / dataset.source.relative(path)).exists()]
        report = RepairReport(str(out), int(keep.sum()), dropped, reasons, not_copied)
        (folder / LIST_NAME).write_text(json.dumps(dataclasses.asdict(report), indent=1), "ascii")
    return report


def _surplus(dataset: Dataset, finding: Finding, keep: Array) -> Array:
    """All but one of each group: the first, unless another is held out or has more pixels."""
    ranks = [
        next((n for n, word in enumerate(HELD_OUT) if file.split.startswith(word)), len(HELD_OUT))
        for file in dataset.source.files
    ]
    rank = np.array(ranks)[dataset.table.file]
    if finding.feature and dataset.feature(finding.feature).role == "image":  # the original, and not its thumbnail
        pixels = dataset.shapes(finding.feature).clip(0).prod(axis=1, dtype=np.float64)
        rank = rank - pixels / (pixels.max() + 1)
    left, surplus = keep.copy(), [np.zeros(0, np.int64)]
    for group in finding.groups:
        if len(members := group[left[group]]) > 1:
            surplus.append(np.delete(members, rank[members].argmin()))
            left[surplus[-1]] = False
    return np.concatenate(surplus)
