"""The changes of cells that are worth trying for each cause of a failure and each finding, likeliest first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tfdebug.dataset import Dataset
from tfdebug.findings import Cause
from tfdebug.pipeline.steps import Step
from tfdebug.pipeline.steps.kind import Value
from tfdebug.pipeline.steps.tensors import RAW_TYPES
from tfdebug.text import Shape, shape_text
from tfdebug.tools.reshape.shapes import MOST_COLOURS, image_size_in
from tfdebug.tracing.cells.checks import NO_CHANNEL_AXIS, feature_of
from tfdebug.tracing.notebook import Notebook
from tfdebug.tracing.report import Tensor

Edit = tuple[str, list[Step]]
"""A button's label, and the steps that it leads to."""
BATCHES = ("batch", "padded_batch", "ragged_batch", "bucket_batch")
SHAPED = ("reshape", "ensure_shape")


@dataclass(frozen=True)
class Trouble:
    """The cell at fault. A place is an index of `steps`, which is a cell's number less one."""

    notebook: Notebook
    cell: int

    @property
    def dataset(self) -> Dataset:
        return self.notebook.program.reader.dataset

    @property
    def steps(self) -> list[Step]:
        return list(self.notebook.steps)

    @property
    def place(self) -> int:
        return self.cell - 1

    @property
    def feature(self) -> str:
        return feature_of(self.steps[self.place], self.dataset)

    def given(self, place: int) -> dict[str, Tensor]:
        """What goes into a step."""
        stages = [cell.stage for cell in self.notebook.cells[: place + 1] if cell.stage]
        return {tensor.name: tensor for stage in stages[-1:] for tensor in stage.tensors}

    def latest(self, *names: str) -> list[int]:
        """The place of the last such step up to the fault, if there is one."""
        return [place for place, step in enumerate(self.steps[: self.cell]) if step.name in names][-1:]

    def added(self, place: int, name: str, **given: Value) -> list[Step]:
        return [*self.steps[:place], Step(name, given), *self.steps[place:]]

    def changed(self, place: int, name: str = "", /, **given: Value) -> list[Step]:
        steps = self.steps
        steps[place] = Step(name or steps[place].name, {**steps[place].given, **given})
        return steps

    def without(self, place: int) -> list[Step]:
        return [*self.steps[:place], *self.steps[place + 1 :]]


def _one_size(at: Trouble) -> Iterator[Edit]:
    step = at.steps[at.place]
    if step.name in SHAPED:
        yield from _whole_batches(at)
        yield from _true_shape(at)
    if step.name != "batch":
        return
    tensors = at.given(at.place).values()
    for tensor in (tensor for tensor in tensors if tensor.is_image and tensor.distinct_shapes > 1):
        if len(shape := tensor.dynamic[0].shape) > 2:
            yield from _resized(at, tensor.name, shape[-3:-1])
            break
    if not any(_is_harmed_by_padding(tensor, at.dataset) for tensor in tensors):
        yield "Change to padded_batch", at.changed(at.place, "padded_batch")
    yield "Change to ragged_batch", at.changed(at.place, "ragged_batch")


def _is_harmed_by_padding(tensor: Tensor, dataset: Dataset) -> bool:
    """Zeros would pass for labels, boxes or colours, and fractions of an image would point elsewhere."""
    label = dataset.schema.label
    if _has_mixed_channels(tensor) or (label and label.name == tensor.name):
        return tensor.distinct_shapes > 1
    images = (feature.name for feature in dataset.features.values() if feature.is_image)
    return any(each.feature.name == tensor.name for image in images for each in dataset.coordinates(image))


def _has_mixed_channels(tensor: Tensor) -> bool:
    return (
        tensor.is_image
        and len(tensor.sizes) > 2
        and len(tensor.sizes[-1]) > 1
        and max(tensor.sizes[-1]) <= MOST_COLOURS
    )


def _one_channel_count(at: Trouble) -> Iterator[Edit]:
    for tensor in filter(_has_mixed_channels, at.given(at.place).values()):
        if not at.dataset.feature(tensor.name).is_mask:
            yield "Add a to_rgb cell", at.added(at.place, "to_rgb", feature=tensor.name)
    yield from _reading_or_shape(at)


def _resized(at: Trouble, name: str, sides: tuple[int, ...]) -> Iterator[Edit]:
    """The nearest pixel keeps a mask's classes, and the dtype that a later `convert_image_dtype` goes by."""
    feature = at.dataset.feature(name)
    is_converted = any(step.given.get("scale") == "convert_image_dtype" for step in at.steps[at.place :])
    method = "nearest" if feature.is_mask or is_converted else "bilinear"
    steps = at.added(at.place, "resize", feature=name, size=f"{sides[0]}, {sides[1]}", method=method)
    yield f"Add a resize to {sides[0]} × {sides[1]}", steps


def _true_shape(at: Trouble) -> Iterator[Edit]:
    """For a reshape or a promise that the data does not keep."""
    step = at.steps[at.place]
    given = at.given(at.place).get(at.feature)
    if step.name not in SHAPED or not given:
        return
    is_shaped = len(given.sizes) > 1
    if is_shaped and len(given.sizes) == 3 and (asked := image_size_in(step.values("")["shape"])):
        yield from _resized(at, at.feature, asked[:2])
    is_stored = step.name == "reshape" and not is_shaped
    shape = at.dataset.feature(at.feature).static_shape if is_stored else _shape_seen(given)
    if shape and (step.name == "ensure_shape" or (len(shape) > 1 and None not in shape)):  # flat would only hide it
        yield f"Change the shape to {shape_text(shape)}", at.changed(at.place, shape=shape_text(shape))


def _shape_seen(tensor: Tensor) -> Shape:
    return tuple(next(iter(sizes)) if len(sizes) == 1 else None for sizes in tensor.sizes)


def _true_reading(at: Trouble) -> Iterator[Edit]:
    for place in at.latest("decode"):
        reading = at.dataset.feature(feature_of(at.steps[place], at.dataset)).reading
        if reading.is_bare and not reading.big_endian and reading.dtype in RAW_TYPES:
            yield f"Decode as {reading.dtype}", at.changed(place, way=reading.dtype)
        elif at.steps[place].given.get("way", "as inferred") != "as inferred":
            yield f"Decode as {reading.encoding}", at.changed(place, way="as inferred")


def _reading_or_shape(at: Trouble) -> Iterator[Edit]:
    step = at.steps[at.place]
    given = at.given(at.place).get(at.feature)
    if step.name in SHAPED:
        yield from _true_shape(at)
    elif step.kind.disturbs and given and len(given.sizes) == 2:
        yield from _channel_axis(at)
    else:
        yield from _true_reading(at)


def _rank_known(at: Trouble) -> Iterator[Edit]:
    """The shape that was static before `py_function` is declared again. Sizes seen in a sample would be a guess."""
    for place in at.latest("py_function"):
        name = feature_of(at.steps[place], at.dataset)
        if (tensor := at.given(place).get(name)) and tensor.static:
            shape = shape_text(tensor.static)
            yield f"Add ensure_shape {shape}", at.added(place + 1, "ensure_shape", feature=name, shape=shape)
        yield "Remove py_function", at.without(place)
    yield from _true_reading(at)


def _missing_cell(at: Trouble) -> Iterator[Edit]:
    if not at.latest("parse"):
        yield "Add a parse cell", at.added(0, "parse")
    if not at.latest("decode"):
        yield "Add a decode cell", at.added(max(at.latest("parse"), default=-1) + 1, "decode")


def _channel_axis(at: Trouble) -> Iterator[Edit]:
    place = min([*at.latest(*BATCHES), at.place])
    tensor = at.given(place).get(at.feature)
    if tensor and tensor.static and tensor.static.count(None) < 2:
        shape = shape_text((*tensor.static, 1))
        if at.steps[place - 1].name == "reshape":
            yield f"Change the reshape to {shape}", at.changed(place - 1, shape=shape)
        else:
            yield f"Add a reshape to {shape}", at.added(place, "reshape", feature=at.feature, shape=shape)


def _removed(at: Trouble) -> Iterator[Edit]:
    yield f"Remove this {at.steps[at.place].name}", at.without(at.place)


def _whole_batches(at: Trouble) -> Iterator[Edit]:
    for place in at.latest(*BATCHES):
        yield "Drop the last, short batch", at.changed(place, drop_remainder=True)


def _set(label: str, name: str, **given: Value) -> Callable[[Trouble], Iterator[Edit]]:
    return lambda at: ((label, at.changed(place, **given)) for place in at.latest(name))


def _moved(name: str, *above: str) -> Callable[[Trouble], Iterator[Edit]]:
    def edits(at: Trouble) -> Iterator[Edit]:
        names = [step.name for step in at.steps]
        for place in (place for place, other in enumerate(names) if other in above and name in names[place:]):
            steps = at.steps
            steps.insert(place, steps.pop(names.index(name, place)))
            yield f"Move {name} above {names[place]}", steps
            return

    return edits


MISREAD = (Cause.DTYPE, Cause.ENCODED_IMAGE, Cause.RAW_NOT_ENCODED, Cause.SERIALIZED_TENSOR, Cause.NPY_HEADER)
EDITS: dict[str, Callable[[Trouble], Iterator[Edit]]] = {
    **dict.fromkeys([*MISREAD, Cause.BASE64, Cause.COMPRESSION], _true_reading),
    **dict.fromkeys([Cause.WRONG_SIZE, Cause.LAYOUT, "scrambled_pixels"], _reading_or_shape),
    **dict.fromkeys([Cause.UNKNOWN_RANK, Cause.UNKNOWN_DIMENSION, "shape_lost"], _rank_known),
    **dict.fromkeys(["empty_dataset", "double_batch", "double_scaled", "double_normalised"], _removed),
    Cause.VARYING_SIZES: _one_size,
    Cause.CHANNELS: _one_channel_count,
    Cause.GRAPH_MODE: _missing_cell,
    Cause.PARTIAL_BATCH: _whole_batches,
    Cause.CROP_TOO_LARGE: _set("Pad the images that are too small", "crop", where="crop or pad"),
    NO_CHANNEL_AXIS.code: _channel_axis,
    "interpolated_mask": _set("Resize by the nearest pixel", "resize", method="nearest"),
    "shuffle_after_batch": _moved("shuffle", *BATCHES),
    "cached_randomness": _moved("cache", "flip", "crop"),
}
