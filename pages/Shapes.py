import streamlit as st

from tfdebug.pipeline.chosen_steps import default_steps
from tfdebug.tracing.budget import MOST_ELEMENTS
from tfdebug.tracing.notebook import ELEMENTS
from tfdebug.tracing.views import shapes
from tfdebug.ui import address, state
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.widgets import controls
from tfdebug.ui.widgets.notebook import notebook
from tfdebug.ui.widgets.script import traced_script

with frame("Shapes"):
    script = state.server_settings().pipeline
    names_steps = address.current().get("steps") is not None
    if script and not controls.toggle("Open the notebook instead", "notebook", names_steps):
        traced_script(script, shapes.view)
    else:
        dataset = open_dataset()
        above = st.container()
        elements = controls.number("Elements to trace", "elements", ELEMENTS, 1, MOST_ELEMENTS, step=100, width=200)
        with above:
            notebook(dataset, default_steps(dataset), elements, offers_fixes=True)
