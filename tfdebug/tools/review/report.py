"""What a dataset holds, and what is wrong with it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import SEVERITIES, Findings
from tfdebug.formats.cells import Payload
from tfdebug.passes.pixels.units import image_features
from tfdebug.render.blocks import Block
from tfdebug.render.result import Result
from tfdebug.results import LOCATIONS_LISTED, Array, once_each, plain
from tfdebug.schema.categories import Categories
from tfdebug.schema.feature import Feature
from tfdebug.table.pixel_columns import pooled_moments
from tfdebug.text import Shape, counted
from tfdebug.tools.curate.decisions.decided import Decided
from tfdebug.tools.diff.comparison import Comparison
from tfdebug.tools.review.accepting import DecisionsApplied, applied, without_accepted
from tfdebug.tools.review.checks import run_checks
from tfdebug.tools.review.checks.audio import audio_checked, audio_not_checked
from tfdebug.tools.review.checks.images.verdict import judged_as, not_judged
from tfdebug.tools.review.commands import with_commands
from tfdebug.tools.review.config import Config

FORMAT_VERSION = 1
LISTED_FILES = 100


@dataclass(frozen=True)
class Channels:
    """Over all pixels, in the units that the images decode to."""

    mean: list[float]
    std: list[float]


@dataclass(frozen=True)
class SplitReport:
    name: str
    records: int
    class_shares: dict[str, float]
    median_size: tuple[int, ...] | None
    """The height and width of the main image."""
    channels: Channels | None
    absent_features: list[str]
    """Those that other splits have."""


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
    axes: tuple[str, ...] = ()
    """The names of the axes of an image, a volume or a video."""


@dataclass(frozen=True, repr=False)
class ScanReport(Result):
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
    findings: Findings
    ignored: dict[str, int]
    """The records under each code that was found and left out of `findings`."""
    split_comparison: list[SplitReport]
    pixels_checked: bool
    """False where there are images and the pixel pass has not run."""
    images_decoded: int
    device: str | None
    """Where the pixels were measured."""
    config: Config
    decisions: DecisionsApplied | None
    """None where there is no decisions file."""
    dataset: Dataset = field(repr=False)
    comparison: Comparison | None = field(default=None, repr=False)
    """With a saved schema."""

    @property
    def ok(self) -> bool:
        return not any(self.config.fails(finding.severity) for finding in self.findings)

    @property
    def checked(self) -> list[str]:
        records = f"the structure of {counted(self.records, 'record')} in {counted(self.files, 'file')}"
        pixels = [f"the pixels of {counted(self.images_decoded, 'image')}"] if self.images_decoded else []
        changes = self.comparison.checked if self.comparison else []
        return [records, *pixels, *judged_as(self.dataset), *audio_checked(self.dataset), *changes]

    @property
    def not_checked(self) -> dict[str, str]:
        pixels = {"the pixels": "No image was decoded, so broken, dark, blurry and resized copies may be unseen."}
        gaps = self.dataset.not_checked | audio_not_checked(self.dataset)
        gaps |= self.comparison.not_checked if self.comparison else {}
        return gaps | (not_judged(self.dataset) if self.pixels_checked else pixels)

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tools.review.views.overview import view  # drawing is imported only when something is drawn

        return view(self)

    def to_dict(self, all_locations: bool = False) -> dict[str, Any]:
        """A finding of duplicates also lists its `groups`, each a list of locations."""
        report = super().to_dict(all_locations)
        most = None if all_locations else LOCATIONS_LISTED
        for finding, entry in zip(self.findings, report["findings"], strict=True):
            if finding.groups:
                entry["group_count"] = len(finding.groups)
                entry["groups"] = plain([self.dataset.locations(rows[:most]) for rows in finding.groups[:most]])
        return report


def overview(
    dataset: Dataset, config: Config | None = None, decided: Decided | None = None, comparison: Comparison | None = None
) -> ScanReport:
    """The report. Before the pixel pass, it has only what the structure pass shows."""
    config = config or Config()
    source = dataset.source
    measured = dataset.pixels.values()
    decided = decided or Decided(dataset)
    found = list(with_commands(run_checks(dataset, config.thresholds), dataset, config, decided))
    changes = comparison.findings if comparison else []  # they are of the whole dataset, so no keep accepts them
    ignored = {code: sum(each.count for each in (*changes, *found) if each.code == code) for code in config.ignore}
    findings = [each for each in (*changes, *without_accepted(dataset, found, decided)) if each.code not in ignored]
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    payloads = {kind.name.lower(): int(np.count_nonzero(dataset.table.payload == kind)) for kind in Payload}
    return ScanReport(
        format_version=FORMAT_VERSION,
        sources=source.names,
        kind=source.format.name,
        coverage=dataset.coverage,
        records=dataset.records,
        files=len(source.paths),
        bytes=sum({file.path: file.size for file in source.files}.values()),
        payloads={kind: count for kind, count in payloads.items() if count and source.format.stores_examples},
        splits=_tally(dataset.splits),
        labels=_tally(dataset.labels),
        skipped=len(source.skipped),
        skipped_files=source.skipped[:LISTED_FILES],
        notices=(*dataset.notices, *{notice for measures in measured for notice in measures.notices}),
        features=[_describe(dataset, feature) for feature in dataset.features.values()],
        findings=Findings(findings),
        ignored={code: count for code, count in ignored.items() if count},
        split_comparison=dataset.remember("split comparison", lambda: _compare_splits(dataset)),
        pixels_checked=dataset.pixels_measured or not image_features(dataset),
        images_decoded=sum(int(measures.values["decoded"].sum()) for measures in measured),
        device=" and ".join(sorted({name for measures in measured for name in measures.devices})) or None,
        config=config,
        decisions=applied(dataset, [each for each in found if each.code not in ignored], decided),
        dataset=dataset,
        comparison=comparison,
    )


def _tally(categories: Categories | None) -> dict[str, int]:
    return dict(zip(categories.names, categories.counts.tolist(), strict=True)) if categories else {}


def _describe(dataset: Dataset, feature: Feature) -> FeatureReport:
    summary = feature.summary
    reading = feature.reading
    channels = dataset.remember(("channels", feature.name), lambda: _channels(dataset, feature))
    is_plain_text = reading.codec.is_text and not reading.wrappers
    statistics = {
        "values_per_record": summary.count,
        "range": summary.number,
        "mean": summary.mean,
        "non_finite": summary.non_finite or None,
        "bytes_per_value": summary.length,
        "empty_values": summary.empty_values or None,
        "distinct": len(summary.vocabulary) if summary.vocabulary and is_plain_text else None,
        "pixel_shares": (found := dataset.mask_values(feature.name)) and found.named_shares(256),
        "channel_mean": channels and channels.mean,
        "channel_std": channels and channels.std,
    }
    return FeatureReport(
        feature.name,
        reading.encoding,
        reading.dtype,
        feature.static_shape,
        feature.confidence,
        feature.evidence,
        feature.role_name or None,
        feature.key.sequence,
        summary.filled,
        {name: value for name, value in statistics.items() if value is not None},
        feature.axes if feature.has_pixels or feature.is_stack else (),
    )


def _channels(dataset: Dataset, feature: Feature, among: Array | None = None) -> Channels | None:
    """`among` has a boolean for each record."""
    if not feature.is_image or feature.name not in dataset.pixels:
        return None
    measures = dataset.pixels[feature.name].values
    weights = dataset.image_shapes(feature.name)[:, :2].clip(1).prod(axis=1, dtype=np.float64)
    weights[~measures["decoded"]] = 0
    # No data was measured as the mean, so it has no weight, and has lowered the variance.
    data_shares = 1 - measures["no_data"] / (weights.clip(1) * measures["mean"].shape[1])
    weights *= data_shares
    moments = measures["moments"].copy()
    moments[:, 1] /= data_shares.clip(1e-9)[:, None]
    if among is not None:
        weights[~among[dataset.image_rows(feature.name)]] = 0
    if not weights.any():
        return None
    mean, variance = pooled_moments(moments, weights)
    return Channels(_rounded(mean), _rounded(np.sqrt(variance)))


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values]


def _compare_splits(dataset: Dataset) -> list[SplitReport]:
    splits = dataset.splits
    image = dataset.schema.main_image
    if splits is None or len(splits.names) < 2:
        return []
    # Only a feature that enough records lack can be absent from a whole split.
    most = dataset.records - splits.counts.min()
    sparse = [name for name, feature in dataset.features.items() if 0 < feature.summary.filled <= most]
    holders = {name: once_each(splits.codes[dataset.column(name)["count"] > 0]) for name in sparse}
    reports = []
    for code, name in enumerate(splits.names):
        among = splits.codes == code
        size = _median_size(dataset, image, among) if image else None
        channels = _channels(dataset, image, among) if image else None
        absent = [feature for feature, codes in holders.items() if code not in codes] if among.any() else []
        reports.append(SplitReport(name, int(among.sum()), _class_shares(dataset, among), size, channels, absent))
    return reports


def _class_shares(dataset: Dataset, among: Array) -> dict[str, float]:
    if (labels := dataset.labels) is None:
        return {}
    counts = np.bincount(labels.codes[among[labels.rows]], minlength=len(labels.names))
    return dict(zip(labels.names, (counts / max(counts.sum(), 1)).round(4).tolist(), strict=True))


def _median_size(dataset: Dataset, image: Feature, among: Array) -> tuple[int, ...] | None:
    sides = dataset.image_shapes(image.name)[among[dataset.image_rows(image.name)], :2]
    sides = sides[sides[:, 0] > 0]
    return tuple(int(side) for side in np.median(sides, axis=0)) if len(sides) else None
