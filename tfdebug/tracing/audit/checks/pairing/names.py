"""Files that belong together by their names, such as an image and its mask."""

import os
import re
from typing import Any

import numpy as np
import pandas as pd

from tfdebug.results import Array
from tfdebug.tracing.audit.records import among, distinct, replaced, short, thumbnail

SORTED = "Derive each path from its partner's, or sort both lists in the same way and see that no file is missing."
COMPARED = 12
SIDE = 16
DIGITS = b"0123456789"


def partners(files: Array, others: Array) -> Array | None:
    """For each file, the one among the others that has its name, or nothing. None where names do not pair them."""
    one, other = distinct(files), distinct(others)
    if among(one, other).any():  # frames of a video, or pairs from one pool
        return None
    for start in (rb"^.*/", rb"^.*/(?=.*/)", rb"^\Z"):
        keys = [_keys(replaced(each, start)) for each in (one, other)]
        are_unique = all(len(distinct(each)) == len(each) for each in keys)
        if are_unique and 2 * among(*keys).sum() >= len(one) > 1:
            named = pd.Series(other, keys[1]).reindex(keys[0], fill_value=b"").to_numpy()
            return np.asarray(named[pd.Index(one).get_indexer(pd.Index(files))])
    return None


def differing(files: Array, others: Array, is_wrong: Array) -> str:
    row = int(is_wrong.argmax())
    return (
        f"{is_wrong.sum():,} of {len(files):,} pairs of files differ in name: "
        f"{short(files[row])} comes with {short(others[row])}."
    )


def _keys(names: Array) -> Array:
    """Without what all of them start and end with, and without zeros before a number.

    >>> _keys(np.array([b"gt_ulm_010_mask.png", b"gt_bonn_020_mask.png"], object)).tolist()
    [b'ulm_10', b'bonn_20']
    """
    stems = replaced(names, rb"\.[^./\n]*$")
    start = os.path.commonprefix(stems.tolist()).rstrip(DIGITS)
    backwards: list[Any] = b"\0".join(stems)[::-1].split(b"\0")
    end: Any = os.path.commonprefix(backwards)[::-1]
    end = end.lstrip(DIGITS)
    return replaced(stems, b"^%s|%s$|(?<![0-9])0+(?=[0-9])" % (re.escape(start), re.escape(end)))


def look_alike(files: Array, named: Array) -> bool:
    """Each image resembles the one of its name more than the others, as a noisy or a smaller copy does."""
    pairs = dict(zip(files[named != b""][: 4 * COMPARED], named[named != b""], strict=False))
    small = [[thumbnail(path, SIDE) for path in pair] for pair in list(pairs.items())[:COMPARED]]
    rows = [[image.ravel() for image in pair if image is not None and np.ptp(image)] for pair in small]
    images = np.array([pair for pair in rows if len(pair) == 2])
    if len(images) < COMPARED / 2:
        return False
    likeness = np.abs(np.corrcoef(images[:, 0], images[:, 1])[: len(images), len(images) :])
    return bool((likeness.argmax(axis=1) == np.arange(len(images))).mean() > 0.6)
