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
from tests.support import write
from tests.tracing import pipelines
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.tracer import trace_pipeline


def png(height, width, seed=0, form="PNG"):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)).save(file, form)
    return file.getvalue()


@pytest.fixture(scope="module", autouse=True)
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipelines")
    smooth = np.add.outer(np.arange(299.0), np.arange(299.0)) / 2.4
    shards = {
        "float64": [(smooth + n).tobytes() for n in range(3)],
        "sizes": [png(*[(256, 384), (160, 240)][n % 2], n) for n in range(6)],
        "wide": [png(10, 10 * (2 + n % 3), n) for n in range(4)],
        "jpeg": [png(16, 16, n, "JPEG") for n in range(4)],
        "one_bad": [png(8, 8) if n != 3 else b"not an image" for n in range(6)],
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
    return list(itertools.islice(fixed_dataset(name, remedy, tmp_path), 20))


def fixed_dataset(name, remedy, tmp_path):
    """What plain TensorFlow gives once the user has typed the fix into their file."""
    lines = inspect.getsource(pipelines).splitlines()
    for change in remedy.changes:
        assert lines[change.line - 1].strip() == change.before
        lines[change.line - 1] = lines[change.line - 1].replace(change.before, change.after)
    (path := tmp_path / "fixed.py").write_text("\n".join(lines))
    names = {}
    exec(compile(path.read_text(), path, "exec"), names)
    names["DATA"] = pipelines.DATA
    return names[name]()


@pytest.mark.parametrize(
    ("name", "phase", "cause", "shapes"),
    [
        ("float64_as_float32", "run", "dtype", [[2, 299, 299], [2]]),
        ("float64_under_set_shape", "run", "dtype", [[2, 299 * 299], [2]]),
        ("float64_on_two_lines", "run", "dtype", [[299, 299, 1], []]),
        ("files_as_pixels", "run", "encoded_image", [[2, 16, 16, 3], [2]]),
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
        ("squares_swapped", "empty_dataset", None),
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
        ("counts_that_repeat", "count_mismatch", None),
        ("converted_mask", "interpolated_mask", lambda got: len(np.unique(got[0][1])) == 2),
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
    if name == "squares_swapped":
        assert finding.remedy is None and "[height, width, channels]" in finding.fix
    if name == "whole_array":
        assert "from_tensor_slices" in finding.fix and "enqueue_many" in finding.fix
    if name == "ignored_errors":
        assert [location.record for location in finding.locations] == [3]


@pytest.mark.parametrize("name", [name for name in vars(pipelines) if name.startswith("sound_")])
def test_a_sound_pipeline_has_no_finding_and_as_many_elements_as_tensorflow_gives(name):
    trace = tfdebug.trace(getattr(pipelines, name))
    assert (trace.failure, trace.findings, trace.notes) == (None, [], [])
    real = getattr(pipelines, name)()
    assert trace.complete and trace.ok
    is_endless = real.cardinality() == tf.data.INFINITE_CARDINALITY or name == "sound_balanced"
    assert is_endless or trace.stages[-1].elements == len(list(real))
    assert "<table" in trace._repr_html_()


def test_a_failed_reshape_is_told_in_the_users_own_dtype_and_shape():
    message = tfdebug.trace(pipelines.float64_in_batches).failure.message
    assert "read as float32" in message and "[299, 299] needs" in message and "inferred" not in message


def test_a_resize_to_another_size_is_not_blamed_on_channels():
    failure = tfdebug.trace(pipelines.resized_to_another_size).failure
    assert (failure.cause, failure.confirmed) == ("wrong_size", True)


def test_an_inserted_resize_leaves_later_scaling_at_work(tmp_path):
    remedy = tfdebug.trace(pipelines.two_sizes_then_scaled).failure.remedy
    assert 0.5 < np.max(with_fix("two_sizes_then_scaled", remedy, tmp_path)[0][0]) <= 1


def test_the_fix_of_an_error_names_the_fault_that_the_error_hid():
    assert "shuffle_after_batch" in tfdebug.trace(pipelines.two_sizes_batched_before_shuffle).failure.fix


def test_a_fix_that_trades_one_warning_for_another_is_not_offered(tmp_path):
    """To only move the small shuffle before the batch would leave the classes clumped."""
    [finding] = tfdebug.trace(pipelines.sorted_batches_in_a_small_buffer).findings
    batches = with_fix("sorted_batches_in_a_small_buffer", finding.remedy, tmp_path)
    assert (finding.code, set(np.ravel([labels for _, labels in batches]))) == ("shuffle_after_batch", {0, 1, 2})


@pytest.mark.parametrize(
    "name", ["batches_cached_then_shuffled", "shuffled_augmented_cached", "shuffled_mapped_augmented_cached"]
)
def test_a_fix_beside_a_cache_gives_each_epoch_its_own_batches(name, tmp_path):
    finding, *others = tfdebug.trace(getattr(pipelines, name)).findings
    assert [other.code for other in others] == (["same_batches"] if "augmented" in name else [])
    dataset = fixed_dataset(name, finding.remedy, tmp_path)
    first, second = ({frozenset(np.ravel(batch).astype(int)) for batch in dataset} for _ in range(2))
    assert first != second
    assert set().union(*first) == set().union(*second) == set(range(40))


def test_a_fixed_loop_gives_the_pieces_that_the_function_gives_eagerly(tmp_path):
    remedy = tfdebug.trace(pipelines.scaled_grid).failure.remedy
    expected = [
        image[y : y + 5, x : x + 5] / 255
        for image, _ in pipelines.images("wide").as_numpy_iterator()
        for y in (0, 5)
        for x in range(0, image.shape[1], 5)
    ]
    np.testing.assert_allclose(list(fixed_dataset("scaled_grid", remedy, tmp_path)), expected, atol=1e-6)


def test_a_loop_is_fixed_whatever_it_cuts(tmp_path):
    remedy = tfdebug.trace(pipelines.frames_of_a_signal).failure.remedy
    expected = [list(range(start, start + 4)) for length in range(4, 9) for start in range(0, length - 3, 2)]
    assert [frame.numpy().tolist() for frame in fixed_dataset("frames_of_a_signal", remedy, tmp_path)] == expected


@pytest.mark.parametrize(
    ("name", "cause", "advice"),
    [("squares_by_split", "unknown_dimension", "tf.shape"), ("squares_by_map_fn", "empty", "count")],
)
def test_a_failure_that_no_edit_mends_still_has_its_line_its_cause_and_advice(name, cause, advice):
    trace = tfdebug.trace(getattr(pipelines, name))
    assert (trace.failure.cause, trace.failure.remedy, marked(trace.failure)) == (cause, None, True)
    assert advice in trace.failure.fix and "Fix, not run" in repr(trace)


@pytest.mark.parametrize(
    ("name", "runs_the_rest", "words"),
    [
        ("sorted_arrays", True, "for 2,000 elements"),
        ("sorted_stream", False, "the 288 elements traced"),
        ("sorted_stream", True, "for 2,000 elements"),
    ],
)
def test_a_weak_shuffle_past_the_budget_says_how_much_it_is_about(name, runs_the_rest, words):
    [finding] = trace_pipeline(getattr(pipelines, name), Budget(300, runs_the_rest=runs_the_rest)).findings
    assert finding.code == "weak_shuffle" and words in finding.message


def test_a_generator_that_yields_the_whole_array_for_ever(monkeypatch, tmp_path):
    monkeypatch.setattr("tfdebug.tracing.capture.limits.HELD_BYTES", 100 << 20)
    trace = tfdebug.trace(pipelines.whole_array_for_ever, elements=400)
    [finding] = trace.findings
    assert (finding.code, trace.stages[0].elements) == ("whole_array_element", 256)
    assert "same array" in trace.coverage
    assert with_fix("whole_array_for_ever", finding.remedy, tmp_path)[0].shape == [128, 60, 2]


@pytest.mark.parametrize("name", ["pixel_boxes", "pixel_keypoints", "fraction_boxes", "uneven_fraction_boxes"])
def test_after_the_fix_of_a_clash_each_box_and_keypoint_is_still_on_its_object(name, tmp_path):
    remedy = tfdebug.trace(getattr(pipelines, name)).failure.remedy
    assert ("resize" in remedy.changes[0].after) == (name == "fraction_boxes")
    for batch in with_fix(name, remedy, tmp_path):
        for image, where in zip(batch["image"], batch["where"], strict=True):
            image, corner = np.array(image.numpy().tolist()), np.ravel(where.numpy().tolist())[0]
            corner = round(corner * len(image)) if "fraction" in name else int(corner)
            assert np.argwhere(image[..., 0] > 127)[0].tolist() == [corner, corner]


def test_a_mask_without_a_channel_axis_is_resized_with_its_image(tmp_path):
    for batch in with_fix("flat_mask", tfdebug.trace(pipelines.flat_mask).failure.remedy, tmp_path):
        assert batch["image"].shape == [4, 20, 20, 3]
        np.testing.assert_array_equal(batch["annotation"], 3 * (batch["image"].numpy()[..., 0] > 127))


@pytest.mark.parametrize(
    ("check", "usual", "odd"),
    [
        (tf.ensure_shape, [2], [3]),
        (tf.ensure_shape, [3], [2]),
        (tf.ensure_shape, [32, 32, 3], [30, 32, 3]),
        (tf.ensure_shape, [32, 32, 3], [32, 30, 3]),
        (tf.reshape, [4], [3]),
    ],
)
@pytest.mark.parametrize("batch_first", [False, True])
def test_one_odd_element_is_not_blamed_on_what_the_trace_rules_out(check, usual, odd, batch_first):
    def checked(number):
        return check(tf.zeros(tf.where(tf.reduce_any(number == 20), odd, usual)), usual)

    numbers = tf.data.Dataset.range(50)
    failure = tfdebug.trace((numbers.batch(5) if batch_first else numbers).map(checked)).failure
    assert failure.cause == "varying_sizes"
    assert 20 in [location.record for location in failure.locations]


def test_a_short_last_batch_and_a_size_that_no_element_has_are_still_told():
    numbers = tf.data.Dataset.range(10)
    short = numbers.batch(4).map(lambda batch: tf.ensure_shape(batch, [4]))
    wrong = numbers.map(lambda number: tf.ensure_shape(tf.zeros([30 + number * 0, 32, 3]), [32, 32, 3]))
    assert [tfdebug.trace(dataset).failure.cause for dataset in (short, wrong)] == ["partial_batch", "wrong_size"]


def test_a_set_shape_that_a_batch_breaks_is_a_failure():
    def promise(batch):
        kept = tf.boolean_mask(batch, batch != 5)
        kept.set_shape([4])
        return kept

    failure = tfdebug.trace(tf.data.Dataset.range(12).batch(4).map(promise)).failure
    assert "set_shape promised [4]" in failure.message
    assert [location.record for location in failure.locations] == [4, 5, 6, 7]
