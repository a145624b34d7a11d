"""Draws that do not vary and validation that does, beside sound pipelines that look the same."""

import inspect
import linecache
import random
from random import choice

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tfdebug.tracing.audit.checks import randomness
from tfdebug.tracing.audit.checks.check import Found
from tfdebug.tracing.audit.judging import outcomes
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.running import probed, run_whole
from tfdebug.tracing.handover.feeds import Reading, feed_of
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import recording
from tfdebug.tracing.training import Training

Dataset = tf.data.Dataset
BUDGET = Budget(seconds=300)
IMAGES = np.random.default_rng(0).random((12, 8, 8, 3), np.float32)
GENERATOR = np.random.default_rng()
TABLE = np.random.default_rng(1).random((8, 8, 3), np.float32)


def images():
    return Dataset.from_tensor_slices(IMAGES)


def shuffled(change):
    return images().shuffle(12).map(change)


def in_numpy(change):
    return lambda x: tf.ensure_shape(tf.numpy_function(change, [x], tf.float32), x.shape)


def brighter(x, seed=None):
    return tf.image.random_brightness(x, 0.1, seed)


def by_seed(seed, x):
    return tf.image.stateless_random_brightness(x, 0.1, tf.random.fold_in(tf.constant([1, 2], tf.int64), seed))


def at_times(x):
    if random.random() > 0.5:  # here
        x = x[::-1]
    return brighter(x)


@tf.function
def wrapped(x):
    return x + GENERATOR.uniform(0, 1)


def dropped(x):
    tf.image.random_flip_left_right(x)  # here
    return brighter(x)


def unmapped():
    dataset = images().shuffle(12)
    dataset.map(brighter)
    return dataset


def reseeded(x):
    return x + np.random.default_rng(7).random(dtype=np.float32)  # here


def seeded_outside():
    seed = tf.random.uniform([2], 0, 99, tf.int32)
    return shuffled(lambda x: tf.image.stateless_random_brightness(x, 0.1, seed))


def with_layer(layer, **options):
    return shuffled(lambda x: layer(x, **options))


def seeded(build):
    tf.random.set_seed(3)
    try:
        return build()
    finally:
        tf.random.set_seed(None)


class Batches(keras.utils.PyDataset):
    def __init__(self, noise):
        super().__init__()
        self.noise = noise
        self.images = IMAGES

    def __len__(self):
        return 3

    def __getitem__(self, number):
        return self.images[4 * number : 4 * number + 4] + self.noise * GENERATOR.random(), np.zeros(4)

    def on_epoch_end(self):
        self.images = GENERATOR.permutation(IMAGES)


def validating(data, steps=None):
    return Training([feed_of(data, Purpose.VALIDATION, "validation", Reading(steps=steps))])


def drawn_before(use):
    delta = np.random.uniform(0, 0.1)
    return use(lambda x: x + delta)


CASES = {
    "drawn_once": {
        "outside the function": lambda: drawn_before(lambda shift: shuffled(lambda x: shift(x))),
        "a Python if": lambda: shuffled(at_times),
        "imported by name": lambda: shuffled(lambda x: tf.image.rot90(x, choice([0, 1]))),
        "a generator in a tf.function": lambda: shuffled(wrapped),
        "a new generator": lambda: shuffled(lambda x: x + np.random.default_rng().random((8, 8, 3), np.float32)),
        "without AutoGraph": lambda: shuffled(tf.autograph.experimental.do_not_convert(lambda x: x + np.random.rand())),
    },
    "fixed_seed": {
        "constant": lambda: shuffled(lambda x: tf.image.stateless_random_crop(brighter(x), (6, 6, 3), (1, 2))),
        "drawn outside the function": seeded_outside,
        "in NumPy": lambda: shuffled(in_numpy(reseeded)),
        "in a generator": lambda: Dataset.from_generator(lambda: map(reseeded, IMAGES), tf.float32).shuffle(12),
    },
    "repeated_augmentation": {
        "numbered before the shuffle": lambda: images().enumerate().shuffle(12).map(by_seed),
        "a counter": lambda: Dataset.zip(Dataset.counter(), images()).map(by_seed).shuffle(12),
        "a global seed": lambda: seeded(lambda: images().map(brighter).shuffle(12)),
    },
    "idle_augmentation": {
        "dropped": lambda: shuffled(dropped),
        "a dataset that is dropped": unmapped,
        "inference": lambda: with_layer(keras.Sequential([keras.layers.RandomFlip()]), training=False),
        "factor 0": lambda: with_layer(keras.layers.RandomBrightness(0.0, (0, 1))),
        "never 1": lambda: shuffled(lambda x: tf.image.rot90(x, tf.cast(tf.random.uniform([]), tf.int32))),
        "always 0": lambda: shuffled(lambda x: tf.image.rot90(brighter(x), tf.random.uniform([], 0, 1, tf.int32))),
    },
    "cached_randomness": {"in NumPy": lambda: images().map(in_numpy(GENERATOR.permutation)).cache()},
    "random_validation": {
        "augmented": lambda: (shuffled(brighter), images().map(brighter)),
        "in NumPy": lambda: (images(), images().map(in_numpy(GENERATOR.permutation))),
    },
    "changing_validation": {
        "a new sample": lambda: (images(), images().shuffle(12).take(5)),
        "too few steps": lambda: validating(images().shuffle(12, seed=1).batch(2), steps=3),
        "a PyDataset": lambda: validating(Batches(noise=1)),
    },
    None: {
        "a drawn setting": lambda: drawn_before(lambda shift: (shuffled(shift), images().map(shift))),
        "a table": lambda: shuffled(lambda x: x * TABLE + np.random.RandomState(0).rand(8, 8, 3)),
        "NumPy at run time": lambda: shuffled(in_numpy(GENERATOR.permutation)),
        "a layer": lambda: with_layer(keras.layers.RandomZoom(0.2, seed=1)),
        "numbered after the shuffle": lambda: images().shuffle(12).enumerate().map(by_seed),
        "new seeds": lambda: Dataset.zip(Dataset.random(1, True), images()).map(by_seed).shuffle(12),
        "a global seed after the shuffle": lambda: seeded(lambda: shuffled(brighter)),
        "a global seed, repeated": lambda: seeded(lambda: images().map(brighter).repeat()),
        "fixed noise": lambda: images().enumerate().shuffle(12).map(lambda n, x: (by_seed(n, x), x)),
        "shuffled validation": lambda: (shuffled(brighter), images().shuffle(12).batch(5, drop_remainder=True)),
        "a fixed sample": lambda: (images(), images().shuffle(12).take(5).cache()),
        "a shuffled PyDataset": lambda: validating(Batches(noise=0)),
    },
}


def judged(build):
    with recording() as record:
        attempts = probed(build, record, BUDGET)
        for tried in attempts:
            run_whole(tried, record, BUDGET)
        assert not any(tried.error for tried in attempts)
        return list(outcomes(attempts, randomness.CHECKS))


@pytest.mark.parametrize(("code", "name"), [(code, name) for code in CASES for name in CASES[code]])
def test_each_fault_gives_its_one_finding_and_a_sound_pipeline_none(code, name):
    every = judged(CASES[code][name])
    findings = [each.finding for each in every if isinstance(each, Found)]
    assert [finding.code for finding in findings] == ([code] if code else [])
    assert code or not [note for note in every if note.is_gap]


def test_a_global_seed_gives_each_epoch_the_same_draws_unless_the_dataset_repeats():
    dataset = seeded(lambda: images().map(brighter))
    assert np.array_equal(list(dataset), list(dataset))
    first, second = np.split(np.array(list(dataset.repeat(2))), 2)
    assert not np.array_equal(first, second)


def test_a_dataset_that_was_built_before_the_trace_is_traced_again():
    dataset = shuffled(at_times)
    assert [each.finding.code for each in judged(lambda: dataset) if isinstance(each, Found)] == ["drawn_once"]


def constant(x):
    return tf.image.stateless_random_brightness(x, 0.1, (1, 2))  # here


@pytest.mark.parametrize("change", [at_times, dropped, constant, reseeded])
def test_the_line_is_named_and_its_fix_makes_the_draw_vary(change):
    function = in_numpy(change) if change is reseeded else change
    [finding] = [each for each in tfdebug.trace(lambda: shuffled(function)).findings if each.property == "randomness"]
    assert linecache.getline(finding.file, finding.line).endswith("# here\n")
    [edit] = finding.remedy.changes
    names = {**globals(), "brighter": lambda x: x}
    exec(inspect.getsource(change).replace(edit.before, edit.after), names)
    assert len({np.asarray(names[change.__name__](IMAGES[0])).tobytes() for _ in range(40)}) > 1


def switched_off():
    layer = keras.layers.RandomBrightness(0.1, (0, 1))
    return shuffled(lambda x: layer(x, training=False))


def augmented_validation():
    training = images().shuffle(12)
    validation = Dataset.from_tensor_slices(1 - IMAGES).map(brighter)
    return training, validation


@pytest.mark.parametrize(("build", "varies"), [(switched_off, True), (unmapped, True), (augmented_validation, False)])
def test_a_fix_switches_augmentation_on_for_training_and_off_for_validation(build, varies):
    def epochs_differ(built):
        dataset = built[1] if isinstance(built, tuple) else built
        return {x.tobytes() for x in dataset.as_numpy_iterator()} != {x.tobytes() for x in dataset.as_numpy_iterator()}

    [finding] = [each for each in tfdebug.trace(build).findings if each.property == "randomness"]
    [edit] = finding.remedy.changes
    names = dict(globals())
    exec(inspect.getsource(build).replace(edit.before, edit.after), names)
    assert (epochs_differ(build()), epochs_differ(names[build.__name__]())) == (not varies, varies)
