"""Noting the data files that a script's own Python code reads, and where."""

import builtins
import contextlib
import contextvars
import functools
import io
import os
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tfdebug.formats.names import IMAGE_SUFFIXES
from tfdebug.tracing.script.patching import Patches, Replacement, imported
from tfdebug.tracing.script.source import Place, is_users

DATA_SUFFIXES = (*IMAGE_SUFFIXES, ".npy", ".npz", ".wav", ".dcm", ".nii", ".nii.gz")


@dataclass
class Opened:
    """What one call in the user's code read, reached in one way."""

    place: Place
    files: list[bytes] = field(default_factory=list)
    turns: list[int] = field(default_factory=list)
    """How many files the script had read before each."""


@dataclass
class Openings:
    by_call: dict[tuple[Any, ...], Opened] = field(default_factory=dict)
    count: int = 0

    def note(self, path: str) -> None:
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe()) if is_users(frame.f_code.co_filename)]
        if frames:
            way = tuple((frame.f_code, frame.f_lasti) for frame in frames)
            opened = self.by_call.setdefault(way, Opened(Place(frames[0].f_code.co_filename, frames[0].f_lineno)))
            file = os.fsencode(os.path.abspath(path))
            if opened.files[-1:] != [file] or opened.turns[-1] != self.count - 1:  # a library may open it twice
                opened.files.append(file)
                opened.turns.append(self.count)
                self.count += 1


_current: contextvars.ContextVar[Openings | None] = contextvars.ContextVar("openings", default=None)


@contextlib.contextmanager
def openings_noted(script: str) -> Iterator[Openings]:
    """OpenCV opens files in C++, so it is hooked too, and imported for that where the script will do so anyway."""
    with open(script, "rb") as file:
        text = file.read()
    if b"import cv2" in text and b"OPENCV_" not in text:  # it reads such settings as it is imported
        imported("cv2")
    openings = Openings()
    token = _current.set(openings)
    try:
        with _hooks.in_place():
            yield openings
    finally:
        _current.reset(token)


@Patches
def _hooks() -> Iterator[Replacement]:
    for owner, name in [(builtins, "open"), (io, "open"), (sys.modules.get("cv2"), "imread")]:
        if hasattr(owner, name):
            yield owner, name, _noting(getattr(owner, name))


def _noting(plain: Any) -> Any:
    @functools.wraps(plain)
    def read(*arguments: Any, **options: Any) -> Any:
        result = plain(*arguments, **options)
        is_read = not isinstance(result, io.IOBase) or not result.writable()
        if (openings := _current.get()) and is_read and arguments and isinstance(arguments[0], str | os.PathLike):
            path = os.fsdecode(arguments[0])
            if path.lower().endswith(DATA_SUFFIXES):
                openings.note(path)
        return result

    return read
