"""The CPU stage: one stored picture is decoded and reduced to a sketch, inside a tf.data graph."""

from dataclasses import replace
from typing import Any

import numpy as np

from tfdebug.pipeline.code import indent, run
from tfdebug.pipeline.decode_code import value_lines
from tfdebug.pipeline.runtime import tf
from tfdebug.pixels.measures import THUMBNAIL, channels_measured
from tfdebug.results import Array
from tfdebug.schema.reading import IMAGE_ENCODINGS, Reading
from tfdebug.sources.cells import Key

LINES, LINE_LENGTH = 24, 256
"""Sharpness is judged on this many rows and columns, of at most this many samples."""
WORKING_SIDE = 512
"""A larger picture is thinned to less than twice this before it becomes floats."""
JPEG_RATIOS = (1, 2, 4, 8)
JPEG_BYTES = 1 << 29
"""TensorFlow refuses a JPEG that decodes to more, and would not notice that at a smaller scale."""


def jpeg_scales(pictures: Array) -> Array:
    """An index into `JPEG_RATIOS` for each picture. libjpeg checks the whole file at any scale, and is faster."""
    shapes = pictures["shape"].astype(np.int64)
    sides = shapes[:, :2].clip(1)
    room = np.minimum(sides.max(axis=1) / 224, sides.min(axis=1) / 112)
    scales = np.log2(room).clip(0, len(JPEG_RATIOS) - 1).astype(np.int32)
    return np.where(pictures["is_jpeg"] & (shapes.prod(axis=1) < JPEG_BYTES), scales, 0)


def sketch(key: Key, reading: Reading, value: Any, shape: Any, scale: Any) -> dict[str, Any]:
    image = _decode(key, reading, value, shape, scale)
    facts = {"digest": tf.bitcast(tf.fingerprint(image[None])[0], tf.int64), "non_finite": tf.constant(0, tf.int64)}
    if image.dtype.is_floating:
        is_finite = tf.math.is_finite(image)
        facts["non_finite"] = tf.math.count_nonzero(~is_finite)
        image = tf.where(is_finite, image, tf.zeros_like(image))
    facts["size"] = tf.shape(image)[:2]
    step = tf.maximum(facts["size"] // WORKING_SIDE, 1)
    image = tf.cast(_with_channels(image[:: step[0], :: step[1]], channels_measured(reading)), tf.float32)
    length = tf.minimum(facts["size"], LINE_LENGTH)
    return facts | {
        "thumbnail": tf.image.resize(image, [THUMBNAIL, THUMBNAIL], "area"),
        # One axis at a time is several times faster than both at once.
        "square": tf.reduce_mean(tf.reduce_mean(tf.square(image), 0), 0),
        "rows": _lines(image, [LINES, length[1]], [LINES, None]),
        "columns": _lines(image, [length[0], LINES], [None, LINES]),
    }


def _lines(image: Any, size: list[Any], static: list[int | None]) -> Any:
    """In grey. The first three channels count alike, since their order is not known."""
    lines = tf.ensure_shape(tf.image.resize(image, size), [*static, image.shape[2]])
    return lines[..., 0] if image.shape[2] < 3 else (lines[..., 0] + lines[..., 1] + lines[..., 2]) / 3


def _decode(key: Key, reading: Reading, value: Any, shape: Any, scale: Any) -> Any:
    """[height, width, channels]."""
    if reading.encoding == "numbers":
        spec = tf.io.FixedLenSequenceFeature([], reading.dtype, allow_missing=True)
        return _arrange(tf.io.parse_single_example(value, {key.name: spec})[key.name], reading, shape)
    if reading.content == "raw":
        flat = replace(reading, shape=(None,), shape_from=(), channels_first=False)
        return _arrange(_run_reader(flat, value), reading, shape)
    if reading.content not in IMAGE_ENCODINGS:
        any_shape = replace(reading, shape=(None,) * len(reading.shape))
        return tf.reshape(_run_reader(any_shape, value), shape)
    # The channels are left to the file, so that only what TensorFlow cannot decode at all counts as undecodable.
    whole = replace(reading, shape=(None, None, None))
    if reading.encoding not in ("jpeg", "mixed_image") or reading.dtype != "uint8":
        return _run_reader(whole, value)
    smaller = [lambda ratio=ratio: tf.io.decode_jpeg(value, ratio=ratio) for ratio in JPEG_RATIOS[1:]]
    return tf.switch_case(scale, [lambda: _run_reader(replace(whole, encoding="mixed_image"), value), *smaller])


def _run_reader(reading: Reading, value: Any) -> Any:
    """The same statements as in the reader that tfdebug writes."""
    lines = ["def decode(value):", *indent([*value_lines(reading, "value", "value"), "return value"])]
    return run("\n".join(lines))["decode"](value)


def _arrange(flat: Any, reading: Reading, shape: Any) -> Any:
    if reading.channels_first:
        return tf.transpose(tf.reshape(flat, [shape[2], shape[0], shape[1]]), [1, 2, 0])
    return tf.reshape(flat, shape)


def _with_channels(image: Any, wanted: int) -> Any:
    """Grey is repeated and alpha dropped, as `channels=3` does."""
    stored = tf.shape(image)[2]

    def convert() -> Any:
        return tf.gather(image, tf.where(stored < 3, 0, tf.minimum(tf.range(wanted), stored - 1)), axis=2)

    return tf.ensure_shape(tf.cond(stored == wanted, lambda: image, convert), [None, None, wanted])
