"""From what the user typed to the files of a dataset. Content decides what a file is; its name only breaks ties."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tfdebug import storage
from tfdebug.errors import TfdebugError
from tfdebug.formats import beside, names
from tfdebug.formats.arrays.format import NumpyArrays
from tfdebug.formats.base import Format, Found
from tfdebug.formats.folder.format import ImageFolder
from tfdebug.formats.grouping import grouped
from tfdebug.formats.listing import Listing
from tfdebug.formats.names import without_digits
from tfdebug.formats.source import File, Source
from tfdebug.formats.streams import compression_of, open_stream
from tfdebug.formats.tfrecord.format import TFRecords
from tfdebug.storage import Entry
from tfdebug.text import counted

FORMATS: list[Format] = [TFRecords(), ImageFolder(), NumpyArrays()]
"""Every container that tfdebug reads. The first to claim a file has it."""
SIDECAR_SUFFIXES = (".txt", ".json", ".xml", ".csv", ".pbtxt", ".md", ".yaml", ".yml")
Identified = tuple[Format, File] | None


@dataclass(frozen=True)
class Survey:
    """The files that some names stand for, and which of them hold the records."""

    asked: tuple[str, ...]
    root: str
    listing: Listing
    format: Format
    found: Found
    skipped: list[Entry]
    """All but the files of `format`."""
    unknown: list[Entry]
    """Those of no format, that nothing has accounted for."""

    @property
    def files(self) -> Sequence[File]:
        return self.found[self.format]

    def without(self, paths: set[str]) -> "Survey":
        """These are labels. Those that are images are no records, and their folders no classes."""
        files = [file for file in self.files if file.path not in paths]
        emptied = (
            names.by_folder(self.files).keys() - names.by_folder(files).keys()
            if len(files) < len(self.files)
            else set()
        )
        return replace(
            self,
            listing=replace(self.listing, folders=self.listing.folders - emptied),
            found={**self.found, self.format: files},
            unknown=[entry for entry in self.unknown if entry.path not in paths],
        )

    def arranged(self) -> Source:
        readable = _series([other.plural for other in FORMATS], "and")
        source = Source(
            self.format,
            self.asked,
            self.root,
            tuple(self.files),
            skipped=tuple(entry.path for entry in self.skipped),
            left_out=tuple(beside.unread(self.format, self.found, self.unknown, self.root, readable)),
            in_hidden_folders=tuple(entry.path for entries in self.listing.hidden.values() for entry in entries),
        )
        return self.format.arrange(source, self.listing, self.skipped)


def discover(sources: Sequence[str]) -> Source:
    """Without the labels beside images, which `labels.joining.opening` adds."""
    return survey(sources).arranged()


def survey(sources: Sequence[str]) -> Survey:
    asked = tuple(storage.normalise(source) for source in sources)
    if not asked:
        raise TfdebugError("Name a file, folder, glob or URL to open.")
    listing = Listing()
    folders = [_expand(name, listing) + names.separator(asked[0]) for name in asked]
    root = os.path.dirname(os.path.commonprefix(folders))
    entries = sorted({entry.path: entry for entry in listing.files}.values())
    named = set(asked)
    is_among_few = len(entries) <= names.MANY_FILES
    identified = storage.map_files(lambda entry: _identify(entry, entry.path in named, is_among_few), entries)
    identified = list(_adopt_siblings(entries, identified))
    found = grouped(filter(None, identified))
    if not found:
        raise TfdebugError(_nothing_found(asked, entries))
    format = beside.choose_format(found, root, named)
    chosen = {file.path for file in found[format]}
    skipped = [entry for entry in entries if entry.path not in chosen]
    unknown = [entry for entry, known in zip(entries, identified, strict=True) if not known]
    return Survey(asked, root, listing, format, found, skipped, unknown)


def _expand(name: str, listing: Listing) -> str:
    """Add the files that a name stands for to the listing, and return their folder."""
    is_pattern = glob.has_magic(name)
    if not (is_pattern and storage.is_remote(name)):
        if entry := storage.stat(name):
            listing.files.append(entry)
            return os.path.dirname(name)
        if storage.exists(name):
            listing.add_folder(name)
            return name
    folder = os.path.dirname(name)
    while glob.has_magic(folder) and not os.path.isdir(folder):  # brackets in a real folder's name are no pattern
        folder = os.path.dirname(folder)
    if sharded := re.fullmatch(r"(.*)@(\d+)([^/\\]*)", name):
        stem, count, suffix = sharded.groups()
        shard = re.compile(rf"{re.escape(stem)}-\d+-of-0*{int(count)}" + (re.escape(suffix) or r"(\D.*)?"))
        paths = list(filter(shard.fullmatch, storage.matches(f"{glob.escape(stem)}-*-of-*")))
    else:
        paths = _matches(glob.escape(folder) + name[len(folder) :]) if is_pattern else []
    if not paths:
        raise TfdebugError(f"No file matches {name}." if is_pattern or sharded else f"{name} does not exist.")
    for path in paths:
        if entry := storage.stat(path):
            listing.files.append(entry)
        elif names.is_hidden(os.path.basename(path)) and not names.is_hidden(os.path.basename(name)):
            listing.hidden[path] = []
        else:
            listing.add_folder(path)
    return folder


def _matches(pattern: str) -> list[str]:
    """TensorFlow's `*` also matches a leading dot, and Python's does not."""
    folder, name = os.path.split(pattern)
    if storage.is_remote(pattern) or not name.startswith("*"):
        return storage.matches(pattern)
    return [*storage.matches(pattern), *storage.matches(os.path.join(folder, f".{name}"))]


def _identify(entry: Entry, is_named: bool, is_among_few: bool) -> Identified:
    name = names.name_of(entry.path).lower()
    if entry.size < 0 and any(format.is_named_like(name) for format in FORMATS):
        raise TfdebugError(f"{entry.path} is a symbolic link that leads nowhere, or back to itself.")
    if entry.size < 0 or (not is_named and (name.startswith(".") or name in ("thumbs.db", "desktop.ini"))):
        return None
    if not is_among_few:  # a telling suffix saves opening each of many files twice
        for format in FORMATS:
            if name.endswith(format.suffixes):
                return format, File(*entry)
        if name.endswith(SIDECAR_SUFFIXES):
            return None
    head = storage.head(entry)
    for format in FORMATS:
        if format.recognises(name, head):
            return format, File(*entry)
    if _is_archive(entry, head):
        return None
    for format in FORMATS:
        if file := format.guess(entry, head, is_named, is_among_few):
            return format, file
    return (TFRecords(), File(*entry)) if is_named and not entry.size else None  # an empty file is a shard of nothing


def _is_archive(entry: Entry, head: bytes) -> bool:
    """The shards in a tar file have intact frames, and must not be counted a second time."""
    inside = open_stream(File(*entry, "GZIP")).read(0, 262) if compression_of(head) == "GZIP" else head
    return head.startswith(b"PK\x03\x04") or inside[257:262] == b"ustar"


def _adopt_siblings(entries: list[Entry], identified: list[Identified]) -> Iterator[Identified]:
    """An empty or wrecked file that is named like the shards beside it is a shard too."""
    shards = {without_digits(file.path): format for format, file in filter(None, identified) if format.has_shards}
    for entry, known in zip(entries, identified, strict=True):
        if shards and not known and (format := shards.get(without_digits(entry.path))):
            yield format, File(*entry, compression_of(storage.head(entry)))
        else:
            yield known


def _nothing_found(asked: tuple[str, ...], entries: list[Entry]) -> str:
    for entry in entries[: names.MANY_FILES]:
        if _is_archive(entry, storage.head(entry)):
            return f"{entry.path} is an archive. Unpack it, and open the folder."
    if len(entries) == 1 and entries[0].path in asked:
        nouns = [f"{'an' if format.noun[0] in 'aeiou' else 'a'} {format.noun}" for format in FORMATS]
        return f"{entries[0].path} is not {_series(nouns, 'or')}. It starts with {storage.head(entries[0])[:16]!r}."
    wanted = _series([format.plural for format in FORMATS], "or")
    return f"{', '.join(asked)} holds no {wanted} ({counted(len(entries), 'other file')})."


def _series(words: list[str], conjunction: str) -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"
