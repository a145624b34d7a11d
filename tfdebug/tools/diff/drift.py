"""Whether a distribution moved: by more than the threshold, and by more than two samples of one source do."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from tfdebug.results import Array
from tfdebug.tools.diff.outline import BinCounts

FALSE_ALARMS = 0.002
"""The chance of any drift between two samples of one source. It is shared out among the distributions."""
LEAST_EXPECTED = 5
INNER_HANDICAP = 1.5
"""A tail is easier to picture than a stretch between two limits, so it is named unless it grew this much less."""


@dataclass(frozen=True)
class DistributionShift:
    """One distribution in both versions."""

    feature: str
    quantity: str
    bins: list[str]
    old: list[int]
    new: list[int]
    distance: float
    """The share of the records that would have to move."""
    chance: float
    """That two samples of one source differ by as much."""
    edges: list[float] = field(default_factory=list, repr=False)
    """Empty for classes and texts."""

    @property
    def shares(self) -> tuple[Array, Array]:
        return _shares(self.old), _shares(self.new)

    @property
    def widest(self) -> tuple[slice, str]:
        """The bins whose share changed most, and their name. For numbers, the stretch that grew most."""
        old, new = self.shares
        if not self.edges:
            place = int(np.abs(new - old).argmax())
            return slice(place, place + 1), self.bins[place]
        below = np.append(0, new - old).cumsum()
        growth = np.triu(below - below[:, None])  # by a stretch's start and stop
        growth[1:, :-1] /= INNER_HANDICAP
        start, stop = divmod(int(growth.argmax()), len(below))
        limits = [f"over {self.edges[start - 1]:,g}"] if start else []
        limits += [f"up to {self.edges[stop - 1]:,g}"] if stop <= len(self.edges) else []
        return slice(start, stop), " and ".join(limits)

    @property
    def words(self) -> str:
        bins, name = self.widest
        old, new = (shares[bins].sum() for shares in self.shares)
        return f"{self.quantity} {name} went from {old:.0%} to {new:.0%}"


def tally_shift(
    feature: str, quantity: str, old: BinCounts, new: BinCounts, records: tuple[int, int]
) -> DistributionShift:
    if not old.edges:
        return category_shift(feature, quantity, [*old.texts, "(other)"], old.counts, new.counts, records)
    distance = float(np.abs((_shares(old.counts) - _shares(new.counts)).cumsum()).max())
    table = _table(old.counts, new.counts, records)
    chance = _chance(table, table.cumsum(axis=1)[:, :-1])
    bins = [*(f"up to {edge:,g}" for edge in old.edges), f"over {old.edges[-1]:,g}"]
    return DistributionShift(feature, quantity, bins, old.counts, new.counts, distance, chance, old.edges)


def category_shift(
    feature: str, quantity: str, names: list[str], old: list[int], new: list[int], records: tuple[int, int]
) -> DistributionShift:
    distance = float(np.abs(_shares(old) - _shares(new)).sum() / 2)
    table = _table(old, new, records)
    return DistributionShift(feature, quantity, names, old, new, distance, _chance(table, table))


def moved(shifts: list[DistributionShift], threshold: float) -> list[DistributionShift]:
    """The largest first."""
    found = [shift for shift in shifts if shift.distance > threshold and shift.chance < FALSE_ALARMS / len(shifts)]
    return sorted(found, key=lambda shift: -shift.distance)


def _shares(counts: list[int]) -> Array:
    return np.asarray(np.array(counts) / max(sum(counts), 1))


def _table(old: list[int], new: list[int], records: tuple[int, int]) -> Array:
    """[2, bins]. The boxes of one image go together, so a version counts for no more than its records."""
    return np.asarray([_shares(old), _shares(new)] * np.minimum([sum(old), sum(new)], records)[:, None])


def _chance(table: Array, parts: Array) -> float:
    """One test finds small changes in many bins, and the other a large change in one of `parts`."""
    if not table.sum(axis=1).all():
        return 1
    return min(1, 2 * _chi_square_chance(table), 2 * _chance_of_part(parts, table.sum(axis=1)))


def _chance_of_part(parts: Array, sizes: Array) -> float:
    """A G-test of each part against the rest, for the likeliest of them."""
    observed = np.stack([parts, sizes[:, None] - parts]).clip(1e-9)
    expected = observed.sum(axis=1, keepdims=True) * sizes[:, None] / sizes.sum()
    half_statistic = (observed * np.log(observed / expected)).sum(axis=(0, 1)).max(initial=0)
    return int(parts.shape[1]) * math.erfc(math.sqrt(half_statistic))


def _chi_square_chance(table: Array) -> float:
    sizes = table.sum(axis=1)
    is_rare = table.sum(axis=0) * sizes.min() / sizes.sum() < LEAST_EXPECTED
    table = np.column_stack([table[:, ~is_rare], table[:, is_rare].sum(axis=1)])
    expected = np.outer(sizes, table.sum(axis=0)) / sizes.sum()
    is_counted = expected.min(axis=0) >= 1
    if (freedom := int(is_counted.sum()) - 1) < 1:
        return 1
    statistic = float(((table - expected)[:, is_counted] ** 2 / expected[:, is_counted]).sum())
    variance = 2 / (9 * freedom)  # Wilson and Hilferty: the cube root is close to normal
    return NormalDist().cdf((1 - variance - (statistic / freedom) ** (1 / 3)) / math.sqrt(variance))
