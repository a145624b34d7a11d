"""What a visitor has open. It lives in the URL: `source` and `read` follow them from page to page."""

import contextlib
import os
from collections.abc import Mapping
from urllib.parse import urlencode

import streamlit as st

from tfdebug import storage
from tfdebug.errors import TfdebugError
from tfdebug.lessons import generated_source
from tfdebug.render.blocks import Link
from tfdebug.tools.review.checks import THRESHOLDS
from tfdebug.tools.review.config import Config, read_config
from tfdebug.ui import address
from tfdebug.ui.server import privacy, settings, uploads
from tfdebug.ui.server.settings import Settings

Query = Mapping[str, str | int | list[str]]


def server_settings() -> Settings:
    """Under `streamlit run app.py -- SOURCE`, they come from Streamlit's own options."""
    return settings.current or privacy.under_streamlit_run()


def sources() -> tuple[str, ...]:
    """The paths to open. On a shared server, a visitor's own text never becomes one."""
    started = server_settings()
    asked = [name for name in address.current().query.get("source", []) if name.strip()]
    if not asked and started.sources:
        return started.sources
    return tuple(_resolve(name, started) for name in asked or ["demo:"])


def _resolve(name: str, started: Settings) -> str:
    if folder := generated_source(name) or uploads.folder_of(name):
        return folder
    if name in started.sources:
        return name
    if started.shared:
        raise TfdebugError("This server opens only the sources it was started with, the lessons and your own uploads.")
    path = storage.normalise(name)
    # Any web page can send a browser to a link, and that must not make this machine call out.
    is_elsewhere = storage.is_remote(path) or path.startswith(("\\\\", "//"))
    if is_elsewhere and name not in st.session_state.get("typed sources", ()):
        raise TfdebugError(
            f"This link asks for {name}. To open a remote source, enter it under Dataset in the sidebar."
        )
    return path


def dataset_name() -> str:
    """A short name for what is open, which needs no scan."""
    return ", ".join(map(short_name, address.current().dataset))


def short_name(source: str) -> str:
    """
    >>> [short_name(source) for source in ("demo:", "lesson:bytes", "/data/pets/", "/data/pets/train-*")]
    ['demo', 'lesson: bytes', 'pets', 'pets/train-*']
    """
    if source.startswith(uploads.PREFIX):
        return "upload"
    if source.startswith(("demo:", "lesson:")):
        return source.replace(":", ": ").strip(": ")
    folder, name = os.path.split(source.rstrip("/\\"))
    return f"{os.path.basename(folder)}/{name}" if folder and "*" in name else name


def open_source(name: str) -> None:
    if storage.is_remote(name):  # a password or a signature must not reach the address
        name = storage.normalise(name)
    st.session_state["typed sources"] = {*st.session_state.get("typed sources", ()), name}
    st.session_state["next source"] = name


def start() -> tuple[str, ...]:
    """The dataset of an address that names none."""
    return server_settings().sources or ("demo:",)


def opening(name: str = "") -> address.Query:
    """The query that opens a source, or else the start, as the visitor left it."""
    if not name.strip():
        return address.entrance(start())
    return {"source": [name], **address.entrance((name,))}


def readings() -> tuple[tuple[str, str], ...]:
    """The visitor's overrides: each feature's name, and its reading as text."""
    pairs = (text.rpartition("::") for text in address.current().query.get("read", []))
    return tuple((name, reading) for name, _, reading in pairs if name)


def adopt_reading(name: str, text: str | None) -> None:
    """Use a reading, a role or both for a feature on every page. None goes back to what was inferred."""
    chosen = dict(readings()) | {name: text or ""}
    address.set_readings([f"{name}::{reading}" for name, reading in chosen.items() if reading])


def config() -> Config:
    """`tfdebug.toml`, with the thresholds that the visitor has moved for the open dataset."""
    in_force = read_config()
    for code, values in address.current().only(THRESHOLDS).items():
        with contextlib.suppress(ValueError, TfdebugError):  # a bad value in a link gives the default
            in_force = in_force.amended(thresholds={code: float(values[-1])})
    return in_force


def carried(query: Query | None = None) -> dict[str, str | list[str]]:
    """The query for a link to another page."""
    query = query or {}
    kept = {} if "source" in query else address.current().carried
    return {**kept, **{key: value if isinstance(value, list) else str(value) for key, value in query.items()}}


def href(link: Link) -> str:
    """A link says what to show, so it starts its page afresh."""
    query = carried(link.query)
    return f"./{link.page.removesuffix('Overview')}?{urlencode(query, doseq=True, errors='replace')}"


def came_for_the_script() -> bool:
    """A visit begins on a server that was given a script and no dataset, where the Overview has only the demo."""
    started = server_settings()
    return bool(started.pipeline) and not started.sources and not st.query_params and "view" not in st.session_state
