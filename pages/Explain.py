import streamlit as st

from tfdebug.analysis.explain import find_causes, with_fix
from tfdebug.render.blocks import Text
from tfdebug.render.views import explain as view
from tfdebug.scanning.dataset import Dataset
from tfdebug.ui import state
from tfdebug.ui.draw import draw
from tfdebug.ui.frame import frame, open_dataset

EXAMPLE = "Input to reshape is a tensor with 6144 values, but the requested shape has 3072"


def explain(error: str, dataset: Dataset | None) -> None:
    with st.spinner("Finding the records"):
        explanation = find_causes(error, dataset)
    is_demo = not state.carried() and not state.server_settings().sources
    if is_demo and not explanation.locations:  # that the demo is sound says nothing about the visitor's data
        explanation = find_causes(error)
    draw(view.answer(explanation))
    with st.spinner("Running the fix in TensorFlow"):  # TensorFlow may still be loading, so this comes last
        draw(view.details(with_fix(explanation)))


with frame("Explain"):
    with st.form("error form", border=False):
        error = st.text_area("Error or traceback", key="error", bind="query-params", height=120, placeholder=EXAMPLE)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button("Explain", type="primary")
            search = st.toggle("Search the open dataset", True, key="search", bind="query-params")
    if not error.strip():
        draw([Text("Paste an error from TensorFlow, Keras or NumPy to find the records that raise it.", quiet=True)])
    else:
        explain(error, open_dataset() if search else None)
