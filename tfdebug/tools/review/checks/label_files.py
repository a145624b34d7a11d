"""Label files beside images, against the images that are there and against themselves."""

import os
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from tfdebug.findings import Finding
from tfdebug.formats.code.splits import NO_SPLIT
from tfdebug.formats.grouping import grouped
from tfdebug.labels.joining.labels import labels_of
from tfdebug.results import Array
from tfdebug.schema.categories import Categories
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, listed, share
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, each_feature
from tfdebug.tools.review.checks.folders import rows_of

BACKGROUND = Advice(
    "That is right for an image with nothing in it. If they were never labelled, leave them out", "drop"
)
WITHHELD = Advice("Predict on them, and do not train or score on them.")
FEW_MASKS = Advice("That is right where only some images were segmented, as in Pascal VOC. All still serve for boxes.")


@Check(
    "missing_file",
    "A pipeline that goes by the labels raises NotFoundError at the first of them, in the middle of an epoch.",
    Advice("Restore the images, or make a copy whose label files do not name them", "copy"),
)
def missing_file(evidence: Evidence) -> Iterator[Finding]:
    """The locations are where the images would be."""
    source = evidence.dataset.source
    lacking = [own for own in labels_of(source).taken if own.missing]
    paths = [
        os.path.join(source.root, own.match.rule.folder, os.path.basename(name.replace("\\", "/")))
        for own in lacking
        for name in own.missing
    ]
    if paths := list(dict.fromkeys(paths)):
        names = listed(list(dict.fromkeys(name for own in lacking for name in own.missing)))
        sets = listed([source.relative(own.labels.path) for own in lacking])
        message = f"{counted(len(paths), 'labelled image is', 'labelled images are')} missing."
        yield evidence.in_files("error", paths, f"{message} Named in {sets}, and not there: {names}.")


@Check(
    "unannotated",
    "A pipeline skips them, raises, or learns that they show nothing.",
    Advice("Label them, or leave them out", "drop"),
)
def unannotated(evidence: Evidence) -> Iterator[Finding]:
    """A split with no labels at all, such as a competition's test set, is meant to be so."""
    dataset = evidence.dataset
    labels = labels_of(dataset.source)
    for what, images in labels.unannotated.items():
        rows = rows_of(dataset, images.tolist())
        if dataset.splits and len(withheld := _withheld(dataset.splits, rows)):
            names = listed([dataset.splits.names[code] for code in np.unique(dataset.splits.codes[withheld])])
            message = f"No image in {names} has {what}. That is {counted(len(withheld), 'image')}."
            yield evidence.saying(WITHHELD).in_records("info", withheld, message)
            rows = np.setdiff1d(rows, withheld)
        if not len(rows):
            continue
        message = f"{share(len(rows), dataset.records, 'image', 'have')} no {what.removeprefix('a ')}."
        if what == "labels" and any(not own.labels.lists_every_image for own in labels.taken):
            yield evidence.saying(BACKGROUND).in_records("info", rows, message)
        elif what == "a mask" and dataset.boxes and 2 * len(images) > dataset.records:
            yield evidence.saying(FEW_MASKS).in_records("info", rows, message)
        else:
            yield evidence.in_records("warning", rows, message)


def _withheld(splits: Categories, rows: Array) -> Array:
    """Those of the rows that make up a whole split, which is not for training."""
    held_out = [code for code, name in enumerate(splits.names) if not name.startswith(("train", NO_SPLIT))]
    whole = np.setdiff1d(held_out, np.delete(splits.codes, rows))
    return np.asarray(rows[np.isin(splits.codes[rows], whole)])


@Check(
    "listed_twice",
    "A pipeline that goes by the rows teaches both labels, or scores on what it trained on. tfdebug takes the first.",
    Advice("Delete the wrong rows, or leave those images out", "drop"),
)
def listed_twice(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    for how, images in labels_of(dataset.source).listed_twice.items():
        if len(rows := rows_of(dataset, images.tolist())):
            first = dataset.source.relative(dataset.table.location(int(rows[0])).file)
            message = f"{share(len(rows), dataset.records, 'image')} listed twice, {how}. The first is {first}."
            yield evidence.in_records("error", rows, message)


@Check(
    "bad_label_file",
    "Other readers raise there, or read something else. tfdebug and its code go on without what they cannot read.",
    Advice("Correct the file, or export it again."),
    is_droppable=False,
)
def bad_label_file(evidence: Evidence) -> Iterator[Finding]:
    source = evidence.dataset.source
    if problems := list(dict.fromkeys(labels_of(source).problems)):
        paths = list(dict.fromkeys(problem.path for problem in problems))
        told = [f"{source.relative(path)}: {message.rstrip('.')}." for path, message in problems[:3]]
        more = [f"There are {len(problems) - 3:,} more faults."] if problems[3:] else []
        lead = f"{counted(len(paths), 'label file has', 'label files have')} a fault."
        yield evidence.in_files("error", paths, " ".join([lead, *told, *more]))


@Check(
    "class_spelling",
    "Each spelling becomes a class of its own, and the model is asked to tell them apart.",
    Advice("Spell each class one way in the label files."),
    is_droppable=False,
)
@each_feature(lambda feature: feature.is_label)
def class_spelling(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    """`class_mismatch` reports the same of class folders. The locations have a rarer spelling."""
    labels = evidence.dataset.labels
    if labels is None or labels.feature != feature.name or evidence.dataset.source.classes:
        return
    # A and a are two letters, as in a set of handwriting.
    words = (
        (re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold(), code)
        for code, name in enumerate(labels.names)
    )
    alike = [codes for word, codes in grouped(words).items() if codes[1:] and len(word) > 1 and not word.isdigit()]
    if alike:
        alike = [sorted(codes, key=lambda code: -labels.counts[code]) for codes in alike]
        told = [" and ".join(f"{labels.names[code]!r} ({labels.counts[code]:,})" for code in codes) for codes in alike]
        lead = counted(len(alike), "class is", "classes are")
        is_rare = np.isin(labels.codes, [code for codes in alike for code in codes[1:]])
        codes = labels.codes[is_rare]
        message = f"{lead} spelt in several ways. They differ only in case or spacing: {'; '.join(told[:3])}."
        yield evidence.in_records(
            "warning", labels.rows[is_rare], message, feature.name, lambda at: repr(labels.names[codes[at]])
        )
