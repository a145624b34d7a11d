"""The links to the pages, and the ways to open other data."""

import itertools

import streamlit as st

from tfdebug.runtime.device import device_name
from tfdebug.ui import address, state
from tfdebug.ui.pages import PAGES, script_of
from tfdebug.ui.widgets.opening import path_box, upload_boxes


def sidebar() -> None:
    with st.container(key="pages", gap=None):
        _page_links()
    view = address.current()
    if view.page != "Welcome":  # which has these itself
        _other_data()
    with st.container(gap=None):
        is_fresh = view.query == view.defaults
        icon = ":material/restart_alt:"
        st.button("Reset this page", icon=icon, type="tertiary", on_click=view.reset, disabled=is_fresh)
        st.caption(f"Device: {device_name(state.server_settings().device)}")


def _page_links() -> None:
    for group, names in itertools.groupby(PAGES, lambda name: PAGES[name].group):
        if group:
            st.html(f'<div class="group">{group}</div>')
        for name in names:
            query = state.query_for(name, address.left_on(name))
            icon = f":material/{PAGES[name].icon}:"
            st.page_link(script_of(name), label=name, icon=icon, query_params=query, width="stretch")


def _other_data() -> None:
    path_box()
    folded_anew = address.current().key("upload")  # for each dataset
    with st.expander("Upload", icon=":material/upload:", key=folded_anew):
        upload_boxes()
    if address.current().dataset != state.start():
        label = "Back to the start" if state.server_settings().sources else "Open the demo"
        with st.container(key="way-back"):
            st.page_link("app.py", label=label, icon=":material/undo:", query_params=state.opening(state.start()))
