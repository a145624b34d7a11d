"""Finding the records behind errors that give shapes."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tfdebug.analysis.explain import suspects as usual
from tfdebug.analysis.explain.cause import Cause, Clues, confirmed
from tfdebug.analysis.fix import Fix, converting_channels, resizing
from tfdebug.analysis.reshape.shapes import picture_in, size_of
from tfdebug.pipeline.code import identifier
from tfdebug.results import Array
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.feature import Feature
from tfdebug.text import Shape, counted, shape_text

FEATURES_SEARCHED, BATCH, SIDE = 64, 8, 224
NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Tensors:
    """A feature's distinct decoded shapes. Each mask below has an entry for each of them."""

    dataset: Dataset
    feature: Feature

    @property
    def shapes(self) -> Array:
        return self.dataset.distinct_shapes(self.feature.name).shapes

    @property
    def valid(self) -> Array:
        return np.asarray((self.shapes >= 0).all(axis=1))

    @property
    def is_picture(self) -> bool:
        return self.feature.role in ("image", "mask") and self.shapes.shape[1] == 3

    def rows(self, mask: Array) -> Array:
        return np.flatnonzero(mask[self.dataset.distinct_shapes(self.feature.name).which])

    def count(self, mask: Array) -> int:
        return int(self.dataset.distinct_shapes(self.feature.name).counts[mask].sum())

    def having(self, shape: Shape) -> Array:
        """The shapes that code may have turned into this one, without resizing."""
        shapes, rank = self.shapes, self.shapes.shape[1]
        if rank == 1 and len(shape) > 1 and None not in shape:  # flat values, or one of the lists that make up boxes
            shape = (shape[0] if self.feature.role == "box" else size_of(shape),)
        elif len(shape) == 1 < rank and shape[0]:
            shapes = shapes.prod(axis=1, keepdims=True)
        elif {len(shape), rank} == {2, 3}:
            shape = (*shape, 1) if rank == 3 else shape[:2] if shape[2] == 1 else shape
        if len(shape) != shapes.shape[1] or not shape:
            return np.full(len(shapes), len(shape) == shapes.shape[1])
        equal = np.stack([(sizes == size) | (size is None) for sizes, size in zip(shapes.T, shape, strict=True)])
        exact = equal.all(axis=0) & self.valid
        is_converted = self.feature.is_encoded_image and len(shape) == 3 and not exact.any()
        return np.asarray(equal[:2].all(axis=0) & self.valid if is_converted else exact)

    def fix(self, picture: Shape = ()) -> Fix:
        """Bring every record to one shape, and batch."""
        name, shape = self.feature.name, self.feature.static_shape
        if not self.is_picture:
            return Fix(self.dataset, name, batch=BATCH, batching="padded_batch" if None in shape else "batch")
        height, width, channels = picture or (shape[0] or SIDE, shape[1] or SIDE, shape[2] or 3)
        dataset, change = self.dataset, []
        if channels != shape[2] and channels in (1, 3):
            if self.feature.is_encoded_image and not {"WEBP", "GIF"} & set(self.feature.summary.formats):
                dataset = dataset.with_reading(name, replace(self.feature.reading, shape=(*shape[:2], channels)))
            else:
                change = converting_channels(name, channels)
        if height and width and (height, width) != shape[:2]:
            change += resizing(name, height, width, nearest=self.feature.role == "mask")
        return Fix(dataset, name, change, batch=BATCH)


def clash(dataset: Dataset, clues: Clues) -> Iterator[Cause]:
    first, second = clues.shape("first"), clues.shape("second")
    for tensors in _tensors(dataset):
        if tensors.valid.sum() < 2:
            continue
        groups = _clashing(tensors, first, second) if first else _usual_and_others(tensors)
        if not groups:
            continue
        rare, common = sorted(groups, key=tensors.count)
        sides = [{tuple(shape[:2]) for shape in tensors.shapes[group].tolist()} for group in groups]
        same_sides = first[:2] == second[:2] if first else sides[0] == sides[1]
        is_channels = tensors.is_picture and same_sides and len(first) != 1
        is_usual = is_channels or tensors.count(common) * 2 > dataset.records
        words = [_group_text(tensors, group, is_channels) for group in (rare, common)]
        message = f"{tensors.feature.name}: {words[0]} and {words[1]}. A batch needs one shape."
        fix = tensors.fix((*first[:2], 3) if is_channels and first else ())
        yield confirmed(
            "channels" if is_channels else "varying_sizes", message, tensors.rows(rare | common & (not is_usual)), fix
        )
        return


def broken_promise(dataset: Dataset, clues: Clues) -> Iterator[Cause]:
    came = clues.shape("first")
    promised = clues.shape("second") if "second" in clues.groups else (*came[:-1], clues.number("channels"))
    promised = (None,) * min(rank, 9) if (rank := clues.number("rank")) else promised
    for tensors, batch_axes in itertools.product(_tensors(dataset, scalars=True), (0, 1, 2)):
        own, name = came[batch_axes:], tensors.feature.name
        if batch_axes > len(came) or not (having := tensors.having(own)).any():
            continue
        wanted = promised[batch_axes:]
        if len(came) != len(promised) and own and _agree(own, promised[-len(own) :]):
            batched = ("not batched", "batched", "batched twice")[batch_axes]
            message = f"{name}: the records are fine, each {shape_text(own)}. They are {batched}"
            message += f", and {shape_text(promised)} is expected."
            fix = Fix(dataset, name, batch=BATCH if len(promised) > len(own) else 0)
            yield confirmed("layout", message, NO_ROWS, fix)
        elif own and not _agree(own, wanted):
            yield _unlike(tensors, having, own, wanted)
        elif batch_axes == 1 and promised and (size := promised[0]) and dataset.records % size == came[0]:
            message = f"{counted(dataset.records, 'record')} leave a last batch of {came[0]}, and {size} is expected."
            rows = np.arange(dataset.records // size * size, dataset.records)
            yield confirmed("partial_batch", message, rows, Fix(dataset, name, batch=size, drop_remainder=True))
        else:
            continue
        return


def channel_count(dataset: Dataset, clues: Clues) -> Iterator[Cause]:
    wanted, found = clues.number("channels") or 3, clues.number("found")
    for tensors in (tensors for tensors in _tensors(dataset) if tensors.is_picture):
        channels = tensors.shapes[:, 2]
        if (wrong := tensors.valid & (channels == found if found else channels != wanted)).any():
            message = f"{tensors.feature.name}: {_group_text(tensors, wrong, True)}, and the code needs {wanted}."
            height, width, _ = tensors.feature.static_shape
            yield confirmed(
                "channels", message, tensors.rows(wrong), tensors.fix((height or SIDE, width or SIDE, wanted))
            )
            return


def pad(dataset: Dataset, clues: Clues) -> Iterator[Cause]:
    # The message gives no size, but a traceback may show the call.
    call = re.search(r"padded_(?:shapes ?= ?|batch\([\w.]+, ?)[\[(]+([\d, ]+)[\])]", clues.text)
    size = clues.shape("size") or (Clues({"size": call[1]}).shape("size") if call else ())
    for tensors in sorted(_tensors(dataset), key=lambda tensors: tensors.valid.sum() < 2):
        if not tensors.valid.any():
            continue
        shapes, name = tensors.shapes, tensors.feature.name
        largest = shapes.max(axis=0)
        if len(size) == len(largest):
            over = np.asarray((shapes > [np.inf if limit is None else limit for limit in size]).any(axis=1))
            which = f"{counted(tensors.count(over), 'record')} exceed {shape_text(size)}."
        elif not size:
            over = tensors.valid & ((shapes == largest) & (np.ptp(shapes[tensors.valid], axis=0) > 0)).any(axis=1)
            over = over if over.any() else tensors.valid
            which = "The error gives no size, so the largest records are listed: they fail if any do."
        else:
            continue
        if over.any():
            message = f"{name}: records are as large as {shape_text(largest.tolist())}, and padding never cuts. {which}"
            fix = Fix(dataset, name, batch=BATCH, batching="padded_batch")
            yield confirmed("pad_too_small", message, tensors.rows(over), fix)
            return


def crop(dataset: Dataset, clues: Clues) -> Iterator[Cause]:
    came, size = clues.shape("first")[-3:], [size or 1 for size in clues.shape("size")[-3:]]
    for tensors in (tensors for tensors in _tensors(dataset) if tensors.is_picture and tensors.valid.any()):
        sides, name = tensors.shapes[:, :2], tensors.feature.name
        if len(came) == len(size) == 3:
            if not (raising := tensors.having(came)).any():
                continue
            if (came[0] or 0) >= size[0] and (came[1] or 0) >= size[1]:
                yield _unlike(tensors, raising, came, (came[0], came[1], size[2]))
                return
            small = tensors.count(tensors.valid & (sides < size[:2]).any(axis=1))
            message = f"{_group_text(tensors, raising)}, too small for a crop of {size}. In all, {small:,} are."
        else:
            size = sides[tensors.valid].min(axis=0).tolist()
            raising = tensors.valid & (sides == size).any(axis=1)
            message = f"the error gives no size, so the smallest pictures are listed. A crop of {size} fits them all."
        yield confirmed("crop_too_large", f"{name}: {message}", tensors.rows(raising), _cropping(tensors, size))
        return


def lost_rank(dataset: Dataset, clues: Clues) -> Iterator[Cause]:
    return _lost_shape(dataset, usual.UNKNOWN_RANK)


def lost_dimension(dataset: Dataset, clues: Clues) -> Iterator[Cause]:
    return _lost_shape(dataset, usual.UNKNOWN_DIMENSION)


def _lost_shape(dataset: Dataset, suspect: Cause) -> Iterator[Cause]:
    """No record is at fault, but the data gives the shape to restore."""
    if not (tensors := next(iter(_tensors(dataset)), None)):
        yield suspect
        return
    name, shape = identifier(tensors.feature.name), tensors.feature.static_shape
    change = [f"{name} = tf.ensure_shape({name}, {shape_text(shape)})  # after the step that loses it"]
    change += [f"shape = tf.shape({name})  # in place of {name}.shape"] * (
        None in shape and suspect.cause != "unknown_rank"
    )
    message = f"{suspect.message} The records are fine: {tensors.feature.name} is always {shape_text(shape)}."
    yield confirmed(suspect.cause, message, NO_ROWS, Fix(dataset, tensors.feature.name, change))


def _tensors(dataset: Dataset, scalars: bool = False) -> list[Tensors]:
    features = [feature for feature in dataset.features.values() if feature.summary.filled]
    features.sort(key=lambda feature: (feature.role != "image", -feature.stored_bytes))
    return [Tensors(dataset, feature) for feature in features if scalars or feature.static_shape][:FEATURES_SEARCHED]


def _agree(one: Shape, other: Shape) -> bool:
    return len(one) == len(other) and all(None in pair or pair[0] == pair[1] for pair in zip(one, other, strict=True))


def _clashing(tensors: Tensors, first: Shape, second: Shape) -> list[Array]:
    groups = [tensors.having(first), tensors.having(second)]
    if tensors.is_picture and len(first) > 1 and first[:2] == second[:2]:  # perhaps resized, which keeps the channels
        resized = [tensors.shapes[:, 2] == (*shape, 1)[2] for shape in (first, second)]
        is_exact = all((group & channels).any() for group, channels in zip(groups, resized, strict=True))
        groups = groups if is_exact and np.ptp(tensors.shapes[tensors.valid, :2], axis=0).max() == 0 else resized
    return groups if all(group.any() for group in groups) and not (groups[0] & groups[1]).any() else []


def _usual_and_others(tensors: Tensors) -> list[Array]:
    counts = tensors.dataset.distinct_shapes(tensors.feature.name).counts * tensors.valid
    commonest = np.arange(len(counts)) == counts.argmax()
    return [commonest, tensors.valid & ~commonest]


def _group_text(tensors: Tensors, group: Array, channels: bool = False) -> str:
    count, shapes = tensors.count(group), tensors.shapes[group].tolist()
    if channels:
        return f"{counted(count, 'record has', 'records have')} {counted(shapes[0][2], 'channel')}"
    return (
        f"{counted(count, 'record is', 'records are')} {shape_text(shapes[0])}{' or other sizes' * (len(shapes) > 1)}"
    )


def _unlike(tensors: Tensors, having: Array, own: Shape, wanted: Shape) -> Cause:
    cause = usual.for_promise(Clues({"first": str(own), "second": str(wanted)}))[0].cause
    if len(own) + len(wanted) == 5 and own[:2] == wanted[:2]:
        cause = "channels"
    elif cause in ("wrong_size", "partial_batch"):
        cause = "varying_sizes" if tensors.valid.sum() > 1 else "wrong_size"
    name = tensors.feature.name
    message = f"{name}: {_group_text(tensors, having)}, but {shape_text(wanted)} is expected."
    fix = tensors.fix(picture_in(wanted) or ())
    if cause == "layout" and sorted(own, key=str) == sorted(wanted, key=str) and len(own) == tensors.shapes.shape[1]:
        axes = sorted(range(len(own)), key=lambda axis: wanted.index(own[axis]))
        fix = Fix(tensors.dataset, name, [f"{identifier(name)} = tf.transpose({identifier(name)}, {axes})"])
    return confirmed(cause, message, tensors.rows(having), fix)


def _cropping(tensors: Tensors, size: list[int]) -> Fix:
    name = identifier(tensors.feature.name)
    channels = (size[2:] or [tensors.feature.static_shape[2] or 3])[0]
    fix = tensors.fix((*tensors.feature.static_shape[:2], channels))
    change = [
        f"sides = tf.maximum(tf.shape({name})[:2], {size[:2]})",
        f"{name} = tf.image.resize_with_crop_or_pad({name}, sides[0], sides[1])  # pads those that are too small",
        f"{name} = tf.image.random_crop({name}, {[*size[:2], channels]})",
    ]
    return replace(fix, change=[*fix.change, *change])
