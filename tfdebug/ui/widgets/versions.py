"""The choice of the version that the open dataset is compared with."""

import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.ui import address, state
from tfdebug.ui.draw import markdown_text
from tfdebug.ui.server import jobs, recent, uploads
from tfdebug.ui.widgets import controls
from tfdebug.ui.widgets.opening import upload_boxes
from tfdebug.ui.widgets.progress import scan_progress

EARLIER_DEMO = "demo:earlier"
OWN = "server:"
"""Stands for the sources that the server was started with, whose paths a visitor may not see."""
FIRST_WAIT_SECONDS = 1


def other_version() -> str | None:
    """Its name in the address."""
    view = address.current()
    return view.get("other") or (EARLIER_DEMO if view.dataset == (state.DEMO,) else None)


def title_of(name: str) -> str:
    return state.title_of(state.start() if name == OWN else [name])


def opening(name: str) -> address.Query:
    """The query that opens it."""
    return {"source": [] if name == OWN else [name]}


def choose_other() -> bool:
    """Draws the controls, and returns whether the other version is the newer one."""
    view = address.current()

    def use(name: str) -> None:
        view.set("other", state.typed(name) if name.strip() else None)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not state.server_settings().shared:
            named = view.get("other") or ""
            st.session_state["other path"] = "" if named == OWN or state.is_held_by_the_server(named) else named
            st.text_input(
                "Compare with",
                key="other path",
                placeholder="Path, glob or URL of the other version",
                on_change=lambda: use(st.session_state["other path"]),
            )
        # A new key shuts it once a choice is made, or it would cover the answer.
        with st.popover("Choose or upload", icon=":material/folder_open:", key=f"versions {view.get('other')}"):
            with st.container(horizontal=True):
                for name in _known():
                    st.button(markdown_text(title_of(name)), f"other {name}", on_click=use, args=(name,))
            upload_boxes(use, "other ")
        return controls.toggle("It is the newer one", "newer")


def _known() -> list[str]:
    """The server's own, this visitor's uploads, the paths opened lately, and the demos."""
    opened = address.current().dataset
    own = state.server_settings().sources
    paths = [dataset[0] for dataset in recent.datasets() if len(dataset) == 1 and dataset != own]
    names = [*([OWN] if own and own != opened else []), *uploads.mine(), *paths, EARLIER_DEMO, state.DEMO]
    return [name for name in names if (name,) != opened]


def open_other(name: str) -> Dataset:
    """What is scanned of it so far, under those of the visitor's readings that it has the features for."""
    with st.spinner("Reading the other version"):
        scan = jobs.open_scan(state.start() if name == OWN else (state.resolve(name),), state.server_settings())
        scan.wait_for_records()
        scan.wait(FIRST_WAIT_SECONDS)
    if error := scan.error:
        jobs.forget(scan.pass_.source)
        raise error
    dataset = scan.dataset()
    with st.container():
        if not dataset.complete:
            scan_progress(scan)
    readings = tuple(reading for reading in state.readings() if reading[0] in dataset.features)
    return jobs.with_readings(dataset, readings) if readings else dataset
