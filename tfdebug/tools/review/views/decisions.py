"""What was decided, in numbers and words."""

from collections.abc import Mapping, Sequence

import numpy as np

from tfdebug.findings import Finding
from tfdebug.render.blocks import Facts, Link, Tone, Verdict
from tfdebug.render.board import DecisionTally, RecordStatus
from tfdebug.results import Array
from tfdebug.text import listed
from tfdebug.tools.curate.decisions.decided import ACTIONS, Decided
from tfdebug.tools.curate.decisions.lines import Action, Decision

SHOWN_AS: dict[str, Action | None] = dict(zip(DecisionTally._fields, ACTIONS, strict=True))
TONES: dict[Action, Tone] = {"keep": "success", "drop": "error", "relabel": "info"}


def tally(decided: Decided, rows: Array | slice = slice(None)) -> DecisionTally:
    actions = decided.actions[rows]
    return DecisionTally(*(int(np.count_nonzero(actions == index)) for index in range(len(ACTIONS))))


def record_status(decision: Decision | None, said: Verdict | None, turns: Mapping[str, Link]) -> RecordStatus:
    if decision is None:
        return RecordStatus("Undecided", None, said, turns)
    words = {"keep": "Kept", "drop": "Dropped", "relabel": f"Relabelled as {decision.to}"}[decision.action]
    accepts = f", in spite of {listed(list(decision.accepts))}" if decision.accepts else ""
    return RecordStatus(words + accepts, TONES[decision.action], said, turns)


def standing(decided: Decided, findings: Sequence[Finding]) -> Facts:
    """How many records have each decision, and how many with an error or a warning have none."""
    is_flagged = np.zeros(len(decided.actions), bool)
    for finding in findings:
        is_flagged[finding.rows] |= finding.severity != "info"
    counts = tally(decided)
    figures = {
        "Kept": counts.kept,
        "Dropped": counts.dropped,
        "Relabelled": counts.relabelled,
        "Flagged and undecided": tally(decided, is_flagged).undecided,
        "A copy will have": counts.records - counts.dropped,
    }
    return Facts({name: f"{count:,}" for name, count in figures.items()})
