import streamlit as st

from tfdebug.analysis.batching import BUCKET_COUNTS, FITS, STRATEGIES, BatchReport, can_resize, compare_batching
from tfdebug.analysis.real_batch import run_batch
from tfdebug.render.blocks import Code, Heading
from tfdebug.render.views import batch as batch_view
from tfdebug.ui.draw import draw, show
from tfdebug.ui.epoch_controls import pick_batch_size, pick_shuffle
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.widgets import pick_feature


def real_batch(report: BatchReport) -> None:
    draw([Heading("The real batch")])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = report.first_failure.batch if report.first_failure else 0
        number = st.number_input(
            "Batch", 0, value=None, key="batch", bind="query-params", placeholder=str(first), width=170
        )
        number = min(first if number is None else number, report.batches - 1)
        st.button("Previous", disabled=number == 0, on_click=st.session_state.update, args=({"batch": number - 1},))
        is_last = number == report.batches - 1
        st.button("Next", disabled=is_last, on_click=st.session_state.update, args=({"batch": number + 1},))
    with st.spinner("Running tf.data"):
        show(run_batch(report.epoch, report.plan, number))


with frame("Batches"):
    dataset = open_dataset()
    buckets, target, fit = None, None, FITS[0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        feature = pick_feature(dataset, lambda _: True, "This dataset has no features to batch.")
        size = pick_batch_size()
        strategies = [name for name in STRATEGIES if name != "resize" or can_resize(feature)]
        strategy = st.selectbox("Strategy", strategies, key="strategy", bind="query-params")
        if strategy == "bucket":
            buckets = st.number_input(
                "Buckets", 1, BUCKET_COUNTS[-1], None, key="buckets", bind="query-params", placeholder="Automatic"
            )
        if strategy == "resize":
            target = st.text_input("Resize to", key="to", bind="query-params", placeholder="The median size")
            fit = st.selectbox("Fit", FITS, key="fit", bind="query-params")
        drop = st.toggle("Drop the remainder", key="drop", bind="query-params")
    prediction, real = st.container(), st.container()
    draw([Heading("Order, and classes over the epoch" if dataset.labels else "Order")])
    shuffle = pick_shuffle(dataset)
    with prediction:
        report = compare_batching(
            dataset,
            feature,
            size,
            strategy,
            drop_remainder=drop,
            buckets=buckets,
            resize_to=target,
            fit=fit,
            shuffle=shuffle,
        )
        draw([*batch_view.answer(report), *batch_view.comparison(report), Code(report.code, folded="Show code")])
    if report.mixing:
        show(report.mixing)
    if report.batches:
        with real:  # TensorFlow may still be loading, so its word comes last
            real_batch(report)
