from functools import partial

import streamlit as st

from tfdebug.lessons import contents, running
from tfdebug.lessons.course import LESSONS
from tfdebug.lessons.export import lesson_notebook
from tfdebug.lessons.lesson import Lesson
from tfdebug.render.blocks import Code, Heading, Text
from tfdebug.ui import address
from tfdebug.ui.draw import download, draw, markdown_text
from tfdebug.ui.frame import frame
from tfdebug.ui.widgets import controls
from tfdebug.ui.widgets.notebook import notebook


def predict(lesson: Lesson) -> str | None:
    """The guess, while it is the one that was put to the test."""
    view = address.current()
    guesses = [claim.text for claim in lesson.guesses]
    made = view.get("guess")
    start = guesses.index(made) if made in guesses else None
    guess = st.radio("What does it give?", guesses, start, markdown_text, key=view.key(f"{lesson.name} {start}"))
    if guess is None or guess != made:
        st.button("Run it", type="primary", disabled=guess is None, on_click=view.set, args=("guess", guess))
        return None
    with st.spinner("Running it in TensorFlow"):
        draw([running.answer(lesson, guess)])
    return guess


def fix_in_cells(lesson: Lesson) -> None:
    above = st.container()
    folder = lesson.folder
    if lesson.flipped_byte is not None and controls.toggle("Repair the shard", "repair"):
        folder = running.repaired_folder(lesson)
    if traced := notebook(running.dataset_of(folder), lesson.steps, running.ELEMENTS):
        verdict = running.mark(lesson, traced)
        draw([verdict])
        with above:
            draw([verdict])


def fix_by_an_edit(lesson: Lesson) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        draw([Text(f"The goal: {lesson.goal.text}.")])
        words = controls.optional_choice("Try an edit", "edit", list(lesson.edits))
    with right:
        draw([Code(lesson.edits[words] if words else lesson.mistake)])
    draw(running.try_edit(lesson, words) if words else ())


with frame("Learn"):
    if lesson := LESSONS.get(address.current().get("lesson") or ""):
        draw(running.question(lesson))
        code, prediction = st.columns([3, 2], gap="large")
        with code:
            draw(running.code(lesson))
        with prediction:
            guess = predict(lesson)
        if guess:
            draw([*running.explanation(lesson), Heading("Fix it"), contents.hint(lesson, guess)])
            (fix_by_an_edit if lesson.edits else fix_in_cells)(lesson)
        download("Export the lesson as a notebook", partial(lesson_notebook, lesson), f"{lesson.name}.ipynb")
        draw(contents.onward(lesson))
    else:
        draw(contents.contents())
