import streamlit as st

from tfdebug.codecs.dtypes import NUMERIC_DTYPES
from tfdebug.dataset import Dataset
from tfdebug.schema.declaration import reading_text
from tfdebug.tools.reshape import view
from tfdebug.tools.reshape.diagnosis import Diagnosis, Request, diagnose, make_request, with_fix
from tfdebug.tools.reshape.request import can_reshape, default_feature
from tfdebug.tools.sizes import LARGEST
from tfdebug.ui import state
from tfdebug.ui.draw import draw
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.widgets import controls


def ask(dataset: Dataset) -> Request:
    """A control that is left empty follows the feature's reading, and shows it as its placeholder."""
    main = default_feature(dataset).name
    names = [feature.name for feature in dataset.features.values() if can_reshape(feature)]
    with st.container(horizontal=True):
        name = controls.choice("Feature", "feature", names, main)
        own = make_request(dataset, name)
        dtype = controls.optional_choice(
            "Read the bytes as",
            "dtype",
            NUMERIC_DTYPES,
            placeholder=own.dtype or "Decoded first",
            disabled=not own.feature.is_bytes,
        )
        sizes = ",".join(str(size or -1) for size in own.shape)
        shape = controls.text("Shape", "shape", placeholder=sizes)
        batch = controls.number("Batch size", "batch", None, 1, LARGEST, placeholder="No batch")
    return make_request(dataset, name, dtype, shape.strip() or None, batch)


def readings(diagnosis: Diagnosis) -> None:
    asked, *columns = st.columns(5)
    with asked:
        draw(view.as_asked(diagnosis))
    for number, (column, option) in enumerate(zip(columns, diagnosis.candidates, strict=False)):
        with column:
            draw(view.candidate(diagnosis, option))
            is_in_use = option.reading == diagnosis.case.request.feature.reading
            if st.button("In use" if is_in_use else "Use on every page", key=f"adopt {number}", disabled=is_in_use):
                state.adopt_reading(diagnosis.feature, reading_text(option.reading))
                st.rerun()


with frame("Reshape"):
    diagnosis = diagnose(ask(open_dataset()))
    draw(view.answer(diagnosis))
    if diagnosis.candidates:
        readings(diagnosis)
    fix = st.container()
    draw([*view.failures(diagnosis), *view.scope(diagnosis)])
    with fix, st.spinner("Running the fix in TensorFlow"):  # TensorFlow may still be loading, so this comes last
        draw(view.fix(with_fix(diagnosis)))
