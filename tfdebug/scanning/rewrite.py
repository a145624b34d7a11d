"""Copying chosen records, byte for byte and in order, into files of the same names and compression."""

import copy
import json
import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from zlib_ng import zlib_ng as zlib

from tfdebug.errors import TfdebugError
from tfdebug.results import Array
from tfdebug.schema.sidecars import sidecar_paths
from tfdebug.sources import storage
from tfdebug.sources.framing import FOOTER, HEADER
from tfdebug.sources.source import Source
from tfdebug.sources.streams import WINDOW_BITS
from tfdebug.table.fetch import read_spans
from tfdebug.table.table import Table


def rewrite(table: Table, keep: Array, folder: Path) -> None:
    source, kept = table.source, np.split(keep, table.first_rows[1:-1])
    if source.kind == "arrays":
        _write_arrays(source, kept, folder)
        return
    for file, first, chosen in zip(source.files, table.first_rows, kept, strict=False):
        rows = first + np.flatnonzero(chosen)
        if source.kind == "tfrecord":
            frames = read_spans(file, table.offset[rows].tolist(), (table.size[rows] + HEADER + FOOTER).tolist())
            _write(_target(source, file.path, folder), _compressed(frames, file.compression))
        elif len(rows):
            _write(_target(source, file.path, folder), [storage.read(file.path, 0, file.size)])
        else:  # an emptied class keeps its folder, or the later classes would be renumbered
            _target(source, file.path, folder)
        storage.check_unchanged(file.path, file.stamp, even_remote=source.kind == "tfrecord")
    for path in source.empty_classes:
        _target(source, path, folder).mkdir(exist_ok=True)
    for path in sidecar_paths(source):
        if os.path.basename(path) == "dataset_info.json":
            _write_dataset_info(source, path, kept, folder)
        else:
            _write(_target(source, path, folder), [storage.read_whole(path)])


def _target(source: Source, path: str, folder: Path) -> Path:
    target = (
        folder / source.relative(path).partition("?")[0] if storage.is_remote(path) else folder / source.relative(path)
    )
    if not target.resolve().is_relative_to(folder):  # a bucket's keys may hold ".."
        raise TfdebugError(f"{path} has a name that would lead out of the output folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("xb") as file:
        file.writelines(pieces)


def _compressed(pieces: Iterator[bytes], compression: str) -> Iterator[bytes]:
    if not compression:
        yield from pieces
        return
    packer = zlib.compressobj(wbits=WINDOW_BITS[compression])
    yield from map(packer.compress, pieces)
    yield packer.flush()


def _write_dataset_info(source: Source, path: str, kept: list[Array], folder: Path) -> None:
    """TFDS checks each shard's length against this file. One that does not describe these shards is left out."""
    shards = [
        (file, chosen)
        for file, chosen in zip(source.files, kept, strict=True)
        if os.path.dirname(file.path) == os.path.dirname(path)
    ]
    try:
        info = json.loads(storage.read_whole(path))
        for split in info["splits"]:
            lengths = [
                str(chosen.sum()) for file, chosen in shards if f"-{split['name']}." in os.path.basename(file.path)
            ]
            if len(lengths) != len(split["shardLengths"]):
                return
            split["shardLengths"] = lengths
    except (ValueError, KeyError, TypeError):
        return
    _write(_target(source, path, folder), [json.dumps(info, indent=2).encode()])


def _write_arrays(source: Source, kept: list[Array], folder: Path) -> None:
    """Members of an .npz that are not examples are copied whole."""
    by_path: dict[str, dict[str, Array]] = {}
    for file, chosen in zip(source.files, kept, strict=True):
        for array in file.arrays:
            by_path.setdefault(array.path, {})[array.member] = chosen
    for path, members in by_path.items():
        with storage.open_file(path) as stored, _target(source, path, folder).open("xb") as target:
            if "" in members:
                np.save(target, np.load(stored)[members[""]])
                continue
            with zipfile.ZipFile(stored) as old, zipfile.ZipFile(target, "w") as new:
                for entry in old.infolist():
                    with old.open(entry) as reader, new.open(copy.copy(entry), "w", force_zip64=True) as writer:
                        if entry.filename in members:
                            np.save(writer, np.load(reader)[members[entry.filename]])
                        else:
                            shutil.copyfileobj(reader, writer)
