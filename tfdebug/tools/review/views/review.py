"""The Review page: every finding at a glance, and then each with its records."""

from collections.abc import Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import SEVERITIES, Finding, Severity
from tfdebug.render.blocks import Block, Facts, Heading, Link, Text
from tfdebug.render.finding_cards import CARD_IMAGES, Card, FindingCards
from tfdebug.render.records import has_gallery, record_gallery
from tfdebug.results import Array
from tfdebug.text import counted
from tfdebug.tools.review.report import ScanReport
from tfdebug.tools.review.views.findings import drawn_feature, finding_section, title_of, verdicts, worst_rows

NOUNS = {"error": "error", "warning": "warning", "info": "note"}
RECORDS_SHOWN = 18
CARDS = 12
"""As many as fit on one screen."""


def review(report: ScanReport, opened_code: str | None = None) -> Iterator[Block]:
    """Where a finding is asked for, it takes the summary's place."""
    yield from verdicts(report)
    opened = [finding for finding in report.findings if finding.code == opened_code]
    if opened:
        yield Link("All findings at a glance", "Review")
        yield from (finding_section(report.dataset, finding, RECORDS_SHOWN, opened=True) for finding in opened)
    else:
        yield from summary(report)
    others = [finding for finding in report.findings if finding.code != opened_code]
    for severity in SEVERITIES:
        if findings := [finding for finding in others if finding.severity == severity]:
            is_rest = any(finding.severity == severity for finding in opened)
            yield Heading(counted(len(findings), f"more {NOUNS[severity]}" if is_rest else NOUNS[severity]))
            yield from (finding_section(report.dataset, finding, RECORDS_SHOWN) for finding in findings)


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
    link = Link("See its records", "Review", {"finding": finding.code})
    return Card(title_of(dataset, finding), finding.code, finding.severity, images, link)
