"""Gathering items into lists."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")
AGREEING_SHARE = 0.8


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    """The items of each key, in the order that they came."""
    groups: dict[K, list[T]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def in_runs(items: Iterable[T], share: Callable[[T], float]) -> Iterator[list[T]]:
    """Runs of items, each ending once their shares add up to 1. Parsing has a fixed cost, so it is done in runs.

    >>> list(in_runs([1, 3, 4, 1], lambda size: size / 4))
    [[1, 3], [4], [1]]
    """
    run: list[T] = []
    filled = 0.0
    for item in items:
        run.append(item)
        filled += share(item)
        if filled >= 1:
            yield run
            run = []
            filled = 0
    if run:
        yield run


def usual_partners(counts: Mapping[tuple[K, T], int]) -> dict[K, T]:
    """The item that each key is most often paired with."""
    return dict(sorted(counts, key=counts.__getitem__))


def one_to_one(counts: Mapping[tuple[K, T], int]) -> dict[K, T]:
    """The usual partners, if they all differ and most pairs are of them. Otherwise nothing.

    >>> one_to_one({(0, "cat"): 9, (0, "dog"): 1, (1, "dog"): 9}), one_to_one({(0, "pet"): 9, (1, "pet"): 9})
    ({0: 'cat', 1: 'dog'}, {})
    """
    usual = usual_partners(counts)
    are_most = sum(counts[pair] for pair in usual.items()) >= AGREEING_SHARE * sum(counts.values())
    return usual if are_most and len(set(usual.values())) == len(usual) else {}
