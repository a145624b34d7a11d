"""The TensorFlow that opens a source: a function `read()` that returns its stored elements, in stored order."""

import glob
import itertools
import os
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from tfdebug.pipeline.code import indent, literal
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.number_readings import array_spec
from tfdebug.sources import storage
from tfdebug.sources.cells import Payload
from tfdebug.sources.source import File, Source, StoredArray

LISTED_PATHS = 4


def read_code(dataset: Dataset, shuffle_files: bool = False, interleave: int = 1) -> tuple[str, str]:
    """A module's imports, and the function."""
    source = dataset.source
    if source.kind == "tfrecord":
        body = _shards(dataset, shuffle_files, interleave)
    else:
        body = _images(dataset) if source.kind == "images" else _arrays(source)

    def used(imports: dict[str, str]) -> list[str]:
        return [line for line, call in imports.items() if any(call in statement for statement in body)]

    standard = used({"import glob": "glob.glob(", "import pathlib": "pathlib.Path("})
    others = [*used({"import fsspec": "fsspec.open", "import numpy as np": "np.load("}), "import tensorflow as tf"]
    return "\n".join([*standard, *[""] * bool(standard), *others]), "\n".join(["def read():", *indent(body)])


def _shards(dataset: Dataset, shuffle_files: bool, interleave: int) -> list[str]:
    table = dataset.table
    others = np.bincount(table.file[table.payload == Payload.OTHER], minlength=len(table.file_rows))
    # A TensorBoard log beside the shards holds records too, but no Examples.
    files = [
        file
        for file, other, rows in zip(dataset.source.files, others, table.file_rows, strict=True)
        if not 0 < other == rows
    ]
    lines: list[str] = []
    for compression, run in itertools.groupby(files or dataset.source.files, lambda file: file.compression):
        paths = [file.path for file in run]
        start = os.path.commonprefix(paths).rstrip("0123456789")
        end = os.path.commonprefix([path[len(start) :][::-1] for path in paths])[::-1]
        is_first, option = not lines, f", compression_type={literal(compression)}" if compression else ""
        lines += [*_paths(paths, [f"{glob.escape(start)}*{glob.escape(end)}"]), *_download(paths[0])]
        records = f"tf.data.TFRecordDataset(paths{option})"
        if shuffle_files or interleave > 1:
            lines.append(f"files = tf.data.Dataset.from_tensor_slices(paths){'.shuffle(len(paths))' * shuffle_files}")
            records = f"files.interleave(lambda path: tf.data.TFRecordDataset(path{option}), cycle_length={interleave})"
        lines.append(f"records = {records}" if is_first else f"records = records.concatenate({records})")
    return [*lines[:-1], lines[-1].replace("records =", "return", 1)]


def _images(dataset: Dataset) -> list[str]:
    source = dataset.source
    depth = len(PurePath(source.root).parts)
    layouts = sorted(
        {(file.path.count(os.sep, len(source.root)), os.path.splitext(file.path)[1]) for file in source.files}
    )
    patterns = [glob.escape(source.root) + f"{os.sep}*" * levels + glob.escape(suffix) for levels, suffix in layouts]
    lines, columns = _paths([file.path for file in source.files], patterns), '"image": paths'
    if labelled := next((file for file in source.files if file.label >= 0), None):
        level = PurePath(labelled.path).parts.index(source.classes[labelled.label], depth)
        lines.append(f"classes = [{', '.join(map(literal, source.classes))}]")
        lines.append("numbers = {name: number for number, name in enumerate(classes)}")
        is_complete = all(file.label >= 0 for file in source.files)
        folder = f"pathlib.Path(path).parts[{level}]"
        if not is_complete:  # an image outside the class folders gets -1
            folder = f'"".join(pathlib.Path(path).parts[{level}:{level + 1}])'
        lines.append(f"labels = [numbers.get({folder}, -1) for path in paths]")
        columns += ', "label": tf.constant(labels, tf.int64)'
    lines += _download(source.root)
    lines.append(f"files = tf.data.Dataset.from_tensor_slices({{{columns}}})")
    return [*lines, 'return files.map(lambda file: {**file, "image": tf.io.read_file(file["image"])})']


def _arrays(source: Source) -> list[str]:
    names = dict.fromkeys(array.feature for file in source.files for array in file.arrays)
    specs = {name: array_spec(source, name) for name in names}

    def load(array: StoredArray) -> str:
        (shape, dtype), path = specs[array.feature], literal(array.path)
        loaded = f"np.load(fsspec.open({path}).open())" if storage.is_remote(array.path) else f"np.load({path})"
        loaded += f"[{literal(array.member.removesuffix('.npy'))}]" if array.member else ""
        loaded += f".reshape({array.shape[0]}, -1)" if len(shape) != len(array.shape) - 1 else ""
        return loaded + (f".astype({literal(dtype)})" if dtype != array.dtype else "")

    def slices(file: File) -> list[str]:
        loaded, count = {array.feature: load(array) for array in file.arrays}, file.arrays[0].shape[0]
        absent = {name: f"tf.zeros([{count}, 0], tf.{dtype})" for name, (_, dtype) in specs.items()}
        return ["arrays = {", *indent(f"{literal(name)}: {code}," for name, code in (absent | loaded).items()), "}"]

    first, *others = source.files
    lines = [*slices(first), "examples = tf.data.Dataset.from_tensor_slices(arrays)"]
    for file in others:
        lines += [*slices(file), "examples = examples.concatenate(tf.data.Dataset.from_tensor_slices(arrays))"]
    return [*lines[:-1], lines[-1].replace("examples =", "return", 1)]


def _download(path: str) -> list[str]:
    if not storage.is_remote(path) or path.startswith("gs://"):
        return []
    copy = 'paths = [fsspec.open_local(f"simplecache::{path}") for path in paths]'
    return ["# Of all URLs, TensorFlow itself reads only gs://, so these are copied to a temporary folder.", copy]


def _paths(paths: Sequence[str], patterns: list[str]) -> list[str]:
    """Patterns where they match exactly these files, else every path."""
    is_globbed = len(paths) > LISTED_PATHS and not storage.is_remote(paths[0])
    if not is_globbed or sorted(path for pattern in patterns for path in glob.glob(pattern)) != list(paths):
        return ["paths = [", *indent(f"{literal(path)}," for path in paths), "]"]
    if len(patterns) == 1:
        return [f"paths = sorted(glob.glob({literal(patterns[0])}))"]
    listed = ["patterns = [", *indent(f"{literal(pattern)}," for pattern in patterns), "]"]
    return [*listed, "paths = sorted(path for pattern in patterns for path in glob.glob(pattern))"]
