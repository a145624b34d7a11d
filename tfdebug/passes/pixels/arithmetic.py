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
    rows = _scan_lines(batch["rows"], batch["size"][:, 1])
    columns = _scan_lines(tf.transpose(batch["columns"], [0, 2, 1]), batch["size"][:, 0])
    lows = -tf.math.top_k(-tf.concat([rows["low"], columns["low"]], 1), EXTREME_LINES).values
    highs = tf.math.top_k(tf.concat([rows["high"], columns["high"]], 1), EXTREME_LINES).values
    edges = {name: tf.stack([rows[name], columns[name]], 1) for name in ("fine_edges", "coarse_edges")}
    ends = {"lowest": lows[:, 0], "shadows": lows[:, -1], "highest": highs[:, 0], "highlights": highs[:, -1]}
    return edges | ends | _shares(batch, ends["lowest"], ends["highest"]) | _thumbnail_measures(batch["thumbnail"])


def _shares(batch: dict[str, Any], lowest: Any, highest: Any) -> dict[str, Any]:
    """Of the samples in some of the rows."""
    rows = batch["rows"][:, 1::3]
    places = tf.cast(tf.range(tf.shape(rows)[2]), tf.float32)
    is_real = tf.cast(places < tf.cast(batch["size"][:, 1], tf.float32)[:, None], tf.float32)

    def share(holds: Any, among: Any = is_real) -> Any:
        down = tf.reduce_mean(tf.cast(holds, tf.float32), 1)
        return tf.math.divide_no_nan(tf.reduce_sum(down * among, 1), tf.reduce_sum(among, 1))

    contrast = (highest - lowest)[:, None, None]
    height = tf.math.divide_no_nan(rows - lowest[:, None, None], contrast)
    bends = tf.abs(height[..., 2:] + height[..., :-2] - 2 * height[..., 1:-1])
    has_top_colour = batch["peaks"][:, 1::3] >= highest[:, None, None] - AT_AN_END / 2 * contrast
    return {
        "flat": share(tf.equal(rows[..., 1:], rows[..., :-1]), is_real[:, 1:]),
        "smooth": share(bends <= SMOOTH, is_real[:, 2:]),
        "floor": share(height <= AT_AN_END),
        "ceiling": share(height >= 1 - AT_AN_END),
        "clipped": share(has_top_colour & (height < 1 - 3 * AT_AN_END)),
    }


def _scan_lines(lines: Any, lengths: Any) -> dict[str, Any]:
    """`lines` is [batch, lines, samples], padded with zeros beyond each image's length."""
    lines = tf.pad(lines, [[0, 0], [0, 0], [0, tf.maximum(2 * COARSE_STEP + 1 - tf.shape(lines)[2], 0)]])
    places = tf.cast(tf.range(tf.shape(lines)[2]), tf.float32)
    is_real = (places < tf.cast(lengths, tf.float32)[:, None])[:, None]

    def edges(step: int) -> Any:
        middle = lines[..., step:-step]
        bends = tf.abs(lines[..., : -2 * step] + lines[..., 2 * step :] - 2 * middle)
        strongest = tf.reduce_max(bends * tf.cast(is_real[..., 2 * step :], tf.float32), 2)
        return tf.sqrt(tf.reduce_mean(tf.square(strongest), 1))

    padding = tf.where(is_real, 0.0, float("inf"))
    return {
        "low": tf.reduce_min(lines + padding, 2),
        "high": tf.reduce_max(lines - padding, 2),
        "fine_edges": edges(1),
        "coarse_edges": edges(COARSE_STEP),
    }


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
