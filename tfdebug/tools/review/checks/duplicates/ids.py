"""Ids that tie records together, such as a patient or a scene, and that occur in two splits."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Finding
from tfdebug.formats.cells import Stored
from tfdebug.results import Array, once_each
from tfdebug.schema import names
from tfdebug.schema.categories import Categories
from tfdebug.schema.feature import Feature
from tfdebug.text import listed, share
from tfdebug.tools.review.checks.check import Advice, Evidence
from tfdebug.tools.review.checks.duplicates.copies import Copies
from tfdebug.tools.review.checks.duplicates.groups import CopyGroups, in_mixed_sets, leaders_of
from tfdebug.tools.review.checks.duplicates.identity import stored_keys

NUMBERED = r"_?((instance_)?u?u?id|idx|index|nb?r|no|num(ber)?|name|key|code)"
SOURCES = "scene|subject|study|case|series|slide|video|recording|speaker|person|volume|scan|exam|lesion|specimen"
NEVER_SHARED = re.compile(rf"(^|[/_ -])((patient|participant)({NUMBERED})?|({SOURCES}){NUMBERED}|mrn)$")
MAY_BE_ID = re.compile(
    rf"(^|[/_ -])(({SOURCES}|group|session|episode|tile|site|clip|sequence)({NUMBERED})?|(p|u|uu)?id)$"
)
"""Without more, `scene` or `subject` is as often a category."""
SHARED_BY_NATURE = re.compile(r"user|customer|item|product|movie|camera|device|sensor|frame|step|type|lang")
"""A model is meant to meet these again."""
MOST_CATEGORIES = 9
"""A feature with no more values than this may sort the records into kinds, whatever its name."""
PLACEHOLDERS = ("", "-1", "unknown", "none", "None", "nan", "N/A")
LEAST_IDS = 3
RECORDS_SEEN = 100_000
SPOILING_SHARE = 0.01
WHY = "Records with one id are much alike, so the model is scored on what it has all but seen."


def id_leaks(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    splits = dataset.splits
    if splits is None or len(set(splits.names) - {"(none)"}) < 2:
        return
    for feature in filter(_is_named_as_id, dataset.features.values()):
        if finding := _leak(evidence, feature, splits):
            yield finding


def source_ids(dataset: Dataset) -> Iterator[Feature]:
    """The features that say where a record came from, so that one id in two splits would be a leak."""
    for feature in filter(_is_named_as_id, dataset.features.values()):
        has_id = _has_id(dataset, feature)
        distinct, ids = np.unique(stored_keys(dataset, feature)[has_id], return_inverse=True)
        is_source = _is_never_shared(feature) or _names_sources(dataset, feature, len(distinct))
        if is_source and LEAST_IDS <= len(distinct) < len(ids) and not _is_the_class(dataset, has_id, ids):
            yield feature


def same_id(dataset: Dataset, feature: Feature) -> Array:
    """The leaders of the records with one value of the feature. Those that have none stand alone."""
    has_id = _has_id(dataset, feature)
    if not feature.is_bytes:  # a hash may be negative
        has_id |= dataset.column(feature.name).first_numbers() < -1
    return np.where(has_id, leaders_of(stored_keys(dataset, feature)), np.arange(dataset.records))


def _is_never_shared(feature: Feature) -> bool:
    return bool(NEVER_SHARED.search(names.snake_case(feature.name)))


def _is_named_as_id(feature: Feature) -> bool:
    name = names.snake_case(feature.name)
    is_whole = feature.kind == Stored.INT or feature.may_be_whole
    is_one_value = feature.summary.count == (1, 1) and (is_whole or feature.reading.codec.is_text)
    is_named = NEVER_SHARED.search(name) or MAY_BE_ID.search(name)
    return is_one_value and bool(is_named) and not feature.role and not names.is_annotation(name)


def _leak(evidence: Evidence, feature: Feature, splits: Categories) -> Finding | None:
    dataset = evidence.dataset
    keys = stored_keys(dataset, feature)
    is_sure = _is_never_shared(feature)
    is_in_split = np.array([name != "(none)" for name in splits.names])[splits.codes]
    has_id = _has_id(dataset, feature) & is_in_split
    seen = keys[has_id & (splits.codes == splits.counts.argmax())][:RECORDS_SEEN]
    if not is_sure and len(once_each(seen)) == len(seen):  # it names the record, and copies are found by content
        return None
    leaders = np.where(has_id, leaders_of(keys), np.arange(dataset.records))
    if not (groups := CopyGroups(leaders, in_mixed_sets(leaders, splits.codes, has_id))):
        return None
    _, firsts, ids = np.unique(leaders[has_id], return_index=True, return_inverse=True)
    counts = _records_by_id_and_split(ids, splits.codes[has_id])
    if len(counts) < LEAST_IDS or _restarts(_numbers(dataset, feature, np.flatnonzero(has_id)[firsts]), counts):
        return None
    should_be_apart = is_sure or _names_sources(dataset, feature, len(counts))
    if not _were_kept_apart(counts) and (not should_be_apart or _is_the_class(dataset, has_id, ids)):
        return None
    leaked = np.bincount(splits.codes[groups.rows], minlength=len(splits.names))
    message = f"{share(len(groups), len(counts), 'id')} in more than one split: "
    message += f"{listed([splits.names[code] for code in np.flatnonzero(leaked)])}. {leaked.sum():,} records have them."
    spoils = is_sure and (leaked > SPOILING_SHARE * splits.counts).any()
    condition = "Split" if is_sure else "If the model is to work on new ones, split"
    evidence = evidence.saying(Advice(f"{condition} by {feature.name}, or keep each id in one split only", "drop"), WHY)
    finding = evidence.in_records("error" if spoils else "warning", groups.rows, message, feature.name)
    copies = Copies(dataset, feature, leaders, leaders)
    return copies.mendable(replace(finding, detail=lambda row: splits.of(row)[0]), groups, surplus=copies.leaked)


def _records_by_id_and_split(ids: Array, splits: Array) -> Array:
    """[ids, splits], without the splits that have no id."""
    width = splits.max() + 1
    counts = np.bincount(ids * width + splits, minlength=(ids.max() + 1) * width).reshape(-1, width)
    return counts[:, counts.any(axis=0)]


def _names_sources(dataset: Dataset, feature: Feature, ids: int) -> bool:
    """Whether an id of any name says where images or signals came from. In a table it is usually an input."""
    is_table = not any(each.static_shape for each in dataset.features.values())
    return ids > MOST_CATEGORIES and not is_table and not SHARED_BY_NATURE.search(feature.name.lower())


def _has_id(dataset: Dataset, feature: Feature) -> Array:
    column = dataset.column(feature.name)
    if not feature.is_bytes:
        return np.asarray(column.first_numbers() >= 0)
    is_placeholder = np.any([column.equals_text(text) for text in PLACEHOLDERS], axis=0)
    return column.per_record(~is_placeholder, column.value_rows, False)


def _numbers(dataset: Dataset, feature: Feature, rows: Array) -> Array:
    """The id of each of these records as a number. A text gives the one that it ends in, or else -1."""
    column = dataset.column(feature.name)
    if not feature.is_bytes:
        return np.asarray(column.first_numbers()[rows])
    if not feature.summary.vocabulary:
        return np.full(len(rows), -1)
    texts, codes = column.text_codes()
    numbers = np.array([int(end[0]) if (end := re.search(r"\d{1,9}$", text)) else -1 for text in texts])
    return np.asarray(numbers[column.per_record(codes, column.value_rows)[rows]])


def _restarts(numbers: Array, counts: Array) -> bool:
    """Whether each split counts its own ids from 0 or 1. `counts` has the records of each id in each split."""
    runs = [np.sort(numbers[is_there]) for is_there in (counts > 0).T]
    if not all(run[0] in (0, 1) and (np.diff(run) == 1).all() for run in runs):
        return False
    # A split at random has all the same ids too, but fewer records of each where it is smaller.
    lengths = [len(run) for run in runs]
    return bool(min(lengths) <= 0.8 * max(lengths) or (counts == counts[:, :1]).all())


def _were_kept_apart(counts: Array) -> bool:
    """Whether the splits were evidently made by this id: they share far fewer than a split at random would."""
    is_shared = (counts > 0).sum(axis=1) > 1
    sizes = counts.sum(axis=0)
    by_chance = (1 - ((sizes / sizes.sum()) ** counts.sum(axis=1)[:, None]).sum(axis=1)).sum()
    has_its_own = all(is_shared[is_there].mean() <= 0.5 for is_there in (counts > 0).T)
    return bool(has_its_own and is_shared.sum() <= 0.4 * by_chance)


def _is_the_class(dataset: Dataset, has_id: Array, ids: Array) -> bool:
    """As where the task is to tell who is speaking."""
    if dataset.labels is None:
        return False
    labels = dataset.labels.first(dataset.records)[has_id]
    pairs = ids * (labels.max() + 2) + labels
    return len(once_each(labels)) == len(once_each(ids)) == len(once_each(pairs))
