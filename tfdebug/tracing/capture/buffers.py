"""Keeping the audit small: the buffers that a script would fill before its first step, and memory that was freed."""

import contextlib
import ctypes
import math
import sys
from collections.abc import Iterator
from typing import Any

from tfdebug.errors import TfdebugError
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import NodeKind, node_of
from tfdebug.tracing.budget import HELD_BYTES

USUAL_SIDE = 256
"""Stands in for a side of an image that is known only when the pipeline runs."""
SMALL_SHARE = 0.2


@contextlib.contextmanager
def giving_back() -> Iterator[None]:
    """glibc keeps what a run frees for the thread that used it. The next run has other threads, and would add to it."""
    yield
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)


def affordable(dataset: Any, size: Any) -> Any:
    """The size of a buffer for this dataset's elements, or a smaller one if that would hold too much."""
    asked = tf.get_static_value(size)
    if asked is None or not tf.executing_eagerly():
        return size
    length = min((int(count) for count in (asked, dataset.cardinality()) if count >= 0), default=math.inf)
    each = _bytes_each(dataset)
    return max(int(SMALL_SHARE * HELD_BYTES / each), 1) if each and length * each > HELD_BYTES else size


def _bytes_each(dataset: Any) -> int:
    """From the static shapes, since running it here would use up a generator."""
    rows = _batch_size(dataset)
    total = 0
    for spec in tf.nest.flatten(dataset.element_spec):
        if isinstance(spec, tf.TensorSpec) and spec.shape.rank is not None:
            sides = spec.shape[1:] if rows else spec.shape
            unknown = USUAL_SIDE if sides.rank > 2 else 1
            total += spec.dtype.size * max(rows, 1) * math.prod(side or unknown for side in sides)
    return total


def _batch_size(dataset: Any) -> int:
    """0 where its elements are no batches."""
    try:
        node = node_of(dataset)
    except TfdebugError:  # the audit says so, if this dataset goes to the model
        return 0
    if node.kind is NodeKind.BATCH:
        return node.size
    return _batch_size(node.inputs[0]) if node.kind in (NodeKind.MAP, NodeKind.PASS, NodeKind.HOLD) else 0
