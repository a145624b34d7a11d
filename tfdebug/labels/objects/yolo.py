"""YOLO: a text file for each image, with a line for each object."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from tfdebug import storage
from tfdebug.formats import names
from tfdebug.labels.layout import BOX_LABEL, BOXES, Annotations, Beside, Code, Problem
from tfdebug.labels.objects.entries import as_text, box_around
from tfdebug.labels.objects.features import KEYPOINTS, POLYGON_XY
from tfdebug.labels.objects.folders import LabelFolder, listed_image, nearest, own_places, place_of, probed, ranked
from tfdebug.labels.objects.yolo_classes import YAML, Description, describes_dataset, description
from tfdebug.storage import Entry

LINE = re.compile(rb"(?m)^[^\w#]*\d+(\.0*)?([ \t,;]+-?[\d.][\d.eE+-]*){4}")
FRACTIONS = re.compile(rb"(?m)^[^\w#]*\d+(\.0*)?([ \t,;]+-?([01]?[.,]\d+|[01]|[\d.]+[eE]-\d+)(?![\d.])){4}")


def yolo_objects(data: bytes, complain: Callable[[str], None], points: int = 0, numbers: int = 0) -> dict[str, Any]:
    """Boxes are a centre and sizes, x first, in fractions. An object has `points` keypoints of so many `numbers`."""
    features: dict[str, list[Any]] = defaultdict(list, {"objects/bbox": [], "objects/label": []})
    for number, line in enumerate(as_text(data).splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            label, *values = map(float, words)
            if not label.is_integer() or abs(label) > 1e9:
                raise ValueError(f"{words[0]} is not the number of a class")
            if points and len(values) != 4 + points * numbers:
                raise ValueError(f"it has {len(words)} numbers, and kpt_shape asks for {5 + points * numbers}")
            if not points and (len(values) < 4 or (len(values) % 2 and len(values) > 5)):
                raise ValueError(f"{len(words)} numbers are no box and no polygon, and keypoints need a kpt_shape")
        except ValueError as error:
            complain(f"Line {number} is left out: {error}.")
            continue
        if points:
            features["objects/keypoints"] += values[4:]
        elif len(values) == 5:
            complain(f"Line {number} has a sixth number, such as a confidence, which YOLO's trainers refuse.")
        elif len(values) > 5:
            features["object_polygons/xy"] += values
            features["object_polygons/corners"].append(len(values) // 2)
            features["object_polygons/owner"].append(len(features["objects/label"]))
            x, y, width, height = box_around(values)
            values = [x + width / 2, y + height / 2, width, height]
        features["objects/bbox"] += values[:4]
        features["objects/label"].append(int(label))
    return features


@dataclass(frozen=True)
class Yolo(LabelFolder):
    suffix = ".txt"
    lists_every_image = False

    described_by: tuple[str, ...] = ()

    @classmethod
    def find(cls, beside: Beside) -> Iterable[Self]:
        if not (texts := beside.ending(cls.suffix)):
            return
        candidates = beside.ending(*YAML, ".data", ".names", ".labels", cls.suffix)
        descriptions = names.by_folder(filter(describes_dataset, candidates))
        outside = tuple(file.path for file in beside.above if describes_dataset(file))
        stems = {names.name_of(path).rpartition(".")[0] for path in beside.images}
        described = {file.path for own in descriptions.values() for file in own}
        by_folder = names.by_folder(texts)
        folders = {}
        for folder, own in by_folder.items():
            if labels := _label_files([file for file in own if file.path not in described], stems, bool(described)):
                folders[folder] = labels
        taken = described.union(*folders.values())
        others = [file for file in texts if folders and file.path not in taken]
        lists = names.by_folder(file for file in others if _lists_images(file, stems))
        homes = {folder: _home(folder, lists) for folder in folders}
        for folder, place in own_places(homes).items():
            labels = folders[folder]
            listing = tuple(file.path for file in lists.get(homes[folder], ()))
            described_by = _descriptions(folder, descriptions)
            among = tuple(sorted(map(names.name_of, {file.path for file in by_folder[folder]} - set(labels))))
            found = cls(
                path=folder,
                files=labels + listing + described_by,
                labels=labels,
                others=among,
                lists=listing,
                place=place,
                described_by=described_by or _yaml_first(outside),
            )
            yield replace(found, splits=found._listed_splits())

    @cached_property
    def _description(self) -> Description:
        return description(self.described_by)

    @property
    def roles(self) -> Mapping[str, str]:
        layout = "xy" if self._description.keypoints[1] == 2 else "xyv"
        return {
            BOXES: "box layout=cxcywh units=fractions",
            BOX_LABEL: "label",
            KEYPOINTS: f"keypoints layout={layout} units=fractions",
            POLYGON_XY: "keypoints layout=xy units=fractions",
        }

    @property
    def preference(self) -> int:
        """Ultralytics writes its predictions in the same form, below `runs`."""
        return -1 if re.search(r"[/\\]runs[/\\].*(predict|val|exp)\d*[/\\]labels$", self.path) else 0

    @property
    def classes_from(self) -> str:
        return self.described_by[0] if self.described_by else self.path

    def parse(self, data: bytes, complain: Callable[[str], None]) -> dict[str, Any]:
        return yolo_objects(data, complain, *self._description.keypoints)

    def read(self) -> Annotations:
        return self._read(self._description.classes or None, [*self._description.problems, *self._shared_folder()])

    def code(self, root: str) -> Code:
        points, numbers = self._description.keypoints
        parse = f"lambda *given: yolo_objects(*given, {points}, {numbers})" if points else "yolo_objects"
        return self._code(root, parse, box_around, yolo_objects)

    @property
    def folder_split(self) -> str:
        """As the YAML calls it."""
        if not self.place or names.split_in("/".join(self.place)):
            return ""
        tails = ((split, place_of(f"{folder}/")[-len(self.place) :]) for split, folder in self._description.splits)
        return next((split for split, tail in tails if tuple(tail) == self.place), "")

    def _shared_folder(self) -> Iterator[Problem]:
        splits = self._description.splits
        for place in {place for split, place in splits if split == "train"} & {p for s, p in splits if s != "train"}:
            yield Problem(self.described_by[0], f"It gives {place} both for training and for judging the model.")

    def _listed_splits(self) -> tuple[tuple[str, str], ...]:
        """As the description calls each list, else by the list's own name."""
        called = {listed_image(place, []): split for split, place in reversed(self._description.splits)}
        by_name = {path: names.name_of(path) for path in self.lists}
        if not (splits := [(called[name], path) for path, name in by_name.items() if name in called]):
            splits = [(names.split_in(name), path) for path, name in by_name.items() if names.split_in(name)]
        return ranked(splits)


def _label_files(files: Sequence[Entry], stems: Container[str], is_described: bool) -> tuple[str, ...]:
    """Those of a folder's text files that are YOLO's. Only a list of classes vouches for lines without fractions."""
    paired = [file for file in files if names.name_of(file.path)[:-4] in stems]
    is_named = bool(files) and "labels" in files[0].path.lower().replace(os.sep, "/").split("/")[-3:-1]
    line = LINE if is_described else FRACTIONS
    heads = probed(paired or (files if is_named else ()))
    is_all_background = bool(paired) and is_described and not any(head.strip() for head in heads)
    if not is_all_background and not any(map(line.search, heads)):
        return ()
    unpaired = sorted(set(files) - set(paired))
    heads = storage.map_files(storage.head, unpaired)
    orphans = [file for file, head in zip(unpaired, heads, strict=True) if line.match(head) or (is_named and not head)]
    return tuple(sorted(file.path for file in (*paired, *orphans)))


def _lists_images(file: Entry, stems: Container[str]) -> bool:
    first = next(iter(as_text(storage.head(file)).strip().splitlines()), "").strip()
    is_split = bool(names.split_in(names.name_of(file.path)))
    return first.lower().strip('"').endswith(names.IMAGE_SUFFIXES) or (is_split and (not first or first in stems))


def _home(folder: str, found: Mapping[str, Sequence[Entry]]) -> str:
    """The nearest folder of such files, or else the only one."""
    return nearest(folder, found) or (next(iter(found)) if len(found) == 1 else "")


def _descriptions(folder: str, found: Mapping[str, Sequence[Entry]]) -> tuple[str, ...]:
    """All from the folder upwards, the nearest first."""
    homes = [home for home in found if nearest(folder, [home])] or [_home(folder, found)]
    return _yaml_first(file.path for home in sorted(homes, reverse=True) for file in found.get(home, ()))


def _yaml_first(paths: Iterable[str]) -> tuple[str, ...]:
    """It is what trains."""
    return tuple(sorted(paths, key=lambda path: (not path.lower().endswith(YAML), "data" not in names.name_of(path))))
