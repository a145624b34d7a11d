"""Findings at a glance, for Review and for Training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tfdebug.findings import Severity
from tfdebug.render.blocks import Diagram, Link
from tfdebug.results import Array

CARD_IMAGES = 3


class Card(NamedTuple):
    title: str
    code: str
    tone: Severity
    images: list[Array]
    link: Link | None = None


@dataclass(frozen=True)
class FindingCards(Diagram):
    template = "finding_cards.html"
    cards: Sequence[Card]
