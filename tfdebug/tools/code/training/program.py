"""The program of `code --train`: read, shuffle, decode in parallel, prepare, batch and prefetch."""

import textwrap
from dataclasses import replace

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.base import Order
from tfdebug.passes.content import ContentPass
from tfdebug.passes.job import Job
from tfdebug.passes.progress import OnProgress
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.reading.missing import presence, requirements
from tfdebug.pipeline.steps import Step
from tfdebug.pipeline.steps.flow import batch_lines, bucket_lines
from tfdebug.schema.feature import Feature
from tfdebug.text import size_text
from tfdebug.tools.batches.api import batch
from tfdebug.tools.batches.shuffling import Shuffle, mixing, split_rows
from tfdebug.tools.batches.steps import Batching
from tfdebug.tools.code.reader import reading_program, with_safe_readings
from tfdebug.tools.code.training.arranging import arranged
from tfdebug.tools.code.training.inputs import choose_inputs, inputs_side
from tfdebug.tools.code.training.side import BatchSide
from tfdebug.tools.code.training.targets import choose_target, target_side
from tfdebug.tools.load import load
from tfdebug.tools.sizes import Size

BATCH_SIZE = 32
SHARDS_AT_ONCE = 16
BUFFER_BYTES = 256 << 20
BUFFER_RECORDS = 100_000
"""A shuffle may take this much without need. It takes more only where the records are stored by class."""
MOST_BUFFER_BYTES = 2 << 30


def training_program(
    dataset: Dataset, target: str | None, resize_to: Size | None, on_progress: OnProgress | None = None
) -> Program:
    if not dataset.features:
        raise TfdebugError(f"{dataset.source.names[0]} has no records with features to train on.")
    dataset, notes = with_safe_readings(dataset)
    targets = choose_target(dataset, target)
    inputs = choose_inputs(dataset, targets)
    if targets[0].is_mask and targets[0].name not in dataset.pixels:
        dataset = _with_mask_values(dataset, targets[0], on_progress)
    plan, why = _plan(dataset, inputs[0], resize_to)
    x = inputs_side(dataset, inputs, plan)
    y = target_side(dataset, targets, inputs[0], plan)
    names = [feature.name for feature in (*x.features, *y.features)]
    program = reading_program(dataset, notes, names, _having(dataset, targets[0]))
    buffer, cautions = _buffer(dataset)
    batching = Step.of("batch", *_comment(why), *_batch_lines(plan, x, y))
    steps = [*program.steps, _prepare(x, y)]
    is_uniform = not plan.resize_to and all(map(_is_alike_in_a_batch, (*x.features, *y.features)))
    return replace(
        program,
        steps=(
            *arranged(steps, batching, is_uniform),
            Step.of("prefetch", "dataset = dataset.prefetch(tf.data.AUTOTUNE)"),
        ),
        order=Order(interleave=SHARDS_AT_ONCE, for_training=True),
        shuffle=buffer,
        parameters=(f"batch_size={BATCH_SIZE}",),
        cautions=(*program.cautions, *cautions),
    )


def _is_alike_in_a_batch(feature: Feature) -> bool:
    """Whether the code that prepares it suits a whole batch too."""
    return None not in feature.static_shape and not feature.key.sequence and not feature.is_box


def _with_mask_values(dataset: Dataset, mask: Feature, on_progress: OnProgress | None) -> Dataset:
    """Only its pixels say which classes a mask has. The images need not be decoded for that."""
    roles = {mask.name: "role=mask"} | {each.name: "role=none" for each in dataset.schema.with_pixels if each != mask}
    return dataset.with_measures("pixels", Job(ContentPass(load(dataset, read_as=roles))).run(on_progress).pixels)


def _plan(dataset: Dataset, main: Feature, resize_to: Size | None) -> tuple[Batching, str]:
    """What Batches recommends, and why."""
    report = batch(dataset, main.name, BATCH_SIZE, "resize" if resize_to else "plain", resize_to=resize_to)
    strategy, fit, why = vars(report.recommended).values()
    if resize_to:
        strategy, fit, why = "resize", fit or "stretch", ""
    elif strategy == "ragged":
        strategy, why = "padded", "Ragged batches would need no padding, but few Keras layers take them."
    return next(plan for plan in report.plans if (plan.strategy, plan.fit) == (strategy, fit)), why


def _having(dataset: Dataset, target: Feature) -> str:
    """The condition that a record has a single target, where some lack it and no filter sees to that yet."""
    if target.parsed or target.describes_objects or requirements(dataset, [target.name]):
        return ""
    condition, is_there = presence(dataset, target)
    return "" if is_there.all() else condition


def _buffer(dataset: Dataset) -> tuple[int, list[str]]:
    """How many stored records to shuffle at a time, and a caution where that is too few."""
    source = dataset.source
    if source.format.is_file_a_record:  # `read` shuffles all their names
        return 1, []
    records = max(map(len, split_rows(dataset).values()))
    each = max(sum(feature.stored_bytes for feature in dataset.features.values()) // dataset.records, 1)
    buffer = max(min(BUFFER_BYTES // each, BUFFER_RECORDS), BATCH_SIZE)
    if dataset.coverage or buffer >= records:
        return (buffer if dataset.coverage else records), []
    shuffle = Shuffle(buffer, True, SHARDS_AT_ONCE) if source.format.has_shards else Shuffle(buffer)
    mixed = mixing(dataset, BATCH_SIZE, shuffle)
    if mixed is None or mixed.mixes_well:
        return buffer, []
    if mixed.smallest_buffer_bytes <= MOST_BUFFER_BYTES:
        return max(buffer, mixed.smallest_buffer), []
    need = size_text(mixed.smallest_buffer_bytes)
    caution = f"The records are stored by class, and mixing them would take {need}. `tfdebug convert` shuffles them."
    return max(buffer, MOST_BUFFER_BYTES // each), [caution]


def _prepare(x: BatchSide, y: BatchSide) -> Step:
    body = [*x.setup, *y.setup]
    for name, side in (("x", x), ("y", y)):
        body += [*_comment(f"{name} is {side.description}."), *side.lines]
    step = Step.mapping("prepare", [*body, "return x, y"])
    return replace(step, function="\n".join([*y.constants, "", "", step.function]).lstrip())


def _batch_lines(plan: Batching, x: BatchSide, y: BatchSide) -> list[str]:
    if plan.buckets and (len(x.features) == 1 or x.features[0].is_spatial):
        return bucket_lines(plan.buckets, "x", "batch_size", drop_remainder=False, element="x, y")
    return batch_lines("padded_batch" if x.varies or y.varies else "batch", "batch_size", drop_remainder=False)


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, 110)]
