"""A tensor drawn by its axes: a static size is solid, and a None is open and shows the sizes really seen."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tfdebug.render.blocks import Block, Diagram, Sheet, cell_text
from tfdebug.text import shape_text
from tfdebug.tools.reshape.shapes import MOST_COLOURS, is_planar
from tfdebug.tracing.report import Stage, Tensor

SHAPES_SHOWN = 3
SIZES_COUNTED = 6
BARS = 14
NAME_LENGTH = 16


@dataclass(frozen=True)
class Axis:
    look: Literal["static", "settled", "open", "ragged", "broken", "clash"]
    """`settled` is static from this stage on. `clash` is open, and its sizes are why the stage fails."""
    static: int | None
    sizes: Counter[int]
    name: str = ""

    @property
    def seen(self) -> str:
        """
        >>> [Axis("open", None, Counter(sizes)).seen for sizes in ([], [8, 8], [8, 4], [96, 160, 120])]
        ['', '8', '4 or 8', '96 to 160']
        """
        if self.look == "ragged" and self.sizes:  # only the longest row of each element is measured
            return f"up to {max(self.sizes)}"
        if len(self.sizes) > 2:
            return f"{min(self.sizes)} to {max(self.sizes)}"
        return " or ".join(map(str, sorted(self.sizes)))

    @property
    def counts(self) -> str:
        commonest = [f"{size} in {count:,}" for size, count in self.sizes.most_common(SIZES_COUNTED)]
        return ", ".join(commonest) + (", …" if len(self.sizes) > SIZES_COUNTED else "")

    @property
    def bars(self) -> list[float]:
        """A histogram of the sizes, whose highest bar is 1. Empty where there is only one size."""
        if len(self.sizes) < 2 or self.look == "ragged":
            return []
        heights, _ = np.histogram(list(self.sizes), BARS, weights=list(self.sizes.values()))
        return list(heights / heights.max())


@dataclass(frozen=True)
class DrawnTensor:
    name: str
    dtype: str
    values: str
    axes: list[Axis] | None
    """None where even the rank is unknown."""
    shapes_seen: str

    @property
    def short_name(self) -> str:
        """The end of a path such as `image/object/bbox/xmin` says most."""
        if len(self.name) <= NAME_LENGTH:
            return self.name
        end = self.name[1 - NAME_LENGTH :]
        return f"…{end[end.index('/') :] if '/' in end else end}"


@dataclass(frozen=True)
class Tensors(Diagram):
    """Those of one stage."""

    template = "tensors.html"
    stage: Stage
    most: int

    @property
    def drawn(self) -> list[DrawnTensor]:
        return [drawn(tensor, self.stage.is_batched) for tensor in self.stage.tensors[: self.most]]

    def as_text(self) -> Iterable[Block]:
        shown = self.stage.tensors[: self.most]
        return [Sheet([{"tensor": tensor.name or "element", **tensor_row(tensor)} for tensor in shown])]


def tensor_row(tensor: Tensor) -> dict[str, str]:
    seen = [f"{shape_text(each.shape)} ×{each.count:,}" for each in tensor.dynamic[:SHAPES_SHOWN]]
    seen += [f"{tensor.distinct_shapes - SHAPES_SHOWN:,} more"] if tensor.distinct_shapes > SHAPES_SHOWN else []
    values = [f"{cell_text(tensor.low)} to {cell_text(tensor.high)}"] if tensor.low is not None else []
    values += [f"{tensor.non_finite:,} not finite"] if tensor.non_finite else []
    return {
        "dtype": tensor.dtype + (f" {tensor.form}" if tensor.form in ("ragged", "sparse") else ""),
        "static": shape_text(tensor.static) + (" broken" if tensor.broken else ""),
        "dynamic": ", ".join(seen),
        "values": ", ".join(values),
    }


def drawn(tensor: Tensor, is_batched: bool, unbatchable: Tensor | None = None) -> DrawnTensor:
    """`unbatchable` is the same tensor as it went into a batch that failed on its sizes."""
    row = tensor_row(tensor)
    axes = None if tensor.static is None else _axes(tensor, is_batched)
    if axes and unbatchable and len(unbatchable.sizes) == len(axes) - 1:
        given = drawn(unbatchable, is_batched=False).axes or axes[1:]
        axes[1:] = [Axis("clash", None, axis.sizes, axis.name) if len(axis.sizes) > 1 else axis for axis in given]
    name = f"component {tensor.name}" if tensor.name.isdigit() else tensor.name or "element"
    return DrawnTensor(name, row["dtype"], row["values"], axes, row["dynamic"])


def _axes(tensor: Tensor, is_batched: bool) -> list[Axis]:
    static = tensor.static or ()
    has_that_rank = len(tensor.sizes) == len(static)
    sizes = tensor.sizes if has_that_rank else [Counter[int]()] * len(static)
    names = _axis_names([size or max(seen, default=0) for size, seen in zip(static, sizes, strict=True)], is_batched)
    axes = []
    for index, (size, seen, name) in enumerate(zip(static, sizes, names, strict=True)):
        if tensor.broken and (not has_that_rank or (size is not None and set(seen) != {size})):
            axes.append(Axis("broken", size, seen, name))
        elif size is None:
            axes.append(Axis("ragged" if index and tensor.form == "ragged" else "open", size, seen, name))
        else:
            axes.append(Axis("settled" if index in tensor.becomes_known else "static", size, seen, name))
    return axes


def _axis_names(shape: Sequence[int], is_batched: bool) -> list[str]:
    """Only channels mark an image: two long axes alone may as well be steps and features.

    >>> _axis_names([8, 5, 64, 64, 3], is_batched=True), _axis_names([60, 20], is_batched=False)
    (['batch', '', 'height', 'width', 'channels'], ['', ''])
    """
    first = ["batch"] if is_batched and shape else []
    own = tuple(shape[len(first) :])
    last = []
    if len(own) > 2 and 0 < own[-1] <= MOST_COLOURS < min(own[-3:-1]):
        last = ["height", "width", "channels"]
    elif len(own) == 3 and is_planar(own) and own[0] == 3:
        last = ["channels", "height", "width"]
    return [*first, *[""] * (len(own) - len(last)), *last]
