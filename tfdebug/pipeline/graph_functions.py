"""Graph functions for batching. "Show code" copies them, so they use nothing but `tf`."""

from tfdebug.runtime.tensorflow import tf


def bucket_of(sizes: tf.Tensor, bounds: list[list[int]]) -> tf.Tensor:
    """The first bucket whose bounds hold these sizes. Anything larger gets a bucket of its own."""
    return tf.argmax(tf.concat([tf.reduce_all(sizes <= tf.constant(bounds), axis=1), [True]], 0))


def pad_list(values: tf.Tensor, length: int) -> tf.Tensor:
    """Boxes or labels filled up to one length with -1, so that they batch under any strategy."""
    filler = tf.constant("") if values.dtype == tf.string else tf.cast(-1, values.dtype)
    paddings = [[0, length - tf.shape(values)[0]], *[[0, 0]] * (values.shape.rank - 1)]
    return tf.ensure_shape(tf.pad(values, paddings, constant_values=filler), [length, *values.shape[1:]])


def dense(values: tf.Tensor) -> tf.Tensor:
    """A record's frames or steps as one tensor, padded to the largest."""
    return values.to_tensor() if isinstance(values, tf.RaggedTensor) else values


def to_rgb(image: tf.Tensor) -> tf.Tensor:
    """Grey is repeated and alpha is dropped. Unlike decoding with `channels=3`, this works for every format."""
    return tf.gather(image, tf.where(tf.shape(image)[-1] < 3, [0, 0, 0], [0, 1, 2]), axis=-1)


def place_among(values: tf.Tensor, listed: list[int] | list[str]) -> tf.Tensor:
    """The index of each value in the list, or -1."""
    is_it = values[..., None] == tf.constant(listed, values.dtype)
    return tf.where(tf.reduce_any(is_it, axis=-1), tf.argmax(is_it, axis=-1), -1)


def colour_numbers(mask: tf.Tensor) -> tf.Tensor:
    """Each pixel's colour as the one number 0xRRGGBB."""
    return tf.reduce_sum(tf.cast(mask[..., :3], tf.int32) * [0x10000, 0x100, 1], axis=-1, keepdims=True)


def renumber(mask: tf.Tensor, classes: dict[int, int], other: int) -> tf.Tensor:
    """Each value of an int32 mask as its class. Those that are not listed become `other`."""
    stored = sorted(classes)
    places = tf.searchsorted(tf.constant(stored[:-1], tf.int32), tf.reshape(mask, [-1]))
    places = tf.ensure_shape(tf.reshape(places, tf.shape(mask)), mask.shape)
    return tf.where(tf.gather(stored, places) == mask, tf.gather([classes[value] for value in stored], places), other)
