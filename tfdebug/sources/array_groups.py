"""Which arrays are features of the same examples, as `x_train` and `y_train` are, and which are shards of one."""

import math
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from tfdebug.errors import TfdebugError
from tfdebug.sources import names
from tfdebug.sources.arrays import arrays_in
from tfdebug.sources.source import File, StoredArray

MOST_ALIKE_FEATURES = 4
"""More files than this of one type and rank are shards, whatever their names."""


class _Found(NamedTuple):
    file: File
    array: StoredArray
    split: str
    feature: str
    shard: str

    @property
    def form(self) -> tuple[str, int]:
        return self.array.dtype, len(self.array.shape)

    def __str__(self) -> str:
        return f"{self.array.path}{self.array.member and ':'}{self.array.member} {self.array.shape}"


def group_arrays(files: Sequence[File], root: str) -> tuple[list[File], list[str]]:
    """The groups, and a notice for each array that is left out."""
    found = [item for file in files for item in _describe(file, root)]
    left_out = [item for item in found if not item.array.shape]
    groups: dict[tuple[str, str], list[_Found]] = {}
    for item in _join_shards([item for item in found if item.array.shape]):
        groups.setdefault((item.split, item.shard), []).append(item)
    in_splits = {item.feature for (split, _), group in groups.items() if split for item in group}
    kept = []
    for (split, _), group in groups.items():
        is_aside = not split and in_splits and not in_splits & {item.feature for item in group}
        kept.append([] if is_aside else _same_examples(group))
        left_out += [item for item in group if item not in kept[-1]]
    kept = list(filter(None, kept))
    notices = [f"{item} is left out, because its first axis is not that of the examples." for item in left_out]
    return [_as_file(group, is_alone=len(kept) == 1) for group in kept], notices


def _describe(file: File, root: str) -> list[_Found]:
    """An array that has its file to itself is named for the file. The arrays of one .npz are one shard."""
    arrays, stem = list(arrays_in(file.path)), os.path.splitext(os.path.basename(file.path))[0]
    split = names.split_of(file.path, root)
    if len(arrays) > 1:
        return [
            _Found(file, array, names.split_in(array.feature) or split, names.without_split(array.feature), file.path)
            for array in arrays
        ]
    feature = "/".join(filter(None, map(names.without_split, [*names.folders_of(file.path, root), stem])))
    return [_Found(file, array, split, feature, "") for array in arrays]


def _join_shards(found: list[_Found]) -> list[_Found]:
    """Files are shards of one feature where only numbers in their names differ, or where they cannot be paired."""
    families: dict[str, list[_Found]] = {}
    for item in found:
        families.setdefault(item.feature if item.shard else re.sub(r"\d+", "", item.feature), []).append(item)
    joined = []
    for family, members in families.items():
        if len({item.feature for item in members}) > 1 and len({item.form for item in members}) == 1:
            shared = family.strip("_-./ ")
            members = [item._replace(feature=shared, shard=str(re.findall(r"\d+", item.feature))) for item in members]
        joined += members
    features = {item.feature for item in joined}
    lengths = {(item.split, item.shard, item.array.shape[0]) for item in joined}
    cannot_pair = len(features) > MOST_ALIKE_FEATURES or len(lengths) > len({length[:2] for length in lengths})
    is_alike = len({item.form for item in joined}) == 1 and len({item.file for item in joined}) == len(joined)
    if cannot_pair and is_alike and not any(re.search(r"(?i)(^|[/_-])(y|labels?|targets?)$", f) for f in features):
        return [item._replace(feature="", shard=item.file.path) for item in joined]
    order = {item.array: place for place, item in enumerate(found)}
    return sorted(joined, key=lambda item: order[item.array])


def _same_examples(group: list[_Found]) -> list[_Found]:
    """Those as long as the largest. A far shorter list, such as class names, is not examples at all."""
    main = max(group, key=lambda item: math.prod(item.array.shape))
    examples = main.array.shape[0]
    for item in group:
        if item.array.shape[0] != examples and examples / 2 < item.array.shape[0] < examples * 2:
            raise TfdebugError(
                f"{main} and {item} differ in length, so they cannot be paired, and from_tensor_slices would fail. "
                "Save them again with one entry an example."
            )
    return [item for item in group if item.array.shape[0] == examples]


def _as_file(group: list[_Found], is_alone: bool) -> File:
    """With one set of examples, the features keep the names that they were saved under."""
    arrays = [item.array for item in group]
    if not is_alone or len({array.feature for array in arrays}) < len(arrays):
        arrays = [item.array._replace(feature=item.feature or "array") for item in group]
    if len({array.feature for array in arrays}) < len(arrays):
        raise TfdebugError(f"{group[0]} and {group[-1]} cannot be told apart by name. Open them one at a time.")
    files = dict.fromkeys(item.file for item in group)
    size, stamp = sum(file.size for file in files), "+".join(file.stamp for file in files)
    return File(arrays[0].path, size, stamp, split=group[0].split, arrays=tuple(arrays))
