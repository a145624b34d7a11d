"""The search for near duplicates, in O(n log n).

Each thumbnail gets a code of sign bits, which differs little between copies. Sorted by a part of the code, copies come
to lie side by side, so only neighbours are compared. Each part gives a pair another chance to meet.
"""

import numpy as np

from tfdebug.checks.groups import joined
from tfdebug.pixels.measures import PATTERN_LEVELS, THUMBNAIL
from tfdebug.results import Array

BITS, SORTS, NEIGHBOURS = 256, 16, 4
MOST_BITS_APART = 36
CHUNK = 8192
LEAST_SPREAD = 1 / 255
"""A thumbnail with less is flat, and its pattern is noise."""
MOST_BRIGHTENING, MOST_TINT = 0.25, 0.06


def near_leaders(measures: Array, sides: Array, among: Array, scale: tuple[float, float], threshold: float) -> Array:
    """For each picture, the first picture of its set. `scale` is the values of black and white."""
    leaders = np.arange(len(measures))
    among = among[measures["spread"][among] >= LEAST_SPREAD * (scale[1] - scale[0])]
    if len(among) < 2 or not threshold:
        return leaders
    levels = (measures["mean"][:, :3] - scale[0]) / (scale[1] - scale[0])
    codes = np.concatenate([_codes(measures["pattern"][chunk]) for chunk in _chunks(among)])
    for part in range(SORTS):
        order = np.argsort(np.roll(codes.view(np.uint16), part, axis=1).view(np.uint64)[:, 0])
        ordered, pictures = codes[order], among[order]
        for gap in range(1, NEIGHBOURS + 1):
            places = np.flatnonzero(np.bitwise_count(ordered[gap:] ^ ordered[:-gap]).sum(axis=1) <= MOST_BITS_APART)
            pairs = np.column_stack([pictures[places], pictures[places + gap]])
            pairs = pairs[leaders[pairs[:, 0]] != leaders[pairs[:, 1]]]
            copies = [chunk[_are_copies(chunk, measures, levels, sides, threshold)] for chunk in _chunks(pairs)]
            leaders = joined(leaders, *np.concatenate(copies).T)
    return leaders


def _chunks(array: Array) -> list[Array]:
    return np.split(array, range(CHUNK, len(array), CHUNK))


def _codes(patterns: Array) -> Array:
    planes = np.random.default_rng(0).standard_normal((patterns.shape[1], BITS), np.float32)
    return np.packbits(patterns.astype(np.float32) @ planes > 0, axis=1).view(np.uint64)


def _are_copies(pairs: Array, measures: Array, levels: Array, sides: Array, threshold: float) -> Array:
    """Two shots from a fixed camera differ as little as a copy does from its original.

    So a pair is allowed more than the threshold only where something explains it: another size, or another brightness,
    which clips the highlights.
    """
    left, right = pairs.T
    one, other = (measures["pattern"][side].astype(np.float32) / PATTERN_LEVELS for side in (left, right))
    distance = np.maximum(_rms(one - other), np.abs(one - other).max(axis=1) / 4)
    change = levels[left] - levels[right]
    brightening = np.abs(change.mean(axis=1))
    tint = np.abs(change - change.mean(axis=1, keepdims=True)).max(axis=1)
    relative = brightening / np.maximum(levels[left].mean(axis=1), 0.25)
    allowance = 1 + 1.5 * (sides[left] != sides[right]).any(axis=1) + 3 * (relative / 0.1 - 0.3).clip(0, 1)
    # Two skies share their gradient, but not what little detail they have.
    same_detail = _rms(_detail(one - other)) <= 0.6 * _rms(_detail(one)) + 0.01
    is_alike = (brightening <= MOST_BRIGHTENING) & (tint <= MOST_TINT) & same_detail
    return np.asarray(is_alike & (distance <= threshold * allowance))


def _detail(patterns: Array) -> Array:
    """Each cell less the mean of its four neighbours."""
    grid = patterns.reshape(-1, THUMBNAIL, THUMBNAIL)
    around = grid[:, :-2, 1:-1] + grid[:, 2:, 1:-1] + grid[:, 1:-1, :-2] + grid[:, 1:-1, 2:]
    return np.asarray(grid[:, 1:-1, 1:-1] - around / 4).reshape(-1, (THUMBNAIL - 2) ** 2)


def _rms(values: Array) -> Array:
    return np.asarray(np.sqrt(np.square(values).mean(axis=1)))
