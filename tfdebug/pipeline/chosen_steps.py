"""The steps that a user chose, in the Shapes notebook or in a link, checked and written out as a program."""

import contextlib
import math
from collections.abc import Sequence

from tfdebug import limits
from tfdebug.codecs.reading import Reading
from tfdebug.dataset import Dataset
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.pipeline.geometry import geometry_of
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.reading.reader import Reader
from tfdebug.pipeline.steps import Step
from tfdebug.pipeline.steps.kind import Extent, StepKind, Values
from tfdebug.pipeline.steps.tensors import RAW_TYPES
from tfdebug.text import size_text

VALUE_BYTES = 4
"""Of a float32, which most steps give."""
MOST_CHANNELS = 4
DEFAULT_SIDE = 128


def default_steps(dataset: Dataset) -> list[Step]:
    """Parse, decode, resize or reshape, and batch, where the source calls for each."""
    main = dataset.feature(_main(dataset))
    shape = main.static_shape
    reading = main.reading
    steps = [Step(name) for name in Reader(dataset, _features(dataset, [])).functions]
    is_plain_raw = reading == Reading("raw", reading.dtype, shape, reading.shape_from) and reading.dtype in RAW_TYPES
    has_large_frames = len(shape) == 4 and any(side is None or side > DEFAULT_SIDE for side in shape[1:3])
    if is_plain_raw and shape and None not in shape:
        steps[-1:] = [Step("decode", {"way": reading.dtype}), Step("reshape", {"shape": str(list(shape))})]
    elif main.is_image and (len(shape) == 3 or has_large_frames):
        steps.append(Step("resize", {"size": f"{DEFAULT_SIDE}, {DEFAULT_SIDE}"}))
        shape = shape[:-3]
    return _with_a_batch(dataset, steps, "ragged_batch" if None in shape else "batch")


def _with_a_batch(dataset: Dataset, steps: list[Step], method: str) -> list[Step]:
    """Of the usual size, or a smaller one where the records are too large for that."""
    for batch in (Step(method), Step(method, {"batch_size": 2})):
        with contextlib.suppress(LimitError):
            program_from(dataset, [*steps, batch])
            return [*steps, batch]
    return steps


def program_from(dataset: Dataset, steps: Sequence[Step]) -> Program:
    """Raises where a step's parameters are wrong, or where one element could outgrow memory."""
    chosen = [(step.kind, step.values(_main(dataset))) for step in steps]
    everything = any(given.get("every_feature") for _, given in chosen)
    named = [given[each.name] for kind, given in chosen for each in kind.parameters if each.type == "feature"]
    names = _features(dataset, named)
    if dataset.source.format.states_shapes:  # they are all read, whichever are named
        names += geometry_of(dataset, _main(dataset)).names
    reader = Reader(dataset, None if everything else names)
    _add_what_moves(reader, chosen)
    _check_size(reader, chosen)
    written = [Step.of(kind.name, *kind.code(reader, **given)) for kind, given in chosen]
    filters = [] if "parse" in reader.functions else reader.filter_lines  # else the parse step holds them
    return Program(reader, tuple(written), beside_figures=False, after_reading=tuple(filters))


def _main(dataset: Dataset) -> str:
    if not dataset.main_feature:
        raise TfdebugError(f"{dataset.source.names[0]} has no features to build a pipeline on.")
    return dataset.main_feature.name


def _features(dataset: Dataset, named: list[str]) -> list[str]:
    label = dataset.schema.label
    labels = [label.name] if label and not label.static_shape else []
    return list(dict.fromkeys([*(named or [_main(dataset)]), *labels]))


def _add_what_moves(reader: Reader, chosen: list[tuple[StepKind, Values]]) -> None:
    """Give each step that moves pixels `along`: the boxes, keypoints and masks that are in the pipeline by then."""
    dataset = reader.dataset
    present = {feature.name for feature in reader.features}
    unusable = {f.name for f in reader.features if f.is_bytes or f.reading.shape != f.parsed}
    if dataset.source.format.states_shapes:
        stated = {name: dataset.source.format.stated_spec(dataset.source, name)[0] for name in unusable}
        unusable = {name for name, shape in stated.items() if shape != dataset.feature(name).reading.shape}
    for kind, given in chosen:
        if kind.name == "decode":
            unusable = set() if given["way"] == "as inferred" else unusable - {given["feature"]}
        elif kind.name == "ragged_batch":
            unusable = {feature.name for feature in reader.features}
        elif kind.disturbs:
            seen_to = {other["feature"] for same, other in chosen if same is kind}
            along = kind.disturbs(geometry_of(dataset, given["feature"]).among(present - seen_to), given)
            given["along"] = along.unable_to_move([dataset.feature(name) for name in along.moved if name in unusable])
            present -= {feature.name for feature in given["along"].stuck}


def _check_size(reader: Reader, chosen: list[tuple[StepKind, Values]]) -> None:
    dataset = reader.dataset
    extents: dict[str, Extent] = {
        feature.name: tuple(dataset.distinct_shapes(feature.name).shapes.max(axis=0, initial=1).tolist())
        for feature in reader.features
    }
    if any(math.prod(extent) > MOST_CHANNELS * limits.IMAGE_PIXELS for extent in extents.values()):
        raise LimitError(f"A record may decode to more than the limit of {limits.IMAGE_PIXELS:,} pixels an image.")
    for kind, given in chosen:
        before = sum(map(math.prod, extents.values()))
        changed = [given["feature"]] if "feature" in given else list(extents)
        changed += [mask.name for mask in given["along"].masks] if "along" in given else []
        extents |= {name: kind.extent(extents[name], given) for name in changed}
        size = VALUE_BYTES * sum(map(math.prod, extents.values()))
        if size > max(limits.BYTES_DRAWN, VALUE_BYTES * before):
            raise LimitError(
                f"After {kind.name}, one element could take {size_text(size)}. "
                f"The limit is {size_text(limits.BYTES_DRAWN)}: use smaller sizes, or resize first."
            )
        if kind.splits:
            extents |= {name: extents[name][1:] for name in changed}
