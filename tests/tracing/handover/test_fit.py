"""What `fit` is given, against what Keras's own adapters make of it."""

import itertools
import sys
import types

import keras
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import tensorflow as tf
from keras.src.trainers.data_adapters import get_data_adapter

import tfdebug
from tfdebug.tracing.handover.feeds import Reading, feed_of
from tfdebug.tracing.report import Purpose

X = np.arange(20.0).reshape(10, 2)
Y = np.arange(10)


class Batches(keras.utils.PyDataset):
    def __init__(self, rows=Y):
        super().__init__()
        self.rows = rows
        self.epoch = 0

    def __len__(self):
        return len(self.rows) // 2

    def __getitem__(self, number):
        rows = self.rows[2 * number : 2 * number + 2]
        return X[rows] + self.epoch, Y[rows] % 3

    def on_epoch_end(self):
        self.epoch += 1


def dataset_of(data, **reading):
    return feed_of(data, Purpose.TRAINING, "training", Reading(**reading)).dataset


def contents(dataset):
    def plain(tensor):
        dense = tf.sparse.to_dense(tensor) if isinstance(tensor, tf.SparseTensor) else tensor
        return dense.dtype.name, dense.numpy().tolist()

    return [tf.nest.map_structure(plain, batch) for batch in dataset]


@pytest.mark.parametrize(
    ("data", "batch_size", "steps"),
    [
        ((X, Y, np.ones(10)), 4, None),
        ((X,), None, None),
        (([X, tf.constant(X)], {"a": Y, "b": Y > 3}), None, 3),
        ((pd.DataFrame(X), pd.Series(Y)), 3, None),
        ((scipy.sparse.csr_matrix(X), np.array(list("abcdefghij"), object)), 6, None),
    ],
)
def test_arrays_come_as_keras_batches_them(data, batch_size, steps):
    theirs = get_data_adapter(*data, batch_size=batch_size, steps_per_epoch=steps).get_tf_dataset()
    assert contents(dataset_of(data, batch_size=batch_size, steps=steps)) == contents(theirs)


def test_fit_is_read_by_position_and_by_name_also_through_a_subclass(handed_over):
    training, names = handed_over("""
        class Model(keras.Sequential):
            def fit(self, data):
                return super().fit(*data, 3, 7, validation_split=0.25, initial_epoch=2, validation_batch_size=2)
        model = Model([keras.layers.Dense(1)])
        model.compile("sgd", "mae")
        model.fit((x, np.arange(12)))
    """)
    assert (training.model, training.loss, training.epochs) == (names["model"], "mae", 5)
    trained, validated = ([y.numpy().tolist() for _, y in feed.dataset] for feed in training.feeds)
    assert validated == [[9, 10], [11]] and sorted(itertools.chain(*trained)) == list(range(9))
    assert len({str(contents(training.feeds[0].dataset)) for _ in range(4)}) > 1


@pytest.mark.parametrize(
    ("after", "has_test"),
    [
        ("model.evaluate(test_ds, verbose=0)", True),
        ("test_ds = test_ds.map(scale)\nmodel.evaluate(test_ds)", False),
        ("test_ds = val_ds", False),
    ],
)
def test_test_data_counts_only_if_it_is_evaluated_as_it_is(handed_over, after, has_test):
    training, _ = handed_over(f"test_ds = rows(6, 8)\nmodel = make_model()\nmodel.fit(train_ds)\n{after}")
    assert [feed.name for feed in training.feeds] == (["training", "test"] if has_test else ["training"])


def test_each_pass_over_a_pydataset_is_the_epoch_that_keras_would_run():
    seen = []

    class Spy(keras.Model):
        def call(self, x):
            return x

        def train_step(self, data):
            seen.append(data)
            return {}

    spy = Spy()
    spy.compile(run_eagerly=True)
    spy.fit(Batches(), epochs=2, shuffle=False, verbose=0)
    ours = dataset_of(Batches())
    assert contents(ours) + contents(ours) == contents(seen)
    shuffled = dataset_of(Batches(), shuffle=True)
    orders = [tuple(int(x[0, 0] - epoch) for x, _ in shuffled) for epoch in range(1, 7)]
    assert len(set(orders)) > 1 and {tuple(sorted(order)) for order in orders} == {(0, 4, 8, 12, 16)}


def test_a_generator_goes_by_once_and_is_read_many_times():
    def batches(numbers):
        return ((np.full((2, 1), number), np.zeros(2)) for number in numbers)

    def firsts(dataset):
        return [int(x[0, 0]) for x, _ in dataset]

    finite = dataset_of(batches(range(5)), steps=3, epochs=2)
    assert firsts(finite.take(2)) + firsts(finite) == [0, 1, 0, 1, 2, 3, 4]
    endless = dataset_of(batches(itertools.count()), steps=3, epochs=2)
    assert firsts(endless.take(2)) + firsts(endless) + firsts(endless) == [0, 1, 0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("bad", [0, 7])
def test_a_batch_that_raises_is_a_failure_on_its_line(bad):
    rows = Y.copy()
    rows[bad] = 99
    failure = tfdebug.trace(Batches(rows)).failure
    assert "out of bounds" in failure.error and failure.source.startswith("return X[rows]")


def test_data_and_a_model_may_be_given_or_returned():
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)])
    given = tfdebug.trace((X[:6], Y[:6] % 3), validation=Batches(Y[6:]), model=model)
    returned = tfdebug.trace(lambda: (model, tf.data.Dataset.from_tensor_slices(X[:6]).batch(6), Batches(Y[6:])))
    for trace in (given, returned):
        assert [(each.purpose, each.elements) for each in trace.datasets] == [("training", 1), ("validation", 2)]
    assert [each.stages[-1].name for each in given.datasets] == ["arrays", "Batches"]
    with pytest.raises(tfdebug.TfdebugError, match="Keras would refuse"):
        tfdebug.trace((X, Y[:3]))


def test_data_that_fit_refuses_is_a_finding_on_its_line(write):
    trace = tfdebug.trace(write("make_model().fit(x, y[:-1])"))
    [finding] = trace.findings
    assert (finding.property, finding.code, finding.line, trace.status) == ("model", "failing_step", 12, 1)
    assert "sizes: 12" in finding.message and trace.failure.cause == "model_input"


@pytest.mark.parametrize(("seed", "is_wrong"), [(1, False), (2, True)])
def test_inputs_and_labels_that_are_split_in_two_calls_need_one_seed(write, monkeypatch, seed, is_wrong):
    def train_test_split(rows, random_state):  # scikit-learn is no dependency
        return np.random.RandomState(random_state).permutation(rows), None

    monkeypatch.setitem(
        sys.modules, "sklearn.model_selection", types.SimpleNamespace(train_test_split=train_test_split)
    )
    code = f"""
    from sklearn.model_selection import train_test_split
    a, _ = train_test_split(x, random_state=1)
    b, _ = train_test_split(y, random_state={seed})
    make_model().fit(a, b)
    """
    assert ("wrong_pairs" in [each.code for each in tfdebug.trace(write(code), seconds=300).findings]) == is_wrong
