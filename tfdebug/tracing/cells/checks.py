"""A fault that only the notebook can name, since it knows which of its steps are meant for one image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tfdebug.dataset import Dataset
from tfdebug.findings import Cause, Finding, Property
from tfdebug.pipeline.steps import Step
from tfdebug.text import shape_text
from tfdebug.tools.reshape.shapes import MOST_COLOURS
from tfdebug.tracing.report import Stage

NO_CHANNEL_AXIS = Finding(
    "no_channel_axis",
    "warning",
    count=1,
    message="",
    fix="Give each image a channel axis first, with a reshape to [height, width, 1].",
    why="An image step takes the last three axes as height, width and channels, so it mixes different images.",
    cause=Cause.LAYOUT,
    property=Property.VALUES,
)


def feature_of(step: Step, dataset: Dataset) -> str:
    return str(step.given.get("feature") or (dataset.main_feature.name if dataset.main_feature else ""))


def stacks_taken_as_images(dataset: Dataset, steps: Sequence[Step], stages: dict[int, Stage]) -> Iterator[Finding]:
    """A batch or a clip of grey images has three axes, as one colour image has. `stages` are by cell."""
    for cell, step in enumerate(steps, 1):
        earlier = [stage for number, stage in stages.items() if number < cell]
        name = feature_of(step, dataset)
        shapes = [
            seen.shape for stage in earlier[-1:] for each in stage.tensors if each.name == name for seen in each.dynamic
        ]
        if not step.kind.disturbs or cell not in stages or not shapes:
            continue
        shape = shapes[0]
        image = dataset.feature(name).reading.shape[-3:]
        is_clip = shape != image and shape[1:] == image[:2] and shape[-1] > MOST_COLOURS
        if len(shape) == 3 and (earlier[-1].is_batched or is_clip):
            stack = "the batch" if earlier[-1].is_batched else "the stack of images"
            message = (
                f"{step.name} takes {stack} {shape_text(shape)} for one image: "
                f"{shape[0]:,} high and {shape[1]:,} wide, with {shape[2]:,} channels."
            )
            stage = stages[cell]
            yield replace(
                NO_CHANNEL_AXIS, message=message, feature=name, stage=stage.name, file=stage.file, line=stage.line
            )
            return  # the later steps are given what this one made
