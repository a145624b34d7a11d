"""A trace's findings: each as a card, and as a section with its evidence and its fix."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tfdebug.findings import Finding
from tfdebug.render.blocks import Block, Diagram, Section, Sheet, Text
from tfdebug.render.finding_cards import CARD_IMAGES, Card, FindingCards
from tfdebug.render.fix import fix_blocks
from tfdebug.render.records import LOCATIONS_SHOWN
from tfdebug.results import Location
from tfdebug.tracing.report import WholeFile
from tfdebug.tracing.views import images


@dataclass(frozen=True)
class FaultCards(Diagram):
    template = FindingCards.template
    findings: Sequence[Finding]

    @cached_property
    def cards(self) -> list[Card]:
        """Made only when they are drawn, which the terminal does not do."""
        return [_card(finding) for finding in self.findings if finding.severity != "info"]


def _card(finding: Finding) -> Card:
    tiles = [tile for gallery in images.evidence(finding) for tile in gallery.draw()]
    pixels = [tile.pixels for tile in tiles[:CARD_IMAGES] if tile.pixels is not None]
    return Card(finding.title, finding.code, finding.severity, pixels)


def finding_section(finding: Finding, lead: str = "") -> Section:
    def blocks() -> list[Block]:
        details = finding.message.removeprefix(finding.title).lstrip(". ")
        where = f" ({os.path.basename(finding.file)}, line {finding.line})" if finding.file else ""
        return [
            *([Text(details)] if details else []),
            Text(f"{finding.why}{where}", quiet=True),
            *images.evidence(finding),
            *fix_blocks(finding.best_fix),
            *location_blocks(finding.locations),
        ]

    return Section(lead + finding.title, blocks, finding.severity, finding.severity != "info", finding.code)


def location_blocks(locations: Sequence[Location]) -> Iterator[Block]:
    def row(place: Location) -> dict[str, object]:
        within = {} if isinstance(place, WholeFile) else {"record": place.record, "byte offset": place.offset}
        return {"file": place.file, **{title: number for title, number in within.items() if number is not None}}

    yield Sheet([row(place) for place in locations[:LOCATIONS_SHOWN]])
    if len(locations) > LOCATIONS_SHOWN:
        yield Text(f"The first {LOCATIONS_SHOWN} of {len(locations):,}.", quiet=True)
