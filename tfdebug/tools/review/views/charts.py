"""A scan's charts. Each bar and point leads to its records."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.render.blocks import Block, Chart, Columns, Gallery, Link, Text
from tfdebug.render.records import record_gallery
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import distinct
from tfdebug.tools.review.checks import THRESHOLDS
from tfdebug.tools.review.report import ScanReport

BARS = 40
POINTS = 500
BINS = 50
BORDERLINE = 3


def charts(report: ScanReport) -> Iterator[Chart]:
    if report.labels:
        yield _labels(report.labels)
    if image := report.dataset.schema.main_image:
        yield Chart("scatter", lambda: _sizes(report.dataset, image), "image width", "image height")


def _labels(counts: dict[str, int]) -> Chart:
    names = list(counts)
    title = "label"
    if len(names) > BARS:
        names = sorted(counts, key=lambda name: -counts[name])[:BARS]
        title = f"the {BARS} largest of {len(counts):,} labels"
    links = [Link(name, "Records", {"label": name}) for name in names]
    return Chart("bars", lambda: {"x": names, "y": [counts[name] for name in names], "links": links}, title, "count")


def _sizes(dataset: Dataset, image: Feature) -> dict[str, Any]:
    shapes = dataset.image_shapes(image.name)
    known = shapes[shapes[:, 0] >= 0, :2]
    cell = 1
    while len((found := distinct(known // cell * cell)).counts) > POINTS:  # near sizes share a point
        cell *= 2

    def side(name: str, size: int) -> str:
        return f"{image.name}.{name} = {size}" if cell == 1 else _between(f"{image.name}.{name}", size, size + cell)

    conditions = [f"{side('height', height)} and {side('width', width)}" for height, width in found.shapes.tolist()]
    links = [_link(image, condition) for condition in conditions]
    return {"x": found.shapes[:, 1], "y": found.shapes[:, 0], "z": found.counts, "links": links}


def histograms(report: ScanReport, feature: Feature) -> list[Block]:
    scored = report.dataset.scores(feature.name)
    each = [histogram(feature, code, values, report.config.thresholds[code]) for code, values in scored.items()]
    pairs = [Columns([[chart] for chart in each[start : start + 2]]) for start in range(0, len(each), 2)]
    return [Text(f"{feature.name}. The line is the threshold.", quiet=True), *pairs]


def histogram(feature: Feature, code: str, values: Array, threshold: float) -> Chart:
    def data() -> dict[str, Any]:
        edges = np.arange(BINS + 1) / BINS
        counts, _ = np.histogram(values, edges.astype(values.dtype))
        name = f"{feature.name}.{code}"
        conditions = [_between(name, edges[n], edges[n + 1]) for n in range(BINS - 1)] + [f"{name} >= {edges[-2]:g}"]
        return {"x": edges, "y": counts, "links": [_link(feature, condition) for condition in conditions]}

    return Chart("histogram", data, f"{code}: {THRESHOLDS[code].score}", "images", threshold)


def _between(name: str, low: float, high: float) -> str:
    return f"{name} >= {low:g} and {name} < {high:g}"


def _link(feature: Feature, condition: str) -> Link:
    return Link(condition, "Records", {"feature": feature.name, "where": condition})


def borderline(dataset: Dataset, feature: Feature, code: str, values: Array, threshold: float) -> Gallery:
    """The images nearest the threshold, which show whether it is in the right place."""
    nearest = np.argpartition(np.abs(values - threshold), min(BORDERLINE, len(values)) - 1)[:BORDERLINE]
    nearest = nearest[np.argsort(values[nearest])][: np.isfinite(values).sum()]
    is_flagged = values < threshold if THRESHOLDS[code].flags_below else values > threshold
    notes = [f"{values[index]:.3f}, {'flagged' if is_flagged[index] else 'passes'}" for index in nearest]
    return record_gallery(dataset, dataset.image_rows(feature.name)[nearest], feature, notes, width=130)
