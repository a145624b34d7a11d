"""The notebook's steps: each runs, the trace is of the code shown, and a link is only data."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tfdebug
from tests.support import sequence_example, write
from tests.tools.code.test_code import make_dataset
from tfdebug.lessons.demo import demo_folder
from tfdebug.lessons.scenes import encode
from tfdebug.pipeline.chosen_steps import default_steps, program_from
from tfdebug.pipeline.steps import KINDS, Step, from_text, to_text
from tfdebug.tracing.notebook import trace_steps

DECODED = [Step("parse"), Step("decode")]
SOUND = [
    "to_rgb flip resize cast batch unbatch reshape",
    "tiles py_function ensure_shape crop filter cache shuffle padded_batch",
    "ragged_batch",
    "patches bucket_batch",
]


@pytest.fixture(scope="module")
def demo():
    return tfdebug.load(demo_folder())


def test_the_sound_notebooks_use_every_kind_of_step():
    assert {"parse", "decode", *" ".join(SOUND).split()} == set(KINDS)


@pytest.mark.parametrize("names", SOUND)
def test_the_trace_agrees_with_the_exported_module(demo, names):
    steps = from_text(to_text([*DECODED, *map(Step, names.split())]))
    traced = trace_steps(demo, steps, 1000)
    assert (traced.trace.failure, traced.trace.findings) == (None, [])
    assert all(cell.stage and cell.code.splitlines()[-1] in traced.program.module for cell in traced.cells)
    real = list(make_dataset(traced.program.module))
    assert traced.cells[-1].stage.elements == len(real)
    assert "<img" in traced._repr_html_()


def test_the_default_pipeline_marks_where_each_dimension_becomes_known(demo):
    cells = trace_steps(demo, default_steps(demo)).cells
    assert [cell.name for cell in cells] == ["read", "parse", "decode", "resize", "batch"]
    assert [cell.stage.tensors[0].becomes_known for cell in cells] == [[], [], [2], [0, 1], []]


def test_a_shape_that_is_only_promised_is_marked_where_it_is_promised(demo):
    promise = Step("ensure_shape", {"shape": "120,160,3", "check": False})
    traced = trace_steps(demo, [*DECODED, promise])
    assert traced.cells[-1].failure.locations[0].record == 2
    assert "only a promise" in repr(traced)


def test_sessions_trace_at_once_and_cells_above_a_failure_keep_their_output(demo):
    with ThreadPoolExecutor(3) as pool:
        traces = list(pool.map(lambda n: trace_steps(demo, [*DECODED, Step("batch", {"batch_size": n})]), (1, 4, 5)))
    assert [[cell.stage.elements for cell in traced.cells] for traced in traces] == [[48] * 4, *[[48, 48, 48, 0]] * 2]
    assert [traced.cells[-1].failure and traced.cells[-1].failure.cause for traced in traces] == [
        None,
        *["varying_sizes"] * 2,
    ]


@pytest.mark.parametrize(("test", "limit", "kept"), [("==", 0, 1), (">=", 0, 3), ("!=", -1, 3), ("<", 300, 3)])
def test_a_filter_takes_any_limit(tmp_path, test, limit, kept):
    dataset = tfdebug.load(write(tmp_path / "a", [{"x": bytes([value] * 4)} for value in (0, 200, 255)]))
    steps = [Step("parse"), Step("decode", {"way": "uint8"})]
    steps.append(Step("filter", {"keep_if": "value", "test": test, "limit": limit}))
    assert len(list(program_from(dataset, from_text(to_text(steps))).run())) == kept


@pytest.mark.parametrize("heights", [[720] * 3, [720, 700, 720]])
def test_the_default_steps_run_on_clips_of_large_frames(tmp_path, heights):
    frames = [encode(np.zeros((height, 1280, 3), np.uint8)) for height in heights]
    clips = [sequence_example({}, {"frames": frames * 3}), sequence_example({}, {"frames": frames[:2]})]
    dataset = tfdebug.load(write(tmp_path / "a", clips))
    traced = trace_steps(dataset, default_steps(dataset))
    assert traced.ok and traced.cells[-1].stage.dynamic["frames"][0].shape == (2, 9, 128, 128, 3)
    assert len(pickle.dumps(traced.trace)) < 9 * 720 * 1280 * 3


def test_a_central_crop_gives_the_same_before_and_after_batching(demo):
    crop, batch = Step("crop", {"size": "4"}), Step("batch")
    programs = (program_from(demo, [*DECODED, Step("resize"), *steps]) for steps in ([crop, batch], [batch, crop]))
    assert np.array_equal(*(next(iter(program.run()))["image"] for program in programs))


def test_the_default_batch_shrinks_for_large_records(tmp_path, monkeypatch):
    dataset = tfdebug.load(write(tmp_path / "a", [{"x": np.arange(1000.0)}] * 2))
    monkeypatch.setattr("tfdebug.limits.BYTES_DRAWN", 10_000)
    assert default_steps(dataset)[-1] == Step("batch", {"batch_size": 2})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        '[2,["parse",{}]]',
        '[1,["exec",{}]]',
        '[1,[["parse"],{}]]',
        '[1,["cache",{"filename":"kept"}]]',
        '[1,["cast",{"dtype":"float32); print(1"}]]',
        '[1,["batch",{"batch_size":"8"}]]',
        '[1,["resize",{"size":"99999,99999"}]]',
        '[1,["resize",{"feature":"absent"}]]',
        '[1,["resize",{"size":"4096"}],["batch",{"batch_size":512}]]',
        '[1,["patches",{"size":"512","stride":"1"}]]',
        to_text([Step("cache")] * 25),
    ],
)
def test_a_bad_link_is_refused(demo, text):
    with pytest.raises(tfdebug.TfdebugError):
        program_from(demo, from_text(text))
