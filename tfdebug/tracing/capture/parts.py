"""The tensors that an element is made of, and what is learnt about each as elements go by."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tfdebug.results import Array
from tfdebug.runtime.tensorflow import tf
from tfdebug.schema import names
from tfdebug.text import Shape

SAMPLES = 4
SAMPLE_BYTES = 64 << 20
SMALL = 1024
"""A label has at most so many values, and a path so many bytes."""
MOST_CHANNELS = 4
"""Of RGBA. A last axis that is longer is a width."""
MOST_LEVELS = 64
"""Of a mask that is known by its values alone."""
GLANCE_STRIDE = 97
Path = tuple[str | int, ...]


class ElementPart:
    """One tensor of a stage's elements, which TensorFlow calls a component."""

    def __init__(self, path: Path, spec: Any) -> None:
        self.path = path
        self.spec = spec
        self.form = type(spec).__name__.removesuffix("Spec").removesuffix("Tensor").lower() or "dense"
        """dense, ragged or sparse; else something without values, such as the dataset that `window` yields."""
        self.has_values = self.form in ("dense", "ragged", "sparse") and spec.dtype not in (tf.variant, tf.resource)
        self.dtype: str = spec.dtype.name if self.has_values else self.form
        self.static: Shape | None = tuple(spec.shape) if self.has_values and spec.shape.rank is not None else None
        self.shapes: list[tuple[int, ...]] = []
        """One an element."""
        self.low = math.inf
        self.high = -math.inf
        self.non_finite = 0
        self.same_as: ElementPart | None = None
        """The earlier component whose values these are, which saves measuring them again."""
        self.samples: list[Array] = []
        """The first few values."""
        self.latest: Any = None
        self.small: list[Any] = []
        """One an element: its value where that is as small as a label or a path, else None."""

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path))

    @property
    def subject(self) -> str:
        """Its name at the start of a sentence."""
        if not self.path:
            return "The element"
        return f"Component {self.name}" if isinstance(self.path[-1], int) else self.name

    @property
    def counts(self) -> Counter[tuple[int, ...]]:
        return Counter(self.shapes)

    @property
    def ranks(self) -> set[int]:
        return set(map(len, self.shapes))

    @property
    def sampled_values(self) -> Array:
        """The distinct numbers in the first elements."""
        return np.unique(np.concatenate([np.unique(sample) for sample in self.samples]))

    @property
    def is_image(self) -> bool:
        """It has a height and a width, after any batch axes."""
        shape = self.shapes[0] if self.shapes and self.form == "dense" and self.dtype != "string" else ()
        return is_grid(shape)

    @property
    def is_mask(self) -> bool:
        """Of one that has a height and a width: its name says so, or it has only a few levels."""
        if names.is_mask(self.name):
            return True
        glance = np.ravel(self.samples[0])[::GLANCE_STRIDE]  # spares sorting whole batches of photos
        return len(np.unique(glance)) <= MOST_LEVELS and len(self.sampled_values) <= MOST_LEVELS

    @property
    def may_be_label(self) -> bool:
        key = self.path[-1] if self.path else 0
        is_named = isinstance(key, int) or re.search(r"label|class|target|categor|^y$", key.lower())
        return bool(is_named and self.form == "dense" and self.small) and all(value is not None for value in self.small)

    @property
    def is_one_array(self) -> bool:
        """Of a source: the first elements and the latest are the same array, and it is not a blank one."""
        if self.form != "dense" or len(self.samples) < 2 or len(self.shapes[0]) < 2 or not self.low < self.high:
            return False
        return all(np.array_equal(sample, self.latest) for sample in self.samples)

    def contradictions(self) -> list[int]:
        """The elements whose real shape is not the static one."""
        static = tf.TensorShape(self.static)
        wrong = {shape for shape in set(self.shapes) if not static.is_compatible_with(shape)}
        return [number for number, shape in enumerate(self.shapes) if shape in wrong]

    def handed_over(self, tensor: Any) -> list[Any]:
        """In the graph: the plain tensors that `see` takes."""
        if isinstance(tensor, tf.RaggedTensor):
            return [tensor.flat_values, tensor.bounding_shape()]
        if self.form == "ragged":  # one row of a ragged batch comes as a plain tensor
            return [tensor, tf.shape(tensor)]
        return [tensor.values, tensor.dense_shape] if self.form == "sparse" else [tensor]

    def see(self, arrays: Iterator[Any]) -> int:
        """Takes its own of the arrays, and returns their size in bytes."""
        value = next(arrays)
        if isinstance(value, bytes):
            self.shapes.append(())
            self.small.append(value if len(value) <= SMALL else None)
            size = len(value)
        else:
            self.shapes.append(value.shape if self.form == "dense" else tuple(next(arrays).tolist()))
            size = self._measure(value)
        self.latest = value
        if len(self.samples) < SAMPLES and size * len(self.samples) < SAMPLE_BYTES:
            self.samples.append(self._shared(value))
        return size

    def _shared(self, value: Any) -> Any:
        """The earlier stage's copy of this sample, where that is the same."""
        earlier = self.same_as.samples[len(self.samples) :] if self.same_as else []
        return earlier[0] if earlier and np.array_equal(earlier[0], value) else value

    def _measure(self, value: Array) -> int:
        if self.dtype == "string":
            size = sum(map(len, value.flat))
            self.small.append(value if size <= SMALL * value.size else None)
            return size
        self.small.append(value if value.size <= SMALL and value.ndim <= 2 else None)
        if same := self.same_as:
            self.low = same.low
            self.high = same.high
            self.non_finite = same.non_finite
        elif value.size and value.dtype.kind != "c":
            ends = [float(value.min()), float(value.max())]
            if not math.isfinite(sum(ends)):
                finite = value[np.isfinite(value)]
                self.non_finite += value.size - finite.size
                ends = [float(finite.min()), float(finite.max())] if finite.size else []
            self.low = min([self.low, *ends])
            self.high = max([self.high, *ends])
        return value.nbytes


def is_grid(shape: tuple[int, ...]) -> bool:
    """It ends with a height and a width, and perhaps a few channels."""
    sides = shape[-3:-1] if len(shape) > 2 and shape[-1] <= MOST_CHANNELS else shape[-2:]
    return len(sides) == 2 and min(sides) > MOST_CHANNELS


def one_a_row(labels: Array) -> Array | None:
    """Single values as they are, and the place of the 1 in one-hot rows. None for anything else."""
    if not labels.size:
        return None
    rows = labels.reshape(len(labels), -1)
    if rows.shape[1] == 1:
        return rows.ravel()
    is_one_hot = rows.dtype.kind in "biuf" and (rows.sum(axis=1) == 1).all() and np.isin(rows, (0, 1)).all()
    return np.asarray(rows.argmax(axis=1)) if is_one_hot else None


def parts_of(spec: Any, path: Path = ()) -> list[ElementPart]:
    """In the order of `tf.nest.flatten`."""
    if isinstance(spec, Mapping):
        return [part for key in sorted(spec) for part in parts_of(spec[key], (*path, key))]
    if isinstance(spec, tuple | list):
        return [part for index, inner in enumerate(spec) for part in parts_of(inner, (*path, index))]
    return [ElementPart(path, spec)]
