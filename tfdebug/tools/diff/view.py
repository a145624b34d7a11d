"""A diff as blocks: the answer, the findings, and the records of each kind of change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding
from tfdebug.formats.cells import Record
from tfdebug.render.blocks import Block, Columns, Facts, Gallery, Link, Section, Sheet, Text, Tile, Tone, cell_text
from tfdebug.render.records import has_gallery, has_thumbnail, location_cells, record_gallery, record_link
from tfdebug.render.result import claim
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, listed, sentence
from tfdebug.tools.diff.charts import charts_of
from tfdebug.tools.diff.feature_pair import NO_ROWS
from tfdebug.tools.diff.report import KINDS, DiffReport

GLANCE = 6
PAGE = 12
PAIRS_ACROSS = 3
PICTURE = 140
Query = Mapping[str, Any]


def view(report: DiffReport) -> Iterator[Block]:
    yield from answer(report)
    yield from finding_sections(report)
    for kind, own in report.kinds.items():
        blocks = [*records(report, kind, slice(GLANCE))]
        if own.count > GLANCE:
            blocks.append(Text(f"{GLANCE} of {own.count:,}. --json --all-locations lists them all.", quiet=True))
        yield Section(f"{counted(own.count, 'record')} {kind}", blocks.copy, opened=True)


def answer(report: DiffReport, titles: Sequence[str] = ()) -> Iterator[Block]:
    """`titles` names the old version and the new one."""
    yield from claim(report, *_headline(report))
    yield from (Text(notice, quiet=True) for notice in report.notices)
    if report.ignored:
        yield Text(f"Ignored: {', '.join(report.ignored)}.", quiet=True)
    old, new = (f"old, {titles[0]}", f"new, {titles[1]}") if titles else ("old", "new")
    counts = {old: report.old.records, new: report.new.records, "unchanged": report.unchanged}
    counts |= {kind: getattr(report, kind).count for kind in KINDS}
    yield Facts({sentence(name): f"{count:,}" for name, count in counts.items()})


def _headline(report: DiffReport) -> tuple[Tone, str]:
    changes = [f"{own.count:,} {kind}" for kind, own in report.kinds.items()]
    words = (
        f"Records: {listed(changes, len(KINDS))}." if changes else f"The same {counted(report.new.records, 'record')}."
    )
    if not report.findings:
        return ("info" if changes else "success"), f"{words} Features, classes and distributions pass."
    worst = report.findings[0]
    more = f" ({counted(len(report.findings) - 1, 'more finding')})" if len(report.findings) > 1 else ""
    return worst.severity, f"{words} {worst.title}{more}."


def finding_sections(report: DiffReport, query: Query | None = None) -> Iterator[Section]:
    """`query` has what opens the new version."""
    new = _Shown(report.new.dataset, "new", query or {})

    def blocks(finding: Finding) -> list[Block]:
        details = finding.message.removeprefix(finding.title).lstrip(". ")
        rows = NO_ROWS if finding.worst is None else finding.worst[:GLANCE]
        words = [Text(details)] if details else []
        advice = [Text(finding.why, quiet=True), Text(finding.fix)]
        return [*charts_of(finding, report.drift), *words, *new.listing(rows), *advice]

    for finding in report.findings:
        yield Section(finding.title, partial(blocks, finding), finding.severity, tag=finding.code)


def records(report: DiffReport, kind: str, span: slice, queries: tuple[Query, Query] = ({}, {})) -> Iterator[Block]:
    """Some of the records with one kind of change. `queries` has what opens the old version, and the new one."""
    own = report.kinds[kind]
    rows = own.locations.rows[span]
    old = _Shown(report.old.dataset, "old", queries[0])
    new = _Shown(report.new.dataset, "new", queries[1])
    if own.before is None:
        yield from (old if kind == "removed" else new).listing(rows)
        return
    before = own.before.locations.rows[span]
    places = np.searchsorted(report.matches.pairs.new, rows).tolist()
    differing = [[name for name, which in report.matches.differences.items() if which[place]] for place in places]
    if has_gallery(old.dataset) and has_gallery(new.dataset):
        pairs = [_pair(old, new, *each) for each in zip(before, rows, differing, strict=True)]
        for start in range(0, len(pairs), PAIRS_ACROSS):
            line: list[list[Block]] = [[pair] for pair in pairs[start : start + PAIRS_ACROSS]]
            yield Columns(line + [[]] * (PAIRS_ACROSS - len(line)))
    stored = zip(old.dataset.read(before), new.dataset.read(rows), differing, strict=True)
    table = [
        {"new": new.place(now.row), "old": old.place(was.row), "what differs": _differences(old, new, was, now, names)}
        for was, now, names in stored
    ]
    yield Sheet(table, [new.link(row) for row in rows.tolist()])


class _Shown:
    """One version."""

    def __init__(self, dataset: Dataset, word: str, query: Query) -> None:
        self.dataset = dataset
        self.word = word
        self.query = query

    def link(self, row: int) -> Link:
        link = record_link(self.dataset, row)
        return replace(link, query={**self.query, **link.query})

    def place(self, row: int) -> str:
        cells = location_cells(self.dataset, self.dataset.table.location(row))
        return f"{cells['file']}, record {cells['record']}" if "record" in cells else str(cells["file"])

    def label(self, row: int) -> str:
        return self.dataset.labels.caption(row) if self.dataset.labels else ""

    def split(self, row: int) -> str:
        return self.dataset.splits.of(row)[0] if self.dataset.splits else ""

    def cells(self, row: int) -> dict[str, str]:
        return {self.word: self.place(row)} | ({"label": self.label(row)} if self.dataset.labels else {})

    def listing(self, rows: Array) -> Iterator[Block]:
        if len(rows) and has_gallery(self.dataset):
            yield Gallery(lambda: self.tiles(rows, None), PICTURE)
        yield Sheet(list(map(self.cells, rows.tolist())), list(map(self.link, rows.tolist())))

    def tiles(self, rows: Array, feature: Feature | None) -> list[Tile]:
        tiles = record_gallery(self.dataset, rows, feature, [self.split(row) for row in rows.tolist()]).draw()
        return [
            replace(tile, caption=f"{self.word} {tile.caption}", link=self.link(row))
            for tile, row in zip(tiles, rows.tolist(), strict=True)
        ]


def _pair(old: _Shown, new: _Shown, before: int, after: int, differing: Sequence[str]) -> Gallery:
    """Of the first feature that differs and can be drawn, else of the main one."""
    shared = (name for name in differing if name in old.dataset.features and name in new.dataset.features)
    name = next((name for name in shared if has_thumbnail(new.dataset.feature(name))), "")

    def draw() -> list[Tile]:
        sides = ((old, before), (new, after))
        return [side.tiles(np.array([row]), side.dataset.features.get(name))[0] for side, row in sides]

    return Gallery(draw, PICTURE)


def _differences(old: _Shown, new: _Shown, was: Record, now: Record, names: Sequence[str]) -> str:
    words = []
    for name in names:
        feature = new.dataset.features.get(name)
        if feature and feature.is_label and old.label(was.row) != new.label(now.row):
            words.append(f"{old.label(was.row) or 'no label'} → {new.label(now.row) or 'no label'}")
        elif feature and (before := _short_value(was, feature)) and (after := _short_value(now, feature)):
            words.append(f"{name}: {before} → {after}" if before != after else name)
        else:
            words.append(name)
    if old.split(was.row) != new.split(now.row) and old.dataset.splits and new.dataset.splits:
        words.append(f"{old.split(was.row)} → {new.split(now.row)}")
    return listed(words, 5) if words else ""


def _short_value(record: Record, feature: Feature) -> str:
    """Empty unless it is one number or one short text."""
    values = record.values.get(feature.key, [])
    if len(values) != 1 or feature.key.sequence:
        return ""
    if not isinstance(values[0], bytes):
        return cell_text(values[0])
    return values[0].decode(errors="backslashreplace") if feature.reading.codec.is_text and len(values[0]) <= 40 else ""
