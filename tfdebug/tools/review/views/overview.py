"""A whole scan as blocks: its findings, its features and its statistics."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfdebug.formats.source import File
from tfdebug.render.blocks import (
    Block,
    Code,
    Columns,
    Facts,
    Heading,
    Link,
    Section,
    Sheet,
    Text,
    cell_text,
)
from tfdebug.render.records import has_gallery, has_thumbnail, record_gallery, record_link
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, listed, shape_text, size_text
from tfdebug.tools.review.checks.images.quality import scored_features
from tfdebug.tools.review.report import FeatureReport, ScanReport
from tfdebug.tools.review.views.box_sizes import box_size_blocks
from tfdebug.tools.review.views.charts import charts, histograms
from tfdebug.tools.review.views.findings import finding_section, verdicts
from tfdebug.tools.review.views.pixel_shares import pixel_share_blocks

FIRST_RECORDS = 6
CLASSES_COMPARED = 12
FILES_LISTED = 1000


def view(report: ScanReport) -> Iterator[Block]:
    dataset = report.dataset
    yield from verdicts(report)
    yield Facts(_facts(report))
    if has_gallery(dataset):
        yield record_gallery(dataset, np.arange(min(FIRST_RECORDS, dataset.records)))
    yield from (finding_section(dataset, finding) for finding in report.findings)
    if report.features:
        yield Heading("Features")
        links = [_feature_link(feature) for feature in dataset.features.values()]
        yield Sheet([_feature_row(feature, report.records) for feature in report.features], links)
        evidence = [{"feature": feature.name, "evidence": feature.evidence} for feature in report.features]
        yield Section("Why each feature is read this way", lambda: [Sheet(evidence)])
    yield Columns([[chart] for chart in charts(report)])
    yield from box_size_blocks(dataset)
    yield from pixel_share_blocks(dataset)
    yield from _normalisation(report)
    yield from _split_comparison(report)
    if scored := scored_features(dataset):
        yield Section("Image scores", lambda: [block for feature in scored for block in histograms(report, feature)])
    yield Section("Files", lambda: list(_files(report)))


def _facts(report: ScanReport) -> dict[str, str]:
    files = "Shards" if report.dataset.source.format.has_shards else "Files"
    facts = {"Records": f"{report.records:,}", files: f"{report.files:,}"}
    facts |= {"Size": size_text(report.bytes), "Features": f"{len(report.features):,}"}
    optional = {
        "Classes": len(report.labels),
        "Damaged": report.dataset.table.lost,
        "Skipped files": report.skipped,
        "Images decoded": report.images_decoded,
    }
    facts |= {name: f"{count:,}" for name, count in optional.items() if count}
    facts |= {f"Split {name}": f"{count:,}" for name, count in report.splits.items()}
    return facts | ({"Device": report.device} if report.device else {})


def _feature_link(feature: Feature) -> Link:
    query = {"feature": feature.name} if has_thumbnail(feature) else {"table": "true"}
    return Link("See its values", "Records", query)


def _feature_row(feature: FeatureReport, records: int) -> dict[str, Any]:
    def span(low: float, high: float) -> str:
        return cell_text(low) if low == high else f"{cell_text(low)} to {cell_text(high)}"

    stats = feature.statistics
    notes = []
    if "range" in stats:
        notes.append(span(*stats["range"]))
        if len(set(stats["range"])) > 1:
            notes.append(f"mean {cell_text(stats['mean'])}")
    if "distinct" in stats:
        notes.append(f"{stats['distinct']:,} distinct")
    elif "bytes_per_value" in stats:
        notes.append(f"{span(*stats['bytes_per_value'])} bytes")
    faults = {"non_finite": "not finite", "empty_values": "empty"}
    notes += [f"{stats[key]:,} {words}" for key, words in faults.items() if key in stats]
    axes = f" {', '.join(feature.axes)}" if {"depth", "frame"} & set(feature.axes) else ""
    return {
        "feature": feature.name,
        "encoding": feature.encoding,
        "dtype": feature.dtype,
        "static shape": shape_text(feature.static_shape) + axes,
        "sure": feature.confidence,
        "records": "all" if feature.records == records else feature.records,
        "values": ", ".join(notes),
    }


def _files(report: ScanReport) -> Iterator[Block]:
    source = report.dataset.source

    def row(file: File, records: int) -> dict[str, object]:
        cells = {"file": source.relative(file.path), "records": records, "size": size_text(file.size)}
        return cells | {"compression": file.compression or "none", "split": file.split}

    if not source.format.is_file_a_record:
        table = report.dataset.table
        counts = table.file_rows[:FILES_LISTED].tolist()
        links = [record_link(report.dataset, table.first_rows[n]) if count else None for n, count in enumerate(counts)]
        yield Sheet(list(map(row, source.files, counts)), links)
    yield Text(f"{counted(report.files, 'file')} under {source.root}; {report.skipped:,} skipped.", quiet=True)
    yield Sheet([{"skipped": source.relative(path)} for path in report.skipped_files])


def _normalisation(report: ScanReport) -> Iterator[Block]:
    if measured := [feature for feature in report.features if "channel_mean" in feature.statistics]:
        yield Heading("Normalisation")
        figures = [(f.name, f.statistics["channel_mean"], f.statistics["channel_std"]) for f in measured]
        yield Sheet([{"feature": name, "mean": _numbers(mean), "std": _numbers(std)} for name, mean, std in figures])
        _, mean, std = max(figures, key=lambda figure: min(figure[2]) > 0)
        yield Code(f"image = (tf.cast(image, tf.float32) - {mean}) / {std}", folded="Show the normalisation")


def _split_comparison(report: ScanReport) -> Iterator[Block]:
    if not (splits := report.split_comparison):
        return
    lines: dict[str, list[Any]] = {
        "records": [split.records for split in splits],
        "median image": [split.median_size and "{} × {}".format(*split.median_size) for split in splits],
        "channel mean": [split.channels and _numbers(split.channels.mean) for split in splits],
        "channel std": [split.channels and _numbers(split.channels.std) for split in splits],
        "absent features": [split.absent_features and listed(split.absent_features) for split in splits],
    }
    shares = {name: [split.class_shares[name] for split in splits] for name in splits[0].class_shares}
    widest = set(sorted(shares, key=lambda name: min(shares[name]) - max(shares[name]))[:CLASSES_COMPARED])
    lines |= {f"class {name}": [f"{part:.1%}" for part in parts] for name, parts in shares.items() if name in widest}
    yield Heading("Splits")
    filled = {title: zip(splits, cells, strict=True) for title, cells in lines.items() if any(cells)}
    yield Sheet([{"": title} | {split.name: cell or None for split, cell in row} for title, row in filled.items()])
    if len(widest) < len(shares):
        yield Text(f"The {len(widest)} of {len(shares):,} classes whose shares differ most.", quiet=True)


def _numbers(values: list[float]) -> str:
    return ", ".join(map(cell_text, values))
