"""The ways in: a broken example, the visitor's own data, or an error."""

import streamlit as st

from tfdebug.lessons.examples import example_cards
from tfdebug.ui import state
from tfdebug.ui.draw import draw
from tfdebug.ui.widgets.folders import folder_browser
from tfdebug.ui.widgets.opening import path_box, recent_datasets, upload_boxes

HERO = """<div class="hero"><b>See what your tf.data pipeline really does.</b>
<span>What is wrong, in which record, why, and a fix that has been run. Try a broken example:</span></div>"""


def welcome() -> None:
    st.html(HERO)
    draw([example_cards()])
    data, error = st.columns([2, 1], gap="xsmall")
    with data, st.container(key="your-data", border=True, height="stretch", gap="xsmall"):
        _your_data()
    with error, st.container(key="your-error", border=True, height="stretch", gap="xsmall"):
        _your_error()


def _your_data() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html("<h3>Open your data</h3>", width="content")
        recent_datasets()
    if state.server_settings().shared:
        upload_boxes()
        return
    here, upload = st.columns([2, 1])
    with here, st.container(gap="xsmall"):
        path_box()
        folder_browser()
    with upload, st.container(gap="xsmall"):
        upload_boxes()


def _your_error() -> None:
    def explain() -> None:
        search = {} if state.has_data_open() else {"search": "false"}
        state.go_to("Explain", state.query_for("Explain", {"error": st.session_state["pasted"], **search}))

    st.html("<h3>Paste an error</h3>")
    with st.form("error", border=False, height="stretch"):
        hint = "Cannot batch tensors with different shapes in component 0…"
        st.text_area("Error or traceback", key="pasted", placeholder=hint, height="stretch")
        st.form_submit_button("Explain it", type="primary", on_click=explain)
