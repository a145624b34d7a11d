"""The `y` of a training example: boxes, a mask, classes, points or numbers."""

from collections.abc import Sequence

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Stored
from tfdebug.formats.names import without_split
from tfdebug.pipeline.expressions import listed, stored
from tfdebug.pipeline.geometry import companions_of, geometry_of
from tfdebug.runtime.code import identifier, indent, literal
from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.text import listed as in_words
from tfdebug.tools.batches.steps import Batching, as_dense, as_resizable
from tfdebug.tools.code.training.masks import mask_side
from tfdebug.tools.code.training.numbering import Numbering, numbering_of
from tfdebug.tools.code.training.side import BatchSide, as_pixels, pixels_text, resized, varies_after


def choose_target(dataset: Dataset, name: str | None) -> list[Feature]:
    """The features that make it up. Any part of the boxes stands for all of them."""
    schema, boxes = dataset.schema, dataset.boxes
    of_boxes = [*boxes.features, *filter(None, [boxes.label])] if boxes and boxes.features[0].summary.filled else []
    if name:
        return of_boxes if dataset.feature(name) in of_boxes else [dataset.feature(name)]
    filled = [feature for feature in dataset.features.values() if feature.summary.filled]
    masks = [feature for feature in filled if feature.is_mask or (feature.is_stack and feature.is_meant_as_mask)]
    label = [schema.label] if schema.label and schema.label in filled and schema.label not in of_boxes else []
    ranks = {each.name: names.label_rank(without_split(each.name)) for each in filled if each.reading.dtype != "string"}
    named = [
        dataset.feature(name) for _, name in sorted((rank, name) for name, rank in ranks.items() if rank is not None)
    ]
    points = [feature for feature in filled if feature.is_keypoints]
    has_masks_throughout = masks and masks[0].summary.filled >= (of_boxes[0].summary.filled if of_boxes else 0)
    choices = [masks[:1] if has_masks_throughout else [], label, of_boxes, masks[:1], named[:1], points]
    if not (chosen := next(filter(None, choices), None)):
        raise TfdebugError(
            f"{dataset.source.names[0]} has no label, mask, boxes or other target, so there is no y to train on. "
            f"Name the feature to learn with --target. It has {in_words(list(dataset.features), 30)}."
        )
    return chosen


def target_side(dataset: Dataset, targets: Sequence[Feature], main: Feature, plan: Batching) -> BatchSide:
    """`main` is the input."""
    first = targets[0]
    if first.is_box and dataset.boxes and first in dataset.boxes.features:
        return _boxes(dataset, targets, main, plan)
    if first.is_mask and first.height_axis == 0 and (side := mask_side(dataset, first, main, plan)):
        return side
    if first.is_spatial:
        return _image(first, plan)
    if main.is_spatial and (first.is_keypoints or first.is_box):
        return _points(dataset, targets, main, plan)
    is_text = first.reading.dtype == "string"
    if first.can_hold_classes and (first.is_label or first.classes or is_text) and not first.key.sequence:
        return _classes(dataset, first)
    if is_text:
        raise TfdebugError(f"{first.name} is read as {first.reading}, which is neither numbers nor a few classes.")
    value = f"tf.cast({as_dense(first)}, tf.float32)" if "float" in first.reading.dtype else as_dense(first)
    return BatchSide(
        targets, [f"y = {value}"], f"the numbers of {literal(first.name)}", varies=None in first.static_shape
    )


def _classes(dataset: Dataset, label: Feature) -> BatchSide:
    name = literal(label.name)
    if label.is_one_hot and len(numbers := dataset.numbers(label.name).values) % dataset.records == 0:
        ones = numbers.reshape(dataset.records, -1)
        if np.isin(ones, (0, 1)).all() or label.kind == Stored.FLOAT:
            loss = "categorical_crossentropy" if np.allclose(ones.sum(axis=1), 1) else "binary_crossentropy"
            numbering = Numbering([label.classes.get(place, str(place)) for place in range(ones.shape[1])])
            lines = [f"y = tf.cast({stored(label)}, tf.float32)"]
            return BatchSide(
                [label], lines, f"{name}, with a place for each class. Its loss is {loss}", numbering.constants
            )
    numbering = numbering_of(dataset, label)
    value = numbering.of(label)
    if label.static_shape in ((), (1,)):
        lines = [f"y = {value}{'[..., 0]' if label.static_shape else ''}"]
        description = f"the class in {name}. Its loss is sparse_categorical_crossentropy"
    else:
        lines = [f"y = tf.minimum(tf.reduce_sum(tf.one_hot({value}, NUM_CLASSES), axis=-2), 1)"]
        description = f"1 for each class in {name}, and 0 for the others. Its loss is binary_crossentropy"
    return BatchSide([label], lines, description, numbering.constants)


def _boxes(dataset: Dataset, targets: Sequence[Feature], image: Feature, plan: Batching) -> BatchSide:
    if (table := companions_of(dataset, image).boxes) is None:
        raise TfdebugError(
            "The boxes cannot be batched: they lie on no image, or some record's lists do not make whole boxes. "
            "tfdebug scan says which."
        )
    setup = table.lines()
    if plan.resize_to:
        setup.append(f'boxes = resize_boxes(boxes, image, {plan.resize_to}, "{plan.fit}")')
    entries = [f'"boxes": pad_list(boxes, {table.most}),']
    description = 'a dict of "boxes", which are ymin, xmin, ymax, xmax in the pixels of x'
    constants: Sequence[str] = ()
    if label := table.stored.label:
        numbering = numbering_of(dataset, label)
        constants = numbering.constants
        labels = numbering.of(label) if label.parsed else f"{numbering.of(label)}[None][: tf.shape(boxes)[0]]"
        entries.append(
            f'"labels": pad_list({labels}, {max(table.most, int(dataset.column(label.name)["count"].max()))}),'
        )
        description += ', and their "labels"'
    return BatchSide(
        targets, ["y = {", *indent(entries), "}"], f"{description}, filled up with -1", constants, setup=setup
    )


def _image(target: Feature, plan: Batching) -> BatchSide:
    """An image of a size of its own, as in super-resolution, keeps it."""
    value = as_resizable(target)
    if None in target.static_shape or not target.is_image:
        value = resized(value, target, plan)
    if target.is_meant_as_mask:
        return BatchSide(
            [target], [f"y = {value}"], f"{literal(target.name)}, as stored", varies=varies_after(target, plan)
        )
    description = f"{literal(target.name)}, as {pixels_text(target)}"
    return BatchSide([target], [f"y = {as_pixels(value, target)}"], description, varies=varies_after(target, plan))


def _points(dataset: Dataset, targets: Sequence[Feature], image: Feature, plan: Batching) -> BatchSide:
    lines = []
    if plan.resize_to:
        geometry = geometry_of(dataset, image.name).among([each.name for each in targets]).under_resize(plan.fit or "")
        if geometry.stuck:
            name = geometry.stuck[0].name
            raise TfdebugError(
                f'{name} cannot move with a resize. Say what it holds: --read-as "{name}=role=keypoints layout=xy".'
            )
        lines = geometry.resize_lines("image", plan.resize_to, plan.fit or "")
    values: dict[str, str] = {}
    for feature in targets:
        value = f"tf.cast({stored(feature)}, tf.float32)"
        most = int(dataset.shapes(feature.name)[:, :1].max(initial=0))
        values[identifier(feature.name, values)] = (
            f"pad_list({value}, {most})" if None in feature.static_shape else value
        )
    entries = [f"{literal(key)}: {value}," for key, value in values.items()]
    lines += ["y = {", *indent(entries), "}"] if len(values) > 1 else [f"y = {value}" for value in values.values()]
    return BatchSide(targets, lines, f"{listed(each.name for each in targets)}, as places on x in the stored units")
