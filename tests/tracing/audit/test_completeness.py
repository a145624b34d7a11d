"""Records and classes that never reach the model, and parts that are left out on purpose."""

import runpy

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.tracing.audit.splits import (
    IMAGES,
    MIXED,
    NAMES,
    SORTED,
    X,
    files,
    judge_of,
    labelled,
    parse,
    paths,
    save,
    shard,
    slices,
)
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.training import Feed, Training

__all__ = ["files"]
expect = judge_of("completeness")
SUBSET = 50


def data(labels=MIXED):
    return slices((X, labels))


def gap():
    everything = data()
    everything.take(1)
    return everything.take(80), everything.skip(95)


def with_test_part():
    everything = data()
    rest = everything.skip(80)
    rest.take(20)
    return everything.take(80), rest.skip(20)


def sorted_split(cut):
    everything = data(SORTED)
    return everything.take(cut), everything.skip(cut)


def balanced():
    everything = data()
    parts = [everything.filter(lambda _, y, c=c: y == c).repeat() for c in range(3)]
    return {"train": tf.data.Dataset.sample_from_datasets(parts)}


def beside(name):
    save(f"classes/{name}", 0)
    return labelled(paths("classes/*/[0-9]*.png"))


def some_shards():
    names = [shard(f"train-{n}-of-3", range(n, 120, 3), range(40)) for n in range(3)]
    return {"train": tf.data.TFRecordDataset(names[:2]).map(parse)}


def three_parts():
    everything = data()
    return everything.take(80), everything.skip(80).take(20)


def from_each_shard(pick):
    names = [shard(f"{n}.tfrecord", range(n, 120, 3), range(40)) for n in range(3)]
    return {"train": slices(names).interleave(lambda name: pick(tf.data.TFRecordDataset(name))).map(parse)}


def by_turns(short, long, **options):
    return tf.data.Dataset.choose_from_datasets([short, long], tf.data.Dataset.range(2).repeat(), **options)


def sampled(*parts):
    return tf.data.Dataset.sample_from_datasets(parts, seed=0, stop_on_empty_dataset=True)


CASES = [
    (lambda: by_turns(slices(X[:20]), slices(X[20:])), "warning dropped_records: 80 of 120"),
    (lambda: by_turns(slices(X[:20]), slices(X[20:]), stop_on_empty_dataset=False), "held"),
    (lambda: by_turns(slices(X[:40]), slices(X[40:]).shuffle(80, seed=0)), "held"),
    (lambda: sampled(data().take(20), data().skip(20)), "warning dropped_records: ends before all of its inputs"),
    (lambda: {"train": data().take(100)}, "info dropped_records"),
    (lambda: {"val": data().take(20)}, "info dropped_records"),
    (three_parts, "info dropped_records"),
    (lambda: from_each_shard(lambda records: records.take(10)), "warning dropped_records: 90 of 120"),
    (lambda: from_each_shard(lambda records: records.filter(lambda text: text != "")), "held"),
    (lambda: data().shuffle(120).take(50).cache(), "warning dropped_records: 70 of 120"),
    (gap, "warning dropped_records: 15 of 120"),
    (with_test_part, "held"),
    (lambda: {"train": data().batch(10).take(2)}, "warning dropped_records: 100 of 120"),
    (lambda: {"train": data().take(SUBSET)}, "info dropped_records"),
    (lambda: {"train": data().shuffle(120, seed=0).take(50)}, "held"),
    (lambda: {"train": data().shuffle(5, seed=0).take(50)}, "warning dropped_records"),
    (lambda: data().filter(lambda _, y: y > 0), "warning dropped_records: all of class 0"),
    (lambda: data().filter(lambda _, y: y < 2), "info dropped_records"),
    (lambda: slices(IMAGES).filter(lambda x: x[0, 0, 0] < 64), "warning dropped_records: by their images"),
    (balanced, "held"),
    (lambda: {"val": data().batch(22, drop_remainder=True)}, "warning dropped_records: 10 of 120"),
    (lambda: {"val": data().batch(8).rebatch(22, drop_remainder=True)}, "warning dropped_records: 10 of 120"),
    (lambda: sorted_split(80), "warning missing_class: training data has no example of class 2"),
    (lambda: sorted_split(100), "warning missing_class: validation data has no example of classes 0 and 1"),
    (lambda: beside("ant/99.PNG"), "warning unlisted_files: ant/99.PNG"),
    (lambda: beside("ant/1_mask.bmp"), "held"),
    (lambda: labelled(paths("classes/[ab]*/*")), "info unlisted_files: 12 files"),
    (some_shards, "warning unlisted_files: train-2-of-3"),
]


@pytest.mark.parametrize(("builder", "expected"), CASES)
def test_what_is_left_out(builder, expected, files):
    expect(builder, expected)


LOAD = "image_dataset_from_directory({}, image_size=(6, 6), seed=1)".format
PART = "'classes', validation_split=0.25, subset={}".format
TRAIN, REST, BOTH = (LOAD(PART(repr(subset))) for subset in ("training", "validation", "both"))
OTHER = LOAD("'other'")
SCRIPTS = [
    (f"return {TRAIN}, {OTHER}", "warning unlisted_files: holds back 9 files"),
    (f"return {TRAIN}, {REST}", "held"),
    (f"return {BOTH}", "held"),
    (f"train, test = {BOTH}\n    return train, {OTHER}", "held"),
    (f"test = {REST}\n    return {TRAIN}, {OTHER}", "held"),
    (f"return {TRAIN}, {OTHER}\ndef evaluate():\n    return {REST}", "held"),
    (f"return {{'train': {TRAIN}}}", "unchecked"),
    (f"subset = 'training'\n    return {LOAD(PART('subset'))}, {OTHER}", "unchecked"),
]


@pytest.mark.parametrize(("body", "expected"), SCRIPTS)
def test_the_part_that_a_loader_holds_back(body, expected, files, tmp_path):
    """Each is a file of its own, since the other calls in the file count."""
    for number in range(12):
        save(f"other/{NAMES[number % 3]}/{number}.png", 200 + number)
    script = tmp_path / "script.py"
    script.write_text(f"from keras.utils import image_dataset_from_directory\ndef build():\n    {body}\n")
    expect(runpy.run_path(str(script))["build"], expected)


def test_steps_leave_out_what_keras_does_not_read():
    read = {True: set(), False: set()}

    class Counting(keras.Model):
        def call(self, x):
            return x

        def train_step(self, batch, is_training=True):
            read[is_training] |= set(batch.numpy().tolist())
            return {}

        def test_step(self, batch):
            return self.train_step(batch, is_training=False)

    model = Counting()
    model.compile(run_eagerly=True)
    numbers = slices(np.arange(100)).batch(10).repeat()
    model.fit(
        numbers, validation_data=numbers, steps_per_epoch=2, validation_steps=4, epochs=3, verbose=0, shuffle=False
    )
    for purpose, steps in ((Purpose.TRAINING, 2), (Purpose.VALIDATION, 4)):
        training = Training([Feed(slices(X[:100]).batch(10).repeat(), purpose, steps=steps)], epochs=3)
        [finding] = expect(lambda training=training: training, "warning too_few_steps")
        assert {place.record for place in finding.locations} == set(range(100)) - read[purpose is Purpose.TRAINING]
    expect(lambda: Training([Feed(data().batch(10).repeat(), Purpose.TRAINING, steps=4)], epochs=3), "held")
