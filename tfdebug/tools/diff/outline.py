"""All that is compared of a version besides its records. It is what a schema file keeps as its `summary`."""

import math
import re
from collections.abc import Iterator

import msgspec
import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.cells import Stored
from tfdebug.results import Array, once_each
from tfdebug.schema import names
from tfdebug.schema.categories import Categories, categories
from tfdebug.schema.feature import Feature
from tfdebug.schema.roles import Box
from tfdebug.text import printable
from tfdebug.tools.diff.quantities import class_features, extremes, has_stable_values, quantities

BINS = 10
FEWEST_FOR_RANGE = 10
COMMON_SHARE, COMMON_COUNT = 0.02, 10
"""A text is kept only if it is this common, so that no one record's text ends up in the file."""
MOST_CLASSES = 50_000
KINDS = {Stored.INT: "int64", Stored.FLOAT: "float32", Stored.BYTES: "bytes"}


class _Saved(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """People edit these, and a misspelt key would turn a check off."""


class BinCounts(_Saved):
    """Records by bin. There is one count more than there are edges or texts: the last is that of all the rest."""

    counts: list[int]
    edges: list[float] = []
    """A bin holds what is above the edge before, and at most its own."""
    texts: list[str] = []

    def __post_init__(self) -> None:
        if len(self.counts) != len(self.edges or self.texts) + 1 or min(self.counts) < 0:
            raise ValueError("there must be one count more than there are edges or texts, and none below 0")


class ClassOutline(_Saved):
    counts: dict[str, int]
    """By name, or else by number. A class that is listed and does not occur has 0."""
    numbers: dict[str, int] = {}
    """Of the named classes. Empty where the labels are texts, or have no names."""
    named: bool = False
    listed: bool = False
    """Folders or a label map say that there are no others."""

    def __post_init__(self) -> None:
        if self.numbered and self.numbered.keys() != self.counts.keys():
            raise ValueError("counts and numbers must have the same classes")

    @property
    def numbered(self) -> dict[str, int]:
        """Each class's number. Empty where the labels are texts."""
        return self.numbers if self.named else {name: int(name) for name in self.counts}


class FeatureOutline(_Saved):
    types: list[str]
    shape: list[int | None]
    records: int
    """Those with a value."""
    guessed: bool = False
    """The bytes do not show their type and shape, so only their length is compared."""
    length: int | None = None
    """Of each value, where it has no header and all are as long."""
    range: tuple[float, float] | None = None
    """Wide enough for another sample of the same data."""
    non_finite: int = 0
    classes: ClassOutline | None = None
    """For a mask, the values that it holds, once it is decoded."""
    mask_classes: dict[str, int] = {}
    """The value that a class list gives each name."""
    tallies: dict[str, BinCounts] = {}


class VersionOutline(_Saved):
    records: int
    features: dict[str, FeatureOutline]


def outline(dataset: Dataset) -> VersionOutline:
    features = {name: outline_feature(dataset, feature) for name, feature in dataset.features.items()}
    return VersionOutline(dataset.records, features)


def outline_feature(dataset: Dataset, feature: Feature, like: FeatureOutline | None = None) -> FeatureOutline:
    """With `like`, its tallies have the bins of that one."""
    summary = feature.summary
    is_plain = feature.reading.codec.is_text or feature.reading.codec.has_header
    shortest, longest = summary.length or (0, 1)
    return FeatureOutline(
        types=sorted(set(_types(dataset, feature))),
        shape=list(feature.static_shape),
        records=summary.filled,
        guessed=feature.is_bytes and feature.confidence == "guess",
        length=int(longest) if shortest == longest and not is_plain else None,
        range=None if like else _range(dataset, feature),
        non_finite=summary.non_finite,
        classes=_classes(dataset, feature),
        mask_classes={printable(name): value for value, name in feature.classes.items() if feature.is_mask},
        tallies=dict(_tallies(dataset, feature, like)),
    )


def _types(dataset: Dataset, feature: Feature) -> Iterator[str]:
    reading = feature.reading
    codec = reading.codec
    summary = feature.summary
    yield from (name for kind, name in KINDS.items() if kind != feature.kind and kind.name in summary.kinds)
    if feature.kind not in KINDS:
        return
    if isinstance(box := feature.role, Box) and not dataset.is_joined(feature):
        yield f"{reading.dtype} {box.layout} in {'pixels' if box.in_pixels else 'fractions'}"
    elif not feature.is_bytes:
        yield f"{reading.dtype} sequence" if feature.key.sequence else reading.dtype
    elif codec.is_text or codec.is_opaque:
        yield KINDS[Stored.BYTES]
    else:
        wrappers = [wrapper.name for wrapper in reading.wrappers]
        encodings = summary.formats if codec.has_header and summary.formats else [codec.name]
        yield from (" ".join([*wrappers, encoding, reading.dtype]) for encoding in encodings)
        if codec.is_audio:
            yield from (f"{rate} Hz" for rate in once_each(dataset.column(feature.name)["sample_rate"]) if rate)


def classes_of(dataset: Dataset, feature: Feature) -> Categories:
    """The labels of one of `class_features`."""
    return dataset.labels if dataset.labels and feature.is_label else categories(dataset.table, feature)


def _classes(dataset: Dataset, feature: Feature) -> ClassOutline | None:
    if mask := dataset.mask_values(feature.name):
        values, counts = np.unique(mask.values, return_counts=True)
        spelt = list(map(mask.spelt, values.tolist()))
        return ClassOutline(dict(zip(spelt, counts.tolist(), strict=True)), named=True) if len(values) < 256 else None
    if feature not in class_features(dataset) or len(classes_of(dataset, feature).names) > MOST_CLASSES:
        return None
    return class_outline(dataset, feature)


def class_outline(dataset: Dataset, feature: Feature) -> ClassOutline:
    labels = classes_of(dataset, feature)
    tally = dict(zip(labels.names, labels.counts.tolist(), strict=True))
    if feature.is_bytes:
        return ClassOutline(tally, named=True)
    known = {name.encode(errors="backslashreplace").decode(): number for number, name in feature.classes.items()}
    # Any other name is a number, or ends with one in brackets.
    numbers = {name: known[name] if name in known else int(re.findall(r"-?\d+", name)[-1]) for name in tally}
    used = set(numbers.values())
    numbers = {name: number for name, number in known.items() if number not in used} | numbers
    numbers = dict(sorted(numbers.items(), key=lambda item: item[1]))
    return ClassOutline(
        {name: tally.get(name, 0) for name in numbers},
        numbers if known else {},
        bool(known),
        bool(feature.classes_from),
    )


def _tallies(dataset: Dataset, feature: Feature, like: FeatureOutline | None) -> Iterator[tuple[str, BinCounts]]:
    for name, values in quantities(dataset, feature).items():
        if like and name not in like.tallies:
            continue
        values = np.sort(values[np.isfinite(values)])
        if len(values) and (like or values[0] < values[-1]):
            edges = like.tallies[name].edges if like else _edges(values)
            reached = np.searchsorted(values, edges, "right")
            yield name, BinCounts(np.diff(reached, prepend=0, append=len(values)).tolist(), edges)
    vocabulary = feature.summary.vocabulary
    is_category = feature.is_bytes and not feature.role and not names.is_annotation(feature.name)
    if vocabulary and is_category and has_stable_values(dataset, feature):
        total = sum(vocabulary.values())
        least = max(COMMON_COUNT, COMMON_SHARE * total)
        texts = sorted(text for text, count in vocabulary.items() if least <= count < total)
        if like:
            texts = like.tallies["text"].texts if "text" in like.tallies else []
        counts = [vocabulary.get(text, 0) for text in texts]
        if texts:
            yield "text", BinCounts([*counts, total - sum(counts)], texts=texts)


def _edges(ordered: Array) -> list[float]:
    """Round numbers near the deciles."""
    deciles = ordered[np.arange(1, BINS) * len(ordered) // BINS]
    digits = _digits((deciles[-1] - deciles[0]) or (ordered[-1] - ordered[0]))
    # Below a value that many records share, so that it has a bin of its own.
    below = [ordered[0]] if deciles[0] == ordered[-1] else []
    return sorted({round(float(edge), digits) for edge in (*below, *deciles) if edge < ordered[-1]})


def _digits(span: float) -> int:
    """The decimals that divide a span into a hundred steps or more."""
    return 2 - math.floor(math.log10(span)) if span else 6


def _range(dataset: Dataset, feature: Feature) -> tuple[float, float] | None:
    is_quantity = not (feature.is_box or feature.is_mask or feature in class_features(dataset))
    if feature.is_bytes or not feature.summary.number or not is_quantity or not has_stable_values(dataset, feature):
        return None
    lows, highs = (np.sort(values[np.isfinite(values)]) for values in extremes(dataset, feature))
    if min(len(lows), len(highs)) < FEWEST_FOR_RANGE:
        return None
    low, high = float(lows[0]), float(highs[-1])
    least = 0.25 * (high - low)
    if feature.may_be_whole and (low == high == 0 or (low < high and not feature.static_shape)):
        least = max(least, 1)  # the next count, or the first flag to be set
    below, is_bounded = _margin(-lows[::-1])
    lowest = low - max(below, least)
    highest = high + max(_margin(highs)[0], least)
    if low >= 0 and is_bounded:
        lowest = max(lowest, 0)
    step = 10.0 ** -(digits := _digits(highest - lowest))
    return round(math.floor(lowest / step) * step, digits), round(math.ceil(highest / step) * step, digits)


def _margin(ordered: Array) -> tuple[float, bool]:
    """How far past the highest value another sample may reach, and whether the values end as at a wall."""
    shoulder = ordered[-1 - min(max(len(ordered) // 10, 10), len(ordered) // 2)]
    tail = float(ordered[-1] - shoulder)
    body = float(shoulder - ordered[(len(ordered) - 1) // 2])
    heaviness = min(tail / body, 8) if body else 8
    return 4 * tail * max(heaviness, 1), tail <= 0.45 * body
