"""From what the user typed to the files of a dataset. Content decides what a file is; its name only breaks ties."""

import glob
import os
import re
from collections.abc import Sequence

from tfdebug.errors import TfdebugError
from tfdebug.sources import names, storage
from tfdebug.sources.array_groups import group_arrays
from tfdebug.sources.framing import HEADER, find_header, frame_length
from tfdebug.sources.headers import IMAGES, read_header
from tfdebug.sources.layout import label_images
from tfdebug.sources.source import File, Kind, Source
from tfdebug.sources.storage import Entry
from tfdebug.sources.streams import compression_of, open_stream
from tfdebug.text import counted

MANY_FILES = 200
SEARCHED_BYTES = 8 << 20
SIDECAR_SUFFIXES = (".txt", ".json", ".xml", ".csv", ".pbtxt", ".md", ".yaml", ".yml")


def discover(sources: Sequence[str]) -> Source:
    asked = tuple(storage.normalise(source) for source in sources)
    if not asked:
        raise TfdebugError("Name a file, folder, glob or URL to open.")
    expanded = [_expand(name) for name in asked]
    root = _common_root([root for root, _ in expanded])
    entries = sorted({entry.path: entry for _, found in expanded for entry in found}.values())
    few, named = len(entries) <= MANY_FILES, set(asked)
    verdicts = storage.map_files(lambda entry: _identify(entry, few, entry.path in named), entries)
    _adopt_siblings(entries, verdicts)

    by_kind: dict[Kind, list[File]] = {}
    for entry, (kind, compression) in zip(entries, verdicts, strict=True):
        if kind:
            by_kind.setdefault(kind, []).append(File(*entry, compression))
    if not by_kind:
        raise TfdebugError(_nothing_found(asked, entries))
    kind = max(by_kind, key=lambda kind: sum(file.size for file in by_kind[kind]))
    files = by_kind[kind]
    if refused := [file.path for other in by_kind.keys() - {kind} for file in by_kind[other] if file.path in named]:
        raise TfdebugError(f"{refused[0]} and {files[0].path} are different kinds of data. Open them one at a time.")
    skipped = tuple(entry.path for entry, (other, _) in zip(entries, verdicts, strict=True) if other != kind)
    if kind == "images":
        files, classes, empty = label_images(files, root)
        return Source(kind, asked, root, tuple(files), classes, skipped, empty_classes=empty)
    if kind == "arrays":
        files, notices = group_arrays(files, root)
        if not files:
            raise TfdebugError(f"{asked[0]} holds no array with a first axis to take as the examples.")
        return Source(kind, asked, root, tuple(files), skipped=skipped, notices=tuple(notices))
    files = [file._replace(split=names.split_of(file.path, root)) for file in files]
    missing = names.missing_shards([file.path for file in files])
    return Source(kind, asked, root, tuple(files), skipped=skipped, missing=tuple(missing))


def _expand(name: str) -> tuple[str, list[Entry]]:
    """The folder that a name stands for, and its files."""
    is_pattern = glob.has_magic(name.partition("?")[0] if name.startswith("http") else name)
    if not (is_pattern and storage.is_remote(name)):
        if entry := storage.stat(name):
            return os.path.dirname(name), [entry]
        if storage.exists(name):
            return name, list(storage.walk(name))
    folder = os.path.dirname(name)
    while glob.has_magic(folder) and not os.path.isdir(folder):  # brackets in a real folder's name are no pattern
        folder = os.path.dirname(folder)
    if sharded := re.fullmatch(r"(.*)@(\d+)([^/\\]*)", name):
        stem, count, suffix = sharded.groups()
        shard = re.compile(rf"{re.escape(stem)}-\d+-of-0*{int(count)}" + (re.escape(suffix) or r"(\D.*)?"))
        paths = list(filter(shard.fullmatch, storage.matches(f"{glob.escape(stem)}-*-of-*")))
    else:
        paths = storage.matches(glob.escape(folder) + name[len(folder) :]) if is_pattern else []
    if not paths:
        raise TfdebugError(f"No file matches {name}." if is_pattern or sharded else f"{name} does not exist.")
    files = zip(paths, map(storage.stat, paths), strict=True)
    return folder, [entry for path, file in files for entry in ([file] if file else storage.walk(path))]


def _common_root(folders: list[str]) -> str:
    separator = "/" if storage.is_remote(folders[0]) else os.sep
    return os.path.dirname(os.path.commonprefix([folder + separator for folder in folders]))


def _identify(entry: Entry, few: bool, named: bool) -> tuple[Kind | None, str]:
    """A file's kind and compression. Among many files, a telling suffix saves opening each one twice."""
    name = os.path.basename(entry.path).lower()
    is_image = name.endswith(names.IMAGE_SUFFIXES)
    if entry.size < 0 and (is_image or names.looks_like_shard(name)):
        raise TfdebugError(f"{entry.path} is a symbolic link that leads nowhere, or back to itself.")
    if entry.size < 0 or (not named and (name.startswith(".") or name in ("thumbs.db", "desktop.ini"))):
        return None, ""
    if not few and (is_image or name.endswith(SIDECAR_SUFFIXES)):
        return ("images" if is_image else None), ""
    head = storage.read(entry.path, 0, min(entry.size, 1024))
    if frame_length(head[:HEADER]) is not None:
        return "tfrecord", ""
    if read_header(head).format in IMAGES and not read_header(head).base64:
        return "images", ""
    if (
        head.startswith(b"\x93NUMPY")
        or name.endswith((".npy", ".npz"))
        or re.match(rb"(?s)PK\x03\x04.{26}[^\0]+\.npy", head)
    ):
        return "arrays", ""
    if _is_archive(entry, head):
        return None, ""
    is_shard, compression = names.looks_like_shard(name), compression_of(head)
    # A shard whose first frame is damaged still has later ones.
    searched = SEARCHED_BYTES if named or is_shard else 1 << 16 if few else HEADER
    for attempt in dict.fromkeys((compression, "")):
        stream = open_stream(File(*entry, attempt))
        start = stream.read(0, HEADER)
        if attempt and not start and not stream.fault:
            return "tfrecord", attempt
        if frame_length(start) is not None or find_header(stream.read(0, searched), 0, searched) is not None:
            return "tfrecord", attempt
    if is_image:
        return "images", ""
    if is_shard and head.startswith((b"version https://git-lfs", b"<!DOCTYPE", b"<html", b"<?xml")):
        what = (
            "a Git LFS pointer: run `git lfs pull`" if head.startswith(b"version") else "a web page: download it again"
        )
        raise TfdebugError(f"{entry.path} is not a TFRecord file but {what}.")
    return ("tfrecord", compression) if is_shard or (named and not entry.size) else (None, "")


def _is_archive(entry: Entry, head: bytes) -> bool:
    """The shards in a tar file have intact frames, and must not be counted a second time."""
    inside = open_stream(File(*entry, "GZIP")).read(0, 262) if compression_of(head) == "GZIP" else head
    return head.startswith(b"PK\x03\x04") or inside[257:262] == b"ustar"


def _adopt_siblings(entries: list[Entry], verdicts: list[tuple[Kind | None, str]]) -> None:
    """An empty or wrecked file that is named like the shards beside it is a shard too."""
    shards = {
        re.sub(r"\d+", "", entry.path) for entry, (kind, _) in zip(entries, verdicts, strict=True) if kind == "tfrecord"
    }
    for index, entry in enumerate(entries if shards else ()):
        if verdicts[index][0] is None and re.sub(r"\d+", "", entry.path) in shards:
            verdicts[index] = ("tfrecord", compression_of(storage.read(entry.path, 0, min(entry.size, 4))))


def _nothing_found(asked: tuple[str, ...], entries: list[Entry]) -> str:
    for entry in entries[:MANY_FILES]:
        if _is_archive(entry, storage.read(entry.path, 0, min(entry.size, 1024))):
            return f"{entry.path} is an archive. Unpack it, and open the folder."
    if len(entries) == 1 and entries[0].path in asked:
        head = storage.read(entries[0].path, 0, min(entries[0].size, 16))
        return f"{entries[0].path} is not a TFRecord file, an image or a NumPy array. It starts with {head!r}."
    return f"{', '.join(asked)} holds no TFRecords, images or NumPy arrays ({counted(len(entries), 'other file')})."
