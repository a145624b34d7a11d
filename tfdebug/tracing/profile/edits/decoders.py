# mypy: allow-untyped-defs, allow-untyped-calls
"""Functions that a diff copies into the user's file. Each gives the very pixels of decoding and then cropping."""

from tfdebug.runtime.tensorflow import tf


def decode_part(contents, top, left, height, width, channels):
    """The pixels that decoding and then cropping gives, without decoding the rest of a JPEG."""
    if tf.io.is_jpeg(contents):
        shape = tf.io.extract_jpeg_shape(contents)
        start = tf.maximum(left - 8, 0)  # a window's outer columns come out a little differently
        stop = tf.minimum(left + width + 8, shape[1])
        window = [top, start, tf.minimum(height, shape[0] - top), stop - start]
        image = tf.io.decode_and_crop_jpeg(contents, window, channels)
        return image[:, left - start : left - start + width]
    return tf.io.decode_jpeg(contents, channels)[top : top + height, left : left + width]


def decoded_sides(contents):
    """The height and the width of an encoded image."""
    if tf.io.is_jpeg(contents):
        return tf.io.extract_jpeg_shape(contents)[:2]
    return tf.shape(tf.io.decode_jpeg(contents))[:2]


def decode_box(contents, top, left, height, width, channels):
    image = decode_part(contents, top, left, height, width, channels)
    return tf.image.crop_to_bounding_box(image, 0, 0, height, width)


def decode_random_crop(contents, size, channels):
    room = decoded_sides(contents) - size[:2] + 1
    corner = tf.random.uniform([3], maxval=tf.int32.max, dtype=tf.int32)[:2] % room
    return tf.ensure_shape(decode_part(contents, corner[0], corner[1], size[0], size[1], channels), size)


def decode_central_crop(contents, fraction, channels):
    sides = decoded_sides(contents)
    exact = tf.cast(sides, tf.float64)
    corner = tf.cast((exact - exact * tf.cast(fraction, tf.float64)) / 2, tf.int32)
    size = sides - 2 * corner
    return decode_part(contents, corner[0], corner[1], size[0], size[1], channels)


def decode_with_crop_or_pad(contents, height, width, channels):
    corner = tf.maximum((decoded_sides(contents) - [height, width]) // 2, 0)
    middle = decode_part(contents, corner[0], corner[1], height, width, channels)
    return tf.image.resize_with_crop_or_pad(middle, height, width)
