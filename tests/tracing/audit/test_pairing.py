"""Inputs with the wrong targets, and zips that are unpaired on purpose."""

import itertools
import random

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.data import Dataset

import tfdebug
from tests.tracing.audit.splits import (
    IMAGES,
    MIXED,
    NAMES,
    X,
    files,
    image,
    judge_of,
    labelled,
    load,
    paths,
    slices,
)

__all__ = ["files"]
expect = judge_of("pairing")


def in_order(folder):
    return sorted(
        paths(f"{folder}/*"), key=lambda path: int(path.split("/")[1].strip("gt_").split("_")[0].split(".")[0])
    )


def both(dataset):
    return dataset.map(lambda one, other: (image(one), image(other)))


def mapped_twice():
    shuffled = slices((X, MIXED)).shuffle(120)
    return Dataset.zip(shuffled.map(lambda x, _: x), shuffled.map(lambda _, y: y))


def encoded(names, order):
    table = tf.constant(order)
    return slices((X, names)).map(lambda x, name: (x, tf.argmax(name == table)))


def with_missing_class():
    files = paths("classes/*/*")
    return labelled(files[::2]), labelled(files[13::2], NAMES[1:])


def mixup():
    one, other = (slices((IMAGES, MIXED)).shuffle(120) for _ in range(2))
    return Dataset.zip(one, other).map(lambda a, b: (a[0] // 2 + b[0] // 2, a[1]))


def unnamed(numbers, offset=0):
    values = X + 3 * MIXED[:, None].astype(np.float32)
    return slices((values[:80], MIXED[:80])), slices((values[80:] + offset, np.take(numbers, MIXED[80:])))


def inputs_reordered():
    passes = itertools.count()
    spec = (tf.TensorSpec([3]), tf.TensorSpec([], tf.int64))
    return Dataset.from_generator(
        lambda: zip(np.roll(X, next(passes), 0), MIXED, strict=True), output_signature=spec
    ).batch(20)


def turned(x, _):
    turns = tf.random.uniform([], 0, 3, tf.int32, seed=1)
    return tf.image.rot90(x, turns), turns


def blended(label_share):
    def blend(a, b):
        share = tf.random.uniform([], seed=1)
        weight = label_share(share)
        return a[0] * share + b[0] * (1 - share), tf.one_hot(a[1], 3) * weight + tf.one_hot(b[1], 3) * (1 - weight)

    examples = slices((np.float32(IMAGES), MIXED)).batch(4)
    return Dataset.zip(examples, examples).map(blend)


def prepared(shuffle):
    images, labels = IMAGES.copy(), list(MIXED)
    shuffle(images, labels)
    return slices((images, labels))


def seeded(*seeds):
    def shuffle(*both):
        for seed, rows in zip(seeds, both, strict=True):
            np.random.seed(seed)
            np.random.shuffle(rows)

    return shuffle


TEXTS = np.array(NAMES)[MIXED]
CASES = [
    (lambda: unnamed([0, 1, 2]), "held"),
    (lambda: unnamed([0, 2, 1]), "warning class_numbers_differ: Class 1 of the validation data looks like class 2"),
    (lambda: unnamed([0, 1, 2], offset=3), "unchecked"),
    (lambda: slices((in_order("noisy"), list(map(str, range(12))))).map(load), "held"),
    (
        lambda: slices((paths("noisy/*"), list(map(str, range(12))))).map(load),
        "error wrong_pairs: 10 of 12 name another",
    ),
    (inputs_reordered, "error wrong_pairs: another's target in the next epoch"),
    (lambda: both(slices((in_order("images"), in_order("masks")))), "held"),
    (lambda: both(slices((paths("images/*"), paths("masks/*")))), "error wrong_pairs: differ in name"),
    (lambda: both(slices((in_order("images")[:-1], in_order("masks")[1:]))), "error wrong_pairs: 11 of 11"),
    (lambda: both(slices((in_order("images"), paths("noisy/*")))), "error wrong_pairs: differ in name"),
    (lambda: both(slices((in_order("images"), paths("zebras/*")))), "unchecked"),
    (lambda: both(Dataset.zip(Dataset.list_files("images/*"), Dataset.list_files("zebras/*"))), "unchecked"),
    (lambda: both(Dataset.zip(Dataset.list_files("images/*"), Dataset.list_files("masks/*"))), "error wrong_pairs"),
    (mapped_twice, "error wrong_pairs: shuffled apart"),
    (lambda: Dataset.zip(slices(X).shuffle(120, seed=1), slices(MIXED).shuffle(120, seed=1)), "held"),
    (lambda: Dataset.zip(slices(X).shuffle(120, 1, False), slices(MIXED)), "error wrong_pairs"),
    (mixup, "held"),
    (lambda: prepared(lambda x, y: random.shuffle(y)), "warning wrong_pairs: 120 labels are shuffled on their own"),
    (lambda: prepared(lambda x, y: np.random.shuffle(x)), "warning wrong_pairs: their labels are not"),
    (lambda: prepared(seeded(1, 2)), "warning wrong_pairs: in another order"),
    (lambda: prepared(seeded(1, 1)), "unchecked"),
    (lambda: prepared(lambda x, y: np.random.shuffle(np.arange(120) % 5)), "unchecked"),
    (lambda: prepared(lambda x, y: np.random.shuffle(np.array(list(zip(x, y, strict=True)), object))), "unchecked"),
    (lambda: prepared(lambda x, y: np.random.shuffle(x[:40])), "unchecked"),
    (lambda: blended(lambda share: 1 - share), "warning wrong_pairs: in different shares"),
    (lambda: blended(lambda share: 1.0), "warning wrong_pairs: in different shares"),
    (lambda: blended(lambda share: share), "unchecked"),
    (lambda: labelled(paths("classes/*/*")).map(load).map(turned), "unchecked"),
    (lambda: labelled(paths("classes/*/*")).map(load), "held"),
    (lambda: slices((paths("classes/*/*"), MIXED[:36])).map(load), "error wrong_pairs: 24 of 36 labels"),
    (lambda: slices((paths("classes/*/*"), np.arange(36) % 2)).map(load), "unchecked"),
    (with_missing_class, "error class_numbers_differ: 'bee' is class 1 in the training data and 0"),
    (lambda: (encoded(TEXTS, NAMES), encoded(TEXTS, NAMES[::-1])), "error class_numbers_differ: 80 of 120"),
]


@pytest.mark.parametrize(("builder", "expected"), CASES)
def test_pairs(builder, expected, files):
    expect(builder, expected)


@pytest.mark.parametrize(
    ("change", "is_wrong"),
    [
        (lambda x, y: (tf.random.shuffle(x) / 255, y), True),
        (lambda x, y: (x, tf.random.shuffle(y)), True),
        (lambda x, y: (x[::-1], y), True),
        (lambda x, y: (x[::-1], y[::-1]), False),
        (lambda x, y: (x, 1 - y), False),
    ],
)
def test_a_batch_whose_rows_are_reordered_on_one_side(change, is_wrong):
    dataset = slices((np.random.default_rng(0).random((64, 6)), np.arange(64) % 2)).batch(16).map(change)
    assert ("wrong_pairs" in [finding.code for finding in tfdebug.trace(dataset, seconds=300).findings]) == is_wrong
