"""A browser of this machine's folders. A shared server has none."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from tfdebug.render.blocks import Diagram, Link
from tfdebug.ui import address, state
from tfdebug.ui.draw import draw

MOST_READ = 2000
"""A folder may hold a million images."""
MOST_FILES = 100


@dataclass(frozen=True)
class Folders(Diagram):
    template = "folders.html"
    trail: list[Link]
    opening: Link
    folders: list[Link]
    files: list[Link]
    note: str


def folder_browser() -> None:
    if state.server_settings().shared:
        return
    asked = os.path.abspath(address.current().get("folder") or ".")
    draw([listing(Path.cwd() if state.is_elsewhere(asked) else Path(asked))])


def listing(folder: Path) -> Folders:
    trail = [_browsing(path) for path in (*reversed(folder.parents), folder)]
    opening = _opening("Open this folder", str(folder))
    try:
        with os.scandir(folder) as found:
            read = list(itertools.islice(found, MOST_READ))
    except (OSError, ValueError) as error:
        return Folders(trail, opening, [], [], f"Cannot list it: {getattr(error, 'strerror', error)}.")
    entries = sorted((entry for entry in read if not entry.name.startswith(".")), key=lambda entry: entry.name.lower())
    folders = [_browsing(Path(entry)) for entry in entries if os.path.isdir(entry)]
    files = [_opening(entry.name, entry.path) for entry in entries if not os.path.isdir(entry)]
    note = "" if entries else "It is empty."
    if len(read) == MOST_READ or len(files) > MOST_FILES:
        note = "It holds more than is listed here."
    return Folders(trail, opening, folders, files[:MOST_FILES], note)


def _browsing(folder: Path) -> Link:
    return Link(folder.name or str(folder), "Welcome", {"folder": str(folder)})


def _opening(text: str, path: str) -> Link:
    return Link(text, "Overview", {"source": path})
