"""Noting which line of the user's code made each dataset.

The hooks on `tf.data.Dataset` last as long as a recording, and do nothing for the threads that are not recording.
"""

import builtins
import contextlib
import contextvars
import functools
import itertools
import os
import sys
import tempfile
import traceback
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CellType, FrameType, FunctionType
from typing import Any

import numpy as np

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.script.drawing import draws_noted
from tfdebug.tracing.script.opening import Opened, openings_noted, readers_noted
from tfdebug.tracing.script.patching import Patches, Replacement
from tfdebug.tracing.script.scenes import Scene, parameters_of, scene_at
from tfdebug.tracing.script.seeding import Seed, seeds_noted
from tfdebug.tracing.script.shuffling import NOTED, Shuffled, shuffles_noted
from tfdebug.tracing.script.source import Place, is_users

SCRATCH = "tfdebug-trace-"
WRAPPERS = ("new_func", "error_handler", "wrapper", "wrapped", "inner", "decorator", "__call__", "apply", "_apply_fn")


@dataclass(frozen=True, eq=False)
class Call:
    """One call from the user's code into a library. It may make several datasets."""

    name: str
    place: Place | None
    end_column: int | None = None
    """Tells two calls on one line apart."""
    function: Callable[..., Any] | None = None
    """Its `map_func`, with the names that it uses as they were at the call."""
    scene: Scene | None = None

    def __str__(self) -> str:
        return f"{self.name} on line {self.place.line}" if self.place else self.name


_stand_ins: weakref.WeakKeyDictionary[Any, Call] = weakref.WeakKeyDictionary()


class Recording:
    def __init__(self, scratch: str) -> None:
        self.scratch = scratch
        self.made: dict[int, tuple[Any, Call]] = {}
        self.moved: dict[str, str] = {}
        """For each path in the scratch folder, the one that the user's code asked for."""
        self.measured: dict[int, Any] = {}
        """The datasets whose length the user's code asked for."""
        self.shuffled: list[Shuffled] = []
        self.opened = Opened()
        self.seeds: list[Seed] = []
        self._latest: tuple[FrameType, Call] | None = None

    def call_of(self, dataset: Any) -> Call | None:
        if dataset in _stand_ins:
            return _stand_ins[dataset]
        return self.made[id(dataset)][1] if id(dataset) in self.made else None

    def so_far(self) -> "Recording":
        """A copy that hears of no later call."""
        copy = Recording(self.scratch)
        copy.made = dict(self.made)
        copy.measured = dict(self.measured)
        return copy

    @property
    def last_dataset(self) -> Any:
        return next(reversed(self.made.values()), (None,))[0]

    def note(self, dataset: Any, frame: FrameType) -> None:
        library: list[FrameType] = []
        for outer, line in traceback.walk_stack(frame):
            if is_users(outer.f_code.co_filename):
                if not self._latest or self._latest[0] is not library[0]:
                    self._latest = library[0], _call(outer, line, outer.f_lasti, library)
                self.made[id(dataset)] = dataset, self._latest[1]
                return
            if outer.f_code is build.__code__:
                return
            library.insert(0, outer)


_current: contextvars.ContextVar[Recording | None] = contextvars.ContextVar("recording", default=None)


@contextlib.contextmanager
def recording() -> Iterator[Recording]:
    """Cache files and snapshots go to a folder that is removed on the way out."""
    with (
        _hooks.in_place(),
        draws_noted.in_place(),
        shuffles_noted.in_place(),
        tempfile.TemporaryDirectory(prefix=SCRATCH, ignore_cleanup_errors=True) as scratch,
    ):
        record = Recording(scratch)
        with openings_noted(record.opened), seeds_noted(record.seeds):
            yield record


def build(builder: Callable[[], Any], record: Recording) -> Any:
    token = _current.set(record)
    noting = NOTED.set(record.shuffled)
    try:
        return builder()
    finally:
        NOTED.reset(noting)
        _current.reset(token)


def current_recording() -> Recording:
    """For a builder, while it runs."""
    record = _current.get()
    assert record
    return record


def made_for_user(call: Call, *datasets: Any) -> None:
    """Names the stage of datasets that tfdebug makes in the place of Keras, or of a loop."""
    _stand_ins.update(dict.fromkeys(datasets, call))


def failed_call(error: BaseException) -> tuple[Call, list[Any]] | None:
    """The tf.data call that raised while the pipeline was built, and the datasets that it was given."""
    user = None
    library: list[FrameType] = []
    entry = error.__traceback__
    while entry:
        frame = entry.tb_frame
        library.append(frame)
        if is_users(frame.f_code.co_filename):
            user = entry
            library = []
        elif user and frame.f_globals.get("__name__", "").startswith("tensorflow.python.data."):
            values = [value for key, value in frame.f_locals.items() if key in ("self", "args", "dataset", "datasets")]
            values = [] if frame.f_code.co_name == "__init__" else values  # that `self` is only half made
            given = [value for value in tf.nest.flatten(values) if isinstance(value, tf.data.Dataset)]
            return _call(user.tb_frame, user.tb_lineno, user.tb_lasti, library), given
        entry = entry.tb_next
    return None


def _call(user: FrameType, line: int, instruction: int, library: list[FrameType]) -> Call:
    position = next(itertools.islice(user.f_code.co_positions(), instruction // 2, None))
    callee = next((each for each in library if each.f_code.co_argcount or each.f_code.co_name not in WRAPPERS), user)
    name = _name([callee]) if callee.f_code.co_name == "__init__" else callee.f_code.co_name
    scene = scene_at(user, instruction, name, parameters_of(callee))
    return Call(_name(library), Place(user.f_code.co_filename, line), position[3], _frozen(library[0]), scene)


def _frozen(frame: FrameType) -> Callable[..., Any] | None:
    """A `flat_map`'s function is traced again later, when a loop around the call has moved on."""
    function = frame.f_locals.get("map_func") if frame.f_code.co_name in ("flat_map", "interleave") else None
    if not isinstance(function, FunctionType):
        return None
    cells = tuple(map(_copied, function.__closure__ or ()))
    frozen = FunctionType(function.__code__, dict(function.__globals__), None, function.__defaults__, cells)
    frozen.__kwdefaults__ = function.__kwdefaults__
    vars(frozen).update(vars(function))
    return frozen


def _copied(cell: CellType) -> CellType:
    try:
        return CellType(cell.cell_contents)
    except ValueError:  # the name has no value yet
        return cell


def _name(library: list[FrameType]) -> str:
    """What the user called, given the frames from there inwards."""
    frame = next((frame for frame in library if frame.f_code.co_name not in WRAPPERS), library[0])
    if frame.f_code.co_name == "__init__":
        return type(frame.f_locals["self"]).__name__.removesuffix("V2").removesuffix("V1")
    return frame.f_code.co_name.removesuffix("_v2")


@Patches
def _hooks() -> list[Replacement]:
    plain = dict(vars(tf.data.Dataset))

    def __init__(self: Any, variant_tensor: Any) -> None:
        plain["__init__"](self, variant_tensor)
        if (record := _current.get()) and tf.executing_eagerly():
            record.note(self, sys._getframe())

    def cache(self: Any, filename: Any = "", name: str | None = None) -> Any:
        return plain["cache"](self, filename if isinstance(filename, str) and not filename else _moved(filename), name)

    def snapshot(self: Any, path: Any, *arguments: Any, **options: Any) -> Any:
        return plain["snapshot"](self, _moved(path), *arguments, **options)

    hooks: list[Any] = [__init__, cache, snapshot]
    lengths = [(tf.data.Dataset, "__len__"), (tf.data.Dataset, "cardinality"), (tf.data.experimental, "cardinality")]
    return [
        (builtins, "__import__", _hooking(builtins.__import__)),
        *((tf.data.Dataset, hook.__name__, functools.wraps(plain[hook.__name__])(hook)) for hook in hooks),
        *((owner, name, _noting_length(getattr(owner, name))) for owner, name in lengths),
    ]


def _hooking(plain: Any) -> Any:
    """A library that takes long to import is hooked only when the user's code has imported it."""

    @functools.wraps(plain)
    def __import__(*arguments: Any, **options: Any) -> Any:
        module = plain(*arguments, **options)
        if is_users(sys._getframe(1).f_code.co_filename):
            readers_noted.renew()
            shuffles_noted.renew()
        return module

    return __import__


def _noting_length(plain: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @functools.wraps(plain)
    def length(dataset: Any) -> Any:
        if (record := _current.get()) and tf.executing_eagerly() and is_users(sys._getframe(1).f_code.co_filename):
            record.measured[id(dataset)] = dataset
        return plain(dataset)

    return length


def _moved(path: Any) -> Any:
    """The user's function may iterate over its own dataset, which would write there."""
    if not (record := _current.get()):
        return path
    moved = os.path.join(tempfile.mkdtemp(dir=record.scratch), "kept")
    record.moved[moved] = path_text(path)
    return moved


def path_text(path: Any) -> str:
    """Empty where it is known only when the graph runs. It refuses what TensorFlow refuses as a path."""
    value = tf.get_static_value(tf.convert_to_tensor(path, tf.string))
    return "" if value is None else os.fsdecode(np.asarray(value, object).item())
