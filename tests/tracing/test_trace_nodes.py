"""The canary for tf.data's private attributes: each call is known to the adapter, and gives the same when rebuilt."""

import pytest
import tensorflow as tf
from tensorflow.data import Dataset

import tfdebug
from tfdebug.tracing.adapter.nodes import NodeKind, node_of

CALLS = {
    "map": lambda d: d.map(lambda x: x + 1, num_parallel_calls=2),
    "filter": lambda d: d.filter(lambda x: x[0] > 2),
    "take_while": lambda d: d.take_while(lambda x: x[0] < 6),
    "scan": lambda d: d.scan(0, lambda total, x: (total + x[0], total)),
    "flat_map": lambda d: d.flat_map(Dataset.from_tensor_slices),
    "interleave": lambda d: d.interleave(Dataset.from_tensor_slices, 2, num_parallel_calls=2),
    "batch": lambda d: d.batch(4, num_parallel_calls=2),
    "padded_batch": lambda d: d.padded_batch(2, [3], 9),
    "ragged_batch": lambda d: d.ragged_batch(2),
    "sparse_batch": lambda d: d.sparse_batch(2, [3]),
    "unbatch": lambda d: d.unbatch(),
    "rebatch": lambda d: d.rebatch(3),
    "shuffle": lambda d: d.shuffle(6, seed=1),
    "cache": lambda d: d.cache(),
    "repeat": lambda d: d.repeat(2),
    "take": lambda d: d.take(2),
    "skip": lambda d: d.skip(2),
    "shard": lambda d: d.shard(2, 1),
    "enumerate": lambda d: d.enumerate(3),
    "ignore_errors": lambda d: d.ignore_errors(),
    "prefetch": lambda d: d.prefetch(1),
    "with_options": lambda d: d.with_options(tf.data.Options()),
    "assert_cardinality": lambda d: d.apply(tf.data.experimental.assert_cardinality(6)),
    "group_by_window": lambda d: d.group_by_window(lambda x: tf.cast(x[0], tf.int64) % 4, lambda _, w: w.batch(2), 2),
    "zip": lambda d: Dataset.zip({"a": d, "b": d}),
    "concatenate": lambda d: d.concatenate(d),
    "choose_from_datasets": lambda d: Dataset.choose_from_datasets([d, d], Dataset.range(2)),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_one_stage_and_is_rebuilt_the_same(name):
    built = CALLS[name](Dataset.from_tensor_slices(tf.reshape(tf.range(12), [6, 2])))
    node = node_of(built)
    function = [node.function] if node.kind is NodeKind.EXPAND else []
    rebuilt = node.rebuild(*node.inputs, *function)
    real = list(built.as_numpy_iterator())
    assert repr(list(rebuilt.as_numpy_iterator())) == repr(real)
    stages = tfdebug.trace(built).stages
    assert [stage.name for stage in stages] == ["from_tensor_slices", name]
    assert stages[-1].elements == len(real)
