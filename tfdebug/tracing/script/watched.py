"""A script's trace, kept until the script or a module of the user's that it imports is saved."""

import os
import threading

from tfdebug.errors import TfdebugError
from tfdebug.runtime.pool import CrashError, scripts
from tfdebug.tools.review.config import read_config
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.report import Trace
from tfdebug.tracing.script.loading import Script


class Watched:
    def __init__(self, target: str) -> None:
        self.script = Script.parse(target)
        self.turn = 0
        """How often it has been traced."""
        self._stamps: dict[str, int | None] = {self.script.path: -1}
        self._outcome: Trace | TfdebugError = TfdebugError("It has not been traced yet.")
        self._lock = threading.Lock()

    @property
    def is_stale(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    def trace(self) -> Trace:
        with self._lock:
            if self.is_stale:
                before = {path: _stamp(path) for path in self._stamps}
                try:
                    self._outcome, files = _traced(self.script)
                except CrashError as crash:
                    self._outcome, files = crash, set()
                self._stamps = {path: _stamp(path) for path in files} | before
                self.turn += 1
            if isinstance(self._outcome, TfdebugError):
                raise self._outcome
            return self._outcome


@scripts.isolated
def _traced(script: Script) -> tuple[Trace | TfdebugError, set[str]]:
    """With the user's files that it imported, which an error needs too."""
    from tfdebug.tracing.script.guards.settings import settings_kept
    from tfdebug.tracing.tracer import trace_script

    files: set[str] = set()
    try:
        config = read_config()
        with settings_kept():
            return trace_script(script, Budget(), 0, files).under(config), files
    except TfdebugError as error:
        return error, files


def _stamp(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None
