"""What file and folder names say: splits and sharding."""

import glob
import os
import re
from collections.abc import Sequence
from urllib.parse import unquote

from tfdebug.sources import storage

SPLIT_WORDS = "trainval|training|train|validation|valid|val|testing|test|evaluation|eval|dev|holdout"
SPLIT = re.compile(rf"(?<![a-z])({SPLIT_WORDS})(?:set|data)?(?![a-z])", re.IGNORECASE)
SHARD = re.compile(r"(?P<before>.*?)(?P<index>\d+)-of-(?P<count>\d+)(?P<after>[^/\\]*)")
IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".webp", ".jxl", ".tif", ".tiff", ".heic", ".avif",
)  # fmt: skip


def split_in(name: str) -> str:
    """
    >>> [split_in(name) for name in ("Split-eval", "coco_train2017.record", "trainX", "testset", "contest")]
    ['eval', 'train', 'train', 'test', '']
    """
    found = SPLIT.findall(_words(name))
    return str(found[-1]).lower() if found else ""


def without_split(name: str) -> str:
    """
    >>> without_split("x_train"), without_split("testY"), without_split("kmnist-train-imgs")
    ('x', 'Y', 'kmnist-imgs')
    """
    return re.sub(r"([_\-. ])[_\-. ]+", r"\1", SPLIT.sub("", _words(name))).strip("_-. ") if split_in(name) else name


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)


def folders_of(path: str, root: str) -> list[str]:
    path, root = (unquote(path), unquote(root)) if path.startswith("http") else (path, root)
    return re.split(r"[/\\]" if os.sep != "/" else "/", path[len(root) :].lstrip("/" + os.sep))[:-1]


def split_of(path: str, root: str) -> str:
    """From the file's name, else from the nearest folder. Above the root, names say nothing about the data."""
    names = [os.path.basename(path), *reversed(folders_of(path, root))]
    return next(filter(None, map(split_in, names)), split_of_root(root))


def split_of_root(root: str) -> str:
    name = os.path.basename(root)
    return split_in(name) if SPLIT.fullmatch(name) else ""


def looks_like_shard(path: str) -> bool:
    """
    >>> [looks_like_shard(n) for n in ("a.tfrec", "a.record-0-of-2.gz", "a.tfrecord.dvc", "ckpt.data-0-of-1")]
    [True, True, False, False]
    """
    ending = r"(\.(tfrec(ords?)?|tfr|records?)([-_.]?\d+)?|(?<!\.data)-\d+-of-\d+)(\.(gz|gzip|zlib|zz|z))?$"
    return bool(re.search(ending, os.path.basename(path).lower()))


def missing_shards(paths: Sequence[str]) -> list[str]:
    """Shards that `-00002-of-00008` names promise and that do not exist. Those merely left unopened are not missing."""
    sets: dict[tuple[str, str, str], list[str]] = {}
    for match in filter(None, map(SHARD.fullmatch, paths)):
        sets.setdefault((match["before"], match["count"], match["after"]), []).append(match["index"])
    # A writer may put each shard in its own folder, or its record count in its name.
    loosely: dict[tuple[str, str], list[int]] = {}
    for (before, count, after), indices in sets.items():
        loosely.setdefault((re.sub(r"\d+", "", before + after), count), []).extend(map(int, indices))
    missing = []
    for (before, count, after), indices in sets.items():
        present, width = set(map(int, indices)), min(map(len, indices))
        alike = loosely[re.sub(r"\d+", "", before + after), count]
        if len(present) >= int(count) or len(alike) == len(set(alike)) == int(count) or int(count) > 100_000:
            continue
        siblings = storage.matches(f"{glob.escape(before)}*-of-{count}{glob.escape(after)}")
        present |= {int(m["index"]) for m in filter(None, map(SHARD.fullmatch, siblings)) if m["before"] == before}
        first = 1 if int(count) in present and 0 not in present else 0
        absent = sorted(set(range(first, first + int(count))) - present)
        missing += [f"{before}{index:0{width}}-of-{count}{after}" for index in absent]
    return missing
