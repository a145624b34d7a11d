"""Elements as the plain tensors that encode them."""

from collections.abc import Callable, Sequence
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import Dataset, from_variant


def map_tensors(
    dataset: Any, function: Callable[..., Any], element_spec: Any, parallel_calls: int | None = None
) -> Any:
    """A `map` over the plain tensors that encode each element. One over the element can change how it is encoded."""
    return declared(
        flattened(dataset).map(tf.autograph.experimental.do_not_convert(function), parallel_calls), element_spec
    )


def of_one(element_spec: Any, arrays: Sequence[Any]) -> Any:
    """One element, as `flattened` would give it. There is an array for each component, ragged ones too."""
    tensors = []
    for spec, array in zip(tf.nest.flatten(element_spec), arrays, strict=True):
        value = None if array is None else tf.constant(array, spec.dtype)
        if isinstance(spec, tf.RaggedTensorSpec) and spec.ragged_rank:
            value = tf.RaggedTensor.from_tensor(
                value, ragged_rank=spec.ragged_rank, row_splits_dtype=spec.row_splits_dtype
            )
        tensors += spec._to_tensor_list(value)
    return Dataset.from_tensors(tuple(tensors))


def flattened(dataset: Any) -> Any:
    """The same dataset, with each element as a tuple of the plain tensors that encode it."""
    return declared(dataset, tuple(map(tf.TensorSpec, dataset._flat_shapes, dataset._flat_types)))


def declared(dataset: Any, element_spec: Any) -> Any:
    return from_variant(dataset._variant_tensor, element_spec)
