"""What the headers of a feature's audio clips say, from the table alone."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tfdebug.codecs import WAV, registry
from tfdebug.codecs.audio.riff import FAULTS, Fault
from tfdebug.results import Array
from tfdebug.table.column import Column
from tfdebug.text import listed


@dataclass(frozen=True)
class Refusals:
    """The values that `tf.audio.decode_wav` refuses."""

    column: Column
    numbers: Array
    """For each value, the number of its `Fault`, or 0."""

    @property
    def indices(self) -> Array:
        return np.flatnonzero(self.numbers)

    @property
    def faults(self) -> list[Fault]:
        return [FAULTS[number] for number in np.unique(self.numbers).tolist() if number]

    def what(self, index: int) -> str:
        codec = registry.numbered(self.column["format"][index])
        return codec.holds if codec.has_header and codec is not WAV else FAULTS[self.numbers[index]].what

    @property
    def tally(self) -> str:
        """Such as "24-bit integers (7) and MP3 files (2)"."""
        indices = self.indices
        kinds = self.numbers[indices].astype(np.int32) << 8 | self.column["format"][indices]
        _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
        found: Counter[str] = Counter()
        for index, count in zip(indices[firsts].tolist(), counts.tolist(), strict=True):
            found[self.what(index)] += count
        return listed([f"{what} ({count:,})" for what, count in found.most_common()], len(found))


def refusals(column: Column) -> Refusals:
    others = np.where(column["length"] < 4, Fault.CUT_SHORT.number, Fault.NOT_WAV.number)
    return Refusals(column, np.where(column["format"] == WAV.number, column["fault"], others))


def sample_rates(column: Column) -> dict[int, int]:
    """How many clips have each rate, the commonest first."""
    rates, counts = np.unique(column["sample_rate"][column["sample_rate"] > 0], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return dict(zip(rates[order].tolist(), counts[order].tolist(), strict=True))
