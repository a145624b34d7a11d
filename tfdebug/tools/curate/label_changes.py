"""How a repair carries out new labels: by editing records, by moving files, or by changing the cells of tables."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats import names
from tfdebug.formats.base import Edits, NewValues
from tfdebug.formats.cells import Payload
from tfdebug.formats.code.file_code import name_of
from tfdebug.formats.folder.keras_rules import keras_view
from tfdebug.formats.folder.paired_files import paired_files
from tfdebug.formats.grouping import grouped
from tfdebug.labels.joining.labels import Linked, labels_of
from tfdebug.labels.layout import LABEL, Relabels
from tfdebug.tools.curate.relabelling import class_named, new_values


@dataclass(frozen=True)
class LabelChanges:
    new_labels: Mapping[int, str]
    """By row, for those whose label changes."""
    features: list[str]
    """The label, and its twins."""
    edits: Edits
    moves: Mapping[str, str]
    """The new path of each image that goes to another class folder, and of the files that are named for it."""
    label_sets: list[Linked]
    """All of the source's, as they are to be written."""


def label_changes(dataset: Dataset, new_labels: Mapping[int, str]) -> LabelChanges:
    """Raises `TfdebugError` where a label cannot be changed."""
    table = dataset.table
    values = new_values(dataset, new_labels)
    if others := [row for row in values if table.payload[row] not in (Payload.EXAMPLE, Payload.SEQUENCE_EXAMPLE)]:
        raise TfdebugError(f"{table.location(others[0])} is no sound Example, so it cannot be given a label.")
    named = {text: class_named(dataset, text) for text in set(new_labels.values())}
    changed = {row: named[new_labels[row]] for row in sorted(values)}
    features = list(next(iter(values.values()), {}))
    by_file = grouped((int(table.file[row]), (int(table.offset[row]), own)) for row, own in values.items())
    moves = _moves(dataset, values) if dataset.source.classes and features[:1] == [LABEL] else {}
    label_sets = list(_label_sets(dataset, changed, features, moves))
    return LabelChanges(changed, features, {index: dict(own) for index, own in by_file.items()}, moves, label_sets)


def _label_sets(
    dataset: Dataset, changed: Mapping[int, str], features: list[str], moves: Mapping[str, str]
) -> Iterator[Linked]:
    """In an image folder, a row is an index into its files."""
    source = dataset.source
    joined = labels_of(source)
    every = [*joined.taken, *joined.others]
    if not changed or not every or (labels := dataset.labels) is None:
        yield from every
        return
    givers = [own for own in joined.taken if own.labels.gives(features[0]) and not moves]
    listed = np.concatenate([np.zeros(0, np.int64), *(own.match.images for own in givers)])
    if not moves and len(unlisted := np.setdiff1d(list(changed), listed)):
        raise TfdebugError(f"No table has a row for {source.files[unlisted[0]].path} to hold its new label. Add one.")
    codes = labels.first(dataset.records).tolist()
    for own in every:
        images = dict(zip(own.match.entries.tolist(), own.match.images.tolist(), strict=True))
        present = {entry: labels.names[codes[image]] for entry, image in images.items() if codes[image] >= 0}
        paths = {entry: source.files[image].path for entry, image in images.items() if image in changed}
        relabels = Relabels(
            features,
            classes=[present.get(entry, "") for entry in range(own.entries)],
            new_classes={entry: changed[images[entry]] for entry in paths},
            moves={
                entry: (name_of(source, path), name_of(source, moves[path])) for entry, path in paths.items() if moves
            },
            is_read=any(own is giver for giver in givers),
        )
        yield own._replace(labels=own.labels.relabelled(relabels))


def _moves(dataset: Dataset, values: Mapping[int, NewValues]) -> dict[str, str]:
    """A name that the new folder has already gets a number."""
    source = dataset.source
    slash = names.separator(source.root)
    paired = paired_files(source)
    # Label files may leave out the suffix, and some file systems ignore case.
    taken = {os.path.splitext(path)[0].lower() for path in (*source.paths, *source.skipped)}
    depth = keras_view(source).class_folders[0].count(slash)
    moves = {}
    for row in sorted(values):
        file = source.files[row]
        new_class = source.classes[values[row][LABEL]]
        parts = file.path.split(slash)
        if file.label < 0 and len(parts) != depth + 1:
            raise TfdebugError(f"{file.path} is not in or beside a class folder, so it has none to move to.")
        folder = slash.join([*parts[:depth], new_class, *parts[depth + (file.label >= 0) : -1]])
        stem, suffix = os.path.splitext(parts[-1])
        stems = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
        free = next(own for own in stems if f"{folder}{slash}{own}".lower() not in taken)
        taken.add(f"{folder}{slash}{free}".lower())
        moves[file.path] = f"{folder}{slash}{free}{suffix}"
        for path in {*file.more_paths, *paired.get(row, ())}:
            *folders, name = source.relative(path).split(slash)
            if os.path.dirname(path) == os.path.dirname(file.path):
                folders = [source.relative(folder)]
            elif file.label >= 0:
                folders = [new_class if own == parts[depth] else own for own in folders]
            moves[path] = slash.join([source.root.rstrip(slash), *folders, name.replace(stem, free, 1)])
    return moves
