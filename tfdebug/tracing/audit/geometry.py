"""What travels with an image and is tied to its size: masks, boxes and keypoints.

A pipeline's tensors often have no names, and a fix must harm none. So, unlike the schema, this errs towards "may be".
"""

import math
import re

from tfdebug.tracing.capture.parts import ElementPart

PLACES = re.compile(
    r"box|point|kpt|kps|landmark|joint|polygon|contour|coord|corner|cent(er|re)|[xy]_?m(in|ax)"
    r"|(^|[^a-z])(c?[xy][012s]?|xy|rois?|area|left|top|right|bottom)$"
)
NOT_PLACES = re.compile(r"(^|[^a-z])(labels?|class(es)?|category|categories|ids?|index|tokens?|caption|num|count)$")
FRACTION = 2
"""Coordinates from 0 to 1 may overshoot a little."""


def varying_images(parts: list[ElementPart]) -> list[ElementPart]:
    """The largest image that varies in size, and then all that has its height and width in every element."""
    images = [part for part in parts if len(part.counts) > 1 and part.is_image and part.ranks == {3}]
    if not images:
        return []
    main = max(images, key=lambda part: (math.prod(part.shapes[0][:2]), not part.is_mask))
    sides = [shape[:2] for shape in main.shapes]
    others = [part for part in parts if part is not main and part.form == "dense" and part.dtype != "string"]
    return [main, *(part for part in others if [shape[:2] for shape in part.shapes] == sides)]


def in_pixels(parts: list[ElementPart]) -> list[ElementPart]:
    """What may be places in pixels. Nothing says which number is x and which is y, so no resize can move them."""
    return [part for part in _may_be_places(parts) if max(part.high, -part.low) > FRACTION]


def in_fractions(parts: list[ElementPart]) -> list[ElementPart]:
    """What may be places as shares of the image's sides. A resize keeps them right, and padding does not."""
    small = [part for part in _may_be_places(parts) if max(part.high, -part.low) <= FRACTION and "float" in part.dtype]
    return [part for part in small if any((sample % 1).any() for sample in part.samples)]


def _may_be_places(parts: list[ElementPart]) -> list[ElementPart]:
    images = varying_images(parts)
    numbers = [part for part in parts if images and part not in images and part.low <= part.high]
    unnamed = [part for part in numbers if part.ranks == {0} and part.path and isinstance(part.path[-1], int)]

    def may_be(part: ElementPart) -> bool:
        name = part.name.lower()
        if part.ranks == {0}:  # one number alone is a label, and two may be a point
            is_named = PLACES.search(name) and not NOT_PLACES.search(name) and name != "y"
            return bool(is_named) or (part in unnamed and len(unnamed) > 1)
        is_list = part.ranks == {1} and ("int" in part.dtype and set(part.counts) != {(4,)})
        return not (is_list and NOT_PLACES.search(name))

    return list(filter(may_be, numbers))
