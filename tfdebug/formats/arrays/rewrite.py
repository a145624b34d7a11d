"""Copying NumPy files without some of their examples, and keeping the arrays beside those true."""

import copy
import math
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from tfdebug import storage
from tfdebug.codecs.npy import NpyHeader, npy_header
from tfdebug.errors import ReadError, TfdebugError
from tfdebug.formats import names
from tfdebug.formats.arrays import reading
from tfdebug.formats.arrays.reading import Place, arrays_of, examples_in
from tfdebug.formats.base import Chosen, Edits, SideEffects, Target
from tfdebug.formats.source import Source
from tfdebug.results import Array

INDICES = re.compile(r"idxs?|index|indices|(?<![a-z])(inds?|ixs?|rows)(?![a-z])|perm|shuffl", re.IGNORECASE)
ORDER = re.compile(r"perm|shuffl|order|indices|idxs", re.IGNORECASE)
GENERAL = re.compile(
    r"class|categor|(label|target)_?(name|map)|vocab|shape|size|mean|std|channel|colou?r|palette|feature|column",
    re.IGNORECASE,
)
"""What speaks of the data as a whole, and names no example."""


class SideArray(NamedTuple):
    place: Place
    name: str
    header: NpyHeader
    indices: Array | None = None
    """Its values, if they are places in one set of examples."""
    examples: int = 0
    """That set, as an index into `Source.files`."""


class Rewrite:
    """What becomes of each array when only some examples are kept. An array that is not listed is copied as it is."""

    def __init__(self, source: Source, kept: Iterable[Chosen], edits: Edits) -> None:
        self.source = source
        self.edited = _by_array(source, edits)
        marks = [np.bincount(offsets, minlength=examples_in(file)) > 0 for file, offsets, _ in kept]
        self.examples = {
            array.place: own for file, own in zip(source.files, marks, strict=True) for array in arrays_of(file)
        }
        self.renumbered: dict[Place, Array] = {}
        self.emptied: list[str] = []
        """The names of the index arrays that no example is left for."""
        stale_lengths = {len(chosen) for chosen in marks if not chosen.all()}
        arrays = _side_arrays(source) if stale_lengths else []
        for array in arrays:
            if array.indices is not None and not (chosen := marks[array.examples]).all():
                remaining = array.indices[chosen[array.indices]]
                self.renumbered[array.place] = (chosen.cumsum() - 1)[remaining].astype(array.indices.dtype)
                if len(remaining) < len(array.indices):
                    stale_lengths.add(len(array.indices))
                if len(array.indices) and not len(remaining):
                    self.emptied.append(array.name)
        self.left_out = [array.place for array in arrays if _may_be_stale(array, stale_lengths)]

    def side_effects(self) -> SideEffects:
        def named(places: Iterable[Place]) -> list[str]:
            return [f"{path}:{member.removesuffix('.npy')}" if member else path for path, member in places]

        return SideEffects(named(self.renumbered), named(self.left_out), self.emptied)

    def write(self, target: Target) -> None:
        places = {*self.examples, *(array.place for array in _side_arrays(self.source))} - set(self.left_out)
        for path in sorted({path for path, _ in places}):
            with storage.open_file(path) as stored, target(path).open("xb") as written:
                if reading.members_of(path) == [""]:
                    self._copy((path, ""), stored, written)
                    continue
                with zipfile.ZipFile(stored) as old, zipfile.ZipFile(written, "w") as new:
                    for entry in old.infolist():
                        if (path, entry.filename) not in self.left_out:
                            with old.open(entry) as reader, new.open(copy.copy(entry), "w", force_zip64=True) as writer:
                                self._copy((path, entry.filename), reader, writer)

    def _copy(self, place: Place, reader: IO[bytes], writer: IO[bytes]) -> None:
        if place in self.renumbered:
            np.save(writer, self.renumbered[place])
        elif place in self.edited:
            array = _with_values(np.load(reader), self.edited[place])
            np.save(writer, np.asarray(array[self.examples[place]], order="F" if np.isfortran(array) else "C"))
        elif place in self.examples:
            header = npy_header(reader.read(reading.HEADER_BYTES))
            layout = {"descr": np.lib.format.dtype_to_descr(header.dtype), "fortran_order": header.fortran_order}
            shape = (int(self.examples[place].sum()), *header.shape[1:])
            np.lib.format.write_array_header_1_0(writer, layout | {"shape": shape})
            writer.writelines(reading.chosen_bytes(reader, header, self.examples[place]))
        else:
            shutil.copyfileobj(reader, writer)


def _by_array(source: Source, edits: Edits) -> dict[Place, dict[int, Any]]:
    """The new values of each array, by example."""
    edited: dict[Place, dict[int, Any]] = {}
    for index, own in edits.items():
        file = source.files[index]
        places = {array.feature: array.place for array in arrays_of(file)}
        for example, values in own.items():
            for name, value in values.items():
                if name not in places:
                    raise TfdebugError(f"Example {example} of {file.path} has no array {name} to hold a new label.")
                edited.setdefault(places[name], {})[example] = value
    return edited


def _with_values(array: Array, values: dict[int, Any]) -> Array:
    new = np.array(list(values.values()))
    if array.dtype.kind in "SU":  # a longer text would be cut
        new = np.strings.encode(new) if array.dtype.kind == "S" else new
        array = array.astype(np.result_type(array, new))
    array[list(values)] = new.reshape(-1, *array.shape[1:])
    return array


def _side_arrays(source: Source) -> list[SideArray]:
    """Found when first asked for, since only a repair needs them, and then kept with the source."""
    if "side arrays" not in source.details:
        source.details["side arrays"] = list(_find(source))
    return list(source.details["side arrays"])


def _find(source: Source) -> Iterator[SideArray]:
    """Also a shuffled order, which is as long as the examples and so passes for one of their features."""
    features = {array.place for file in source.files for array in arrays_of(file)}
    others = [path for path in source.skipped if path.lower().endswith((".npy", ".npz"))]
    for path in sorted({*source.paths, *(path for path in others if not names.name_of(path).startswith("."))}):
        for array in _arrays_in(path):
            if array.place not in features:
                yield _with_indices(source, array)
            elif ORDER.search(array.name) and _is_permutation((order := _with_indices(source, array)).indices):
                yield order


def _arrays_in(path: str) -> list[SideArray]:
    """None of a file that is not what its name says, which is then listed as any other file is."""
    try:
        return [SideArray((path, member), name, header) for member, name, header in reading.headers_in(path)]
    except ReadError:
        raise
    except TfdebugError:
        return []


def _with_indices(source: Source, array: SideArray) -> SideArray:
    """Only where its name says that it holds indices, and there is no doubt of which examples."""
    path, _ = array.place
    is_split = bool(names.split_in(array.name)) and names.without_split(array.name) in ("", "set", "split")
    is_named = is_split or bool(INDICES.search(array.name) or ORDER.search(array.name))
    is_list_of_integers = array.header.dtype.kind in "iu" and len(array.header.shape) == 1
    if not is_named or GENERAL.search(array.name) or not is_list_of_integers:
        return array
    beside = [n for n, file in enumerate(source.files) if path in (file.path, *file.more_paths)]
    if len(sets := beside or range(len(source.files))) != 1:
        return array
    with reading.open_array(*array.place) as file:
        values = np.load(file)
    is_inside = bool(((values >= 0) & (values < examples_in(source.files[sets[0]]))).all())
    return array._replace(indices=values, examples=sets[0]) if is_inside else array


def _is_permutation(values: Array | None) -> bool:
    return values is not None and bool((np.sort(values) == np.arange(len(values))).all())


def _may_be_stale(array: SideArray, stale_lengths: set[int]) -> bool:
    """Any list of whole numbers may be of indices, and any axis as long as the examples may run over them."""
    shape = array.header.shape
    if array.indices is not None or not shape or not math.prod(shape):
        return False
    if INDICES.search(array.name):
        return True
    if GENERAL.search(array.name):
        return len(shape) > 1 and not stale_lengths.isdisjoint(shape)
    return array.header.dtype.kind in "iuO" or not stale_lengths.isdisjoint(shape)
