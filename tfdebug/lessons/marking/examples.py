"""Every example that a pipeline gives, and which true example each one is."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from tfdebug.results import Array
from tfdebug.runtime.loading import loaded
from tfdebug.runtime.pool import isolated

SKETCH = (8, 8)
"""Images are compared at this size, at which JPEG's errors and the method of a resize no longer show."""
TOLERANCE = 7
"""The root mean square difference that is still the same image, in levels of 0 to 255."""
SCALINGS = ((1, 0), (255, 0), (127.5, 127.5))
"""The gain and the offset that undo each way in which the cast step scales levels."""
KEPT_SIDE = 128


class Example(NamedTuple):
    image: Array
    """For drawing. A large one is thinned."""
    sketch: Array
    label: float
    mask: Array
    """Empty where the lesson has none."""


Epoch = list[Example]
Run = list[list[Epoch]]
"""The epochs of each dataset that a pipeline returns."""


def example(image: Array, label: float = 0, mask: Array | None = None) -> Example:
    image = np.atleast_3d(image)
    content = _without_padding(image)
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(content, 2, 0))
    sketch = np.ravel([plane.resize(SKETCH, Image.Resampling.BOX) for plane in planes])
    step = -(-max(image.shape) // KEPT_SIDE)
    return Example(image[::step, ::step], sketch, label, np.zeros(0) if mask is None else mask)


def _without_padding(image: Array) -> Array:
    """Padding is whole rows and columns of one value. A flat image is left as it is."""
    rows = np.ptp(image, axis=(1, 2)) != 0
    columns = np.ptp(image, axis=(0, 2)) != 0
    return image[rows][:, columns] if rows.any() and columns.any() else image


@isolated
def run_module(module: str, rank: int, epochs: int) -> Run:
    """What a module's `make_dataset` gives, with batches and stacks taken apart into examples of this rank."""
    with loaded(module) as names:
        made = names["make_dataset"]()
    datasets = made if isinstance(made, tuple) else (made,)
    return [[list(_epoch(dataset, rank)) for _ in range(epochs)] for dataset in datasets]


def _epoch(dataset: Any, rank: int) -> Iterator[Example]:
    for element in dataset:
        arrays = {name: (x.to_tensor() if hasattr(x, "to_tensor") else x).numpy() for name, x in element.items()}
        labels = np.asarray(arrays.pop("label", 0))
        masks = arrays.pop("mask", None)
        (images,) = arrays.values()
        for index in np.ndindex(images.shape[:-rank]):
            label = float(labels[index[: labels.ndim]])  # a stack of crops has one label
            yield example(images[index], label, None if masks is None else masks[index])


def identities(given: Sequence[Example], truth: Sequence[Example]) -> Array:
    """For each given example, the index of the true one that it is, or -1. No true one is used twice."""
    sketches = np.array([each.sketch for each in given], np.float64)
    true_sketches = np.array([each.sketch for each in truth], np.float64)
    if sketches.shape[1:] != true_sketches.shape[1:]:
        return np.full(len(given), -1)
    labels_differ = np.not_equal.outer([each.label for each in given], [each.label for each in truth])
    tries = (_paired(sketches * gain + offset, true_sketches, labels_differ) for gain, offset in SCALINGS)
    return max(tries, key=lambda found: np.count_nonzero(found >= 0))


def _paired(given: Array, truth: Array, is_barred: Array) -> Array:
    squares = np.add.outer((given**2).sum(axis=1), (truth**2).sum(axis=1)) - 2 * given @ truth.T
    squares[is_barred] = np.inf
    found = np.full(len(given), -1)
    for index, row in enumerate(squares):
        nearest = row.argmin()
        if row[nearest] <= TOLERANCE**2 * given.shape[1]:
            found[index] = nearest
            squares[:, nearest] = np.inf
    return found
