"""What every page has: the navigation, the open dataset, and messages in place of tracebacks."""

import contextlib
import functools
import importlib
import os
import threading
from collections.abc import Iterator

import streamlit as st

from tfdebug.errors import TfdebugError
from tfdebug.pipeline import isolation, startup
from tfdebug.pipeline.device import device_name
from tfdebug.render.blocks import Verdict
from tfdebug.render.html import STYLE
from tfdebug.scanning.dataset import Dataset
from tfdebug.scanning.scan import Scan
from tfdebug.ui import scans, state, uploads
from tfdebug.ui.draw import draw, markdown_text
from tfdebug.ui.server import keep_streamlit_offline

PAGE_STYLE = """
[data-testid="stMainBlockContainer"] { padding: 2.5rem 2.5rem 4rem }
[data-testid="stHeading"] h1 { font-size: 1.9rem }
[data-testid="stHeading"] h3 { font-size: 1.15rem }
"""
FIRST_WAIT_SECONDS = 0.4
FOLLOW_LINKS = """<script>
document.body.onclick = (event) => {
    const link = event.target.closest(".tfdebug a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const app = document.querySelector("[data-testid=stApp]");
    const go = () => {
        // A run that is under way can put its own query back, so let it end first.
        if (app.dataset.testScriptState !== "notRunning") return (window.pendingLink = setTimeout(go, 50));
        history.pushState({}, "", link.href);
        dispatchEvent(new PopStateEvent("popstate"));
    };
    clearTimeout(window.pendingLink);
    go();
};
</script>"""
"""A plain link would load the page anew, and so end the session and its upload. This goes there as Back does."""


@contextlib.contextmanager
def frame(title: str) -> Iterator[None]:
    """A page's whole body goes inside this. A link to a page runs that page's script alone."""
    keep_streamlit_offline()
    startup.gpu_is_for_the_child = True
    isolation.allow_gpu(state.server_settings().device != "cpu")
    st.session_state["drawn"] = {}
    if (source := st.session_state.pop("next source", None)) is not None:
        st.switch_page("app.py", query_params={"source": source} if source.strip() else {})
    st.set_page_config(f"{title} · tfdebug", layout="wide", initial_sidebar_state=260)
    st.html(f"<style>{STYLE}{PAGE_STYLE}</style>")
    with st.sidebar:
        _navigation()
        _source_picker()
        st.caption(f"Device: {device_name(state.server_settings().device)}")
        st.html(FOLLOW_LINKS, unsafe_allow_javascript=True)
    st.title(title, anchor=False)
    try:
        yield
    except (TfdebugError, OSError) as error:
        draw([Verdict("error", str(error))])
    _load_tensorflow_behind_the_page()


def open_dataset() -> Dataset:
    """What is scanned so far of the visitor's source, under their readings. Call it once a page."""
    sources = state.sources()
    with st.spinner("Reading the first records"):
        scan = scans.open_scan(sources, state.server_settings())
        scan.wait(FIRST_WAIT_SECONDS if scan.progress.done == 0 else 0)
    if error := scan.error:
        scans.forget(sources)
        raise error
    dataset = scan.dataset()
    st.sidebar.caption(markdown_text(", ".join(os.path.basename(name) for name in sources)))
    if not dataset.complete:
        _scan_progress(scan)
    try:
        return scans.with_readings(dataset, state.readings()) if state.readings() else dataset
    except TfdebugError as error:
        draw([Verdict("warning", f"The readings in this link are left out. {error}")])
        return dataset


def _navigation() -> None:
    with st.container(gap="xsmall"):
        for name, (script, icon) in state.PAGES.items():
            st.page_link(script, label=name, icon=f":material/{icon}:", query_params=state.carried(), width="stretch")


def _source_picker() -> None:
    started = state.server_settings()
    with st.expander("Dataset", icon=":material/folder_open:", expanded=not started.sources):
        if not started.shared:
            st.text_input(
                "Path, glob or URL", key="path", on_change=lambda: state.open_source(st.session_state["path"])
            )
        turn = st.session_state.get("uploads made", 0)  # new keys empty the uploaders, which hold the files in memory
        files = st.file_uploader("Upload files", accept_multiple_files=True, key=f"files {turn}")
        folder = st.file_uploader("Upload a folder", accept_multiple_files="directory", key=f"folder {turn}")
        if files or folder:
            st.session_state["uploads made"] = turn + 1
            try:
                st.switch_page("app.py", query_params={"source": uploads.store(files or folder)})
            except TfdebugError as error:
                draw([Verdict("error", str(error))])
        if state.carried():
            st.page_link(
                "app.py", label="Back to the start" if started.sources else "Open the demo", icon=":material/undo:"
            )


@st.fragment(run_every=1)
def _scan_progress(scan: Scan) -> None:
    if scan.complete or scan.error:
        st.rerun()
    bar, refresh, stop = st.columns([6, 1, 1], vertical_alignment="center")
    bar.progress(scan.progress.fraction, markdown_text(str(scan.progress) if scan.running else "The scan is paused."))
    if refresh.button("Refresh", width="stretch"):
        st.rerun()
    if stop.button("Cancel" if scan.running else "Resume", width="stretch"):
        (scan.cancel if scan.running else scan.start)()
        st.rerun()


@functools.cache
def _load_tensorflow_behind_the_page() -> None:
    def load() -> None:
        importlib.import_module("tfdebug.pipeline.runtime")
        isolation.warm_up()

    loader = threading.Timer(1, load)
    loader.daemon = True
    loader.start()
