"""What a dataset holds, and what is wrong with it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfdebug.checks import run_checks
from tfdebug.results import Finding, Result
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.annotations import Categories
from tfdebug.schema.feature import Feature
from tfdebug.sources.cells import Payload
from tfdebug.text import Shape

FORMAT_VERSION = 1
LISTED_FILES = 100


@dataclass(frozen=True)
class FeatureReport:
    name: str
    encoding: str
    dtype: str
    static_shape: Shape
    confidence: str
    evidence: str
    role: str | None
    sequence: bool
    records: int
    """Records with at least one value."""
    statistics: dict[str, Any]


@dataclass(frozen=True, repr=False)
class ScanReport(Result):
    view = "scan"

    format_version: int
    sources: tuple[str, ...]
    kind: str
    coverage: str | None
    records: int
    files: int
    bytes: int
    payloads: dict[str, int]
    splits: dict[str, int]
    labels: dict[str, int]
    skipped: int
    skipped_files: tuple[str, ...]
    notices: tuple[str, ...]
    features: list[FeatureReport]
    findings: list[Finding]
    dataset: Dataset = field(repr=False)

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


def overview(dataset: Dataset) -> ScanReport:
    source = dataset.source
    payloads = {kind.name.lower(): int(np.count_nonzero(dataset.table.payload == kind)) for kind in Payload}
    return ScanReport(
        format_version=FORMAT_VERSION,
        sources=source.names,
        kind=source.kind,
        coverage=dataset.coverage,
        records=dataset.records,
        files=len({array.path for file in source.files for array in file.arrays}) or len(source.files),
        bytes=sum({file.path: file.size for file in source.files}.values()),
        payloads={kind: count for kind, count in payloads.items() if count and source.kind == "tfrecord"},
        splits=_tally(dataset.splits),
        labels=_tally(dataset.labels),
        skipped=len(source.skipped),
        skipped_files=source.skipped[:LISTED_FILES],
        notices=dataset.notices,
        features=[_describe(feature) for feature in dataset.features.values()],
        findings=dataset.remember("findings", lambda: run_checks(dataset)),
        dataset=dataset,
    )


def _tally(categories: Categories | None) -> dict[str, int]:
    return dict(zip(categories.names, categories.counts.tolist(), strict=True)) if categories else {}


def _describe(feature: Feature) -> FeatureReport:
    summary, reading = feature.summary, feature.reading
    statistics = {
        "values_per_record": summary.count,
        "range": summary.number,
        "mean": summary.mean,
        "non_finite": summary.non_finite or None,
        "bytes_per_value": summary.length,
        "empty_values": summary.empty_values or None,
        "distinct": len(summary.vocabulary) if summary.vocabulary and reading.encoding == "text" else None,
    }
    return FeatureReport(
        feature.name,
        reading.encoding,
        reading.dtype,
        feature.static_shape,
        feature.confidence,
        feature.evidence,
        feature.role or None,
        feature.key.sequence,
        summary.filled,
        {name: value for name, value in statistics.items() if value is not None},
    )
