"""How a program turns stored records into tensors: `parse(record)`, the filters, then `decode(features)`."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tfdebug.codecs.images.image_file import check_pixels
from tfdebug.dataset import Dataset
from tfdebug.formats.base import Elements
from tfdebug.formats.cells import Stored, are_bare
from tfdebug.pipeline.expressions import definition, stored
from tfdebug.pipeline.reading.bare_code import bare_parse_code
from tfdebug.pipeline.reading.decode_code import decode_lines
from tfdebug.pipeline.reading.missing import Requirement, is_filtered, requirements
from tfdebug.pipeline.reading.parse_code import parse_code
from tfdebug.results import Array
from tfdebug.runtime.code import identifier, indent, literal
from tfdebug.schema.feature import Feature
from tfdebug.text import counted


@dataclass(frozen=True)
class Reader:
    """Reads the named features, or all of them, under the dataset's readings. Each element is a dict."""

    dataset: Dataset
    names: Iterable[str] | None = None
    keep: str = ""
    """A condition on `features`, tested before decoding."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """Comments, by feature."""
    fill_gaps: bool = False
    """An optional value that is absent or empty decodes to zeros, where otherwise it raises."""
    filtered: bool = True
    """Records with no image or no label are left out."""

    @cached_property
    def features(self) -> list[Feature]:
        """With those that hold their shapes."""
        wanted = [self.dataset.feature(name) for name in (self.dataset.features if self.names is None else self.names)]
        needed = [self.dataset.feature(name) for feature in wanted for name in feature.reading.shape_features]
        return list({feature.name: feature for feature in [*wanted, *needed]}.values())

    @cached_property
    def functions(self) -> dict[str, str]:
        """The code of the functions to map over `read()`, in order. Only those that this source needs are here."""
        is_parsed = self.dataset.source.format.needs_parsing and self.features
        write_parse = bare_parse_code if are_bare(self.dataset.table.payload) else parse_code
        parse = write_parse(self.features, self.dataset.records) if is_parsed else ""
        return {name: code for name, code in [("parse", parse), ("decode", self._decode_code())] if code}

    @cached_property
    def requirements(self) -> list[Requirement]:
        return requirements(self.dataset, (feature.name for feature in self.features)) if self.filtered else []

    @property
    def filter_lines(self) -> list[str]:
        """Statements on the parsed `dataset` and its `split`, which leave out what `requirements` and `keep` say."""
        lines = [line for requirement in self.requirements for line in requirement.lines()]
        if self.keep and not any(self.keep in line for line in lines):
            lines.append(f"dataset = dataset.filter(lambda features: {self.keep})")
        return lines

    @property
    def warnings(self) -> list[str]:
        """What will stop the module, for its first lines to say."""
        return [*_damage_warnings(self.dataset), *_type_warnings(self.features)]

    def stored(self, rows: Iterable[int] | Array) -> Elements:
        """What `read()` yields for these rows, in the order given. They are held in memory."""
        records = self.dataset.read(rows)
        source = self.dataset.source
        for feature, record in itertools.product([f for f in self.features if f.is_encoded_image], records):
            for value in record.values.get(feature.key, ()):
                check_pixels(value if isinstance(value, bytes) else b"")
        with_files = [(self.dataset.table.source_file(record.row), record) for record in records]
        return source.format.elements(source, with_files, [feature.name for feature in self.features])

    def _feature_lines(self, feature: Feature, variable: str) -> list[str]:
        if self.dataset.source.format.states_shapes:  # they come with their shape
            shape, dtype = self.dataset.source.format.stated_spec(self.dataset.source, feature.name)
            if dtype == "string" and shape:
                return []
            feature = replace(feature, parsed=shape)
        summary = feature.summary
        gaps = summary.empty_values + (0 if feature.parsed else self.dataset.records - summary.filled)
        is_filled = self.fill_gaps and not is_filtered(self.dataset, feature)
        lines = decode_lines(feature, variable, gaps if is_filled else 0)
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
        names = {feature.name for feature in self.features}
        for feature in self.features:  # TFDS stores a nested sequence as flat values and the lengths of its rows
            if (declared := feature.declared) and declared.row_lengths and names.issuperset(declared.row_lengths):
                values = variables.get(feature.name, stored(feature))
                lengths = ", ".join(map(stored, declared.row_lengths))
                nested = declared.within
                variables[nested] = identifier(nested, variables.values())
                lines.append(f"{variables[nested]} = tf.RaggedTensor.from_nested_row_lengths({values}, [{lengths}])")
        if len(variables) == 1:
            ((name, variable),) = variables.items()
            result = [f"return {{**features, {literal(name)}: {variable}}}"]
        else:
            entries = (f"{literal(name)}: {variable}," for name, variable in variables.items())
            result = ["return {", *indent(["**features,", *entries]), "}"]
        return definition("decode(features)", [*lines, *result]) if lines else ""


def spread_rows(dataset: Dataset, most: int, among: Array | None = None, most_bytes: int = 64 << 20) -> Array:
    """Up to `most` rows, evenly spaced and within a byte budget, for running a real graph on."""
    count = dataset.records if among is None else len(among)
    stored = sum(feature.stored_bytes for feature in dataset.features.values())
    take = min(count, most, max(1, most_bytes * dataset.records // max(stored, 1)))
    places = np.linspace(0, count - 1, take).astype(np.int64)
    return places if among is None else among[places]


def _damage_warnings(dataset: Dataset) -> Iterator[str]:
    source = dataset.source
    if damaged := [index for index, damage in dataset.table.damage.items() if damage]:
        first = literal(source.relative(source.files[min(damaged)].path))
        shards = counted(len(damaged), "shard is", "shards are")
        yield f"This cannot read all the data: {shards} damaged, the first being {first}."
        yield "TensorFlow raises there, or silently skips the rest of the shard. Read a copy made by `tfdebug repair`."
    if source.missing:
        first = literal(source.relative(source.missing[0]))
        yield f"{counted(len(source.missing), 'shard is', 'shards are')} missing, the first being {first}."


def _type_warnings(features: Sequence[Feature]) -> Iterator[str]:
    is_mixed = False
    for feature in features:
        others = (kind for kind in (Stored.BYTES, Stored.FLOAT, Stored.INT) if kind != feature.kind)
        if count := sum(feature.summary.kinds.get(kind.name, 0) for kind in others):
            is_mixed = True
            yield f"parse() raises on {counted(count, 'record')} where {literal(feature.name)} has another type."
    if is_mixed:
        yield "No spec reads two types under one key, even where a list is empty. `tfdebug scan` lists those records."
        yield "Write them again, take the key out of the spec, or skip them with make_dataset().ignore_errors()."
