"""Small helpers for saying what was measured, and in which records."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from tfdebug.results import Array
from tfdebug.text import counted
from tfdebug.tracing.audit.roles import Role
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.epochs.examples import Column

Owner = TypeVar("Owner")
Result = TypeVar("Result")


def once(measure: Callable[[Owner], Result]) -> Callable[[Owner], Result]:
    """Keeps the result on the argument, so that several checks share it and it goes when that does."""

    @functools.wraps(measure)
    def remembered(owner: Any) -> Any:
        if measure.__qualname__ not in vars(owner):
            vars(owner)[measure.__qualname__] = measure(owner)
        return vars(owner)[measure.__qualname__]

    return remembered


def data_name(tried: Attempt) -> str:
    return f"the {tried.feed.name} data" if tried.feed.name else "the data"


def column_of(tried: Attempt, role: Role) -> Column | None:
    return tried.examples.columns.get(role.index) if tried.examples else None


def extent(tried: Attempt) -> str:
    """How much the whole pass saw."""
    examples = counted(len(tried.examples.origins) if tried.examples else 0, "example")
    is_whole = tried.examples and tried.examples.is_whole
    return f"{'all' if is_whole else 'the first'} {examples} of {data_name(tried)}"


def origins_of(tried: Attempt, rows: Array) -> Array:
    """Of the rows of the whole pass that are marked."""
    return tried.examples.origins[np.flatnonzero(rows)] if tried.examples else np.zeros(0, object)


def span_text(low: float, high: float) -> str:
    """
    >>> span_text(-0.0, 1138.24)
    '0 to 1138'
    """
    return " to ".join(f"{end + 0.0:.0f}" if abs(end) >= 100 else f"{end + 0.0:.3g}" for end in (low, high))
