"""Where the dashboard runs TensorFlow: in warm children, so that a crash costs one visitor one answer."""

import contextlib
import functools
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from tfdebug.errors import TfdebugError
from tfdebug.runtime import startup
from tfdebug.runtime.isolation import Child, Crashed
from tfdebug.storage import credentials

MOST_CHILDREN = 4
PATIENCE_SECONDS = 1
"""Work that has waited this long for a child gets another one started."""
MOST_SECONDS = 60
"""For one piece of a page's work. Without a limit, a few stuck requests would hold every child."""
SPARE_SECONDS = 300
"""This often, all idle children but one end, since each holds much memory."""
P = ParamSpec("P")
T = TypeVar("T")


class CrashError(TfdebugError):
    """TensorFlow's process died."""

    def __init__(self, how: str, subject: str = "this") -> None:
        super().__init__(f"TensorFlow's process died on {subject}: {how}. The rest of the dashboard still works.")
        self.how = how


class Pool:
    def __init__(self, most: int, seconds: float | None = None, runs_users_code: bool = False) -> None:
        self._new_child = functools.partial(Child, "cpu", runs_users_code)
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        self._most = most
        self._seconds = seconds
        self._children = 0
        self._is_starting = False
        self._lock = threading.Lock()

    def isolated(self, function: Callable[P, T]) -> Callable[P, T]:
        """On the dashboard, `function` runs in a child and may raise `CrashError`. Elsewhere it runs as it is.

        Its arguments and its result are pickled: keep them small, and free of TensorFlow's own objects.
        """

        @functools.wraps(function)
        def in_child(*arguments: P.args, **options: P.kwargs) -> T:
            if not startup.current.is_dashboard:
                return function(*arguments, **options)
            return self._call(functools.partial(in_child, *arguments, **options))

        return in_child

    def warm_up(self) -> None:
        """Have a child import TensorFlow before there is work for it."""
        if not self._children:
            self._grow()

    def _call(self, work: Callable[[], T]) -> T:
        result: T
        child = self._take()
        try:
            with _time_limit(child, self._seconds):
                (result,) = child.stream(_once, work, credentials.known())
        except Crashed as crash:
            raise CrashError(str(crash)) from None
        finally:
            self._give_back(child)
        return result

    def _take(self) -> Child:
        self.warm_up()
        while True:
            try:
                child = self._idle.get(timeout=PATIENCE_SECONDS)
            except queue.Empty:
                self._grow()
                continue
            if child.is_usable("cpu"):
                return child
            child.stop()
            return self._new_child()

    def _give_back(self, child: Child) -> None:
        if child.is_usable("cpu"):
            self._idle.put(child)
        else:
            self._end(child)
            self.warm_up()

    def _end(self, child: Child) -> None:
        child.stop()
        with self._lock:
            self._children -= 1

    def _end_spares(self) -> None:
        with contextlib.suppress(queue.Empty):
            while self._idle.qsize() > 1:
                self._end(self._idle.get_nowait())

    def _grow(self) -> None:
        """One child starts at a time, and whoever waits takes the first that is free, new or not."""
        with self._lock:
            if self._is_starting or self._children == self._most:
                return
            child = self._new_child()
            self._is_starting = True
            self._children += 1
        threading.Thread(target=self._offer_when_ready, args=(child,), daemon=True).start()

    def _offer_when_ready(self, child: Child) -> None:
        child.wait_until_ready()
        self._is_starting = False
        self._idle.put(child)
        while self._children > 1:
            time.sleep(SPARE_SECONDS)
            self._end_spares()


@contextlib.contextmanager
def _time_limit(child: Child, seconds: float | None) -> Iterator[None]:
    """Native code cannot be interrupted, so the child is killed. That is no `CrashError`, which blames a record."""
    is_late = threading.Event()

    def kill() -> None:
        is_late.set()
        child.process.kill()

    timer = threading.Timer(seconds or 0, kill)
    timer.daemon = True
    if seconds:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if is_late.is_set():
            child.process.wait()
            raise TfdebugError(f"TensorFlow had no answer after {seconds:g} s, and was stopped.") from None


def _once(work: Callable[[], T], secrets: dict[str, credentials.Secret]) -> Iterator[T]:
    credentials.adopt(secrets)
    yield work()


pages = Pool(MOST_CHILDREN, MOST_SECONDS)
"""For the code that tfdebug writes."""
scripts = Pool(1, runs_users_code=True)
"""For the user's own, which may take long, and may leave its process changed."""
isolated = pages.isolated
