"""The epoch as a strip of batches. Where they are many, neighbours share a cell, which leads to the worst of them."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tfdebug.render.blocks import Diagram, Link
from tfdebug.results import Array
from tfdebug.text import counted
from tfdebug.tools.batches.epoch import Epoch
from tfdebug.tools.batches.shuffling import split_rows
from tfdebug.tools.batches.steps import Batching

MOST_CELLS = 120


@dataclass(frozen=True)
class Cell:
    batches: range
    failing: float
    """The share of them that fail."""
    padding: float
    fullness: float
    """Their mean size, as a share of the largest batch."""
    link: Link


@dataclass(frozen=True)
class EpochStrip(Diagram):
    template = "epoch.html"

    epoch: Epoch
    plan: Batching
    chosen: int
    query: Mapping[str, str] = field(default_factory=dict)
    """The page's settings, which the links keep."""

    @cached_property
    def batches(self) -> int:
        return len(self.epoch.cut(self.plan).sizes)

    @property
    def batches_a_cell(self) -> int:
        return math.ceil(self.batches / MOST_CELLS)

    @cached_property
    def splits(self) -> dict[str, list[Cell]]:
        """No cell spans two."""
        fails, padding = self.epoch.each_batch(self.plan)
        ends = itertools.pairwise([0, *itertools.accumulate(self.epoch.cut(self.plan).batches_a_split)])
        return {
            name: list(self._cells(range(first, end), fails, padding))
            for name, (first, end) in zip(split_rows(self.epoch.dataset), ends, strict=True)
            if end > first
        }

    def _cells(self, batches: range, fails: Array, padding: Array) -> Iterator[Cell]:
        sizes = self.epoch.cut(self.plan).sizes
        largest = int(sizes.max())
        for start in batches[:: self.batches_a_cell]:
            own = slice(start, min(start + self.batches_a_cell, batches.stop))
            failing = int(fails[own].sum())
            worst = start + int((fails if failing else padding)[own].argmax())
            state = "fails" if failing else f"{counted(int(sizes[worst]), 'record')}, {padding[worst]:.0%} padding"
            words = f"Batch {worst:,}: {state}"
            if own.stop - start > 1:
                words += f". It is the worst of batches {start:,} to {own.stop - 1:,}, of which {failing:,} fail."
            yield Cell(
                batches=range(start, own.stop),
                failing=float(fails[own].mean()),
                padding=float(padding[own].mean()),
                fullness=float(sizes[own].mean()) / largest,
                link=Link(words, "Batches", {**self.query, "batch": worst}),
            )
