"""The end of a review: a copy of the dataset as decided, or the files that apply the decisions elsewhere."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

import tfdebug
from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.findings import Finding
from tfdebug.render.blocks import Code, Heading, Link, Section, Text, Verdict
from tfdebug.render.result import Result
from tfdebug.text import counted
from tfdebug.tools.curate.decisions.decided import Decided
from tfdebug.tools.curate.decisions.place import FILE_NAME
from tfdebug.tools.curate.exclusion import LIST_NAME, exclusion_code, exclusion_list
from tfdebug.tools.load import Sources
from tfdebug.tools.review.commands import new_folder, shell_line, with_paths, writing_words
from tfdebug.tools.review.views.decisions import standing
from tfdebug.ui import address, state
from tfdebug.ui.draw import download, draw, markdown_text, show
from tfdebug.ui.server import exports
from tfdebug.ui.server.decisions import file_for, is_the_projects
from tfdebug.ui.widgets import controls

ICON = ":material/download:"
PASSING = "These decisions are yours alone, and last until this server stops. Download them to keep them."


def leaving(dataset: Dataset, decided: Decided, findings: Sequence[Finding]) -> None:
    note = "The verdict above is on the data as it is stored. Drops and new labels take effect in a copy."
    draw([standing(decided, findings), Text(note, quiet=True)])
    _decisions_file(dataset, decided)
    outcome = st.container()
    with st.container():
        if state.server_settings().shared:
            draw([Verdict("info", exports.REFUSAL)])
    for column, form in zip(st.columns(2, border=True), (_conversion, _repair), strict=True):
        with column:
            form(dataset, decided)
    with outcome:
        if export := exports.latest(dataset):
            _outcome(export)
    _exclusion(dataset, decided)
    draw([Heading("Train on it as it is"), Text("This code applies no decision. That of a copy does.", quiet=True)])
    _training_code(dataset, with_paths("tfdebug code SOURCE", dataset), "of this dataset")


def _decisions_file(dataset: Dataset, decided: Decided) -> None:
    file = file_for(dataset.source)
    turn = st.session_state.get("decisions uploaded", 0)  # a new key empties the box

    def take_in(key: str) -> None:
        st.session_state["decisions uploaded"] = turn + 1
        upload = st.session_state[key]
        try:
            count = file.merge(dataset, upload.getvalue(), upload.name)
            st.session_state["decisions taken"] = Verdict("success", f"Took in {counted(count, 'decision')}.")
        except TfdebugError as error:
            st.session_state["decisions taken"] = Verdict("error", str(error))

    with st.container(horizontal=True, vertical_alignment="center"):
        where = f"Decisions are saved in {file.path}." if is_the_projects(dataset.source) else PASSING
        draw([Text(where, quiet=True)])
        _save_button("Download the decisions", file.content, FILE_NAME, decided)
        with st.popover("Upload decisions", icon=":material/upload:"):
            key = f"decisions {turn}"
            st.file_uploader("Where both decide a record, this file wins", key=key, on_change=take_in, args=(key,))
    draw(filter(None, [st.session_state.pop("decisions taken", None)]))


def _conversion(dataset: Dataset, decided: Decided) -> None:
    draw([Heading("Convert"), Text("Shuffled TFRecords as decided, with the code that trains on them.", quiet=True)])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        split = controls.text("New split", "shares", placeholder="train=0.8,val=0.2", width=150)
        options = ["--split", split] if split else []
        out = _write_button("Convert", "tfrecords", dataset, decided, partial(tfdebug.convert, split=split or None))
    draw([Code(shell_line([*writing_words("convert", dataset, out, decided), *options]), "bash")])


def _repair(dataset: Dataset, decided: Decided) -> None:
    draw([Heading("Repair"), Text("A copy as decided, in the format and layout that it has now.", quiet=True)])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        out = _write_button("Repair", "repaired", dataset, decided, tfdebug.repair)
    draw([Code(shell_line(writing_words("repair", dataset, out, decided)), "bash")])


def _write_button(verb: str, suffix: str, dataset: Dataset, decided: Decided, write: Callable[..., Result]) -> str:
    """A box for the folder, and the button that writes it. Returns the folder.

    No link can fill in the box: its text is the session's, and not the address's.
    """
    free = new_folder(dataset.source, suffix)
    if state.server_settings().shared:
        return free
    out = st.text_input(f"{verb} to the folder", placeholder=free, key=address.current().key(suffix)).strip() or free
    export = exports.latest(dataset)
    if st.button(verb, type="primary", disabled=bool(export and export.thread.is_alive())):
        exports.start(dataset, lambda note: write(dataset, out, decisions=decided.path, on_progress=note), out)
    return out


def _outcome(export: exports.Export) -> None:
    if export.thread.is_alive():
        _progress(export)
    elif export.result:
        show(export.result)
        comparison = Link("Compare it with this dataset", "Compare", {"other": export.out, "newer": "true"})
        draw([Link("Open the copy", "Overview", {"source": export.out}), comparison])
        _training_code(export.out, shell_line(["tfdebug", "code", export.out]), "of the copy")
    elif export.error:
        draw([Verdict("error", f"Nothing was written to {export.out}. {export.error}")])
    else:
        draw([Verdict("info", f"Cancelled. Nothing was written to {export.out}.")])


@st.fragment(run_every=0.5)
def _progress(export: exports.Export) -> None:
    if not export.thread.is_alive():
        st.rerun()
    progress = export.progress
    bar, button = st.columns([7, 1], vertical_alignment="center")
    bar.progress(progress.fraction if progress else 0, markdown_text(str(progress or f"Writing {export.out}")))
    button.button("Cancel", on_click=export.cancel, disabled=export.is_cancelled, width="stretch")


def _exclusion(dataset: Dataset, decided: Decided) -> None:
    note = "The dropped records, and the lines that skip them in tf.data. New labels need a copy."
    draw([Heading("Or leave the data as it is"), Text(note, quiet=True)])
    lines = exclusion_code(dataset)
    with st.container(horizontal=True):
        _save_button("Download the exclusion list", lambda: exclusion_list(dataset, decided), LIST_NAME, decided)
        download("Download the lines", lines, "exclude.py", "text/x-python", icon=ICON)
    draw([Code(lines, folded="Show the lines")])


def _training_code(sources: Sources, command: str, whose: str) -> None:
    code = partial(tfdebug.code, sources, train=True)
    download(f"Download the training code {whose}", code, "train_data.py", "text/x-python", icon=ICON)
    draw([Section(f"Show the training code {whose}", lambda: [Code(f"{command} --train", "bash"), Code(code())])])


def _save_button(label: str, content: Callable[[], str | bytes], file_name: str, decided: Decided) -> None:
    """For data, which holds no path of this machine and must not be redacted."""
    st.download_button(label, content, file_name, icon=ICON, on_click="ignore", disabled=decided.path is None)
