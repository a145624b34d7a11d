"""Batches of one class, epochs that are alike, and orders that are as they should be."""

import keras
import pytest
import tensorflow as tf

import tfdebug
from tests.tracing.audit.splits import MIXED, SORTED, X, files, judge_of, parse, shard, slices
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Call
from tfdebug.tracing.training import Feed, Training

__all__ = ["files"]
expect = judge_of("mixing")


def train(dataset):
    return {"train": dataset}


def discarded(labels):
    dataset = slices((X, labels))
    dataset.shuffle(120)
    return dataset.batch(12)


def shards_one_by_one():
    names = [shard(f"{n}.tfrecord", range(40 * n, 40 * n + 40), range(40)) for n in range(3)]
    return slices(names).shuffle(3).flat_map(tf.data.TFRecordDataset).map(parse).batch(12)


CASES = [
    (lambda: train(slices((X, SORTED)).batch(12).repeat()), "warning unshuffled: and 120 elements"),
    (lambda: discarded(MIXED), "warning same_batches: is not used"),
    (lambda: slices((X, SORTED)).shuffle(8).repeat().batch(12), "warning weak_shuffle: buffer of 8"),
    (lambda: slices((X, SORTED)).shuffle(8).repeat(10).batch(12), "warning weak_shuffle: for 120 elements"),
    (shards_one_by_one, "warning weak_shuffle: files"),
    (lambda: slices((X, SORTED)).shuffle(120).cache().repeat().batch(11), "warning same_batches: keeps the first"),
    (lambda: slices(X).shuffle(120, reshuffle_each_iteration=False).batch(12), "warning same_batches: not reshuffle"),
    (lambda: train(slices((X, MIXED)).batch(12)), "info same_batches"),
    (lambda: slices((X, SORTED)).batch(12), "unchecked"),
    (lambda: {"val": slices((X, SORTED)).batch(12).shuffle(10)}, "held"),
    (lambda: slices((X, SORTED)).shuffle(120).batch(12).cache().shuffle(1000), "held"),
    (lambda: slices((X, SORTED)).cache().shuffle(120, seed=1).batch(1), "held"),
]


@pytest.mark.parametrize(("builder", "expected"), CASES)
def test_order(builder, expected, files):
    expect(builder, expected)


def never_shuffled():
    return {"train": slices((X, SORTED)).batch(12)}


def frozen_batches():
    return slices((X, SORTED)).shuffle(120).batch(12).cache()


@pytest.mark.parametrize(
    ("builder", "fixed"),
    [(never_shuffled, ".shuffle(120).batch(12)}"), (frozen_batches, ".cache().unbatch().shuffle(120).batch(12)")],
)
def test_the_fix_shuffles_the_examples_in_each_epoch(builder, fixed):
    [finding] = tfdebug.trace(builder).findings
    assert finding.remedy.changes[0].after.endswith(fixed)


def test_a_loader_whose_own_shuffle_is_cached_is_only_noted(files):
    def tutorial():
        data = keras.utils.image_dataset_from_directory("classes", image_size=(6, 6), batch_size=6, seed=1).cache()
        return Training([Feed(data, Purpose.TRAINING, "training")], call=Call("fit", None))

    expect(tutorial, "info same_batches: keeps the first order")
