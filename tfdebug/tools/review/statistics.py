"""The figures that a scan gives of the channels of images, and of each split."""

from dataclasses import dataclass

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.results import Array, once_each
from tfdebug.schema.feature import Feature
from tfdebug.table.pixel_columns import pooled_moments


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


def channels_of(dataset: Dataset, feature: Feature, among: Array | None = None) -> Channels | None:
    """None unless some image was decoded. `among` has a boolean for each record."""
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


def compare_splits(dataset: Dataset) -> list[SplitReport]:
    """Empty with fewer than two splits."""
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
        channels = channels_of(dataset, image, among) if image else None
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
