"""A reader for a dataset as standalone TensorFlow: `read()`, then `parse(record)`, then `decode(features)`."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tfdebug.pipeline.code import identifier, indent, literal, run
from tfdebug.pipeline.decode_code import decode_lines, shape_features
from tfdebug.pipeline.read_code import read_code
from tfdebug.results import Array
from tfdebug.scanning.dataset import Dataset
from tfdebug.schema.decode import check_pixels
from tfdebug.schema.feature import Feature
from tfdebug.sources.cells import Key, Stored
from tfdebug.sources.dtypes import numpy_dtype
from tfdebug.table.fetch import Record
from tfdebug.text import shape_text

PARSED_TYPES = {Stored.FLOAT: "tf.float32", Stored.INT: "tf.int64"}
DEFAULTS = {Stored.FLOAT: 'float("nan")', Stored.INT: "-1", Stored.BYTES: '""'}


class Reader:
    """Reads the named features, or all of them, under the dataset's readings. Each element is a dict."""

    def __init__(self, dataset: Dataset, names: Iterable[str] | None = None) -> None:
        self.dataset = dataset
        wanted = [dataset.feature(name) for name in (dataset.features if names is None else names)]
        needed = [dataset.feature(name) for feature in wanted for name in shape_features(feature.reading)]
        self.features = list({feature.name: feature for feature in [*wanted, *needed]}.values())

    @cached_property
    def functions(self) -> dict[str, str]:
        """The code of the functions to map over `read()`, in order. Only those that this source needs are here."""
        if self.dataset.source.kind == "arrays" or not self.features:
            return {}
        functions = {
            "parse": self._parse_code() if self.dataset.source.kind == "tfrecord" else "",
            "decode": self._decode_code(),
        }
        return {name: code for name, code in functions.items() if code}

    def module(self, steps: Sequence[str] = (), definitions: Sequence[str] = ()) -> str:
        """A module with `make_dataset()`. `steps` are further statements on `dataset`; `definitions` go above it."""
        imports, read = self.dataset.remember("read code", lambda: read_code(self.dataset))
        maps = [f"dataset = dataset.map({name}, num_parallel_calls=tf.data.AUTOTUNE)" for name in self.functions]
        make = "\n".join(["def make_dataset():", *indent(["dataset = read()", *maps, *steps, "return dataset"])])
        standard = [line for line in imports if "numpy" not in line]
        header = [
            *standard,
            *[""] * bool(standard),
            *(line for line in imports if line not in standard),
            "import tensorflow as tf",
        ]
        return "\n\n\n".join(["\n".join(header), read, *self.functions.values(), *definitions, make]) + "\n"

    def stored(self, rows: Iterable[int] | Array) -> Any:
        """A tf.data.Dataset of what `read()` yields for these rows, in the order given. They are held in memory."""
        from tfdebug.pipeline.runtime import tf

        records, source = self.dataset.read(rows), self.dataset.source
        for feature in self.features:
            for value in (
                value for record in records for value in record.values.get(feature.key, ()) if feature.is_encoded_image
            ):
                check_pixels(value if isinstance(value, bytes) else b"")
        if source.kind == "arrays":
            specs = {f.name: tf.TensorSpec(f.static_shape, f.reading.dtype) for f in self.features}
            return tf.data.Dataset.from_generator(lambda: map(self._example, records), output_signature=specs)
        elements: Any = tf.constant([record.payload for record in records], tf.string)
        if source.kind == "images":
            labels = [source.files[self.dataset.table.file_of(record.row)].label for record in records]
            elements = {"image": elements, **({"label": tf.constant(labels, tf.int64)} if source.classes else {})}
        return tf.data.Dataset.from_tensor_slices(elements)

    def decoded(self, rows: Iterable[int] | Array) -> Any:
        """The same after `parse` and `decode`."""
        elements = self.stored(rows)
        for name, code in self.functions.items():
            elements = elements.map(run(code)[name])
        return elements

    def _example(self, record: Record) -> dict[str, Array]:
        file = self.dataset.source.files[self.dataset.table.file_of(record.row)]
        shapes = {array.feature: array.shape[1:] for array in file.arrays}
        return {
            f.name: np.array(record.values[Key(f.name)], numpy_dtype(f.reading.dtype)).reshape(
                shapes[f.name] if len(shapes[f.name]) == len(f.static_shape) else -1
            )
            for f in self.features
        }

    def _parse_code(self) -> str:
        def specs(variable: str, sequence: bool) -> list[str]:
            entries = [f"{literal(f.key.name)}: {self._spec(f)}," for f in self.features if f.key.sequence == sequence]
            return [f"{variable} = {{", *indent(entries), "}"] if entries else [f"{variable} = {{}}"]

        if not any(feature.key.sequence for feature in self.features):
            body = [*specs("spec", False), "return tf.io.parse_single_example(record, spec)"]
        else:
            body = [*specs("context_spec", False), *specs("sequence_spec", True)]
            body.append("context, sequences = tf.io.parse_single_sequence_example(record, context_spec, sequence_spec)")
            renamed = [
                f"{literal(f.name)}: sequences.pop({literal(f.key.name)}), "
                for f in self.features
                if f.name != f.key.name
            ]
            body.append(f"return {{**context, {''.join(renamed)}**sequences}}")
        return "\n".join(["def parse(record):", *indent(body)])

    def _spec(self, feature: Feature) -> str:
        dtype, parsed = PARSED_TYPES.get(feature.kind, "tf.string"), feature.parsed
        is_optional = feature.summary.filled < self.dataset.records
        if feature.key.sequence and None not in parsed[1:]:
            missing = ", allow_missing=True" if is_optional else ""
            return f"tf.io.FixedLenSequenceFeature({shape_text(parsed[1:])}, {dtype}{missing})"
        if None in parsed:
            return f"tf.io.RaggedFeature({dtype})"
        default = f", default_value={DEFAULTS[feature.kind]}" if is_optional and not parsed else ""
        return f"tf.io.FixedLenFeature({shape_text(parsed)}, {dtype}{default})"

    def _decode_code(self) -> str:
        lines: list[str] = []
        variables: dict[str, str] = {}
        for feature in self.features:
            variable = identifier(feature.name, variables.values())
            if own := decode_lines(feature, variable):
                variables[feature.name] = variable
                lines += own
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
