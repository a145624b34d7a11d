"""The tracer on whole pipelines: the five everyday mistakes, every finding, and sound pipelines."""

import inspect
import io
import itertools
import linecache

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdebug
from tests import pipelines
from tests.support import write


def png(height, width, seed=0):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)).save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="module", autouse=True)
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipelines")
    smooth = np.add.outer(np.arange(299.0), np.arange(299.0)) / 2.4
    shards = {
        "float64": [(smooth + n).tobytes() for n in range(3)],
        "sizes": [png(*[(256, 384), (160, 240)][n % 2], n) for n in range(6)],
        "wide": [png(10, 10 * (2 + n % 3), n) for n in range(4)],
        "one_bad": [png(8, 8) if n != 3 else b"not a picture" for n in range(6)],
    }
    for name, images in shards.items():
        write(folder / f"{name}.tfrecord", [{"image": image, "label": n % 2} for n, image in enumerate(images)])
    for n in range(16):
        path = folder / "folder" / ("cat", "dog")[n % 2] / f"{n}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png(12, 12, n))
    pipelines.DATA = str(folder)


def marked(fault):
    return linecache.getline(fault.file, fault.line).rstrip().endswith("# here")


def with_fix(name, remedy, tmp_path):
    """The first elements that plain TensorFlow gives once the user has typed the fix into their file."""
    lines = inspect.getsource(pipelines).splitlines()
    for change in remedy.changes:
        assert lines[change.line - 1].strip() == change.before
        lines[change.line - 1] = lines[change.line - 1].replace(change.before, change.after)
    (path := tmp_path / "fixed.py").write_text("\n".join(lines))
    names = {}
    exec(compile(path.read_text(), path, "exec"), names)
    names["DATA"] = pipelines.DATA
    return list(itertools.islice(names[name](), 20))


@pytest.mark.parametrize(
    ("name", "phase", "cause", "shapes"),
    [
        ("float64_as_float32", "run", "dtype", [[2, 299, 299], [2]]),
        ("two_sizes", "run", "varying_sizes", [[4, 160, 240, 3], [4]]),
        ("squares_by_static_shape", "build", "unknown_dimension", [[10, 10, 3], []]),
        ("crops_by_static_shape", "build", "unknown_dimension", [[5, 8, 8, 3], []]),
    ],
)
def test_a_failure_has_its_line_its_cause_and_a_fix_that_runs(name, phase, cause, shapes, tmp_path):
    with pytest.raises((tf.errors.InvalidArgumentError, TypeError)):
        list(getattr(pipelines, name)())
    trace = tfdebug.trace(getattr(pipelines, name))
    assert (trace.failure.phase, trace.failure.cause, trace.ok) == (phase, cause, False)
    assert marked(trace.failure)
    assert bool(trace.failure.locations) == (phase == "run")
    assert trace.stages[0].elements >= 3  # the stages above are still shown whole
    assert [part.shape for part in with_fix(name, trace.failure.remedy, tmp_path)[0]] == shapes


@pytest.mark.parametrize(
    ("name", "code", "is_cured"),
    [
        ("squares_swapped", "empty_dataset", lambda got: [x.shape for x in got] == [[10, 10, 3]] * 11),
        ("crops_in_py_function", "shape_lost", lambda got: got[0][0].shape == [2, 5, 8, 8, 3]),
        ("whole_array", "whole_array_element", lambda got: got[0].shape == [128, 60, 2]),
        ("double_batch", "double_batch", lambda got: got[0][0].shape == [4, 8, 8, 3]),
        ("unscaled_pixels", "unscaled_pixels", lambda got: 0.5 < np.max(got[0][0]) <= 1),
        ("double_scaled", "double_scaled", lambda got: 0.5 < np.max(got[0][0]) <= 1),
        ("interpolated_mask", "interpolated_mask", lambda got: set(np.unique(got[0][1])) == {0, 3}),
        ("weak_shuffle", "weak_shuffle", lambda got: len({*np.ravel([y for _, y in got[:4]])}) == 3),
        ("shuffle_after_batch", "shuffle_after_batch", lambda got: len(got) == 3),
        ("cached_randomness", "cached_randomness", lambda got: len(got) == 6),
        ("ignored_errors", "ignored_errors", None),
        ("count_mismatch", "count_mismatch", None),
    ],
)
def test_a_silent_fault_is_one_finding_on_its_line(name, code, is_cured, tmp_path):
    trace = tfdebug.trace(getattr(pipelines, name))
    assert not trace.failure
    [finding] = trace.findings
    assert (finding.code, finding.count > 0, marked(finding)) == (code, True, True)
    assert is_cured is None or is_cured(with_fix(name, finding.remedy, tmp_path))
    assert code in repr(trace)
    if name == "crops_in_py_function":
        assert "py_function" not in finding.fix
    if name == "whole_array":
        assert "from_tensor_slices" in finding.fix and "enqueue_many" in finding.fix
    if name == "ignored_errors":
        assert [location.record for location in finding.locations] == [3]


@pytest.mark.parametrize("name", [name for name in vars(pipelines) if name.startswith("sound_")])
def test_a_sound_pipeline_has_no_finding_and_as_many_elements_as_tensorflow_gives(name):
    trace = tfdebug.trace(getattr(pipelines, name))
    assert (trace.failure, trace.findings, trace.notes) == (None, [], [])
    real = getattr(pipelines, name)()
    assert trace.complete == (real.cardinality() != tf.data.INFINITE_CARDINALITY and name != "sound_balanced")
    assert not trace.complete or trace.stages[-1].elements == len(list(real))
    assert "<table" in trace._repr_html_()
