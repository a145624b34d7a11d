"""A script that uses Keras 2, which takes what Keras 3 refuses."""

import pytest

import tfdebug

pytest.importorskip("tf_keras")
SCRIPT = """import numpy as np, tf_keras as keras
class Batches(keras.utils.Sequence):
    def __len__(self):
        return 2
    def __getitem__(self, index):
        return np.random.default_rng(index).random((6, 2)), np.arange(6) % 3
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2, "softmax")])
model.compile("sgd", "sparse_categorical_crossentropy")
model.fit(Batches(), validation_data=([[0.1, 0.2], [0.3, 0.4]], [0, 1]), validation_steps=0.5)
"""


def test_its_sequence_lists_and_model_are_audited(write):
    trace = tfdebug.trace(write(SCRIPT, start=""), seconds=300, previews=False)
    assert [each.elements for each in trace.datasets] == [2, 1]
    assert [finding.code for finding in trace.findings if finding.severity != "info"] == ["label_range"]
