"""What is known of a folder's label files once they are joined on. It is kept as `Source.labels`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tfdebug.formats.base import Target
from tfdebug.formats.source import Source
from tfdebug.labels.joining.matching import Match
from tfdebug.labels.layout import LabelSet, Problem
from tfdebug.results import Array


class Linked(NamedTuple):
    """A label set, and which of `Source.files` each entry means."""

    labels: LabelSet
    match: Match
    entries: int
    missing: Sequence[str]
    """The images that it names and that are not there."""
    split: str
    """That of all its images, where its name gives one."""

    def write(self, is_kept: Array, target: Target) -> None:
        """`is_kept` has a boolean for each image."""
        keep = np.zeros(self.entries, bool)
        keep[self.match.entries[is_kept[self.match.images]]] = True
        self.labels.write(keep, target)


@dataclass(frozen=True)
class Labels:
    stamps: int = 0
    """Changes whenever a file beside the images does."""
    chosen: tuple[str, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
    """With `chosen`, as the user gave them."""
    taken: Sequence[Linked] = field(default=(), compare=False, repr=False)
    others: Sequence[Linked] = field(default=(), compare=False, repr=False)
    """They label the same images, and are only written back."""
    choices: Sequence[str] = field(default=(), compare=False, repr=False)
    """The names of the label sets that could be chosen."""
    problems: Sequence[Problem] = field(default=(), compare=False, repr=False)
    listed_twice: Mapping[str, Array] = field(default_factory=dict, compare=False, repr=False)
    """Images, by how the two differ."""
    unannotated: Mapping[str, Array] = field(default_factory=dict, compare=False, repr=False)
    """Images by what they lack: `labels`, or `a mask`."""
    other_splits: set[str] = field(default_factory=set, compare=False, repr=False)
    """Those that folders give the images whose split no label file says."""

    @property
    def files(self) -> set[str]:
        """All that a repair writes back."""
        return {path for own in (*self.taken, *self.others) for path in own.labels.files}

    @property
    def table_columns(self) -> list[str]:
        return list(dict.fromkeys(name for own in self.taken for name in own.labels.table_columns))

    @property
    def options(self) -> list[str]:
        """The words of a command that reads the labels in the same way."""
        files = [word for name in self.chosen for word in ("--labels", name)]
        return [*files, *(word for role, name in self.columns for word in ("--column", f"{role}={name}"))]


def labels_of(source: Source) -> Labels:
    """Empty where there are no label files."""
    return source.labels if isinstance(source.labels, Labels) else Labels()
