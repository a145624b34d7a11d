"""What lies past the probed part: late records, the last batch, empty ends, and the paths of caches."""

import itertools
import linecache
import os
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.data import AUTOTUNE, Dataset

import tfdebug
from tests.support import cli, cli_json, write
from tfdebug.lessons.scenes import encode, scene
from tfdebug.pipeline.steps import Step
from tfdebug.render.blocks import Verdict, blocks_of
from tfdebug.results import Location
from tfdebug.tracing.cells.fixes import fixes_of
from tfdebug.tracing.notebook import trace_steps

ROWS, BAD = 3000, 2700


def trace(pipeline, **options):
    """The time is ample, so that no result hangs on the speed of the machine."""
    return tfdebug.trace(pipeline, **{"elements": 100, "seconds": 300, **options})


def headline(result):
    return next(block for block in blocks_of(result) if isinstance(block, Verdict))


def rows(count=ROWS):
    return Dataset.from_tensor_slices(np.zeros((count, 4), np.float32))


def squares(batch):
    return tf.reshape(batch, [32, 2, 2])


def number(text):
    return tf.strings.to_number(text)


def texts():
    return ["x" if n == BAD else "1" for n in range(ROWS)]


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    paths = [str(tmp_path_factory.mktemp("late") / f"{n}.tfrecord") for n in range(2)]
    for path, own in zip(paths, np.split(np.array(texts()), 2), strict=True):
        with tf.io.TFRecordWriter(path) as writer:
            for text in own:
                writer.write(text.encode())
    return paths


ENDINGS = {
    "known length": lambda: rows().batch(32).map(squares),
    "unknown length": lambda: rows().filter(lambda row: row[0] == 0).batch(32).map(squares),
    "split": lambda: rows().shuffle(ROWS).skip(100).take(2000).batch(32).map(squares).prefetch(1),
    "epochs": lambda: rows().repeat(3).batch(32).map(squares),
    "many epochs": lambda: rows(10).repeat(1001).batch(32).map(squares),
    "endless": lambda: rows().batch(32).map(squares).repeat(),
    "too long to run": lambda: Dataset.range(10**12 + 5).map(lambda n: tf.fill([4], n)).batch(32).map(squares),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_a_crash_in_the_last_batch(name):
    if name != "too long to run":
        with pytest.raises(tf.errors.InvalidArgumentError):
            list(ENDINGS[name]())
    failure = trace(ENDINGS[name]()).failure
    assert (failure.stage, failure.cause, failure.confirmed) == ("map", "partial_batch", True)
    assert failure.source == "return tf.reshape(batch, [32, 2, 2])"
    if name == "known length":
        assert [place.record for place in failure.locations] == list(range(ROWS // 32 * 32, ROWS))


def test_the_fix_of_a_late_crash_is_run_to_the_end():
    def make():
        return rows().batch(32).map(squares)

    remedy = trace(make).failure.remedy
    assert "drop_remainder=True" in remedy.changes[0].after
    assert remedy.verified == ROWS and f"{ROWS // 32} elements" in remedy.result


LATE = {
    "plain": lambda p: tf.data.TFRecordDataset(p).map(number, AUTOTUNE).batch(8).prefetch(2),
    "shuffled": lambda p: tf.data.TFRecordDataset(p).shuffle(50).repeat().map(number).batch(8),
    "interleaved": lambda p: Dataset.list_files(p).interleave(tf.data.TFRecordDataset, 2).map(number),
    "inside": lambda p: Dataset.from_tensor_slices(p).flat_map(lambda f: tf.data.TFRecordDataset(f).map(number)),
    "skipped to": lambda p: tf.data.TFRecordDataset(p).skip(2400).batch(8).map(number),
    "split": lambda p: tf.data.TFRecordDataset(p).shuffle(200, seed=1).take(ROWS).map(number),
    "zipped": lambda p: Dataset.zip(Dataset.range(ROWS), tf.data.TFRecordDataset(p)).map(lambda _, t: number(t)),
}


@pytest.mark.parametrize("name", LATE)
def test_a_late_record_has_its_line_and_its_place(shards, name):
    result = trace(lambda: LATE[name](shards))
    assert (result.status, result.failure.source) == (1, "return tf.strings.to_number(text)")
    assert result.failure.locations == [Location(shards[1], BAD - 1500, 17 * (BAD - 1500))]
    assert "came later" in result.coverage and sum(stage.failed for stage in result.stages) == 1


def test_a_late_element_of_an_array_or_a_generator_has_its_position():
    signature = tf.TensorSpec([], tf.string)
    for source in (Dataset.from_tensor_slices(texts()), Dataset.from_generator(texts, output_signature=signature)):
        assert [place.record for place in trace(source.map(number).batch(8)).failure.locations] == [BAD]


def test_a_late_element_that_breaks_a_promised_shape():
    def promised(n):
        values = tf.range(2 + n // BAD)
        values.set_shape([2])
        return values

    failure = trace(Dataset.range(ROWS).map(promised)).failure
    assert (failure.source, failure.locations[0].record) == ("values.set_shape([2])", BAD)


def test_sizes_that_meet_only_through_a_shuffle_clash():
    sizes = Dataset.range(2048).map(lambda n: tf.zeros([1 + n // 1024]))
    assert trace(sizes.batch(32)).ok
    assert trace(sizes.shuffle(500).batch(32)).failure.cause == "varying_sizes"


def test_an_error_that_does_not_come_again_is_still_a_failure():
    runs = itertools.count()

    def flaky():
        is_failing = next(runs) == 1
        yield from range(200)
        if is_failing:
            raise OSError("the disk went away")

    result = trace(Dataset.from_generator(flaky, output_signature=tf.TensorSpec([], tf.int64)))
    assert (result.status, result.failure.phase, result.failure.locations) == (1, "run", [])
    assert result.failure.source == 'raise OSError("the disk went away")'


@pytest.mark.parametrize(
    ("make", "stage"),
    [
        (lambda: rows().skip(ROWS).batch(8), "skip"),
        (lambda: rows().filter(lambda row: row[0] > 0).shuffle(10).batch(8), "filter"),
        (lambda: rows().repeat().filter(lambda row: row[0] > 0).batch(8), "filter"),
        (lambda: rows().skip(ROWS - 5).batch(8, drop_remainder=True).repeat(), "batch"),
    ],
)
def test_a_long_pipeline_that_gives_nothing_is_empty(make, stage):
    result = trace(make())
    assert (result.status, [(f.code, f.stage) for f in result.findings]) == (1, [("empty_dataset", stage)])


SOUND = {
    "skip": lambda: rows().skip(2400).batch(8),
    "rare": lambda: Dataset.range(ROWS).filter(lambda n: n > 2990),
    "full batches": lambda: rows(3200).cache().shuffle(100).batch(32).map(squares),
    "taken": lambda: rows().batch(32).map(squares).take(90),
    "endless": lambda: rows().repeat().shuffle(100).batch(32).map(squares),
    "two endless": lambda: Dataset.sample_from_datasets([rows().repeat(), rows(150).repeat()]).batch(32).map(squares),
    "windows": lambda: Dataset.range(500).window(5, 1, drop_remainder=True).flat_map(lambda w: w.batch(5)).batch(4),
    "ragged": lambda: Dataset.range(500).map(lambda n: tf.range(n % 7)).ragged_batch(4).unbatch().repeat(),
    "endless, ignoring": lambda: rows().repeat().ignore_errors().batch(32).map(squares),
    "endless and rare": lambda: rows().enumerate().repeat().filter(lambda n, _: n == 2000).batch(8),
    "nothing ignored": lambda: rows().ignore_errors().batch(8),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_long_sound_pipeline_passes_with_tensorflows_count(name):
    result = trace(SOUND[name])
    assert (result.failure, result.findings, result.complete, result.status) == (None, [], True, 0)
    assert "endless" in name or name == "ragged" or result.elements == len(list(SOUND[name]()))
    assert bool(result.left_out) == ("rare" in name)
    assert headline(result).tone == "info" and {"separation", "model"} <= set(result.not_checked)


def test_silent_faults_in_the_rest_are_found(shards):
    records = tf.data.TFRecordDataset(shards)
    [dropped] = trace(records.map(number).ignore_errors().batch(8)).findings
    assert (dropped.code, [place.record for place in dropped.locations]) == ("ignored_errors", [BAD - 1500])
    [uneven] = trace(Dataset.zip(records, Dataset.from_tensor_slices([0] * (ROWS - 1)))).findings
    assert uneven.code == "count_mismatch" and "3,000 and 2,999" in uneven.message
    [short] = trace(Dataset.zip(records, Dataset.from_tensor_slices([0] * 10))).findings
    assert "3,000 and 10 " in short.message


@pytest.mark.parametrize(("buffer", "codes"), [(50, ["weak_shuffle"]), (ROWS, [])])
@pytest.mark.parametrize("form", [tf.identity, lambda label: tf.one_hot(label, 3)])
def test_sorted_data_whose_probed_part_has_one_class(buffer, codes, form):
    result = trace(Dataset.range(ROWS).map(lambda n: (n, form(n // 1000))).shuffle(buffer).batch(16))
    assert [finding.code for finding in result.findings] == codes


def test_sorted_data_without_a_shuffle_is_no_fault_and_not_green():
    result = trace(Dataset.range(ROWS).map(lambda n: (n, n // 1000)).batch(16))
    assert (result.ok, result.findings) == (True, []) and "suits only evaluation" in result.not_checked["mixing"]


def test_a_pipeline_that_outlasts_the_time_is_unfinished(tmp_path):
    (tmp_path / "a.py").write_text("import tensorflow as tf\ndef make():\n    return tf.data.Dataset.range(10**14)\n")
    status, answer = cli_json("trace", f"{tmp_path}/a.py:make", "--seconds", "0.3")
    assert (status, answer["complete"], next(iter(answer["not_checked"]))) == (3, False, "the rest of the data")
    assert not {"completeness", "values"} & set(answer["checked"])
    status, text, _ = cli("trace", f"{tmp_path}/a.py:make", "--seconds", "0.3")
    assert status == 3 and "Unfinished" in text and "No fault" not in text
    for silent in (
        Dataset.counter().filter(lambda n: n < 0).ignore_errors(),
        Dataset.range(1).flat_map(lambda n: Dataset.range(3).repeat().filter(lambda m: m < 0)),
    ):
        result = trace(silent, seconds=0.5)
        assert (result.ok, result.status, result.findings) == (False, 3, [])


def test_a_notebook_that_stops_early_is_not_green(tmp_path):
    demo = tfdebug.load(write(tmp_path / "a.tfrecord", [{"size": n} for n in range(30)]))
    early, whole = (trace_steps(demo, [Step("parse")], elements) for elements in (10, 100))
    assert (early.status, early.ok, headline(early).tone) == (3, False, "warning")
    assert "the rest of the data" in early.to_dict()["not_checked"]
    assert (whole.status, headline(whole).tone) == (0, "success")
    assert "No fault in 2 cells" in repr(whole)
    (tmp_path / "splits").mkdir()
    write(tmp_path / "splits" / "train.tfrecord", [{"size": 1}])
    write(tmp_path / "splits" / "test.tfrecord", [{"size": 2}])
    one_split = trace_steps(tfdebug.load(tmp_path / "splits"), [Step("parse")])
    assert (headline(one_split).tone, list(one_split.not_checked)) == ("info", ["the split test"])


def test_a_notebook_names_the_label_files_that_were_not_read(tmp_path):
    for number in range(4):
        (tmp_path / f"{number}.jpg").write_bytes(encode(scene(number, 24, 32)))
    (tmp_path / "labels.csv").write_text("file,label\nelsewhere.jpg,cat\nabsent.jpg,dog\n")
    dataset = tfdebug.load(tmp_path)
    notebook = trace_steps(dataset, [Step("parse"), Step("decode")])
    assert dataset.not_checked and notebook.not_checked == dataset.not_checked
    assert headline(notebook).tone == "info"


def test_a_notebook_leaves_no_module_behind(tmp_path):
    dataset = tfdebug.load(write(tmp_path / "a.tfrecord", [{"size": n} for n in range(30)]))
    before = {*sys.modules, *linecache.cache}
    notebook = trace_steps(dataset, [Step("parse"), Step("batch"), Step("batch")])
    assert fixes_of(notebook)
    assert not [name for name in {*sys.modules, *linecache.cache} - before if "tfdebug_generated" in name]


@pytest.mark.parametrize("method", ["cache", "snapshot"])
@pytest.mark.parametrize("path", ["new", "missing/dir/x", "file/x", "file", "locked", "nowhere://a/b"])
def test_a_path_fails_where_it_does_in_tensorflow_and_is_not_written(method, path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "locked_0.lockfile").touch()

    def make():
        return getattr(Dataset.range(200), method)(path).batch(2)

    failures = [trace(pipeline).failure for pipeline in (make, make())]
    assert sorted(os.listdir()) == ["file", "locked_0.lockfile"]
    try:
        list(make())
    except tf.errors.OpError:
        assert [(failure.stage, failure.cause) for failure in failures] == [(method, "bad_argument")] * 2
    else:
        assert failures == [None, None]


def test_a_cache_that_is_already_filled_is_named_as_not_checked(tmp_path):
    dataset = Dataset.range(3).cache(str(tmp_path / "kept"))
    list(dataset)
    result = trace(dataset)
    assert result.ok and headline(result).tone == "info" and "already at" in headline(result).text


def test_a_cache_inside_a_function_is_not_written_by_the_rest(tmp_path):
    assert trace(lambda: Dataset.range(1).flat_map(lambda _: Dataset.range(300).cache(f"{tmp_path}/c"))).elements == 300
    assert not list(tmp_path.iterdir())
