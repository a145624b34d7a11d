"""The property `model`. Real Keras says what raises, and how many steps an epoch gets."""

import contextlib
import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, losses

import tfdebug
from tests.tracing.audit.judged import judged
from tfdebug.tracing.audit.checks import model as checks
from tfdebug.tracing.audit.checks import structure
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.training import Feed, Training

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 10, 10, 3)).astype(np.float32)
CLASSES = np.arange(12) // 4
ONE_HOT = np.eye(3, dtype=np.float32)[CLASSES]
SPARSE = "sparse_categorical_crossentropy"


def net(*first, units=3, activation="softmax", last=(), shape=(10, 10, 3)):
    start = [keras.Input(shape)] if shape else []
    return keras.Sequential([*start, *first, layers.Flatten(), layers.Dense(units, activation), *last])


def quick(model, loss=SPARSE, x=PIXELS / 255, y=CLASSES, change=lambda data: data, steps=None, epochs=1, whole=False):
    def build():
        data = change(tf.data.Dataset.from_tensor_slices(x if y is None else (x, y)).batch(4))
        return Training([Feed(data, Purpose.TRAINING, "training", steps, is_batched=True)], model, loss, epochs)

    return judged(build, checks, elements=8, whole=whole)


audit = functools.partial(quick, whole=True)


class Subclassed(keras.Model):
    def __init__(self, units=3):
        super().__init__()
        self.dense = layers.Dense(units)

    def call(self, x):
        return tf.nn.softmax(self.dense(tf.reduce_mean(x, (1, 2))))


class OwnStep(Subclassed):
    def train_step(self, data):
        raise AssertionError


def two_heads(units):
    x = keras.Input((10, 10, 3))
    flat = layers.Flatten()(x)
    return keras.Model(x, [layers.Dense(units, "softmax", name="kind")(flat), layers.Dense(1, name="age")(flat)])


def backbone(name="xception", trainable=False):
    return keras.Sequential([layers.Conv2D(1, 1), layers.BatchNormalization()], trainable=trainable, name=name)


def per_pixel(units=3, activation="softmax"):
    return keras.Sequential([layers.Conv2D(units, 1, activation=activation)])


def spectrograms():
    power = np.random.default_rng(0).uniform(0, 100, (12, 128, 128, 1)).astype(np.float32)
    power[:, 5, 5] = 9000
    return power


def adapted(values):
    layer = layers.Normalization()
    layer.adapt(values)
    return layer


scaling = functools.partial(layers.Rescaling, 1 / 255)
brightness = functools.partial(layers.RandomBrightness, 0.2, seed=1)
HEADS = {"loss": {"kind": SPARSE, "age": "mse"}, "y": {"kind": CLASSES, "age": CLASSES * 20.0}}
MASKS = np.float32(np.arange(10) // 4) * np.ones((12, 10, 1), np.float32)
WORDS = np.arange(60).reshape(12, 5)
FROM_LOGITS = losses.SparseCategoricalCrossentropy(from_logits=True)
CASES = {
    "another size": (lambda: quick(net(shape=(8, 8, 3))), "error model_input"),
    "no batch": (lambda: quick(net(), change=lambda data: data.unbatch()), "error model_input"),
    "scaled twice": (lambda: quick(net(net(layers.Rescaling(1 / 255)))), "warning model_range"),
    "clipped inside": (lambda: quick(net(layers.RandomContrast(0.1)), x=PIXELS / 127.5 - 1), "warning model_range"),
    "scaled twice inside": (lambda: quick(net(scaling(), scaling()), x=PIXELS), "warning model_range"),
    "brightened after scaling": (lambda: quick(net(scaling(), brightness()), x=PIXELS), "warning model_range"),
    "brightened before scaling": (lambda: quick(net(brightness(), scaling()), x=PIXELS), ""),
    "adapted to raw pixels": (lambda: quick(net(adapted(PIXELS))), "warning model_range"),
    "adapted to scaled pixels": (lambda: quick(net(adapted(PIXELS / 255)), x=PIXELS), "warning model_range"),
    "never scaled": (lambda: audit(net(units=30), x=PIXELS), "warning model_range, info label_range"),
    "raw into batch norm": (lambda: quick(net(layers.BatchNormalization()), x=PIXELS), ""),
    "not adapted": (lambda: quick(net(layers.Normalization(), shape=None), x=PIXELS), "warning not_adapted"),
    "not adapted, before batch norm": (
        lambda: quick(net(layers.Normalization(), layers.BatchNormalization()), x=PIXELS),
        "info not_adapted",
    ),
    "scaled inside": (lambda: quick(net(layers.Rescaling(1 / 255), shape=None), x=np.uint8(PIXELS)), ""),
    "a late id": (lambda: audit(net(layers.Embedding(59, 2), shape=(5,)), x=WORDS), "error outside_vocabulary"),
    "an early id": (lambda: audit(net(layers.Embedding(9, 2), shape=(5,)), x=WORDS), "error outside_vocabulary"),
    "ids that fit": (lambda: audit(net(layers.Embedding(60, 2), shape=(5,)), x=WORDS), ""),
    "labels from 1": (lambda: audit(Subclassed(), y=3 - CLASSES), "error label_range"),
    "a head too small": (lambda: audit(two_heads(2), **HEADS), "error label_range"),
    "two heads": (lambda: audit(two_heads(3), **HEADS), ""),
    "an ignored class": (
        lambda: audit(net(), losses.SparseCategoricalCrossentropy(ignore_class=255), y=np.r_[255, CLASSES[1:]]),
        "",
    ),
    "classes scaled": (
        lambda: audit(net(units=1, activation="sigmoid"), "bce", y=CLASSES % 2 / 255),
        "warning label_range",
    ),
    "offsets of 0 to 255": (lambda: quick(net(), x=PIXELS / 255 - 120), "warning model_range"),
    "a frozen backbone": (lambda: quick(net(backbone()), x=PIXELS), "warning model_range"),
    "an untrained backbone": (lambda: quick(net(backbone(trainable=True)), x=PIXELS), "warning model_range"),
    "a backbone's layers": (
        lambda: quick(net(layers.Conv2D(1, 1), layers.BatchNormalization(name="block1_conv1_bn")), x=PIXELS),
        "warning model_range",
    ),
    "0 to 1 into an untrained ResNet": (lambda: quick(net(backbone("resnet50", trainable=True))), "info model_range"),
    "0 to 1 into a frozen ResNet": (lambda: quick(net(backbone("resnet50"))), "warning model_range"),
    "0 to 1 into a frozen VGG": (
        lambda: quick(net(layers.Conv2D(1, 1, trainable=False), layers.MaxPooling2D(name="block5_pool"))),
        "info model_range",
    ),
    "three classes, binary": (lambda: audit(net(units=1, activation="sigmoid"), "bce"), "error label_range"),
    "masks of fractions, sparse": (lambda: quick(per_pixel(), y=MASKS / 255), "warning label_form"),
    "masks of classes, sparse": (lambda: quick(per_pixel(), y=MASKS), ""),
    "soft masks, dense": (lambda: quick(per_pixel(1, "sigmoid"), "bce", y=MASKS[..., None] / 4), ""),
    "peaks that padding moves": (lambda: quick(net(layers.ZeroPadding2D(1), shape=None), x=spectrograms()), ""),
    "one-hot, sparse": (lambda: quick(net(), y=ONE_HOT), "error label_form"),
    "numbers, categorical": (lambda: quick(net(), "categorical_crossentropy"), "error label_form"),
    "no labels": (lambda: quick(net(), y=None), "error label_form"),
    "broadcast": (lambda: quick(net(activation=None), "mse", y=CLASSES[:, None] / 2), "warning label_form"),
    "several labels, softmax": (lambda: quick(net(), "categorical_crossentropy", y=1 - ONE_HOT), "warning label_form"),
    "several labels": (lambda: audit(net(activation="sigmoid"), "bce", y=1 - ONE_HOT), ""),
    "beyond a sigmoid": (lambda: audit(net(units=1, activation="sigmoid"), "mse"), "warning label_range"),
    "a quantity": (lambda: audit(net(units=1, activation=None), "mse"), ""),
    "logits": (lambda: quick(net(activation=None), FROM_LOGITS), ""),
    "logits unannounced": (lambda: quick(net(activation=None)), "error loss_activation"),
    "softmax undone": (lambda: quick(net(), FROM_LOGITS), "info loss_activation"),
    "softmax twice": (lambda: quick(net(last=[layers.Reshape((3,))]), FROM_LOGITS), "warning loss_activation"),
    "softmax of one": (lambda: quick(net(units=1), "bce", y=CLASSES % 2), "error loss_activation"),
    "a loss of one's own": (lambda: audit(net(), lambda y, p: tf.reduce_sum(p) + tf.reduce_sum(y), y=CLASSES * 9), ""),
    "endless": (lambda: quick(net(), change=lambda data: data.repeat()), "error endless_epoch"),
    "endless with steps": (lambda: audit(net(), change=lambda data: data.repeat(), steps=50), ""),
}


@pytest.mark.filterwarnings("ignore:You are using a softmax")
@pytest.mark.parametrize("name", CASES)
def test_what_is_found(name):
    run, expected = CASES[name]
    findings, verdict = run()
    assert ", ".join(f"{finding.severity} {finding.code}" for finding in findings) == expected
    assert all(finding.cause for finding in findings)
    assert findings or (verdict.measured and not verdict.gaps)


def test_masks_that_a_stage_makes_fractions_of_are_left_to_values_and_do_not_hold():
    findings, verdict = quick(per_pixel(), y=MASKS, change=lambda data: data.map(lambda x, m: (x, m / 255)))
    assert findings == [] and "fractions" in verdict.gaps[0]


def test_labels_out_of_range_are_counted_over_the_whole_pass():
    [finding], _ = audit(net(units=2))
    assert (finding.count, [location.record for location in finding.locations]) == (4, [8, 9, 10, 11])


@pytest.mark.parametrize(("model", "words"), [(lambda: None, "model="), (OwnStep, "train_step")])
def test_what_cannot_be_run_is_not_checked(model, words):
    findings, verdict = quick(model(), y=ONE_HOT)
    assert findings == [] and words in verdict.gaps[0]


def test_large_inputs_go_through_the_model_two_at_a_time_and_a_fix_does_not_run_it_again():
    sizes = []

    def noted(x):
        sizes.append(x.shape[0])
        return x

    model = net(layers.Lambda(noted, lambda shape: shape), shape=(130, 130, 3))
    model.compile("adam", SPARSE)
    images = tf.image.resize(PIXELS / 255, (130, 130))

    def build():
        data = tf.data.Dataset.from_tensor_slices((images, CLASSES)).map(lambda x, y: (x + np.random.rand() / 99, y))
        return data.shuffle(12).batch(6), model

    [finding] = tfdebug.trace(build).findings
    assert (finding.code, bool(finding.remedy), sizes) == ("drawn_once", True, [2])


def test_a_model_that_relies_on_the_size_of_the_batch_gets_all_of_it():
    model = net(layers.Lambda(lambda x: tf.reshape(x, (6, 300)), (300,)))
    findings, verdict = quick(model, change=lambda data: data.rebatch(6))
    assert (findings, verdict.gaps) == ([], [])


@pytest.mark.parametrize("steps_at_once", [1, 2])
def test_a_lost_rank_is_a_warning_only_where_fit_raises(steps_at_once):
    examples = tf.data.Dataset.from_tensor_slices((PIXELS / 255, CLASSES))
    data = examples.map(lambda x, y: tuple(tf.numpy_function(lambda *both: both, [x, y], [x.dtype, y.dtype]))).batch(6)
    model = net()
    model.compile("sgd", SPARSE, steps_per_execution=steps_at_once)
    [finding], _ = judged(lambda: (data, model), structure, whole=False)
    with pytest.raises(ValueError) if finding.severity == "warning" else contextlib.nullcontext():
        model.fit(data, verbose=0, shuffle=False)


def test_the_model_is_the_same_afterwards():
    model = net(layers.RandomFlip(), layers.BatchNormalization(), layers.Dropout(0.5))
    model.compile("adam", SPARSE, metrics=["accuracy"])

    def state():
        return [np.array(variable).tolist() for variable in (*model.variables, *model.metrics_variables)]

    before = state()
    assert quick(model)[1].measured
    assert state() == before and not model.optimizer.built
    for unbuilt in (net(shape=None), Subclassed()):
        assert quick(unbuilt)[1].gaps == []
        assert not unbuilt.built and not unbuilt.weights


@pytest.mark.filterwarnings("ignore:.*received `from_logits=True`")
@pytest.mark.parametrize(("last", "is_harmless"), [((), True), ([layers.Reshape((3,))], False)])
def test_keras_undoes_only_a_softmax_that_comes_last(last, is_harmless):
    output = net(last=last)(PIXELS / 255)
    assert (
        np.isclose(FROM_LOGITS(CLASSES, output), losses.SparseCategoricalCrossentropy()(CLASSES, output)) == is_harmless
    )


@pytest.mark.parametrize(("steps", "epochs", "knows_length"), [(4, 1, 1), (2, 2, 1), (3, 2, 1), (3, 2, 0), (1, 3, 0)])
def test_data_runs_out_where_it_does_in_keras(steps, epochs, knows_length, recwarn):
    def change(data):
        return data if knows_length else data.filter(lambda x, y: True)

    model = net()
    findings, _ = audit(model, change=change, steps=steps, epochs=epochs)
    model.compile(loss=SPARSE, run_eagerly=True)
    model.train_step = lambda data: {}
    data = change(tf.data.Dataset.from_tensor_slices((PIXELS, CLASSES)).batch(4))
    model.fit(data, steps_per_epoch=steps, epochs=epochs, verbose=0, shuffle=False)
    ran_out = any("ran out of data" in str(warning.message) for warning in recwarn)
    assert [finding.code for finding in findings] == (["ran_out"] if ran_out else [])
