"""What file and folder names say: splits, classes and sharding."""

import glob
import os
import re
from collections.abc import Sequence
from urllib.parse import unquote

from tfdebug.sources import storage
from tfdebug.sources.source import File

SPLIT = re.compile(r"(?<![a-z])(train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?|eval(?:uation)?|dev|holdout)(?![a-z])")
SHARD = re.compile(r"(?P<before>.*?)(?P<index>\d+)-of-(?P<count>\d+)(?P<after>[^/\\]*)")
IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".webp", ".jxl", ".tif", ".tiff", ".heic", ".avif",
)  # fmt: skip


def split_in(name: str) -> str:
    """
    >>> split_in("Split-eval"), split_in("coco_train2017.record"), split_in("contest.tfrecord")
    ('eval', 'train', '')
    """
    found = SPLIT.findall(name.lower())
    return str(found[-1]) if found else ""


def folders_of(path: str, root: str) -> list[str]:
    path, root = (unquote(path), unquote(root)) if path.startswith("http") else (path, root)
    return re.split(r"[/\\]" if os.sep != "/" else "/", path[len(root) :].lstrip("/" + os.sep))[:-1]


def split_of(path: str, root: str) -> str:
    """From the file's name, else from the nearest folder. Above the root, names say nothing about the data."""
    names = [os.path.basename(path), *reversed(folders_of(path, root))]
    return next(filter(None, map(split_in, names)), _split_of_root(root))


def _split_of_root(root: str) -> str:
    name = os.path.basename(root).lower()
    return name if SPLIT.fullmatch(name) else ""


def label_images(files: Sequence[File], root: str) -> tuple[list[File], tuple[str, ...]]:
    """Give each image its split and class. Classes are numbered in sorted order, as Keras does."""
    parents = [os.path.dirname(file.path) for file in files]
    paths = {parent: folders_of(parent + "/.", root) for parent in set(parents)}
    split_level = class_level = None
    for level in range(max(map(len, paths.values()))):
        names = {path[level] for path in paths.values() if len(path) > level}
        is_wrapper = len(names) == 1 and all(len(path) > level + 1 for path in paths.values())
        # One folder named "train" among twenty is a class.
        if sum(bool(split_in(name)) for name in names) * 2 > len(names):
            split_level = level if split_level is None else split_level
        elif class_level is None and not is_wrapper:
            class_level = level

    def name_at(parent: str, level: int | None) -> str:
        return paths[parent][level] if level is not None and level < len(paths[parent]) else ""

    classes = sorted({name_at(parent, class_level) for parent in paths} - {""})
    numbers = {name: number for number, name in enumerate(classes)}
    meaning = {
        parent: (
            split_in(name := name_at(parent, split_level)) or name or _split_of_root(root),
            numbers.get(name_at(parent, class_level), -1),
        )
        for parent in paths
    }
    labelled = [File(*file[:4], *meaning[parent]) for file, parent in zip(files, parents, strict=True)]
    return labelled, tuple(classes)


def looks_like_shard(path: str) -> bool:
    name = os.path.basename(path).lower()
    is_index = name.endswith((".json", ".idx", ".index", ".tfindex", ".txt", ".pbtxt", ".md5", ".crc", ".csv"))
    return not is_index and bool(re.search(r"\.(tfrec(ords?)?|tfr|records?)(\W|$)|\d-of-\d+(\.gz)?$", name))


def missing_shards(paths: Sequence[str]) -> list[str]:
    """Shards that `-00002-of-00008` names promise and that do not exist. Those merely left unopened are not missing."""
    sets: dict[tuple[str, str, str], list[str]] = {}
    for match in filter(None, map(SHARD.fullmatch, paths)):
        sets.setdefault((match["before"], match["count"], match["after"]), []).append(match["index"])
    missing = []
    for (before, count, after), indices in sets.items():
        present, width = set(map(int, indices)), min(map(len, indices))
        if len(present) >= int(count) or int(count) > 100_000:
            continue
        siblings = storage.matches(f"{glob.escape(before)}*-of-{count}{glob.escape(after)}")
        present |= {int(m["index"]) for m in filter(None, map(SHARD.fullmatch, siblings)) if m["before"] == before}
        first = 1 if int(count) in present and 0 not in present else 0
        absent = sorted(set(range(first, first + int(count))) - present)
        missing += [f"{before}{index:0{width}}-of-{count}{after}" for index in absent]
    return missing
