"""TensorFlow in a child process, so that a crash inside a native decoder ends the child and nothing else.

`stream` has one child, which all threads share, so one process owns the GPU. A child is a plain subprocess, because a
Dask worker may not start a `multiprocessing` one. The pipes to it carry pickles of our own making.
"""

import atexit
import contextlib
import importlib
import io
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import IO, Any, TypeVar

from tfdebug.errors import TfdebugError
from tfdebug.results import LOCATIONS_LISTED, Locations
from tfdebug.runtime import startup

ACCESS_SETTINGS = re.compile(r"^(AWS|GOOGLE|GCS|STORAGE|FSSPEC|CUDA)|PROXY$|SSL|CA_BUNDLE", re.IGNORECASE)
"""A child that started before one of these variables changed would reach other data or another GPU."""
SERVER = __name__
"""The module whose `serve` a child runs."""
T = TypeVar("T")


class Crashed(Exception):
    """The child died while it worked. The text says how."""


class Child:
    def __init__(self, device: str, runs_users_code: bool = False) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (libjpeg and libpng write their complaints here)
        self.device = device
        self.settings = _access_settings(device)
        path = [str(entry) for entry in sys.path if isinstance(entry, str)]  # imports pass over the rest, like a Path
        start = f"import sys; sys.path[:] = {path!a}; import {SERVER} as child; child.serve({runs_users_code})"
        self.process = subprocess.Popen(
            [sys.executable, "-c", start],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=startup.child_environment(device),
        )
        _children.add(self)

    def is_usable(self, device: str) -> bool:
        return self.process.poll() is None and self.settings == _access_settings(device)

    def wait_until_ready(self) -> None:
        """Or until it has failed to start, which the first real work finds out for itself."""
        with contextlib.suppress(TfdebugError, Crashed):
            list(self.stream(list))

    def stream(self, function: Callable[..., Iterable[T]], *arguments: object) -> Generator[T, None, None]:
        """What `function(*arguments)` yields there. Closing the iterator early ends the child."""
        is_idle = False
        try:
            for kind, value in self._ask((function, arguments)):
                is_idle = kind in ("done", "raised")
                if kind == "item":
                    yield value
                elif kind == "raised":
                    raise value
                elif kind == "done":
                    return
        finally:
            if not is_idle:
                self.stop()

    def _ask(self, request: object) -> Iterator[tuple[str, Any]]:
        assert self.process.stdin and self.process.stdout
        pickled = _pickled(request)
        has_started = False
        try:
            _send(self.process.stdin, pickled)
            while True:
                yield pickle.load(self.process.stdout)
                has_started = True
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self.process.wait()
            how = (signal.strsignal(-status) if status < 0 else None) or f"exit status {status}"
            if has_started:
                raise Crashed(how) from None
            self.log.seek(0)
            last_words = self.log.read()[-2000:].decode(errors="replace").strip().rpartition("\n")[2]
            raise TfdebugError(f"TensorFlow did not start ({how}). {last_words}") from None

    def stop(self) -> None:
        self.process.kill()
        self.log.close()
        with contextlib.suppress(OSError), self.process:
            pass


_children: weakref.WeakSet[Child] = weakref.WeakSet()
_child: Child | None = None
_lock = threading.Lock()


def warm_up(device: str | None = None) -> None:
    """Have the child import TensorFlow while this process does something else."""
    if _lock.acquire(blocking=False):
        try:
            _living_child(device)
        finally:
            _lock.release()


def stop_if_idle() -> None:
    """Give the child's memory back. The next work starts another."""
    if _lock.acquire(blocking=False):
        try:
            if _child:
                _child.stop()
        finally:
            _lock.release()


def stream(
    function: Callable[..., Iterable[T]], *arguments: object, device: str | None = None
) -> Generator[T, None, None]:
    """`Child.stream` in the shared child, which can reach `device`. Work that names none takes the child as it is."""
    with _lock:
        yield from _living_child(device).stream(function, *arguments)


def _living_child(device: str | None) -> Child:
    global _child
    device = device or (_child.device if _child else startup.current.child_device)
    if _child and _child.is_usable(device):
        return _child
    if _child:
        _child.stop()
    _child = Child(device)
    return _child


def _access_settings(device: str) -> dict[str, str]:
    environment = startup.child_environment(device)
    return {name: value for name, value in environment.items() if ACCESS_SETTINGS.search(name)}


@atexit.register
def _stop_at_exit() -> None:
    for child in list(_children):
        child.process.kill()


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def serve(runs_users_code: bool) -> None:
    """The child's life. It ends when its parent does, since the pipes then close."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    startup.as_child(runs_users_code)
    importlib.import_module("tfdebug.runtime.tensorflow")
    try:
        while True:
            function, arguments = pickle.load(requests)
            for reply in _replies(function, arguments):
                _send(replies, reply)
    except (EOFError, BrokenPipeError):
        os._exit(0)


def _replies(function: Callable[..., Iterable[Any]], arguments: tuple[object, ...]) -> Iterator[bytes]:
    yield _pickled(("started", None))
    try:
        for item in function(*arguments):
            yield _pickled(("item", item))
        yield _pickled(("done", None))
    except TfdebugError as error:
        yield _pickled(("raised", error))
    except Exception:
        yield _pickled(("raised", RuntimeError(f"In TensorFlow's process:\n{traceback.format_exc()}")))


def _pickled(message: object) -> bytes:
    import cloudpickle  # so that a codec or a format from a notebook arrives too

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        dispatch_table = cloudpickle.Pickler.dispatch_table.new_child({Locations: _listed})

    pickled = io.BytesIO()
    Pickler(pickled).dump(message)
    return pickled.getvalue()


def _listed(locations: Locations) -> tuple[object, ...]:
    """Their number, and those that a view lists. Finding the rest would take TensorFlow, or a whole table."""
    first = locations[:LOCATIONS_LISTED]
    return Locations, (locations.rows, dict(zip(first.rows.tolist(), first, strict=True)).__getitem__)
