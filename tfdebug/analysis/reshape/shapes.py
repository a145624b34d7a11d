"""How a shape that is asked for differs from the one that is stored."""

import itertools
import math
import operator

from tfdebug.schema.reading import Reading
from tfdebug.text import Shape

MOST_COLOURS = 4


def stored_shape(reading: Reading) -> Shape:
    """The axes in the order of the bytes."""
    shape = reading.shape
    return (*shape[:-3], shape[-1], *shape[-3:-1]) if reading.channels_first else shape


def resolved(shape: Shape, count: int) -> Shape:
    """With its -1 worked out, where the count allows."""
    missing, rest = divmod(count, size_of(shape))
    return tuple(size or (None if rest else missing) for size in shape)


def size_of(shape: Shape) -> int:
    return math.prod(size or 1 for size in shape)


def picture_in(shape: Shape) -> tuple[int, int, int] | None:
    """Height, width and channels, if that is what a shape looks like.

    >>> picture_in((299, 299)), picture_in((None, 3, 24, 32)), picture_in((784,))
    ((299, 299, 1), (24, 32, 3), None)
    """
    sizes = [size or 0 for size in (shape[1:] if len(shape) == 4 and shape[0] in (None, 1) else shape)]
    if len(sizes) == 3 and sizes[0] <= MOST_COLOURS < sizes[2]:
        sizes = [*sizes[1:], sizes[0]]
    if len(sizes) not in (2, 3) or not all(sizes) or min(sizes[:2]) <= MOST_COLOURS:
        return None
    return sizes[0], sizes[1], (*sizes, 1)[2]


def square(count: int, *channels: int) -> tuple[int, int, int] | None:
    """A square picture of this many values, with the first of the channel counts that allows one."""
    for depth in channels:
        if (side := math.isqrt(count // depth)) ** 2 * depth == count and side > MOST_COLOURS:
            return side, side, depth
    return None


def mismatch(asked: Shape, truth: Reading) -> str:
    """The cause, or "none" where `asked` is the stored shape or merely flattens it.

    >>> rgb = Reading("raw", "uint8", (24, 32, 3))
    >>> [mismatch(shape, rgb) for shape in [(None, 3), (32, 24, 3), (24, 32), (None, 24, 32, 1), (48, 64, 3)]]
    ['none', 'layout', 'channels', 'channels', 'wrong_size']
    """
    count = size_of(truth.shape)
    wanted, stored = (squeezed(shape) for shape in (resolved(asked, count), stored_shape(truth)))
    fits = None not in wanted and size_of(wanted) == count
    sides = list(picture_in(truth.shape) or ())[:2]
    is_widened = len(stored) == 3 and len(wanted) == 2 and min(size or 0 for size in wanted) > 4 * MOST_COLOURS
    if fits and _boundaries(wanted) <= _boundaries(stored):
        return "channels" if is_widened and sides and set(wanted) & set(sides) else "none"
    if fits and sorted(wanted, key=str) == sorted(stored, key=str):
        return "channels" if asked[0] is None and asked[-1] == 1 and not truth.channels_first else "layout"
    if not sides or (wanted[1:] == stored and len(stored) == 3):
        return "wrong_size"
    pairs = [list(pair) for pair in itertools.pairwise(wanted)]
    has_sides = any(
        all(a in (None, b) for a, b in zip(pair, order, strict=True))
        for pair in pairs
        for order in (sides, sides[::-1])
    )
    is_flat_picture = len(wanted) == 1 and size_of(wanted) in [math.prod(sides) * n for n in (1, 2, 3, 4)]
    return "channels" if (has_sides and len(wanted) <= 3 + (wanted[0] is None)) or is_flat_picture else "wrong_size"


def squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _boundaries(shape: Shape) -> set[int]:
    return set(itertools.accumulate((size or 1 for size in shape), operator.mul))
