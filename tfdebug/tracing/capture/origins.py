"""From an element back to the records it was made of."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from tfdebug import storage
from tfdebug.formats.tfrecord.reader import frame_offsets
from tfdebug.results import Location
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.capture.graphs import operations
from tfdebug.tracing.capture.probes import Blame, Item, Probe
from tfdebug.tracing.report import WholeFile

ALL_RECORDS = 2**61
PATHS_TRIED = 8


class Origins:
    """A record in a file where there is one, else the position in the source, named as `<from_generator, line 7>`."""

    def __init__(self) -> None:
        self._offsets: dict[str, list[int]] = {}
        self._asked: dict[str, int] = {}
        self._folders_after = functools.cache(_folders_after)

    def of_blame(self, blame: Blame) -> list[Location]:
        probe = blame.probe
        if probe.kind is NodeKind.READER:
            return [self.record(probe, *blame.reading)] if blame.reading else []
        if probe.kind is NodeKind.SOURCE:
            outer = [Item(probe.outer.inputs[0], blame.context)] if probe.outer else []
            return self.of(outer) or [_position(probe, probe.count)]
        return self.of(blame.items) if probe.kind is not NodeKind.REGROUP else []

    def of(self, items: Iterable[Item]) -> list[Location]:
        found = list(dict.fromkeys(location for item in items for location in self._walk(item)))
        in_files = [location for location in found if not location.file.startswith("<")]
        return in_files or found

    def files_before(self, probe: Probe, most: int) -> list[str]:
        """The files that a stage's first elements came from."""
        readers = probe.upstream(NodeKind.READER, inner=True)
        names = {place[0] for reader in readers for place in reader.records if place}
        items = (Item(probe, number) for number in range(min(probe.count, most)))
        return [absolute(name) for name in names] if readers else [location.file for location in self.of(items)]

    def record(self, reader: Probe, name: bytes, number: int) -> Location:
        path = absolute(name)
        offsets = self.offsets(path, number + 1) if reader.node.name == "TFRecordDataset" else []
        return Location(path, number, offsets[number] if number < len(offsets) else None)

    def offsets(self, path: str, least: int = ALL_RECORDS) -> list[int]:
        """Where the frames of a TFRecord file start, damaged ones included. It reads not far past the first `least`."""
        if self._asked.get(path, 0) < least:
            self._asked[path] = 2 * least
            self._offsets[path] = frame_offsets(path, 2 * least)
        return self._offsets[path]

    def _walk(self, item: Item) -> Iterator[Location]:
        probe = item.probe
        if probe.kind is NodeKind.READER:
            yield self.record(probe, *(probe.records[item.number] or (b"", 0)))
            return
        files = [WholeFile(path) for path in self._files(item)]
        earlier = [location for parent in _parents(item) for location in self._walk(parent)]
        if any(location.offset is not None or location.record for location in earlier if location.file[0] != "<"):
            yield from earlier  # a path that is stored in a record says less than the record
        elif files or earlier:
            yield from [*files, *earlier]
        elif not probe.inputs and not probe.node.is_whole:
            yield _position(probe, item.number)

    def _files(self, item: Item) -> Iterator[str]:
        """The files that an element names, perhaps under a folder that a later function adds."""
        for part in item.probe.parts:
            value = part.small[item.number] if part.dtype == "string" else b""
            if (folder := _folder_of(value, lambda: self._folders_after(item.probe))) is not None:
                yield absolute(folder + value)


def path_parts(probe: Probe) -> dict[int, bytes]:
    """The components that name files, each with the folder that a later function puts before it."""
    later = functools.cache(lambda: _folders_after(probe))
    found = {}
    for place, part in enumerate(probe.parts):
        folders = (_folder_of(value, later) for value in part.small[:PATHS_TRIED] if part.static == ())
        if (folder := next((folder for folder in folders if folder is not None), None)) is not None:
            found[place] = folder
    return found


def _folder_of(value: Any, later: Callable[[], list[bytes]]) -> bytes | None:
    """What goes before a value to make it the path of a file."""
    if not isinstance(value, bytes) or not value or b"\0" in value:
        return None
    if os.path.isfile(value) or storage.is_remote(os.fsdecode(value)):
        return b""
    return next(
        (os.path.join(folder, b"") for folder in later() if os.path.isfile(os.path.join(folder, b"") + value)), None
    )


def _folders_after(probe: Probe) -> list[bytes]:
    ops = (op for later in probe.downstream() for op in operations(later, "Const"))
    texts = (tf.get_static_value(op.outputs[0]) for op in ops if op.outputs[0].dtype == tf.string)
    names = (text for value in texts for text in np.ravel(np.array(value, object))[:1] if b"\0" not in text)
    return [name for name in names if os.path.isdir(name)]


def _parents(item: Item) -> tuple[Item, ...]:
    """One row of a batch comes from one element."""
    probe = item.probe
    parents = probe.parents[item.number]
    if item.row is None:
        return parents
    if probe.kind is NodeKind.BATCH:
        return parents[item.row : item.row + 1]
    keeps_rows = probe.kind is not NodeKind.UNBATCH and all(parent.rows == item.rows for parent in parents)
    return tuple(parent._replace(row=item.row) for parent in parents) if keeps_rows else parents


def described(location: Location) -> str:
    """For a sentence: a file by its folder and name."""
    if location.file.startswith("<"):
        return f"element {location.record} of {location.file[1:-1]}"
    return str(replace(location, file=os.path.join(*PurePath(location.file).parts[-2:])))


def source_name(source: Probe) -> str:
    line = f", line {source.call.place.line}" if source.call.place else ""
    return f"<{source.node.name}{line}>"


def _position(source: Probe, number: int) -> Location:
    return Location(source_name(source), source.unseen + number % (source.per_pass or number + 1), None)


def absolute(name: bytes) -> str:
    path = os.fsdecode(name)
    return storage.normalise(path) if storage.is_remote(path) else os.path.abspath(path)
