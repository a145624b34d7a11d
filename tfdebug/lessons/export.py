"""A lesson as a Jupyter notebook that carries its data and needs only TensorFlow."""

from typing import Any

import nbformat

from tfdebug.lessons.lesson import Lesson
from tfdebug.lessons.portable import portable
from tfdebug.lessons.running import dataset_of, edited_program, mistake_program, repaired_folder
from tfdebug.pipeline.chosen_steps import program_from
from tfdebug.pipeline.program import notebook_text

EPOCHS = """from base64 import b64encode

made = make_dataset()
for number, dataset in enumerate(made if isinstance(made, tuple) else [made]):
    for epoch in range(2):
        batch = next(iter(dataset))
        images = tf.cast(batch["image"], tf.float32) + 80 * tf.cast(batch.get("mask", 0), tf.float32)
        strip = tf.cast(tf.clip_by_value(tf.concat(tf.unstack(images), axis=1), 0, 255), tf.uint8)
        print("Dataset", number, "epoch", epoch)
        display({"image/png": b64encode(tf.io.encode_png(strip).numpy()).decode()}, raw=True)"""
"""Draws the first batch of two epochs, for faults that no shape shows."""
RUN = """try:
    dataset = make_dataset()
    elements = list(dataset)
    print(dataset.element_spec)
    print(len(elements), "elements, the first of shape", tf.nest.map_structure(lambda t: t.shape, elements[0]))
except (tf.errors.OpError, TypeError, ValueError) as error:
    print(type(error).__name__, error)"""


def lesson_notebook(lesson: Lesson) -> str:
    v4: Any = nbformat.v4
    fixed = lesson.folder if lesson.flipped_byte is None else repaired_folder(lesson)
    guesses = "\n".join(f"- {claim.text}" for claim in lesson.guesses)
    run = EPOCHS if lesson.edits else RUN
    if lesson.edits:
        solution = edited_program(lesson, lesson.edits[lesson.right_edit])
    else:
        solution = program_from(dataset_of(fixed), lesson.solution)
    cells = [
        v4.new_markdown_cell(f"# {lesson.title}\n\n{lesson.story}"),
        mistake_program(lesson).module,
        v4.new_markdown_cell(f"## Predict\n\nWhat does it give?\n\n{guesses}"),
        run,
        v4.new_markdown_cell(f"## Why\n\n{lesson.why}\n\n## A fix\n\nThe goal: {lesson.goal.text}."),
        solution.module,
        run,
    ]
    return portable(notebook_text(cells), f"{lesson.name}.ipynb")
