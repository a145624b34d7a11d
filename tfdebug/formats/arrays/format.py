"""`.npy` and `.npz` files. A record is one index along the first axis, and that index is its offset."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tfdebug import storage
from tfdebug.codecs.dtypes import numpy_dtype
from tfdebug.formats import names
from tfdebug.formats.arrays import reading
from tfdebug.formats.arrays.groups import group_arrays
from tfdebug.formats.arrays.reading import StoredArray, array_records, arrays_of, examples_in, runs_of
from tfdebug.formats.arrays.rewrite import Rewrite
from tfdebug.formats.base import Chosen, Edits, Elements, Format, Found, Lines, Order, SideEffects, Standing, Target
from tfdebug.formats.cells import Key, Record, Records
from tfdebug.formats.code import secret_code
from tfdebug.formats.code.file_code import list_lines, name_of, path_code
from tfdebug.formats.code.splits import Splits, split_name
from tfdebug.formats.listing import Listing
from tfdebug.formats.source import File, Source
from tfdebug.formats.streams import END_OF_FILE
from tfdebug.formats.units import Portion, Scanned, Walk
from tfdebug.results import Array
from tfdebug.runtime.code import indent, literal
from tfdebug.storage import Entry
from tfdebug.text import Shape

MAGIC = re.compile(rb"(?s)\x93NUMPY|PK\x03\x04.{26}[^\0]+\.npy")
DERIVED = names.any_word("embed[a-z]*|feat[a-z]*|pred[a-z]*|logits|scores|cache|y|labels?|targets?|weights|vocab")
NOT_IN_ID = re.compile(r"(?i)(^|[/_-])(y|labels?|targets?)$")
"""Decisions files hold ids, so this must never change."""
FAR_SMALLER = 10
CHUNKS_PER_PORTION = 16


class NumpyArrays(Format):
    name = "arrays"
    noun = "NumPy file"
    plural = "NumPy arrays"
    needs_parsing = False
    states_shapes = True

    def recognises(self, name: str, head: bytes) -> bool:
        return name.endswith((".npy", ".npz")) or bool(MAGIC.match(head))

    def standing(self, found: Found, root: str) -> Standing:
        files = found[self]
        others = [file for other in found if other != self for file in found[other] if not names.is_log(file.path)]
        images = [file for other in found if other.holds_image_files for file in found[other]]
        is_small = sum(file.size for file in files) * FAR_SMALLER < sum(file.size for file in others)
        if is_small or _are_derived(files, images, root):
            return Standing.ACCESSORY
        return Standing.LONE_ARRAY if len(files) == 1 and files[0].path.endswith(".npy") else Standing.DATASET

    def arrange(self, source: Source, listing: Listing, skipped: Sequence[Entry]) -> Source:
        return group_arrays(source)

    def cut(self, file: File, is_first: bool) -> list[Portion]:
        step = reading.rows_per_chunk(file)
        cuts = range(step, examples_in(file), step * CHUNKS_PER_PORTION)
        if arrays_of(file)[0].member:  # it is compressed, so that reaching its middle costs as much as reading up to it
            cuts = cuts[:1]
        return [Portion(self, (file,), start, stop) for start, stop in itertools.pairwise([0, *cuts, END_OF_FILE])]

    def length(self, file: File) -> int:
        return examples_in(file)

    def seeks_slowly(self, file: File) -> bool:
        return True  # in an .npz, and in Fortran order

    def count_records(self, files: Sequence[File]) -> Array:
        return np.array([examples_in(file) for file in files])

    def scan(self, portion: Portion, walk: Walk) -> Iterator[Scanned]:
        (file,) = portion.files
        stop = min(portion.stop, examples_in(file))
        runs = runs_of(file, portion.sampled(stop) if portion.places else np.arange(portion.start, stop))
        walk.rows = [sum(map(len, runs))]
        return map(Scanned, array_records(file, runs), runs)

    def locate(self, records: Array, offsets: Array) -> tuple[Array, Array]:
        return offsets, np.full_like(offsets, -1)

    def fetch(self, chosen: Iterable[Chosen]) -> Iterator[Records]:
        for file, offsets, _ in chosen:
            yield from array_records(file, runs_of(file, offsets))

    def bytes_values(self, file: File, key: Key, places: Array) -> Iterator[bytes]:
        offsets, firsts = np.unique(places["offset"], return_index=True)
        for row, indices in zip(_rows(file, key, offsets), np.split(places["index"], firsts[1:]), strict=True):
            yield from map(bytes, np.ravel(row)[indices])

    def number_lists(self, file: File, key: Key, places: Array, dtype: str) -> Iterator[bytes]:
        return (row.astype(dtype).tobytes() for row in _rows(file, key, places["offset"]))

    def content_keys(self, keys: Sequence[Key]) -> list[Key]:
        return sorted([key for key in keys if not NOT_IN_ID.search(names.without_split(key.name))] or keys)

    def stated_spec(self, source: Source, name: str) -> tuple[Shape, str]:
        """An example is flat where the files disagree on its rank, or some lack it."""
        arrays = [array for file in source.files for array in arrays_of(file) if array.feature == name]
        dtypes = sorted({array.dtype for array in arrays})
        dtype = "string" if "string" in dtypes else np.result_type(*dtypes).name
        shapes = [array.shape[1:] for array in arrays]
        if len(set(map(len, shapes))) > 1 or len(arrays) != len(source.files):
            return (None,), dtype
        return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True)), dtype

    def read_lines(self, source: Source, files: Sequence[File], order: Order) -> Lines:
        features = dict.fromkeys(array.feature for file in source.files for array in arrays_of(file))
        specs = {name: self.stated_spec(source, name) for name in features}

        def joined(own: Iterable[File]) -> Iterator[str]:
            slices = "tf.data.Dataset.from_tensor_slices(arrays)"
            for index, file in enumerate(own):
                arrays = {name: f"tf.zeros([{examples_in(file)}, 0], tf.{dtype})" for name, (_, dtype) in specs.items()}
                arrays |= {array.feature: _load_code(source, array, *specs[array.feature]) for array in arrays_of(file)}
                yield from ["arrays = {", *indent(f"{literal(name)}: {code}," for name, code in arrays.items()), "}"]
                yield f"examples = examples.concatenate({slices})" if index else f"examples = {slices}"

        if not (splits := Splits.of(files).names):
            return [], [*joined(files), "return examples"]
        body = []
        for split in splits:
            body += [f"if split == {literal(split)}:", *indent(joined(f for f in files if split_name(f) == split))]
        return list_lines("SPLITS = ", splits), [*body, "return examples"]

    def elements(self, source: Source, records: Sequence[tuple[File, Record]], names: Sequence[str]) -> Elements:
        specs = {name: self.stated_spec(source, name) for name in names}

        def examples() -> Iterator[dict[str, Array]]:
            for file, record in records:
                yield {name: _shaped(file, record, name, *spec) for name, spec in specs.items()}

        return lambda tf: tf.data.Dataset.from_generator(
            examples, output_signature={name: tf.TensorSpec(*spec) for name, spec in specs.items()}
        )

    def rewrite(self, source: Source, kept: Sequence[Chosen], target: Target, edits: Edits) -> None:
        Rewrite(source, kept, edits).write(target)

    def side_effects(self, source: Source, kept: Iterable[Chosen]) -> SideEffects:
        return Rewrite(source, kept, {}).side_effects()


def _rows(file: File, key: Key, offsets: Array) -> Iterator[Array]:
    (array,) = (array for array in arrays_of(file) if array.feature == key.name)
    return itertools.chain.from_iterable(reading.read_rows(array, runs_of(file, offsets)))


def _load_code(source: Source, array: StoredArray, shape: Shape, dtype: str) -> str:
    path = path_code(source, literal(name_of(source, array.path)))
    if secret_code.has_secrets(source):
        path = f"download({path})"
    elif storage.is_remote(array.path):
        path = f"fsspec.open({path}).open()"
    loaded = f"np.load({path})"
    loaded += f"[{literal(array.member.removesuffix('.npy'))}]" if array.member else ""
    loaded += f".reshape({array.shape[0]}, -1)" if len(shape) != len(array.shape) - 1 else ""
    return loaded + (f".astype({literal(dtype)})" if dtype != array.dtype else "")


def _shaped(file: File, record: Record, name: str, shape: Shape, dtype: str) -> Array:
    """A record's values in their stored shape; flat where that has another rank than `shape`."""
    values = np.array(record.values.get(Key(name), []), numpy_dtype(dtype))
    stored = next((array.shape[1:] for array in arrays_of(file) if array.feature == name), (-1,))
    return values.reshape(stored if len(stored) == len(shape) else -1)


def _are_derived(arrays: Sequence[File], images: Sequence[File], root: str) -> bool:
    """They are named for what is computed from a dataset, or each for an image, as depth maps are."""
    relative = [file.path[len(root) :] for file in arrays]
    if all(DERIVED.search(path) or names.NOT_EXAMPLES.search(path) for path in relative):
        return True
    return len(arrays) > 1 and {_stem(file) for file in arrays} <= {_stem(file) for file in images}


def _stem(file: File) -> str:
    return names.name_of(file.path).partition(".")[0]
