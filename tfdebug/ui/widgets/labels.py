"""Choosing among the label files beside a folder of images."""

from collections.abc import Sequence

import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.labels.joining.choosing import AmbiguousLabels
from tfdebug.labels.joining.labels import labels_of
from tfdebug.render.blocks import Verdict
from tfdebug.ui import address, state
from tfdebug.ui.draw import draw

NO_LABELS = "none"


def label_editor(dataset: Dataset) -> None:
    labels = labels_of(dataset.source)
    if not labels.choices and not labels.chosen:
        return
    with st.expander("Change the labels", icon=":material/label:"), st.container(horizontal=True):
        _box("Label file", "labels", [*labels.choices, NO_LABELS], keeping=["source"])
        if labels.table_columns:
            columns = [f"label={name}" for name in labels.table_columns]
            _box("Label column", "column", columns, keeping=["source", "labels"])


def choice_of_labels(error: AmbiguousLabels) -> None:
    draw([Verdict("warning", str(error))])
    _box("Label file", "labels", [*error.choices, NO_LABELS], keeping=["source"])


def _box(label: str, name: str, options: Sequence[str], keeping: Sequence[str]) -> None:
    """Other labels make other features, so only the keys in `keeping` stay in the address."""
    view = address.current()
    key = view.key(name)

    def reopen() -> None:
        chosen = st.session_state[key]
        state.go_to(view.page, view.only(keeping) | ({name: [chosen]} if chosen else {}))

    st.session_state[key] = view.get(name) if view.get(name) in options else None
    st.selectbox(label, options, None, key=key, placeholder="Automatic", on_change=reopen)
