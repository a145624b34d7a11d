from functools import partial

import streamlit as st

from tfdebug.lessons import contents, running
from tfdebug.lessons.course import LESSONS
from tfdebug.lessons.export import lesson_notebook
from tfdebug.lessons.lesson import Lesson
from tfdebug.pipeline.steps import to_text
from tfdebug.render.blocks import Heading, Link, Section, Text
from tfdebug.ui.draw import draw, markdown_text
from tfdebug.ui.frame import frame
from tfdebug.ui.notebook import notebook


def predict(lesson: Lesson) -> str | None:
    """The guess, once it has been put to the test."""
    draw([*running.question(lesson), Heading("Predict")])
    guesses, made = [claim.text for claim in lesson.guesses], st.query_params.get("guess")
    start = guesses.index(made) if made in guesses else None
    guess = st.radio("What does it give?", guesses, start, markdown_text, key=f"guess {lesson.name}")
    if st.button("Run it", type="primary", disabled=guess is None) and guess:
        st.query_params["guess"] = made = guess
    return made if made in guesses else None


def fix(lesson: Lesson) -> None:
    draw([Heading("Fix it")])
    solution = {
        "lesson": lesson.name,
        "guess": st.query_params["guess"],
        "steps": to_text(lesson.solution),
        "repair": "true",
    }
    above, folder = st.container(), lesson.folder
    draw([Section("A hint", lambda: [Text(lesson.hint), Link("Show a solution", "Learn", solution)])])
    if lesson.flipped_byte is not None and st.toggle("Repair the shard", key="repair", bind="query-params"):
        folder = running.repaired_folder(lesson)
    if traced := notebook(dataset := running.dataset_of(folder), lesson.steps, running.ELEMENTS):
        verdict = running.mark(lesson, dataset, traced.trace)
        draw([verdict])
        with above:
            draw([verdict])


with frame("Learn"):
    if lesson := LESSONS.get(st.query_params.get("lesson", "")):
        if guess := predict(lesson):
            with st.spinner("Running it in TensorFlow"):
                draw(running.outcome(lesson, guess))
            fix(lesson)
        st.download_button("Export the lesson as a notebook", partial(lesson_notebook, lesson), f"{lesson.name}.ipynb")
        draw(contents.onward(lesson))
    else:
        draw(contents.contents())
