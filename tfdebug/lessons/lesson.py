"""What a lesson is made of. It holds no logic of its own: the product's tracer runs it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.tfrecord.writer import write_shard
from tfdebug.lessons.demo import generated
from tfdebug.lessons.marking.examples import Example, Run
from tfdebug.lessons.marking.judges import true_values
from tfdebug.pipeline.steps import Step
from tfdebug.render.blocks import Block
from tfdebug.render.records import record_gallery
from tfdebug.text import Shape, counted, shape_text
from tfdebug.tracing.report import Tensor, Trace

SHARD = "data.tfrecord"
RECORDS_SHOWN = 6
READ = (Step("parse"), Step("decode"))


@dataclass(frozen=True)
class Claim:
    """A guess at a run, in words and in a form that a trace can settle. What is left out may be anything."""

    text: str
    fails: str = ""
    """`build` or `run`. Empty for a pipeline that raises nothing."""
    shape: Shape | None = None
    elements: int | None = None
    finds: str | None = None
    """A finding's code; empty for no finding at all."""

    def holds(self, trace: Trace) -> bool:
        if self.fails or trace.failure:
            return bool(trace.failure and trace.failure.phase == self.fails)
        codes = [finding.code for finding in trace.findings] or [""]
        return self.finds in (None, *codes) and not _other_shapes(trace, self.shape, self.elements)


RUN_ERROR = Claim("An error once records flow through it", fails="run")


@dataclass(frozen=True)
class Goal:
    """What a fix must give. Any pipeline that gives it passes."""

    text: str
    examples: Callable[[], Iterable[Example]]
    """The true ones, from what the records were made of and not from any pipeline."""
    judge: Callable[[Run, Sequence[Example]], str | None] = true_values
    shape: Shape | None = None
    """Of every element's data. None in it stands for any size."""
    is_static: bool = False
    """TensorFlow must know that shape before the run."""
    elements: int | None = None
    rank: int = 3
    """Of one example."""
    epochs: int = 1

    @cached_property
    def truth(self) -> list[Example]:
        return list(self.examples())

    def shape_shortfall(self, trace: Trace) -> str | None:
        """What a trace shows to be wrong, before any value is looked at."""
        if trace.failure:
            return "the pipeline raises an error"
        if not trace.complete:
            return "the run stopped before the data ended"
        if broken := next((each for stage in trace.stages for each in stage.tensors if each.broken), None):
            return f"the shape {shape_text(broken.static)} is promised, and is untrue of {broken.broken:,} elements"
        if other := _other_shapes(trace, self.shape, self.elements):
            return other
        static = data.static if (data := _output_of(trace)) else None
        return f"the static shape is {shape_text(static)}" if self.is_static and static != self.shape else None


def _other_shapes(trace: Trace, shape: Shape | None, elements: int | None) -> str | None:
    """What the pipeline gives, where that is not this many elements of this shape."""
    data = _output_of(trace)
    seen = [each.shape for each in data.dynamic] if data else []
    odd = [each for each in seen if shape and not _fits(each, shape)]
    count = trace.stages[-1].elements
    if odd or not seen or elements not in (None, count):
        shapes = " and ".join(map(shape_text, [*dict.fromkeys([*seen[:1], *odd[:1]])]))
        return f"it gives {counted(count, 'element')}" + (f" of shape {shapes}" if shapes else "")
    return None


def _output_of(trace: Trace) -> Tensor | None:
    """What leaves the last stage, labels aside."""
    tensors = trace.stages[-1].tensors if trace.stages else []
    return next((tensor for tensor in tensors if tensor.name != "label"), None)


def _fits(shape: Shape, pattern: Shape) -> bool:
    return len(shape) == len(pattern) and all(want in (None, size) for size, want in zip(shape, pattern, strict=True))


def _some_records(dataset: Dataset) -> list[Block]:
    rows = np.linspace(0, dataset.records - 1, min(RECORDS_SHOWN, dataset.records)).astype(int)
    return [record_gallery(dataset, rows)]


@dataclass(frozen=True, eq=False)
class Lesson:
    """It is fixed in cells, starting from `steps`, or else by choosing one of its `edits`."""

    name: str
    """As it appears in links, so it must not change."""
    title: str
    story: str
    records: Callable[[], Iterable[Mapping[str, object]]]
    guesses: Sequence[Claim]
    why: str
    steps: Sequence[Step]
    goal: Goal
    hint: str
    solution: Sequence[Step] = ()
    mistake: str = ""
    """Statements on the decoded `dataset`, where the mistake is one that cells cannot make."""
    edits: Mapping[str, str] = field(default_factory=dict)
    """Statements to take the mistake's place, by their words. The words appear in links."""
    right_edit: str = ""
    draw_data: Callable[[Dataset], Iterable[Block]] = _some_records
    draw_why: Callable[[Dataset], Iterable[Block]] = lambda dataset: ()
    draw_run: Callable[[Run, Sequence[Example]], Iterable[Block]] = lambda run, truth: ()
    """What the mistake or an edit gives, beside the truth."""
    flipped_byte: float | None = None
    """How far into the shard it lies. Such a lesson is fixed by a repair."""

    @property
    def folder(self) -> str:
        return generated(self.name, self._write)

    def _write(self, folder: Path) -> None:
        write_shard(folder / SHARD, self.records())
        if self.flipped_byte is not None:
            content = bytearray((folder / SHARD).read_bytes())
            content[int(len(content) * self.flipped_byte)] ^= 1
            (folder / SHARD).write_bytes(content)
