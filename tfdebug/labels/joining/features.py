"""The columns of several label sets as one set of features, cut up so that each image file carries its own values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128_hexdigest

from tfdebug.formats.cells import Stored
from tfdebug.labels.joining.matched import Matched, entries_of
from tfdebug.labels.layout import Column
from tfdebug.results import Array

DTYPES = {Stored.INT: "int64", Stored.FLOAT: "float32", Stored.BYTES: "object"}


@dataclass(frozen=True)
class Joined:
    """A feature that comes from label files."""

    name: str
    kind: Stored
    is_list: bool
    are_files: bool
    role: str = field(repr=False)
    classes: Mapping[int, str] = field(repr=False, hash=False)
    is_numbered: bool = field(repr=False)
    """The files hold the classes' names, and not their numbers."""
    origin: str = field(repr=False)
    """The first label set that has it, or the file that names its classes."""


class Values(tuple[Any, ...]):
    """An image's value of each feature: the bytes of its numbers, a tuple of texts or of files, or None."""

    def __repr__(self) -> str:
        """The cache's keys are made of this, and polygons are long."""
        return xxh3_128_hexdigest(b"\xff|".join(own if isinstance(own, bytes) else ascii(own).encode() for own in self))


class Part(NamedTuple):
    owner: Matched
    column: Column


def join_features(taken: Sequence[Matched], images: int) -> tuple[tuple[Joined, ...], list[Values]]:
    parts: dict[str, list[Part]] = {}
    for own in taken:
        for name, column in own.annotations.columns.items():
            parts.setdefault(name, []).append(Part(own, column))
    features = tuple(_feature(name, own) for name, own in parts.items())
    columns = [_by_image(feature, parts[feature.name], images) for feature in features]
    return features, list(map(Values, zip(*columns, strict=True))) if columns else [Values()] * images


def _feature(name: str, parts: Sequence[Part]) -> Joined:
    columns = [part.column for part in parts]
    first = columns[0]
    kinds = {column.values.dtype.kind for column in columns if len(column.values)} or {first.values.dtype.kind}
    is_numbered = first.role == "label" and "O" in kinds
    if is_numbered:
        classes = dict(enumerate(sorted({str(text) for column in columns for text in set(column.values.tolist())})))
    else:
        classes = {number: text for column in reversed(columns) for number, text in (column.classes or {}).items()}
    kind = Stored.INT
    if not is_numbered and kinds & {"O", "f"}:
        kind = Stored.BYTES if "O" in kinds else Stored.FLOAT
    is_list = any(column.entries is not None and not column.is_single for column in columns)
    role = "none" if kind == Stored.FLOAT and first.role == "label" else first.role
    labels = parts[0].owner.labels
    origin = labels.classes_from if classes else labels.path
    return Joined(name, kind, is_list, first.are_files, role, classes, is_numbered, origin)


def _by_image(feature: Joined, parts: Sequence[Part], images: int) -> list[Any]:
    cells: list[Any] = [None] * images
    for owner, column in reversed(parts):
        entries = entries_of(column)
        values = column.values
        if (np.diff(entries) < 0).any():
            values = values[np.argsort(entries, kind="stable")]
        edges = np.append(0, np.bincount(entries, minlength=len(owner.annotations.images)).cumsum())
        stored = _stored(feature, values)
        edges *= len(stored) // max(len(values), 1)
        own_images, own_entries = owner.firsts
        spans = zip(own_images.tolist(), edges[own_entries].tolist(), edges[own_entries + 1].tolist(), strict=True)
        for image, start, stop in spans:
            cells[image] = stored[start:stop] if feature.is_list or start < stop else None
    return cells


def _stored(feature: Joined, values: Array) -> bytes | tuple[Any, ...]:
    if feature.are_files:
        return tuple(values.tolist())
    if feature.kind == Stored.BYTES:
        return tuple(text if isinstance(text, bytes) else str(text).encode() for text in values.tolist())
    if feature.is_numbered:
        numbers = {text: number for number, text in feature.classes.items()}
        values = np.array([numbers[str(text)] for text in values.tolist()])
    with np.errstate(over="ignore"):  # what float32 cannot hold is infinite, and reported as such
        return values.astype(DTYPES[feature.kind], copy=False).tobytes()
