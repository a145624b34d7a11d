"""A stratified split in which duplicates, and the records of one patient or scene, stay on one side."""

from collections.abc import Mapping, Sequence

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.beside import UNSPLIT
from tfdebug.results import Array, once_each
from tfdebug.text import counted
from tfdebug.tools.review.checks.duplicates.findings import alike
from tfdebug.tools.review.checks.duplicates.groups import joined
from tfdebug.tools.review.checks.duplicates.ids import same_id, source_ids

PLACED_SINGLY = 10_000
"""The largest and rarest groups. The others are too many and too small to need it."""
SIZE_WEIGHT = 4
"""How much more the size of a split counts than its share of one class."""


def parse_shares(split: str | Mapping[str, float]) -> dict[str, float]:
    """
    >>> parse_shares("train=0.75, val=0.25"), parse_shares("train=90%,test=10%")
    ({'train': 0.75, 'val': 0.25}, {'train': 0.9, 'test': 0.1})
    """
    pairs = [part.partition("=")[::2] for part in split.split(",")] if isinstance(split, str) else list(split.items())
    try:
        shares = {name.strip().lower(): float(str(share).strip().removesuffix("%")) for name, share in pairs}
    except ValueError:
        shares = {}
    total = sum(shares.values())
    is_whole = np.isclose(total, (1, 100), rtol=0.011).any()
    if len(shares) != len(pairs) or not is_whole or min(shares.values()) <= 0:
        raise TfdebugError(f"{split!r} is no split. Give shares that add up to 1, as in train=0.8,val=0.1,test=0.1.")
    if odd := [name for name in shares if not name.isidentifier() or name == UNSPLIT]:
        raise TfdebugError(f"{odd[0]!r} cannot name a split. Use a word such as train, val or test.")
    return {name: share / total for name, share in shares.items()}


def groups_of(dataset: Dataset, features: Sequence[str], thresholds: Mapping[str, float]) -> Array:
    """The leaders of the records that are alike, or share a value of one of the features."""
    leaders = alike(dataset, thresholds)
    for name in features:
        leaders = joined(leaders, np.arange(dataset.records), same_id(dataset, dataset.feature(name)))
    return leaders


def grouping_features(dataset: Dataset, named: Sequence[str]) -> list[str]:
    """Those that are named, and the ids of patients, scenes and the like."""
    if lists := [name for name in named if dataset.feature(name).summary.count != (1, 1)]:
        raise TfdebugError(f"--group takes a feature with one value in a record, and {lists[0]} is not one.")
    return list(dict.fromkeys([*named, *(feature.name for feature in source_ids(dataset))]))


def stratified(groups: Array, rows: Array, classes: Array, shares: Array, random: np.random.Generator) -> Array:
    """The split of each record. `groups` has a number for each, and `rows` and `classes` an entry for each label."""
    distinct, groups = np.unique(groups, return_inverse=True)
    if len(distinct) < len(shares):
        kept = counted(len(distinct), "record or group", "records or groups")
        raise TfdebugError(f"{kept} that must stay together cannot be cut into {len(shares)} splits.")
    groups = random.permutation(len(distinct))[groups]
    sizes = np.bincount(groups)
    # The last column counts records, and each other one the records of a class.
    width = classes.max(initial=-1) + 2
    labelled = once_each(rows * width + classes)
    keys = np.append(groups[labelled // width] * width + labelled % width, groups * width + width - 1)
    keys, counts = np.unique(keys, return_counts=True)
    owners, columns = np.divmod(keys, width)
    totals = np.bincount(columns, counts, width)
    edges = np.searchsorted(owners, np.arange(len(sizes) + 1))
    rarest = columns[np.lexsort((totals[columns], owners))[edges[:-1]]]
    order = np.lexsort((totals[rarest], -sizes))

    wanted = shares[:, None] * totals.clip(1)
    weights = np.append(np.ones(width - 1), SIZE_WEIGHT) / wanted
    splits = np.zeros(len(sizes), np.int64)
    for group in order[:PLACED_SINGLY].tolist():  # to where it lowers the weighted squares of what is wanted most
        own, count = columns[edges[group] : edges[group + 1]], counts[edges[group] : edges[group + 1]]
        splits[group] = ((2 * wanted[:, own] - count) * count * weights[:, own]).sum(axis=1).argmax()
        wanted[splits[group], own] -= count
    rest = order[PLACED_SINGLY:]
    rest = rest[np.lexsort((rest, rarest[rest]))]
    splits[rest] = _in_proportion(rarest[rest], sizes[rest], wanted.clip(1e-9))
    for empty in np.setdiff1d(np.arange(len(shares)), splits):
        donors = order[splits[order] == np.bincount(splits).argmax()]
        splits[donors[-1]] = empty
    return np.asarray(splits[groups])


def _in_proportion(strata: Array, sizes: Array, wanted: Array) -> Array:
    """Cuts each run of one stratum as its column of `wanted` says."""
    totals = np.bincount(strata, sizes)
    middles = (sizes.cumsum() - sizes / 2 - (totals.cumsum() - totals)[strata]) / totals[strata]
    cuts = wanted.cumsum(axis=0)[:-1] / wanted.sum(axis=0)
    return np.asarray((middles > cuts[:, strata]).sum(axis=0))
