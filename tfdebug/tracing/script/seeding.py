"""Noting the seeds that the user's code sets, in any thread."""

import contextlib
import functools
import inspect
import random
import sys
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.script.drawing import calling_line
from tfdebug.tracing.script.patching import Patches, Replacement
from tfdebug.tracing.script.source import Place, is_users

SEEDERS = ((np.random, "seed"), (np.random, "default_rng"), (random, "seed"), (tf.random, "set_seed"))
MOST_NOTED = 100_000
MAKE_BATCHES = ("__getitem__", "__next__", "on_epoch_end", "on_epoch_begin")


class Seed(NamedTuple):
    value: str
    places: list[Place]
    """The user's lines that led there, innermost first."""
    is_in_generator: bool


_listeners: list[list[Seed]] = []


@contextlib.contextmanager
def seeds_noted(seeds: list[Seed]) -> Iterator[None]:
    _listeners.append(seeds)
    try:
        with _hooks.in_place():
            yield
    finally:
        _listeners[:] = [each for each in _listeners if each is not seeds]


@Patches
def _hooks() -> list[Replacement]:
    return [(module, name, _noting(getattr(module, name))) for module, name in SEEDERS]


def _noting(plain: Any) -> Any:
    @functools.wraps(plain)
    def seeder(*arguments: Any, **options: Any) -> Any:
        given = next((seed for seed in (*arguments, *options.values()) if seed is not None), None)
        if given is not None and (seed := _seed(given)):
            for seeds in (each for each in list(_listeners) if len(each) < MOST_NOTED):
                seeds.append(seed)
        return plain(*arguments, **options)

    return seeder


def _seed(value: Any) -> Seed | None:
    frames = [(frame.f_code, line) for frame, line in traceback.walk_stack(sys._getframe())]
    own = [(code, line) for code, line in frames if is_users(code.co_filename)]
    places = [Place(code.co_filename, line) for code, line in own] or list(filter(None, [calling_line()]))
    is_in_generator = any(code.co_flags & inspect.CO_GENERATOR or code.co_name in MAKE_BATCHES for code, _ in own)
    return Seed(repr(value), places, is_in_generator) if places else None
