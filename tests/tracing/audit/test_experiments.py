"""A stage that is run on our inputs gives what the real pipeline gives."""

import numpy as np
import tensorflow as tf

from tfdebug.tracing.audit.experiments import run_maps, samples_of
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.running import probed
from tfdebug.tracing.script.recording import recording


def test_maps_run_with_their_tables_on_ragged_parts_and_on_values_of_any_size():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [5, 6]), -1)
    boxes = tf.ragged.constant([[[1.0, 2.0]], [[3.0, 4.0], [5.0, 6.0]]])
    source = tf.data.Dataset.from_tensor_slices({"name": ["a", "b"], "boxes": boxes})
    dataset = source.map(lambda e: (table.lookup(e["name"]), e["boxes"])).map(lambda n, b: (n + 1, b * 2))
    with recording() as record:
        [tried] = probed(lambda: dataset, record, Budget())
    first, *maps = tried.probes()
    got = [[array.tolist() for array in element] for element in run_maps(maps, samples_of(first), times=2)]
    assert got == [[n.numpy(), b.to_list()] for n, b in dataset] * 2
    [[number, doubled]] = run_maps(maps, [[np.ones((3, 2)), b"c"]])
    assert (number, doubled.tolist()) == (0, [[2, 2]] * 3)
