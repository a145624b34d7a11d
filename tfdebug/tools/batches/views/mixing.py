"""How well an order mixes the classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfdebug.render.blocks import Block, Diagram, Text, Verdict
from tfdebug.render.result import claim
from tfdebug.results import Array
from tfdebug.text import counted, size_text
from tfdebug.tools.batches.shuffling import Mixing, composition, split_rows

INK = (66, 133, 214)


@dataclass(frozen=True)
class ClassMap(Diagram):
    """A row for each class, and the epoch across. Class-sorted records appear as a staircase."""

    template = "class_map.html"

    mixing: Mixing

    @cached_property
    def shares(self) -> dict[str, Array]:
        return composition(self.mixing.dataset, self.mixing.batch_size, self.mixing.shuffle)

    @property
    def full(self) -> float:
        """The percentage that is drawn opaque. An even mix stays pale."""
        percent = self.shares["z"]
        return float(min(max(percent.max(), 3 * percent.mean()), 100))

    @property
    def pixels(self) -> Array:
        """One for each cell, as opaque as the class's share is large."""
        percent = self.shares["z"]
        opacity = 255 * percent / self.full
        return np.dstack([np.full((*percent.shape, 3), INK), opacity]).astype(np.uint8)


def mixing_view(result: Mixing) -> Iterator[Block]:
    whose = "The lowest mixing score of a split" if len(split_rows(result.dataset)) > 1 else "The mixing score"
    score = f"{whose} is {result.score:.2f}, where 0 is sorted by class and 1 is a perfect shuffle."
    buffer = f"{counted(result.smallest_buffer, 'record')}, about {size_text(result.smallest_buffer_bytes)}"
    advice = f"The smallest buffer that mixes well holds {buffer} before decoding."
    if result.smallest_buffer == 1:
        advice = "Mixing them takes no buffer, though training still needs one to vary the order."
    if result.mixes_well:
        headline, *_ = claim(result, "success", f"The classes are well mixed. {score} {advice}")
        yield headline
    else:
        yield Verdict("warning", f"The classes are poorly mixed. {score} {advice}")
    yield ClassMap(result)
    yield Text("Shuffled results are a simulation: TensorFlow's random order will differ in its details.", quiet=True)
