"""How a table is read: worked out once, and followed alike by tfdebug and by the code that it writes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tfdebug.errors import TfdebugError
from tfdebug.labels.joining.matching import ImageIndex, image_key
from tfdebug.labels.layout import LABEL, MASK
from tfdebug.labels.tables import meaning
from tfdebug.labels.tables.boxes import box_field, find_box
from tfdebug.labels.tables.dialect import Dialect, Row
from tfdebug.labels.tables.fields import Field, Numbers
from tfdebug.labels.tables.meaning import TableColumn
from tfdebug.labels.tables.rows import Outline, column_named, outline_of
from tfdebug.text import listed

ROLES = ("file", "label", "box", "split")
MOST_FEATURES = 200
SEVERAL_LABELS = 0.2
"""With this share of the images in several rows of different labels, that is how the table gives several labels."""
Columns = list[TableColumn]


@dataclass
class Plan:
    name: str
    dialect: Dialect
    outline: Outline
    folder_column: int | None = None
    """It tells images of one name apart."""
    label: Field | None = None
    is_label_guessed: bool = False
    box: Numbers | None = None
    box_layout: str = ""
    split_column: int | None = None
    splits: Mapping[str, str] = field(default_factory=dict)
    others: dict[str, Field] = field(default_factory=dict)
    """By the feature's name."""
    is_grouped: bool = False
    """An image has a row for each box or label."""
    unread: list[tuple[str, str]] = field(default_factory=list)

    def leave(self, what: str, why: str) -> None:
        self.unread.append((f"{what} {self.name}", why))

    def body(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows[self.outline.first_row :] if self.names_image(row)]

    def names_image(self, row: Row) -> bool:
        return row[self.outline.file_column].strip() not in self.outline.no_images

    def images(self, rows: Sequence[Row]) -> list[str]:
        names = [row[self.outline.file_column].strip() for row in rows]
        if (folder := self.folder_column) is None:
            return names
        return [f"{row[folder].strip()}/{name}" for row, name in zip(rows, names, strict=True)]


def plan_for(rows: Sequence[Row], dialect: Dialect, index: ImageIndex, chosen: Mapping[str, str], name: str) -> Plan:
    """Each role takes its columns out of those that are free, the user's choices first."""
    if unknown := [role for role in chosen if role not in ROLES]:
        raise TfdebugError(f"A column is chosen for one of {', '.join(ROLES)}, and not for {unknown[0]!r}.")
    plan = Plan(name, dialect, outline_of(rows, index, chosen.get("file")))
    header, _, file_column, _ = plan.outline
    body = plan.body(rows)
    decimal = "." if dialect.delimiter == "," else ","
    every = [TableColumn(place, title, body, decimal) for place, title in enumerate(header)]
    # A column with no name under a header is the index that pandas writes.
    free = [column for column in every if column.place != file_column and (column.name or not any(header))]
    free = [column for column in free if (column.cells or column.label_rank == 0) and not column.is_paths]
    plan.folder_column = _folder_column(free, body, file_column, index)
    label, box, split = (_chosen(chosen.get(role, ""), every) for role in ("label", "box", "split"))
    free = _without(free, [*label, *box, *split])
    free = _without(free, _take_split(plan, split, free))
    free = _without(free, _take_box(plan, box, free))
    label = _take_label(plan, label, free)
    images = plan.images(body)
    plan.is_grouped = bool(plan.box) or (len(label) == 1 and _has_a_row_a_label(images, label[0]))
    _take_others(plan, _without(free, label), images)
    return plan


def _without(columns: Columns, taken: Columns) -> Columns:
    return [column for column in columns if column not in taken]


def _chosen(text: str, every: Columns) -> Columns:
    """Raises `UnmatchedError`, since the choice may be meant for another table."""
    header = [column.name for column in every]
    return [every[column_named(name, header)] for name in ([text] if text in header else text.split(",")) if name]


def _take_split(plan: Plan, chosen: Columns, free: Columns) -> Columns:
    found = (chosen[0], meaning.splits_of(chosen[0])) if chosen else next(meaning.find_split(free), None)
    if found is None:
        return []
    column, plan.splits = found
    plan.split_column = column.place
    return [column]


def _take_box(plan: Plan, chosen: Columns, free: Columns) -> Columns:
    """With the columns of other shapes, which are not read."""
    if len(chosen) not in (0, 1, 4):
        raise TfdebugError(f"A box is in one column or in four, not in {len(chosen)}.")
    found, plan.box_layout = find_box(chosen or free, any(plan.outline.header))
    if box := found or chosen:
        plan.box = box_field(box)
    shapes = [column for column in free if meaning.SHAPES.search(column.words)]
    for column in shapes:
        plan.leave(f"the column {column.name} of", "tfdebug reads no masks or polygons from a table.")
    return [*box, *shapes]


def _take_label(plan: Plan, chosen: Columns, free: Columns) -> Columns:
    label, is_sure = (chosen, True) if chosen else meaning.find_label(free)
    if not is_sure:
        columns = listed([repr(column.name or str(column.place + 1)) for column in label], 6)
        plan.leave("the labels in", f"{columns} may each be the label. Choose with --column label=NAME.")
        return []
    plan.is_label_guessed = not chosen and not any(column.is_named_as_label for column in label)
    if len(label) == 1:
        plan.label = label[0].label_field
    elif label:
        plan.label = meaning.ticks_of(label)
        if any({"0", "-1"} <= {text.partition(".")[0] for text in column.texts} for column in label):
            plan.leave("the values of -1 in", "They count as 0, though they may mean that it is not known.")
    return label


def _take_others(plan: Plan, columns: Columns, images: Sequence[str]) -> None:
    for column in columns[:MOST_FEATURES]:
        if not plan.is_grouped or _is_one_an_image(images, column):
            plan.others.setdefault(_feature_name(column, bool(plan.box)), column.field)
        if column.stray_text and not meaning.NO_CLASS.search(column.words):
            why = f"It holds {column.stray_text!r} among numbers, and so is read as text."
            plan.leave(f"the column {column.name} of", why)
    if len(columns) > MOST_FEATURES:
        plan.leave(f"{len(columns) - MOST_FEATURES:,} columns of", f"The first {MOST_FEATURES} are read.")


def _folder_column(columns: Sequence[TableColumn], rows: Sequence[Row], file: int, index: ImageIndex) -> int | None:
    repeated = [row for row in rows[:: len(rows) // 50 + 1] if len(index.named_like(row[file])) > 1]

    def tells_apart(row: Row, column: int) -> bool:
        key = image_key(f"{row[column].strip()}/{row[file].strip()}", 2)
        return any(image_key(index.names[image], 2) == key for image in index.named_like(row[file]))

    return next((c.place for c in columns if repeated and all(tells_apart(row, c.place) for row in repeated)), None)


def _has_a_row_a_label(images: Sequence[str], label: TableColumn) -> bool:
    distinct = len(set(images))
    pairs = set(zip(images, (row[label.place] for row in label.rows), strict=True))
    is_fraction = label.is_number and not label.is_whole
    return not is_fraction and len(pairs) - distinct >= max(3, SEVERAL_LABELS * distinct)


def _is_one_an_image(images: Sequence[str], column: TableColumn) -> bool:
    return len(set(zip(images, (row[column.place] for row in column.rows), strict=True))) == len(set(images))


def _feature_name(column: TableColumn, has_boxes: bool) -> str:
    """Beside boxes, a `width` is the image's. Elsewhere it may be that of anything in it."""
    size = re.fullmatch(r"(image |img )?(width|height)", column.words)
    if size and column.is_whole and (size[1] or has_boxes):
        return f"image/{size[2]}"
    name = column.name or f"column {column.place + 1}"
    return f"table/{name}" if name in ("image", "split", LABEL, MASK) else name
