"""Keys of a feature in two versions, equal where the values are the same, however each version stores them."""

import contextlib

import numpy as np
from xxhash import xxh3_64_intdigest

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.results import Array
from tfdebug.schema.content.photos import level_scale
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.table.fetch import stream_records
from tfdebug.tools.diff.multisets import Both, folded, of_both, summed, unshared
from tfdebug.tools.diff.quantities import box_fractions
from tfdebug.tools.review.checks.duplicates import identity
from tfdebug.tools.review.checks.duplicates.findings import NEARNESS
from tfdebug.tools.review.checks.duplicates.similar import Thumbnails, near_leaders

BOX_ROUNDING = 1e-4
"""Of the image's side. Label files round differently, and a pixel is far more."""
BOX_WEIGHTS = np.sqrt([2, 3, 5, 7]) / 9
"""Unrelated, so that two boxes are most unlikely to have one sum. That of fractions is below 1."""


def value_keys(old: Dataset, new: Dataset, was: Feature, now: Feature) -> Both:
    # A TFRecord keeps a float in 32 bits, whatever it was before.
    dtype = np.float32 if "float" in was.reading.dtype + now.reading.dtype else np.int64
    are_numbers = not (was.is_bytes or now.is_bytes or was.has_pixels or now.has_pixels)
    is_same_format = old.source.format.name == new.source.format.name
    if are_numbers and not (was.kind == now.kind and is_same_format):
        return Both(number_keys(old, was, dtype), number_keys(new, now, dtype))
    is_stored_alike = was.reading.encoding == now.reading.encoding and (was.is_bytes or is_same_format)
    if not is_stored_alike and _is_tensor(was) and _is_tensor(now):
        return Both(_tensor_keys(old, was, dtype), _tensor_keys(new, now, dtype))
    stored = Both(_stored_keys(old, was), _stored_keys(new, now))
    if was.name not in old.pixels or now.name not in new.pixels or not old.records:
        return stored
    # Equal files are equal, even where one version decodes them to more channels.
    decoded = Both(_pixel_keys(old, was, stored.old), _pixel_keys(new, now, stored.new))
    order = np.argsort(stored.old)
    nearest = order[np.searchsorted(stored.old[order], stored.new).clip(max=old.records - 1)]
    return Both(decoded.old, np.where(stored.old[nearest] == stored.new, decoded.old[nearest], decoded.new))


def _stored_keys(dataset: Dataset, feature: Feature) -> Array:
    keys = identity.stored_keys(dataset, feature)
    return keys + dataset.column(feature.name)["steps"].astype(np.uint64) if feature.key.sequence else keys


def number_keys(dataset: Dataset, feature: Feature, dtype: type[np.generic]) -> Array:
    numbers, rows = dataset.numbers(feature.name)
    with np.errstate(over="ignore"):
        numbers = numbers.astype(dtype)
    return folded(dataset.records, rows, numbers.view(f"u{numbers.itemsize}"))


def _is_tensor(feature: Feature) -> bool:
    """Numbers that need no decoder, in a list, in raw bytes or behind a header."""
    return feature.reading.dtype != "string" and not (feature.is_encoded_image or feature.reading.codec.is_audio)


def _tensor_keys(dataset: Dataset, feature: Feature, dtype: type[np.generic]) -> Array:
    """The table has hashes of the stored form only, so this reads the records."""

    def read() -> Array:
        keys = _stored_keys(dataset, feature).copy()
        for record in stream_records(dataset.table, np.arange(dataset.records)):
            with contextlib.suppress(TfdebugError), np.errstate(all="ignore"):  # a broken value keeps its key
                tensors = (tensor.astype(dtype).tobytes() for tensor in decode_feature(record, feature))
                keys[record.row] = xxh3_64_intdigest(b"".join(tensors))
        return keys

    return dataset.remember(("tensor keys", feature.name, dtype.__name__), read)


def _pixel_keys(dataset: Dataset, feature: Feature, stored: Array) -> Array:
    measures = dataset.pixels[feature.name].values
    rows = dataset.image_rows(feature.name)
    height, width, _ = dataset.image_shapes(feature.name).astype(np.int64).T
    keys = folded(dataset.records, rows, measures["digest"] + (height << 32) + width)
    broken = rows[~measures["decoded"]]
    keys[broken] = stored[broken]
    return keys


def likeness_keys(old: Dataset, new: Dataset, was: Feature, now: Feature, among: Both) -> Both | None:
    """Equal for resized and recompressed copies among those rows. None where the pixels cannot be compared."""
    sides = [_thumbnails(old, was, among.old), _thumbnails(new, now, among.new)]
    if sides[0] is None or sides[1] is None:
        return None
    images = Thumbnails(*map(np.concatenate, zip(sides[0], sides[1], strict=True)))
    leaders = near_leaders(images, np.arange(len(images.spread)), NEARNESS.default)
    keys = unshared(old.records, new.records)
    keys.old[among.old] = leaders[: len(among.old)]
    keys.new[among.new] = leaders[len(among.old) :]
    return keys


def _thumbnails(dataset: Dataset, feature: Feature, rows: Array) -> Thumbnails | None:
    if feature.name not in dataset.pixels or not feature.is_one_image:
        return None
    measures = dataset.pixels[feature.name].values
    if not (scale := level_scale(feature, measures)):
        return None
    images = np.searchsorted(dataset.image_rows(feature.name), rows)
    own = Thumbnails.of(measures[images], dataset.image_shapes(feature.name)[images, :2], *scale)
    return own._replace(levels=own.levels[:, [0, 1, 2] if own.levels.shape[1] == 3 else [0, 0, 0]])


def box_order(dataset: Dataset) -> Array:
    """Sorts the boxes within each record, since the order in which they were drawn means nothing."""
    corners, rows = box_fractions(dataset)
    return dataset.remember("box order", lambda: np.argsort(rows + (corners @ BOX_WEIGHTS + 0.05) % 1, kind="stable"))


def box_keys(dataset: Dataset, step: float = 0) -> Array:
    """Of each record's boxes in any order, from a weighted sum of each one's corners, rounded to the step if any."""
    assert dataset.boxes
    corners, rows = box_fractions(dataset)
    sums = (corners * BOX_WEIGHTS).sum(axis=1)  # a matrix product may round a row by where it stands
    keys = summed(dataset.records, rows, (np.floor(sums / step) if step else sums).view(np.uint64))
    if len(uneven := dataset.boxes.uneven_rows(dataset.table)):  # they make no boxes, so their lists stand for them
        keys[uneven] = sum(_stored_keys(dataset, feature)[uneven] for feature in dataset.boxes.features)
    return keys


def entry_pairs(rows: Both, pairs: Both) -> tuple[Both, Array]:
    """The entries of the pairs of records that have equally many, side by side; and the index of each one's pair.

    `rows` has the record of each entry.
    """
    old, new = (np.bincount(own, minlength=paired.max(initial=0) + 1) for own, paired in zip(rows, pairs, strict=True))
    counts = np.where(old[pairs.old] == new[pairs.new], new[pairs.new], 0)
    which = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(which)) - (counts.cumsum() - counts)[which]
    starts = Both((old.cumsum() - old)[pairs.old], (new.cumsum() - new)[pairs.new])
    return Both(starts.old[which] + places, starts.new[which] + places), which


def same_box_keys(old: Dataset, new: Dataset, pairs: Both) -> Both:
    """A new record has the key of its partner where their boxes differ only by rounding."""
    keys = of_both(box_keys, old, new)
    pairs = pairs.where(keys.differ(pairs))
    (was, old_rows), (now, new_rows) = box_fractions(old), box_fractions(new)
    entries, which = entry_pairs(Both(old_rows, new_rows), pairs)
    is_off = np.abs(was[box_order(old)[entries.old]] - now[box_order(new)[entries.new]]).max(axis=1) > BOX_ROUNDING
    close = pairs.where(np.setdiff1d(which, which[is_off]))
    keys.new[close.new] = keys.old[close.old]
    return keys
