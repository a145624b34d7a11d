import streamlit as st

from tfdebug.analysis.explain import explain_error
from tfdebug.render.blocks import Text
from tfdebug.ui.draw import draw, show
from tfdebug.ui.frame import frame, open_dataset

EXAMPLE = "Input to reshape is a tensor with 6144 values, but the requested shape has 3072"

with frame("Explain"):
    with st.form("error form", border=False):
        error = st.text_area("Error or traceback", key="error", bind="query-params", height=120, placeholder=EXAMPLE)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button("Explain", type="primary")
            search = st.toggle("Search the open dataset", True, key="search", bind="query-params")
    if not error.strip():
        draw([Text("Paste an error from TensorFlow, Keras or NumPy to find the records that raise it.", quiet=True)])
    elif not search:
        show(explain_error(error))
    else:
        dataset = open_dataset()
        with st.spinner("Finding the records, and running the fix in TensorFlow"):
            explanation = dataset.remember(("explain", error), lambda: explain_error(error, dataset))
        show(explanation)
