"""A CSV or TSV file with a row for each image, or for each of its boxes or labels."""

import csv
import inspect
import io
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tfdebug import storage
from tfdebug.errors import ReadError
from tfdebug.formats import beside as siblings
from tfdebug.formats import names
from tfdebug.formats.base import Target
from tfdebug.labels.joining.matching import UnmatchedError, name_from
from tfdebug.labels.layout import (
    BOX_LABEL,
    BOXES,
    LABEL,
    Annotations,
    Beside,
    Code,
    Column,
    LabelSet,
    Problem,
    Relabels,
)
from tfdebug.labels.tables import cells
from tfdebug.labels.tables.boxes import box_role
from tfdebug.labels.tables.code import table_function
from tfdebug.labels.tables.dialect import Row, dialect_of
from tfdebug.labels.tables.editing import new_cells, places_of, with_cells
from tfdebug.labels.tables.fields import Ticks
from tfdebug.labels.tables.plan import Plan, plan_for
from tfdebug.labels.tables.rows import outline_of
from tfdebug.results import Array
from tfdebug.runtime.code import literal
from tfdebug.storage import Entry
from tfdebug.text import counted

NO_LABELS = names.any_word("submissions?|predictions?|preds")
COORDINATE = re.compile(r"(?i)(point|landmark|joint|kp|eye|nose|mouth|cent(er|re)).*[_ ][xy]$")
FEW_TEXT_FILES = 12
"""More are a file for each image. Then only those with the name of a list are tried."""
LIST_NAME = re.compile(rf"(?i)({names.SPLIT_WORDS}|labels)(_annotations|_labels|_list)?\.txt")
HEAD_BYTES = 32 << 20
"""A table is read whole only if it names an image by then."""


@dataclass(frozen=True)
class LabelTable(LabelSet):
    entry: Entry
    plan: Plan | ReadError = field(compare=False)
    relabels: Relabels | None = field(default=None, compare=False, repr=False)

    @classmethod
    def find(cls, beside: Beside) -> Iterator[Self]:
        texts = [entry for entry in beside.ending(".txt") if not siblings.DOCUMENT.match(names.name_of(entry.path))]
        if len(texts) > FEW_TEXT_FILES:
            lists = (entry for entry in texts if LIST_NAME.fullmatch(names.name_of(entry.path)))
            texts = sorted({*lists, *(entry for entry in texts if entry.path in beside.chosen)})
        for entry in [*beside.ending(".csv", ".tsv"), *texts]:
            try:
                yield cls(entry.path, (entry.path,), entry, _plan(entry, beside))
            except (UnmatchedError, csv.Error) as error:
                if entry not in texts or entry.path in beside.chosen:
                    yield cls(entry.path, (entry.path,), entry, UnmatchedError(str(error)))

    @property
    def preference(self) -> int:
        return 1 if self._plan.box else 0

    @property
    def table_columns(self) -> Sequence[str]:
        return [name or str(place + 1) for place, name in enumerate(self._plan.outline.header)]

    @property
    def _plan(self) -> Plan:
        if isinstance(self.plan, ReadError):
            raise self.plan
        return self.plan

    def read(self) -> Annotations:
        plan = self._plan
        every = plan.dialect.rows(self._bytes())
        rows = plan.body(every)
        images, entries = _entries(plan, rows)
        firsts = [rows[row] for row in np.unique(entries, return_index=True)[1].tolist()]
        problems = []
        blank = (row for row in every[plan.outline.first_row : -1] if not row[plan.outline.file_column].strip())
        if nameless := sum(bool("".join(row).strip()) for row in blank):  # a last one has the totals
            problems.append(Problem(self.path, f"{counted(nameless, 'row names', 'rows name')} no image"))
        columns: dict[str, Column] = {}
        if plan.box:
            columns, broken = _objects(plan, rows, entries)
            if len(broken):
                rows_have = counted(len(broken), "row has", "rows have")
                first = images[entries[broken[0]]]
                problems.append(Problem(self.path, f"{rows_have} only part of a box, the first for {first}"))
        elif plan.label:
            values, counts = plan.label.read(rows)
            owners = np.repeat(entries, counts)
            is_single = np.bincount(owners).max(initial=0) <= 1 and (counts.all() or not isinstance(plan.label, Ticks))
            columns[LABEL] = Column(values, owners, "label", is_single=bool(is_single))
        for name, own in plan.others.items():
            values, counts = own.read(firsts)
            role = "" if COORDINATE.search(name) and values.dtype != object else "none"  # it may be a keypoint's
            columns[name] = Column(values, np.flatnonzero(counts), role, is_single=True)
        splits = None
        if plan.split_column is not None:
            splits = [plan.splits.get(row[plan.split_column].strip(), "") for row in firsts]
        return Annotations(images, columns, splits, problems, plan.unread, is_label_guessed=plan.is_label_guessed)

    def gives(self, feature: str) -> bool:
        return bool(places_of(self._plan, feature))

    def relabelled(self, relabels: Relabels) -> Self:
        return replace(self, relabels=relabels)

    def write(self, keep: Array, target: Target) -> None:
        """Every line that stays is as it was, but for the cells of `relabels`."""
        plan = self._plan
        data = self._bytes()
        text = data.decode(plan.dialect.encoding)
        lines = io.StringIO(text, newline="").readlines()
        reader = plan.dialect.reader(text)
        ends = [0, *(reader.line_num for _ in reader)]
        rows = plan.dialect.rows(data)
        is_body = [number >= plan.outline.first_row and plan.names_image(row) for number, row in enumerate(rows)]
        is_kept = np.ones(len(rows), bool)
        body = plan.body(rows)
        _, entries = _entries(plan, body)
        is_kept[is_body] = keep[entries]
        texts = ["".join(lines[start:stop]) for start, stop in itertools.pairwise(ends)]
        changed = new_cells(plan, body, entries.tolist(), self.relabels) if self.relabels else []
        for row, own in zip(np.flatnonzero(is_body).tolist(), changed, strict=False):
            texts[row] = with_cells(texts[row], own, plan.dialect) if own else texts[row]
        kept = "".join(itertools.compress(texts, is_kept))
        storage.write_new(target(self.path), [kept.encode(plan.dialect.encoding)])

    def code(self, root: str) -> Code:
        function = table_function(self._plan)
        helpers = [own for name, own in vars(cells).items() if inspect.isfunction(own) and f"{name}(" in function]
        text = "\n\n".join([*map(inspect.getsource, helpers), function])
        return Code(
            ("import csv", "import io", "import re"), text, f"read_table({literal(name_from(root, self.path))})"
        )

    def _bytes(self) -> bytes:
        storage.check_unchanged(self.path, self.entry.stamp)
        return storage.read(self.path, 0, self.entry.size)


def _plan(entry: Entry, beside: Beside) -> Plan:
    name = name_from(beside.root, entry.path)
    file_name = os.path.basename(name)
    if entry.path not in beside.chosen and (NO_LABELS.search(file_name) or not entry.size):
        raise UnmatchedError(f'It seems to hold no labels. To read it all the same, add --labels "{name}".')
    data = storage.read(entry.path, 0, min(entry.size, HEAD_BYTES))
    if entry.size > HEAD_BYTES:
        head = data[: data.rfind(b"\n") & ~1]
        dialect = dialect_of(head)
        outline_of(dialect.rows(head), beside.index, beside.columns.get("file"))
        data = storage.read(entry.path, 0, entry.size)
    dialect = dialect_of(data)
    return plan_for(dialect.rows(data), dialect, beside.index, beside.columns, name)


def _entries(plan: Plan, rows: Sequence[Row]) -> tuple[list[str], Array]:
    """Each entry's image, and each row's entry."""
    images = plan.images(rows)
    if not plan.is_grouped:
        return images, np.arange(len(rows))
    numbers = {image: number for number, image in enumerate(dict.fromkeys(images))}
    return list(numbers), np.array(list(map(numbers.__getitem__, images)), np.int64)


def _objects(plan: Plan, rows: Sequence[Row], entries: Array) -> tuple[dict[str, Column], Array]:
    """The columns, and the rows that are left out for having part of a box, or a box with no class."""
    assert plan.box
    numbers, counts = plan.box.read(rows)
    is_whole = counts % 4 == 0
    if plan.label:
        labels, label_counts = plan.label.read(rows)
        is_whole &= label_counts > 0
    box_counts = counts[is_whole] // 4
    owners = np.repeat(entries[is_whole], box_counts)
    columns = {}
    if plan.label:
        first_labels = labels[(label_counts.cumsum() - label_counts)[is_whole]]
        columns[BOX_LABEL] = Column(np.repeat(first_labels, box_counts), owners, "label")
    boxes = numbers[np.repeat(is_whole, counts)].reshape(-1, 4)
    columns[BOXES] = Column(boxes, owners, box_role(boxes, plan.box_layout))
    return columns, np.flatnonzero(~is_whole & (counts > 0))
