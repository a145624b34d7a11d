import streamlit as st

import tfdebug
from tfdebug.errors import TfdebugError
from tfdebug.render.blocks import Code, Heading, Verdict
from tfdebug.tools.batches.real_batch import RealBatch, run_batch
from tfdebug.tools.batches.report import BUCKET_COUNTS, FITS, STRATEGIES, BatchReport, can_resize
from tfdebug.tools.batches.views import report as batch_view
from tfdebug.tools.batches.views.one_batch import BatchImage
from tfdebug.tools.batches.views.real_batch import tensors
from tfdebug.tools.batches.views.strip import EpochStrip
from tfdebug.ui.draw import draw, show
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.server.jobs import measured_if_known
from tfdebug.ui.widgets import controls
from tfdebug.ui.widgets.epoch import pick_batch_size, pick_shuffle
from tfdebug.ui.widgets.features import pick_feature


def one_batch(report: BatchReport, number: int) -> RealBatch | None:
    draw([EpochStrip(report.epoch, report.plan, number, controls.settings())])
    above = st.container()
    draw(batch_view.remedies(report, number, controls.settings()))
    try:
        with above, st.spinner("Running tf.data"):  # TensorFlow may still be loading, so its word comes last
            real = run_batch(report.epoch, report.plan, number)
    except TfdebugError as error:
        with above:
            draw([Verdict("error", str(error))])
        return None
    with above:
        draw([BatchImage(report.epoch, report.plan, number, real)])
    return real


with frame("Batches"):
    dataset = measured_if_known(open_dataset())
    buckets = None
    target = None
    fit = FITS[0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        feature = pick_feature(dataset, lambda _: True, "This dataset has no features to batch.")
        size = pick_batch_size()
        batch_box = st.container(width=130)
        strategies = [name for name in STRATEGIES if name != "resize" or can_resize(feature)]
        strategy = controls.choice("Strategy", "strategy", strategies)
        if strategy == "bucket":
            buckets = controls.number("Buckets", "buckets", None, 1, BUCKET_COUNTS[-1], placeholder="Automatic")
        if strategy == "resize":
            target = controls.text("Resize to", "to", placeholder="The median size")
            fit = controls.choice("Fit", "fit", FITS)
        drop = controls.toggle("Drop the remainder", "drop")
    answer, drawings, details = st.container(), st.container(), st.container()
    draw([Heading("Order, and classes over the epoch" if dataset.labels else "Order")])
    shuffle = pick_shuffle(dataset)
    with answer:
        report = tfdebug.batch(
            dataset,
            feature.name,
            size,
            strategy,
            drop_remainder=drop,
            buckets=buckets,
            resize_to=target,
            fit=fit,
            shuffle=shuffle.buffer,
            shuffle_files=shuffle.files,
            interleave=shuffle.interleave,
            seed=shuffle.seed,
        )
        draw(batch_view.answer(report))
    with details:
        draw(batch_view.details(report))
        table = st.container()
        draw([*batch_view.comparison(report), Code(report.code, folded="Show code")])
    if report.mixing:
        show(report.mixing)
    if report.batches:
        with batch_box:
            number = controls.position("Batch", "batch", report.telling_batch, 0, report.batches - 1)
        with drawings:
            real = one_batch(report, number)
        with table:
            draw(tensors(real) if real else [])
