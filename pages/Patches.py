from typing import Any

import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.render.blocks import Verdict
from tfdebug.schema.feature import Feature
from tfdebug.tools.patches.api import PADDINGS, default_size, plan_cropping
from tfdebug.tools.patches.report import PatchReport, predict_patches
from tfdebug.tools.patches.steps import MODES, Cropping
from tfdebug.tools.patches.views import report as patches_view
from tfdebug.tools.patches.views.one_image import ImageView
from tfdebug.ui import address
from tfdebug.ui.draw import draw
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.server.jobs import measured_if_known
from tfdebug.ui.widgets import controls
from tfdebug.ui.widgets.clickable import clickable
from tfdebug.ui.widgets.features import pick_feature

SIZE_HELP = "Height and width in pixels, as 64,48, or as fractions of each image, as 0.5"


def pick_plan(dataset: Dataset, feature: Feature) -> Cropping:
    mode = controls.choice("Mode", "mode", MODES)
    default = default_size(dataset, feature, mode)
    hint = str(default or "Not resized")
    size = controls.text("Size", "size", placeholder=hint, help=SIZE_HELP, width=110) or default
    if mode != "sliding":
        return plan_cropping(mode, size)
    stride = controls.text("Stride", "stride", placeholder="The size", width=90) or None
    rate = controls.text("Rate", "rate", placeholder="1", width=60) or 1
    return plan_cropping(mode, size, stride, rate, controls.choice("Padding", "padding", PADDINGS))


def one_image(report: PatchReport, boxes: Any) -> None:
    table = report.dataset.table
    with boxes:
        record = controls.position("Record", "record", table.number(report.first_row), 0, table.number(table.rows - 1))
    image = report.image(record)
    with boxes:
        chosen = controls.position("Patch", "patch", 0, 0, max(len(image.windows) - 1, 0))
    with st.spinner("Running tf.data"):
        view = ImageView(image, chosen)
    clickable(view.panels(), lambda *place: address.current().set("patch", view.patch_at(*place)))
    draw(view.details())


with frame("Patches"):
    dataset = measured_if_known(open_dataset())
    with st.container(horizontal=True):
        feature = pick_feature(dataset, lambda each: each.is_spatial, "This dataset has no images to cut.")
        boxes = st.container(horizontal=True, width=272)
        plan = pick_plan(dataset, feature)
    report = predict_patches(dataset, feature, plan)
    draw(patches_view.answer(report))
    above = st.container()
    draw(patches_view.details(report))
    with above:  # TensorFlow may still be loading, so this comes last
        try:
            one_image(report, boxes)
        except TfdebugError as error:
            draw([Verdict("warning", str(error))])
