"""Masks with a file for each image: in a parallel folder, or beside the images with a word such as `_mask`."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from tfdebug import storage
from tfdebug.formats import names
from tfdebug.formats.base import Target
from tfdebug.formats.folder.layout import mask_folders
from tfdebug.labels.joining.matching import ImageIndex, UnmatchedError, name_from
from tfdebug.labels.layout import MASK, Annotations, Beside, Code, Column, LabelSet
from tfdebug.labels.masks.classes import (
    CLASS_FILE,
    INSTANCES,
    PALETTE,
    Class,
    Look,
    classes_for,
    look_at,
    parse_classes,
)
from tfdebug.labels.masks.pairing import Candidates, Renaming, Stems, candidates
from tfdebug.results import Array
from tfdebug.runtime.code import literal
from tfdebug.storage import Entry

TARGET = "target"
"""The feature for files that pair with the images and are photos themselves, as in denoising."""
PANOPTIC = f"{MASK}/panoptic"
GLANCE = 1000
RUN = 4
"""So many runs of so many names show whether a folder may have masks."""
LOOKED_AT = 5
FLAT = 0.85
PHOTO = 0.5
"""The `flatness` above which an image looks like a mask, and that below which it cannot be one."""
ANY_TARGET = re.compile(r"(targets?|gts?|truths?|labels?)/$", re.IGNORECASE)
BEST = re.compile(r"class|label.?ids|semantic|1st|^masks?$", re.IGNORECASE)
LESSER = re.compile(r"inst|object|colou?r|vis|overlay|edge|bound", re.IGNORECASE)
M = TypeVar("M", bound="MaskFolder")
FUNCTION = '''\
def read_masks(feature, folder, suffixes, start="", end="", image_start="", image_end="", twins=False):
    """Each mask's path, under the name of its image. With `twins`, only the suffix tells the two apart."""
    names = find_files(glob.escape(folder) + "**/*")
    photos = {os.path.splitext(name)[0] for name in names if not name.endswith(".png")}
    for name in names:
        if twins and os.path.splitext(name)[0] not in photos:
            continue
        below, slash, file = name[len(folder) :].rpartition("/")
        stem, suffix = os.path.splitext(file)
        if suffix in suffixes and stem.startswith(start) and stem.endswith(end):
            shared = stem.removeprefix(start).removesuffix(end)
            yield below + slash + image_start + shared + image_end, {feature: name}'''


@dataclass(frozen=True)
class MaskFolder(LabelSet):
    holds_images = True

    folder: str
    """From the root, with a last slash."""
    renaming: Renaming
    are_twins: bool
    """Each lies beside its image, and has the same stem."""
    masks: Sequence[Entry] = field(repr=False)
    images: Sequence[str] = field(repr=False)
    feature: str
    classes: Mapping[int, Class] = field(repr=False)

    @classmethod
    def find(cls, beside: Beside) -> list[Self]:
        chosen = [name_from(beside.root, path) + "/" for path in beside.chosen]
        starts = range(0, len(beside.images), max(len(beside.images) // GLANCE, RUN))
        some = [name_from(beside.root, path) for start in starts for path in beside.images[start : start + RUN]]
        if not chosen and not candidates(some, chosen):
            return []
        entries = {name_from(beside.root, file.path): Entry(*file[:3]) for file in beside.image_files}
        groups = candidates(list(entries), chosen)
        possible = {name for group in groups for name in group.names}
        stems = Stems([name for name in entries if name not in possible])
        folders = {tuple(name.split("/")[:-1]) for name in entries}
        certain = {"/".join(path) + "/" for path in mask_folders(folders)} | set(chosen)
        found = [own for group in groups for own in cls._of(group, beside, entries, stems, certain)]
        return _with_features(found, beside) if len(found) > 1 else found

    @classmethod
    def _of(
        cls, group: Candidates, beside: Beside, entries: Mapping[str, Entry], stems: Stems, certain: set[str]
    ) -> Iterator[Self]:
        is_certain = group.has_own_folder and group.folder.startswith(tuple(certain))
        for renaming, own in stems.kinds(group.names).items():
            paired = [(name, image) for name in own if (image := stems.image_of(name, renaming))]
            tried = paired[:: len(paired) // LOOKED_AT + 1]
            looks = [look_at(entries[name]) for name, _ in tried]
            flatness = max(look.flatness for look in looks)
            is_plain = renaming == Renaming()
            if not is_certain:  # a class may be called `mask`, and its files be numbered as the others are
                images_are_flat_too = is_plain and all(look_at(entries[image]).flatness >= FLAT for _, image in tried)
                if images_are_flat_too or flatness < FLAT or 2 * len(paired) < len(own):
                    continue
            path = _top(entries[own[0]].path, own[0], group.folder)
            class_file, classes = _classes(beside, path, looks)
            feature = _feature(own[0], group.folder, flatness)
            are_twins = is_plain and not group.has_own_folder
            masks = [entries[name] for name in own]
            images = [renaming.image_of(name[len(group.folder) :]) or "" for name in own]
            files = (*(mask.path for mask in masks), *class_file)
            yield cls(path, files, group.folder, renaming, are_twins, masks, images, feature, classes)

    @property
    def classes_from(self) -> str:
        return next(iter(self.files[len(self.masks) :]), PALETTE)

    def read(self) -> Annotations:
        values = np.fromiter(self.masks, object, len(self.masks))
        classes = {value: own.name for value, own in self.classes.items()}
        if self.feature == TARGET:
            return Annotations(self.images, {TARGET: Column(values, role="image", are_files=True)})
        return Annotations(self.images, {self.feature: Column(values, role="mask", classes=classes, are_files=True)})

    def write(self, keep: Array, target: Target) -> None:
        kept = [mask for mask, is_kept in zip(self.masks, keep.tolist(), strict=True) if is_kept]
        for entry in [*kept, *filter(None, map(storage.stat, self.files[len(self.masks) :]))]:
            if not target(entry.path).exists():
                storage.write_new(target(entry.path), [storage.read(entry.path, 0, entry.size)])

    def code(self, root: str) -> Code:
        suffixes = ", ".join(map(literal, sorted({os.path.splitext(mask.path)[1] for mask in self.masks})))
        affixes = "".join(f", {name}={literal(text)}" for name, text in self.renaming._asdict().items() if text)
        affixes += ", twins=True" if self.are_twins else ""
        call = f"read_masks({literal(self.feature)}, {literal(self.folder)}, [{suffixes}]{affixes})"
        return Code(("import glob", "import os"), FUNCTION, call)


def _feature(example: str, folder: str, flatness: float) -> str:
    if "panoptic" in example.lower():
        return PANOPTIC
    return TARGET if 0 < flatness < PHOTO and ANY_TARGET.search(folder) else MASK


def _top(path: str, name: str, folder: str) -> str:
    """The path of `folder`, from that of a file below it."""
    for _ in name[len(folder) :].split("/"):
        path = os.path.dirname(path)
    return path


def _classes(beside: Beside, path: str, looks: Sequence[Look]) -> tuple[list[str], dict[int, Class]]:
    """From the nearest file of classes, whose copies are returned too, or else from the masks' palette."""
    lists = [entry for entry in beside.others if CLASS_FILE.fullmatch(names.name_of(entry.path))]
    lists = [entry for entry in lists if 0 < entry.size < 1 << 20]
    lists.sort(key=lambda entry: -os.path.commonprefix([entry.path, path + "/"]).count("/"))
    texts = {entry.path: storage.read(entry.path, 0, entry.size).decode("utf-8-sig", "replace") for entry in lists[:8]}
    listed = next(filter(None, map(parse_classes, texts.values())), [])
    copies = [path for path, text in texts.items() if listed and parse_classes(text) == listed]
    return copies, classes_for(listed, looks)


def _with_features(found: list[M], beside: Beside) -> list[M]:
    """Of several masks of one image, the one of classes is `mask`, and each other is named for its folder or ending."""
    sharing = Counter(own.folder for own in found)

    def kind(own: MaskFolder) -> str:
        if sharing[own.folder] > 1:
            return (own.renaming.start + own.renaming.end).strip("-_. ")
        return names.without_split(os.path.basename(own.path))

    def rank(own: MaskFolder) -> tuple[bool, bool, int]:
        return bool(LESSER.search(kind(own))), not BEST.search(kind(own)), -len(own.masks)

    masks = {path for own in found for path in own.files}
    index = ImageIndex(beside.root, [path for path in beside.images if path not in masks])
    is_taken = {feature: np.zeros(len(index.names), bool) for feature in (MASK, PANOPTIC, TARGET)}
    named = []
    for own in sorted(found, key=rank):
        try:
            images = index.match(own.images, own.path).images
        except UnmatchedError:
            images = np.zeros(0, np.int64)
        if 2 * is_taken[own.feature][images].sum() > len(images):
            own = replace(own, feature=f"{MASK}/{kind(own)}")
            if INSTANCES.search(own.feature):
                own = replace(own, classes={value: c._replace(name=str(c.number)) for value, c in own.classes.items()})
        else:
            is_taken[own.feature][images] = True
        named.append(own)
    return named
