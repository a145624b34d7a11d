"""A list of steps as Python that runs without tfdebug: a module, or a Jupyter notebook."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tfdebug import limits
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.pipeline.code import indent
from tfdebug.pipeline.graph_source import definitions_for
from tfdebug.pipeline.read_code import read_code
from tfdebug.pipeline.reader import Reader
from tfdebug.pipeline.steps import Step
from tfdebug.pipeline.steps.kind import Extent
from tfdebug.pipeline.steps.reading import RAW_TYPES
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.reading import Reading
from tfdebug.text import size_text

VALUE_BYTES, MOST_CHANNELS = 4, 4
PEEK = "print(dataset.element_spec)"


@dataclass(frozen=True)
class Program:
    preamble: list[str]
    """Imports, then the functions that cells call."""
    cells: list[list[str]]
    """The lines of each. The first reads the source, and each later one is a step."""

    @property
    def module(self) -> str:
        body = [line for cell in self.cells for line in [*cell, ""]]
        return "\n\n\n".join([*self.preamble, "\n".join(["def make_dataset():", *indent([*body, "return dataset\n"])])])

    def cell_of(self, line: int) -> int:
        """The cell that a line of `module` is in."""
        end = sum(block.count("\n") + 3 for block in self.preamble) + 1
        for number, cell in enumerate(self.cells):
            if line <= (end := end + len(cell) + 1):
                return number
        return len(self.cells) - 1

    @property
    def notebook(self) -> str:
        """The content of an .ipynb file."""
        import nbformat

        v4: Any = nbformat.v4
        sources = ["\n\n\n".join(self.preamble), *("\n".join([*cell, PEEK]) for cell in self.cells)]
        cells = [v4.new_code_cell(source) for source in [*sources, "next(iter(dataset))"]]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        return str(v4.writes(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})))


def default_steps(dataset: Dataset) -> list[Step]:
    """Parse, decode, resize or reshape, and batch, where the source calls for each."""
    main = dataset.feature(_main(dataset))
    shape, reading = main.static_shape, main.reading
    steps = [Step(name) for name in Reader(dataset, _features(dataset, [])).functions]
    is_plain_raw = reading == Reading("raw", reading.dtype, shape, reading.shape_from) and reading.dtype in RAW_TYPES
    if is_plain_raw and shape and None not in shape:
        steps[-1:] = [Step("decode", {"way": reading.dtype}), Step("reshape", {"shape": str(list(shape))})]
    elif len(shape) == 3 and main.role == "image":
        return [*steps, Step("resize", {"size": "128, 128"}), Step("batch")]
    return [*steps, Step("ragged_batch" if None in shape else "batch")]


def program(dataset: Dataset, steps: Sequence[Step]) -> Program:
    """Raises where a step's parameters are wrong, or where one element could outgrow memory."""
    values = [step.values(_main(dataset)) for step in steps]
    everything = any(given.get("every_feature") for given in values)
    named = [
        given[p.name] for s, given in zip(steps, values, strict=True) for p in s.kind.parameters if p.type == "feature"
    ]
    reader = Reader(dataset, None if everything else _features(dataset, named))
    _check_size(reader, steps, values)
    imports, read = dataset.remember("notebook read code", lambda: read_code(dataset))
    cells = [step.kind.code(reader, **given) for step, given in zip(steps, values, strict=True)]
    definitions = definitions_for("\n".join(line for cell in cells for line in cell))
    first = [*read.splitlines(), "", "dataset = read()"]
    return Program([imports, *definitions], [first, *cells])


def _main(dataset: Dataset) -> str:
    if not dataset.main_feature:
        raise TfdebugError(f"{dataset.source.names[0]} has no features to build a pipeline on.")
    return dataset.main_feature.name


def _features(dataset: Dataset, named: list[str]) -> list[str]:
    labels = [feature.name for feature in dataset.with_role("label") if not feature.static_shape]
    return list(dict.fromkeys([*(named or [_main(dataset)]), *labels[:1]]))


def _check_size(reader: Reader, steps: Sequence[Step], values: list[dict[str, Any]]) -> None:
    dataset = reader.dataset
    extents: dict[str, Extent] = {
        feature.name: tuple(dataset.shapes(feature.name).max(axis=0, initial=1).tolist()) for feature in reader.features
    }
    if any(math.prod(extent) > MOST_CHANNELS * limits.IMAGE_PIXELS for extent in extents.values()):
        raise LimitError(f"A record may decode to more than the limit of {limits.IMAGE_PIXELS:,} pixels an image.")
    for step, given in zip(steps, values, strict=True):
        before = sum(map(math.prod, extents.values()))
        changed = [given["feature"]] if "feature" in given else list(extents)
        extents |= {name: step.kind.extent(extents[name], given) for name in changed}
        size = VALUE_BYTES * sum(map(math.prod, extents.values()))
        if size > max(limits.BYTES_DRAWN, VALUE_BYTES * before):
            raise LimitError(
                f"After {step.name}, one element could take {size_text(size)}. "
                f"The limit is {size_text(limits.BYTES_DRAWN)}: use smaller sizes, or resize first."
            )
        if step.kind.splits:
            extents |= {name: extents[name][1:] for name in changed}
