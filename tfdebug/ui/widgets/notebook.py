"""A pipeline's diagram, and under it the cells that it is made of."""

from collections.abc import Sequence

import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.steps import Step
from tfdebug.render.blocks import Code, Text, Verdict
from tfdebug.tracing.cells.fixes import CellFix, fixes_of
from tfdebug.tracing.notebook import ELEMENTS, EXPORT, Notebook, trace_steps
from tfdebug.tracing.views import notebook as view
from tfdebug.ui.draw import download, draw, markdown_text
from tfdebug.ui.widgets.cells import Editor, steps_in_url


def notebook(
    dataset: Dataset, start: Sequence[Step], elements: int = ELEMENTS, offers_fixes: bool = False
) -> Notebook | None:
    """Draws the verdict, the diagram, the exports and the cells. None where the steps are refused."""
    with st.container():
        editor = Editor(dataset, steps_in_url(start))
        answer = st.container()
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    with toolbar:
        editor.adder()
    places = [editor.cell(index) for index in (None, *range(len(editor.steps)))]
    try:
        with answer.container(), st.spinner("Running the pipeline"):
            traced = trace_steps(dataset, editor.steps, elements)
    except TfdebugError as error:
        with answer:
            draw([Verdict("error", str(error))])
        return None
    headline, *scope = view.verdict(traced)
    with answer:
        draw([headline, view.diagram(traced)])
    with toolbar:
        _exports(traced.program)
    fix_places = []
    for (code, beside), cell in zip(places, traced.cells, strict=True):
        with code:
            draw([Code(cell.code)])
        with beside:
            draw(view.faults(cell))
            fix_places.append(st.container())
            draw(view.output(cell))
    draw([*scope, Code(traced.program.module, folded="Show code")])
    if offers_fixes:  # each is run before it is offered, so they come last
        fixes = fixes_of(traced)
        with answer:
            _fix_buttons(editor, fixes, "above")
        for number, cell in enumerate(traced.cells):
            with fix_places[number]:
                if own := [fix for fix in fixes if fix.cell == number]:
                    _fix_buttons(editor, own, "beside")
                elif advice := view.advice(cell):
                    draw(advice)
    return traced


def _exports(program: Program) -> None:
    icon = ":material/download:"
    download("Export .py", program.module, EXPORT, icon=icon)
    download("Export .ipynb", lambda: program.notebook, "pipeline.ipynb", icon=icon)


def _fix_buttons(editor: Editor, fixes: Sequence[CellFix], where: str) -> None:
    with st.container(horizontal=True):
        for number, fix in enumerate(fixes):
            with st.container(width="content", gap="xxsmall"):
                st.button(
                    markdown_text(fix.label),
                    f"{editor.prefix} {where} {fix.cell} {number}",
                    on_click=editor.rearrange,
                    args=(fix.steps,),
                    type="primary" if number == 0 else "secondary",
                    icon=":material/build:",
                )
                draw([Text(fix.result, quiet=True)])
