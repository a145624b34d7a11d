"""Which folders of an image folder are splits, and which are classes."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tfdebug.sources import storage
from tfdebug.sources.names import folders_of, split_in, split_of_root
from tfdebug.sources.source import File

CONTAINERS = ("images", "imgs", "img", "jpegimages", "unknown", "unlabeled", "unlabelled")
"""Names of folders that hold pictures without naming their class."""
Folders = tuple[str, ...]


class Layout(NamedTuple):
    files: list[File]
    classes: tuple[str, ...]
    empty_classes: tuple[str, ...]


def label_images(files: Sequence[File], root: str) -> Layout:
    """Give each image its split and class. Class folders are numbered in sorted order, empty ones too, as in Keras."""
    parents = [os.path.dirname(file.path) for file in files]
    paths = {parent: tuple(folders_of(parent + "/.", root)) for parent in set(parents)}
    split_level, class_level = _levels(paths.values())
    class_folders = _class_folders(paths.values(), class_level)
    empty = _empty_siblings(class_folders, root)
    classes = sorted({folder[-1] for folder in [*class_folders, *empty]})
    numbers = {name: number for number, name in enumerate(classes)}

    def meaning(path: Folders) -> tuple[str, int]:
        name = path[split_level] if split_level is not None and split_level < len(path) else ""
        is_labelled = class_level is not None and path[: class_level + 1] in class_folders
        return split_in(name) or name or split_of_root(root), numbers[path[class_level or 0]] if is_labelled else -1

    meanings = {parent: meaning(path) for parent, path in paths.items()}
    labelled = [File(*file[:4], *meanings[parent]) for file, parent in zip(files, parents, strict=True)]
    return Layout(labelled, tuple(classes), tuple(os.path.join(root, *folder) for folder in empty))


def _levels(paths: Collection[Folders]) -> tuple[int | None, int | None]:
    split_level = class_level = None
    for level in range(max(map(len, paths))):
        reaching = [path for path in paths if len(path) > level]
        names = {path[level] for path in reaching}
        splits = set(filter(split_in, names))
        # One folder named "train" among others is a class, unless it holds folders of its own.
        holds_folders = any(len(path) > level + 1 for path in reaching if path[level] in splits)
        is_wrapper = len(names) == 1 and all(len(path) > level + 1 for path in reaching)
        if len(splits) * 2 + holds_folders > len(names):
            split_level = level if split_level is None else split_level
        elif class_level is None and not is_wrapper:
            class_level = level
    return split_level, class_level


def _class_folders(paths: Collection[Folders], level: int | None) -> set[Folders]:
    """A lone `val/images` or `test/test` is no class."""
    children: dict[Folders, set[str]] = {}
    for path in paths:
        if level is not None and len(path) > level:
            children.setdefault(path[:level], set()).add(path[level])
    return {
        (*parent, name)
        for parent, names in children.items()
        for name in names
        if len(names) > 1 or not (name.lower() in CONTAINERS or split_in(name))
    }


def _empty_siblings(class_folders: set[Folders], root: str) -> list[Folders]:
    if storage.is_remote(root):  # a bucket has no empty folders
        return []
    empty = []
    for parent in sorted({folder[:-1] for folder in class_folders}):
        for entry in list(os.scandir(os.path.join(root, *parent))):
            is_unused = (*parent, entry.name) not in class_folders and not entry.name.startswith(".")
            if is_unused and os.path.isdir(entry.path) and all(name.startswith(".") for name in os.listdir(entry.path)):
                empty.append((*parent, entry.name))
    return empty
