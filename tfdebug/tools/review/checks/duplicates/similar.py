"""The search for near duplicates, in O(n log n).

Each thumbnail gets a code of sign bits, which differs little between copies. Sorted by a part of the code, copies come
to lie side by side, so only neighbours are compared. Each part gives a pair another chance to meet.

The search runs once, at the usual threshold, and keeps its near misses. Other thresholds start from what it found.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128

from tfdebug.results import Array
from tfdebug.table import cache
from tfdebug.table.pixel_columns import PATTERN_LEVELS, THUMBNAIL
from tfdebug.tools.review.checks.duplicates.groups import in_company, joined

USUAL, LOOSEST = 0.05, 0.2
"""The default threshold, and the highest."""
BITS, SORTS, NEIGHBOURS = 256, 16, 4
MOST_BITS_APART = 36
CHUNK = 1024
MISS = np.dtype([("pair", "u4", 2), ("distance", "f8")])
WORTH_CACHING = 20_000
LEAST_SPREAD = 1 / 255
"""A thumbnail with less is flat, and its pattern is noise."""
MOST_BRIGHTENING, MOST_TINT = 0.25, 0.06
TINY_SIDE = 48
MOVED_LEVELS, MOVED_PEAK = 6 / 255, 6
"""Something has moved where one cell differs by this much, and by this many times the typical difference."""


class Thumbnails(NamedTuple):
    """What is compared of each image. Levels run from 0 for black to 1 for white."""

    patterns: Array
    levels: Array
    """The mean of each colour channel."""
    spread: Array
    sides: Array

    @classmethod
    def of(cls, measures: Array, sides: Array, black: float, white: float) -> "Thumbnails":
        span = white - black
        return cls(measures["pattern"], (measures["mean"][:, :3] - black) / span, measures["spread"] / span, sides)


def near_leaders(images: Thumbnails, among: Array, threshold: float, sources: Sequence[str] = ()) -> Array:
    """For each image, the first image of its set. Only those `among` are compared. The cache is told the `sources`."""
    if not threshold:
        return np.arange(len(images.patterns))
    leaders, misses = _cached_search(images, among, USUAL, sources)
    if threshold < USUAL:
        return _cached_search(images, in_company(leaders), threshold, sources)[0]
    return joined(leaders, *misses["pair"][misses["distance"] <= threshold].T)


def _cached_search(images: Thumbnails, among: Array, threshold: float, sources: Sequence[str]) -> tuple[Array, Array]:
    if len(among) < WORTH_CACHING:
        return _search(images, among, threshold)
    digest = xxh3_128()
    for array in (*images, among):
        for start in range(0, len(array), 16 * CHUNK):
            digest.update(array[start : start + 16 * CHUNK].tobytes())
    if parts := cache.load(key := cache.key_of(("near and misses", digest.hexdigest(), threshold))):
        return np.frombuffer(parts[0], np.int64), np.frombuffer(parts[1], MISS)
    leaders, misses = _search(images, among, threshold)
    with contextlib.suppress(OSError):
        cache.save(key, [leaders.tobytes(), misses.tobytes()], sources)
    return leaders, misses


def _search(images: Thumbnails, among: Array, threshold: float) -> tuple[Array, Array]:
    """The leaders, and the `MISS`es that a higher threshold would join."""
    leaders = np.arange(len(images.patterns), dtype=np.int64)
    misses = np.zeros(0, MISS)
    for pairs in _neighbours(images, among[images.spread[among] >= LEAST_SPREAD]):
        pairs = pairs[leaders[pairs[:, 0]] != leaders[pairs[:, 1]]]
        tried = np.zeros(len(pairs), MISS)
        tried["pair"] = pairs
        tried["distance"] = np.concatenate([_distances(chunk, images) for chunk in _chunks(pairs)])
        leaders = joined(leaders, *pairs[tried["distance"] <= threshold].T)
        misses = np.append(misses, tried[(threshold < tried["distance"]) & (tried["distance"] <= LOOSEST)])
        if len(misses) > 2 * len(among):
            misses = _spanning(leaders, misses)
    return leaders, misses


def _neighbours(images: Thumbnails, among: Array) -> Iterator[Array]:
    """Pairs with like codes, for each sort and each gap in it."""
    codes = _sign_codes(images, among)
    for part in range(SORTS):
        order = np.argsort(codes.view(np.uint16).take(np.arange(4) - part, axis=1).view(np.uint64)[:, 0])
        ordered = codes.take(order, axis=0)
        members = among[order]
        for gap in range(1, NEIGHBOURS + 1):
            places = np.flatnonzero(_may_be_copies(ordered[gap:], ordered[:-gap]))
            yield np.column_stack([members[places], members[places + gap]])
        del ordered  # before the next is made


def _spanning(leaders: Array, misses: Array) -> Array:
    """Fewer misses than there are sets, which join the same at any threshold: Borůvka's spanning forest."""
    misses = misses[np.argsort(misses["distance"])]
    is_kept = np.zeros(len(misses), bool)
    while len(apart := np.flatnonzero(np.not_equal(*leaders[misses["pair"].T]))):
        nearest = np.full(len(leaders), len(misses))
        for side in misses["pair"][apart].T:
            np.minimum.at(nearest, leaders[side], apart)
        is_kept[nearest[nearest < len(misses)]] = True
        leaders = joined(leaders, *misses["pair"][is_kept].T)
    return misses[is_kept]


def comparer(images: Thumbnails, among: Array, threshold: float) -> Callable[[Array, Array], Array]:
    """A test of whether two of the ascending images `among` are copies of each other, and not merely of one set."""

    @lru_cache
    def codes() -> Array:
        """Only once they are needed, which in a scan may be never."""
        return _sign_codes(images, among)

    def are_copies(left: Array, right: Array) -> Array:
        found = _may_be_copies(*codes().take(np.searchsorted(among, [left, right]), axis=0))
        for places in _chunks(np.flatnonzero(found)):
            pairs = np.column_stack([left[places], right[places]])
            # The allowance depends on which comes first, and the search may have met them in either order.
            found[places] = np.minimum(_distances(pairs, images), _distances(pairs[:, ::-1], images)) <= threshold
        return found

    return are_copies


def _sign_codes(images: Thumbnails, among: Array) -> Array:
    planes = np.random.default_rng(0).standard_normal((THUMBNAIL**2, BITS), np.float32)
    codes = np.empty((len(among), BITS // 8), np.uint8)
    for chunk, own in zip(_chunks(among), _chunks(codes), strict=True):
        own[:] = np.packbits(images.patterns[chunk].astype(np.float32) @ planes > 0, axis=1)
    return codes.view(np.uint64)


def _may_be_copies(left_codes: Array, right_codes: Array) -> Array:
    apart = np.zeros(len(left_codes), np.uint16)
    for left, right in zip(left_codes.T, right_codes.T, strict=True):
        apart += np.bitwise_count(left ^ right)
    return apart <= MOST_BITS_APART


def _chunks(array: Array) -> list[Array]:
    return np.split(array, range(CHUNK, len(array), CHUNK))


def _distances(pairs: Array, images: Thumbnails) -> Array:
    """The lowest threshold at which each pair are copies. It is infinite where none would do."""
    change = images.levels[pairs[:, 0]] - images.levels[pairs[:, 1]]
    brightening = np.abs(change.mean(axis=1))
    tint = np.abs(change - change.mean(axis=1, keepdims=True)).max(axis=1)
    has_like_levels = (brightening <= MOST_BRIGHTENING) & (tint <= MOST_TINT)
    distances = np.full(len(pairs), np.inf)
    left, right = pairs[has_like_levels].T
    distances[has_like_levels] = _pattern_distances(images, left, right, brightening[has_like_levels])
    return distances


def _pattern_distances(images: Thumbnails, left: Array, right: Array, brightening: Array) -> Array:
    patterns = images.patterns[left].astype(np.float32)
    difference = patterns - images.patterns[right]
    typical = _rms(difference) / PATTERN_LEVELS
    peak = np.abs(difference).max(axis=1) / PATTERN_LEVELS
    distances = np.maximum(typical, peak / 4) / _allowance(images, left, right, brightening)
    # Recompression touches every cell a little. Resizing and clipped highlights can touch a few a lot.
    is_unchanged = (images.sides[left] == images.sides[right]).all(axis=1) & (brightening < 0.01)
    is_unchanged &= np.isclose(images.spread[left], images.spread[right], rtol=0.03)
    has_moved = is_unchanged & (peak * images.spread[left] > MOVED_LEVELS) & (peak > MOVED_PEAK * typical)
    is_close = (distances <= LOOSEST) & ~has_moved
    # Two skies share their gradient, but not what little detail they have.
    is_close[is_close] = _rms(_detail(difference[is_close])) <= 0.6 * _rms(_detail(patterns[is_close])) + 0.25
    return np.where(is_close, distances, np.inf)


def _allowance(images: Thumbnails, left: Array, right: Array, brightening: Array) -> Array:
    """How many times the threshold a pair may differ by.

    Two shots from a fixed camera differ as little as a copy does from its original, so more than the threshold is
    allowed only where something explains it.
    """
    side = np.minimum(images.sides[left], images.sides[right]).min(axis=1).clip(1)
    resampling = np.where((images.sides[left] != images.sides[right]).any(axis=1), 1.5, 0)
    # Halving a small image without smoothing it shifts the cells, and lets fine texture into them.
    ratios = images.sides[left] / images.sides[right].clip(1)
    is_halved = (np.abs(np.abs(np.log2(ratios.clip(1e-6))) - 1) < 0.05).all(axis=1)
    aliasing = np.where(is_halved, (150 / side).clip(0, 4), 0)
    gain = brightening / np.maximum(images.levels[left].mean(axis=1), 0.25)
    # In a tiny image, such as a digit, another brightness more often means another stroke.
    clipped_highlights = np.where(side >= TINY_SIDE, 3 * (10 * gain - 0.3).clip(0, 1), 0)
    # A cell of few pixels does not average out compression noise, which shows most where the contrast is low.
    noise = (200 / side - 0.5).clip(0, 2) * 0.08 / images.spread[left].clip(0.04)
    return np.asarray(1 + resampling + aliasing + clipped_highlights + noise)


def _detail(patterns: Array) -> Array:
    """Each cell less the mean of its four neighbours."""
    grid = patterns.reshape(-1, THUMBNAIL, THUMBNAIL)
    around = grid[:, :-2, 1:-1] + grid[:, 2:, 1:-1] + grid[:, 1:-1, :-2] + grid[:, 1:-1, 2:]
    return np.asarray(grid[:, 1:-1, 1:-1] - around / 4).reshape(-1, (THUMBNAIL - 2) ** 2)


def _rms(values: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1]))
