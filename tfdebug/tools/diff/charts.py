"""A distribution that moved, with the old version's bars beside the new one's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tfdebug.findings import Finding
from tfdebug.render.blocks import Block, Diagram, Sheet
from tfdebug.tools.diff.drift import DistributionShift
from tfdebug.tools.review.checks import changes

BARS = 12
CHARTS = 4


@dataclass(frozen=True)
class ShiftCharts(Diagram):
    template = "shifts.html"
    charts: dict[str, list[tuple[str, float, float]]]
    """By quantity: each bin's name, and its old and new share."""

    def as_text(self) -> Iterable[Block]:
        quantity, bars = next(iter(self.charts.items()))
        yield Sheet([{quantity: name, "old": f"{old:.1%}", "new": f"{new:.1%}"} for name, old, new in bars])


def charts_of(finding: Finding, shifts: Sequence[DistributionShift]) -> Iterator[Block]:
    """Only a finding of drift has any."""
    if finding.code == changes.drift.code:
        own = [shift for shift in shifts if shift.feature == finding.feature]
        yield ShiftCharts({shift.quantity: _bars(shift) for shift in own[:CHARTS]})


def _bars(shift: DistributionShift) -> list[tuple[str, float, float]]:
    """Of many classes, those that moved most."""
    old, new = shift.shares
    shown = np.sort(np.argsort(-np.abs(new - old), kind="stable")[:BARS])
    return [(shift.bins[place], float(old[place]), float(new[place])) for place in shown.tolist()]
