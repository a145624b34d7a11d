"""Noting the lists and arrays that the user's code shuffles on their own, before any pipeline has them."""

import contextvars
import functools
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tfdebug.tracing.script.patching import Patches, Replacement
from tfdebug.tracing.script.source import Place, is_users

FEWEST_ROWS = 8
ROWS_LOOKED_AT = 1000


class Shuffled(NamedTuple):
    place: Place
    length: int
    order: int
    """Equal for two calls that move the rows alike."""
    holds_images: bool
    classes: int
    """How many, where the rows look like labels. Else 0."""


NOTED: contextvars.ContextVar[list[Shuffled] | None] = contextvars.ContextVar("shuffled", default=None)


def _note(rows: Any, state: Callable[[], Any]) -> None:
    caller = sys._getframe(2)
    noted = NOTED.get()
    if noted is None or not is_users(caller.f_code.co_filename) or not isinstance(rows, list | np.ndarray):
        return
    if getattr(rows, "ndim", 1) and len(rows) >= FEWEST_ROWS:
        place = Place(caller.f_code.co_filename, caller.f_lineno)
        holds_images = getattr(rows[0], "ndim", 0) > 1
        noted.append(Shuffled(place, len(rows), hash(pickle.dumps(state())), holds_images, _classes(rows)))


def _classes(rows: Any) -> int:
    """Labels are numbers, names or one-hot rows, each of which comes again and again. True and False mark a split."""
    sample = rows[:: 1 + len(rows) // ROWS_LOOKED_AT]
    if not all(isinstance(row, int | float | str | np.generic | np.ndarray) for row in sample):
        return 0
    arrays = [np.asarray(row) for row in sample]
    if any(row.dtype.kind not in "iufUS" or row.ndim > 1 or np.count_nonzero(row) > 1 for row in arrays):
        return 0
    count = len({row.tobytes() for row in arrays})
    return count if count <= len(sample) / 4 else 0


def _noting(plain: Any, state: Callable[[], Any]) -> Any:
    @functools.wraps(plain)
    def shuffle(x: Any, *rest: Any, **options: Any) -> Any:
        _note(x, state)
        return plain(x, *rest, **options)

    vars(shuffle)["__self__"] = plain.__self__  # which tells `drawing` that it draws
    return shuffle


@Patches
def shuffles_noted() -> Iterator[Replacement]:
    yield random, "shuffle", _noting(random.shuffle, random.getstate)
    for name in ("shuffle", "permutation"):
        yield np.random, name, _noting(getattr(np.random, name), np.random.get_state)
