"""What a pipeline has padded or resized, as pixels."""

import numpy as np
from PIL import Image

from tfdebug.render.images.thumbnails import feature_pixels
from tfdebug.results import Array
from tfdebug.schema.feature import Feature

STRIPE, GAP = np.array([(232, 160, 20, 235), (232, 160, 20, 50)], np.uint8)
"""Translucent, so that they suit light and dark pages."""


def hatched(pixels: Array, is_padding: Array) -> Array:
    """RGBA with stripes, so that padding cannot be taken for black pixels."""
    striped = np.dstack([pixels[..., :3], np.full(pixels.shape[:2], 255, np.uint8)])
    rows, columns = np.nonzero(is_padding)
    striped[rows, columns] = np.where(((rows + columns) % 6 == 0)[:, None], STRIPE, GAP)
    return striped


def scaled(pixels: Array, height: int, width: int) -> Array:
    """Smooth when shrinking, and exact when enlarging."""
    method = Image.Resampling.BOX if height < len(pixels) else Image.Resampling.NEAREST
    return np.asarray(Image.fromarray(pixels[..., :3]).resize((width, height), method))


def as_pixels(feature: Feature, image: Array) -> Array:
    """Resizing makes floats of uint8, but they keep its scale."""
    is_resized_uint8 = feature.reading.dtype == "uint8" and image.dtype != np.uint8
    return feature_pixels(feature, image.round().astype(np.uint8) if is_resized_uint8 else image)
