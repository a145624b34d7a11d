"""The names and ids of records, which tell that two different records are versions of one."""

import os
from collections.abc import Iterator

import numpy as np
from xxhash import xxh3_64_intdigest

from tfdebug.dataset import Dataset
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.tools.diff.multisets import Both, equal_pairs, occur_once, of_both, unshared
from tfdebug.tools.diff.quantities import are_distinct
from tfdebug.tools.review.checks.duplicates.identity import stored_keys

FILE = "the file"


def is_name(dataset: Dataset, feature: Feature) -> bool:
    """An id that recurs, such as `user_id`, is data."""
    if feature.role or feature.static_shape or names.is_about_class(feature.name):
        return False
    is_called_so = names.is_id(feature.name) or (feature.is_bytes and names.is_file_or_key(feature.name))
    share = 0.9 if names.is_id_of_something_else(feature.name) else 0.1 if feature.is_bytes else 0.5
    return is_called_so and are_distinct(stored_keys(dataset, feature), share)


def trusted_names(old: Dataset, new: Dataset, paired: dict[str, str], content: Both) -> list[Both]:
    """The ways to name a record that hold for most of the records that are in both versions, the best first.

    A name that several records of one version have matches nothing.
    """
    candidates = [
        Both(keys, other_keys)
        for name, keys in _names(old)
        for other, other_keys in _names(new)
        if paired.get(name, name) == other or name.startswith(FILE) != other.startswith(FILE)
    ]
    if not candidates:
        return []
    alone = of_both(lambda keys: np.flatnonzero(occur_once(keys)), *content)
    found = equal_pairs(Both(content.old[alone.old], content.new[alone.new]))
    sure = Both(alone.old[found.old], alone.new[found.new])
    ranked = sorted(candidates, key=lambda keys: int(keys.differ(sure).sum()))
    return [_unless_repeated(keys) for keys in ranked if 2 * keys.differ(sure).sum() <= len(sure.old)]


def _unless_repeated(keys: Both) -> Both:
    return Both(*map(np.where, of_both(occur_once, *keys), keys, unshared(len(keys.old), len(keys.new))))


def _names(dataset: Dataset) -> list[tuple[str, Array]]:
    def find() -> Iterator[tuple[str, Array]]:
        source = dataset.source
        if source.format.is_file_a_record:
            paths = [source.relative(file.path).replace(os.sep, "/") for file in source.files]
            own = [path.rpartition("/")[2] for path in paths]
            for what, texts in (("path", paths), ("name", own), ("stem", [name.rpartition(".")[0] for name in own])):
                digests = np.array([xxh3_64_intdigest(text.encode(errors="replace")) for text in texts], np.uint64)
                yield f"{FILE}'s {what}", digests[dataset.table.file]
        for feature in dataset.features.values():
            if is_name(dataset, feature):
                yield feature.name, stored_keys(dataset, feature)

    return dataset.remember("record names", lambda: list(find()))
