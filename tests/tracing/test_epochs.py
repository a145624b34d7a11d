"""Origins travel with their elements through every kind of stage, and epochs come in TensorFlow's own order."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.data import Dataset

from tests.tracing.test_trace_nodes import CALLS
from tfdebug.results import Location
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.origins import Origins
from tfdebug.tracing.capture.running import probed, run_whole
from tfdebug.tracing.epochs.tags import location_of, records_of
from tfdebug.tracing.script.recording import recording


def run(dataset, elements=1000):
    with recording() as record:
        [tried] = probed(lambda: dataset, record, Budget(elements, 300))
        run_whole(tried, record, Budget(elements, 300))
    assert not tried.error
    return tried


def numbers(origins):
    return [[record.number for record in records_of(origin)] for origin in origins]


@pytest.mark.parametrize("name", CALLS)
def test_every_call_gives_as_many_elements_with_origins_as_without(name):
    dataset = CALLS[name](Dataset.from_tensor_slices(tf.reshape(tf.range(12), [6, 2])))
    tried = run(dataset)
    count = len(list(dataset))
    assert [epoch.elements[-1] + 1 for epoch in (tried.examples, *tried.epochs)] == [count] * 3


def test_rows_of_a_ragged_tensor_keep_their_encoding():
    rows = Dataset.from_tensor_slices((tf.ragged.constant([[1], [2, 3], []]), None))
    assert numbers(run(rows.map(lambda row, _: row).padded_batch(2)).examples.origins) == [[0], [1], [2]]


ORDERS = {
    "reshuffled": lambda d: d.shuffle(100, seed=1).map(lambda n: n + 0, 2).batch(8),
    "cached": lambda d: d.shuffle(100, seed=1).cache().batch(8),
    "batches shuffled": lambda d: d.batch(8).cache().shuffle(5, seed=2),
    "filtered": lambda d: d.shuffle(50, seed=3).filter(lambda n: n % 3 > 0).skip(5).padded_batch(8),
    "cut again": lambda d: d.batch(7).unbatch().shuffle(9, seed=4).batch(8, drop_remainder=True),
    "sifted rows": lambda d: d.shuffle(30, seed=6).batch(7).unbatch().filter(lambda n: n % 3 > 0).batch(8),
    "doubled": lambda d: d.flat_map(lambda n: Dataset.from_tensors(n).repeat(2)).shuffle(9, seed=5).batch(8),
}


@pytest.mark.parametrize("name", ORDERS)
def test_epochs_have_the_batches_that_tensorflow_gives(name):
    real = ORDERS[name](Dataset.range(100))
    tried = run(ORDERS[name](Dataset.range(100)), elements=20)
    for epoch in tried.epochs:
        batches = list(real.as_numpy_iterator())
        assert np.ravel(numbers(epoch.origins)).tolist() == np.concatenate(batches).tolist()
        assert np.bincount(epoch.elements).tolist() == list(map(len, batches))
    assert np.ravel(numbers(tried.examples.origins)).tolist() == tried.examples.columns[0].values.tolist()


def test_a_filter_is_asked_again_only_where_its_answer_may_change(tmp_path):
    def files():
        for number in range(20):
            (tmp_path / str(number)).write_text(str(number))
        return Dataset.list_files(str(tmp_path / "*")).map(lambda path: tf.strings.to_number(tf.io.read_file(path)))

    def lengths_once_files_fail(dataset):
        tried = run(dataset)
        for path in tmp_path.iterdir():
            path.write_text("no number")
        return [len(epoch.origins) for epoch in tried.epochs if epoch.is_whole]

    assert lengths_once_files_fail(files().filter(lambda n: n < 7).skip(2).batch(2)) == [5, 5]
    assert lengths_once_files_fail(files().map(lambda n: n + tf.random.uniform([])).filter(lambda n: n < 7)) == []
    assert lengths_once_files_fail(files().take(10).filter(lambda n: n < 17)) == []


@pytest.mark.parametrize("values", [np.arange(12.0).reshape(6, 2), list("abcdef"), [["a", "b"]] * 6, np.arange(6) > 2])
def test_an_example_has_one_origin_with_its_values_and_without(values):
    tried = run(Dataset.from_tensor_slices(values).batch(4))
    assert tried.epochs[0].origins.tolist() == tried.examples.origins.tolist()


def test_the_probes_see_a_batch_that_is_larger_than_their_budget():
    assert run(Dataset.range(500).batch(64).skip(2), elements=10).root.parts[0].shapes == [(64,)]


def test_an_endless_pipeline_is_cut_into_passes():
    first, second = run(Dataset.range(40).shuffle(40).repeat().batch(8)).epochs
    assert sorted(first.origins) == sorted(second.origins) and len(first.origins) == 40
    assert first.origins.tolist() != second.origins.tolist()


@pytest.mark.parametrize("reshuffles", [True, False])
def test_the_sides_of_a_zip_that_share_a_shuffle_part_as_they_do_in_tensorflow(reshuffles):
    shuffled = Dataset.range(50).shuffle(50, reshuffle_each_iteration=reshuffles)
    both = Dataset.zip(shuffled.map(tf.identity), shuffled.map(tf.identity)).batch(5)
    is_paired = all((one == other).all() for one, other in both.as_numpy_iterator())
    assert all(one == other for one, other in numbers(run(both).epochs[0].origins)) == is_paired


def test_records_of_files_have_their_places_and_fingerprints(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.tfrecord", "b.tfrecord")]
    for path, texts in zip(paths, ([b"x", b"y"], [b"y"]), strict=True):
        with tf.io.TFRecordWriter(path) as writer:
            for text in texts:
                writer.write(text)
    inside = Dataset.from_tensor_slices(paths).flat_map(lambda path: tf.data.TFRecordDataset(path).map(tf.identity))
    for dataset in (tf.data.TFRecordDataset(paths), inside):
        x, y, copy = (record for origin in run(dataset.batch(2)).examples.origins for record in records_of(origin))
        assert x.fingerprint != y.fingerprint == copy.fingerprint
        assert [location_of(each, Origins()) for each in (y, copy)] == [
            Location(paths[0], 1, 17),
            Location(paths[1], 0, 0),
        ]
    names = Dataset.from_tensor_slices(["a.tfrecord"]).map(lambda name: tf.io.read_file(f"{tmp_path}/" + name))
    assert [record.source for record in records_of(run(names).epochs[0].origins[0])] == paths[:1]


def test_each_example_is_measured():
    images = np.arange(5 * 40 * 40, dtype=np.float32).reshape(5, 40, 40)
    images[3] = images[1]
    images[4, 0, 0] = np.nan
    columns = run(Dataset.from_tensor_slices((images, list("abcde"))).batch(2)).examples.columns
    np.testing.assert_allclose(columns[0].mean, images.mean(axis=(1, 2)), rtol=1e-5)
    np.testing.assert_array_equal(columns[0].high, images.max(axis=(1, 2)))
    assert len(set(columns[0].fingerprints)) == 4 and columns[0].values is None
    assert columns[1].values.tolist() == [b"a", b"b", b"c", b"d", b"e"]
