"""The records that a dataset has lost, which a copy of it or a comparison with it must not pass over."""

from collections.abc import Iterable, Iterator

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding
from tfdebug.tools.review.checks import CHECKS, DEFAULTS
from tfdebug.tools.review.checks.check import Evidence

ABSENT_CODES = ("missing_records", "missing_shard", "missing_file")
"""Losses that leave no damaged bytes. A copy would look whole, so its report has to name them."""
LOST_CODES = ("corrupt_record", "truncated_file", *ABSENT_CODES)


def findings_with(dataset: Dataset, codes: Iterable[str]) -> Iterator[Finding]:
    """What these checks alone find, at their default thresholds."""
    return (each for code in codes for each in CHECKS[code].find(Evidence(CHECKS[code], dataset, DEFAULTS)))
