"""Repairs and conversions that the dashboard runs. They go on while the user is on other pages."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.passes.progress import OnProgress, Progress
from tfdebug.render.result import Result
from tfdebug.ui.server import privacy

REFUSAL = (
    "A shared server writes no folder. Download the decisions, and run a command beside your own copy of the data."
)
Write = Callable[[OnProgress], Result]


class Export:
    def __init__(self, write: Write, out: str) -> None:
        self.out = out
        self.progress: Progress | None = None
        self.result: Result | None = None
        self.error: Exception | None = None
        self.is_cancelled = False
        self.thread = threading.Thread(target=self._run, args=(write,), daemon=True)

    def cancel(self) -> None:
        """The work stops at its next step, and leaves nothing."""
        self.is_cancelled = True

    def _run(self, write: Write) -> None:
        try:
            with contextlib.suppress(CancelledError):
                self.result = write(self._note)
        except Exception as error:
            self.error = error

    def _note(self, progress: Progress) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.progress = progress


_latest: dict[tuple[str, ...], Export] = {}


def start(dataset: Dataset, write: Write, out: str) -> Export:
    if privacy.in_force().shared:
        raise TfdebugError(REFUSAL)
    if not out.strip():
        raise TfdebugError("Name a folder to write to.")
    if (earlier := latest(dataset)) and earlier.thread.is_alive():
        raise TfdebugError(f"{earlier.out} is still being written.")
    export = _latest[dataset.source.names] = Export(write, out)
    export.thread.start()
    return export


def latest(dataset: Dataset) -> Export | None:
    return _latest.get(dataset.source.names)
