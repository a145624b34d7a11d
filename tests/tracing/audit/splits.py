"""Small data, and one property's verdict on a pipeline over it."""

import functools
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tfdebug.tracing.audit.checks import CHECKS
from tfdebug.tracing.audit.judging import judgements, outcomes, worst_first
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.running import probed, run_whole
from tfdebug.tracing.script.recording import recording

slices = tf.data.Dataset.from_tensor_slices
BUDGET = Budget(24, 300)
NAMES = ["ant", "bee", "cat"]
X = np.random.default_rng(0).random((120, 3), np.float32)
IMAGES = np.random.default_rng(0).integers(0, 256, (120, 6, 6, 3), np.uint8)
SORTED = np.arange(120) // 40
MIXED = np.arange(120) % 3


def save(path, seed, levels=256):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, levels, (6, 6), np.uint8)
    Image.fromarray(pixels).save(path, "PNG")


@pytest.fixture
def files(tmp_path, monkeypatch):
    """classes/NAME/N.png, and pairs of images/N.png with masks/ and noisy/."""
    monkeypatch.chdir(tmp_path)
    for number in range(36):
        save(f"classes/{NAMES[number // 12]}/{number}.png", number)
    for number in range(12):
        save(f"images/{number}_leftImg8bit.png", number)
        save(f"masks/gt_{number:03}_mask.png", number, levels=3)
        save(f"noisy/{number}.png", number)
        save(f"zebras/{number}.png", 100 + number)


def paths(pattern):
    return sorted(map(str, Path().glob(pattern)))


def labelled(files, names=NAMES):
    return slices((files, [names.index(Path(file).parent.name) for file in files]))


def image(path):
    return tf.ensure_shape(tf.io.decode_png(tf.io.read_file(path), 1), [6, 6, 1])


def load(path, label):
    return image(path), label


def shard(path, rows, ids):
    with tf.io.TFRecordWriter(path) as writer:
        for row, number in zip(rows, ids, strict=True):
            example = tf.train.Example()
            example.features.feature["image"].bytes_list.value.append(IMAGES[row].tobytes())
            example.features.feature["id"].int64_list.value.append(number)
            example.features.feature["label"].int64_list.value.append(SORTED[row])
            writer.write(example.SerializeToString())
    return path


def parse(record):
    spec = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
    features = tf.io.parse_single_example(record, spec)
    return tf.reshape(tf.io.decode_raw(features["image"], tf.uint8), [6, 6, 3]), features["label"]


def _judged(name, builder):
    """The findings, and the gaps."""
    with recording() as record:
        attempts = probed(builder, record, BUDGET)
        for each in attempts:
            run_whole(each, record, BUDGET)
        assert not any(each.error for each in attempts)
        every = list(outcomes(attempts, [check for check in CHECKS if check.property == name]))
    [verdict] = [each for each in judgements(every) if each.property == name]
    findings = [each.finding for each in worst_first(every)]
    assert findings or verdict.measured or verdict.gaps
    return findings, verdict.gaps


def _expect(name, builder, expected):
    """`expected` is "held", "unchecked", or the one finding's severity and code, and words of its message."""
    findings, gaps = _judged(name, builder)
    got = [f"{finding.severity} {finding.code}" for finding in findings] or ["unchecked" if gaps else "held"]
    verdict, _, words = expected.partition(": ")
    assert got == [verdict], ([finding.message for finding in findings], gaps)
    assert not words or words in findings[0].message
    return findings


def judge_of(name):
    return functools.partial(_expect, name)
