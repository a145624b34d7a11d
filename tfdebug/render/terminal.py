"""Blocks as terminal text. Strings go in as `rich.text.Text`, so no markup is read from them."""

import io
import itertools
from collections.abc import Iterable, Iterator

from rich import box, console, table, text

from tfdebug.render.blocks import (
    Block,
    Code,
    Columns,
    Diagram,
    Drawable,
    Facts,
    Heading,
    Section,
    Sheet,
    Text,
    Verdict,
    cell_text,
)
from tfdebug.text import printable

STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold cyan", "success": "bold green", None: "bold"}
ROWS_PRINTED = 60
PIPED_WIDTH = 160


def write(blocks: Iterable[Block], screen: console.Console) -> None:
    for piece in _pieces(blocks):
        screen.print(piece, soft_wrap=not isinstance(piece, table.Table))


def to_text(result: Drawable) -> str:
    file = io.StringIO()
    write(result.blocks(), console.Console(file=file, width=120, color_system=None, force_jupyter=False))
    return file.getvalue().rstrip()


def _plain(words: str, style: str = "") -> text.Text:
    return text.Text(printable(words), style)


def _pieces(blocks: Iterable[Block]) -> Iterator[console.RenderableType]:
    for before, block in itertools.pairwise([None, *blocks]):
        match block:
            case Verdict():
                yield _plain(block.text, STYLES[block.tone])
            case Heading():
                yield _plain(f"\n{block.text}", "bold")
            case Text():
                yield _plain(block.text, "dim" if block.quiet else "")
            case Facts():
                yield _plain(" · ".join(f"{name}: {value}" for name, value in block.items.items()))
            case Sheet() if block.rows:
                yield _table(block)
                if len(block.rows) > ROWS_PRINTED:
                    yield _plain(f"… and {len(block.rows) - ROWS_PRINTED:,} more rows.", "dim")
            case Code(folded=""):
                yield _plain("\n".join(f"    {line}" for line in block.text.splitlines()), "cyan")
            case Section() if _is_passed(block):
                yield _plain(block.title if _is_passed(before) else f"\n{block.title}", STYLES[block.tone])
            case Section() if block.tone or block.opened:
                yield _plain(f"\n{block.title}", STYLES[block.tone]) + _plain(block.tag and f"  [{block.tag}]", "dim")
                yield from _pieces(block.blocks())
            case Diagram():
                yield from _pieces(block.as_text())
            case Columns():
                yield from _pieces(inner for column in block.columns for inner in column)


def _is_passed(block: Block | None) -> bool:
    """Nothing in it needs acting on, so its title is enough."""
    return isinstance(block, Section) and block.tone == "success" and not block.opened


def _table(block: Sheet) -> table.Table:
    drawn = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    titles = block.titles
    for title in titles:
        drawn.add_column(_plain(title), overflow="fold")
    for row in block.rows[:ROWS_PRINTED]:
        drawn.add_row(*(text.Text(cell_text(row.get(title))) for title in titles))
    return drawn
