"""The links to the pages, and the ways to open other data."""

import itertools
from urllib.parse import urlencode

import streamlit as st

from tfdebug.errors import TfdebugError
from tfdebug.render.blocks import Verdict
from tfdebug.runtime.device import device_name
from tfdebug.ui import address, state
from tfdebug.ui.draw import draw
from tfdebug.ui.pages import PAGES, script_of
from tfdebug.ui.server import uploads


def sidebar() -> None:
    with st.container(key="pages", gap=None):
        _page_links()
    _source_picker()
    view = address.current()
    with st.container(gap=None):
        is_fresh = view.query == view.defaults
        icon = ":material/restart_alt:"
        st.button("Reset this page", icon=icon, type="tertiary", on_click=view.reset, disabled=is_fresh)
        st.caption(f"Device: {device_name(state.server_settings().device)}")


def _page_links() -> None:
    for group, names in itertools.groupby(PAGES, lambda name: PAGES[name].group):
        st.html(f'<div class="group">{group}</div>')
        for name in names:
            query = state.carried(address.left_on(name))
            icon = f":material/{PAGES[name].icon}:"
            st.page_link(script_of(name), label=name, icon=icon, query_params=query, width="stretch")


def _source_picker() -> None:
    started = state.server_settings()
    if not started.shared:
        _path_box()
    with st.expander("Upload", icon=":material/upload:"):
        turn = st.session_state.get("uploads made", 0)  # new keys empty the uploaders, which hold the files in memory
        files = st.file_uploader("Upload files", accept_multiple_files=True, key=f"files {turn}")
        folder = st.file_uploader("Upload a folder", accept_multiple_files="directory", key=f"folder {turn}")
        if files or folder:
            st.session_state["uploads made"] = turn + 1
            try:
                state.open_source(uploads.store(files or folder))
            except TfdebugError as error:
                draw([Verdict("error", str(error))])
    if state.carried():
        label = "Back to the start" if started.sources else "Open the demo"
        is_there = address.current().dataset == state.start()  # then all there is to undo is the readings
        st.page_link("app.py", label=label, icon=":material/undo:", query_params={} if is_there else state.opening())


def go_to_the_chosen_source() -> None:
    if (source := st.session_state.get("next source")) is not None:
        query = urlencode(state.opening(source), doseq=True, errors="replace")
        st.html(f'<script>follow("?{query}")</script>', unsafe_allow_javascript=True)


def _path_box() -> None:
    """Only a changed text is sent, so it shows the open path, and never a URL, which may have to be entered again."""
    named = address.current().get("source") or ""
    st.session_state["path"] = "" if named.startswith(uploads.PREFIX) or "://" in named else named
    st.text_input("Path, glob or URL", key="path", on_change=lambda: state.open_source(st.session_state["path"]))
