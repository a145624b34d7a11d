"""Which record of the old version each new one is, and what about it differs."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.cells import Payload
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.categories import Categories
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import distinct
from tfdebug.tools.diff import keys as keying
from tfdebug.tools.diff.classes import Flows, successors
from tfdebug.tools.diff.comparison import Counterparts
from tfdebug.tools.diff.multisets import Both, combined, folded, of_both, paired_in_turn, unshared
from tfdebug.tools.diff.naming import is_name, trusted_names
from tfdebug.tools.diff.outline import class_outline, classes_of
from tfdebug.tools.diff.quantities import are_distinct, box_fractions, class_features, has_stable_values
from tfdebug.tools.review.checks.duplicates.identity import LEAST_BYTES, subject_of

BOXES = "boxes"
COARSE = 0.002
"""Rounded so, boxes tell apart the copies of one image, whichever way they are stored."""
SPLIT_NAMES = {"training": "train", "validation": "val", "valid": "val", "testing": "test", "evaluation": "eval"}


@dataclass(frozen=True)
class RecordPairs:
    pairs: Both
    """The rows of the records that are in both versions."""
    differences: dict[str, Array]
    """For each feature that differs, whether it does in each pair."""
    is_changed: Array
    is_relabelled: Array
    """Only the class differs."""
    is_moved: Array
    renamed: dict[str, int]
    """For each name or id, in how many pairs it differs."""
    flows: dict[str, Flows]


class Matcher:
    def __init__(self, old: Dataset, new: Dataset, counterparts: Counterparts) -> None:
        self.old = old
        self.new = new
        self.counterparts = counterparts
        self.has_boxes = bool(old.boxes and new.boxes)
        self.labels: list[tuple[Feature, Feature]] = []
        self.names: dict[str, Both] = {}
        self.values: dict[str, Both] = {}
        """By the old feature's name."""
        for name, other in counterparts.features.items():
            self._sort_in(old.feature(name), new.feature(other))
        if any((dataset.table.payload == Payload.OTHER).any() for dataset in (old, new)):
            payloads = (np.where(each.table.payload == Payload.OTHER, each.table.content, 0) for each in (old, new))
            self.values["the payload"] = Both(*payloads)

    def _sort_in(self, was: Feature, now: Feature) -> None:
        old, new = self.old, self.new
        repeats_image = bool(old.schema.images) and names.is_image_size(was.name) and not was.role
        if was in class_features(old) and now in class_features(new):
            self.labels.append((was, now))
        elif is_name(old, was) and is_name(new, now):
            self.names[now.name] = keying.value_keys(old, new, was, now)
        elif not (self.has_boxes and was.is_box) and (self.counterparts.is_stored_alike or not repeats_image):
            self.values[was.name] = keying.value_keys(old, new, was, now)

    def matches(self) -> RecordPairs:
        old, new = self.old, self.new
        spelt = [name for name in self.values if self._spells_out_label(name)]
        values = {name: keys for name, keys in self.values.items() if name not in spelt}
        subject, by_name, looser = self._identities(values)
        coarse = []
        if self.has_boxes:
            coarse = [combined(subject, of_both(partial(keying.box_keys, step=COARSE), old, new))]
        named = [combined(subject, keys) for keys in by_name[:1]]
        rough = self._pair([*named, *coarse, subject, *looser])
        flows = {was.name: self._flows(was, now, rough) for was, now in self.labels}
        labels = {was.name: self._label_keys(was, now, flows[was.name]) for was, now in self.labels}
        if self.has_boxes:
            values[BOXES] = keying.same_box_keys(old, new, rough)
        content = combined(subject, *values.values())
        whole = combined(content, *labels.values())
        splits = self._split_keys()
        placed = combined(whole, splits)
        named = [combined(keys, name) for keys in (placed, subject) for name in by_name[:1]]
        pairs = self._pair([*named[:1], placed, whole, *named[1:], content, subject, *looser])
        differences = {name: keys.differ(pairs) for name, keys in (values | labels).items()}
        is_changed = content.differ(pairs)
        return RecordPairs(
            pairs,
            {self.counterparts.features.get(name, name): which for name, which in differences.items() if which.any()},
            is_changed,
            whole.differ(pairs) & ~is_changed,
            splits.differ(pairs),
            {name: count for name, keys in self.names.items() if (count := int(keys.differ(pairs).sum()))},
            flows,
        )

    def _pair(self, stages: list[Both]) -> Both:
        return paired_in_turn(stages, self.old.records, self.new.records)

    def _all_equal(self) -> Both:
        return Both(np.zeros(self.old.records, np.uint64), np.zeros(self.new.records, np.uint64))

    def _identities(self, values: dict[str, Both]) -> tuple[Both, list[Both], list[Both]]:
        """The key of what a record is, its names, and the keys that tie it to a record that is something else."""
        old, new = self.old, self.new
        if not self.counterparts.features and not values:
            return unshared(old.records, new.records), [], []
        everything = combined(self._all_equal(), *values.values())
        was = self._subject(values)
        if was is None:
            by_name = trusted_names(old, new, dict(self.counterparts.features), everything)
            size = sum(old.features[name].stored_bytes for name in values if name in old.features)
            if self.names and by_name and size < LEAST_BYTES * old.records:  # such rows are equal by chance
                everything = combined(everything, *self.names.values())
            return everything, by_name, by_name
        now = new.feature(self.counterparts.features[was.name])
        is_held = Both(_is_held(old, was), _is_held(new, now))
        subject = Both(*map(np.where, is_held, values[was.name], everything))
        by_name = trusted_names(old, new, dict(self.counterparts.features), subject)
        likeness = None
        if was.name in old.pixels:
            is_alone = (~np.isin(subject.old, subject.new), ~np.isin(subject.new, subject.old))
            among = of_both(np.flatnonzero, is_held.old & is_alone[0], is_held.new & is_alone[1])
            likeness = keying.likeness_keys(old, new, was, now, among)
        return subject, by_name, [*by_name, *filter(None, [likeness])]

    def _subject(self, values: dict[str, Both]) -> Feature | None:
        """The feature that a record is, if one is: an image, or any other that is long and seldom repeats."""
        main = self.old.main_feature
        if main is None or main.name not in values:
            return None
        is_long = main.stored_bytes >= LEAST_BYTES * self.old.records
        return main if subject_of(self.old) or (is_long and are_distinct(values[main.name].old, 0.9)) else None

    def _spells_out_label(self, name: str) -> bool:
        """Whether a feature, such as the class's name, only repeats the label in both versions."""
        if not self.labels or name not in self.old.features or not names.is_annotation(name):
            return False
        was = self.old.feature(name)
        if was.role or not was.summary.vocabulary or not has_stable_values(self.old, was):
            return False
        for label in self.labels:
            keys = keying.value_keys(self.old, self.new, *label)
            if all(map(_follows, self.values[name], keys)):
                return True
        return False

    def _entries(self, dataset: Dataset, label: Feature) -> Categories:
        """The labels of boxes come in the order of the sorted boxes."""
        labels = classes_of(dataset, label)
        boxes = dataset.boxes
        if self.has_boxes and boxes and boxes.label == label and np.array_equal(box_fractions(dataset)[1], labels.rows):
            return Categories(labels.feature, labels.names, labels.codes[keying.box_order(dataset)], labels.rows)
        return labels

    def _flows(self, was: Feature, now: Feature, pairs: Both) -> Flows:
        old = self._entries(self.old, was)
        new = self._entries(self.new, now)
        entries, _ = keying.entry_pairs(Both(old.rows, new.rows), pairs)
        found = distinct(np.column_stack([old.codes[entries.old], new.codes[entries.new]]))
        codes = found.shapes.tolist()
        return {(old.names[a], new.names[b]): count for (a, b), count in zip(codes, found.counts.tolist(), strict=True)}

    def _label_keys(self, was: Feature, now: Feature, flows: Flows) -> Both:
        """A class has one key in both versions, whatever its number and name."""
        old = self._entries(self.old, was)
        new = self._entries(self.new, now)
        becomes = successors(class_outline(self.old, was), class_outline(self.new, now), flows)
        codes = {name: code for code, name in enumerate(new.names)}
        as_new = [codes.get(becomes.get(name, ""), len(codes) + code) for code, name in enumerate(old.names)]
        old_codes = np.array(as_new, np.int64)[old.codes]
        return Both(folded(self.old.records, old.rows, old_codes), folded(self.new.records, new.rows, new.codes))

    def _split_keys(self) -> Both:
        """All equal unless both versions have splits."""
        old, new = self.old.splits, self.new.splits
        if old is None or new is None:
            return self._all_equal()
        spelt = [[SPLIT_NAMES.get(name, name) for name in splits.names] for splits in (old, new)]
        known = spelt[0] + spelt[1]
        return Both(
            *(
                np.array(list(map(known.index, own)), np.uint64)[each.codes]
                for own, each in zip(spelt, (old, new), strict=True)
            )
        )


def _is_held(dataset: Dataset, feature: Feature) -> Array:
    column = dataset.column(feature.name)
    if feature.summary.empty_values:
        return np.asarray(np.bincount(column.value_rows, column["length"], dataset.records) > 0)
    return np.asarray(column["count"] > 0)


def _follows(keys: Array, labels: Array) -> bool:
    """Whether equal labels always come with equal keys."""
    order = np.argsort(labels)
    return not ((np.diff(labels[order]) == 0) & (np.diff(keys[order]) != 0)).any()
