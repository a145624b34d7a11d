"""Finding the labels and tokens that a model has no place for."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Cause
from tfdebug.formats.cells import Stored
from tfdebug.pipeline.graph import GraphError
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.reading.reader import spread_rows
from tfdebug.results import Array, once_each
from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.text import listed, share
from tfdebug.tools.explain.search.training.label_forms import with_stored_labels
from tfdebug.tools.explain.suspect import Clues, Suspect

DECODED_AT_MOST = 2000
SIZE_WORDS = {"height", "width", "depth", "channels", "shape", "size", "length", "rows", "cols"}
VOID = (-1, 255)
"""What masks hold where a pixel has no class."""


@dataclass(frozen=True)
class Ids:
    """The whole numbers of a feature, with the record of each."""

    feature: Feature
    values: Array
    rows: Array
    searched: int
    """How many records they are from."""


def out_of_range(dataset: Dataset, clues: Clues) -> list[Suspect]:
    candidates = [f for f in dataset.features.values() if f.is_label or f.is_mask or names.is_about_class(f.name)]
    candidates.sort(key=lambda feature: not feature.is_label)
    return [next(_outside(dataset, clues, candidates, "units"), None) or _computed(dataset, clues)]


def past_the_table(dataset: Dataset, clues: Clues) -> list[Suspect]:
    """Tokens are lists, so those are tried before single ids and labels."""
    features = (f for f in dataset.features.values() if not (f.is_image or f.is_box or f.is_keypoints))
    candidates = [feature for feature in features if not SIZE_WORDS.intersection(names.words(feature.name))]
    candidates.sort(key=lambda feature: (feature.is_label, not feature.static_shape))
    is_embedding = "embedding" in clues.text.lower()
    found = list(itertools.islice(_outside(dataset, clues, candidates, "input_dim" if is_embedding else ""), 2))
    if not found:
        return [_computed(dataset, clues)]
    first = dataset.feature(found[0].feature or "")
    if first.static_shape or (len(found) == 1 and (is_embedding or first.is_label)):
        return found[:1]
    # Any column of numbers may hold this one by chance.
    check = "See whether this feature is the one that is looked up."
    return [replace(cause, confirmed=False, check=check) for cause in found]


def _outside(dataset: Dataset, clues: Clues, features: list[Feature], argument: str) -> Iterator[Suspect]:
    """`argument` is the one that sets how many ids the model takes, where that is known."""
    label = clues.number("label") or 0
    limit = clues.number("limit") or 0
    for feature in features:
        ids = _ids(dataset, feature, label)
        if ids is None or not (ids.values == label).any():
            continue
        is_outside = (ids.values < 0) | (ids.values >= limit)
        rows = once_each(ids.rows[is_outside])
        odd = listed([str(value) for value in once_each(ids.values[is_outside])[:10_000].tolist()], 5)
        message = f"{feature.name}: {share(len(rows), ids.searched, 'record', 'have')} a value "
        message += f"outside the 0 to {limit - 1} that the model takes: {odd}."
        if ids.searched < dataset.records:
            message += f" Those are a sample of the {dataset.records:,}."
        fix, line = _range_fix(ids, limit, argument)
        locations = dataset.locations(rows)
        yield Suspect(Cause.LABEL_RANGE, message, "", fix, True, feature.name, locations=locations, line=line)


def _computed(dataset: Dataset, clues: Clues) -> Suspect:
    """The code may shift the labels or look them up, so the records are not cleared."""
    absent = f"No label that was searched is {clues.word('label')}, so the code may compute it."
    return with_stored_labels(clues.suspects[0], dataset, absent)


def _range_fix(ids: Ids, limit: int, argument: str) -> tuple[str, str]:
    """In words, and as code where the numbers leave no choice."""
    used = once_each(ids.values)
    lowest = int(used[0])
    highest = int(used[-1])
    outside = used[(used < 0) | (used >= limit)].tolist()
    is_far = lowest < 0 or (argument == "units" and outside[0] > 2 * limit + 1 and len(used) > len(outside))
    if ids.feature.is_mask and used.tolist() == [0, 255] and limit <= 2:
        return "The mask is black and white. Make it 0 and 1.", "mask = mask // 255"
    if ids.feature.is_mask and len(outside) == 1 and outside[0] in VOID:
        loss = f"loss=keras.losses.SparseCategoricalCrossentropy(ignore_class={outside[0]})"
        return f"{outside[0]} usually marks pixels with no class. Have the loss ignore them.", loss
    if is_far and len(outside) > 1:
        return "These are ids, not class numbers. Number them from 0 with keras.layers.IntegerLookup.", ""
    if is_far:
        advice = f"{outside[0]} is no class number, and may mean unlabelled. Correct those records, or leave them out."
        keep = f"dataset = dataset.filter(lambda inputs, label: label != {outside[0]})  # before batch()"
        return advice, keep if ids.feature.is_label and not ids.feature.static_shape else ""
    if argument == "units" and (lowest, highest) == (1, limit) and limit > 1:
        shift = "dataset = dataset.map(lambda inputs, label: (inputs, label - 1))"
        return f"The labels count from 1 to {limit}. Make them count from 0.", shift
    advice = f"The highest is {highest}, so the model needs room for {highest + 1}."
    if argument == "units" and (highest, limit) == (1, 1):
        advice += " Give it a softmax over two, or keep one sigmoid unit and use binary_crossentropy."
    return advice, f"{argument}={highest + 1}" if argument else ""


def _ids(dataset: Dataset, feature: Feature, wanted: int) -> Ids | None:
    """None where the feature cannot hold the wanted number."""
    if feature.is_bytes:
        is_whole = "int" in feature.reading.dtype and not feature.is_image
        return _decoded_ids(dataset, feature) if is_whole and feature.static_shape else None
    lowest, highest = feature.summary.number or (1, 0)
    if not lowest <= wanted <= highest or (feature.kind == Stored.FLOAT and not names.is_about_class(feature.name)):
        return None
    values, rows = dataset.numbers(feature.name)
    return Ids(feature, np.nan_to_num(values).astype(np.int64), rows, dataset.records)


def _decoded_ids(dataset: Dataset, feature: Feature) -> Ids | None:
    """The table has no values of a mask or of raw tokens, so some records are decoded."""
    program = Program.of(dataset, [feature.name], filtered=False)
    rows = spread_rows(dataset, DECODED_AT_MOST, np.flatnonzero((dataset.shapes(feature.name) >= 0).all(axis=1)))
    try:
        values = program.ask(functools.partial(_distinct_ids, name=feature.name), rows) if len(rows) else []
    except GraphError:
        return None
    if not values or len(values) != len(rows):
        return None
    return Ids(feature, np.concatenate(values), np.repeat(rows, list(map(len, values))), len(rows))


def _distinct_ids(elements: Any, name: str) -> list[Array]:
    from tfdebug.runtime.tensorflow import tf

    distinct = elements.map(lambda features: tf.unique(tf.reshape(tf.cast(features[name], tf.int64), [-1])).y)
    return list(distinct.as_numpy_iterator())
