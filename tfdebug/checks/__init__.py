"""Findings, one file a family."""

from tfdebug.checks import files
from tfdebug.results import SEVERITIES, Finding
from tfdebug.scanning.dataset import Dataset

CHECKS = (files.damage, files.missing_shards, files.not_examples)


def run_checks(dataset: Dataset) -> list[Finding]:
    """The worst first."""
    findings = [finding for check in CHECKS for finding in check(dataset)]
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), -finding.count))
