"""Measuring images, here or on any worker. TensorFlow runs in a child process, so a crash costs one image."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tfdebug import limits
from tfdebug.codecs.decoding import crash_message
from tfdebug.errors import TfdebugError
from tfdebug.passes.pixels.units import ImageRun
from tfdebug.results import Array
from tfdebug.runtime import isolation
from tfdebug.table.measures import Measures
from tfdebug.table.pixel_columns import measures_dtype

CRASHES_IN_A_ROW = 10
"""More mean that the machine is at fault, and not the images."""


def measure_images(run: ImageRun, on_measured: Callable[[int], None] | None = None) -> Measures:
    """`on_measured` hears how many more images are done, and may raise to stop the work."""
    measures = Measures(np.zeros(len(run.images), measures_dtype(run.reading, run.is_mask)))
    is_pending = _is_worth_decoding(run)

    def collect(singly: bool) -> None:
        batches = isolation.stream(_in_child, run, np.flatnonzero(is_pending), singly, device=run.device)
        with contextlib.closing(batches):
            for indices, batch in batches:
                measures.put(indices, batch)
                is_pending[indices] = False
                if on_measured:
                    on_measured(len(indices))

    with contextlib.suppress(isolation.Crashed):
        if is_pending.any():
            collect(singly=False)
    crashes: list[int] = []
    while is_pending.any():
        try:
            collect(singly=True)
        except isolation.Crashed as crash:
            index = int(is_pending.argmax())
            crashes.append(index)
            if crashes[-CRASHES_IN_A_ROW:] == list(range(index + 1 - CRASHES_IN_A_ROW, index + 1)):
                raise TfdebugError(f"TensorFlow's process keeps dying ({crash}). Is there memory left?") from crash
            measures.errors[index] = crash_message(crash)
            is_pending[index] = False
    return measures


def _is_worth_decoding(run: ImageRun) -> Array:
    """What is left out here, the checks report from the table: too many pixels, or values that fit no shape."""
    shapes = run.images["shape"].astype(np.int64)
    is_shaped = (shapes > 0).all(axis=1) | run.reading.codec.is_image_file
    return np.asarray(is_shaped & (shapes[:, 0] * shapes[:, 1] <= limits.IMAGE_PIXELS))


def _in_child(run: ImageRun, indices: Array, singly: bool) -> Iterator[tuple[Array, Measures]]:
    from tfdebug.passes.pixels.graph import pipeline_for

    # Height and width come with each image, so readings that differ only there share one traced pipeline.
    reading = replace(run.reading, shape=(None, None, *run.reading.shape[2:]), shape_from=())
    pipeline = pipeline_for(run.stored.key, reading, run.device, run.is_mask)
    return pipeline.run_singly(run, indices) if singly else pipeline.run(run, indices)
