import hashlib
import uuid

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.signals.reading import read_all
from tests.support import sequence_example, write

RANDOM = np.random.default_rng(0)


def quantised(size):
    """As YouTube-8M clips whitened features to -2 and 2."""
    return ((RANDOM.normal(size=size).clip(-2, 2) + 2) * 255 / 4).astype(np.uint8).tobytes()


def test_audioset_opens_as_tensorflow_reads_it(shared):
    path = shared / "data/other-values/audioset/00.tfrecord"
    spec = {"audio_embedding": tf.io.FixedLenSequenceFeature([], tf.string)}
    dataset = tfdebug.load(path)
    assert (dataset.records, dataset.feature("audio_embedding").static_shape) == (3, (10, 128))
    for record, element in zip(tf.data.TFRecordDataset(str(path)), read_all(path), strict=True):
        _, lists = tf.io.parse_single_sequence_example(record, sequence_features=spec)
        np.testing.assert_array_equal(element["audio_embedding"], tf.io.decode_raw(lists["audio_embedding"], tf.uint8))


def test_frames_of_vectors_as_youtube_8m_has_them(tmp_path):
    videos = [{"rgb": [quantised(1024) for _ in range(n)], "audio": [quantised(128) for _ in range(n)]} for n in (3, 5)]
    path = write(tmp_path / "a.tfrecord", [sequence_example({"labels": [1, 2]}, video) for video in videos])
    features = tfdebug.load(path).features
    assert (features["rgb"].static_shape, features["audio"].static_shape) == ((None, 1024), (None, 128))
    assert not features["rgb"].role
    assert [element["rgb"].numpy().tobytes() for element in read_all(path)] == [b"".join(v["rgb"]) for v in videos]


@pytest.mark.parametrize(
    ("make", "reading"),
    [
        (lambda n: quantised(64), "raw uint8 [64]"),
        (lambda n: RANDOM.normal(0, 35, 384).clip(-127, 127).astype(np.int8).tobytes(), "raw int8 [384]"),
        (lambda n: (RANDOM.normal(0, 60, 512).clip(0, 255)).astype(np.uint8).tobytes(), "raw uint8 [512]"),
        (lambda n: RANDOM.normal(size=64).astype(np.float16).tobytes(), "raw float16 [64]"),
        (lambda n: hashlib.sha512(bytes([n])).digest(), "opaque string []"),
        (lambda n: uuid.uuid5(uuid.NAMESPACE_OID, str(n)).bytes, "opaque string []"),
    ],
    ids=["whitened", "signed", "rectified", "halves", "hashes", "ids"],
)
def test_one_byte_a_value_is_told_from_what_is_as_long(tmp_path, make, reading):
    path = write(tmp_path / "a.tfrecord", [{"vector": make(n)} for n in range(30)])
    assert str(tfdebug.load(path).feature("vector").reading) == reading
