"""A source whose image files carry their labels, their splits, and what is amiss between the two."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tfdebug.formats.folder.keras_rules import KerasView, keras_view
from tfdebug.formats.source import File, Source
from tfdebug.labels.joining.choosing import Choice
from tfdebug.labels.joining.features import Joined, Values, join_features
from tfdebug.labels.joining.format import LabelledFolder
from tfdebug.labels.joining.labels import Labels, Linked
from tfdebug.labels.joining.matched import TARGETS, Matched, entries_of
from tfdebug.labels.layout import BOX_LABEL, BOXES, LABEL, MASK, Problem
from tfdebug.results import Array

NUMBERED_CASE = re.compile(r"(?!class|label|grade|\d$).*\d.*", re.IGNORECASE)
"""A folder of such a name holds a patient or a scene, where the labels are elsewhere."""
FOLLOWS_FOLDERS = 0.8
"""With this share of the images in a folder that is all of their label, the folders are the classes."""


def belongs_to_folders(own: Matched, source: Source) -> bool:
    """Whether it is a table beside a folder a class, and not the labels of folders that are parts or patients."""
    columns = own.annotations.columns
    if not own.labels.table_columns or BOXES in columns or not _has_classes(source):
        return False
    if LABEL not in columns:
        return True
    folders = np.array([file.label for file in source.files])[own.firsts.images]
    _, labels = np.unique(own.digests[own.firsts.entries], return_inverse=True)
    pairs, counts = np.unique(np.column_stack([labels, folders]), axis=0, return_counts=True)
    # How many images lie in the folder where most of their label lie.
    at_home = np.zeros(labels.max() + 1, np.int64)
    np.maximum.at(at_home, pairs[:, 0], counts)
    is_one_each = len(at_home) <= 1.5 * len(np.unique(folders))
    return bool(is_one_each and at_home.sum() >= FOLLOWS_FOLDERS * len(labels) and (folders >= 0).any())


def join(source: Source, choice: Choice) -> Source:
    taken = choice.taken
    others = [*choice.agreeing, *(own for own, _ in choice.passed_over)]
    problems = [*choice.problems, *(problem for own in taken for problem in own.annotations.problems)]
    labels = Labels(others=list(map(_linked, others)), problems=[*problems, *_other_numberings(taken)])
    if not taken:
        return replace(source, labels=labels)
    features, values = join_features(taken, len(source.files))
    if not _keeps_classes(source, features):
        hidden = KerasView(hidden_images=keras_view(source).hidden_images)
        source = replace(source, classes=(), strays=(), details=hidden)
    by_folder = np.array([file.split for file in source.files], object)
    named = [_named_split(own, by_folder) for own in taken]
    splits, is_listed, in_two = _splits(by_folder, taken, named)
    files = tuple(
        File(*file[:4], split, file.label if source.classes else -1, _further_paths(features, own), own)
        for file, split, own in zip(source.files, splits.tolist(), values, strict=True)
    )
    labels = replace(
        labels,
        taken=list(map(_linked, taken, named)),
        listed_twice={"with different labels": _with_two_labels(taken), "in different splits": in_two},
        unannotated=_unannotated(taken, len(files)),
        other_splits=set(by_folder[~is_listed].tolist()),
    )
    return replace(source, format=LabelledFolder(features), files=files, labels=labels)


def _has_classes(source: Source) -> bool:
    return len({file.label for file in source.files} - {-1}) > 1


def _keeps_classes(source: Source, features: Sequence[Joined]) -> bool:
    """Whether the folders still give each image its class, as they may beside masks."""
    is_labelled = any(feature.name in (LABEL, BOX_LABEL) for feature in features)
    return not is_labelled and _has_classes(source) and not all(map(NUMBERED_CASE.fullmatch, source.classes))


def _linked(own: Matched, split: str = "") -> Linked:
    names = own.annotations.images
    missing = np.setdiff1d(np.arange(len(names)), own.match.entries).tolist()
    return Linked(own.labels, own.match, len(names), [names[entry] for entry in missing], split)


def _further_paths(features: Sequence[Joined], values: Values) -> tuple[str, ...]:
    cells = (cell for feature, cell in zip(features, values, strict=True) if feature.are_files and cell)
    return tuple(entry.path for cell in cells for entry in cell)


def _named_split(own: Matched, by_folder: Array) -> str:
    """The split that a label set's name gives all its images. `val.csv` may list images of `train/`."""
    folders = set(by_folder[own.match.images].tolist())
    if not own.split or own.annotations.splits is not None or own.labels.holds_images or len(folders) > 1:
        return ""
    folder = str(folders.pop())
    return folder if folder[:3] == own.split[:3] else own.split


def _splits(by_folder: Array, taken: Sequence[Matched], named: Sequence[str]) -> tuple[Array, Array, Array]:
    """Each image's split; whether the labels say it; and the images that they put in two."""
    splits = by_folder.copy()
    is_listed = np.zeros(len(splits), bool)
    in_two = np.zeros(len(splits), bool)
    for own, name in zip(taken, named, strict=True):
        listed = own.annotations.splits
        said = np.array([name] * len(own.annotations.images) if listed is None else listed, object)[own.match.entries]
        images = own.match.images[said != ""]
        said = said[said != ""]
        is_new = ~is_listed[images]
        splits[images[is_new][::-1]] = said[is_new][::-1]  # backwards, so that the first stays
        is_listed[images] = True
        in_two[images[(splits[images] != said) & (said != "trainval")]] = True
    return splits, is_listed, np.flatnonzero(in_two)


def _with_two_labels(taken: Sequence[Matched]) -> Array:
    labelling = [own for own in taken if own.targets]
    found = [own.listed_twice() for own in labelling]
    images = np.concatenate([np.zeros(0, np.int64), *(own.firsts.images for own in labelling)])
    if np.bincount(images).max(initial=0) > 1:
        pairs = ((own, other) for place, own in enumerate(labelling) for other in labelling[:place])
        found += [own.differing(other)[0] for own, other in pairs if own.targets == other.targets]
    return np.unique(np.concatenate([images[:0], *found]))


def _unannotated(taken: Sequence[Matched], images: int) -> dict[str, Array]:
    has: dict[str, Array] = {}
    has_targets = any(set(own.targets) & set(TARGETS) for own in taken)
    for own in taken:
        columns = own.annotations.columns
        listed, entries = own.firsts
        if own.labels.holds_images:
            what = "a mask" if MASK in columns else ""
        else:
            what = "labels" if set(own.targets) & set(TARGETS) or (columns and not has_targets) else ""
        if LABEL in columns and columns[LABEL].is_single:  # its cell may be empty
            listed = listed[np.isin(entries, entries_of(columns[LABEL]))]
        if what:
            has.setdefault(what, np.zeros(images, bool))[listed] = True
    return {what: np.flatnonzero(~marks) for what, marks in has.items()}


def _other_numberings(taken: Sequence[Matched]) -> Iterator[Problem]:
    """Two files that give one number to two classes, as COCO files that were exported one by one may."""
    known: dict[tuple[str, int], str] = {}
    for own in taken:
        for name, column in own.annotations.columns.items():
            for number, text in (column.classes or {}).items():
                if (first := known.setdefault((name, number), text)) != text:
                    yield Problem(own.labels.path, f"class {number} is {text!r} here, and {first!r} in another file")
