"""Three bands of a scene as one colour image."""

from collections.abc import Sequence

import numpy as np

from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Record
from tfdebug.render.images.pixels import stretched_pixels, usual_range
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature


def composite_pixels(record: Record, bands: Sequence[Feature]) -> Array:
    """Each band is stretched by itself, and a coarser one is enlarged to the finest."""
    planes = [np.atleast_3d(array)[..., 0] for band in bands for array in decode_feature(record, band, most=1)]
    if len(planes) < len(bands) or not all(plane.size for plane in planes):
        raise TfdebugError("A band is empty.")
    height, width = max(plane.shape for plane in planes)
    channels = []
    for plane in planes:
        rows = np.arange(height) * plane.shape[0] // height
        columns = np.arange(width) * plane.shape[1] // width
        channels.append(plane[np.ix_(rows, columns)])
    lows, highs = np.transpose([usual_range(plane) for plane in planes])
    return stretched_pixels(np.dstack(channels), lows, highs)
