"""Writing the copy: a new folder that appears whole or not at all, and never within a source."""

import contextlib
import fnmatch
import glob
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from tfdebug import storage
from tfdebug.errors import TfdebugError
from tfdebug.formats import names
from tfdebug.formats.base import Chosen, Target
from tfdebug.formats.folder.paired_files import class_lists, paired_files
from tfdebug.formats.source import Source
from tfdebug.labels.joining.labels import Linked, labels_of
from tfdebug.labels.tfds import shard_lengths
from tfdebug.passes.progress import OnProgress, Progress
from tfdebug.results import Array
from tfdebug.storage import credentials
from tfdebug.table.table import Table
from tfdebug.tools.curate.label_changes import LabelChanges


def enclosing_source(out: Path, source: Source) -> str | None:
    """The name of the source that a path lies in, if any."""
    real = out.resolve()
    for name in source.names:
        # A link can bring any folder into a source, so the folders of its files count too.
        linked = {folder for folder in source.folders if folder.startswith(name + os.sep)}
        is_inside = any(real.is_relative_to(Path(folder).resolve()) for folder in {name, *linked})
        is_matched = glob.has_magic(name) and any(fnmatch.fnmatch(str(path), name) for path in (out, real))
        if is_inside or is_matched:
            return name
    return None


def check_outside(out: Path, source: Source) -> None:
    if name := enclosing_source(out, source):
        raise TfdebugError(f"{out} lies inside the source {name}, which is never written to. Choose another folder.")


def check_output(out: Path, source: Source) -> None:
    check_outside(out, source)
    real = out.resolve()
    if real.exists() and (not real.is_dir() or any(real.iterdir())):
        raise TfdebugError(f"{out} is not an empty folder. Choose a new one.")
    if os.path.ismount(real) or real == Path.cwd():
        raise TfdebugError(f"{out} cannot be replaced in one step. Name a new folder inside it.")


@contextlib.contextmanager
def staged_folder(out: Path, source: Source) -> Iterator[Path]:
    """Yields a hidden folder beside `out`, which takes its place once the block has succeeded."""
    check_output(out, source)
    real = out.resolve()
    stage = real.with_name(f".{real.name}.unfinished-{uuid.uuid4().hex[:8]}")
    try:
        stage.mkdir(parents=True)
        yield stage
        if real.exists():
            shutil.copymode(real, stage)
            real.rmdir()
        stage.rename(real)
    except OSError as error:
        raise TfdebugError(f"Could not write {out}: {error.strerror}. Nothing was kept of it.") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def write_copy(table: Table, keep: Array, folder: Path, changes: LabelChanges, on_progress: OnProgress | None) -> None:
    """The kept records in files of the same names, with the files that describe them."""
    source = table.source
    progress = Progress("Writing the copy", len(source.paths), noun="file")

    def target(path: str) -> Path:
        copy = folder / _name_of_copy(source, changes.moves.get(path, path))
        if not copy.resolve().is_relative_to(folder):  # a bucket's keys may hold ".."
            raise TfdebugError(f"{path} has a name that would lead out of the output folder.")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if on_progress:
            on_progress(progress)
            progress.done = progress.records = min(progress.records + 1, int(progress.total))
        return copy

    kept = list(table.by_file(keep))
    source.format.rewrite(source, kept, target, changes.edits)
    if source.format.holds_image_files:
        _write_labels(source, np.array([len(own.offsets) > 0 for own in kept]), changes.label_sets, target)
    for path in source.descriptions:
        is_info = os.path.basename(path) == "dataset_info.json"
        content = _dataset_info(path, kept) if is_info else storage.read_whole(path)
        if content is not None:
            storage.write_new(target(path), [content])


def _write_labels(source: Source, is_kept: Array, label_sets: Sequence[Linked], target: Target) -> None:
    """Those that were read are written again for the kept images. Any other file that is named for one goes with it."""
    labels = labels_of(source)
    for own in label_sets:
        own.write(is_kept, target)
    paired = paired_files(source)
    copied = {path for index, paths in paired.items() if is_kept[index] for path in paths} | set(class_lists(source))
    if labels.taken:
        strays = {file.path for file in source.strays}
        copied |= {path for path in source.skipped if _is_visible(path, source)}.difference(strays, *paired.values())
    for path in copied.difference(labels.files, source.descriptions):
        with storage.open_file(path) as original, open(target(path), "xb") as copy:
            shutil.copyfileobj(original, copy)


def _is_visible(path: str, source: Source) -> bool:
    return not any(map(names.is_hidden, [*names.folders_of(path, source.root), names.name_of(path)]))


def not_copied(source: Source, folder: Path) -> list[str]:
    """Every other file that the source covers, hidden ones too, that has no copy in `folder`."""
    local = (path for name in source.names if not storage.is_remote(name) for path in _files_of(name))
    others = {*source.skipped, *source.descriptions, *local} - source.paths - labels_of(source).files
    return [path for path in others if not os.path.isfile(folder / _name_of_copy(source, path))]


def _name_of_copy(source: Source, path: str) -> str:
    return unquote(source.relative(path)) if credentials.is_web(path) else source.relative(path)


def _dataset_info(path: str, kept: Sequence[Chosen]) -> bytes | None:
    """With the new length of each shard, which TFDS checks. None if it does not describe these shards."""
    counts = {file.path: len(offsets) for file, offsets, _ in kept}
    beside = path.removesuffix("dataset_info.json")
    try:
        info = json.loads(storage.read_whole(path))
        for split in info["splits"]:
            lengths = [str(counts[beside + name]) for name in shard_lengths(info | {"splits": [split]})]
            if len(lengths) != len(split["shardLengths"]):
                return None
            split["shardLengths"] = lengths
    except (ValueError, KeyError, TypeError):
        return None
    return json.dumps(info, indent=2).encode()


def _files_of(name: str) -> Iterator[str]:
    for path in [name] if os.path.lexists(name) else glob.glob(name, recursive=True):
        if not os.path.isdir(path):
            yield path
        seen = set()
        for folder, subfolders, files in os.walk(path, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:  # links may form a loop
                subfolders.clear()
            else:
                seen.add(real)
                start = os.path.join(folder, "")
                yield from [start + file for file in files]
