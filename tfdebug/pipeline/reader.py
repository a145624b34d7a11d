"""A reader for a dataset as standalone TensorFlow: `read()`, then `parse(record)`, then `decode(features)`."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tfdebug.pipeline.code import identifier, indent, literal, run
from tfdebug.pipeline.decode_code import decode_lines, shape_features
from tfdebug.pipeline.parse_code import parse_code
from tfdebug.pipeline.read_code import read_code
from tfdebug.results import Array
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.decode import check_pixels
from tfdebug.schema.feature import Feature
from tfdebug.schema.number_readings import array_spec
from tfdebug.sources.cells import Key
from tfdebug.sources.dtypes import numpy_dtype
from tfdebug.table.fetch import Record


class Reader:
    """Reads the named features, or all of them, under the dataset's readings. Each element is a dict.

    `keep` is a condition on `features`, tested before decoding. `notes` are comments, by feature.
    With `fill_gaps`, an absent or empty value decodes to zeros, where otherwise it raises TensorFlow's error.
    """

    def __init__(
        self,
        dataset: Dataset,
        names: Iterable[str] | None = None,
        *,
        keep: str = "",
        notes: Mapping[str, str] | None = None,
        fill_gaps: bool = False,
    ) -> None:
        self.dataset, self.keep, self.notes, self.fill_gaps = dataset, keep, notes or {}, fill_gaps
        wanted = [dataset.feature(name) for name in (dataset.features if names is None else names)]
        needed = [dataset.feature(name) for feature in wanted for name in shape_features(feature.reading)]
        self.features = list({feature.name: feature for feature in [*wanted, *needed]}.values())

    @cached_property
    def functions(self) -> dict[str, str]:
        """The code of the functions to map over `read()`, in order. Only those that this source needs are here."""
        is_parsed = self.dataset.source.kind == "tfrecord" and self.features
        functions = {
            "parse": parse_code(self.features, self.dataset.records) if is_parsed else "",
            "decode": self._decode_code(),
        }
        return {name: code for name, code in functions.items() if code}

    def module(
        self,
        steps: Sequence[str] = (),
        definitions: Sequence[str] = (),
        *,
        shuffle: int = 0,
        shuffle_files: bool = False,
        interleave: int = 1,
    ) -> str:
        """A module with `make_dataset()`. `steps` are further statements on `dataset`; `definitions` go above it.

        `shuffle` is a buffer of stored records. `shuffle_files` and `interleave` apply to TFRecords only.
        """
        order = (shuffle_files, interleave)
        imports, read = self.dataset.remember(("read code", order), lambda: read_code(self.dataset, *order))
        start = ["dataset = read()", *([f"dataset = dataset.shuffle({shuffle})"] if shuffle > 1 else [])]
        make = "\n".join(["def make_dataset():", *indent([*start, *self._statements(), *steps, "return dataset"])])
        return "\n\n\n".join([imports, read, *self.functions.values(), *definitions, make]) + "\n"

    def stored(self, rows: Iterable[int] | Array) -> Any:
        """A tf.data.Dataset of what `read()` yields for these rows, in the order given. They are held in memory."""
        from tfdebug.pipeline.runtime import tf

        records, source = self.dataset.read(rows), self.dataset.source
        for feature, record in itertools.product([f for f in self.features if f.is_encoded_image], records):
            for value in record.values.get(feature.key, ()):
                check_pixels(value if isinstance(value, bytes) else b"")
        if source.kind == "arrays":
            specs = {f.name: tf.TensorSpec(*array_spec(source, f.name)) for f in self.features}
            return tf.data.Dataset.from_generator(lambda: map(self._example, records), output_signature=specs)
        elements: Any = tf.constant([record.payload for record in records], tf.string)
        if source.kind == "images":
            labels = [source.files[self.dataset.table.file_of(record.row)].label for record in records]
            elements = {"image": elements, **({"label": tf.constant(labels, tf.int64)} if source.classes else {})}
        return tf.data.Dataset.from_tensor_slices(elements)

    def decoded(self, rows: Iterable[int] | Array, steps: Sequence[str] = (), definitions: Sequence[str] = ()) -> Any:
        """The same after `parse` and `decode`, and after `steps` as in `module`."""
        apply = "\n".join(["def apply(dataset):", *indent([*self._statements(), *steps, "return dataset"])])
        return run("\n\n\n".join([*self.functions.values(), *definitions, apply]))["apply"](self.stored(rows))

    def _statements(self) -> list[str]:
        lines = [f"dataset = dataset.map({name}, num_parallel_calls=tf.data.AUTOTUNE)" for name in self.functions]
        if self.keep:
            lines.insert("parse" in self.functions, f"dataset = dataset.filter(lambda features: {self.keep})")
        return lines

    def _example(self, record: Record) -> dict[str, Array]:
        source, example = self.dataset.source, {}
        shapes = {
            array.feature: array.shape[1:] for array in source.files[self.dataset.table.file_of(record.row)].arrays
        }
        for name in (feature.name for feature in self.features):
            shape, dtype = array_spec(source, name)
            values = np.array(record.values.get(Key(name), []), numpy_dtype(dtype))
            example[name] = values.reshape(shapes[name] if name in shapes and len(shapes[name]) == len(shape) else -1)
        return example

    def _feature_lines(self, feature: Feature, variable: str) -> list[str]:
        if self.dataset.source.kind == "arrays":  # they come with their shape
            shape, dtype = array_spec(self.dataset.source, feature.name)
            if dtype == "string" and shape:
                return []
            feature = replace(feature, parsed=shape)
        summary = feature.summary
        gaps = summary.empty_values + (0 if feature.parsed else self.dataset.records - summary.filled)
        lines = decode_lines(feature, variable, gaps if self.fill_gaps else 0)
        return [f"# {self.notes[feature.name]}", *lines] if feature.name in self.notes else lines

    def _decode_code(self) -> str:
        lines: list[str] = []
        variables: dict[str, str] = {}
        for feature in self.features:
            variable = identifier(feature.name, variables.values())
            if own := self._feature_lines(feature, variable):
                lines += own
                if not own[-1].startswith("#"):
                    variables[feature.name] = variable
        entries = [f"{literal(name)}: {variable}," for name, variable in variables.items()]
        result = (
            [f"return {{**features, {entries[0][:-1]}}}"]
            if len(entries) == 1
            else ["return {", *indent(["**features,", *entries]), "}"]
        )
        return "\n".join(["def decode(features):", *indent([*lines, *result])]) if lines else ""


def spread_rows(dataset: Dataset, most: int, among: Array | None = None, most_bytes: int = 64 << 20) -> Array:
    """Up to `most` rows, evenly spaced and within a byte budget, for running a real graph on."""
    count = dataset.records if among is None else len(among)
    stored = sum(feature.stored_bytes for feature in dataset.features.values())
    take = min(count, most, max(1, most_bytes * dataset.records // max(stored, 1)))
    places = np.linspace(0, count - 1, take).astype(np.int64)
    return places if among is None else among[places]
