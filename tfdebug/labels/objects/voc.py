"""Pascal VOC: an XML file for each image, and the splits in `ImageSets`."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self
from xml.etree import ElementTree

from tfdebug.formats import names
from tfdebug.formats.grouping import grouped
from tfdebug.labels.layout import BOX_LABEL, BOXES, Annotations, Beside, Code, Problem
from tfdebug.labels.objects.entries import as_text, declared_size, read_file
from tfdebug.labels.objects.folders import LabelFolder, nearest, own_places, probed, ranked
from tfdebug.text import listed

IMAGE_SETS = re.compile(r"(?i)[/\\]ImageSets[/\\]")
CLASS_LISTS = ("labels.txt", "label_list.txt")
ROOT_TAG = re.compile(rb"<annotation[\s>]")


def voc_objects(data: bytes, complain: Callable[[str], None]) -> dict[str, Any]:
    """Boxes are xmin, ymin, xmax and ymax in pixels, as stored. The parts of an object, such as hands, are none."""
    try:
        stated = re.match(rb"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf))([\w-]+)""", data)
        text = data.decode(stated[1].decode(), "backslashreplace") if stated else as_text(data)
        root = ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, LookupError) as error:
        complain(f"It is not valid XML: {error}.")
        return {}
    if root.tag != "annotation":
        complain(f"It holds <{root.tag}>, not VOC's <annotation>.")
    boxes: list[float] = []
    labels: list[str] = []
    flags: dict[str, list[int]] = {"difficult": [], "truncated": []}
    for number, each in enumerate(root.findall("object"), 1):
        label = each.findtext("name", "").strip()
        corners = [each.findtext(f"bndbox/{corner}", "") for corner in ("xmin", "ymin", "xmax", "ymax")]
        try:
            box = list(map(float, corners))
        except ValueError:
            complain(f"Object {number} is left out: the corners in its <bndbox> are {corners}.")
            continue
        if not label:
            complain(f"Object {number} is left out: it has no <name>.")
            continue
        boxes += box
        labels.append(label)
        for flag, values in flags.items():
            values.append(int(each.findtext(flag, "").strip().lower() in ("1", "true")))
    lists = {"bbox": boxes, "label": labels, **flags}
    size = declared_size(root.findtext("size/height"), root.findtext("size/width"))
    return {f"objects/{key}": values for key, values in lists.items()} | size


@dataclass(frozen=True)
class Voc(LabelFolder):
    suffix = ".xml"

    class_lists: tuple[str, ...] = ()

    @property
    def roles(self) -> Mapping[str, str]:
        return {BOXES: "box layout=xyxy units=pixels", BOX_LABEL: "label"}

    @classmethod
    def find(cls, beside: Beside) -> Iterable[Self]:
        folders = names.by_folder(beside.ending(cls.suffix))
        folders = {folder: own for folder, own in folders.items() if any(map(ROOT_TAG.search, probed(own)))}
        if not folders:
            return
        parts = ((IMAGE_SETS.split(file.path), file.path) for file in beside.ending(".txt"))
        lists = grouped((split[0], path) for split, path in parts if len(split) > 1)
        class_lists = [file.path for file in beside.ending(".txt") if names.name_of(file.path) in CLASS_LISTS]
        if class_lists and any("Segmentation" in path[len(beside.root) :] for path in beside.images):
            class_lists = []  # they name the values of the masks
        homes = {folder: nearest(folder, lists) for folder in folders}
        for folder, place in own_places(homes).items():
            labels = tuple(file.path for file in folders[folder])
            own = tuple(lists.get(homes[folder], ()))
            classes = tuple(path for path in class_lists if os.path.dirname(path) == homes[folder])
            yield cls(
                folder, labels + own + classes, labels, splits=_splits(own), lists=own, place=place, class_lists=classes
            )

    def parse(self, data: bytes, complain: Callable[[str], None]) -> dict[str, Any]:
        return voc_objects(data, complain)

    def read(self) -> Annotations:
        problems: list[Problem] = []
        annotations = self._read(None, problems)
        used = set(annotations.columns[BOX_LABEL].values) if BOX_LABEL in annotations.columns else set()
        for path in self.class_lists:
            if unknown := used - {name.strip() for name in re.split("[\n,]", as_text(read_file(path)))}:
                problems.append(Problem(path, f"It lacks classes that objects have: {listed(sorted(unknown))}."))
        return annotations

    def code(self, root: str) -> Code:
        return self._code(
            root, "voc_objects", declared_size, voc_objects, imports=("from xml.etree import ElementTree",)
        )


def _splits(lists: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """Those of the detection task, if it has any."""
    tasks = grouped((os.path.dirname(path), path) for path in lists if names.SPLIT.fullmatch(names.name_of(path)[:-4]))
    task = min(tasks, key=lambda folder: (names.name_of(folder).lower() != "main", "Segm" not in folder), default="")
    return ranked([(names.split_in(names.name_of(path)), path) for path in tasks.get(task, ())])
