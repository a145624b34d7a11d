"""Code that finds a source's files below `ROOT`: short however many they are, and taking in no others."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tfdebug import storage
from tfdebug.formats.base import Order
from tfdebug.formats.code import secret_code
from tfdebug.formats.code.splits import NO_SPLIT, Splits, split_name
from tfdebug.formats.grouping import grouped
from tfdebug.formats.source import File, Source
from tfdebug.runtime.code import indent, literal

LISTED_FILES = 4
FEW_PATTERNS = 20
MOST_LISTED = 1000
LINE = 100
IN_PARALLEL = "num_parallel_calls=tf.data.AUTOTUNE"
SHUFFLING_FILES = ("if shuffle:", "    files = files.shuffle(len(paths))")
Matcher = Callable[[str], set[str]]
Folders = Mapping[str, list[str]]
"""File names by their folder, which ends in a slash unless it is the root."""


class Selection(NamedTuple):
    patterns: list[str]
    left_out: list[str]
    """What the patterns match besides."""
    has_masks: bool = False


def root_of(source: Source) -> str:
    """Without a last slash. Empty for the top of the file system, and for URLs of different schemes."""
    return source.root.rstrip("/" + os.sep)


def name_of(source: Source, path: str) -> str:
    """The path from the root, with forward slashes."""
    return path[len(root_of(source)) :].replace(os.sep, "/").removeprefix("/")


def path_code(source: Source, name: str) -> str:
    """The expression for the path of `name`, itself an expression."""
    is_rootless = not source.root and storage.is_remote(source.files[-1].path)
    return name if is_rootless else f'ROOT + "/" + {name}'


def file_code(source: Source, files: Sequence[File], masks: str = "") -> tuple[list[str], list[str]]:
    """Constants, and statements that set `names` and `paths`.

    `masks` is an expression for the names of the files' `more_paths`, which the patterns may then match too.
    """
    splits = Splits.of(files)
    by_split = grouped((split_name(file), name_of(source, file.path)) for file in files)
    names = {split: by_split.get(split, []) for split in splits.names or [NO_SPLIT]}
    constant, chosen = ("SPLITS", "SPLITS[split]") if splits.names else ("FILES", "FILES")
    path = path_code(source, "name")
    if re.search("[\udc80-\udcff]", "".join(file.path for file in files)):  # TensorFlow takes these only as bytes
        path = f'({path}).encode(errors="surrogateescape")'
    paths = f"paths = [{path} for name in names]"
    matcher = _matcher(source)
    if matcher is None or max(map(len, names.values())) <= LISTED_FILES:
        return _constant(constant, names), [f"names = {chosen}", paths]

    tolerated = {name_of(source, path) for file in source.files for path in file.more_paths} if masks else set()
    selections = {split: _select(source, own, matcher, tolerated) for split, own in names.items()}
    constants = _constant(constant, {split: selection.patterns for split, selection in selections.items()})
    if storage.is_remote(source.root):
        lines = [
            "system, root = fsspec.core.url_to_fs(ROOT)",
            f'patterns = [glob.escape(root) + "/" + pattern for pattern in {chosen}]',
            "found = {path[len(root) + 1 :] for pattern in patterns for path in system.glob(pattern)}",
        ]
    else:
        matches = 'glob.glob(pattern, root_dir=ROOT + "/")'
        lines = [f'found = {{name.replace(os.sep, "/") for pattern in {chosen} for name in {matches}}}']
    if any(selection.has_masks for selection in selections.values()):
        lines.append(f"found -= {masks}")
    if any(selection.left_out for selection in selections.values()):
        constants.append("# The patterns match these too, and they do not belong.")
        constants += _constant("LEFT_OUT", {split: selection.left_out for split, selection in selections.items()})
        lines.append(f"found -= set(LEFT_OUT{'[split]' if splits.names else ''})")
    lines += ["if not found:", '    raise FileNotFoundError(f"The files are not in {ROOT}. If they moved, edit ROOT.")']
    return constants, [*lines, "names = sorted(found)", paths]


def download_lines(source: Source) -> list[str]:
    """Statements that turn `paths` into ones that TensorFlow can open."""
    if all(not storage.is_remote(name) or name.startswith("gs://") for name in source.names):
        return []
    lines = ["# Of all URLs, TensorFlow itself reads only gs://, so these are copied to a temporary folder."]
    if not secret_code.has_secrets(source):
        lines += [
            "def download(url):",
            '    protocol = url.partition("://")[0] if "://" in url else "file"',
            '    with fsspec.filesystem("simplecache", target_protocol=protocol).open(url) as copy:',
            "        return copy.name",
            "",
        ]
    return [*lines, "paths = [download(path) for path in paths]"]


def loading_lines(entries: Sequence[str], order: Order) -> list[str]:
    """Statements that return `files` with these entries read. Names are shuffled first, which takes no memory."""
    mapping = ["return files.map(lambda file: {", *indent(["**file,", *entries])]
    return [*SHUFFLING_FILES, *mapping, f"}}, {IN_PARALLEL})"] if order.for_training else [*mapping, "})"]


def list_lines(start: str, texts: Sequence[str], end: str = "") -> list[str]:
    """A list of strings, on one line where it fits."""
    line = f"{start}[{', '.join(map(literal, texts))}]{end}"
    return [line] if len(line) <= LINE else [f"{start}[", *indent(f"{literal(text)}," for text in texts), f"]{end}"]


def _constant(name: str, lists: Mapping[str, list[str]]) -> list[str]:
    if list(lists) == [NO_SPLIT]:
        return list_lines(f"{name} = ", lists[NO_SPLIT])
    entries = [line for split, texts in lists.items() for line in list_lines(f"{literal(split)}: ", texts, ",")]
    return [f"{name} = {{", *indent(entries), "}"]


def _matcher(source: Source) -> Matcher | None:
    """What a pattern will match in the generated code. None where that is not known."""
    if not any(map(storage.is_remote, source.names)):
        return lambda pattern: {name.replace(os.sep, "/") for name in glob.glob(pattern, root_dir=source.root)}
    if source.names != (source.root,) or secret_code.has_secrets(source):  # the folder may not be open to listing
        return None
    from fsspec.utils import glob_translate

    paths = (*source.paths, *source.skipped, *source.in_hidden_folders)
    listed = [name_of(source, path) for path in paths]
    return lambda pattern: set(filter(re.compile(glob_translate(pattern)).match, listed))


def _select(source: Source, names: list[str], matcher: Matcher, masks: set[str]) -> Selection:
    """The first short way to say which files these are, else the shortest."""
    wanted = set(names)
    tried = [Selection([glob.escape(name) for name in names], [])] if len(names) <= MOST_LISTED else []
    if len(names) <= LISTED_FILES:
        return tried[0]
    for patterns in _candidates(source, names):
        matched = set().union(*map(matcher, patterns))
        has_masks = not masks.isdisjoint(matched)
        matched -= masks
        patterns += map(glob.escape, sorted(wanted - matched))
        selection = Selection(patterns, sorted(matched - wanted), has_masks)
        if len(matched ^ wanted) <= LISTED_FILES and len(patterns) <= FEW_PATTERNS + len(wanted - matched):
            return selection
        tried.append(selection)
    return min(tried, key=lambda selection: len(selection.patterns) + len(selection.left_out))


def _candidates(source: Source, names: list[str]) -> Iterator[list[str]]:
    folders = grouped((folder + slash, file) for folder, slash, file in (name.rpartition("/") for name in names))
    anything = "[!.]*" if storage.is_remote(source.root) else "*"  # fsspec's * takes in hidden files
    # Shards are told from other files by their whole names, and images by their suffixes.
    for by_stem in (False, True) if source.format.is_file_a_record else (True,):
        yield _patterns(folders, by_stem, anything)
        each = (_patterns({folder: files}, by_stem, anything) for folder, files in folders.items())
        yield [pattern for patterns in each for pattern in patterns]
    if asked := [name_of(source, name) for name in source.names if glob.has_magic(name_of(source, name))]:
        yield asked


def _patterns(folders: Folders, by_stem: bool, anything: str) -> list[str]:
    """One for each depth and suffix. A folder's name stays where all those files share it.

    >>> _patterns({"val/cat/": ["1.jpg", "2.png"], "val/dog/": ["3.jpg"]}, False, "*")
    ['val/*/*.jpg', 'val/cat/*.png']
    >>> _patterns({"": ["a.record-10-of-12", "a.record-11-of-12"]}, True, "*")
    ['a.record-*-of-12']
    """
    groups: dict[tuple[int, str], dict[str, list[str]]] = {}
    for folder, files in folders.items():
        depth = folder.count("/")
        for file in files:
            suffix = file[file.rfind(".") :] if "." in file else ""
            is_numbered = by_stem and any(map(str.isdigit, suffix))
            groups.setdefault((depth, "" if is_numbered else suffix), {}).setdefault(folder, []).append(file)
    patterns = []
    for (_, suffix), group in sorted(groups.items()):
        levels = map(set, zip(*(folder.split("/")[:-1] for folder in group), strict=True))
        parts = [glob.escape(level.pop()) if len(level) == 1 else anything for level in levels]
        start, end = _shared_ends([file for files in group.values() for file in files]) if by_stem else ("", suffix)
        last = f"{glob.escape(start)}*" if start else anything
        patterns.append("/".join([*parts, last + glob.escape(end)]))
    return patterns


def _shared_ends(files: list[str]) -> tuple[str, str]:
    start = os.path.commonprefix(files).rstrip("0123456789")
    return start, os.path.commonprefix([file[len(start) :][::-1] for file in files])[::-1]
