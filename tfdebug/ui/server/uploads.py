"""Uploaded files. They belong to one visitor, in a temporary folder that goes a while after the visitor does."""

import functools
import re
import shutil
import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streamlit import runtime
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tfdebug import limits, redaction
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.table.leases import Lease
from tfdebug.text import listed
from tfdebug.ui.server.visitors import this_tab, this_visitor

PREFIX = "upload:"
KEPT_UPLOADS = 3
"""Of each visitor."""
KEPT_SECONDS = 3600
"""After the last tab that opened it has gone."""
SWEEP_SECONDS = 30.0
GONE = "This upload was made in another browser, or is no longer kept. Upload the files again."


@dataclass
class Upload:
    title: str
    path: str
    visitor: str
    lease: Lease
    tabs: set[str]
    last_open: float = field(default_factory=time.monotonic)


_uploads: dict[str, Upload] = {}


def store(files: Sequence[UploadedFile]) -> str:
    """Keep the files, and return the name that opens them."""
    lease = Lease("tfdebug-upload-")
    folder = Path(lease.folder, "upload")
    try:
        _write(files, folder)
    except TfdebugError:
        lease.end()
        raise
    # Code and reports then hold the paths of the visitor's own copy, seen from the folder that it lies in.
    redaction.alias_paths({str(folder): ".", lease.folder: ".."})
    entries = sorted(folder.iterdir())
    path = entries[0] if len(entries) == 1 else folder
    name = PREFIX + uuid.uuid4().hex[:8]
    _uploads[name] = Upload(
        listed([entry.name for entry in entries], 2), str(path), this_visitor(), lease, {this_tab()}
    )
    for older in list(mine())[KEPT_UPLOADS:]:
        _remove(older)
    _start_sweeping()
    return name


def mine() -> dict[str, Upload]:
    """This visitor's uploads by name, the latest first."""
    visitor = this_visitor()
    return {name: upload for name, upload in reversed(_uploads.copy().items()) if upload.visitor == visitor}


def path_of(name: str) -> str | None:
    if not name.startswith(PREFIX):
        return None
    if not (upload := mine().get(name)):
        raise TfdebugError(GONE)
    upload.tabs.add(this_tab())
    upload.last_open = time.monotonic()
    return upload.path


def sweep(kept_seconds: float = KEPT_SECONDS) -> None:
    for name, upload in _uploads.copy().items():
        if any(map(runtime.get_instance().is_active_session, upload.tabs.copy())):
            upload.last_open = time.monotonic()
        elif time.monotonic() - upload.last_open > kept_seconds:
            _remove(name)


@functools.cache
def _start_sweeping() -> None:
    def keep_sweeping() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            sweep()

    threading.Thread(target=keep_sweeping, daemon=True).start()


def _remove(name: str) -> None:
    if upload := _uploads.pop(name, None):
        upload.lease.end()


def _write(files: Sequence[UploadedFile], folder: Path) -> None:
    if sum(file.size for file in files) > limits.UPLOAD_MEGABYTES << 20:
        raise LimitError(
            f"{files[0].name} and the files with it are over the limit of {limits.UPLOAD_MEGABYTES:,} MB an upload."
        )
    for file in files:
        parts = [part for part in re.split(r"[/\\:\0]", file.name) if part.strip(". ")] or ["file"]
        path = Path(folder, *parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as target:
                file.seek(0)
                shutil.copyfileobj(file, target)
        except OSError as error:
            cause = (
                "two files have that name; upload their folder"
                if isinstance(error, FileExistsError)
                else error.strerror
            )
            raise TfdebugError(f"Could not keep {file.name}: {cause}.") from error
