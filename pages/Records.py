import streamlit as st

from tfdebug.analysis.browse import Filters, browse, common_shapes
from tfdebug.analysis.record import show_record
from tfdebug.render.blocks import Link
from tfdebug.render.thumbnails import is_drawable
from tfdebug.render.views import browse as browse_view
from tfdebug.render.views.common import coverage_note
from tfdebug.render.views.record import decoder_verdicts
from tfdebug.render.views.zoom import zoom_view
from tfdebug.scanning.dataset import Dataset
from tfdebug.ui.draw import draw, show
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.widgets import pick_feature


def one_record(dataset: Dataset, number: int) -> None:
    draw([Link("All records", "Records")])
    verdicts = st.container()
    report = show_record(dataset, number, tensorflow=False)
    show(report)
    if pictures := [
        feature.name for feature in dataset.with_role("image", "mask") if feature.key in report.record.values
    ]:
        st.subheader("Zoom", anchor=False)
        with st.container(horizontal=True):
            name = st.selectbox("Picture", pictures, key="picture", bind="query-params")
            zoom = st.selectbox("Zoom", [1, 2, 4, 8, 16, 32], 3, key="zoom", bind="query-params")
            top = st.number_input("From row", 0, step=16, key="top", bind="query-params")
            left = st.number_input("From column", 0, step=16, key="left", bind="query-params")
        try:
            draw(zoom_view(report, name, zoom, top, left))
        finally:  # TensorFlow may still be loading, so its word comes last
            with verdicts, st.spinner("Asking TensorFlow"):
                draw(decoder_verdicts(show_record(dataset, number)))


def many_records(dataset: Dataset) -> None:
    feature = label = split = shape = None
    with st.container(horizontal=True):
        if dataset.main_feature and is_drawable(dataset.main_feature):
            feature = pick_feature(dataset, is_drawable, "").name
            shape = st.selectbox(
                "Shape",
                common_shapes(dataset, feature),
                None,
                key="shape",
                bind="query-params",
                accept_new_options=True,
                placeholder="Any",
            )
        if dataset.labels:
            label = st.selectbox(
                "Label", dataset.labels.names, None, key="label", bind="query-params", placeholder="Any"
            )
        if dataset.splits:
            split = st.selectbox(
                "Split", dataset.splits.names, None, key="split", bind="query-params", placeholder="Any"
            )
    with top_row:
        where = st.text_input("Where", key="where", bind="query-params", placeholder="height > 300 and format = png")
        page = st.number_input("Page", 1, key="page", bind="query-params", width=130)
        as_table = st.toggle("As a table", key="table", bind="query-params") if feature else True
    draw(coverage_note(dataset.coverage))
    draw(browse_view.view(browse(dataset, Filters(feature, label, split, shape, where), page), as_table))


with frame("Records"):
    dataset = open_dataset()
    top_row = st.container(horizontal=True, vertical_alignment="bottom")
    number = top_row.number_input("Go to record", 0, value=None, step=1, key="record", bind="query-params", width=170)
    if number is None:
        many_records(dataset)
    else:
        one_record(dataset, number)
