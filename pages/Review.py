import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.render.blocks import Code, Heading, Text
from tfdebug.tools.review.checks import THRESHOLDS
from tfdebug.tools.review.checks.images.quality import scored_features
from tfdebug.tools.review.config import Config, read_config
from tfdebug.tools.review.export import report_csv, report_html
from tfdebug.tools.review.report import ScanReport, overview
from tfdebug.tools.review.views.charts import borderline, histogram
from tfdebug.tools.review.views.findings import scan_code
from tfdebug.tools.review.views.review import review
from tfdebug.ui import address
from tfdebug.ui.draw import download, draw
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.widgets import controls
from tfdebug.ui.widgets.features import pick_feature
from tfdebug.ui.widgets.progress import measured_if_ready


def threshold_slider(code: str, start: float) -> float:
    limits = THRESHOLDS[code]
    label = f"{code}: {limits.score} {'below' if limits.flags_below else 'above'}"
    return controls.slider(label, code, start, limits.lowest, limits.highest, step=0.005, format="%.3f")


def downloads(report: ScanReport) -> None:
    with st.container(horizontal=True):
        icon = ":material/download:"
        download("HTML report", lambda: report_html(report), "report.html", "text/html", icon=icon)
        download("Flagged records as CSV", lambda: report_csv(report), "flagged.csv", "text/csv", icon=icon)


def tune(dataset: Dataset, config: Config) -> Config:
    """Each score's slider, histogram and borderline images."""
    if not (scored := scored_features(dataset)):
        return config
    note = "Moving one needs no new scan, and only near_duplicate searches again. The images are those nearest it."
    draw([Heading("Thresholds"), Text(note, quiet=True)])
    feature = pick_feature(dataset, scored.__contains__, "") if len(scored) > 1 else scored[0]
    columns = st.columns(2, gap="large")
    moved = {}
    for place, (code, values) in enumerate(dataset.scores(feature.name).items()):
        with columns[place % 2]:
            threshold = threshold_slider(code, config.thresholds[code])
            moved[code] = threshold
            draw([histogram(feature, code, values, threshold), borderline(dataset, feature, code, values, threshold)])
    moved["near_duplicate"] = threshold_slider("near_duplicate", config.thresholds["near_duplicate"])
    return config.amended(thresholds=moved)


with frame("Review"):
    dataset = measured_if_ready(open_dataset())
    answer = st.container()  # the findings come first on the page, and depend on the sliders below them
    with st.container():  # empty until the pixel pass ends
        config = tune(dataset, read_config())
    with answer:
        with st.container(), st.spinner("Checking the records"):
            report = overview(dataset, config)
        draw(review(report, address.current().get("finding")))
        downloads(report)
    draw([Code(scan_code(report), folded="Show code"), Code(report.config.toml(), "toml", "Show tfdebug.toml")])
