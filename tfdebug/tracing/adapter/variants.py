"""A stage made again with one thing changed."""

from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import Dataset, Node, shuffled


def repeatable(node: Node, *source: Any, buffer: int | None = None) -> Any:
    """A `shuffle` or a `list_files` that gives the same order in every run."""
    d = node.dataset
    if type(d).__name__ != "_ShuffleDataset":
        return d
    seed = None if node.seed else 1 + id(d) % 2**31
    return shuffled(d, source[0] if source else d._input_dataset, buffer, seed)


def declare_buffer(shuffle: Any, size: Any) -> None:
    """The size that the audit reads and runs. The dataset itself keeps the buffer that it was made with."""
    shuffle._buffer_size = tf.convert_to_tensor(size, tf.int64)


def range_from(node: Node, start: int) -> Any:
    """A `range` without its first elements. `skip` would count through them."""
    d = node.dataset
    return Dataset.range(d._start + start * d._step, d._stop, d._step, output_type=d.element_spec.dtype)


def batched_with_text(node: Node, pairs: Any) -> Any:
    """The same batching, of pairs of an element and one string."""
    d = node.dataset
    if node.name != "padded_batch":
        return node.rebuild(pairs)
    return pairs.padded_batch(d._batch_size, (d._padded_shapes, []), (d._padding_values, b""), d._drop_remainder)
