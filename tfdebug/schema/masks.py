"""The values in a feature's masks, from the pixel pass: what each is called, and how much of the pixels it covers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfdebug.results import Array

GREY = 0x010101
"""The step between greys, as colours."""


@dataclass(frozen=True)
class MaskValues:
    """`masks`, `values` and `areas` have an entry for each of the commonest values of each mask."""

    masks: Array
    """Ascending."""
    values: Array
    areas: Array
    """The share of its mask."""
    distinct: Array
    """For each mask, how many values it has in all. 0 where it could not be measured."""
    pixels: Array
    classes: Mapping[int, str]
    are_colours: bool
    """The values are 0xRRGGBB."""

    @classmethod
    def of(cls, measures: Array, shapes: Array, classes: Mapping[int, str]) -> "MaskValues":
        """Masks that hold only greys count as numbers, in however many channels they are stored."""
        masks, places = np.nonzero((measures["areas"] > 0) & measures["decoded"][:, None])
        values = measures["ids"][masks, places].astype(np.int64)
        has_colours = shapes[masks, 2] >= 3
        are_colours = bool((values[has_colours] % GREY).any())
        if has_colours.any() and are_colours:
            values = np.where(has_colours, values, values * GREY)
        elif has_colours.any():
            values = np.where(has_colours, values // GREY, values)
            if any(value > 255 for value in classes):
                classes = {value // GREY: name for value, name in classes.items() if value % GREY == 0}
        distinct = np.where(measures["decoded"], measures["distinct"], 0)
        pixels = shapes[:, :2].clip(0).prod(axis=1, dtype=np.float64)
        return cls(masks, values, measures["areas"][masks, places], distinct, pixels, classes, are_colours)

    @cached_property
    def shares(self) -> dict[int, float]:
        """Of all the pixels, the largest first."""
        values, which = np.unique(self.values, return_inverse=True)
        shares = np.bincount(which, self.areas * self.pixels[self.masks]) / max(self.pixels[self.distinct > 0].sum(), 1)
        return {int(values[place]): float(shares[place]) for place in np.argsort(-shares, kind="stable")}

    def spelt(self, value: int) -> str:
        return f"#{value:06x}" if self.are_colours else str(value)

    def name(self, value: int) -> str:
        return self.classes.get(value) or self.spelt(value)

    def named_shares(self, most: int) -> dict[str, float]:
        named: dict[str, float] = {}
        for value, share in list(self.shares.items())[:most]:
            named[self.name(value)] = named.get(self.name(value), 0) + share
        return {name: float(f"{share:.4g}") for name, share in named.items()}

    def in_mask(self, mask: int) -> list[int]:
        return sorted(self.values[slice(*np.searchsorted(self.masks, [mask, mask + 1]))].tolist())

    def count(self, holds: Array) -> Array:
        """For each mask, how many of its entries are marked."""
        return np.bincount(self.masks[holds], minlength=len(self.distinct))
