"""A stage made again on other inputs, with all that sets its speed as the user's call had it."""

import inspect
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import Node, _as_traced


def at_full_speed(node: Node, *inputs: Any) -> Any:
    """As `node.rebuild`, which leaves out parallel calls, prefetching and options."""
    d = node.dataset
    source = inputs[0]
    match type(d).__name__.strip("_"):
        case "MapDataset":
            options = {"force_synchronous": d._force_synchronous}
            return _as_traced(d, source, tf.raw_ops.MapDataset, "f", preserve_cardinality=True, **options)
        case "ParallelMapDataset":
            options = _parallelism(d)
            return _as_traced(d, source, tf.raw_ops.ParallelMapDatasetV2, "f", preserve_cardinality=True, **options)
        case "FlatMapDataset":
            return one_after_another(node, source)
        case "InterleaveDataset":
            return _as_traced(d, source, tf.raw_ops.InterleaveDataset, "f", **_cycle(d))
        case "ParallelInterleaveDataset":
            options = {"buffer_output_elements": -1, "prefetch_input_elements": -1, **_cycle(d), **_parallelism(d)}
            return _as_traced(d, source, tf.raw_ops.ParallelInterleaveDatasetV4, "f", **options)
        case "ParallelBatchDataset":
            return source.batch(d._batch_size, d._drop_remainder, d._num_parallel_calls)
        case "PrefetchDataset":
            return source.prefetch(d._buffer_size)
        case "OptionsDataset":
            return source.with_options(d.options())
    return node.rebuild(*inputs)


def one_after_another(node: Node, source: Any) -> Any:
    """The elements of an `interleave` or a reader, in an order that does not hang on how many it reads at once."""
    return _as_traced(getattr(node.dataset, "_impl", node.dataset), source, tf.raw_ops.FlatMapDataset, "f")


def is_parallel(node: Node) -> bool:
    return type(getattr(node.dataset, "_impl", node.dataset)).__name__.lstrip("_").startswith("Parallel")


def python_function_of(op: Any) -> Any:
    """That of a `py_function` or a `numpy_function`."""
    from tensorflow.python.ops import script_ops

    function = script_ops._py_funcs._funcs.get(op.get_attr("token").decode())
    return inspect.unwrap(getattr(function, "_func", function))


def _parallelism(d: Any) -> dict[str, Any]:
    return {"num_parallel_calls": d._num_parallel_calls, "deterministic": getattr(d, "_deterministic", "default")}


def _cycle(d: Any) -> dict[str, Any]:
    return {"cycle_length": d._cycle_length, "block_length": d._block_length}
