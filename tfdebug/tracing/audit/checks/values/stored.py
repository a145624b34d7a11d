"""Masks and colours that Python code made, compared with their sources."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfdebug.results import Array
from tfdebug.tracing.audit.evidence import once
from tfdebug.tracing.audit.provenance.partners import Fate, pairs_of, partner_of
from tfdebug.tracing.audit.provenance.poses import grid, sampled
from tfdebug.tracing.audit.provenance.sightings import Seen, image_of, is_made_in_python, plane_of, seen_in, sightings
from tfdebug.tracing.audit.provenance.sources import sources_in
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.parts import MOST_LEVELS
from tfdebug.tracing.epochs.planes import SIDE

COMPARED = 12
FEWEST_PIXELS = 8
CLEAR = 0.5


class Stored(NamedTuple):
    """A mask, as it is in its source and as the model gets it."""

    source: bytes
    pose: Array
    before: Array
    after: Array
    """Both are [height, width]."""

    @property
    def blended(self) -> int:
        """Its pixels that lie between two classes, in place and in value, and whose own class is nowhere near."""
        height, width = self.after.shape
        places = np.stack([*(np.indices((height, width)).reshape(2, -1) + 0.5) / [[height], [width]] - 0.5])
        back = np.linalg.inv(self.pose)
        cells = ((back[:2, :2] @ places + back[:2, 2:] + 0.5) * np.reshape(self.before.shape, (2, 1))).astype(int)
        is_inside = ((cells >= 0) & (cells < np.reshape(self.before.shape, (2, 1)))).all(axis=0).reshape(height, width)
        was = self.before[*cells.clip(0, np.reshape(self.before.shape, (2, 1)) - 1)].reshape(height, width)
        is_new = is_inside.copy()
        reach = 2 + max(height, width) // 64
        for level in np.unique(was[is_inside]):
            values, counts = np.unique(self.after[(was == level) & is_inside], return_counts=True)
            is_near = _around(_around(was == level, reach, 0).max(axis=-1), reach, 1).max(axis=-1)
            is_new &= ~(is_near & (self.after == values[counts.argmax()]))
        near = np.concatenate([_around(self.after, 1, axis) for axis in (0, 1)], axis=-1)
        count = int((is_new & (near.min(axis=-1) < self.after) & (self.after < near.max(axis=-1))).sum())
        return count if count >= FEWEST_PIXELS else 0


def _around(values: Array, reach: int, axis: int) -> Array:
    padding = [(reach, reach) if each == axis else (0, 0) for each in (0, 1)]
    return sliding_window_view(np.pad(values, padding, "edge"), 2 * reach + 1, axis)


@once
def stored_masks(tried: Attempt) -> list[Stored]:
    """Those whose source has a few levels, and is no JPEG, which comes blurred."""
    if not (partner := partner_of(tried)) or not is_made_in_python(tried):
        return []
    sources = sources_in(tried)
    own = (pair for pair in pairs_of(tried) if pair.fate is Fate.TOGETHER and pair.source != pair.image.source)
    seen = [Seen(pair.image.row, pair.source, pair.pose) for pair in own] or seen_in(tried, partner, COMPARED)
    found = []
    for row, source, pose in seen[:COMPARED]:
        if not source.lower().endswith((b".jpg", b".jpeg")) and (stored := sources.shelf.picture(source)) is not None:
            found.append(Stored(source, pose, _levels(stored), _levels(row[partner.index])))
    return [each for each in found if len(np.unique(each.before)) <= MOST_LEVELS // 2]


def _levels(mask: Array) -> Array:
    """One number for each colour, and the class of a one-hot pixel."""
    layers = np.atleast_3d(mask).astype(np.float64)
    if layers.shape[2] == 1 or (layers == layers[..., :1]).all():
        return layers[..., 0]
    is_one_hot = np.allclose(layers.sum(axis=2), 1)
    return layers @ (np.arange(layers.shape[2]) if is_one_hot else np.e ** np.arange(layers.shape[2]))


def has_red_and_blue_swapped(tried: Attempt) -> bool | None:
    """Beside its sources. None where these are grey, or its images were not known again."""
    agreements = []
    if not (image := image_of(tried)):
        return None
    for seen in sightings(tried)[:COMPARED]:
        pictures = sources_in(tried).shelf.picture(seen.source, SIDE), seen.row[image.index]
        before, after = (_tint(each) for each in pictures)
        if before is not None and after is not None:
            moved, is_inside = sampled(after, seen.pose @ grid())
            with np.errstate(all="ignore"):
                agreements.append(np.nan_to_num(np.corrcoef(before.ravel()[is_inside], moved[is_inside])[0, 1]))
    agreement = np.median(agreements) if len(agreements) > 2 else 0
    return bool(agreement < 0) if abs(agreement) > CLEAR else None


def _tint(picture: Array | None) -> Array | None:
    """Red less blue, as a plane."""
    if picture is None or picture.shape[2:] != (3,):
        return None
    tint = plane_of(picture[..., 0].astype(np.float32) - picture[..., 2])
    return tint.astype(np.float32) if tint.any() else None
