"""The dashboard in a notebook's cell. Its server is a child of the kernel, which tells it what to open over a pipe."""

import functools
import html
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from urllib.parse import urlencode

from tfdebug import storage
from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.labels.joining.labels import labels_of
from tfdebug.storage import credentials
from tfdebug.tools.load import Sources
from tfdebug.ui.pages import PAGES


@dataclass(frozen=True)
class Dashboard:
    url: str
    height: int

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        style = f"width: 100%; height: {self.height}px; border: 1px solid #8884; border-radius: 8px"
        return (
            f'<iframe title="tfdebug" src="{url}" style="{style}" allow="clipboard-write"></iframe>'
            f'<a href="{url}" target="_blank">Open in a tab</a>'
        )


def dashboard(source: Sources | None = None, *, page: str = "Overview", height: int = 800) -> Dashboard:
    """Show the dashboard inside a Jupyter cell.

    The first call starts a server on loopback, later calls use the same one, and it ends with the kernel.

    Args:
        source: Files, folders, patterns or URLs, or a loaded dataset with its readings and labels.
            With none, the welcome opens.
        page: The page to start on.
        height: In pixels.

    Returns:
        What a notebook draws as the dashboard. Its `url` opens in any browser of this machine.

    >>> from tfdebug.lessons.demo import demo_folder
    >>> dashboard(demo_folder(), page="Records").url  # doctest: +ELLIPSIS
    'http://localhost:.../Records?source=...demo'
    """
    if page not in PAGES:
        raise TfdebugError(f"{page!r} is not a page. Choose from: {', '.join(PAGES)}.")
    if _server().has_ended:
        _server.cache_clear()
    query = _choices(source) if isinstance(source, Dataset) else {}
    port, names = _server().open([_whole_name(name) for name in _names(source)], query.get("labels", []))
    query = {"source": names, **query}
    place = f"{page.removesuffix('Overview')}?{urlencode(query, doseq=True, errors='replace')}"
    return Dashboard(f"http://localhost:{port}/{place}", height)


def _choices(dataset: Dataset) -> dict[str, list[str]]:
    labels = labels_of(dataset.source)
    return {
        "labels": list(labels.chosen),
        "column": [f"{role}={name}" for role, name in labels.columns],
        "read": [f"{name}::{text}" for name, text in dataset.declarations.items()],
    }


def _names(source: Sources | None) -> list[str]:
    if isinstance(source, Dataset):
        return list(source.source.names)
    if isinstance(source, str | os.PathLike):
        return [os.fspath(source)]
    return [os.fspath(name) for name in source or ()]


def _whole_name(name: str) -> str:
    """What means the same to another process: a path from the root, or a URL with its secrets."""
    path = storage.normalise(name)
    return credentials.restore(path) if storage.is_remote(path) else path


class _Server:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tfdebug.ui.server.kernel_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            text=True,
            start_new_session=True,  # interrupting a cell signals the kernel's whole group
        )
        self._asked = 0

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def open(self, names: list[str], labels: list[str]) -> tuple[int, list[str]]:
        """The port, and the names that a link gives these sources."""
        assert self._process.stdin and self._process.stdout
        self._asked += 1
        self._process.stdin.write(json.dumps({"number": self._asked, "names": names, "labels": labels}) + "\n")
        self._process.stdin.flush()
        for reply in map(json.loads, self._process.stdout):
            if reply["number"] < self._asked:  # to a cell that was interrupted
                continue
            if "error" in reply:
                raise TfdebugError(reply["error"])
            return reply["port"], reply["names"]
        self._log.seek(0)
        raise TfdebugError(f"The dashboard's server stopped.\n{self._log.read().decode(errors='replace')[-2000:]}")


_server = functools.cache(_Server)
