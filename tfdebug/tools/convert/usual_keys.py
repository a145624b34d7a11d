"""An image folder's features under the keys that the Object Detection API, ImageNet's scripts and DeepLab read."""

import json
from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from tfdebug.codecs import registry
from tfdebug.dataset import Dataset
from tfdebug.formats.code.file_code import name_of
from tfdebug.labels.layout import MASK
from tfdebug.labels.objects.features import HEIGHT, KEYPOINTS, WIDTH
from tfdebug.labels.sidecars import Stated
from tfdebug.results import Array
from tfdebug.schema.boxes import Boxes, faults, image_sides
from tfdebug.schema.roles import CORNERS, Keypoints
from tfdebug.tools.convert.contents import NewExamples
from tfdebug.tools.convert.fields import Listed, counts_of, texts

IMAGE = "image"
LABEL_MAP = "label_map.pbtxt"
OBJECT = "image/object"
SEGMENTATION = "image/segmentation/class"


def use_usual_keys(examples: NewExamples, dataset: Dataset) -> None:
    _image(examples, dataset)
    if MASK in examples.fields:
        examples.rename(MASK, f"{SEGMENTATION}/encoded")
        examples.add(f"{SEGMENTATION}/format", _formats(dataset, MASK))
    label = dataset.schema.label
    if label and label.name != dataset.schema.box_label and not label.is_bytes:
        _classes(examples, label.name, "image/class")
    if dataset.boxes and not len(dataset.boxes.uneven_rows(dataset.table)):
        _objects(examples, dataset, dataset.boxes)


def _image(examples: NewExamples, dataset: Dataset) -> None:
    """A size that the labels declare stays, so that a scan still tells where it is not the image's."""
    source = dataset.source
    examples.rename(IMAGE, "image/encoded")
    examples.add("image/format", _formats(dataset, IMAGE))
    examples.add("image/filename", Listed.one_each(texts([name_of(source, file.path) for file in source.files])))
    shapes = dataset.column(IMAGE).header_shapes(3).astype(np.int64)
    for key, sizes in zip((HEIGHT, WIDTH, "image/channels"), shapes.T, strict=True):
        if key in (HEIGHT, WIDTH) and key in examples.fields:
            declared = dataset.column(key).first_numbers().astype(np.int64)
            sizes = np.where(declared > 0, declared, sizes)
            examples.remove(key)
        examples.add(key, Listed.one_each(sizes))


def _formats(dataset: Dataset, name: str) -> Listed:
    """By each file's content, whatever its suffix."""
    column = dataset.column(name)
    names = {number: registry.numbered(number).name for number in np.unique(column["format"]).tolist()}
    return Listed(counts_of(column), column["format"]).named(names)


def _classes(examples: NewExamples, name: str, parent: str) -> None:
    examples.rename(name, key := f"{parent}/label")
    labels, classes = examples.fields[key], examples.stated[key].classes
    if classes and isinstance(labels, Listed):
        examples.add(f"{parent}/text", labels.named(classes))


def _objects(examples: NewExamples, dataset: Dataset, boxes: Boxes) -> None:
    sides = image_sides(dataset.table, dataset.feature(IMAGE))
    sides[np.isinf(sides)] = 1  # an image without a header has no size to divide by
    _corners(examples, dataset, boxes, sides)
    if boxes.label and not boxes.label.is_bytes:
        _number_from_one(examples, boxes.label.name)
        examples.files[LABEL_MAP] = _label_map(examples, boxes.label.name)
        _classes(examples, boxes.label.name, f"{OBJECT}/class")
    if KEYPOINTS in examples.fields and isinstance(role := dataset.feature(KEYPOINTS).role, Keypoints):
        _keypoints(examples, dataset, role, sides)
    for name in [name for name in examples.fields if name.startswith("objects/")]:
        examples.rename(name, f"{OBJECT}/{name.removeprefix('objects/')}")
    examples.add("image/source_id", examples.fields["image/filename"])


def _corners(examples: NewExamples, dataset: Dataset, boxes: Boxes, sides: Array) -> None:
    """As fractions. A sound box that rounding took past the edge is clipped, and a bad one stays as it is."""
    numbers, rows = boxes.stored(dataset.table)
    corners = boxes.layout.corners(numbers) / (np.tile(sides[rows], 2) if boxes.in_pixels else 1)
    is_sound = faults(numbers, boxes.layout, sides[rows] if boxes.in_pixels else None) == 0
    corners[is_sound] = corners[is_sound].clip(0, 1)
    counts = examples.fields[boxes.features[0].name].counts * len(boxes.features) // 4
    for feature in boxes.features:
        examples.remove(feature.name)
    for corner, values in zip(CORNERS, corners.T, strict=True):
        examples.add(f"{OBJECT}/bbox/{corner}", Listed(counts, values.astype(np.float32)))


def _keypoints(examples: NewExamples, dataset: Dataset, role: Keypoints, sides: Array) -> None:
    numbers, rows = dataset.numbers(KEYPOINTS)
    counts = examples.fields[KEYPOINTS].counts // len(role.layout)
    examples.remove(KEYPOINTS)
    for place, axis in enumerate(role.layout):
        own = slice(place, None, len(role.layout))
        if axis == "v":
            examples.add(f"{OBJECT}/keypoint/visibility", Listed(counts, numbers[own].astype(np.int64)))
        else:
            fractions = numbers[own] / (sides[rows[own], "yx".index(axis)] if role.in_pixels else 1)
            stated = Stated(f"role=keypoints layout={axis} units=fractions")
            examples.add(f"{OBJECT}/keypoint/{axis}", Listed(counts, fractions.astype(np.float32)), stated)


def _number_from_one(examples: NewExamples, name: str) -> None:
    """The Object Detection API keeps 0 for the background, and would learn nothing of a class with that number."""
    labels, stated = examples.fields[name], examples.stated[name]
    assert isinstance(labels, Listed)
    if (labels.values == 0).any() and stated.classes.get(0) != "background":
        classes = stated.classes or {number: str(number) for number in np.unique(labels.values).tolist()}
        examples.fields[name] = replace(labels, values=labels.values + 1)
        examples.stated[name] = msgspec.structs.replace(stated, classes={n + 1: text for n, text in classes.items()})
        examples.notices.append("Each box's class number went up by 1, as the Object Detection API counts from 1.")


def _label_map(examples: NewExamples, name: str) -> bytes:
    used = {number: str(number) for number in np.unique(examples.fields[name].expected()).tolist()}
    classes: Mapping[int, str] = examples.stated[name].classes or used
    items = ((number, json.dumps(text, ensure_ascii=False)) for number, text in sorted(classes.items()) if number > 0)
    return "".join(f"item {{\n  id: {number}\n  name: {text}\n}}\n" for number, text in items).encode()
