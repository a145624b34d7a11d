"""Which of the label sets in a folder are read: all that add something, unless they disagree."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tfdebug.errors import ReadError, RemoteError, TfdebugError
from tfdebug.labels.joining.matched import Matched
from tfdebug.labels.joining.matching import ImageIndex, UnmatchedError, name_from, split_of
from tfdebug.labels.layout import Beside, LabelSet, Problem
from tfdebug.labels.layouts import LAYOUTS
from tfdebug.text import counted


class AmbiguousLabels(TfdebugError):
    def __init__(self, message: str, choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.choices = choices
        """The names that `labels` may be given."""


@dataclass
class Choice:
    taken: list[Matched] = field(default_factory=list)
    """Where several give an image one feature, the first counts."""
    agreeing: list[Matched] = field(default_factory=list)
    """They add nothing to those."""
    passed_over: list[tuple[Matched, str]] = field(default_factory=list)
    """With the reason. A repair still writes them back."""
    unread: list[tuple[LabelSet, str]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def find_sets(beside: Beside) -> list[LabelSet]:
    found: list[LabelSet] = []
    for layout in LAYOUTS:
        if own := list(layout.find(beside)):
            claimed = {path for labels in own for path in labels.files}
            images = [file for file in beside.image_files if file.path not in claimed]
            others = [file for file in beside.others if file.path not in claimed]
            beside = replace(beside, image_files=images, others=others)
            found += own
    return found


def is_chosen(labels: LabelSet, chosen: Sequence[str]) -> bool:
    """By its own name, by a folder around it, or by one of its files, such as YOLO's YAML."""
    inside = tuple(path + separator for path in chosen for separator in ("/", os.sep))
    return labels.path in chosen or labels.path.startswith(inside) or any(path in labels.files for path in chosen)


def choose(sets: Sequence[LabelSet], index: ImageIndex, chosen: Sequence[str], tables_first: bool) -> Choice:
    choice = Choice()
    matched = []
    for labels in sets:
        is_named = is_chosen(labels, chosen)
        if chosen and not is_named and not labels.holds_images:
            choice.unread.append((labels, "Other labels were chosen."))
        elif own := _read(labels, index, choice, is_named):
            matched.append(own)
    matched.sort(key=_order)
    if tables_first:
        matched.sort(key=lambda own: not own.labels.table_columns)
    for own in matched:
        _admit(own, index, choice)
    return choice


def _read(labels: LabelSet, index: ImageIndex, choice: Choice, is_named: bool) -> Matched | None:
    name = name_from(index.root, labels.path)
    try:
        annotations = labels.read()
        return Matched(labels, annotations, index.match(annotations.images, labels.path), split_of(name))
    except RemoteError:
        raise
    except ReadError as error:
        if is_named:
            raise TfdebugError(f"{name} cannot be read as labels. {error}") from error
        choice.unread.append((labels, str(error)))
        if not isinstance(error, UnmatchedError):
            choice.problems.append(Problem(labels.path, str(error)))
        return None


def _rank(own: Matched) -> tuple[int, int]:
    return LAYOUTS.index(type(own.labels)), -own.labels.preference


def _order(own: Matched) -> tuple[object, ...]:
    """A file for each split says more than one file for all."""
    names_split = own.split not in ("", "trainval") or own.annotations.splits is not None
    return _rank(own), not names_split, -len(own.annotations.columns), own.labels.path


def _admit(own: Matched, index: ImageIndex, choice: Choice) -> None:
    rivals = [other for other in choice.taken if other.subjects & own.subjects]
    name = _name(own, index)
    is_new = np.ones(len(own.firsts.images), bool)
    for rival in rivals:
        is_shared = np.isin(own.firsts.images, rival.firsts.images)
        is_other_split = own.split and rival.split and own.split != rival.split and "trainval" not in own.split
        if is_other_split or 2 * is_shared.sum() <= min(len(is_shared), len(rival.firsts.images)):
            continue  # any images in both are a finding
        is_new &= ~is_shared
        differing, shared = own.differing(rival)
        other = _name(rival, index)
        if len(differing) and _rank(own) == _rank(rival):
            raise AmbiguousLabels(
                f"{other} and {name} label the same images differently: {len(differing):,} of "
                f"{counted(shared, 'image')}, the first being {index.names[differing[0]]}. "
                f'Choose with --labels "{other}" or --labels "{name}", or read neither with --labels none.',
                [other, name],
            )
        if len(differing) or not own.roles.keys() <= rival.roles.keys():
            choice.passed_over.append((own, f'{other} labels the same images. Choose with --labels "{name}".'))
            return
    if not is_new.any():
        choice.agreeing.append(own)
    elif rivals and not own.is_written_like(rivals[0]):
        why = f'{_name(rivals[0], index)} is read, which has another form. Choose with --labels "{name}".'
        choice.passed_over.append((own, why))
    else:
        choice.taken.append(own)


def _name(own: Matched, index: ImageIndex) -> str:
    return name_from(index.root, own.labels.path) or "."
