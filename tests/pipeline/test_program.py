"""The code that runs on chosen records is the code that is shown, but for where the stored records come from."""

import difflib

import numpy as np
import pytest

import tfdebug
from tests.support import write
from tests.tools.code.test_code import make_dataset, png
from tfdebug.pipeline import graph as graph_module
from tfdebug.pipeline.chosen_steps import program_from
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.steps import Step, from_text, to_text

DOUBLED = Step.mapping("doubled", ['return {**features, "n": features["n"] * 2}'])


@pytest.fixture(scope="module")
def gappy(tmp_path_factory):
    """Rows 0 and 1 are a split without labels. In train, row 3 has no label and row 4 no image."""
    folder = tmp_path_factory.mktemp("gappy")
    write(folder / "test.tfrecord", [{"image": png(n), "n": n} for n in (0, 1)])
    train = [{"image": png(n), "label": n % 2, "n": n} for n in range(2, 8)]
    del train[1]["label"], train[2]["image"]
    write(folder / "train.tfrecord", train)
    return tfdebug.load(folder)


def numbers(elements):
    return [int(element["n"]) for element in elements]


def test_chosen_records_meet_the_filters_and_steps_of_the_module(gappy):
    program = Program.of(gappy, keep='features["n"] != 7').then(DOUBLED)
    assert numbers(make_dataset(program.module)) == numbers(program.run()) == [4, 10, 12]
    assert numbers(make_dataset(program.module, "test")) == numbers(program.run(split="test")) == [0, 2]
    assert [numbers(program.run(rows)) for rows in program.by_split(np.arange(8)[::-1])] == [[2, 0], [12, 10, 4]]


@pytest.mark.parametrize("rows", [[2, 3, 4, 5], [1, 3, 4], [4]])
def test_kept_says_which_records_come_out(gappy, rows):
    program = Program.of(gappy)
    assert program.kept(np.array(rows)).tolist() == numbers(program.run(rows))


def test_only_the_source_of_records_is_swapped(gappy, monkeypatch):
    ran, load = [], graph_module.loaded
    monkeypatch.setattr(graph_module, "loaded", lambda text, **names: ran.append(text) or load(text, **names))
    program = Program.of(gappy).then(DOUBLED).ordered(shuffle=100)
    assert numbers(program.run([7, 2, 6, 5])) == [14, 4, 12, 10]
    differences = [line for line in difflib.ndiff(program.module.splitlines(), ran[0].splitlines()) if line[0] in "+-"]
    assert sorted(line for line in differences if "#" not in line) == [
        "+     dataset = chosen_records",
        "-     dataset = dataset.shuffle(100)",
        "-     dataset = read(split)",
    ]


def test_each_line_of_a_step_is_in_its_cell(gappy):
    written = program_from(gappy, [Step("parse"), Step("decode"), Step("crop"), Step("crop"), Step("batch")])
    for program in (Program.of(gappy).then(DOUBLED), written):
        lines = list(enumerate(program.module.splitlines(), 1))
        for cell, code in enumerate(program.cells):
            own = {line.strip() for number, line in lines if program.cell_of(number) == cell}
            assert own >= {line.strip() for line in code.splitlines() if line}


def test_a_link_carries_no_code(gappy):
    assert from_text(to_text([Step.of("cache", "dataset = dataset.take(1)")])) == [Step("cache")]
    assert "take(1)" not in program_from(gappy, [Step.of("cache", "dataset = dataset.take(1)")]).module
    with pytest.raises(ValueError, match="no code yet"):
        Program.of(gappy).then(Step("cache"))


def test_a_real_batch_leaves_out_what_its_code_does(gappy):
    real = tfdebug.batch(gappy, size=2, run=1).real
    assert (real.rows.tolist(), real.tensors["label"].tolist()) == ([2], [0])
    assert "leaves out 1 record of batch 1" in repr(real)
    emptied = tfdebug.batch(gappy, size=1, run=3).real
    assert (emptied.components, emptied.left_out) == ([], 1)
    assert "<img" not in emptied._repr_html_()


def test_real_patches_leave_out_what_their_code_does(gappy):
    report = tfdebug.patches(gappy, size=(24, 16))
    assert [len(report.image(record).real.tensors["image"]) for record in (0, 2)] == [2, 2]
    with pytest.raises(tfdebug.TfdebugError, match="leaves out records with no label"):
        _ = report.image(3).real
