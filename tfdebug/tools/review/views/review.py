"""The Review page: every finding at a glance, and then each with its records."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import SEVERITIES, Finding, Severity
from tfdebug.render.blocks import Block, Facts, Heading, Link, Text, Tone
from tfdebug.render.board import EXPORT, ReviewTabs, Tab
from tfdebug.render.finding_cards import CARD_IMAGES, Card, FindingCards
from tfdebug.render.records import has_gallery, record_gallery
from tfdebug.results import Array
from tfdebug.text import counted
from tfdebug.tools.curate.decisions.decided import Decided
from tfdebug.tools.review.report import ScanReport
from tfdebug.tools.review.views.case import FindingCase
from tfdebug.tools.review.views.decisions import tally
from tfdebug.tools.review.views.findings import drawn_feature, finding_section, review_link, title_of, worst_rows

NOUNS = {"error": "error", "warning": "warning", "info": "note"}
RECORDS_SHOWN = 18
TABS = 20
CARDS = 12
"""As many as fit on one screen."""


def tabs(
    report: ScanReport, cases: Sequence[FindingCase], decided: Decided, opened: FindingCase | None, leaves: bool
) -> ReviewTabs:
    """`cases` are from before any decision, so that those which `report` no longer has can still be opened."""
    standing = {(finding.code, finding.feature) for finding in report.findings}
    codes = Counter(case.first.code for case in cases)

    def tab(case: FindingCase) -> Tab:
        first = case.first
        name = f"{first.code}: {first.feature}" if first.feature and codes[first.code] > 1 else first.code
        tone: Tone = first.severity if (first.code, first.feature) in standing else "success"
        progress = tally(decided, case.rows) if len(case.rows) else None
        return Tab(review_link(name, first), tone, case is opened, progress)

    shown = [case for place, case in enumerate(cases) if place < TABS or case is opened]
    everything = Tab(Link("All findings", "Review"), is_open=not (opened or leaves))
    return ReviewTabs([everything, *map(tab, shown), Tab(EXPORT, None, leaves)])


def review(report: ScanReport) -> Iterator[Block]:
    yield from summary(report)
    for severity in SEVERITIES:
        if findings := [finding for finding in report.findings if finding.severity == severity]:
            yield Heading(counted(len(findings), NOUNS[severity]))
            yield from (finding_section(report.dataset, finding) for finding in findings)


def summary(report: ScanReport) -> Iterator[Block]:
    dataset = report.dataset
    has_error = _flagged(report, "error")
    counts = {
        "Records": dataset.records,
        "With an error": has_error.sum(),
        "With only warnings": (_flagged(report, "warning") & ~has_error).sum(),
        "Damaged": dataset.table.lost,
    }
    yield Facts({name: f"{count:,}" for name, count in counts.items() if count})
    if not report.findings and has_gallery(dataset):
        yield record_gallery(dataset, np.arange(min(RECORDS_SHOWN, dataset.records)))
    yield FindingCards([_card(dataset, finding) for finding in report.findings[:CARDS]])
    if len(report.findings) > CARDS:
        yield Text(f"The worst {CARDS} of {len(report.findings):,} findings. All are listed below.", quiet=True)


def _flagged(report: ScanReport, severity: Severity) -> Array:
    is_flagged = np.zeros(report.records, bool)
    for finding in report.findings:
        if finding.severity == severity:
            is_flagged[finding.rows] = True
    return is_flagged


def _card(dataset: Dataset, finding: Finding) -> Card:
    rows = (finding.groups[0] if finding.groups else worst_rows(finding))[:CARD_IMAGES]
    feature = drawn_feature(dataset, finding)
    tiles = record_gallery(dataset, rows, feature).draw() if has_gallery(dataset) and len(rows) else []
    images = [tile.pixels for tile in tiles if tile.pixels is not None]
    link = review_link("Go through its records", finding)
    return Card(title_of(dataset, finding), finding.code, finding.severity, images, link)
