"""Changing the cells of relabelled images, spelt as the table spells them, and no other character of their rows."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tfdebug.errors import TfdebugError
from tfdebug.formats.grouping import one_to_one, usual_partners
from tfdebug.labels.layout import LABEL, Relabels
from tfdebug.labels.tables.dialect import Dialect, Row
from tfdebug.labels.tables.fields import Cell, Numbers, Ticks
from tfdebug.labels.tables.plan import Plan

Places = tuple[int, ...]


def places_of(plan: Plan, feature: str) -> Places:
    """The columns that hold a feature of each image. Empty where the table has no such feature."""
    field = plan.label if feature == LABEL and not plan.box else plan.others.get(feature)
    if isinstance(field, Cell):
        return (field.column,)
    return field.columns if isinstance(field, Ticks | Numbers) else ()


def new_cells(plan: Plan, rows: Sequence[Row], entries: Sequence[int], relabels: Relabels) -> list[dict[int, str]]:
    """For each row, the new text of its cells, by column."""
    spellings = dict(_spellings(plan, rows, [relabels.classes[entry] for entry in entries], relabels))
    changed = []
    for row, entry in zip(rows, entries, strict=True):
        cells: dict[int, str] = {}
        if new := relabels.new_classes.get(entry):
            for places, spelt in spellings.items():
                cells.update(zip(places, _cells_of(new, spelt, len(places), plan), strict=True))
        if move := relabels.moves.get(entry):
            naming = (place for place in (plan.outline.file_column, plan.folder_column) if place is not None)
            cells = {place: _moved(row[place], *move) for place in naming} | cells
        changed.append({place: text for place, text in cells.items() if text != row[place]})
    return changed


def _spellings(
    plan: Plan, rows: Sequence[Row], classes: Sequence[str], relabels: Relabels
) -> Iterator[tuple[Places, dict[str, tuple[str, ...]]]]:
    """The columns that say the class, and their usual cells for each. An unread table may mean another thing."""
    for places in filter(None, (places_of(plan, feature) for feature in relabels.features)):
        cells = (tuple(row[place] for place in places) for row in rows)
        pairs = Counter(pair for pair in zip(classes, cells, strict=True) if pair[0])
        if relabels.is_read:
            yield places, usual_partners(pairs)
        elif spelt := one_to_one(pairs):
            yield places, spelt


def _cells_of(name: str, spelt: Mapping[str, tuple[str, ...]], width: int, plan: Plan) -> tuple[str, ...]:
    if name in spelt:
        return spelt[name]
    if width == 1 and all(cells[0].strip() == other.strip() for other, cells in spelt.items()):
        return (name,)
    raise TfdebugError(f"No row of {plan.name} is of the class {name}, so it is not known how to write that there.")


def _moved(cell: str, old: str, new: str) -> str:
    """A cell may give only some of a path's folders, and no suffix.

    >>> _moved("pets\\\\cat\\\\1.jpg", "cat/1.jpg", "dog/1-2.jpg"), _moved("1", "cat/1.jpg", "dog/1-2.jpg")
    ('pets\\\\dog\\\\1-2.jpg', '1-2')
    """
    renamed = {os.path.splitext(old)[0].rpartition("/")[2]: os.path.splitext(new)[0].rpartition("/")[2]}
    renamed |= dict(zip(old.split("/")[::-1], new.split("/")[::-1], strict=False))
    return re.sub(r"[^/\\]+", lambda part: renamed.get(part[0], part[0]), cell)


def with_cells(line: str, cells: Mapping[int, str], dialect: Dialect) -> str:
    """A row's text with these cells replaced. A cell that was quoted stays so."""
    spaces = " *" if dialect.skips_spaces else ""
    cell = re.compile(rf'{spaces}((?:"(?:[^"]|"")*")?[^{re.escape(dialect.delimiter)}\r\n]*)')
    at = 0
    for place in range(max(cells, default=-1) + 1):
        if place:
            if not line.startswith(dialect.delimiter, at):  # the row ends early
                line = line[:at] + dialect.delimiter + line[at:]
            at += 1
        found = cell.match(line, at)
        assert found
        start, at = found.span(1)
        if (text := cells.get(place)) is not None:
            if found[1].startswith('"') or set(text) & {*'"\r\n', dialect.delimiter}:
                text = '"{}"'.format(text.replace('"', '""'))
            line = line[:start] + text + line[at:]
            at = start + len(text)
    return line
