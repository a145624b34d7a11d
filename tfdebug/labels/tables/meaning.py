"""What each column of a table holds: the label, a box, the split, or something else about the image."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tfdebug.formats import names
from tfdebug.labels.tables.cells import integers_in, is_ticked, texts_in
from tfdebug.labels.tables.dialect import Row
from tfdebug.labels.tables.fields import Cell, Field, Numbers, Ticks
from tfdebug.labels.tables.rows import has_image_suffix

LABEL_NAMES = (
    r"(labels?|class(es)?|categor(y|ies)|targets?|tags?)( ?(names?|text|ids?|idx|index))?",
    r"(?!num |n ).* (labels?|class(es)?|category|target)( (names?|ids?))?",
    r"species|breed|diagnosis|dx|disease|emotion|genres?|attribute ids|level|grade|.*class name",
)
"""In order of preference."""
QUANTITY = names.any_word(
    "age|count|num|number|score|price|year|weight|size|width|height|depth|area|angle|time|date|index|unnamed|fold|kfold"
    "|x|y|z"
)
NO_CLASS = names.any_word("patient|subject|scene|study|url|path|caption|text|description|comments?|notes?|source|split")
SHAPES = names.any_word("encoded ?pixels|rle|segmentation|polygons?|region shape attributes")
ABOUT_PERSON = names.any_word("sex|gender|male|female")
SPLIT_NAMES = re.compile(r"(data ?)?(split|set|subset)|partition|usage|phase|stage|mode")
PLURAL = re.compile(r"(labels|classes|categories|tags|genres|ids)$")
FEW = 20
"""So many different values may be classes in a table of any length."""


@dataclass(eq=False)
class TableColumn:
    place: int
    name: str
    rows: Sequence[Row]
    decimal: str

    @cached_property
    def words(self) -> str:
        return " ".join(re.findall(r"[^\W_]+", names.words_of(self.name).lower()))

    @cached_property
    def cells(self) -> set[str]:
        """Each once, without those that stand for no value."""
        return {cell for cell in {row[self.place] for row in self.rows} if texts_in(cell)}

    @cached_property
    def texts(self) -> set[str]:
        return set(map(str.strip, self.cells))

    def holds(self, pattern: str) -> bool:
        return bool(self.texts) and all(map(re.compile(pattern, re.IGNORECASE).fullmatch, self.texts))

    @cached_property
    def is_whole(self) -> bool:
        """Leading zeros and great length mark an id."""
        return self.holds(r"[-+]?(0|[1-9]\d{0,17})(\.0*)?")

    @cached_property
    def is_number(self) -> bool:
        number = rf"[-+]?((0|[1-9]\d{{0,17}})([.{self.decimal}]\d*)?|\.\d+)(e[-+]?\d+)?|-?inf"
        return self.is_whole or self.holds(number)

    @property
    def stray_text(self) -> str:
        """One of a few texts among numbers, for which the whole column is read as text."""
        texts = {cell for cell in self.cells if not re.fullmatch(r"[-+\d.,eE\s]+|-?inf", cell)}
        count = sum(row[self.place] in texts for row in self.rows) if texts < self.cells else 0
        return min(texts) if 0 < count <= max(1, len(self.rows) // 20) < len(self.rows) // 2 else ""

    @property
    def is_paths(self) -> bool:
        return bool(self.cells) and all(map(has_image_suffix, self.cells))

    @property
    def is_ticks(self) -> bool:
        return self.holds(r"(0|-?1)([.,]0*)?(e.?0+)?|true|false|yes|no|x")

    @property
    def may_be_classes(self) -> bool:
        is_few = len(self.texts) <= max(FEW, len(self.rows) / 2) or bool(self.separator)
        is_other = NO_CLASS.search(self.words) or QUANTITY.search(self.words) or SPLIT_NAMES.fullmatch(self.words)
        is_fraction = self.is_number and not self.is_whole
        return is_few and not is_other and not is_fraction and not re.search(r"\bid$", self.words)

    @property
    def label_rank(self) -> int:
        return next((rank for rank, name in enumerate(LABEL_NAMES) if re.fullmatch(name, self.words)), len(LABEL_NAMES))

    @property
    def is_named_as_label(self) -> bool:
        return self.label_rank < len(LABEL_NAMES)

    @cached_property
    def separator(self) -> str:
        """What parts several labels in a cell. A space or a comma may as well lie within one name."""
        if self.is_number or not self.texts:
            return ""
        if self.holds(r"\[.*\]"):
            return ","
        return next(filter(self._is_parted_by, "|;, "), "")

    def _is_parted_by(self, separator: str) -> bool:
        """The parts of cells are classes where they recur, and the more so where they also stand alone."""
        parts = [texts_in(text, separator) for text in self.texts]
        if all(len(own) < 2 for own in parts):
            return False
        uses = Counter(part for own in parts for part in own)
        if separator == "|" or all(map(str.isdigit, uses)):
            return True
        recurring = {part for part in uses if uses[part] > 1}
        if separator == " " and not PLURAL.search(self.words):
            return 2 * len(recurring & self.texts) > len(uses)
        return 2 * len(recurring) >= len(uses) or self.words == "tags"

    @property
    def field(self) -> Field:
        """As one value."""
        if self.is_whole:
            return Cell(self.place, integers_in)
        return Numbers((self.place,), self.decimal) if self.is_number else Cell(self.place, texts_in)

    @property
    def label_field(self) -> Field:
        if self.separator and self.holds(r"[\d\s,;|\[\]]*"):
            return Cell(self.place, integers_in)
        if self.separator:
            return Cell(self.place, texts_in, (self.separator,))
        if not self.is_number and len(self.texts) < len(self.cells):  # "cat " beside "cat" is a finding
            return Cell(self.place, texts_in, ("", True))
        return self.field


def ticks_of(columns: Sequence[TableColumn]) -> Ticks:
    return Ticks(tuple(column.place for column in columns), tuple(column.name for column in columns))


def find_label(columns: Sequence[TableColumn]) -> tuple[list[TableColumn], bool]:
    """The column of the label, or a column for each class. Where that is not sure, the candidates and False."""
    ticks = [column for column in columns if column.is_ticks and column.name and not NO_CLASS.search(column.words)]
    if [column.words for column in columns] == ["y"]:
        return list(columns), True
    rank = min((column.label_rank for column in columns), default=0)
    named = [column for column in columns if column.is_named_as_label and column.label_rank == rank]
    if len(ticks) > 1 and (not named or (rank and all(column in ticks for column in named))):
        return ticks, True
    candidates = named or [column for column in columns if column.may_be_classes]
    if columns[1:] and not named and all(ABOUT_PERSON.search(column.words) for column in candidates):
        return [], True
    if len(candidates) > 1 and not _say_the_same(candidates):
        return candidates, False
    return sorted(candidates, key=lambda column: column.is_number)[:1], True  # a name says more than a number


def _say_the_same(columns: Sequence[TableColumn]) -> bool:
    """As a class's number and its name do."""
    combinations = {tuple(row[column.place] for column in columns) for row in columns[0].rows}
    return all(len(set(cells)) == len(combinations) for cells in zip(*combinations, strict=True))


def find_split(columns: Sequence[TableColumn]) -> Iterator[tuple[TableColumn, Mapping[str, str]]]:
    """A column of splits, and the split that each of its texts stands for."""
    for column in columns:
        if column.words in ("is valid", "is val", "is test", "is train", "is training") and column.is_ticks:
            ticked = column.words.removeprefix("is ")
            other = "test" if ticked.startswith("train") else "train"
            yield column, {text: ticked if is_ticked(text) else other for text in sorted(column.texts)}
        elif 0 < len(column.texts) <= FEW and column.label_rank:
            is_named = SPLIT_NAMES.fullmatch(column.words) and any(map(names.split_in, column.texts))
            if is_named or (len(column.texts) > 1 and all(map(names.SPLIT.fullmatch, column.texts))):
                yield column, splits_of(column)


def splits_of(column: TableColumn) -> dict[str, str]:
    return {text: names.split_in(text) or text for text in sorted(column.texts)}
