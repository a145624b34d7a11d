"""The pieces a result is drawn from. Every string is plain text: each front end escapes it in one place.

Galleries and charts are given as functions, because the terminal leaves them out and should not pay for them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from tfdebug.results import Array
from tfdebug.text import printable

Tone = Literal["error", "warning", "info", "success"]


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    text: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    quiet: bool = False


@dataclass(frozen=True)
class Facts:
    """A row of headline figures."""

    items: Mapping[str, str]


@dataclass(frozen=True)
class Sheet:
    rows: Sequence[Mapping[str, Any]]
    links: Sequence["Link | None"] = ()
    """Where each row leads."""

    @property
    def titles(self) -> list[str]:
        return list(dict.fromkeys(title for row in self.rows for title in row))


@dataclass(frozen=True)
class Code:
    text: str
    language: str = "python"
    folded: str = ""
    """A label such as "Show code" folds the code away, and keeps it out of the terminal."""


@dataclass(frozen=True)
class Tile:
    pixels: Array | None
    """uint8, [height, width, 3 or 4]; None where there is nothing to draw."""
    caption: str = ""
    link: "Link | None" = None
    legend: Mapping[str, tuple[int, int, int] | None] = field(default_factory=dict)
    """The classes that are drawn on the image, each with its colour."""


@dataclass(frozen=True)
class Gallery:
    draw: Callable[[], Sequence[Tile]]
    width: int = 160
    """Each image's width on screen. Small images are enlarged by nearest neighbour."""
    square: bool = True
    """A tall image is narrowed until it is no higher than `width`."""


@dataclass(frozen=True)
class Chart:
    """`bars`: x categories, y heights. `histogram`: x bin edges, y counts. `scatter`: x, y, z counts.
    The data may also have `links`: where each bar or point leads.
    """

    kind: Literal["bars", "histogram", "scatter"]
    data: Callable[[], Mapping[str, Any]]
    x_title: str = ""
    y_title: str = ""
    marker: float | None = None
    """A vertical line, such as a threshold."""


@dataclass(frozen=True)
class Diagram:
    """A drawing in HTML and CSS, so that it follows the theme and can hold links.

    A subclass holds the data. Its template in `render/templates` gets it as `block`, with a style sheet beside it.
    """

    template: ClassVar[str]

    def as_text(self) -> Iterable["Block"]:
        """What the terminal prints in its place."""
        return ()


@dataclass(frozen=True)
class Link:
    """A way to another page of the dashboard. Other front ends leave it out."""

    text: str
    page: str
    query: Mapping[str, str | int] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Callable[[], Sequence["Block"]]
    tone: Tone | None = None
    opened: bool = False
    tag: str = ""
    """A code beside the title. The section stays open or shut under it while the title's figures change."""


@dataclass(frozen=True)
class Columns:
    columns: Sequence[Sequence["Block"]]


Block = Verdict | Heading | Text | Facts | Sheet | Code | Gallery | Chart | Diagram | Link | Section | Columns


class Drawable(Protocol):
    """All that a front end needs of a result."""

    def blocks(self) -> Iterable[Block]: ...


def cell_text(value: Any) -> str:
    """
    >>> [cell_text(value) for value in (None, True, 12345, 0.123456, "x")]
    ['', 'yes', '12,345', '0.1235', 'x']
    """
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1e3 <= abs(float(value)) < 1e12 else f"{value:.4g}"
    return "" if value is None else printable(str(value))


def blocks_of(result: Drawable) -> list[Block]:
    return list(result.blocks())
