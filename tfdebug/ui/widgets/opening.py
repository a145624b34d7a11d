"""The controls that open a dataset."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.lessons.demo import generated_root
from tfdebug.lessons.portable import zipped
from tfdebug.render.blocks import Verdict
from tfdebug.ui import address, state
from tfdebug.ui.draw import draw, markdown_text
from tfdebug.ui.server import recent, uploads


def path_box() -> None:
    """Only a changed text is sent, so it shows the open path, and never a URL, which may have to be entered again."""
    if state.server_settings().shared:
        return
    view = address.current()
    named = view.get("source") or ""
    is_path = not state.is_held_by_the_server(named) and "://" not in named
    st.session_state["path"] = named if is_path and view.page != "Welcome" else ""
    st.text_input(
        "Path, glob or URL",
        key="path",
        placeholder="data/train-*",
        on_change=lambda: state.open_source(st.session_state["path"]),
    )


def upload_boxes(use: Callable[[str], None] = state.open_source, place: str = "") -> None:
    """`use` gets the upload's name. A page that has these twice gives the second pair a `place`."""
    turn = st.session_state.get("uploads made", 0)  # new keys empty the boxes, which hold the files in memory

    def keep(key: str) -> None:
        if files := st.session_state[key]:
            st.session_state["uploads made"] = turn + 1
            try:
                use(uploads.store(files))
            except TfdebugError as error:
                st.session_state[f"{place}upload refused"] = str(error)

    files = f"{place}files {turn}"
    folder = f"{place}folder {turn}"
    st.file_uploader("Upload files", accept_multiple_files=True, key=files, on_change=keep, args=(files,))
    st.file_uploader("Upload a folder", accept_multiple_files="directory", key=folder, on_change=keep, args=(folder,))
    if refusal := st.session_state.pop(f"{place}upload refused", None):
        draw([Verdict("error", refusal)])


def example_download(dataset: Dataset) -> None:
    """Of the demo, an example or a lesson, the visitor has no copy yet."""
    folder = Path(dataset.source.root)
    if folder.parent == generated_root():
        name = f"{folder.name}.zip"
        st.download_button(
            "Download the data", lambda: zipped(folder), name, icon=":material/download:", on_click="ignore"
        )


def recent_datasets() -> None:
    """The server's own, this visitor's uploads, the paths opened lately, and the demo."""
    own = state.server_settings().sources
    icons = (
        dict.fromkeys([own] if own else [], "dns")
        | {(name,): "upload" for name in uploads.mine()}
        | {dataset: "history" for dataset in recent.datasets() if dataset != own}
        | {(state.DEMO,): "landscape"}
    )
    with st.container(key="recent", horizontal=True, gap="xsmall"):
        for dataset, icon in icons.items():
            st.page_link(
                "app.py",
                label=markdown_text(state.title_of(dataset)),
                icon=f":material/{icon}:",
                help=markdown_text(", ".join(dataset)) if icon == "history" else None,
                query_params=state.opening(dataset),
            )
