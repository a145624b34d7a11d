import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.signals.reading import found, read_all
from tests.support import cli, example, write

RANDOM = np.random.default_rng(0)


def serialized(value):
    return tf.io.serialize_tensor(value).numpy()


def png(n):
    return tf.io.encode_png(RANDOM.integers(0, 255, (8, 9 + n, 3), np.uint8)).numpy()


def decoded(value):
    return tf.io.decode_png(value).numpy()


def parts(n):
    values = {"tensor_0": RANDOM.random((5 + n, 3), np.float32), "tensor_1": np.int64(n)}
    return serialized([serialized(value) for value in values.values()]), values


def numbers(n):
    value = RANDOM.random((n + 1, 2)).astype(np.float16)
    return serialized(value), {"tensor": value}


def listed_numbers(n):
    return tf.make_tensor_proto([n, 5, 6], tf.uint32).SerializeToString(), {"tensor": np.uint32([n, 5, 6])}


def file_and_name(n):
    image = png(n)
    return serialized([image, b"cat"]), {"tensor_0": decoded(image), "tensor_1": np.array(b"cat", object)}


def words(n):
    value = np.array([b"to", b"be", b"or", b"not"][: n + 1], object)
    return serialized(value), {"strings": value}


def one_string(n):
    image = png(n)
    return serialized(image), {"strings": decoded(image)}


def file(n):
    image = png(n)
    return image, {"file": decoded(image)}


@pytest.mark.parametrize("make", [parts, numbers, listed_numbers, file_and_name, words, one_string, file])
def test_bare_records_open_as_features_and_their_reader_runs(tmp_path, make):
    payloads, expected = zip(*map(make, range(4)), strict=True)
    path = write(tmp_path / "a.tfrecord", payloads, "GZIP")
    report = tfdebug.scan(path, quick=True)
    assert report.ok and "not_example" not in found(report)
    for row, (element, values) in enumerate(zip(read_all(path), expected, strict=True)):
        assert element.keys() == values.keys()
        for name, value in values.items():
            np.testing.assert_array_equal(element[name], value)
            assert tuple(report.dataset.shapes(name)[row]) == value.shape


def test_a_repair_drops_bad_tensors_and_copies_the_rest(tmp_path):
    payloads = [serialized(RANDOM.random(40, np.float32)) for _ in range(8)]
    payloads[2] = serialized(np.full(40, np.nan, np.float32))
    payloads[4] = payloads[4][:-5]
    payloads[6] = serialized(RANDOM.random(40))
    path = write(tmp_path / "in/a.tfrecord", payloads)
    faults = found(tfdebug.scan(path))
    assert faults == {"non_finite": [2], "not_example": [4], "size_mismatch": [6]}
    tfdebug.repair(path, tmp_path / "out", drop=list(faults))
    kept = tf.data.TFRecordDataset(str(tmp_path / "out/a.tfrecord"))
    assert list(kept.as_numpy_iterator()) == [payloads[n] for n in (0, 1, 3, 5, 7)]


def test_a_tensor_among_examples_is_a_stray(tmp_path):
    path = write(tmp_path / "a.tfrecord", [example({"tensor": 1}), serialized([1.0]), example({"tensor": 2})])
    report = tfdebug.scan(path, quick=True)
    assert found(report) == {"not_example": [1]} and report.features[0].encoding == "numbers"


def test_the_real_tensor_of_tensors_opens_as_tensorflow_reads_it(shared):
    path = shared / "data/other-values/bare-tensors/wav_dataset.tfrecord"
    dataset = tfdebug.load(path)
    records = tf.data.TFRecordDataset(str(path), "GZIP")
    for row, (record, element) in enumerate(zip(records, read_all(path), strict=True)):
        for place, dtype in enumerate((tf.float32, tf.int32)):
            value = tf.io.parse_tensor(tf.io.parse_tensor(record, tf.string)[place], dtype)
            np.testing.assert_array_equal(element[f"tensor_{place}"], value)
            assert dataset.shapes(f"tensor_{place}")[row].tolist() == value.shape
    assert dataset.records == 2
    assert cli("reshape", path, "--feature", "tensor_0", "--shape", "412,80")[0] == 0


@pytest.mark.parametrize(
    ("misread", "words"),
    [
        (lambda record: tf.io.parse_tensor(record, tf.float32), "tensor of strings"),
        (lambda record: tf.io.parse_single_example(record, {"x": tf.io.FixedLenFeature([], tf.int64)}), "no Example"),
    ],
)
def test_explain_says_what_the_records_are(tmp_path, misread, words):
    payload, _ = parts(0)
    with pytest.raises(tf.errors.InvalidArgumentError) as raised:
        misread(payload)
    status, out, _ = cli("explain", raised.value.message, write(tmp_path / "a.tfrecord", [payload]))
    assert status == 1 and words in " ".join(out.split())
