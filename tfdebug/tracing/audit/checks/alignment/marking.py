"""Running a pipeline with a mark in place of each image and mask, wherever they enter: in a source, or at a decoder."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfdebug.results import Array
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.elements import map_tensors
from tfdebug.tracing.adapter.functions import outside_debug_mode
from tfdebug.tracing.adapter.nodes import Dataset
from tfdebug.tracing.audit import experiments
from tfdebug.tracing.audit.checks.alignment.marks import SMALLEST_SIDE, Pattern, first_image, height_axis, sides_of
from tfdebug.tracing.audit.experiments import Element
from tfdebug.tracing.capture.flow import changes_by_itself, copied, every_op, is_random
from tfdebug.tracing.capture.graphs import PYTHON_OPS
from tfdebug.tracing.capture.parts import MOST_LEVELS, SAMPLES, ElementPart
from tfdebug.tracing.capture.probes import Probe


def images_in(probe: Probe) -> list[int]:
    """The parts that have a height and a width."""
    return [index for index, part in enumerate(probe.parts) if _can_be_marked(part)]


def _can_be_marked(part: ElementPart) -> bool:
    is_numeric = part.form in ("dense", "ragged") and part.dtype != "string" and "complex" not in part.dtype
    return is_numeric and bool(part.shapes) and all(sides_of(shape) for shape in part.shapes[:SAMPLES])


@dataclass(eq=False)
class Entry:
    """A tensor at which images enter."""

    probe: Probe
    op: Any = None
    """None in a source."""
    seen: list[Array] = field(default_factory=list)
    """The first real image of each run, as [height, width, channels]."""

    @property
    def has_few_levels(self) -> bool:
        return all(len(np.unique(image[::2, ::2])) <= MOST_LEVELS for image in self.seen)

    @property
    def is_from_python(self) -> bool:
        """Python code makes them, and may have moved them already."""
        return self.op is not None and self.op.type in PYTHON_OPS


class MarkedPipeline:
    """Up to one stage. With no pattern, it gives the real images."""

    def __init__(self, last: Probe) -> None:
        self.entries: list[Entry] = []
        self.examples = SAMPLES
        graphs = [stage.node.graph for stage in last.upstream() if stage.node.graph]
        self.may_vary = any(is_random(op) or changes_by_itself(op) for graph in graphs for op in every_op(graph))
        self._pattern: Pattern | None = None
        self._marks: dict[tuple[Entry, tuple[int, ...]], list[Array]] = {}
        self._turn = 0
        self._chosen = tf.Variable(0, dtype=tf.int64, trainable=False)
        self._graphs: list[Any] = []
        with outside_debug_mode():
            self._dataset = experiments.rerun(last, self._start, self._mapped)

    def runs(self, pattern: Pattern | None, example: int, most: int, least: int, seconds: float) -> Iterator[Element]:
        """One example again and again, with new draws each time."""
        self._pattern = pattern
        self._marks.clear()
        self._chosen.assign(example)
        for element in experiments.results(self._dataset, most, least, seconds):
            self._turn += 1
            yield element

    def _start(self, probe: Probe) -> Any:
        if probe.node.cardinality == tf.data.INFINITE_CARDINALITY and [part.dtype for part in probe.parts] == ["int64"]:
            return probe.node.dataset  # a counter or a series of seeds, which gives each run other draws
        elements = experiments.samples_of(probe)
        self.examples = min(self.examples, len(elements))
        if not elements:
            return probe.node.dataset.take(0)
        choices = Dataset.range(1).repeat().map(lambda _: self._chosen.read_value())
        dataset = Dataset.choose_from_datasets([experiments.in_place_of(probe, [e]) for e in elements], choices)
        if not (images := _plain_images(probe)):
            return dataset

        def marked(*tensors: Any) -> tuple[Any, ...]:
            return tuple(self._tap(each, Entry(probe)) if at in images else each for at, each in enumerate(tensors))

        return map_tensors(dataset, marked, probe.node.dataset.element_spec)

    def _mapped(self, probe: Probe, dataset: Any) -> Any:
        had = _plain_images(probe.inputs[0])
        has_text = any(part.dtype == "string" for part in probe.inputs[0].parts)
        if len(images_in(probe)) <= len(had) and not (has_text and images_in(probe)):
            return probe.node.rebuild(dataset)

        def marked(*tensors: Any) -> tuple[Any, ...]:
            made = {tensors[index].ref() for index in had}
            """What comes of an image or of a draw."""
            raw = {tensor.ref() for tensor in tensors if tensor.dtype == tf.string or not had}

            def replace(op: Any, inputs: list[Any], output: Any) -> Any:
                used = {tensor.ref() for tensor in inputs}
                if is_random(op) or used & made:
                    made.add(output.ref())
                elif used & raw and _may_be_image(output):
                    output = self._tap(output, Entry(probe, op))
                    made.add(output.ref())
                elif used & raw:
                    raw.add(output.ref())
                return output

            return tuple(copied(probe.node.graph, tensors, replace))

        return map_tensors(dataset, marked, probe.node.dataset.element_spec)

    def _tap(self, tensor: Any, entry: Entry) -> Any:
        marked = tf.numpy_function(lambda value: self._marked(entry, np.asarray(value)), [tensor], tensor.dtype)
        marked.set_shape(tensor.shape)
        self._graphs.append(marked.graph)
        return marked

    def _marked(self, entry: Entry, value: Array) -> Array:
        axis = height_axis(value.shape)
        if axis is None or not value.size:
            return value
        if entry not in self.entries:
            self.entries.append(entry)
        if (key := (entry, value.shape)) not in self._marks:
            entry.seen.append(first_image(value).copy())
            self._marks[key] = _marks(entry, self._pattern) if self._pattern else []
        if not (marks := self._marks[key]):
            return value
        return np.broadcast_to(marks[self._turn % len(marks)].reshape(value.shape[axis:]), value.shape).copy()


def _plain_images(probe: Probe) -> list[int]:
    """Their places among the tensors that encode an element."""
    parts = [part for part in probe.parts if part.form != "none"]
    return [index for index, part in enumerate(parts) if part.form == "dense" and _can_be_marked(part)]


def _may_be_image(tensor: Any) -> bool:
    if not (tensor.dtype.is_floating or tensor.dtype.is_integer or tensor.dtype.is_bool):
        return False
    return tensor.shape.rank is None or bool(sides_of(tuple(size or SMALLEST_SIDE for size in tensor.shape)))


def _marks(entry: Entry, pattern: Pattern) -> list[Array]:
    """In the entry's own values. A stage may merge a mask's classes, so there is one for each of several."""
    image = entry.seen[-1]
    height, width, channels = image.shape
    is_bright = pattern(
        *np.meshgrid((np.arange(height) + 0.5) / height, (np.arange(width) + 0.5) / width, indexing="ij")
    )
    step = 1 + min(height, width) // 32
    pixels = np.nan_to_num(image[::step, ::step].reshape(-1, channels))
    levels = np.unique(pixels, axis=0)
    if len(levels) == 1:
        levels = np.array([[0], [max(levels.max(), 1)]]).repeat(channels, axis=1)
    elif len(levels) > MOST_LEVELS // 4:
        low, high = float(pixels.min()), float(pixels.max())
        levels = np.array([[low + 0.1 * (high - low)], [low + 0.9 * (high - low)]]).repeat(channels, axis=1)
    levels = levels.astype(image.dtype)
    return [np.where(is_bright[..., None], levels[bright], levels[0]) for bright in (1, -1)]
