import streamlit as st

from tfdebug.pipeline.steps.program import default_steps
from tfdebug.tracing.budget import ELEMENTS as MOST_ELEMENTS
from tfdebug.tracing.notebook import ELEMENTS
from tfdebug.ui import state
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.notebook import notebook
from tfdebug.ui.script import traced_script

with frame("Shapes"):
    script = state.server_settings().pipeline
    if script and not st.toggle("Open the notebook instead", key="notebook", bind="query-params"):
        traced_script(script)
    else:
        dataset = open_dataset()
        elements = st.number_input(
            "Elements to trace", 1, MOST_ELEMENTS, ELEMENTS, 100, key="elements", bind="query-params", width=200
        )
        notebook(dataset, default_steps(dataset), elements)
