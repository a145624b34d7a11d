"""The Shapes notebook's diagram, its own warning, and its fixes. What a fix gives is checked on the exported code."""

import json
import pickle

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.support import write
from tests.tools.code.test_code import make_dataset
from tfdebug.lessons.scenes import encode, scene
from tfdebug.pipeline.chosen_steps import program_from
from tfdebug.pipeline.steps import Step
from tfdebug.render.html import fragment
from tfdebug.tracing.cells.fixes import fixes_of
from tfdebug.tracing.notebook import trace_steps
from tfdebug.tracing.views import shapes
from tfdebug.tracing.views.diagram import diagram_of
from tfdebug.tracing.views.notebook import diagram

SIZES = [(24, 32), (24, 32), (40, 32), (28, 32)]
DECODED = [Step("parse"), Step("decode")]
BATCH = Step("batch", {"batch_size": 4})
SMALL = {"size": "16, 16"}


def raw(dtype, shape):
    return [Step("parse"), Step("decode", {"way": dtype}), Step("reshape", {"shape": shape})]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    records = [{"image": encode(scene(n, *size, n)), "label": n} for n, size in enumerate(SIZES)]
    return tfdebug.load(write(tmp_path_factory.mktemp("photos") / "a", records))


@pytest.fixture(scope="module")
def greys(tmp_path_factory):
    records = [{"image": scene(n, 32, 40, n).mean(axis=2).tobytes()} for n in range(4)]
    return tfdebug.load(write(tmp_path_factory.mktemp("greys") / "a", records))


def axes(row):
    return [(axis.look, axis.static, axis.seen) for axis in row.main.axes]


def test_the_diagram_shows_what_is_static_what_was_seen_and_one_record_all_the_way(photos):
    steps = [*DECODED, Step("resize", SMALL), Step("shuffle"), Step("batch", {"batch_size": 3})]
    notebook = trace_steps(photos, steps)
    _, parse, decode, resize, _, batch = diagram(notebook).rows
    assert parse.figure.words.startswith("ff d8 ff")
    assert axes(decode) == [("open", None, "24 to 40"), ("settled", 32, "32"), ("settled", 3, "3")]
    assert [look for look, *_ in axes(resize)] == ["settled", "settled", "static"]
    assert axes(batch)[0] == ("open", None, "1 or 3") and len(decode.figure.outlines) == 2
    decoded, *later = (cell.stage.tensors[0].followed for cell in notebook.cells[2:])
    assert all(np.array_equal(value, tf.image.resize(decoded, [16, 16])) for value in later)
    assert pickle.loads(pickle.dumps(notebook.trace)).to_dict() == notebook.trace.to_dict()


def test_only_the_axis_at_fault_is_red(photos):
    promise = Step("ensure_shape", {"shape": "24, 32, 3", "check": False})
    for last, looks in [(promise, ["broken", "static", "static"]), (BATCH, ["open", "clash", "settled", "settled"])]:
        *_, row = diagram(trace_steps(photos, [*DECODED, last])).rows
        assert [look for look, *_ in axes(row)] == looks and row.tone == "error"


def test_a_wide_record_is_drawn_by_the_tensor_that_fails(shared):
    chess = tfdebug.load(shared / "data" / "tfrecords" / "roboflow-chess")
    notebook = trace_steps(chess, [Step("parse", {"every_feature": True}), Step("decode"), BATCH], 4)
    *_, row = diagram(notebook).rows
    assert notebook.trace.failure.message.startswith(row.main.name) and axes(row)[1][0] == "clash"
    assert [fix.label for fix in fixes_of(notebook)] == ["Change to ragged_batch"]


def test_no_fix_pads_labels_or_channels_with_zeros(tmp_path):
    colour = scene(0, 24, 32, 0)
    images = [{"image": encode(image)} for image in (colour, colour[:20, :, 0])]
    mixed = tfdebug.load(write(tmp_path / "images", images))
    resize, ragged = fixes_of(trace_steps(mixed, [*DECODED, BATCH]))
    (rgb,) = fixes_of(trace_steps(mixed, resize.steps))
    assert (ragged.label, rgb.label, rgb.result) == ("Change to ragged_batch", "Add a to_rgb cell", "Run on 2 records.")
    lists = tfdebug.load(write(tmp_path / "labels", [{"label": [1] * (n % 2 + 1)} for n in range(8)]))
    (fix,) = fixes_of(trace_steps(lists, [Step("parse"), BATCH], 4))
    assert (fix.label, fix.result) == ("Change to ragged_batch", "Run on the first 4 records.")


def test_a_fix_that_only_uncovers_the_next_fault_says_so(photos):
    (fix,) = fixes_of(trace_steps(photos, raw("uint8", "24, 32, 3")))
    assert (fix.label, fix.result) == ("Decode as jpeg", "Another fault then shows, in reshape.")
    assert trace_steps(photos, fixes_of(trace_steps(photos, fix.steps))[0].steps).ok


def test_a_users_own_pipeline_has_the_same_diagram():
    lengths = tf.data.Dataset.range(1, 151).map(lambda n: tf.ones([n, 2]))
    trace = tfdebug.trace(tf.data.Dataset.zip(lengths, tf.data.Dataset.range(150)).ragged_batch(150))
    _, mapped, _, zipped, batch = diagram_of(trace.stages).rows
    assert axes(mapped)[0] == ("open", None, "1 to 150")  # more shapes than a stage lists
    assert zipped.stop.detail.endswith("from 2 and 3") and axes(batch)[1] == ("ragged", None, "up to 150")
    assert all('class="pipeline"' in html for html in (trace._repr_html_(), fragment(shapes.view(trace))))
    assert "[None, 2]" in repr(trace)


@pytest.mark.parametrize(
    ("steps", "warns"),
    [
        ([*raw("float64", "32, 40"), BATCH, Step("resize", SMALL)], True),
        ([*raw("float64", "32, 40"), BATCH, Step("flip", {"way": "flip_up_down"})], True),
        ([*raw("float64", "1, 32, 40"), Step("resize", SMALL)], True),
        ([*raw("float64", "32, 40, 1"), BATCH, Step("resize", SMALL)], False),
    ],
)
def test_an_image_step_on_a_stack_of_grey_images_warns(greys, steps, warns):
    notebook = trace_steps(greys, steps)
    assert [finding.code for finding in notebook.cells[-1].findings] == (["no_channel_axis"] if warns else [])
    assert ("No fault" in repr(notebook)) != warns


@pytest.mark.parametrize(
    ("data", "steps", "label", "shape"),
    [
        ("photos", [*DECODED, BATCH], "Add a resize to 24 × 32", (4, 24, 32, 3)),
        ("photos", [*DECODED, Step("py_function"), Step("resize", SMALL)], "Add ensure_shape", (16, 16, 3)),
        ("photos", [Step("parse"), Step("resize", SMALL)], "Add a decode cell", (16, 16, 3)),
        ("photos", [*DECODED, Step("crop", {"size": "30, 30"})], "Pad the images", (30, 30, 3)),
        ("greys", raw("float32", "32, 40"), "Decode as float64", (32, 40)),
        ("greys", raw("float64", "30, 30"), "Change the shape to [32, 40, 1]", (32, 40, 1)),
        ("greys", [*raw("float64", "32, 40"), BATCH, Step("resize", SMALL)], "Change the reshape", (4, 16, 16, 1)),
        ("greys", [*raw("float64", "32, 40"), Step("resize", SMALL)], "Change the reshape", (16, 16, 1)),
        ("greys", [*raw("float64", "32, 40"), BATCH, BATCH], "Remove this batch", (4, 32, 40)),
        ("greys", [*raw("float64", "32, 40"), BATCH, Step("shuffle")], "Move shuffle above batch", (4, 32, 40)),
    ],
)
def test_a_fix_is_a_change_of_cells_whose_export_runs(request, data, steps, label, shape):
    dataset = request.getfixturevalue(data)
    notebook = trace_steps(dataset, steps)
    fix = fixes_of(notebook)[0]
    assert fix.label.startswith(label)
    assert {tuple(element["image"].shape) for element in make_dataset(program_from(dataset, fix.steps).module)} == {
        shape
    }
    shown = notebook._repr_html_() + repr(notebook) + json.dumps(notebook.to_dict())
    assert "tfdebug_generated" not in shown and "on line" not in repr(notebook)
