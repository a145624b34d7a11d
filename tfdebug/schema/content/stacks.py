"""Volumes and videos: which axis of a tensor runs through its slices or frames."""

from dataclasses import replace

import numpy as np

from tfdebug.schema import names
from tfdebug.schema.feature import GRID_AXES, Feature
from tfdebug.schema.readings.neighbours import USUAL_CHANNELS
from tfdebug.schema.shapes import value_shapes
from tfdebug.table.table import Table

MOST_CHANNELS = 32
"""Satellite images have a dozen or two. More are features or slices."""
SHORTEST_SIDE, WIDEST_SLICE = 8, 4
"""A smaller or longer slice is likelier a part of a table."""
SHAPES_SEEN = 1000
Axes = tuple[str, ...]


def with_stack_axes(table: Table, features: dict[str, Feature]) -> dict[str, Feature]:
    """Each feature with the names of its axes, if it is a stack. A mask takes those of the stack that it fits."""
    shapes = {name: _usual_shape(table, each) for name, each in features.items() if _may_be_stack(each)}
    masks = {name for name in shapes if features[name].is_meant_as_mask}
    mask_shapes = {shapes[name] for name in masks}
    axes = {
        name: features[name].chosen_axes or _axes(features[name], shape, name not in masks and shape in mask_shapes)
        for name, shape in shapes.items()
    }
    for mask in masks:
        fitting = (name for name in shapes if name not in masks and shapes[name][:3] == shapes[mask][:3])
        if (partner := next(fitting, None)) and not features[mask].chosen_axes:
            axes[mask] = (*axes[partner][:3], "channel")[: len(shapes[mask])]
    stacked = {name: found for name, found in axes.items() if "depth" in found or "frame" in found}
    return {name: replace(feature, stack_axes=stacked.get(name, ())) for name, feature in features.items()}


def _may_be_stack(feature: Feature) -> bool:
    """A list of images is a stack already, and so needs no decision."""
    is_one_tensor = feature.static_shape == feature.reading.shape and not feature.is_encoded_image
    is_numeric = feature.reading.dtype != "string"
    return is_one_tensor and is_numeric and len(feature.static_shape) in (3, 4) and not feature.is_chosen_as_image


def _usual_shape(table: Table, feature: Feature) -> tuple[int, ...]:
    if None not in feature.reading.shape:
        return feature.reading.sizes
    shapes = value_shapes(table, feature)
    shapes = shapes[:: len(shapes) // SHAPES_SEEN + 1]
    known = shapes[(shapes > 0).all(axis=1)]
    return tuple(np.median(known, axis=0).astype(int).tolist()) if len(known) else feature.reading.sizes


def _axes(feature: Feature, shape: tuple[int, ...], has_mask: bool) -> Axes:
    """`has_mask` says that a mask has just this shape, so that the last axis holds no channels."""
    said = " ".join([feature.name, *map(str, feature.reading.shape_from)])
    is_colour = len(shape) == 4 and shape[3] == 3
    is_video = names.is_video(said) or (is_colour and not names.is_volume(said))
    along = "frame" if is_video else "depth"
    if len(shape) == 4:
        if shape[0] <= USUAL_CHANNELS and (shape[3] > MOST_CHANNELS or shape[3] == shape[2]):
            return ("channel", *_spatial_axes(shape[1:], along))
        return ("frame", *GRID_AXES) if is_video else (*_spatial_axes(shape[:3], along), "channel")
    axes = _spatial_axes(shape, along)
    height, width = (shape[axes.index(side)] for side in GRID_AXES[:2])
    is_sliceable = min(height, width) >= max(SHORTEST_SIDE, max(height, width) / WIDEST_SLICE)
    is_said = has_mask or is_video or names.is_volume(said)
    ends_in_channels = axes[-1] == along and shape[-1] <= MOST_CHANNELS and not is_said
    if not is_sliceable or ends_in_channels or min(shape) <= USUAL_CHANNELS or feature.reading.channels_first:
        return GRID_AXES
    return axes


def _spatial_axes(shape: tuple[int, ...], along: str) -> Axes:
    """Slices are usually square, or at least wider than the stack is deep.

    >>> _spatial_axes((155, 240, 240), "depth"), _spatial_axes((240, 240, 155), "depth")
    (('depth', 'height', 'width'), ('height', 'width', 'depth'))
    """
    first, second, third = shape
    is_last = second != third and (first == second or third < min(first, second))
    return ("height", "width", along) if is_last else (along, "height", "width")
