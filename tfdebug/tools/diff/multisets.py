"""Pairing the records of two versions by 64-bit keys. Each record is used once, so that copies count."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from tfdebug.results import Array
from tfdebug.table.measure import mix
from tfdebug.tools.review.checks.duplicates.identity import SCRAMBLE

T = TypeVar("T")


class Both(NamedTuple):
    """Something of the old version and of the new: a key for each record, or the two rows of each pair."""

    old: Array
    new: Array

    def where(self, which: Array | slice) -> "Both":
        return Both(self.old[which], self.new[which])

    def differ(self, pairs: "Both") -> Array:
        """Of keys: for each pair of rows, whether its two keys differ."""
        return np.asarray(self.old[pairs.old] != self.new[pairs.new])


def of_both(function: Callable[[T], Array], old: T, new: T) -> Both:
    return Both(function(old), function(new))


def combined(first: Both, *others: Both) -> Both:
    """Keys that are equal where all of these are."""
    old, new = first
    for other in others:
        old = mix(old + SCRAMBLE) + other.old
        new = mix(new + SCRAMBLE) + other.new
    return Both(old, new)


def folded(records: int, rows: Array, values: Array) -> Array:
    """One key for each record, from its values in their order. `rows` ascend."""
    counts = np.bincount(rows, minlength=records)
    places = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    return summed(records, rows, values.astype(np.uint64) * SCRAMBLE + places.view(np.uint64))


def summed(records: int, rows: Array, values: Array) -> Array:
    """One key for each record, from its values in any order."""
    keys = np.zeros(records, np.uint64)
    np.add.at(keys, rows, mix(values + SCRAMBLE))
    return keys


def unshared(old_records: int, new_records: int) -> Both:
    """Keys that match nothing."""
    return Both(*np.split(mix(np.arange(old_records + new_records, dtype=np.uint64) + SCRAMBLE), [old_records]))


def occur_once(keys: Array) -> Array:
    order = np.argsort(keys)
    is_first = np.append(True, keys[order[1:]] != keys[order[:-1]])[: len(keys)]
    is_alone = np.empty(len(keys), bool)
    is_alone[order] = is_first & np.append(is_first[1:], True)[: len(keys)]
    return is_alone


def equal_pairs(keys: Both) -> Both:
    """The nth old record with a key goes with the nth new one."""
    old_order, new_order = of_both(lambda own: np.argsort(own, kind="stable"), *keys)
    old = keys.old[old_order]
    new = keys.new[new_order]
    places = np.searchsorted(new, old) + np.arange(len(old)) - np.searchsorted(old, old)
    is_found = places < np.searchsorted(new, old, "right")
    return Both(old_order[is_found], new_order[places[is_found]])


def paired_in_turn(stages: Iterable[Both], old_records: int, new_records: int) -> Both:
    """Each stage pairs what those before it left. The pairs are in the order of the new version."""
    partners = np.full(new_records, -1)
    left = Both(np.arange(old_records), np.arange(new_records))
    for keys in stages:
        found = equal_pairs(Both(keys.old[left.old], keys.new[left.new]))
        partners[left.new[found.new]] = left.old[found.old]
        left = Both(np.delete(left.old, found.old), np.delete(left.new, found.new))
    new = np.flatnonzero(partners >= 0)
    return Both(partners[new], new)
