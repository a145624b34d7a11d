"""Which folders of an image folder are splits, which are classes, and which hold masks."""

import os
from collections.abc import Collection, Iterable

from tfdebug.formats.grouping import grouped
from tfdebug.formats.names import any_word, folders_of, is_hidden, separator, split_in, split_of_root, words_of

CONTAINERS = ("images", "imgs", "img", "jpegimages", "unknown", "unlabeled", "unlabelled")
"""Names of folders that hold images without naming their class."""
IMAGES = any_word("(jpeg)?images?|imgs?|leftimg|rgb|photos|frames|inputs?|originals?|raw|data|pics|pictures|scans|x")
MASKS = any_word(
    "masks?|labels?|(train|val|test)?annot(ations?)?|ann|segs?|segmentation[a-z]*|gt(fine|coarse)?|ground.?truths?"
    "|trimaps?|targets?|lbls?|labeled|manual|mattes?|semantic[a-z]*|ground_?truths?|gts|msks?|outlines?|contours?"
    "|instances?"
)
Folders = tuple[str, ...]


class FolderLayout:
    """Class folders are numbered in sorted order, those without an image too, as in Keras."""

    def __init__(self, root: str, with_images: Iterable[str], all_folders: Iterable[str]) -> None:
        self.root = root
        paths = {self._path(folder) for folder in with_images}
        self._masks = mask_folders(paths)
        paths = {path for path in paths if not _is_below(path, self._masks)}
        known = {folder: self._path(folder) for folder in all_folders}
        self._split_level, self._class_level = _levels(paths, set(known.values()))
        filled = _class_folders(paths, self._class_level)
        self._parents = {path[:-1] for path in filled}
        self._classes = filled | {path for path in known.values() if path and path[:-1] in self._parents}
        self._loose = {path for path in paths if self._class_of(path) is None and path not in self._parents}
        self.classes = tuple(sorted({path[-1] for path in self._classes}))
        self._numbers = {name: number for number, name in enumerate(self.classes)}
        self.class_folders = tuple(map(self._folder, sorted(self._classes)))
        self.empty_classes = tuple(map(self._folder, sorted(self._classes - filled)))

    def meaning(self, folder: str) -> tuple[str, int]:
        """The split and the label of the images in a folder."""
        path = self._path(folder)
        level = self._split_level
        name = path[level] if level is not None and level < len(path) else ""
        split = "" if is_hidden(name) else split_in(name) or name
        return split or split_of_root(self.root), self._numbers.get(self._class_of(path) or "", -1)

    def holds_masks(self, folder: str) -> bool:
        return _is_below(self._path(folder), self._masks)

    def is_beside_classes(self, folder: str) -> bool:
        """Whether a folder's own files lie next to the class folders, where Keras does not look."""
        return self._path(folder) in self._parents

    def is_walked(self, folder: str) -> bool:
        """Whether Keras enters a folder: all below a class, or, given `labels=None`, below unlabelled images."""
        path = self._path(folder)
        if self._class_of(path) is not None:
            return True
        return _is_below(path, self._loose) and not any(parent[: len(path)] == path for parent in self._parents)

    def is_below_class(self, folder: str) -> bool:
        return self._class_of(self._path(folder)[:-1]) is not None

    def _class_of(self, path: Folders) -> str | None:
        level = self._class_level
        return path[level] if level is not None and path[: level + 1] in self._classes else None

    def _path(self, folder: str) -> Folders:
        return tuple(folders_of(folder + "/.", self.root))

    def _folder(self, path: Folders) -> str:
        return separator(self.root).join([self.root.rstrip(os.sep), *path])


def _is_below(path: Folders, folders: Collection[Folders]) -> bool:
    return any(path[:length] in folders for length in range(len(path) + 1))


def _children(paths: Iterable[Folders]) -> dict[Folders, set[str]]:
    children = grouped((path[:level], name) for path in paths for level, name in enumerate(path))
    return {parent: set(names) for parent, names in children.items()}


def mask_folders(paths: Collection[Folders]) -> set[Folders]:
    """`masks` beside `images`, or `train_masks` beside `train`. But `mask` beside `no_mask` or `cat` is a class."""
    found: set[Folders] = set()
    for parent, names in _children(paths).items():
        masks = {name for name in names if MASKS.search(words_of(name))}
        others = names - masks
        if others and all(IMAGES.search(words_of(name)) or split_in(name) for name in others):
            found |= {(*parent, name) for name in masks}
    return found


def _levels(paths: Collection[Folders], folders: Collection[Folders]) -> tuple[int | None, int | None]:
    split_level = class_level = None
    for level in range(max(map(len, paths))):
        reaching = [path for path in paths if len(path) > level]
        names = {path[level] for path in reaching}
        splits = set(filter(split_in, names))
        # One folder named "train" among others is a class, unless it holds folders of its own.
        holds_folders = any(len(path) > level + 1 for path in reaching if path[level] in splits)
        if not holds_folders and splits != names and len(set(map(split_in, splits))) == 1:
            splits = set()  # "bullet train" and "freight train" beside "bus"
        if len(splits) * 2 > len(names) or (holds_folders and len(splits) * 2 == len(names)):
            split_level = level if split_level is None else split_level
        elif class_level is None and not _is_wrapper(reaching, folders, level):
            class_level = level
    return split_level, class_level


def _is_wrapper(reaching: Collection[Folders], folders: Collection[Folders], level: int) -> bool:
    """A lone folder around the classes, as an archive leaves. It may hold a cover image beside them."""
    if len({path[level] for path in reaching}) > 1:
        return False
    below = {path[level + 1 :] for path in reaching}
    beside = {path[level] for path in folders if len(path) > level and not is_hidden(path[level])}
    if () in below:
        return len(beside) <= 1 and len({path[0] for path in below if path}) > 1
    # With one folder of images in all, the folders beside this one may be classes that are empty.
    return len(beside) <= 1 or len(below) > 1 or any(_is_container(name) for path in reaching for name in path[level:])


def _class_folders(paths: Collection[Folders], level: int | None) -> set[Folders]:
    """A lone `val/images` or `test/test` is no class, unless another split has a class of that name."""
    children = {parent: names for parent, names in _children(paths).items() if len(parent) == level}
    classes = {name for names in children.values() for name in names if len(names) > 1 or not _is_container(name)}
    return {(*parent, name) for parent, names in children.items() for name in names & classes}


def _is_container(name: str) -> bool:
    return name.lower() in CONTAINERS or bool(split_in(name))
