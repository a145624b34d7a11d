import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.lessons.examples import error_cards
from tfdebug.render.blocks import Heading, Text
from tfdebug.tools.explain import view
from tfdebug.tools.explain.explanation import find_causes, with_fix
from tfdebug.ui import address, state
from tfdebug.ui.draw import draw
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.widgets import controls

EXAMPLE = "Input to reshape is a tensor with 6144 values, but the requested shape has 3072"


def explain(error: str, dataset: Dataset | None) -> None:
    may_list = not state.server_settings().shared
    with st.spinner("Finding the records"):
        explanation = find_causes(error, dataset, may_list)
    is_demo = address.current().dataset == (state.DEMO,)
    if is_demo and not explanation.locations:  # that the demo is sound says nothing about the visitor's data
        explanation = find_causes(error, None, may_list)
    draw(view.answer(explanation))
    with st.spinner("Running the fix in TensorFlow"):  # TensorFlow may still be loading, so this comes last
        draw(view.details(with_fix(explanation)))


with frame("Explain"):
    error = controls.long_text("Error or traceback", "error", height=90, placeholder=EXAMPLE)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Explain", type="primary")  # leaving the box is what sends its text
        search = controls.toggle("Search the open dataset", "search", True)
    if not error.strip():
        draw([Text("Paste an error from TensorFlow, Keras or NumPy to find the records that raise it.", quiet=True)])
        draw([Heading("Or try one of these, on the data that raised it"), error_cards()])
    else:
        explain(error, open_dataset() if search else None)
