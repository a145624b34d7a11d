"""The notebooks that Shapes and the lessons export, run by Jupyter where tfdebug cannot be imported."""

import base64
import io

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

import tfdebug
from tests.lessons.test_lessons import ANSWERS
from tfdebug.lessons.course import LESSONS
from tfdebug.lessons.demo import demo_folder
from tfdebug.lessons.export import lesson_notebook
from tfdebug.pipeline.chosen_steps import program_from
from tfdebug.pipeline.steps import Step

AFRESH = "%reset -f\nimport os, sys\nsys.modules['tfdebug'] = None\nos.chdir({!r})\ndel os, sys"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Gives each code cell's outputs. There is one kernel, but no name or file is left from the notebook before."""
    client = NotebookClient(nbformat.v4.new_notebook(), timeout=300, kernel_name="python3")

    def outputs(text):
        client.nb = nbformat.reads(text, 4)
        nbformat.validate(client.nb)
        client.nb.cells.insert(0, nbformat.v4.new_code_cell(AFRESH.format(str(tmp_path_factory.mktemp("notebook")))))
        cells = [client.execute_cell(cell, index) for index, cell in enumerate(client.nb.cells)]
        return [cell.outputs for cell in cells[1:] if cell.cell_type == "code"]

    with client.setup_kernel():
        yield outputs


def printed(outputs):
    return "".join(output.text for output in outputs if output.get("name") == "stdout")


def images(outputs):
    drawn = (output.data["image/png"] for output in outputs if output.output_type == "display_data")
    return [Image.open(io.BytesIO(base64.b64decode(png))) for png in drawn]


def test_the_shapes_notebook_prints_each_cells_shapes(run):
    steps = [Step(name) for name in ("parse", "decode", "tiles", "crop", "flip", "cast", "batch")]
    _, *cells, first_batch = run(program_from(tfdebug.load(demo_folder()), steps).notebook)
    assert len(cells) == 8 and "(None, None, 3)" in printed(cells[2]) and "(None, 64, 64, 3)" in printed(cells[-1])
    assert "shape=(8, 64, 64, 3), dtype=float32" in first_batch[-1].data["text/plain"]


@pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
def test_a_lesson_carries_its_data_and_shows_its_mistake_and_its_fix(run, lesson):
    text = lesson_notebook(lesson)
    assert lesson.folder not in text
    _, _, mistake, _, fixed = run(text)
    if lesson.edits:  # no shape shows these faults, so two epochs are drawn
        assert all(len(images(outputs)) == printed(outputs).count("epoch") >= 2 for outputs in (mistake, fixed))
        assert all(image.width > 2 * image.height and image.entropy() > 3 for image in images(mistake + fixed))
        return
    assert ("Error" in printed(mistake)) == ANSWERS[lesson.name].startswith("An error")
    assert f"{lesson.goal.elements or ''} elements, the first of shape" in printed(fixed)
