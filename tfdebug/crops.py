"""Crops, patches and resizing for your own tf.data pipeline. They work where the shape is unknown at trace time.

An image is [height, width, channels]. A size is (height, width): an int is pixels, and a float is a fraction of each
image. Windows are a pair of tensors, [patches, height] and [patches, width]: the rows and the columns of the image that
each patch takes. One set of windows cuts an image, its mask and its boxes alike.

"Show code" copies these functions, so they use nothing but `tf` and each other.
"""

from tfdebug.runtime.tensorflow import tf

__all__ = [
    "box_crops", "central_crop", "central_window", "crop_or_pad", "cut", "cut_boxes", "extract_patches", "five_crop",
    "five_windows", "random_crop", "random_window", "resize", "resize_boxes", "sliding_patches", "sliding_windows",
    "square_tiles", "ten_crop", "ten_windows", "tile_windows",
]  # fmt: skip


def in_pixels(image: tf.Tensor, size: tuple[float, float]) -> list[tf.Tensor]:
    """An int is pixels. A float is a fraction of the image, rounded down to at least one pixel."""
    pixels = [size, size] if isinstance(size, int | float) else list(size)
    for axis, side in enumerate(pixels):
        if isinstance(side, float):
            length = tf.cast(tf.shape(image)[axis], tf.float64)
            pixels[axis] = tf.maximum(tf.cast(length * side + 1e-9, tf.int32), 1)
    return pixels


def windows_at(
    tops: tf.Tensor, lefts: tf.Tensor, size: list[tf.Tensor], rate: tuple[int, int] = (1, 1)
) -> tuple[tf.Tensor, tf.Tensor]:
    """The rows and the columns that each patch takes."""
    rows = tf.reshape(tops, [-1, 1]) + tf.range(size[0]) * rate[0]
    columns = tf.reshape(lefts, [-1, 1]) + tf.range(size[1]) * rate[1]
    return rows, columns


def cut(image: tf.Tensor, windows: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
    """[patches, height, width, channels], with zeros where a window reaches past the image."""
    rows, columns = windows
    image = tf.ensure_shape(image, [None, None, None])
    height, width, channels = tf.unstack(tf.shape(image))
    rows = tf.where((rows >= 0) & (rows < height), rows, height)
    columns = tf.where((columns >= 0) & (columns < width), columns, width)
    pixels = tf.reshape(tf.pad(image, [[0, 1], [0, 1], [0, 0]]), [-1, channels])
    patches = tf.gather(pixels, rows[:, :, None] * (width + 1) + columns[:, None, :])
    return tf.ensure_shape(patches, [None, None, None, image.shape[2]])


def cut_boxes(boxes: tf.Tensor, windows: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
    """[patches, boxes, 4]: ymin, xmin, ymax, xmax in each patch's pixels. A box outside a patch is all -1."""
    edges = []
    for axis, taken in enumerate(windows):
        centres = tf.cast(taken, tf.float32)[:, None, :] + 0.5
        inside = (centres >= boxes[:, axis, None]) & (centres < boxes[:, axis + 2, None])
        first = tf.argmax(inside, axis=2, output_type=tf.int32)
        edges.append((first, first + tf.reduce_sum(tf.cast(inside, tf.int32), axis=2)))
    (top, bottom), (left, right) = edges
    is_seen = (bottom > top) & (right > left)
    return tf.where(is_seen[..., None], tf.cast(tf.stack([top, left, bottom, right], axis=2), tf.float32), -1.0)


def sliding_windows(
    image: tf.Tensor,
    size: tuple[float, float],
    stride: tuple[float, float] | None = None,
    rate: tuple[int, int] = (1, 1),
    padding: str = "VALID",
) -> tuple[tf.Tensor, tf.Tensor]:
    """The windows of `tf.image.extract_patches`, row by row."""
    if padding not in ("VALID", "SAME"):
        raise ValueError(f'padding must be "VALID" or "SAME", not {padding!r}')
    sides, steps, starts = in_pixels(image, size), in_pixels(image, stride or size), []
    for axis in (0, 1):
        length, span, step = tf.shape(image)[axis], (sides[axis] - 1) * rate[axis] + 1, steps[axis]
        count = (length + step - 1) // step if padding == "SAME" else tf.maximum((length - span) // step + 1, 0)
        overhang = tf.maximum((count - 1) * step + span - length, 0)
        starts.append(tf.range(count) * step - overhang // 2)
    tops, lefts = tf.meshgrid(*starts, indexing="ij")
    return windows_at(tops, lefts, sides, rate)


def tile_windows(image: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """As many squares as fit along the longer side."""
    side = tf.maximum(tf.reduce_min(tf.shape(image)[:2]), 1)
    return sliding_windows(image, (side, side))


def five_windows(image: tf.Tensor, size: tuple[float, float] = (0.5, 0.5)) -> tuple[tf.Tensor, tf.Tensor]:
    """Top left, top right, bottom left, bottom right and centre, all of one size."""
    sides = in_pixels(image, size)
    bottom, right = tf.shape(image)[0] - sides[0], tf.shape(image)[1] - sides[1]
    return windows_at([0, 0, bottom, bottom, bottom // 2], [0, right, 0, right, right // 2], sides)


def ten_windows(image: tf.Tensor, size: tuple[float, float] = (0.5, 0.5)) -> tuple[tf.Tensor, tf.Tensor]:
    """The five, then their mirror images."""
    rows, columns = five_windows(image, size)
    return tf.concat([rows, rows], 0), tf.concat([columns, columns[:, ::-1]], 0)


def central_window(image: tf.Tensor, size: tuple[float, float], pad: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
    """An image that is too small has no window, unless it may be padded."""
    sides = in_pixels(image, size)
    spare = tf.shape(image)[:2] - sides
    corner = tf.sign(spare) * (tf.abs(spare) // 2)
    count = 1 if pad else tf.cast(tf.reduce_all(spare >= 0), tf.int32)
    return windows_at(corner[:1][:count], corner[1:][:count], sides)


def random_window(image: tf.Tensor, size: tuple[float, float], seed: int | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    """An image that is too small has no window."""
    sides = in_pixels(image, size)
    spare = tf.shape(image)[:2] - sides
    corner = tf.random.uniform([2], maxval=tf.int32.max, dtype=tf.int32, seed=seed) % (tf.maximum(spare, 0) + 1)
    count = tf.cast(tf.reduce_all(spare >= 0), tf.int32)
    return windows_at(corner[:1][:count], corner[1:][:count], sides)


def extract_patches(
    image: tf.Tensor,
    size: tuple[int, int],
    stride: tuple[int, int] | None = None,
    rate: tuple[int, int] = (1, 1),
    padding: str = "VALID",
) -> tf.Tensor:
    """`tf.image.extract_patches` as [patches, height, width, channels]."""
    # TensorFlow raises on an image much smaller than a VALID patch, so grow it and then drop its patches.
    span = [(side - 1) * gap + 1 if padding == "VALID" else 0 for side, gap in zip(size, rate, strict=True)]
    short = tf.maximum(span - tf.shape(image)[:2], 0)
    grown = tf.pad(image, [[0, short[0]], [0, short[1]], [0, 0]])
    grid = tf.image.extract_patches(grown[None], [1, *size, 1], [1, *(stride or size), 1], [1, *rate, 1], padding)
    patches = tf.reshape(grid, [-1, *size, tf.shape(image)[2]])
    return patches[: tf.where(tf.reduce_any(short > 0), 0, tf.shape(patches)[0])]


def sliding_patches(
    image: tf.Tensor,
    size: tuple[float, float],
    stride: tuple[float, float] | None = None,
    rate: tuple[int, int] = (1, 1),
    padding: str = "VALID",
) -> tf.Tensor:
    """The same patches as `tf.image.extract_patches`, whose size and stride cannot depend on the image."""
    return cut(image, sliding_windows(image, size, stride, rate, padding))


def square_tiles(image: tf.Tensor, size: tuple[int, int] | None = None) -> tf.Tensor:
    """[tiles, side, side, channels]: as many as fit along the longer side. With `size`, resized to float32."""
    tiles = cut(image, tile_windows(image))
    return tf.image.resize(tiles, size) if size else tiles


def five_crop(image: tf.Tensor, size: tuple[float, float] = (0.5, 0.5)) -> tf.Tensor:
    """[5, height, width, channels]: the corners and the centre. An image that is too small is padded with zeros."""
    return cut(image, five_windows(image, size))


def ten_crop(image: tf.Tensor, size: tuple[float, float] = (0.5, 0.5)) -> tf.Tensor:
    """[10, height, width, channels]: the five crops, then their mirror images."""
    return cut(image, ten_windows(image, size))


def central_crop(image: tf.Tensor, size: tuple[float, float]) -> tf.Tensor:
    """Raises on an image that is too small."""
    height, width = in_pixels(image, size)
    top, left = (tf.shape(image)[-3] - height) // 2, (tf.shape(image)[-2] - width) // 2
    return tf.image.crop_to_bounding_box(image, top, left, height, width)


def random_crop(image: tf.Tensor, size: tuple[float, float], seed: int | None = None) -> tf.Tensor:
    """Raises on an image that is too small."""
    return tf.image.random_crop(image, [*in_pixels(image, size), tf.shape(image)[2]], seed)


def crop_or_pad(image: tf.Tensor, size: tuple[float, float]) -> tf.Tensor:
    """The centre of a larger image, or a smaller one in the middle of zeros."""
    return tf.image.resize_with_crop_or_pad(image, *in_pixels(image, size))


def box_crops(image: tf.Tensor, boxes: tf.Tensor, size: tuple[int, int], method: str = "bilinear") -> tf.Tensor:
    """[boxes, height, width, channels] as float32. `boxes` are ymin, xmin, ymax, xmax in pixels."""
    fractions = boxes / tf.cast(tf.tile(tf.shape(image)[:2], [2]), tf.float32)
    fractions = tf.where(tf.math.is_finite(fractions), fractions, 0.0)  # one NaN would stop the epoch
    return tf.image.crop_and_resize(image[None], fractions, tf.zeros(tf.shape(boxes)[:1], tf.int32), size, method)


def fit_inside(shape: tf.Tensor, frame: tf.Tensor) -> tf.Tensor:
    """The largest height and width within `frame` that have the proportions of `shape`."""
    shape, frame = tf.cast(shape, tf.int64), tf.cast(frame, tf.int64)
    return tf.cast(tf.clip_by_value(shape * frame[::-1] // shape[::-1], 1, frame), tf.int32)


def resize(image: tf.Tensor, size: tuple[int, int], fit: str = "stretch", method: str = "bilinear") -> tf.Tensor:
    """`fit` is "stretch", or one that keeps proportions: "pad" or "crop". Masks need `method="nearest"`."""
    image = image if image.shape.rank else tf.ensure_shape(image, [None, None, None])
    shape = tf.shape(image)[-3:-1]
    if fit == "crop":
        image = tf.image.resize_with_crop_or_pad(image, *tf.unstack(fit_inside(size, shape)))
    if fit == "pad":
        return tf.image.resize_with_crop_or_pad(tf.image.resize(image, fit_inside(shape, size), method), *size)
    return tf.image.resize(image, size, method)


def resize_boxes(boxes: tf.Tensor, image: tf.Tensor, size: tuple[int, int], fit: str = "stretch") -> tf.Tensor:
    """Where boxes, in the pixels of `image`, lie after `resize`."""
    shape, target = tf.shape(image)[:2], tf.constant(size)
    kept = fit_inside(target, shape) if fit == "crop" else shape
    drawn = fit_inside(shape, target) if fit == "pad" else target
    cut_off, margin, scale, edge = (
        tf.tile(tf.cast(pair, tf.float32), [2])
        for pair in ((shape - kept) // 2, (target - drawn) // 2, drawn / kept, target)
    )
    return tf.minimum(tf.maximum((boxes - cut_off) * scale + margin, 0), edge)


def resize_coordinates(
    values: tf.Tensor,
    axes: str,
    image: tf.Tensor,
    size: tuple[int, int],
    fit: str,
    fractions: bool = False,
    clip: bool = False,
) -> tf.Tensor:
    """Where points or boxes lie after `resize`. `axes` names each number of one: y, x, h, w, or - for a flag."""
    shape, target = tf.shape(image)[-3:-1], tf.constant(size)
    kept = fit_inside(target, shape) if fit == "crop" else shape
    drawn = fit_inside(shape, target) if fit == "pad" else target
    scale = drawn / kept
    shift = tf.cast((target - drawn) // 2, scale.dtype) - tf.cast((shape - kept) // 2, scale.dtype) * scale
    edge = tf.cast(target, scale.dtype)
    if fractions:
        scale *= shape / target
        shift /= edge
        edge = tf.ones_like(edge)
    scales = {"y": scale[0], "h": scale[0], "x": scale[1], "w": scale[1]}
    shifts = {"y": shift[0], "x": shift[1]}
    groups = tf.reshape(tf.cast(values, scale.dtype), [-1, len(axes)])
    moved = groups * [scales.get(axis, 1) for axis in axes] + [shifts.get(axis, 0) for axis in axes]
    if clip:
        moved = tf.minimum(tf.maximum(moved, 0), [edge["yx".index(axis)] for axis in axes])
    moved = tf.where(groups == -1, groups, moved)  # padding, or a point that is not marked
    return tf.reshape(tf.cast(moved, tf.float32), tf.shape(values))
