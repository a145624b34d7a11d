"""Volumes and videos: which axis of a tensor runs through its slices or frames."""

import re
from dataclasses import replace

import numpy as np

from tfdebug.errors import TfdebugError
from tfdebug.schema import names
from tfdebug.schema.feature import GRID_AXES, Feature
from tfdebug.schema.readings.neighbours import USUAL_CHANNELS
from tfdebug.schema.shapes import value_shapes
from tfdebug.table.table import Table

MOST_CHANNELS, MOST_UNNAMED_CHANNELS = 32, 15
"""Satellite images have about a dozen. More are slices, unless a name says channels or bands."""
SHORTEST_SIDE, WIDEST_SLICE = 8, 4
"""A smaller or longer slice is likelier a part of a table."""
SHAPES_SEEN = 1000
STACKS = r"(channel )?(slice height width|height width slice)|(slice height width|height width slice) channel"
"""The orders that a user may declare, where a slice is along depth or frame."""
Axes = tuple[str, ...]


def with_stack_axes(table: Table, features: dict[str, Feature]) -> dict[str, Feature]:
    """Each feature with the names of its axes, if it is a stack. A mask takes those of the stack that it fits."""
    shapes = {name: _usual_shape(table, each) for name, each in features.items() if _may_be_stack(each)}
    masks = {name for name in shapes if features[name].is_meant_as_mask}
    mask_shapes = {shapes[name] for name in masks}
    axes = {}
    for name, shape in shapes.items():
        has_mask = name not in masks and shape in mask_shapes
        axes[name] = features[name].chosen_axes or _axes(features[name], shape, has_mask)
    for mask in masks:
        fitting = (name for name in shapes if name not in masks and shapes[name][:3] == shapes[mask][:3])
        if (partner := next(fitting, None)) and not features[mask].chosen_axes:
            axes[mask] = (*axes[partner][:3], "channel")[: len(shapes[mask])]
    stacked = {name: found for name, found in axes.items() if "depth" in found or "frame" in found}
    return {name: replace(feature, stack_axes=stacked.get(name, ())) for name, feature in features.items()}


def with_chosen_axes(feature: Feature, axes: list[str]) -> Feature:
    """The order of the axes is that of the decoded tensor, so naming them moves no value."""
    plain = replace(feature, stack_axes=())
    stacked = [axis for axis in axes if axis in ("depth", "frame")]
    is_stack = len(stacked) == 1 and re.fullmatch(STACKS, " ".join(axes).replace(stacked[0], "slice"))
    if is_stack and len(axes) == len(feature.reading.shape) == len(plain.axes) and not feature.is_encoded_image:
        return replace(feature, stack_axes=tuple(axes), chosen_axes=tuple(axes))
    if tuple(axes) == plain.axes:
        return replace(plain, chosen_axes=plain.axes if len(feature.reading.shape) == 3 else ())
    raise TfdebugError(
        f"{feature.name} has the axes {list(feature.axes)}, not {axes}. A volume or a video takes depth or frame "
        "before or after height,width. For an image whose channels are stored first, add channels_first to the reading."
    )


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
    spoken = [feature.name, *map(str, feature.reading.shape_from)]
    said = " ".join(spoken)
    is_colour = len(shape) == 4 and shape[3] == 3
    is_video = names.is_video(said) or (is_colour and not names.is_volume(said))
    along = "frame" if is_video else "depth"
    if len(shape) == 4:
        if shape[0] <= USUAL_CHANNELS and (shape[3] > MOST_UNNAMED_CHANNELS or shape[3] == shape[2]):
            return ("channel", *_spatial_axes(shape[1:], along))
        return ("frame", *GRID_AXES) if is_video else (*_spatial_axes(shape[:3], along), "channel")
    axes = _spatial_axes(shape, along)
    if feature.reading.channels_first or not _has_slices(shape, axes):
        return GRID_AXES
    if has_mask or is_video or names.is_volume(said):
        return axes
    most_channels = MOST_CHANNELS if any(map(names.is_about_channels, spoken)) else MOST_UNNAMED_CHANNELS
    ends_in_channels = axes[-1] == along and shape[-1] <= most_channels
    return GRID_AXES if ends_in_channels else axes


def _has_slices(shape: tuple[int, ...], axes: Axes) -> bool:
    """Whether, with these axes, there are more slices than channels, and each could be an image."""
    short, long = sorted([shape[axes.index("height")], shape[axes.index("width")]])
    return min(shape) > USUAL_CHANNELS and short >= SHORTEST_SIDE and long <= WIDEST_SLICE * short


def _spatial_axes(shape: tuple[int, ...], along: str) -> Axes:
    """Slices are usually square, or at least wider than the stack is deep.

    >>> _spatial_axes((155, 240, 240), "depth"), _spatial_axes((240, 240, 155), "depth")
    (('depth', 'height', 'width'), ('height', 'width', 'depth'))
    """
    first, second, third = shape
    is_last = second != third and (first == second or third < min(first, second))
    return ("height", "width", along) if is_last else (along, "height", "width")
