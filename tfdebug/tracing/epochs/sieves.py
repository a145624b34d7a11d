"""What a `filter` let through in the whole pass, so that later passes need not decode each record to ask it again."""

import weakref
from collections.abc import Container
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import PICKS, NodeKind
from tfdebug.tracing.capture.flow import changes_by_itself
from tfdebug.tracing.capture.graphs import history, operations
from tfdebug.tracing.capture.pacing import plain
from tfdebug.tracing.capture.probes import Probe, Route

GO_BY_ORDER = (*PICKS, NodeKind.ZIP)
KEEP_RECORDS_APART = (
    *("from_tensor_slices", "list_files", "range", "prefetch", "with_options", "concatenate", "repeat", "filter"),
    *(NodeKind.READER, NodeKind.MAP, NodeKind.HOLD, *GO_BY_ORDER),
)
MAY_END_EARLY = ("take", "take_while", "choose_from_datasets", NodeKind.ZIP)

KEPT: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
"""For a filter's dataset, a table of the origins that pass. Other splits, and fixes that leave it alone, share it."""


def is_settled(sieve: Probe, shrunk: Container[Route]) -> bool:
    """One pass asks it about every record that it ever gets, and its answer hangs on the record alone."""
    earlier = sieve.upstream(inner=True)
    undone = {each for probe in earlier if (batch := probe.undone_batch) for each in (batch, probe)}
    if sieve.downstream(*MAY_END_EARLY) or any(probe.node.drops_remainder for probe in earlier):
        return False
    if not all(probe in undone or _keeps_records_apart(probe) for probe in earlier):
        return False
    ordering = (probe for pick in sieve.upstream(*GO_BY_ORDER, inner=True) for probe in pick.upstream(inner=True))
    if any(probe.node.reshuffles or probe.route in shrunk for probe in ordering):
        return False
    return not any(changes_by_itself(op) for each in sieve.upstream("filter", inner=True) for op in _deciding(each))


def _keeps_records_apart(probe: Probe) -> bool:
    """Each element that leaves it has an origin of its own."""
    return bool(probe.inner.upstream(NodeKind.READER)) if probe.inner else probe.node.matches(KEEP_RECORDS_APART)


def _deciding(sieve: Probe) -> list[Any]:
    """The ops of its test, and those that made the values which the test reads."""
    read = [index for index, tensor in enumerate(sieve.node.graph.inputs[: len(sieve.parts)]) if tensor.consumers()]
    return [*operations(sieve), *(use.op for index in read for use in history(sieve.inputs[0], index))]


def noting(tagged: Any) -> tuple[Any, Any]:
    """The same elements, and a table that their origins go into as they pass."""
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.bool, False, experimental_is_anonymous=True)

    def note(_: Any, origin: Any) -> Any:
        table.insert(origin, True)
        return True

    return tagged.filter(plain(note)), table


def sifted(origins: Any, table: Any) -> Any:
    return origins.filter(plain(lambda _, origin: tf.reshape(table.lookup(origin), [])))
