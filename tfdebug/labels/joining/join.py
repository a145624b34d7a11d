"""A source whose image files carry their labels, their splits, and what is amiss between the two."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tfdebug.formats.folder.keras_rules import KerasView, keras_view
from tfdebug.formats.source import Source
from tfdebug.labels.joining.choosing import Choice
from tfdebug.labels.joining.class_folders import keeps_classes
from tfdebug.labels.joining.features import Joined, Values, join_features
from tfdebug.labels.joining.format import LabelledFolder
from tfdebug.labels.joining.labels import Labels, Linked
from tfdebug.labels.joining.matched import TARGETS, Matched
from tfdebug.labels.joining.matching import name_from
from tfdebug.labels.layout import MASK, Problem
from tfdebug.results import Array


def join(source: Source, choice: Choice) -> Source:
    taken = choice.taken
    others = [*choice.agreeing, *(own for own, _ in choice.passed_over)]
    problems = [*choice.problems, *(problem for own in taken for problem in own.annotations.problems)]
    labels = Labels(others=list(map(_linked, others)), problems=[*problems, *_other_numberings(taken)])
    if not taken:
        return replace(source, labels=labels)
    features, values = join_features(taken, len(source.files))
    if not keeps_classes(source, [feature.name for feature in features]):
        hidden = KerasView(hidden_images=keras_view(source).hidden_images)
        source = replace(source, classes=(), strays=(), details=hidden)
    by_folder = _folder_splits(source, taken)
    named = [_named_split(own, by_folder) for own in taken]
    splits, is_listed, in_two = _splits(by_folder, taken, named)
    files = tuple(
        file._replace(
            split=split,
            label=file.label if source.classes else -1,
            more_paths=_further_paths(features, own),
            details=own,
        )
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


def _linked(own: Matched, split: str = "") -> Linked:
    names = own.annotations.images
    missing = np.setdiff1d(np.arange(len(names)), own.match.entries).tolist()
    return Linked(own.labels, own.match, len(names), [names[entry] for entry in missing], split)


def _further_paths(features: Sequence[Joined], values: Values) -> tuple[str, ...]:
    cells = (cell for feature, cell in zip(features, values, strict=True) if feature.are_files and cell)
    return tuple(entry.path for cell in cells for entry in cell)


def _folder_splits(source: Source, taken: Sequence[Matched]) -> Array:
    """Each image's split, by what its folder is called on disk or in the labels."""
    splits = np.array([file.split for file in source.files], object)
    for own in taken:
        if split := own.labels.folder_split:
            folder = own.match.rule.folder
            splits[[name_from(source.root, file.path).startswith(folder) for file in source.files]] = split
    return splits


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
    """A table of other things counts as the labels only where nothing gives a class or a box."""
    with_targets = [own for own in taken if own.annotations.columns.keys() & set(TARGETS)]
    with_anything = [own for own in taken if own.annotations.columns and not own.labels.holds_images]
    with_masks = [own for own in taken if MASK in own.annotations.columns]
    givers = {"labels": with_targets or with_anything, "a mask": with_masks}
    return {
        what: np.setdiff1d(np.arange(images), np.concatenate([own.annotated for own in sets]))
        for what, sets in givers.items()
        if sets
    }


def _other_numberings(taken: Sequence[Matched]) -> Iterator[Problem]:
    """Two files that give one number to two classes, as COCO files that were exported one by one may."""
    known: dict[tuple[str, int], str] = {}
    for own in taken:
        for name, column in own.annotations.columns.items():
            for number, text in (column.classes or {}).items():
                if (first := known.setdefault((name, number), text)) != text:
                    yield Problem(own.labels.path, f"class {number} is {text!r} here, and {first!r} in another file")
