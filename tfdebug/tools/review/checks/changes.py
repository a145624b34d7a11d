"""What can change from one version of a dataset to the next. `tools/diff` finds all but the last of these."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.formats.names import separator, split_in
from tfdebug.formats.source import Source
from tfdebug.results import Array, once_each
from tfdebug.table.ids import record_ids
from tfdebug.text import listed
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, Threshold

VERSION = re.compile(r"(?<![a-z])((v|ver|version|rev|release)[_ .-]?\d+|old|new|\d+\.\d+|\d{4}-\d\d)(?![a-z])", re.I)
MOST_VERSIONS = 20
FILES_EXAMINED = 2000

_change = partial(Check, is_droppable=False)
_AS_BEFORE = Advice("Write it as before, or change the code that reads it and take this version as the baseline.")
_RETRAIN = Advice("If it is meant, retrain, and take this version as the baseline.")

new_feature = _change("new_feature", "A parser that does not name it leaves it out without a word.", _AS_BEFORE)
lost_feature = _change("lost_feature", "A parser that names it raises, or gives its default.", _AS_BEFORE)
renamed_feature = _change("renamed_feature", "A parser that uses the old name raises, or gives a default.", _AS_BEFORE)
changed_type = _change("changed_type", "Code for the old type raises, or reads wrong values.", _AS_BEFORE)
changed_shape = _change("changed_shape", "A reshape, a batch or a model that counts on the old one fails.", _AS_BEFORE)
out_of_range = _change("out_of_range", "Other units and marks for no value reach the model as numbers.", _AS_BEFORE)
new_class = _change("new_class", "A model of the old version has no output for it.", _RETRAIN)
lost_class = _change("lost_class", "A new model never learns it, and no metric covers it.", _RETRAIN)
renamed_class = _change("renamed_class", "A lookup by the old name fails.", _AS_BEFORE)
renumbered_classes = _change(
    "renumbered_classes",
    "Nothing raises, and a model of the old version gives each of these classes the number of another.",
    Advice("Keep the old numbers and give new classes the next ones, or retrain and replace every label map."),
)
moved_split = _change(
    "moved_split",
    "A model that trained on one version has seen records that the other holds out, so their scores do not compare.",
    Advice("Choose each record's split by a hash of its id, so that it keeps it from version to version."),
)
drift = _change(
    "drift",
    "Scores, thresholds and normalisation from the old version may not hold for the new one.",
    Advice("Find out what changed at the source. If it is meant, take this version as the baseline."),
    needs_pixels=True,
    threshold=Threshold("drift", 0.05, 0, 1, "share of the records that would have to move"),
)


@Check(
    "mixed_versions",
    "Read as one dataset, what they share counts twice, and every other finding is about the mixture.",
    Advice("Scan one of them, or compare them"),
    is_droppable=False,
)
def mixed_versions(evidence: Evidence) -> Iterator[Finding]:
    from tfdebug.tools.review.commands import shell_line  # which imports the checks

    dataset = evidence.dataset
    source = dataset.source
    below = _places(source)
    places = list(below)
    if not 2 <= len(places) <= MOST_VERSIONS or any(split_in(os.path.basename(place)) for place in places):
        return
    names = [os.path.basename(place) for place in places]
    are_classes = set(names) == set(source.classes)
    are_named = all(map(VERSION.search, names))
    are_alike = bool(set.intersection(*below.values()))
    are_shared = (are_named or are_alike) and _mostly_shared(dataset, places[0], places[-1])
    # Without a record in common the names are all there is to go by, and `new_york` is no version of `old_town`.
    has_one_name = are_named and len({VERSION.sub("", name) for name in names}) == 1
    if not (are_shared or (has_one_name and are_alike and are_classes)):
        return
    effect = "they have become its classes" if are_classes else "their records are mixed"
    message = f"{listed(names)} look like versions of one dataset, and {effect}."
    severity: Severity = "error" if are_classes and are_shared else "warning"
    command = shell_line(["tfdebug", "diff", *places[-2:]])
    finding = evidence.in_files(severity, places, message)
    yield replace(finding, fix=f"{finding.fix}: {command}", command=command)


def _places(source: Source) -> dict[str, set[str]]:
    """What lies directly in the root, the oldest by its name first, with the folders or shards that each holds."""
    slash = separator(source.root)
    below: dict[str, set[str]] = {}
    for file in source.files[:: len(source.files) // FILES_EXAMINED + 1]:
        name, *inside = source.relative(file.path).split(slash)
        below.setdefault(name, set()).update(inside[:-1][:1] if source.format.is_file_a_record else inside[:1])
    names = sorted(below, key=lambda name: ("old" not in name, len(name), name))
    return {f"{source.root.rstrip(slash)}{slash}{name}": below[name] for name in names}


def _mostly_shared(dataset: Dataset, *places: str) -> bool:
    """Whether half of the records of one of two places are in the other too."""
    slash = separator(dataset.source.root)

    def ids_in(place: str) -> Array:
        is_inside = np.array([(file.path + slash).startswith(place + slash) for file in dataset.source.files])
        return once_each(record_ids(dataset.table)[is_inside[dataset.table.file]])

    first, last = map(ids_in, places)
    return 2 * len(np.intersect1d(first, last, assume_unique=True)) >= min(len(first), len(last)) > 1
