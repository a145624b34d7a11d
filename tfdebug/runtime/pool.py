"""Where the dashboard runs TensorFlow: in warm children, so that a crash costs one visitor one answer."""

import functools
import queue
import threading
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from tfdebug.errors import TfdebugError
from tfdebug.runtime import startup
from tfdebug.runtime.isolation import Child, Crashed
from tfdebug.storage import credentials

MOST_CHILDREN = 4
PATIENCE_SECONDS = 1
"""Work that has waited this long for a child gets another one started."""
P = ParamSpec("P")
T = TypeVar("T")


class CrashError(TfdebugError):
    """TensorFlow's process died."""

    def __init__(self, how: str, subject: str = "this") -> None:
        super().__init__(f"TensorFlow's process died on {subject}: {how}. The rest of the dashboard still works.")
        self.how = how


class Pool:
    def __init__(self, most: int, runs_users_code: bool = False) -> None:
        self._new_child = functools.partial(Child, "cpu", runs_users_code)
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        self._most = most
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
            return
        child.stop()
        with self._lock:
            self._children -= 1
        self.warm_up()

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


def _once(work: Callable[[], T], secrets: dict[str, credentials.Secret]) -> Iterator[T]:
    credentials.adopt(secrets)
    yield work()


pages = Pool(MOST_CHILDREN)
"""For the code that tfdebug writes."""
scripts = Pool(1, runs_users_code=True)
"""For the user's own, which may take long, and may leave its process changed."""
isolated = pages.isolated
