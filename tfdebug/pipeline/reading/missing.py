"""The filters that leave out records with no image or no label, which would otherwise pass for real ones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.cells import Payload, Stored
from tfdebug.formats.code.splits import NO_SPLIT, split_name
from tfdebug.pipeline.expressions import listed, stored
from tfdebug.pipeline.reading.parse_code import default_of
from tfdebug.results import Array
from tfdebug.runtime.code import indent, literal
from tfdebug.schema.feature import Feature
from tfdebug.schema.names import is_label
from tfdebug.text import counted


@dataclass(frozen=True)
class Requirement:
    """A feature that a record is of no use without, and that some records lack."""

    feature: str
    condition: str
    """On the parsed `features`: true where it is there."""
    lacking: dict[str, int]
    """The records that are left out, by split."""
    unlabelled: list[str]
    """Splits in which no record has it. They are kept whole."""
    is_there: Array
    """What the condition gives for each record."""

    def lines(self) -> list[str]:
        name = literal(self.feature)
        lines = []
        if self.unlabelled:
            splits = listed(self.unlabelled)
            lines.append(f"# No record of {splits} has a {name}, so all of those are kept. Do not train on them.")
        if not self.lacking:
            return lines
        each = ", ".join(f"{count:,} in {literal(split)}" for split, count in self.lacking.items())
        where = "" if list(self.lacking) == [NO_SPLIT] else f" ({each})"
        filtering = [
            f"# Left out: {counted(sum(self.lacking.values()), 'record')} with no {name}{where}.",
            f"dataset = dataset.filter(lambda features: {self.condition})",
        ]
        return [*lines, f"if split not in [{splits}]:", *indent(filtering)] if self.unlabelled else filtering


def requirements(dataset: Dataset, names: Iterable[str]) -> list[Requirement]:
    """Those among the named features. The images of a folder always come with their labels."""
    wanted = {*names, *(["label"] if dataset.source.format.holds_image_files else [])}
    found = dataset.remember("requirements", lambda: _find(dataset))
    return [requirement for requirement in found if requirement.feature in wanted]


def is_filtered(dataset: Dataset, feature: Feature) -> bool:
    """Whether no record that lacks it reaches the decoder."""
    return any(need.feature == feature.name and not need.unlabelled for need in requirements(dataset, [feature.name]))


def _find(dataset: Dataset) -> list[Requirement]:
    image = _image(dataset)
    target = _target(dataset)
    found = []
    for feature in filter(None, [image, target if target != image else None]):
        condition, is_there = presence(dataset, feature)
        having, lacking = _by_split(dataset, feature, is_there)
        if lacking:
            unlabelled = [split for split in lacking if split not in having and feature != image]
            lacking = {split: count for split, count in lacking.items() if split not in unlabelled}
            found.append(Requirement(feature.name, condition, lacking, unlabelled, is_there))
    return found


def _image(dataset: Dataset) -> Feature | None:
    """Or the tensor that is decoded in its place. Any further image is optional."""
    main = dataset.main_feature
    if main is None or main.is_optional:
        return None
    is_decoded = main.is_bytes and not main.parsed and main.reading.dtype != "string"
    return main if main.is_image or is_decoded else None


def _target(dataset: Dataset) -> Feature | None:
    """The one label of a record; else its mask or its number. A list of labels, as for boxes, may well be empty."""
    label = dataset.schema.label
    boxes = dataset.boxes
    if label:
        fewest, most = label.summary.count or (0, 0)
        is_of_objects = boxes and (label.parsed or label.is_per_object or _goes_with(dataset, label, boxes.features[0]))
        candidates = [] if is_of_objects or fewest != most or label.key.sequence else [label]
    elif boxes:
        candidates = []
    else:
        numbers = (f for f in dataset.features.values() if f.kind == Stored.FLOAT and is_label(f.name))
        candidates = [feature for feature in [*dataset.schema.masks, *numbers] if not feature.parsed]
    return next((feature for feature in candidates if not feature.is_optional), None)


def _goes_with(dataset: Dataset, label: Feature, box: Feature) -> bool:
    """Where a record has at most one box, its label looks like the record's own."""
    return np.array_equal(dataset.column(label.name)["count"] > 0, dataset.column(box.name)["count"] > 0)


def presence(dataset: Dataset, feature: Feature) -> tuple[str, Array]:
    """The condition, and what it gives for each record."""
    value = stored(feature)
    column = dataset.column(feature.name)
    is_there = column["count"] > 0
    if feature.is_bytes and feature.summary.empty_values:
        is_there[column.value_rows[column["length"] == 0]] = False
    if feature.parsed and feature.is_bytes:
        return f'(tf.size({value}) > 0) & tf.reduce_all({value} != "")', is_there
    if feature.parsed:
        return f"tf.size({value}) > 0", is_there
    if feature.kind == Stored.FLOAT:
        return f"~tf.math.is_nan({value})", is_there & (column["non_finite"] == 0)
    if feature.may_be_unlabelled:
        return f"{value} >= 0", column.first_numbers() >= 0
    return f"{value} != {default_of(feature)}", is_there


def _by_split(dataset: Dataset, feature: Feature, is_there: Array) -> tuple[dict[str, int], dict[str, int]]:
    """How many records have the feature, and how many do not. Splits with none are left out."""
    source = dataset.source
    splits = dataset.splits
    if source.classes and feature.name == "label" and dataset.coverage:
        # The folders tell of the files that were not read, too.
        names, codes = np.unique([split_name(file) for file in source.files], return_inverse=True)
        is_there = np.array([file.label >= 0 for file in source.files])
        is_lacking = ~is_there
    else:
        is_lacking = ~is_there & (dataset.table.payload != Payload.OTHER)
        if not is_lacking.any():
            return {}, {}
        names = np.array(splits.names if splits else [NO_SPLIT])
        codes = splits.codes if splits else np.zeros(dataset.records, np.int64)

    def tally(mask: Array) -> dict[str, int]:
        return {str(names[code]): int(count) for code, count in enumerate(np.bincount(codes[mask])) if count}

    return tally(is_there), tally(is_lacking)
