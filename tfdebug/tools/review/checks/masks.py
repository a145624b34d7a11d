"""The values in each mask, against those in the other masks."""

import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tfdebug.codecs import JPEG
from tfdebug.findings import Finding, Severity
from tfdebug.labels.joining.format import paths_of
from tfdebug.labels.masks.classes import GREY, INSTANCES, PALETTE
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.masks import MaskValues
from tfdebug.text import counted, listed, share
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, each_feature

IGNORED = 255
"""By custom, the pixels that the loss leaves out."""
SOLID = 0.02
"""A value with this share of a mask is more than an edge."""
MOST_CLASS_NUMBERS = 24
SCALED = 4
"""Values this many times the largest class number were scaled, so that they can be seen."""
LEAST_SLIVERS = 4
BLENDED_VALUES = 32
LEAST_MASKS = 10
USUAL = 0.25
BLENDED = Advice('Resize the original masks with method="nearest" and save them as PNG, or leave these out', "drop")
ALL_BLENDED = Advice('Resize with method="nearest" and save as PNG. For two classes, mask > 127 gives them back.')
ALL_UNLISTED = Advice("Correct the list of classes, or turn these values into its numbers before training.")


@Check(
    "mask_values",
    "A value past the model's classes raises on the CPU and gives a NaN loss on a GPU. Any other is a wrong label.",
    Advice("Write those masks again with the values of the others, or leave them out", "drop"),
    needs_pixels=True,
)
@each_feature(lambda feature: feature.is_mask and not INSTANCES.search(feature.name))
def mask_values(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    if (stored := evidence.dataset.mask_values(feature.name)) is None:
        return
    found = _as_meant(stored, feature)
    total = int(np.count_nonzero(found.distinct))

    def finding(own: Evidence, severity: Severity, are_odd: Array, fault: str, rest: str) -> Finding:
        odd = np.flatnonzero(are_odd)
        first = f"{_first(evidence, feature, odd)} has {_told(found, odd[0])}{rest}"
        message = f"{share(len(odd), total, 'mask', 'have')} {fault}. {first}."
        return own.in_values(severity, odd, message, feature, lambda mask: _told(found, mask))

    is_jpeg = evidence.dataset.column(feature.name)["format"] == JPEG.number if feature.is_bytes else False
    are_blended = _blended(found, is_jpeg)
    are_scaled = _on_another_scale(found, ~are_blended)
    are_foreign = _foreign(found, ~are_blended & ~are_scaled)
    usual = np.unique(found.values[~(are_blended | are_scaled | are_foreign)[found.masks]]).tolist()
    others = f", and the others have {listed(list(map(found.spelt, usual)), 6)}" if usual else ""
    if 2 * are_blended.sum() > np.count_nonzero(found.distinct > 1):  # an empty mask has no edge to blend
        yield finding(evidence.saying(ALL_BLENDED), "warning", are_blended, "blended values", "")
    elif are_blended.any():
        yield finding(evidence.saying(BLENDED), "error", are_blended, "blended values", others)
    if are_scaled.any():
        yield finding(evidence, "error", are_scaled, "values on another scale", others)
    if are_foreign.any() and found.classes:
        fault = f"a value that {os.path.basename(feature.classes_from) or 'its list of classes'} does not list"
        is_most = 2 * are_foreign.sum() > total
        own = evidence.saying(ALL_UNLISTED) if is_most else evidence
        yield finding(own, "warning" if is_most else "error", are_foreign, fault, others)
    elif are_foreign.any():
        yield finding(evidence, "warning", are_foreign, "a value that hardly any other has", others)


@Check(
    "empty_mask",
    "A mask that failed to export teaches that its image shows nothing.",
    Advice("That is right for an image with nothing in it. Otherwise export them again, or leave them out", "drop"),
    needs_pixels=True,
)
@each_feature(lambda feature: feature.is_mask)
def empty_mask(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    """Where many are empty, as in tiles of a scan, they are meant to be."""
    if (found := evidence.dataset.mask_values(feature.name)) is None:
        return
    commonest = next(iter(found.shares))
    is_ground = (found.values == commonest) & (found.distinct[found.masks] > 1)
    is_background = np.isin(found.values, [0, commonest] if 2 * is_ground.sum() > len(found.distinct) else [0])
    if len(empty := np.flatnonzero((found.distinct == 1) & (found.count(is_background) > 0))):
        total = int(np.count_nonzero(found.distinct))
        severity: Severity = "warning" if len(empty) in (1, total) or 10 * len(empty) < total else "info"
        first = f"{_first(evidence, feature, empty)} has only {_told(found, empty[0])}"
        message = f"{share(len(empty), total, 'mask')} empty. {first}."
        yield evidence.in_values(severity, empty, message, feature, None)


def _as_meant(found: MaskValues, feature: Feature) -> MaskValues:
    """A palette has a colour for every index, used or not, and calls it by that index unless a file names it."""
    if not found.are_colours:
        return found
    if feature.classes_from != PALETTE:
        named = {colour: name for colour, name in found.classes.items() if not name.isdigit() or int(name) == IGNORED}
        return replace(found, classes=named) if len(named) > 1 else found
    colours, places = np.unique(found.values, return_inverse=True)
    indices = [int(found.classes.get(own, own if own % GREY else own // GREY)) for own in colours.tolist()]
    return replace(found, values=np.array(indices, np.int64)[places], classes={}, are_colours=False)


def _first(evidence: Evidence, feature: Feature, masks: Array) -> str:
    """A location is the image's, so the message names the mask's own file."""
    dataset = evidence.dataset
    if not dataset.is_joined(feature):
        return "The first"
    image = dataset.table.file_of(int(dataset.image_rows(feature.name)[masks[0]]))
    return f"The first, {dataset.source.relative(paths_of(dataset.source, feature.name)[image])},"


def _told(found: MaskValues, mask: int) -> str:
    if found.distinct[mask] > 8:
        return counted(int(found.distinct[mask]), "different value")
    return listed(list(map(found.spelt, found.in_mask(mask))), 8)


def _blended(found: MaskValues, is_jpeg: Array | bool) -> Array:
    """Smooth resizing and JPEG leave many values along the edges, which no mask has much of."""
    is_class = np.isin(found.values, [*found.classes, *np.unique(found.values[found.areas >= SOLID])])
    classes = found.count(is_class)
    has_slivers = found.distinct - classes >= LEAST_SLIVERS
    if not has_slivers.any():
        return np.asarray(has_slivers)
    has_more_than_others = found.distinct > 3 * np.median(found.distinct[found.distinct > 1])
    # Where every mask is blended, none stands out. Then a few classes from black to white have many shades between.
    white = 0xFFFFFF if found.are_colours else 255
    has_black_and_white = found.count(np.isin(found.values, [0, white])) == 2
    class_area = np.bincount(found.masks[is_class], found.areas[is_class], len(classes))
    has_shades = has_black_and_white & (classes <= 16) & (class_area > 0.5) & (found.distinct > BLENDED_VALUES)
    is_smooth = (has_more_than_others | has_shades) & ~_number_their_objects(found)
    return np.asarray(has_slivers & (is_jpeg | is_smooth))


def _number_their_objects(found: MaskValues) -> Array:
    """As 1, 2, 3 and so on, so that a mask of many small cells has many rare values."""
    largest = np.zeros(len(found.distinct), np.int64)
    np.maximum.at(largest, found.masks, found.values)
    return np.asarray((largest <= found.distinct) & (largest < 200))


def _on_another_scale(found: MaskValues, among: Array) -> Array:
    """The fewer of two sorts: masks of class numbers, and masks of numbers far above those, such as 85 and 170."""
    is_drawn = among[found.masks] & (found.values > 0)
    is_small = is_drawn & (found.values <= MOST_CLASS_NUMBERS)
    has_small = found.count(is_small) > 0
    is_beside_small = is_drawn & ~is_small & has_small[found.masks]
    mixed = np.count_nonzero(found.count(is_beside_small & (found.values < IGNORED)))
    if found.are_colours or mixed > USUAL * has_small.sum():  # there are simply many classes
        return np.zeros(len(among), bool)
    is_large = is_drawn & (found.values >= max(16, SCALED * found.values[is_small].max(initial=0)))
    is_large &= ~np.isin(found.values, [*found.values[is_beside_small], *found.classes])
    has_only_large = (found.count(is_large) > 0) & ~has_small
    return np.asarray(has_only_large if has_only_large.sum() <= has_small.sum() else has_small)


def _foreign(found: MaskValues, among: Array) -> Array:
    """Masks with a value that is not listed. Without a list, one that stands far from a few values that all share."""
    is_judged = among[found.masks] & (found.values != 0) & (found.values != IGNORED)
    if found.classes:
        return np.asarray(found.count(is_judged & ~np.isin(found.values, list(found.classes))) > 0)
    values, masks = np.unique(found.values[is_judged], return_counts=True)
    total = int(np.count_nonzero(found.distinct[among]))
    is_usual = masks >= USUAL * total
    is_rare = masks <= max(1, total // 50)
    with_rare = np.count_nonzero(found.count(is_judged & np.isin(found.values, values[is_rare])))
    if total < LEAST_MASKS or not (is_usual | is_rare).all() or not is_usual.any() or with_rare > 3:
        return np.zeros(len(among), bool)
    is_far = found.are_colours | (values > values[is_usual].max() + is_rare.sum())
    return np.asarray(found.count(is_judged & np.isin(found.values, values[is_rare & is_far])) > 0)
