"""Where a table's header is, and which column names the images."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tfdebug.formats import names
from tfdebug.labels.joining.matching import ImageIndex, UnmatchedError
from tfdebug.labels.tables.dialect import Row
from tfdebug.text import listed

FILE_NAMES = (
    re.compile(r"(?!.*(mask|label|seg|annot|class|categ)).*(file|path|image|img|photo|pic|frame|url)", re.IGNORECASE),
    re.compile(r"(?!.*(label|class|categ|patient))(.*[_ ])?(id|name|key|stem|code)$", re.IGNORECASE),
)
"""Of columns that name images, the likeliest first."""
TOTAL = re.compile(r"((grand )?totals?|sum|count|average|mean):?|\W+", re.IGNORECASE)


class Outline(NamedTuple):
    header: list[str]
    """Empty names where the table has no header."""
    first_row: int
    file_column: int
    no_images: tuple[str, ...] = ("",)
    """What that column holds in rows that are about no image."""


def outline_of(rows: Sequence[Row], index: ImageIndex, chosen: str | None) -> Outline:
    """Raises `UnmatchedError` where no one column names the images."""
    found = {}
    for column in range(len(rows[0]) if rows else 0):
        hits = (number for number, row in enumerate(rows) if index.named_like(row[column]))
        if _may_name_files(rows, column) and (hit := next(hits, None)) is not None:
            found[column] = _with_no_images(_outline(rows, column, hit), rows, index)
    if chosen is not None:
        for column, outline in found.items():
            if chosen.strip().lower() in (outline.header[column].lower(), str(column + 1)):
                return outline
        raise UnmatchedError(f"It has no column {chosen!r} that names these images.")
    ranks = {column: _likeness(rows, outline, index) for column, outline in found.items()}
    most = max(filter(None, ranks.values()), default=None)
    best = [found[column] for column in found if most and ranks[column] == most]
    if not best:
        raise UnmatchedError("No column names these images. If one does, choose it with --column file=NAME.")
    first = best[0]
    named = ([index.named_like(row[own.file_column]) for own in best] for row in rows[first.first_row :])
    if len(best) > 1 and any(own.count(own[0]) < len(own) for own in named):
        columns = listed([repr(first.header[each.file_column] or str(each.file_column + 1)) for each in best])
        raise UnmatchedError(f"Each of the columns {columns} names images. Choose one with --column file=NAME.")
    return first


def column_named(name: str, header: Sequence[str]) -> int:
    """By its name in any case, or by its place from 1."""
    for spelt in (header, [own.lower() for own in header], [str(place + 1) for place in range(len(header))]):
        for wanted in (name.strip(), name.strip().lower()):
            if wanted in spelt:
                return spelt.index(wanted)
    raise UnmatchedError(f"There is no column {name!r}. The table has {listed([repr(own) for own in header], 30)}.")


def has_image_suffix(cell: str) -> bool:
    return cell.strip().lower().endswith(names.IMAGE_SUFFIXES)


def _may_name_files(rows: Sequence[Row], column: int) -> bool:
    """A quick way to pass over most columns: those of fractions, and in a long table those of a few classes."""
    cells = {row[column] for row in rows[:: len(rows) // 1000 + 1]}
    fractions = sum(bool(re.fullmatch(r"\s*-?\d+[.,]\d+\s*", cell)) for cell in cells)
    return 2 * fractions < len(cells) and (len(rows) < 10_000 or len(cells) > 20)


def _outline(rows: Sequence[Row], column: int, first_hit: int) -> Outline:
    """The header is the row before those that name files, whether or not the files are there."""
    example = rows[first_hit][column].strip()
    first = first_hit
    for number in reversed(range(first_hit)):
        row = rows[number]
        if not "".join(row).strip():
            continue
        if not _is_spelt_like(row[column].strip(), example) or FILE_NAMES[0].fullmatch(row[column].strip()):
            above = rows[number - 1] if number else row
            if not re.search(r"\w", row[column]) and above[column].strip() and all(above[1:]):  # a row of units
                row = above
            header = [cell.strip() for cell in row] if _is_header(row, rows[first_hit]) else [""] * len(row)
            return Outline(header, first, column)
        first = number
    return Outline([""] * len(rows[0]), first, column)


def _is_header(row: Row, example: Row) -> bool:
    """It may be a title, or a comment with more words than there are columns."""
    words = sum(map(bool, row))
    values = sum(map(bool, example))
    is_title = bool(row[0]) and words == 1 and values > 1
    is_comment = row[0].startswith("#") and words > values + 1
    return not is_title and not is_comment


def _with_no_images(outline: Outline, rows: Sequence[Row], index: ImageIndex) -> Outline:
    """A row of totals at the end, or the header again where tables were pasted together."""
    column = outline.file_column
    words = {row[column].strip() for row in rows[-5:] if TOTAL.fullmatch(row[column].strip())}
    if any(row[column] == outline.header[column] for row in rows[outline.first_row :]):
        words.add(outline.header[column])
    return outline._replace(no_images=tuple(sorted({"", *(word for word in words if not index.named_like(word))})))


def _is_spelt_like(cell: str, example: str) -> bool:
    if has_image_suffix(cell) or has_image_suffix(example):
        return has_image_suffix(cell) or cell.isdigit()
    if example.isdigit():
        return cell.isdigit()
    if any(name.match(cell) for name in FILE_NAMES) and not re.search(r"\d", cell):
        return False
    return bool(cell) and (bool(re.search(r"\d", cell)) or not re.search(r"\d", example))


def _likeness(rows: Sequence[Row], outline: Outline, index: ImageIndex) -> tuple[bool, bool, int, int] | None:
    """The greater, the likelier the column is to name the files. None where it only happens to, as epochs may."""
    name = outline.header[outline.file_column]
    cells = {row[outline.file_column] for row in rows[outline.first_row :]}
    hits = [cell for cell in cells if index.named_like(cell)]
    hint = next((len(FILE_NAMES) - place for place, pattern in enumerate(FILE_NAMES) if pattern.match(name)), 0)
    has_suffixes = any(map(has_image_suffix, hits[:20]))
    has_letters = not all(cell.strip().isdigit() for cell in hits[:100])
    is_most = 2 * len(hits) >= min(len(cells), len(index.names))
    is_first_of_unnamed = not any(outline.header) and outline.file_column == 0
    if has_suffixes or (is_most and (has_letters or hint or is_first_of_unnamed)):
        return has_suffixes, has_letters, hint, len(hits)
    return None
