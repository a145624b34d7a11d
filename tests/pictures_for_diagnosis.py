"""Real photos and drawn masks of any size, and the many ways of storing them."""

import base64
import functools
import io

import numpy as np
import skimage.data
import tensorflow as tf
from PIL import Image, ImageDraw

from tfdebug.sources.dtypes import numpy_dtype

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "camera", "coins", "moon")
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


@functools.cache
def original(name):
    return Image.fromarray(getattr(skimage.data, name)()).convert("RGB")


def photo(seed, height, width, channels=3):
    random = np.random.default_rng(seed)
    source = original(PHOTOS[random.integers(len(PHOTOS))])
    crop = np.array(source.size) * random.uniform(0.5, 1)
    corner = (source.size - crop) * random.random(2)
    resized = source.resize((width, height), Image.Resampling.BILINEAR, (*corner, *(corner + crop)))
    return np.atleast_3d(np.asarray(resized.convert(MODES[channels])))


def photos(count, height, width, channels=3):
    return [photo(seed, height, width, channels) for seed in range(count)]


def mask(seed, height, width, channels=1):
    random, image = np.random.default_rng(seed), Image.new("L", (width, height))
    for number in (1, 2, 3):
        corner = random.uniform(0, 0.6, 2) * image.size
        ImageDraw.Draw(image).ellipse([*corner, *(corner + random.uniform(0.2, 0.4, 2) * image.size)], number)
    return np.asarray(image)[..., None].repeat(channels, axis=2)


def convert(pixels, dtype, scale=0):
    """As people store pictures in each type. `scale` picks one of its usual ranges."""
    values = pixels.astype(np.float64)
    if "float" in dtype:
        values = (values, values / 255, values / 127.5 - 1)[scale]
    elif dtype == "uint16":
        values = values * (1, 257, 16)[scale]
    elif dtype in ("int8", "int16"):
        values = values - 128 if dtype == "int8" else values * 8 - 1000
    return values.astype(numpy_dtype(dtype))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


WRAPPERS = {
    "raw": np.ndarray.tobytes,
    "npy": npy,
    "serialized_tensor": lambda array: tf.io.serialize_tensor(array).numpy(),
    "base64": lambda array: base64.b64encode(array.tobytes()),
    "png": lambda array: tf.io.encode_png(array).numpy(),
    "jpeg": lambda array: tf.io.encode_jpeg(array).numpy(),
}
