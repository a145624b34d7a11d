"""One predicted batch, run through real tf.data."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tfdebug import limits
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.pipeline.graph import GraphError, first_element
from tfdebug.render.blocks import Block
from tfdebug.render.result import Result
from tfdebug.results import Array
from tfdebug.text import Shape, counted, size_text
from tfdebug.tools.batches.epoch import Epoch
from tfdebug.tools.batches.steps import Batching, batch_program


@dataclass(frozen=True)
class BatchTensor:
    name: str
    dtype: str
    static_shape: Shape
    shape: Shape


@dataclass(frozen=True, repr=False)
class RealBatch(Result):
    batch: int
    error: str | None
    components: list[BatchTensor]
    rows: Array = field(repr=False)
    """The record of each element."""
    left_out: int = field(repr=False)
    """Records of the predicted batch that the code filters out, for want of an image or a label."""
    tensors: dict[str, Any] = field(repr=False)
    plan: Batching = field(repr=False)
    epoch: Epoch = field(repr=False)

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tools.batches.views.real_batch import real_batch_view

        return real_batch_view(self)

    @property
    def ok(self) -> bool:
        return self.error is None

    def number(self, index: int) -> int:
        """The record that an element came from."""
        return self.epoch.dataset.table.number(int(self.rows[index]))

    def element(self, name: str, index: int) -> Array:
        return np.asarray(self.tensors[name][index])


def run_batch(epoch: Epoch, plan: Batching, batch: int) -> RealBatch:
    cut = epoch.cut(plan)
    source = epoch.dataset.source.names[0]
    if not 0 <= batch < len(cut.turns):
        total = counted(len(cut.turns), "batch", "batches")
        raise TfdebugError(f"There is no batch {batch}: {source} gives {total}, counted from 0.")
    rows = cut.rows[cut.places(batch)]
    if (needed := _bytes_needed(epoch, plan, cut.which[cut.places(batch)])) > limits.BYTES_DRAWN:
        raise LimitError(
            f"{source}: batch {batch} is not run, since it would take {size_text(needed)}. "
            f"The limit is {size_text(limits.BYTES_DRAWN)}."
        )
    program = batch_program(epoch.dataset, epoch.feature, plan)
    kept = program.kept(rows)
    left_out = len(rows) - len(kept)
    try:
        outputs = program.ask(first_element, rows)
    except GraphError as error:
        return RealBatch(batch, str(error), [], kept, left_out, {}, plan, epoch)
    components = [BatchTensor(name, each.dtype, each.static_shape, each.shape) for name, each in outputs.items()]
    tensors = {name: each.values for name, each in outputs.items()}
    return RealBatch(batch, None, components, kept, left_out, tensors, plan, epoch)


def _bytes_needed(epoch: Epoch, plan: Batching, which: Array) -> float:
    sides = epoch.sides[:, which].astype(np.float64)
    decoded = sides.prod(axis=0).sum() * epoch.item_bytes(replace(plan, resize_to=None))
    if plan.strategy in ("plain", "ragged"):
        return float(decoded)
    batched = epoch.elements(plan)[0][:, which].max(axis=1).prod(dtype=np.float64) * len(which)
    return float(max(decoded, batched * epoch.item_bytes(plan)))
