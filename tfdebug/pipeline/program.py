"""A pipeline as steps. Its text is both the code that is shown and the code that is run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.base import Order
from tfdebug.formats.code.splits import Splits
from tfdebug.pipeline.crashes import blamed, known_crashes
from tfdebug.pipeline.expressions import listed
from tfdebug.pipeline.graph import Graph
from tfdebug.pipeline.graph_source import definitions_for
from tfdebug.pipeline.reading.read_code import ReadCode, read_code, read_one_file
from tfdebug.pipeline.reading.reader import Reader
from tfdebug.pipeline.steps import Step
from tfdebug.results import Array
from tfdebug.runtime.code import indent, literal
from tfdebug.runtime.pool import CrashError

Rows = Sequence[int] | Array
IN_ORDER = Order()
T = TypeVar("T")


@dataclass(frozen=True)
class Program:
    """Python that needs only TensorFlow: `read()` gives the stored records, and each step then changes `dataset`."""

    reader: Reader
    steps: tuple[Step, ...]
    cautions: tuple[str, ...] = ()
    """Comments for the first lines, after the reader's own warnings."""
    beside_figures: bool = True
    """It is shown with figures of the whole dataset, so it says where it reads less than they count."""
    shuffle: int = 1
    """A buffer of stored records."""
    order: Order = IN_ORDER
    only_row: int | None = None
    after_reading: tuple[str, ...] = ()
    """Further statements for the first cell."""
    parameters: tuple[str, ...] = ()
    """Of `make_dataset`, after the split, as in `batch_size=32`."""

    def __post_init__(self) -> None:
        if unwritten := [step.name for step in self.steps if not step.lines]:
            raise ValueError(f"The step {unwritten[0]} has no code yet. `program_from` writes it.")

    @classmethod
    def of(cls, dataset: Dataset, names: Iterable[str] | None = None, **options: Any) -> "Program":
        """Read, parse, filter and decode the named features, or all. The options are those of `Reader`."""
        reader = Reader(dataset, names, **options)
        steps = [Step.calling(name, function) for name, function in reader.functions.items()]
        if reader.filter_lines:
            steps.insert(1 if "parse" in reader.functions else 0, Step.of("filter", *reader.filter_lines))
        return cls(reader, tuple(steps))

    @classmethod
    def of_record(cls, dataset: Dataset, row: int) -> "Program":
        """The program that yields this one record, whatever it lacks."""
        return replace(cls.of(dataset, filtered=False), only_row=row)

    def then(self, *steps: Step) -> "Program":
        return replace(self, steps=(*self.steps, *steps))

    def ordered(self, shuffle: int = 1, shuffle_files: bool = False, interleave: int = 1) -> "Program":
        """The same steps, on the stored records in another order."""
        return replace(self, shuffle=shuffle, order=Order(shuffle_files, interleave))

    @property
    def splits(self) -> Splits:
        return self._read.splits

    @cached_property
    def module(self) -> str:
        """The text of a .py file that defines `make_dataset`."""
        return self._text(self._source)

    @property
    def cells(self) -> list[str]:
        """The code of each. The first reads the source, and each later one is a step."""
        return [step.code for step in (self._source, *self.steps)]

    def cell_of(self, line: int) -> int:
        """The cell that a line of `module` is in, counting lines from 1. What no step owns belongs to the first."""
        cells = [cell for cell, _ in self._lines(self._source)]
        return cells[line - 1] if 0 < line <= len(cells) else 0

    @property
    def notebook(self) -> str:
        """The text of an .ipynb file."""
        choice = [f"split = {literal(self.splits.default)}"] if self.splits.names else []
        setup = "\n\n\n".join([*self._preamble, *choice])
        peeking = [f"{cell}\nprint(dataset.element_spec)" for cell in self.cells]
        return notebook_text([setup, *peeking, "next(iter(dataset))"])

    def run(self, rows: Rows | None = None, split: str | None = None) -> Any:
        """The tf.data.Dataset that `module` makes: of a whole split, or of these rows in this order.

        For rows, the statements that open and order the stored records are swapped for them. Nothing else differs.
        """
        return self._graph(rows, split).build()

    def ask(self, question: Callable[[Any], T], rows: Rows | None = None, split: str | None = None) -> T:
        """What `question` makes of `run(rows, split)`, isolated as `runtime.pool` says. Raises `GraphError`."""
        chosen = [] if rows is None else [int(row) for row in rows]
        known = known_crashes(self.reader)
        if culprits := known.keys() & chosen:
            raise known[min(culprits)].with_traceback(None)
        try:
            return self._graph(rows, split).ask(question)
        except CrashError as crash:
            raise blamed(crash, self.reader, chosen) from None

    def _graph(self, rows: Rows | None, split: str | None) -> Graph:
        split = split if self.splits.names else None
        if rows is None:
            return Graph(self.module, split, None)
        text = self._text(replace(self._source, lines=("dataset = chosen_records", *self.after_reading)))
        return Graph(text, split or (self._split_of(rows) if self.splits.names else None), self.reader.stored(rows))

    def by_split(self, rows: Array) -> list[Array]:
        """The rows in groups to run one by one. They stay together unless the filters differ between splits."""
        splits = self.reader.dataset.splits
        if splits is None or not any(requirement.unlabelled for requirement in self.reader.requirements):
            return [rows]
        return [rows[splits.codes[rows] == code] for code in np.unique(splits.codes[rows])]

    def kept(self, rows: Array) -> Array:
        """Those of the rows that the filters for a missing image or label let through in `run(rows)`."""
        split = self._split_of(rows)
        for requirement in self.reader.requirements:
            if requirement.lacking and split not in requirement.unlabelled:
                rows = rows[requirement.is_there[rows]]
        return rows

    def _split_of(self, rows: Rows) -> str | None:
        """The split to run them as. Where they mix splits, one without labels decides, so that none of it is lost."""
        splits = self.reader.dataset.splits
        if splits is None:
            return None
        names = [splits.names[code] for code in np.unique(splits.codes[np.asarray(rows, np.int64)])]
        unlabelled = {name for requirement in self.reader.requirements for name in requirement.unlabelled}
        return max(names, key=lambda name: name in unlabelled, default=None)

    @cached_property
    def _read(self) -> ReadCode:
        dataset = self.reader.dataset
        if self.only_row is None:
            return read_code(dataset, self.order)
        return read_one_file(dataset.source, dataset.source.files[dataset.table.file_of(self.only_row)])

    @cached_property
    def _source(self) -> Step:
        """The step that gives the stored records, in their order."""
        opening = f"dataset = {self._read.call}"
        if self.only_row is not None:
            table = self.reader.dataset.table
            opening += f".skip({self.only_row - table.first_rows[table.file_of(self.only_row)]}).take(1)"
        shuffling = [f"dataset = dataset.shuffle({self.shuffle})"] if self.shuffle > 1 else []
        lines = [*self._remarks(), opening, *shuffling]
        if self.order.for_training:
            choosing = ["if shuffle is None:", f"    shuffle = {self.splits.is_training}"] if self.splits.others else []
            lines = [*choosing, opening, *(["if shuffle:", *indent(shuffling)] if shuffling else [])]
        return Step("read", lines=(*lines, *self.after_reading), function=self._read.function)

    def _remarks(self) -> Iterator[str]:
        if self.splits.others and self.beside_figures:
            yield "# This reads one split. The figures that tfdebug shows with it cover all the splits."
        elif others := listed(self.splits.others):
            yield f"# The split is {literal(self.splits.default)} by default. Not read here: {others}."
        if self.beside_figures and any(requirement.lacking for requirement in self.reader.requirements):
            yield "# The figures that tfdebug shows were counted before the filter below."

    @cached_property
    def _preamble(self) -> list[str]:
        """The warnings, imports and constants; then each graph function that a step calls."""
        warnings = "".join(f"# {line}\n" for line in [*self.reader.warnings, *self.cautions])
        return [warnings + self._read.preamble, *definitions_for("\n".join(step.code for step in self.steps))]

    def _text(self, source: Step) -> str:
        return "".join(f"{line}\n" for _, line in self._lines(source))

    def _lines(self, source: Step) -> Iterator[tuple[int, str]]:
        """Each line of the module, with its cell."""
        steps = list(enumerate([source, *self.steps]))
        blocks = [(0, block) for block in self._preamble]
        blocks += [(cell, step.function) for cell, step in steps if step.function]
        for cell, block in blocks:
            yield from ((cell, line) for line in [*block.split("\n"), "", ""])
        shuffle = "shuffle=None" if self.splits.others else "shuffle=True"
        parameters = [self.splits.parameter, *self.parameters, shuffle if self.order.for_training else ""]
        yield 0, f"def make_dataset({', '.join(filter(None, parameters))}):"
        for cell, step in steps:
            gap = [""] if step.lines[0].startswith("def ") else []
            yield from ((cell, line) for line in indent([*gap, *step.lines]))
        yield len(self.steps), "    return dataset"


def notebook_text(cells: Iterable[Any]) -> str:
    """The text of an .ipynb file that holds these cells: each is code, or an nbformat cell."""
    import nbformat

    v4: Any = nbformat.v4
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return str(v4.writes(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})))
