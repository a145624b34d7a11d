"""A label set once it is read and matched to the images, and whether two of them say the same."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from xxhash import xxh32_intdigest

from tfdebug.labels.joining.matching import Match
from tfdebug.labels.layout import BOX_LABEL, BOXES, LABEL, Annotations, Column, LabelSet
from tfdebug.results import Array

TARGETS = (LABEL, BOXES, BOX_LABEL)
CORNER_WEIGHTS = (1.0, 3.1, 9.7, 31.3)
"""Unlike each other, so that two boxes seldom have the same weighted sum."""
ROUNDING = 0.02


class Firsts(NamedTuple):
    images: Array
    """Ascending, and each once."""
    entries: Array


@dataclass(frozen=True, eq=False)
class Matched:
    labels: LabelSet
    annotations: Annotations
    match: Match
    split: str
    """The one that its name gives, or ""."""

    @cached_property
    def firsts(self) -> Firsts:
        """The images that it names, and the entry that counts for each."""
        images, first = np.unique(self.match.images, return_index=True)
        return Firsts(images, self.match.entries[first])

    @property
    def annotated(self) -> Array:
        """The images that it names, but for those whose label is empty and those that only a split's list has."""
        has_labels = ~np.isin(self.firsts.entries, self.annotations.only_listed)
        label = self.annotations.columns.get(LABEL)
        if label and label.is_single:
            has_labels &= np.isin(self.firsts.entries, entries_of(label))
        return self.firsts.images[has_labels]

    @cached_property
    def targets(self) -> list[str]:
        """The features that two label sets can disagree on: labels and boxes, or else a table's numbers."""
        columns = self.annotations.columns
        numbers = [name for name, column in columns.items() if column.values.dtype.kind == "f"]
        return [name for name in TARGETS if name in columns] or numbers

    @cached_property
    def digests(self) -> Array:
        """A number for each entry's targets, whatever their order, their class numbers and the layout of a box."""
        count = len(self.annotations.images)
        columns = (self.annotations.columns[name] for name in self.targets)
        return sum((np.bincount(entries_of(column), _weights(column), count) for column in columns), np.zeros(count))

    @property
    def roles(self) -> dict[str, str]:
        return {name: column.role for name, column in self.annotations.columns.items() if column.role != "none"}

    @cached_property
    def subjects(self) -> set[str]:
        """What it settles of an image. Two sets with one in common may disagree."""
        return {LABEL if name == BOX_LABEL else name for name in self.targets}

    def is_written_like(self, other: "Matched") -> bool:
        """Whether the two can give the same features, each for its own images."""
        roles = other.roles
        has_same_roles = all(roles.get(name, role) == role for name, role in self.roles.items())
        return type(self.labels) is type(other.labels) and has_same_roles and (LABEL in roles) == (LABEL in self.roles)

    def differing(self, other: "Matched") -> tuple[Array, int]:
        """The images that the two label differently, and how many both name."""
        shared, own, others = np.intersect1d(self.firsts.images, other.firsts.images, return_indices=True)
        differ = _differ(self.digests[self.firsts.entries[own]], other.digests[other.firsts.entries[others]])
        return shared[differ], len(shared)

    def listed_twice(self) -> Array:
        """The images that it gives two different labels."""
        first = self.firsts.entries[np.searchsorted(self.firsts.images, self.match.images)]
        is_repeat = (first != self.match.entries) & ~np.isin(self.match.entries, self.annotations.only_listed)
        if not is_repeat.any():
            return first[:0]
        return np.asarray(self.match.images[is_repeat & _differ(self.digests[first], self.digests[self.match.entries])])


def entries_of(column: Column) -> Array:
    return np.arange(len(column.values)) if column.entries is None else column.entries


def _differ(left: Array, right: Array) -> Array:
    return np.asarray(np.abs(left - right) > ROUNDING)


def _corners(boxes: Array, layout: str) -> Array:
    start, end = np.hsplit(np.nan_to_num(boxes).astype(np.float64), 2)
    if layout == "cxcywh":
        start = start - end / 2
    return np.hstack([start, end if layout == "xyxy" else start + end])


def _weights(column: Column) -> Array:
    """A number for each value, which is the same for the same box, number or class."""
    if layout := re.match(r"box layout=(\w+)", column.role):
        return np.asarray(_corners(column.values, layout[1]) @ CORNER_WEIGHTS)
    if column.values.dtype.kind == "f":
        return np.asarray(np.nan_to_num(column.values) * 1000.0)
    values = column.values.tolist()
    classes = column.classes or {}
    salts = {value: xxh32_intdigest(ascii(str(classes.get(value, value))).encode()) for value in set(values)}
    return np.array(list(map(salts.__getitem__, values)), np.float64)
