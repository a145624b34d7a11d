"""Whether an image's folder is its class, where there are label files too. It may as well be a part or a patient."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from tfdebug.formats.folder.layout import CONTAINERS
from tfdebug.formats.source import Source
from tfdebug.labels.joining.matched import Matched
from tfdebug.labels.layout import BOX_LABEL, BOXES, LABEL, MASK
from tfdebug.results import Array

NUMBERED_CLASS = re.compile(r"(class|label|grade).*|\d|\d+[-_. ]+[a-z]\D+|n\d{8}(-.*)?", re.IGNORECASE)
"""As `class_3`, `7`, `001.Albatross` and ImageNet's. Any other name with a digit is that of a part or a patient."""
FOLLOWS_FOLDERS = 0.8
"""With this share of the images in the folder where most of their label lie, the labels only repeat the folders."""


def yielding_to_folders(taken: Sequence[Matched], source: Source) -> list[Matched]:
    """The tables that are left unread, because the folders give the classes."""
    if not _has_classes(source):
        return []
    folders = np.array([file.label for file in source.files])
    sets = [own for own in taken if not own.labels.holds_images]
    inside = [own for own in sets if (folders[own.firsts.images] >= 0).any()]
    yielding = [own for own in inside if own.labels.table_columns and _yields(own, folders[own.firsts.images], source)]
    if len(yielding) == len(inside) and _look_like_classes(source):
        # To read a table of the other images alone would leave those in the folders with no class.
        return [own for own in sets if own.labels.table_columns]
    return yielding


def keeps_classes(source: Source, features: Collection[str]) -> bool:
    """Whether the folders still give each image its class once these are joined on, as they may beside masks."""
    if LABEL in features or BOX_LABEL in features or not _has_classes(source):
        return False
    return _look_like_classes(source) if MASK in features or BOXES in features else True


def _has_classes(source: Source) -> bool:
    return len({file.label for file in source.files} - {-1}) > 1


def _look_like_classes(source: Source) -> bool:
    """Cityscapes has a folder for each city, and no city is in two splits."""
    are_numbered = all(re.search(r"\d", name) and not NUMBERED_CLASS.fullmatch(name) for name in source.classes)
    pairs = {(file.label, file.split) for file in source.files if file.label >= 0}
    classes, splits = map(set, zip(*pairs, strict=True))
    are_apart = len(splits) > 1 and len(pairs) == len(classes)
    return not are_numbered and not are_apart and not any(name.lower() in CONTAINERS for name in source.classes)


def _yields(table: Matched, folders: Array, source: Source) -> bool:
    columns = table.annotations.columns
    if BOXES in columns:
        return False
    if LABEL not in columns:
        gives_splits = bool(table.split) or table.annotations.splits is not None
        return not gives_splits or any(file.split for file in source.files)
    if table.annotations.is_label_guessed and _look_like_classes(source):
        return True
    return _follow_folders(table.digests[table.firsts.entries], folders)


def _follow_folders(labels: Array, folders: Array) -> bool:
    kinds, codes = np.unique(labels, return_inverse=True)
    pairs, counts = np.unique(np.column_stack([codes, folders]), axis=0, return_counts=True)
    in_commonest_folder = np.zeros(len(kinds), np.int64)
    np.maximum.at(in_commonest_folder, pairs[:, 0], counts)
    has_about_one_a_folder = len(kinds) <= 1.5 * len(np.unique(folders))
    return bool(has_about_one_a_folder and in_commonest_folder.sum() >= FOLLOWS_FOLDERS * len(labels))
