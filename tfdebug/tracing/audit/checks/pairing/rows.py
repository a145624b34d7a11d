"""A function on whole batches that reorders the rows of the inputs and of the targets differently."""

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.audit.experiments import samples_of
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.graphs import operations

VALUES_COMPARED = 256
ONE_ORDER = "Shuffle the examples before they are batched, or gather the inputs and the targets by one list of indices."


def reordered_apart(check: PipelineCheck, tried: Attempt) -> Found | None:
    for stage in tried.probes(NodeKind.MAP):
        if not stage.is_batched or not len(stage.parts) == len(stage.inputs[0].parts) == 2:
            continue
        for before, after in zip(samples_of(stage.inputs[0]), samples_of(stage), strict=False):
            inputs, targets = (_came_from(old, new) for old, new in zip(before, after, strict=True))
            if inputs is None or targets is None or inputs.shape != targets.shape:
                continue
            if inputs.diagonal().all() and not operations(stage, "RandomShuffle"):
                continue  # classes that are only renumbered can look reordered
            if parted := int((~(inputs & targets).any(axis=1)).sum()):
                message = (
                    f"{stage.call} reorders a batch, and {parted} of its {len(inputs)} inputs get another's target."
                )
                return check.found(stage.call, message, count=parted, fix=ONE_ORDER)
    return None


def _came_from(before: Array, after: Array) -> Array | None:
    """[row after, row before]: which are equal, but for their scale. None where the rows were changed in other ways."""
    if np.shape(before) != np.shape(after) or not np.ndim(before) or not before.size:
        return None
    if before.dtype.kind not in "biuf" or after.dtype.kind not in "biuf":
        return None
    old, new = (_standardised(batch) for batch in (before, after))
    is_equal = np.array([np.isclose(row, old, atol=1e-3).all(axis=1) for row in new])
    return is_equal if is_equal.any(axis=0).all() and is_equal.any(axis=1).all() else None


def _standardised(batch: Array) -> Array:
    rows = batch.reshape(len(batch), -1)
    rows = rows[:, :: max(rows.shape[1] // VALUES_COMPARED, 1)].astype(np.float64)
    with np.errstate(all="ignore"):
        return np.asarray((rows - rows.mean()) / (rows.std() or 1))
