"""Which feature of the new version each old one has become: by its name, else its role, else its values."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.labels.joining.labels import labels_of
from tfdebug.results import once_each
from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.table.measure import mix
from tfdebug.tools.diff.comparison import Counterparts
from tfdebug.tools.diff.keys import number_keys
from tfdebug.tools.diff.quantities import has_stable_values
from tfdebug.tools.review.checks.duplicates.identity import LEAST_BYTES, stored_keys

SKETCH = 64
"""The lowest hashes of a feature's values, which two features share as much as they share their values."""


def counterparts_of(old: Dataset, new: Dataset) -> Counterparts:
    paired: dict[str, str] = {}

    def take(candidates: Iterable[tuple[Feature | None, Feature | None]]) -> None:
        for was, now in candidates:
            if was and now and was.name not in paired and now.name not in paired.values():
                paired[was.name] = now.name

    def left() -> tuple[list[Feature], list[Feature]]:
        lost = [feature for name, feature in old.features.items() if name not in paired]
        return lost, [feature for name, feature in new.features.items() if name not in paired.values()]

    is_stored_alike = _storage(old) == _storage(new)
    by_name = ((feature, new.features.get(name)) for name, feature in old.features.items())
    for candidates in (by_name, _by_role(old, new)) if is_stored_alike else (_by_role(old, new), by_name):
        take(candidates)
    take(_by_values(old, new, *left()))
    if not is_stored_alike:
        take([(old.main_feature, new.main_feature)])
    lost, added = left()
    excused = [feature.name for feature in lost if _is_excused(old, feature, new, is_stored_alike)]
    excused += [feature.name for feature in added if _is_excused(new, feature, old, is_stored_alike)]
    return Counterparts(paired, frozenset(excused), is_stored_alike)


def _storage(dataset: Dataset) -> tuple[str, set[type]]:
    """The format, and the layouts of the label files."""
    return dataset.source.format.name, {type(own.labels) for own in labels_of(dataset.source).taken}


def _by_role(old: Dataset, new: Dataset) -> Iterator[tuple[Feature | None, Feature | None]]:
    yield old.schema.main_image, new.schema.main_image
    yield old.schema.label, new.schema.label
    if old.boxes and new.boxes:
        yield old.boxes.label, new.boxes.label
        yield from zip(old.boxes.features, new.boxes.features, strict=False)
    if len(old.schema.masks) == len(new.schema.masks) == 1:
        yield old.schema.masks[0], new.schema.masks[0]


def _by_values(
    old: Dataset, new: Dataset, lost: list[Feature], added: list[Feature]
) -> Iterator[tuple[Feature, Feature]]:
    """Features that hold just the same values, and then those that share many."""
    if not lost or not added:
        return
    was = [(feature, *_sketch(old, feature)) for feature in lost]
    now = [(feature, *_sketch(new, feature)) for feature in added]
    candidates = []
    for (feature, total, lowest), (other, other_total, other_lowest) in itertools.product(was, now):
        is_long = feature.stored_bytes >= LEAST_BYTES * feature.summary.filled  # so never equal by chance
        shared = len(lowest & other_lowest)
        if shared > 1 and (total == other_total or is_long or 3 * shared >= SKETCH):
            candidates.append((total != other_total, -shared, feature.name, other.name))
    yield from ((old.feature(name), new.feature(other)) for _, _, name, other in sorted(candidates))


def _sketch(dataset: Dataset, feature: Feature) -> tuple[int, set[int]]:
    is_list = not (feature.is_bytes or feature.has_pixels)
    keys = number_keys(dataset, feature, np.float32) if is_list else mix(stored_keys(dataset, feature))
    return int(keys.sum(dtype=np.uint64)), set(once_each(keys)[:SKETCH].tolist())


def _is_excused(dataset: Dataset, feature: Feature, other: Dataset, is_stored_alike: bool) -> bool:
    """Whether the other version lacks it only because it is another format, such as a folder of images."""
    if is_stored_alike:
        return False
    if feature.is_box:
        return bool(other.boxes) or not feature.summary.filled
    if feature.is_keypoints:
        return any(each.is_keypoints for each in other.features.values()) or dataset.is_joined(feature)
    if feature.role:
        return False
    is_about_record = names.is_annotation(feature.name) or not has_stable_values(dataset, feature)
    return is_about_record or not feature.summary.filled or other.source.format.holds_image_files
