"""Uploaded files. They belong to one browser session, in a temporary folder that goes when the session does."""

import re
import shutil
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tfdebug import limits
from tfdebug.errors import LimitError, TfdebugError

PREFIX = "upload:"
Folders = dict[str, tempfile.TemporaryDirectory[str]]


def store(files: Sequence[UploadedFile]) -> str:
    """Replace this session's upload, and return the name that opens it."""
    if sum(file.size for file in files) > limits.UPLOAD_MEGABYTES << 20:
        raise LimitError(
            f"{files[0].name} and the files with it are over the limit of {limits.UPLOAD_MEGABYTES:,} MB an upload."
        )
    folder = tempfile.TemporaryDirectory(prefix="tfdebug-upload-", ignore_cleanup_errors=True)
    for file in files:
        parts = [part for part in re.split(r"[/\\:\0]", file.name) if part.strip(". ")] or ["file"]
        path = Path(folder.name, *parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as target:
                file.seek(0)
                shutil.copyfileobj(file, target)
        except OSError as error:
            folder.cleanup()
            cause = (
                "two files have that name; upload their folder"
                if isinstance(error, FileExistsError)
                else error.strerror
            )
            raise TfdebugError(f"Could not keep {file.name}: {cause}.") from error
    _remove(_uploads())
    _uploads()[name := PREFIX + uuid.uuid4().hex[:8]] = folder
    return name


def folder_of(name: str) -> str | None:
    if not name.startswith(PREFIX):
        return None
    if name not in _uploads():
        raise TfdebugError("An upload lasts only as long as the browser tab that made it. Upload the files again.")
    return _uploads()[name].name


def _remove(folders: Folders) -> None:
    while folders:
        folders.popitem()[1].cleanup()


@st.cache_resource(scope="session", on_release=_remove, show_spinner=False)
def _uploads() -> Folders:
    return {}
