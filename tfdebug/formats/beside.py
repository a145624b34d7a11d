"""Which of a folder's files are the dataset, and what lies beside them that matters or that a reader would trip on."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tfdebug import storage
from tfdebug.errors import TfdebugError
from tfdebug.formats import names
from tfdebug.formats.base import Format, Found
from tfdebug.formats.grouping import grouped
from tfdebug.formats.source import File, Source
from tfdebug.storage import Entry
from tfdebug.text import counted

LABEL_SUFFIXES = (
    ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".geojson", ".xml", ".txt", ".yaml", ".yml", ".names", ".pbtxt",
    ".xls", ".xlsx", ".lst", ".mat", ".pts", ".cls",
)  # fmt: skip
DATA_SUFFIXES = (
    ".zip", ".tar", ".tgz", ".gz", ".7z", ".rar", ".parquet", ".arrow", ".h5", ".hdf5", ".pkl", ".pickle", ".dcm",
    ".nii", ".exr", ".ppm", ".pgm", ".mp4", ".avi", ".mov", ".wav", ".flac", ".mp3",
)  # fmt: skip
DOCUMENT = re.compile(r"(?i)read.?me|licen[cs]e|copying|copyright|notice|citation|change(log|s)|notes|requirements")
MIXER = "mixer.json"
"""Earth Engine writes it beside patches, to say where on the map they lie."""
ROLES = "roles.json"
READER = "reader.py"
"""A conversion leaves these two beside its shards."""
UNSPLIT = "data"
CONVERTED_SHARD = re.compile(r"(\w+)-\d+-of-\d+\.tfrecord")
"""It begins with the name of its split, whatever that is, or else with `UNSPLIT`."""
DESCRIPTIONS = ("features.json", "dataset_info.json", "*.labels.txt", "*.pbtxt", ROLES)
DESCRIPTION = re.compile("|".join(map(fnmatch.translate, DESCRIPTIONS)))
"""Files that describe the shards beside them, and that are read with them."""
REPAIR_REPORT = "dropped.json"
"""A repair leaves it in the copy, which is no worse for that."""
SHARD = re.compile(r"(?P<before>.*?)(?P<index>\d+)-of-(?P<count>\d+)(?P<after>[^/\\]*)")
COMPANIONS = dict.fromkeys(("LICENSE", "metadata.json", "nested_features.json"), "dataset_info.json") | {READER: ROLES}
"""Files that belong among shards where the other is there too."""
PATTERNS_SHOWN = 8


def choose_format(found: Found, root: str, named: set[str]) -> Format:
    """The one whose files look most like a dataset. Size alone says little: embeddings outweigh their images."""
    if len(found) == 1:
        return next(iter(found))
    standings = {format: format.standing(found, root) for format in found}
    best = [format for format in found if standings[format] == max(standings.values())]
    for format, files in found.items():
        if format != best[0] and (refused := next((file.path for file in files if file.path in named), None)):
            chosen = found[best[0]][0].path
            raise TfdebugError(f"{refused} and {chosen} are different kinds of data. Open them one at a time.")
    if len(best) > 1:
        held = " and ".join(_describe(format, found, root) for format in best)
        ways = ", or ".join(_how_to_open(format, found, root) for format in best)
        raise TfdebugError(f"{root} holds {held}, and either could be the dataset. Open one at a time: {ways}")
    return best[0]


def _describe(format: Format, found: Found, root: str) -> str:
    return names.some_files([file.path for file in found[format]], format.noun, root)


def _how_to_open(format: Format, found: Found, root: str) -> str:
    """Sources that hold this kind alone: its folder if it has one to itself, else patterns."""
    paths = [file.path for file in found[format]]
    if len(paths) == 1:
        return f'"{paths[0]}"'
    start = os.path.commonprefix(paths)
    separator = names.separator(root)
    folder = start.rpartition(separator)[0] + separator
    if not any(file.path.startswith(folder) for other in found if other != format for file in found[other]):
        return f'"{folder[:-1]}"'
    patterns = set()
    for path in paths:
        *folders, name = path[len(folder) :].split(separator)
        # The suffix tells the kind. Shards that end in a number have none, and are told by their whole name.
        pattern = f"*{name[name.rindex('.') :]}" if re.search(r"\.[A-Za-z]+$", name) else re.sub(r"\d+", "*", name)
        patterns.add(folder + separator.join([*("*" for _ in folders), pattern]))
    shown = " ".join(f'"{pattern}"' for pattern in sorted(patterns)[:PATTERNS_SHOWN])
    more = len(patterns) - PATTERNS_SHOWN
    return f"{shown} and {counted(more, 'more pattern')}" if more > 0 else shown


def unread(format: Format, found: Found, unknown: list[Entry], root: str, readable: str) -> Iterator[tuple[str, str]]:
    """For `Source.left_out`. `unknown` are of no format, and `readable` lists the formats that there are."""
    for other, files in found.items():
        if other != format and not all(names.is_log(file.path) for file in files):
            way = _how_to_open(other, found, root)
            yield _describe(other, found, root), f"One kind of data is read at a time. To check this kind, open {way}"
    paths = [entry.path for entry in unknown if matters(format, entry.path)]
    if labels := [path for path in paths if path.lower().endswith(LABEL_SUFFIXES)]:
        why = "tfdebug does not read such files, so nothing here speaks for the labels or boxes in them."
        yield names.some_files(labels, "label file", root), why
    if data := [path for path in paths if path.lower().endswith(DATA_SUFFIXES)]:
        yield names.some_files(data, "other data file", root), f"tfdebug reads only {readable}."


def matters(format: Format, path: str) -> bool:
    """Whether a file of no format may say something of the records that tfdebug does not see."""
    name = names.name_of(path).lower()
    is_read = format.has_shards and DESCRIPTION.fullmatch(name)
    return not (
        name.startswith(".") or DOCUMENT.match(name) or name == REPAIR_REPORT or name.endswith(MIXER) or is_read
    )


def with_descriptions(source: Source) -> Source:
    """They are among the skipped files, or beside shards that were named one by one."""
    paths = set(source.skipped)
    left_out = source.left_out
    if source.names != (source.root,):
        folder = os.path.dirname(source.files[0].path)
        siblings, is_listed = storage.siblings(folder, DESCRIPTIONS)
        paths.update(siblings)
        if not is_listed and not any(DESCRIPTION.fullmatch(names.name_of(name)) for name in source.names):
            why = f"{folder} could not be listed, so any label map in it went unseen. Name one to have it read."
            left_out += (("files that may describe the shards", why),)
    folders = {os.path.dirname(file.path) for file in source.files} | {source.root}
    wanted = [path for path in paths if DESCRIPTION.fullmatch(name := names.name_of(path)) and not name.startswith(".")]
    wanted.sort(key=lambda path: (os.path.dirname(path) not in folders, "label" not in path, path))
    converted = {os.path.dirname(path) for path in wanted if names.name_of(path) == ROLES}
    files = tuple(_with_own_split(file) if os.path.dirname(file.path) in converted else file for file in source.files)
    return replace(source, files=files, descriptions=tuple(wanted), left_out=left_out)


def _with_own_split(file: File) -> File:
    shard = CONVERTED_SHARD.fullmatch(names.name_of(file.path))
    return file._replace(split=shard[1]) if shard and shard[1] != UNSPLIT else file


def among_shards(shards: Sequence[File], skipped: Sequence[Entry]) -> Iterator[File]:
    """The other files that `folder/*` takes in. TensorFlow's `*` matches hidden files too."""
    folders = {os.path.dirname(file.path) for file in shards if not names.is_log(file.path)}
    paths = {entry.path for entry in skipped}
    for entry in skipped:
        folder, name = os.path.split(entry.path)
        is_companion = name in COMPANIONS and entry.path.removesuffix(name) + COMPANIONS[name] in paths
        is_expected = is_companion or name == REPAIR_REPORT or name.endswith(MIXER) or DESCRIPTION.fullmatch(name)
        # An empty file, such as _SUCCESS, reads as an empty shard.
        if folder in folders and entry.size > 0 and not is_expected:
            yield File(*entry)


def missing_shards(paths: Sequence[str]) -> list[str]:
    """Shards that `-00002-of-00008` names promise and that do not exist. Those merely left unopened are not missing."""
    shards = list(filter(None, map(SHARD.fullmatch, paths)))
    sets = grouped((shard.group("before", "count", "after"), shard["index"]) for shard in shards)
    # A writer may put each shard in its own folder, or its record count in its name.
    loosely = grouped(((names.without_digits(m["before"] + m["after"]), m["count"]), int(m["index"])) for m in shards)
    missing = []
    for (before, count, after), indices in sets.items():
        present = set(map(int, indices))
        width = min(map(len, indices))
        alike = loosely[names.without_digits(before + after), count]
        if len(present) >= int(count) or len(alike) == len(set(alike)) == int(count) or int(count) > 100_000:
            continue
        folder, start = os.path.split(before)
        siblings, _ = storage.siblings(folder, [f"{glob.escape(start)}*-of-{count}{glob.escape(after)}"])
        present |= {int(m["index"]) for m in filter(None, map(SHARD.fullmatch, siblings)) if m["before"] == before}
        first = 1 if int(count) in present and 0 not in present else 0
        absent = sorted(set(range(first, first + int(count))) - present)
        missing += storage.absent([f"{before}{index:0{width}}-of-{count}{after}" for index in absent])
    return missing
