"""The paths that were opened lately on this machine. A shared server neither notes nor tells them."""

import contextlib
import json
import os
from pathlib import Path

from tfdebug import storage
from tfdebug.table import cache
from tfdebug.ui.server import privacy

KEPT = 6


def datasets() -> list[tuple[str, ...]]:
    """The latest first."""
    if privacy.in_force().shared:
        return []
    try:
        return [tuple(map(os.fspath, sources)) for sources in json.loads(_file().read_text("utf-8"))]
    except (OSError, ValueError, TypeError):
        return []


def note(sources: tuple[str, ...]) -> None:
    """A URL is left out, since it may need a secret that is not kept."""
    if privacy.in_force().shared or any(map(storage.is_remote, sources)):
        return
    known = datasets()
    if known[:1] != [sources]:
        with contextlib.suppress(OSError):
            _file().parent.mkdir(0o700, parents=True, exist_ok=True)
            _file().write_text(json.dumps(list(dict.fromkeys([sources, *known]))[:KEPT]), "utf-8")


def _file() -> Path:
    return cache.folder() / "recent.json"
