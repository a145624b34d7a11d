"""Keys of a feature in two versions, equal where the values are the same, however each version stores them."""

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.cells import Stored
from tfdebug.results import Array
from tfdebug.schema.content.photos import level_scale
from tfdebug.schema.feature import Feature
from tfdebug.tools.diff.multisets import Both, folded, unshared
from tfdebug.tools.diff.quantities import box_fractions
from tfdebug.tools.review.checks.duplicates import identity
from tfdebug.tools.review.checks.duplicates.findings import NEARNESS
from tfdebug.tools.review.checks.duplicates.similar import Thumbnails, near_leaders

BOX_ROUNDING = 1e-4
"""Of the image's side. Label files round differently, and a pixel is far more."""
BOX_WEIGHTS = np.array([0.3183, 0.2718, 0.1414, 0.1732])
"""Any that are unlikely to give two boxes one sum."""


def value_keys(old: Dataset, new: Dataset, was: Feature, now: Feature) -> Both:
    are_numbers = not (was.is_bytes or now.is_bytes or now.has_pixels)
    if are_numbers and (was.kind != now.kind or old.source.format.name != new.source.format.name):
        # A TFRecord keeps a float in 32 bits, whatever it was before.
        dtype = np.float32 if Stored.FLOAT in (was.kind, now.kind) else np.int64
        return Both(number_keys(old, was, dtype), number_keys(new, now, dtype))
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
    keys = Both(unshared(old.records, True), unshared(new.records, False))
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
    return dataset.remember("box order", lambda: np.lexsort((corners @ BOX_WEIGHTS, rows)))


def box_keys(dataset: Dataset, step: float = 0) -> Array:
    """With a step, of the corners rounded to it."""
    corners, rows = box_fractions(dataset)
    corners = corners[box_order(dataset)].ravel()
    words = np.floor(corners.clip(-1e9, 1e9) / step + 0.4321).astype(np.int64) if step else corners.view(np.uint64)
    assert dataset.boxes
    keys = folded(dataset.records, np.repeat(rows, 4), words)
    if len(uneven := dataset.boxes.uneven_rows(dataset.table)):  # they make no boxes, so their lists stand for them
        keys[uneven] = sum(_stored_keys(dataset, feature)[uneven] for feature in dataset.boxes.features)
    return keys


def entry_pairs(old_rows: Array, new_rows: Array, pairs: Both) -> tuple[Both, Array]:
    """The entries of the pairs of records that have equally many, side by side; and the index of each one's pair."""
    starts = Both(np.searchsorted(old_rows, pairs.old), np.searchsorted(new_rows, pairs.new))
    counts = np.searchsorted(new_rows, pairs.new, "right") - starts.new
    counts[counts != np.searchsorted(old_rows, pairs.old, "right") - starts.old] = 0
    which = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(which)) - (counts.cumsum() - counts)[which]
    return Both(starts.old[which] + places, starts.new[which] + places), which


def same_box_keys(old: Dataset, new: Dataset, pairs: Both) -> Both:
    """A new record has the key of its partner where their boxes differ only by rounding."""
    keys = Both(box_keys(old), box_keys(new))
    pairs = pairs.where(keys.differ(pairs))
    (was, old_rows), (now, new_rows) = box_fractions(old), box_fractions(new)
    entries, which = entry_pairs(old_rows, new_rows, pairs)
    is_off = np.abs(was[box_order(old)[entries.old]] - now[box_order(new)[entries.new]]).max(axis=1) > BOX_ROUNDING
    close = pairs.where(np.setdiff1d(which, which[is_off]))
    keys.new[close.new] = keys.old[close.old]
    return keys
