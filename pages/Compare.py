import math

import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.render.blocks import Text, Verdict
from tfdebug.tools.diff import view
from tfdebug.tools.diff.api import is_worth_decoding
from tfdebug.tools.diff.report import DiffReport, compare_versions
from tfdebug.ui import address, state
from tfdebug.ui.draw import draw
from tfdebug.ui.frame import frame, open_dataset
from tfdebug.ui.server import jobs
from tfdebug.ui.widgets import controls, versions
from tfdebug.ui.widgets.progress import measured_if_ready


def with_pixels(old: Dataset, new: Dataset) -> tuple[Dataset, Dataset]:
    """One pass after the other, so that there is one progress bar."""
    if not is_worth_decoding(old, new):
        return jobs.measured_if_known(old), jobs.measured_if_known(new)
    new = measured_if_ready(new)
    return measured_if_ready(old) if new.pixels_measured else old, new


def changed_records(report: DiffReport, queries: tuple[view.Query, view.Query]) -> None:
    kinds = report.kinds
    with st.container(horizontal=True):
        kind = controls.choice("Records", "kind", sorted(kinds, key=lambda kind: kinds[kind].before is None))
        pages = math.ceil(kinds[kind].count / view.PAGE)
        page = controls.position(f"Page, of {pages:,}", f"{kind} page", 1, 1, pages, width=170)
    draw(view.records(report, kind, slice((page - 1) * view.PAGE, page * view.PAGE), queries))


def comparison(opened: Dataset, name: str, is_newer: bool) -> None:
    order = -1 if is_newer else 1
    old, new = (versions.open_other(name), opened)[::order]
    if not (old.complete and new.complete):
        draw([Verdict("info", "The comparison follows once both versions are scanned.")])
        return
    titles = (versions.title_of(name), state.title_of(address.current().dataset))[::order]
    old_query, new_query = (versions.opening(name), {})[::order]
    with st.container():
        old, new = with_pixels(old, new)
    with st.container(), st.spinner("Matching the records"):
        report = compare_versions(old, new, state.config())
    draw([*view.answer(report, titles), *view.finding_sections(report, new_query)])
    if report.kinds:
        changed_records(report, (old_query, new_query))


with frame("Compare"):
    dataset = open_dataset()
    other_is_newer = versions.choose_other()
    if other := versions.other_version():
        comparison(dataset, other, other_is_newer)
    else:
        draw([Text("Choose another version of this dataset. Its format, key names and shards may differ.")])
