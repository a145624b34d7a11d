"""What VOC and YOLO share: a folder with a label file for each image, and text files that list each split's images."""

import glob
import itertools
import json
import os
import posixpath
import re
from abc import abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from tfdebug import storage
from tfdebug.formats.base import Target
from tfdebug.formats.grouping import grouped
from tfdebug.labels.joining.matching import name_from
from tfdebug.labels.layout import Annotations, Code, LabelSet, Problem
from tfdebug.labels.objects import entries
from tfdebug.labels.objects.entries import as_text, read_file
from tfdebug.results import Array
from tfdebug.runtime.code import literal
from tfdebug.storage import Entry

PROBED = 20
"""Files whose first bytes tell what a folder holds."""


def place_of(path: str) -> list[str]:
    """The folders of a path, but for those that only tell images from their labels."""
    folders = re.split(r"[/\\]", path)[:-1]
    return [name for name in folders if name.lower() not in ("", ".", "images", "jpegimages", "labels", "annotations")]


def listed_image(line: str, place: list[str]) -> str:
    """The stem of the image on a line of a split's list; empty if it lies elsewhere than at `place`."""
    path = line.strip().strip('"')
    folders = place_of(path)
    if path.startswith("#") or (place and folders[-len(place) :] != place):
        return ""
    return re.sub(r"(?i)^.*[/\\]|\.(jpe?g|png|bmp|gif|webp|tiff?|xml)$", "", path)


def ending(files: list[str], suffix: str, *but: str) -> list[str]:
    return [file for file in files if file.lower().endswith(suffix) and file.split("/")[-1] not in but]


def folder_entries(
    files: Iterable[str],
    read: Callable[[str], bytes],
    parse: Callable[[bytes, Callable[[str], None]], dict[str, Any]],
    complain: Callable[[str, str], None],
    lists: Iterable[tuple[str, str]] = (),
    place: Iterable[str] = (),
) -> Iterator[tuple[str, dict[str, Any]]]:
    """An entry for each label file, with the first split that lists it. Then one for each other line of the lists."""
    splits: dict[str, list[str]] = {}
    for split, file in lists:
        for line in as_text(read(file)).splitlines():
            if stem := listed_image(line, list(place)):
                own = splits.setdefault(stem, [])
                if split != "trainval":
                    own.append(split)
                elif not any(name.startswith("val") for name in own):
                    own.append("train")
    for file in files:
        stem = re.split(r"[/\\]", file)[-1][:-4]
        split = splits[stem].pop(0) if splits.get(stem) else ""
        yield stem, parse(read(file), partial(complain, file)) | {"split": split}
    for stem, own in splits.items():
        for split in own:
            yield stem, {"split": split}


@dataclass(frozen=True)
class LabelFolder(LabelSet):
    suffix: ClassVar[str]

    labels: tuple[str, ...] = ()
    """The file of each image."""
    others: tuple[str, ...] = ()
    """The names of files with the same suffix that lie among them."""
    splits: tuple[tuple[str, str], ...] = ()
    """The name of a split, and a file that lists its images."""
    lists: tuple[str, ...] = ()
    """Every file that lists images."""
    place: tuple[str, ...] = ()
    """The folders that tell its images from those of other sets in the same lists."""

    @property
    @abstractmethod
    def roles(self) -> Mapping[str, str]:
        """As `Column.role`, by feature."""

    @abstractmethod
    def parse(self, data: bytes, complain: Callable[[str], None]) -> dict[str, Any]:
        """The features in one label file."""

    def _read(self, classes: Mapping[int, str] | None, problems: list[Problem]) -> Annotations:
        paths = [(path,) for path in (*self.labels, *(path for _, path in self.splits))]
        contents = dict(storage.map_files(lambda file: (file[0], read_file(file[0])), paths))
        complain = entries.noting(problems)
        found = folder_entries(self.labels, contents.__getitem__, self.parse, complain, self.splits, self.place)
        annotations = entries.gathered(found, self.roles, classes, problems)
        return replace(annotations, only_listed=range(len(self.labels), len(annotations.images)))

    def write(self, keep: Array, target: Target) -> None:
        is_kept = dict(zip(self.read().images, keep.tolist(), strict=True))
        for path in itertools.compress(self.labels, keep):
            storage.write_new(target(path), [read_file(path)])
        for path in sorted(set(self.files) - set(self.labels)):
            copy = target(path)
            data = copy.read_bytes() if copy.exists() else read_file(path)  # another set may have left out its own
            text = data.decode(encoding := json.detect_encoding(data), "surrogateescape")
            if path in self.lists:
                text = "".join(line for line in text.splitlines(keepends=True) if self._stays(line, is_kept))
            # A path from the top would lead the copy's readers back to the original.
            text = re.sub(re.escape(os.path.dirname(path)) + r"""(?=[/\\\s"']|$)""", ".", text)
            copy.write_bytes(text.encode(encoding, "surrogateescape"))

    def _stays(self, line: str, is_kept: Mapping[str, bool]) -> bool:
        """In some of VOC's lists, numbers follow the image."""
        stem = listed_image(line, list(self.place))
        while stem not in is_kept and (shorter := re.fullmatch(r"(.*\S)\s+-?\d+", stem)):
            stem = shorter[1]
        return is_kept.get(stem, True)

    def _code(self, root: str, parse: str, *functions: Callable[..., Any], imports: tuple[str, ...] = ()) -> Code:
        """`parse` is the expression for the function that does as `self.parse`."""
        pattern = literal(posixpath.join(glob.escape(name_from(root, self.path)), "*"))
        files = f"ending(find_files({pattern}), {', '.join(map(literal, (self.suffix, *self.others)))})"
        arguments = [files, "read_bytes", parse, "warn"]
        if self.splits:
            lists = [(split, name_from(root, path)) for split, path in self.splits]
            arguments += [repr(lists), repr(list(self.place))]
        helpers = (as_text, place_of, listed_image, ending, folder_entries)
        return entries.as_code(f"folder_entries({', '.join(arguments)})", *helpers, *functions, imports=imports)


def probed(files: Sequence[Entry]) -> list[bytes]:
    """The first bytes of some files that have any, spread over the folder."""
    filled = [file for file in files if file.size > 0]
    return [head.replace(b"\0", b"") for head in storage.map_files(storage.head, filled[:: len(filled) // PROBED + 1])]


def nearest(folder: str, candidates: Container[str]) -> str:
    """The folder itself or the closest above it that is a candidate; empty if there is none."""
    while folder not in candidates:
        if (parent := os.path.dirname(folder)) == folder:
            return ""
        folder = parent
    return folder


def own_places(homes: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """For label folders and the folder of their lists: what tells each from the others that have the same lists."""
    places: dict[str, tuple[str, ...]] = {}
    for folders in grouped((home, folder) for folder, home in homes.items()).values():
        paths = [place_of(f"{folder}/") for folder in folders]
        shared = len(os.path.commonprefix(paths))
        places |= {folder: tuple(path[shared:]) for folder, path in zip(folders, paths, strict=True)}
    return places


def ranked(splits: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Training first and testing last. `trainval` is no split of its own, but the training one where none is listed.

    >>> ranked([("test", "a"), ("trainval", "b"), ("val", "c")]), ranked([("trainval", "a"), ("train", "b")])
    ((('val', 'c'), ('test', 'a'), ('trainval', 'b')), (('train', 'b'),))
    """
    has_train = any(split in ("train", "training") for split, _ in splits)
    own = [(split, path) for split, path in splits if split != "trainval" or not has_train]
    return tuple(sorted(own, key=lambda each: (each[0] == "trainval", each[0].startswith("test"), each[0])))
