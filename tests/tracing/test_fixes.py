"""Fixes in whole scripts. The oracle is the script with the changes typed in, run in plain TensorFlow."""

import ast
import json
import linecache
import runpy
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdebug
from tfdebug.tracing.audit.judging import outcomes, worst_first
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.running import probed, run_whole
from tfdebug.tracing.fixes import trials
from tfdebug.tracing.fixes.editing import applied, changes
from tfdebug.tracing.fixes.evaluating import UnfaithfulError
from tfdebug.tracing.fixes.remaking import Remaking
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.handover.script import WholeScript
from tfdebug.tracing.script.loading import Script
from tfdebug.tracing.script.recording import build, recording
from tfdebug.tracing.script.source import PythonFile
from tfdebug.tracing.script.stopping import no_training

HEAD = """\
import keras, numpy as np, tensorflow as tf
from tensorflow.data import Dataset
def noted(value):
    with open("runs", "a") as file:
        file.write("x")
    return value
noted(0)
model = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(2)])
model.compile("sgd", loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def saved(folder, body):
    (path := folder / "train.py").write_text(HEAD + body)
    return str(path)


def runs(folder):
    return len((folder / "runs").read_text())


def typed_in(path, lines_changed):
    """What plain Keras is given by the edited script."""
    lines = linecache.getlines(path)[:]
    for change in lines_changed:
        lines[change.line - 1] = lines[change.line - 1].replace(change.before, change.after)
    with open(edited := path.replace("train.py", "typed.py"), "w") as file:
        file.writelines(lines)
    with mock.patch.object(keras.Model, "fit", autospec=True) as fit:
        runpy.run_path(edited, run_name="__main__")
    return *fit.call_args.args, fit.call_args.kwargs


def edits_of(path, replacements):
    source = PythonFile(path)
    nodes = {source.text(node): node for node in ast.walk(source.tree) if isinstance(node, ast.expr)}
    return [source.edit(nodes[old], new) for old, new in replacements.items()]


def remade(path, replacements):
    """The training before and after each expression is replaced, its first dataset's values, and the changes."""
    script = Script.parse(path)
    with no_training(), script.importable(set()), recording() as record:
        before = build(WholeScript(script), record)
        edits = edits_of(path, replacements)
        remaking = Remaking(edits, before, record, None)
        with applied(edits) as missed:
            after = build(lambda: remaking.training(missed), record)
            return before, after, values(after.feeds[0].dataset), changes(edits)


def values(dataset):
    return [[part.tolist() for part in map(np.asarray, tf.nest.flatten(element))] for element in dataset]


FAITHFUL = {
    "an argument, beside one with a side effect": (
        "data = Dataset.range(noted(9)).batch(noted(2), drop_remainder=False)\nmodel.fit(data.take(noted(9)))",
        {"False": "True"},
    ),
    "a step after a function of the user's": (
        "def load():\n    return Dataset.range(noted(9))\nmodel.fit(load().batch(2))",
        {"load()": "load().skip(3)"},
    ),
    "a step moved across statements": (
        "data = Dataset.range(9)\ndata = data.batch(2)\ndata = data.skip(1)\nmodel.fit(data)",
        {"data.batch(2)": "data.skip(1).batch(2)", "data.skip(1)": "data"},
    ),
    "the second lambda on a line": (
        "f, g = lambda x: x + 1, lambda x: x * 2\nmodel.fit(Dataset.range(4).map(f).map(g))",
        {"x * 2": "x * 3"},
    ),
    "a lambda that loses a name and gains a neighbour": (
        "def main(n):\n    model.fit(Dataset.range(4).map(lambda x: x + n))\nmain(3)",
        {"x + n": "x", "Dataset.range(4)": "Dataset.range(4).map(lambda x: x * 2)"},
    ),
    "lambdas that change places": (
        "data = Dataset.range(4).map(lambda x: x + 1); model.fit(data.map(lambda x: x * 2))",
        {"Dataset.range(4)": "Dataset.range(4).map(lambda x: x * 2)", "data.map(lambda x: x * 2)": "data"},
    ),
    "a helper of a tf.function": (
        "def scale(x):\n    return x * 2\n@tf.function\ndef load(x):\n"
        "    if x > 1:\n        x = scale(x)\n    return x\n"
        "model.fit(Dataset.range(4).map(load))",
        {"x * 2": "x * 3"},
    ),
    "names that a loop has moved on": (
        "def main():\n    data = Dataset.range(4)\n    for n in (2, 3):\n        data = data.map(lambda x: x * n)\n"
        "    for m in (5, 7):\n        globals().update(k=m)\n        data = data.map(lambda x: x + k)\n"
        "    model.fit(data)\nmain()",
        {"4": "6"},
    ),
    "an attribute that is set later": (
        "class Loader:\n    def load(self, x):\n        return x * self.factor + 1\n"
        "loader = Loader()\nloader.factor = 2\ndata = Dataset.range(4).map(loader.load)\nloader.factor = 9\n"
        "model.fit(data)",
        {"1": "5"},
    ),
    "the sides of a zip": (
        "def side():\n    return Dataset.range(noted(6))\nparts = [side().take(4), side()]\n"
        "model.fit(Dataset.zip((side(), side(), Dataset.zip(*parts))))",
        {"side().take(4)": "side().skip(2)"},
    ),
    "a generator": (
        "def numbers():\n    yield from range(4)\n"
        "model.fit(Dataset.from_generator(numbers, output_signature=tf.TensorSpec([], tf.int32)).batch(2))",
        {"range(4)": "range(3)"},
    ),
    "inside a flat_map": (
        "model.fit(Dataset.range(3).flat_map(lambda n: Dataset.range(n).map(lambda x: x * 2)))",
        {"x * 2": "x * 3"},
    ),
}


@pytest.mark.parametrize(("body", "replacements"), FAITHFUL.values(), ids=FAITHFUL)
def test_an_edit_gives_what_the_edited_script_gives_and_repeats_no_side_effect(body, replacements, folder):
    path = saved(folder, body)
    before, _, got, changed = remade(path, replacements)
    ours = runs(folder)
    _, dataset, _ = typed_in(path, changed)
    assert runs(folder) == 2 * ours
    assert got == values(dataset) != values(before.feeds[0].dataset)


@pytest.mark.parametrize(
    ("body", "replacements"),
    [
        ("size = 4\nmodel.fit(Dataset.range(9).batch(size))", {"4": "3"}),
        ("data = Dataset.range(9).batch(4)\nmodel.fit(data.take(len(data) - 1))", {"4": "2"}),
        ("model.fit(Dataset.range(9))", {"9": "noted(8)"}),
        ("model.parts = {0: Dataset.range(9)}\nmodel.fit(Dataset.zip(*[model.parts[0]]))", {"9": "8"}),
        ("def make(n):\n    return Dataset.range(n)\nmodel.fit(make(9).batch(4))", {"9": "8"}),
        ("def main():\n    n = 4\n    model.fit(Dataset.range(n).map(lambda x: x))\nmain()", {"4": "3"}),
        ("model.fit(Dataset.range(9))", {'"sgd"': '"adam"'}),
    ],
)
def test_an_edit_that_would_need_more_of_the_script_is_refused(body, replacements, folder):
    with pytest.raises(UnfaithfulError):
        remade(saved(folder, body), replacements)
    assert runs(folder) == 1


def test_a_call_that_gives_two_datasets_gives_each_its_own_place(folder):
    for n in range(8):
        (folder / "images" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (2, 2), (n, n, n)).save(folder / "images" / "ab"[n % 2] / f"{n}.png")
    options = "image_size=(2, 2), shuffle=False, validation_split=0.25, subset='both'"
    body = f"train, val = keras.utils.image_dataset_from_directory(noted('images'), {options})\n"
    path = saved(folder, body + "model.fit(train.take(9), validation_data=val)")
    _, after, got, changed = remade(path, {"0.25": "0.375"})
    assert runs(folder) == 2
    _, train, given = typed_in(path, changed)
    assert (got, values(after.feeds[1].dataset)) == (values(train), values(given["validation_data"]))
    assert len(got[0][1]) == 5


def test_an_edit_of_fit_or_of_the_loss_keeps_the_datasets_and_the_model(folder):
    path = saved(folder, "data = Dataset.range(9)\nmodel.fit(data, steps_per_epoch=7, callbacks=noted([]))")
    before, after, *_ = remade(path, {"7": "len(data)", "True": "False"})
    assert (after.feeds[0].steps, after.feeds[0].dataset) == (9, before.feeds[0].dataset)
    assert [loss.get_config()["from_logits"] for loss in (after.loss, after.model.loss)] == [False, True]
    assert runs(folder) == 2


IMAGES = """\
pixels = np.random.default_rng(0).integers(0, 256, ({count}, 8, 8, 3), np.uint8)
data = Dataset.from_tensor_slices((pixels, np.arange({count}) % 2))
def scale(image, label):
    return tf.image.convert_image_dtype(image, tf.float32){divided}, label
val = data.take(8).map(scale).batch(4)
"""


def test_a_fix_in_a_function_that_two_datasets_share_runs_the_script_once(folder):
    body = IMAGES.format(count=24, divided=" / 255")
    path = saved(folder, body + "model.fit(data.skip(8).shuffle(16).map(scale).batch(4), validation_data=val)")
    [finding] = tfdebug.trace(path).findings
    assert (finding.code, finding.remedy.verified, runs(folder)) == ("double_scaled", 24, 1)
    _, train, given = typed_in(path, finding.remedy.changes)
    assert all(0.5 < np.max(images) <= 1 for data in (train, given["validation_data"]) for images, _ in data)


def test_a_trial_runs_a_part_of_the_one_dataset_that_changes_and_says_so(folder, monkeypatch):
    monkeypatch.setattr(trials, "PART", 40)
    monkeypatch.setattr(trials, "probed_feed", probing := mock.Mock(wraps=trials.probed_feed))
    body = IMAGES.format(count=1208, divided="")
    train = "data.skip(8).map(scale).map(lambda x, y: (x / 255, y)).shuffle(1200).batch(20)"
    path = saved(folder, body + f"model.fit({train}, validation_data=val)")
    finding, other = tfdebug.trace(path, elements=60).findings
    assert (other.code, other.remedy) == ("scale_mismatch", finding.remedy)
    assert [call.args[0].name for call in probing.call_args_list] == ["training"]
    assert finding.remedy.verified < 1200
    assert "the order of all 1,200" in finding.remedy.words


def test_the_fix_of_a_call_that_raises_is_run_without_the_script(folder):
    signals = "Dataset.range(4, 9).map(tf.range)"
    cut = "def cut(signal):\n    return signal[: signal.shape[0] // 2]\n"
    path = saved(folder, f"{cut}model.fit({signals}.map(cut))")
    remedy = tfdebug.trace(path).failure.remedy
    assert ("as far as the call that failed" in remedy.words, runs(folder)) == (True, 1)
    assert values(typed_in(path, remedy.changes)[1]) == [[list(range(n // 2))] for n in range(4, 9)]


def test_a_function_is_called_once(folder):
    def make():
        called.append(1)
        return tf.data.Dataset.range(1, 5).map(tf.range).batch(2)

    called = []
    assert (bool(tfdebug.trace(make).failure.remedy), called) == (True, [1])


def test_a_fix_in_a_notebook_with_a_loop_runs_each_cell_once(folder):
    loop = "for images, labels in train:\n    model.train_on_batch(images, labels)"
    data = IMAGES.format(count=24, divided=" / 255") + "train = data.skip(8).shuffle(24).map(scale).batch(4)"
    cells = [{"cell_type": "code", "source": text} for text in (HEAD, "%matplotlib inline\n" + data, loop)]
    (folder / "train.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    [finding] = tfdebug.trace("train.ipynb").findings
    assert [change.after for change in finding.remedy.changes] == [
        "return tf.image.convert_image_dtype(image, tf.float32), label"
    ]
    assert runs(folder) == 1


def test_an_edit_is_a_fix_only_if_the_fault_goes_and_the_examples_stay(folder, monkeypatch):
    monkeypatch.setattr(trials, "probed_feed", probing := mock.Mock(wraps=trials.probed_feed))
    body = "data = Dataset.from_tensor_slices((np.eye(12), np.arange(12) % 2)).shuffle(12).batch(3)\n"
    path = saved(folder, body + "model.fit(data.batch(2))")
    script = Script.parse(path)
    with no_training(), script.importable(set()), recording() as record:
        attempts = probed(WholeScript(script), record, Budget())
        run_whole(attempts[0], record, Budget())
        [fault] = [found.finding for found in worst_first(outcomes(attempts)) if found.finding.code == "double_batch"]
        tried = trials.Trials(attempts, record, Budget(seconds=600), None)

        def is_fix(text):
            return bool(tried.fixed(fault, [Suggestion("", edits_of(path, {"data.batch(2)": text}))]).remedy)

        assert not any(map(is_fix, ["data.batch(4)", "data.take(1)", "data.take(0)", "data.no_such_step()"]))
        tried.budget = Budget(seconds=1e-9)
        assert not is_fix("data")
        tried.budget = Budget(seconds=600)
        probing.reset_mock()
        assert (is_fix("data"), is_fix("data"), probing.call_count) == (True, True, 1)
