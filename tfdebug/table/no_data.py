"""The numbers, such as -9999, that stand for no data in rasters and tables."""

import numpy as np

from tfdebug.results import Array

SHORTEST_TENSOR = 8
"""A shorter list is a few unrelated numbers, and has no scale."""
NO_DATA_MARKS = (-999, -9999, -32767, -32768, -99999, -999999, -(2**31))
FLOAT_MARK = -1e30
"""GDAL marks no data with the lowest float32, in several roundings."""


def is_mark(number: float) -> bool:
    return number in NO_DATA_MARKS or -np.inf < number <= FLOAT_MARK


def no_data_in(numbers: Array) -> Array | None:
    """Where the numbers hold a usual mark that lies far below all the rest, as a clipped sample of audio does not."""
    if numbers.dtype.kind not in "if" or not numbers.size:
        return None
    lowest = np.fmin.reduce(numbers, axis=None)
    if not is_mark(float(lowest)):
        return None
    is_marked = numbers == lowest
    return is_marked if np.count_nonzero(numbers < lowest / 2) == np.count_nonzero(is_marked) else None


def with_nan_for_no_data(numbers: Array) -> Array:
    is_marked = no_data_in(numbers)
    return numbers if is_marked is None else np.where(is_marked, np.float32(np.nan), numbers)
