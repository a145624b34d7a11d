"""Where a reader takes other files or other class numbers from a folder than its owner expects."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.formats.folder.keras_rules import KERAS_SUFFIXES, keras_view
from tfdebug.formats.source import Source
from tfdebug.results import Array
from tfdebug.text import counted, listed, share
from tfdebug.tools.review.checks.check import Advice, Check, Evidence

KERAS = "image_dataset_from_directory"
STRAY_IMAGE_WHY = f"{KERAS} reads every file with an image suffix, hidden or not, and raises on one it cannot decode."
STRAY_SHARD_WHY = "A pattern such as folder/* takes them in, hidden or not, and TFRecordDataset raises DataLossError."
STRAY_SHARD_FIX = "Move them out of the folder, or narrow the pattern to the shards, as tfdebug code does."
MOVE_OR_COPY = Advice("Move them out of the folder, or make a copy without them", "drop")
MOVE_OR_DROP = f"{MOVE_OR_COPY.words}: tfdebug repair SOURCE --out DIR --drop stray_file"
"""The same for an explanation, which fills in the paths."""


@Check("stray_file", STRAY_IMAGE_WHY, MOVE_OR_COPY)
def stray_file(evidence: Evidence) -> Iterator[Finding]:
    source = evidence.dataset.source
    paths = [file.path for file in source.strays]
    if paths and source.format.holds_image_files:
        lead = counted(len(paths), "file is", "files are")
        yield evidence.in_files("error", paths, f"{lead} no image, despite the suffix: {_listed(source, paths)}.")
    elif paths:
        lead = counted(len(paths), "file among the shards is", "files among the shards are")
        message = f"{lead} no TFRecord: {_listed(source, paths)}."
        yield evidence.saying(Advice(STRAY_SHARD_FIX), STRAY_SHARD_WHY).in_files("warning", paths, message)
    yield from _hidden_images(evidence)


def _hidden_images(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    if not len(rows := rows_of(dataset, keras_view(dataset.source).hidden_images)):
        return
    if measures := dataset.pixels.get("image"):
        is_broken = ~measures.values["decoded"][rows].astype(bool)
    else:
        is_broken = dataset.shapes("image")[rows, 0] < 0
    if len(broken := rows[is_broken]):
        message = f"{counted(len(broken), 'hidden image')} cannot be decoded: {_listed_rows(dataset, broken)}."
        yield evidence.in_records("error", broken, message)
    if len(sound := rows[~is_broken]):
        lead = counted(len(sound), "hidden image is", "hidden images are")
        message = f"{lead} read as data: {_listed_rows(dataset, sound)}."
        why = f"{KERAS} trains on them. They are mostly copies, which validation_split can put on both sides."
        yield evidence.saying(MOVE_OR_COPY, why).in_records("warning", sound, message)


@Check(
    "class_mismatch",
    f"{KERAS} numbers the classes of each call on its own, and sizes one-hot labels by their count.",
    Advice("Give every split the same class folders, empty ones if need be. tfdebug code numbers all splits alike."),
    is_droppable=False,
)
def class_mismatch(evidence: Evidence) -> Iterator[Finding]:
    yield from _spellings(evidence)
    yield from _numbers(evidence)


def _spellings(evidence: Evidence) -> Iterator[Finding]:
    """`Cat` beside `cat`. Single letters are left alone, since A and a are two classes of handwriting."""
    source = evidence.dataset.source
    alike: dict[str, list[str]] = {}
    for name in source.classes:
        plain = re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)", " ", unicodedata.normalize("NFC", name).strip())
        alike.setdefault(plain.casefold() if len(plain) > 1 else plain, []).append(name)
    if groups := [names for names in alike.values() if len(names) > 1]:
        involved = {name for names in groups for name in names}
        folders = [folder for folder in keras_view(source).class_folders if os.path.basename(folder) in involved]
        examples = listed([" and ".join(map(repr, names)) for names in groups])
        message = f"{counted(len(groups), 'class is', 'classes are')} spelt in more than one way: {examples}."
        merge = Advice("Give each class one spelling, and merge its folders.")
        why = "Each spelling takes a number of its own, so the model must tell one class from itself."
        yield evidence.saying(merge, why).in_files("error", folders, message)


def _numbers(evidence: Evidence) -> Iterator[Finding]:
    """Each call of Keras numbers the folders that it is given. The split with most classes is the yardstick."""
    source = evidence.dataset.source
    splits: dict[str, list[str]] = {}
    for folder in keras_view(source).class_folders:
        splits.setdefault(os.path.dirname(folder), []).append(os.path.basename(folder))
    main = max(splits, key=lambda split: (len(splits[split]), "train" in source.relative(split).lower()), default="")
    expected = splits.get(main, [])
    if not (odd := {split: found for split, found in splits.items() if found != expected}):
        return
    # Numbers agree where a split only lacks the last classes. Splits that share no class may be meant that way.
    shifted = [split for split, found in odd.items() if found != expected[: len(found)] and set(found) & set(expected)]
    first = next(iter(shifted or odd))
    message = _difference(source.relative(main), expected, source.relative(first), splits[first])
    if len(odd) > 1:
        message += f" {len(odd)} splits differ from {source.relative(main)}."
    yield evidence.in_files("error" if shifted else "warning", odd, message)


def _difference(main: str, expected: list[str], split: str, found: list[str]) -> str:
    """
    >>> _difference("train", ["bird", "cat", "dog"], "val", ["bird", "dog"])
    'Unlike train, val lacks cat, so dog is 2 in train and 1 in val.'
    """
    absent = sorted(set(expected) - set(found))
    extra = sorted(set(found) - set(expected))
    parts = [f"{verb} {listed(names)}" for verb, names in (("lacks", absent), ("has", extra)) if names]
    start = f"Unlike {main}, {split} {' and '.join(parts)}"
    numbers = {name: number for number, name in enumerate(expected)}
    for number, name in enumerate(found):
        if numbers.get(name, number) != number:
            return f"{start}, so {name} is {numbers[name]} in {main} and {number} in {split}."
    for number, (ours, theirs) in enumerate(zip(expected, found, strict=False)):
        if ours != theirs:
            return f"{start}, so {number} is {ours} in {main} and {theirs} in {split}."
    return f"{start}, so it has {counted(len(found), 'class', 'classes')} and not {len(expected):,}."


@Check(
    "empty_class",
    f"{KERAS} gives every folder a number, so the later labels shift and the model needs more outputs.",
    Advice("Move folders that are no class elsewhere, or name the classes with class_names=. Both change the numbers."),
    is_droppable=False,
)
def empty_class(evidence: Evidence) -> Iterator[Finding]:
    """A class that is empty in only some splits keeps their numbers alike, as it should."""
    source = evidence.dataset.source
    view = keras_view(source)
    filled = {os.path.basename(folder) for folder in set(view.class_folders) - set(view.empty_classes)}
    if folders := [folder for folder in view.empty_classes if os.path.basename(folder) not in filled]:
        lead = counted(len(folders), "class folder holds", "class folders hold")
        yield evidence.in_files("warning", folders, f"{lead} no image: {_listed(source, folders)}.")


@Check(
    "skipped_by_keras",
    f"{KERAS} silently reads only {listed(list(KERAS_SUFFIXES), 5)} files, only inside class folders, "
    "and follows no link there.",
    Advice(
        "Convert them to JPEG or PNG, move them into a class, or pass follow_links=True. tfdebug code reads them all."
    ),
)
def skipped_by_keras(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    groups = {reason: rows_of(dataset, indices) for reason, indices in keras_view(dataset.source).skipped_by_keras}
    reasons = sorted((reason for reason in groups if len(groups[reason])), key=lambda reason: -len(groups[reason]))
    if not reasons:
        return
    rows = np.concatenate([groups[reason] for reason in reasons])
    which = np.repeat(np.arange(len(reasons)), [len(groups[reason]) for reason in reasons])
    tally = listed([f"{len(groups[reason]):,} {reason}" for reason in reasons])
    message = f"{share(len(rows), dataset.records, 'image')} left out by Keras: {tally}."
    severity: Severity = "warning" if dataset.source.classes else "info"
    yield evidence.in_records(severity, rows, message, detail=lambda at: reasons[which[at]])


def rows_of(dataset: Dataset, indices: Sequence[int]) -> Array:
    """The rows of those image files that have been scanned."""
    files = np.array(indices, np.int64)
    return np.asarray(dataset.table.first_rows[files[dataset.table.file_rows[files] > 0]])


def _listed(source: Source, paths: Sequence[str]) -> str:
    return listed([source.relative(path) for path in paths])


def _listed_rows(dataset: Dataset, rows: Array) -> str:
    return _listed(dataset.source, [location.file for location in dataset.locations(rows)])
