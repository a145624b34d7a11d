"""The device stage: a batch of sketches is measured in one `tf.function`, with ops that have GPU kernels."""

from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.table.pixel_columns import PATTERN_LEVELS, THUMBNAIL

COARSE_STEP = 8
EXTREME_LINES = 12
"""Shadows and highlights must show in this many lines, so that a timestamp or a hot pixel does not count."""
SMOOTH = 0.015
"""A line that bends by less than this share of the image's range runs straight on."""
AT_AN_END = 0.03
"""A sample this near an end of an image's range lies at that end, give or take the noise of a JPEG."""


def measure(batch: dict[str, Any]) -> dict[str, Any]:
    """Lines are turned to [samples, batch, lines], so that shifting them along their samples copies nothing."""
    heights, widths = tf.unstack(batch["size"], 2, axis=1)
    rows = _scan_lines(tf.transpose(batch["rows"], [2, 0, 1]), widths)
    columns = _scan_lines(tf.transpose(batch["columns"], [1, 0, 2]), heights)
    lows = -tf.math.top_k(-tf.concat([rows["low"], columns["low"]], 1), EXTREME_LINES).values
    highs = tf.math.top_k(tf.concat([rows["high"], columns["high"]], 1), EXTREME_LINES).values
    edges = {name: tf.stack([rows[name], columns[name]], 1) for name in ("fine_edges", "coarse_edges")}
    ends = {"lowest": lows[:, 0], "shadows": lows[:, -1], "highest": highs[:, 0], "highlights": highs[:, -1]}
    shares = _shares(batch, widths, ends["lowest"], ends["highest"])
    return edges | ends | shares | _thumbnail_measures(batch["thumbnail"])


def _shares(batch: dict[str, Any], widths: Any, lowest: Any, highest: Any) -> dict[str, Any]:
    """Of the samples in every third row."""
    some = tf.range(1, batch["rows"].shape[1], 3)  # a slice with a step is twenty times slower than `gather`
    rows, peaks = (tf.transpose(tf.gather(batch[name], some, axis=1)) for name in ("rows", "peaks"))
    is_real = _is_real(rows, widths)

    def share(holds: Any, among: Any = is_real) -> Any:
        down = tf.reduce_mean(tf.cast(holds, tf.float32), 1)
        return tf.math.divide_no_nan(tf.reduce_sum(down * among, 0), tf.reduce_sum(among, 0))

    contrast = highest - lowest
    height = tf.math.divide_no_nan(rows - lowest, contrast)
    has_top_colour = peaks >= highest - AT_AN_END / 2 * contrast
    return {
        "flat": share(tf.equal(rows[1:], rows[:-1]), is_real[1:]),
        "smooth": share(_bends(height, 1) <= SMOOTH, is_real[2:]),
        "floor": share(height <= AT_AN_END),
        "ceiling": share(height >= 1 - AT_AN_END),
        "clipped": share(has_top_colour & (height < 1 - 3 * AT_AN_END)),
    }


def _scan_lines(lines: Any, lengths: Any) -> dict[str, Any]:
    """`lines` is padded with zeros beyond each image's length."""
    lines = tf.pad(lines, [[0, tf.maximum(2 * COARSE_STEP + 1 - tf.shape(lines)[0], 0)], [0, 0], [0, 0]])
    is_real = tf.broadcast_to(_is_real(lines, lengths)[..., None], tf.shape(lines))

    def edges(step: int) -> Any:
        strongest = tf.reduce_max(_bends(lines, step) * is_real[2 * step :], 0)
        return tf.sqrt(tf.reduce_mean(tf.square(strongest), 1))

    filled = tf.where(is_real > 0, lines, lines[:1])
    return {
        "low": tf.reduce_min(filled, 0),
        "high": tf.reduce_max(filled, 0),
        "fine_edges": edges(1),
        "coarse_edges": edges(COARSE_STEP),
    }


def _is_real(lines: Any, lengths: Any) -> Any:
    """[samples, batch]: 1 within an image, and 0 in its padding."""
    return tf.cast(tf.range(tf.shape(lines)[0])[:, None] < lengths, tf.float32)


def _bends(lines: Any, step: int) -> Any:
    slopes = lines[step:] - lines[:-step]
    return tf.abs(slopes[step:] - slopes[:-step])


def _thumbnail_measures(thumbnails: Any) -> dict[str, Any]:
    colours = thumbnails[..., : 3 if thumbnails.shape[3] >= 3 else 1]
    grey = tf.reduce_mean(colours, 3)
    flat = tf.reshape(grey, [-1, THUMBNAIL**2])
    centred = flat - tf.reduce_mean(flat, 1, keepdims=True)
    spread = tf.sqrt(tf.reduce_mean(tf.square(centred), 1))
    pattern = tf.math.divide_no_nan(centred, spread[:, None]) * PATTERN_LEVELS
    return {
        "mean": tf.reduce_mean(thumbnails, [1, 2]),
        "colour": tf.reduce_max(tf.abs(colours - grey[..., None]), [1, 2, 3]),
        "spread": spread,
        "pattern": tf.round(tf.clip_by_value(pattern, -127, 127)),
    }
