"""Bands: the planes of one scene, each stored as a feature of its own, as Earth Engine writes them."""

import math
from collections import Counter
from dataclasses import replace

from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.text import Shape

SHORTEST_SIDE = 5
LEAST_UNNAMED = 4
"""Fewer grey images of one size may be a pair or a triplet of photos."""
TRUE_COLOUR = (("red", "green", "blue"), ("r", "g", "b"), ("b4", "b3", "b2"), ("b04", "b03", "b02"))
"""The last two are how Landsat 8 and Sentinel-2 number them."""
Features = dict[str, Feature]


def with_shared_shapes(features: Features) -> Features:
    """A band of noise, of classes or of no data shows no shape, so it takes that of the features that are as long."""
    by_length: dict[int, list[Feature]] = {}
    for feature in features.values():
        if (length := _length(feature)) >= SHORTEST_SIDE**2:
            by_length.setdefault(length, []).append(feature)
    changed = {}
    for length, alike in by_length.items():
        if len(alike) > 1 and (found := _shape_of(alike, length)):
            shape, evidence = found
            for flat in [each for each in alike if len(each.reading.shape) == 1]:
                reading = replace(flat.reading, shape=shape)
                changed[flat.name] = replace(flat, reading=reading, confidence="likely", evidence=evidence)
    return features | changed


def _length(feature: Feature) -> int:
    """How many numbers each record holds, where nothing stored gives their shape. Else 0."""
    if feature.declared or feature.key.sequence:
        return 0
    if feature.is_bytes:
        is_one_buffer = feature.reading.codec.is_raw and not feature.parsed
        return math.prod(feature.reading.sizes) if is_one_buffer and None not in feature.reading.shape else 0
    return (feature.parsed[0] or 0) if len(feature.parsed) == 1 else 0


def _shape_of(alike: list[Feature], length: int) -> tuple[Shape, str] | None:
    """The shape that features of one length share, and the evidence."""
    planes = {each.name: each.reading.shape for each in alike if _is_grey_grid(each.reading.shape)}
    if planes:
        [(shape, _)] = Counter(planes.values()).most_common(1)
        like = next(name for name in planes if planes[name] == shape)
        return shape, f"It has as many values as {like}, which form an image."
    side = math.isqrt(length)
    if side**2 == length and sum(names.is_band(each.name) for each in alike) > 1:
        return (side, side, 1), f"Lists that are named as bands hold {side} × {side} values each."
    return None


def _is_grey_grid(shape: Shape) -> bool:
    return len(shape) >= 3 and shape[-1] == 1 and None not in shape


def with_bands(features: Features) -> Features:
    """The planes are bands if one is named so, or if there are too many to be anything else."""
    planes = [each for each in features.values() if each.is_image and each.is_one_image and _is_plane(each)]
    wider_than_bytes = [each for each in planes if each.reading.dtype != "uint8"]
    bands = set()
    if len(planes) > 1 and any(names.is_band(each.name) for each in planes):
        bands = {each.name for each in planes}
    elif len(wider_than_bytes) >= LEAST_UNNAMED:
        bands = {each.name for each in wider_than_bytes}
    return {name: replace(feature, is_band=name in bands) for name, feature in features.items()}


def _is_plane(feature: Feature) -> bool:
    return feature.reading.shape[2:] in ((), (1,))


def composite_of(bands: list[Feature]) -> list[Feature]:
    """Those to show as red, green and blue."""
    by_word = {names.words(band.name)[-1]: band for band in reversed(bands)}
    for words in TRUE_COLOUR:
        if all(word in by_word for word in words):
            return [by_word[word] for word in words]
    return (bands * 2)[:3]
