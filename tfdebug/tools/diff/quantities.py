"""The numbers of a feature whose distributions are compared. Each has a value for every record, or NaN."""

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.results import Array, once_each
from tfdebug.schema import names
from tfdebug.schema.boxes import image_sides
from tfdebug.schema.feature import Feature

OF_PIXELS = ("brightness", "red less blue", "contrast", "sharpness")
EPOCHS = [(0.9 * 10.0**power, 2.2 * 10.0**power) for power in (9, 12, 15, 18)]
"""The years 1998 to 2039, in seconds, and in their thousandths down to nanoseconds."""
FEWEST_COUNTED = 20
EXAMINED = 100_000


def quantities(dataset: Dataset, feature: Feature) -> dict[str, Array]:
    """By a name that reads well after the feature's."""
    if dataset.boxes and feature in dataset.boxes.features:
        return _of_boxes(dataset) if feature == dataset.boxes.features[0] else {}
    if feature in class_features(dataset) or not has_stable_values(dataset, feature):
        return {}
    return _sizes(dataset, feature) | _of_numbers(dataset, feature) | _of_pixels(dataset, feature)


def class_features(dataset: Dataset) -> list[Feature]:
    """The label of the record, and that of its boxes."""
    labels = (dataset.schema.label, dataset.boxes and dataset.boxes.label)
    return list({label.name: label for label in labels if label}.values())


def has_stable_values(dataset: Dataset, feature: Feature) -> bool:
    """False for ids, names and times, which differ in any two versions, and for what repeats the image's size."""
    if feature.role:
        return True
    name = feature.name
    if names.is_id(name) and not feature.static_shape:
        return False
    if names.is_file_or_key(name) or names.is_time(name) or (dataset.schema.images and names.is_image_size(name)):
        return False
    if feature.static_shape or not feature.summary.number:
        return True
    low, high = feature.summary.number
    if any(first <= low and high <= last for first, last in EPOCHS):
        return False
    count = feature.summary.filled
    is_dense = feature.may_be_whole and count >= FEWEST_COUNTED and count - 1 <= high - low <= 10 * count
    return not (is_dense and are_distinct(dataset.column(name).numbers, 1))  # a counter


def are_distinct(values: Array, share: float) -> bool:
    """Whether that share of the values differ from one another."""
    some = values[:: len(values) // EXAMINED + 1]
    return len(once_each(some)) >= share * len(some)


def extremes(dataset: Dataset, feature: Feature) -> tuple[Array, Array]:
    """Each record's lowest and highest number."""
    column = dataset.column(feature.name)
    lows = np.full(dataset.records, np.nan)
    highs = lows.copy()
    if len(rows := column.number_rows):
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        numbers = np.where(np.isfinite(column.numbers), column.numbers, np.nan)
        lows[rows[starts]] = np.fmin.reduceat(numbers, starts)
        highs[rows[starts]] = np.fmax.reduceat(numbers, starts)
    if (is_long := (column["kept"] < column["count"]) & (column["kind"] == feature.kind)).any():
        lows[is_long] = column["low"][is_long]
        highs[is_long] = column["high"][is_long]
    return lows, highs


def box_fractions(dataset: Dataset) -> tuple[Array, Array]:
    """[boxes, 4]: the corners as fractions of the image, where its size is known; and the row of each."""

    def compute() -> tuple[Array, Array]:
        assert dataset.boxes
        numbers, rows = dataset.boxes.stored(dataset.table)
        corners = dataset.boxes.layout.corners(numbers)
        if dataset.boxes.in_pixels:
            sides = image_sides(dataset.table, dataset.schema.main_image)[rows]
            corners = corners / np.tile(np.where(np.isfinite(sides), sides, 1), 2)
        return np.nan_to_num(corners, nan=-1, posinf=-1, neginf=-1), rows

    return dataset.remember("box fractions", compute)


def _of_boxes(dataset: Dataset) -> dict[str, Array]:
    corners, rows = box_fractions(dataset)
    top, left, bottom, right = corners.T
    each = {"box height": bottom - top, "box width": right - left, "box top": top, "box left": left}
    means = {name: _means(values, rows, dataset.records) for name, values in each.items()}
    return {"boxes in a record": np.bincount(rows, minlength=dataset.records).astype(float), **means}


def _sizes(dataset: Dataset, feature: Feature) -> dict[str, Array]:
    if feature.static_shape and not feature.is_per_object:
        rank = len(feature.static_shape)
        axes = feature.axes or (["length"] if rank == 1 else [f"size of axis {axis}" for axis in range(rank)])
        shapes = dataset.shapes(feature.name)
        return {axis: np.where(sizes < 0, np.nan, sizes) for axis, sizes in zip(axes, shapes.T, strict=True)}
    if feature.is_bytes and feature.summary.vocabulary is None:
        column = dataset.column(feature.name)
        return {"bytes": _means(column["length"], column.value_rows, dataset.records)}
    return {}


def _of_numbers(dataset: Dataset, feature: Feature) -> dict[str, Array]:
    counts = feature.summary.values
    if feature.is_bytes or not counts["numbers"]:
        return {}
    column = dataset.column(feature.name)
    if not feature.static_shape:
        return {"value": _means(column.numbers, column.number_rows, dataset.records)}
    lows, highs = extremes(dataset, feature)
    found = {"lowest value": lows, "highest value": highs}
    if counts["ints"] + counts["floats"] == counts["numbers"]:
        found["mean"] = _means(column.numbers, column.number_rows, dataset.records)
    return found


def _of_pixels(dataset: Dataset, feature: Feature) -> dict[str, Array]:
    if not feature.is_image or feature.name not in dataset.pixels:
        return {}
    measures = dataset.pixels[feature.name].values
    means = measures["mean"]
    red_less_blue = means[:, 0] - means[:, 2] if means.shape[1] in (3, 4) else None
    sharpness = dataset.scores(feature.name).get("blurry")
    each = (means[:, :3].mean(axis=1), red_less_blue, measures["spread"], sharpness)
    is_decoded = measures["decoded"]
    rows = dataset.image_rows(feature.name)[is_decoded]
    return {
        name: _means(values[is_decoded], rows, dataset.records)
        for name, values in zip(OF_PIXELS, each, strict=True)
        if values is not None
    }


def _means(values: Array, rows: Array, records: int) -> Array:
    """One value a record, since those within a record are not independent."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.bincount(rows, values, records) / np.bincount(rows, minlength=records))
