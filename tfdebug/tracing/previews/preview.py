"""A real batch, one record through every stage, and that record again as later epochs would make it."""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from tfdebug.findings import Exhibit
from tfdebug.runtime.tensorflow import tf
from tfdebug.text import shape_text
from tfdebug.tracing.adapter.functions import outside_debug_mode
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.experiments import in_place_of, results, samples_of
from tfdebug.tracing.audit.roles import Kind, class_numbers, label_of, roles
from tfdebug.tracing.capture.attempt import Attempt, elements_run
from tfdebug.tracing.capture.following import Followed
from tfdebug.tracing.capture.origins import Origins
from tfdebug.tracing.capture.probes import Item
from tfdebug.tracing.epochs.orders import OrderBuilder, TooLargeError
from tfdebug.tracing.epochs.tags import records_of
from tfdebug.tracing.previews.exhibits import Overlays, exhibits_of, overlays_of, written
from tfdebug.tracing.report import Preview, WholeFile

EXAMPLES_SHOWN = 8
EPOCHS_SHOWN = 6
FILLING_SECONDS = 0.5
"""For the real shuffle buffers to fill. After that, the batch is one that the probes saw."""
Example = tuple[list[Any], list[str]]
"""Its value in each part, and its files."""


def preview_of(tried: Attempt, with_images: bool) -> Preview | None:
    """None after an error, and in the Shapes notebook, which draws its own cells."""
    if not tried.rest or tried.error or not tried.root.count:
        return None
    if not with_images and any(part.is_image for part in tried.root.parts):
        return Preview([], [], tried.is_batched, is_true_to_order=True, journey=[], again=[])
    is_true_to_order = tried.root.run.saw_all or not tried.probes("shuffle")
    real = [] if is_true_to_order else _real_examples(tried)
    examples = real or list(itertools.islice(_probed_examples(tried), EXAMPLES_SHOWN))
    parts = tried.root.parts
    overlays = overlays_of(parts, [values for values, _ in examples], bool(roles(tried, Kind.MASK)))
    guess = f"\nboxes read as {overlays.box_layout}" if overlays.box_layout else ""
    captions = [(_caption(tried, values, files) + guess).strip() for values, files in examples]
    batch = [exhibits_of(parts, each[0], caption, overlays) for each, caption in zip(examples, captions, strict=True)]
    followed = max(tried.root.followed.values(), key=lambda each: len(each.journey), default=None)
    journey = followed.journey if followed else []
    return Preview(
        batch=[exhibit for exhibits in batch for exhibit in exhibits][:EXAMPLES_SHOWN],
        rows=[{part.subject: written(value) for part, value in zip(parts, each, strict=True)} for each, _ in examples],
        is_batched=tried.is_batched,
        is_true_to_order=is_true_to_order or bool(real),
        journey=list(_stage_by_stage(journey, overlays)),
        again=_again(journey, overlays),
    )


def _split(element: list[Any], in_batches: bool) -> list[list[Any]]:
    sizes = {len(value) for value in element if np.ndim(value)}
    if not in_batches or not sizes:
        return [element]
    return [[value[row] if np.ndim(value) else value for value in element] for row in range(min(sizes))]


def _probed_examples(tried: Attempt) -> Iterator[Example]:
    origins = Origins()
    for number, element in enumerate(samples_of(tried.root)):
        for row, values in enumerate(_split(element, tried.is_batched)):
            places = origins.of([Item(tried.root, number, row if tried.is_batched else None)])
            yield values, [place.file for place in places if isinstance(place, WholeFile)]


def _real_examples(tried: Attempt) -> list[Example]:
    """The probes saw only the first records, which in sorted data are of one class."""
    builder = OrderBuilder(time.perf_counter() + FILLING_SECONDS, elements_run(tried), keeps_caches=False)
    examples: list[Example] = []
    with contextlib.suppress(TooLargeError, tf.errors.OpError), outside_debug_mode():
        tagged = builder.build(tried.root, with_values=True)
        for *element, origins in results(tagged, 1 if tried.is_batched else EXAMPLES_SHOWN):
            rows = _split(element, tried.is_batched)
            own = origins.ravel() if origins.size == len(rows) else [b""] * len(rows)
            files = ([record.source for record in records_of(origin) if record.is_file] for origin in own)
            examples += zip(rows, files, strict=True)
    return examples[:EXAMPLES_SHOWN]


def _caption(tried: Attempt, values: list[Any], files: list[str]) -> str:
    lines = ["/".join(PurePath(file).parts[-2:]) for file in files[:1]]
    label = label_of(tried)
    if label and label.kind is Kind.ONE_HOT and np.max(values[label.index]) == 1:
        return "\n".join([f"class {class_numbers(values[label.index][None])[0]}", *lines])
    targets = [value for role in roles(tried) if np.ndim(value := values[role.index]) < 2 and value is not None]
    return "\n".join([*(f"{'class ' if label else ''}{written(value)}" for value in targets[:1]), *lines])


def _stage_by_stage(journey: list[Followed], overlays: Overlays) -> Iterator[Exhibit]:
    """Only the stages that change the record."""
    shown = None
    for step in journey:
        name = getattr(step.probe.node.function, "__name__", "")
        call = f"map({name})" if step.probe.call.name == "map" and name.isidentifier() else step.probe.call
        for exhibit in exhibits_of(step.probe.parts, step.values, "", overlays)[:1]:
            image = exhibit.image
            if step.probe.kind is NodeKind.MAP or shown is None or not np.array_equal(shown, image):
                facts = f"{image.dtype} {shape_text(image.shape)}\n{image.min():.3g} to {image.max():.3g}"
                yield Exhibit(image, f"{call}\n{facts}", exhibit.mask, exhibit.boxes)
            shown = image


def _again(journey: list[Followed], overlays: Overlays) -> list[Exhibit]:
    """The stages after the last cache run again on the same record. Empty where they cannot run alone."""
    alone = (NodeKind.MAP, NodeKind.PASS, NodeKind.BATCH)
    starts = [step for step in journey if step.probe.kind not in alone and step.probe.node.name != "shuffle"]
    if not starts or any(value is None for value in starts[-1].values):
        return []
    start = starts[-1]
    if start.probe.kind is NodeKind.ZIP and start.probe.upstream(NodeKind.MAP):
        return []  # a side may be random before it is zipped
    rows = math.prod(batch.node.size for batch in start.probe.upstream(NodeKind.BATCH) if batch.node.drops_remainder)
    given = start.values if start.row is None else [np.stack([value] * max(rows, 1)) for value in start.values]
    dataset = in_place_of(start.probe, [given])
    for step in journey[journey.index(start) + 1 :]:
        if step.probe.kind in (NodeKind.MAP, NodeKind.BATCH) or step.probe.node.name == "enumerate":
            dataset = step.probe.node.rebuild(dataset.take(EPOCHS_SHOWN * 1024))
    last = journey[-1]
    made = (_split(element, last.row is not None)[0] for element in results(dataset, EPOCHS_SHOWN, 2, FILLING_SECONDS))
    runs = (exhibits_of(last.probe.parts, values, f"run {number}", overlays) for number, values in enumerate(made, 1))
    return [exhibits[0] for exhibits in runs if exhibits]
