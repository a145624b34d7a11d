"""The two stages joined into a tf.data pipeline. This module runs in TensorFlow's own process."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfdebug.codecs.decoding import refusal_message
from tfdebug.codecs.installed import known_crash
from tfdebug.codecs.reading import Reading
from tfdebug.formats.cells import Key
from tfdebug.passes.executor import cores
from tfdebug.passes.pixels.arithmetic import measure
from tfdebug.passes.pixels.sketch import sketch
from tfdebug.passes.pixels.units import ImageRun, jpeg_scales
from tfdebug.results import Array
from tfdebug.runtime.device import Choice, Device
from tfdebug.runtime.tensorflow import tf
from tfdebug.table.measures import Measures
from tfdebug.table.pixel_columns import measures_dtype

BATCH = 64
FEED_BYTES = 2 << 20
FEED_IMAGES = 512
PIXELS_IN_FLIGHT = 40_000_000
"""Decoded at one time, over all threads. This bounds the memory that large images take."""
STORED = (
    tf.TensorSpec([], tf.int64),
    tf.TensorSpec([], tf.string),
    tf.TensorSpec([3], tf.int32),
    tf.TensorSpec([], tf.int32),
)


class Pipeline:
    """Traced once for a reading, and then run on one unit after another."""

    def __init__(self, key: Key, reading: Reading, device: Device, is_mask: bool = False) -> None:
        def numbered_sketch(index: Any, value: Any, shape: Any, scale: Any) -> dict[str, Any]:
            return {"index": index, **sketch(key, reading, value, shape, scale, is_mask)}

        self.dtype = measures_dtype(reading, is_mask)
        self.device = device
        with tf.device("CPU"):
            self.sketch = tf.function(numbered_sketch, STORED, autograph=False)
            self.measure = tf.function(measure, [self._batches(1).element_spec], autograph=False)
        self._feed: Iterator[tuple[Any, ...]] = iter(())
        self._idle: dict[int, Any] = {}
        """By their number of threads, iterators that wait for the next unit. Making one costs as much as 50 photos."""

    def run(self, run: ImageRun, indices: Array) -> Iterator[tuple[Array, Measures]]:
        """Images that fail are passed over."""
        failures: list[BaseException] = []
        self._feed = _keeping_failure(_chunks(run, indices), failures)
        threads = _threads(run.images[indices])
        batches = self._idle.pop(threads, None) or _endless(self._batches(threads))
        while len((batch := next(batches))["index"]):
            yield batch["index"].numpy(), self._measures(batch)
        self._idle[threads] = batches
        if failures:
            raise failures[0]

    def run_singly(self, run: ImageRun, indices: Array) -> Iterator[tuple[Array, Measures]]:
        """Slower, but each failure comes with its message, and a crash belongs to the next image."""
        images = run.images[indices]
        stored = zip(indices, run.values(indices), images["shape"], jpeg_scales(images), strict=True)
        for index, value, shape, scale in stored:
            yield np.array([index]), self._measure_one(index, value, shape, scale)

    def _measure_one(self, index: int, value: bytes, shape: Array, scale: int) -> Measures:
        if crash := known_crash(value):
            return self._failure(crash)
        try:
            with tf.device("CPU"):
                batch = {name: part[None] for name, part in self.sketch(index, value, shape, scale).items()}
        except (tf.errors.OpError, UnicodeDecodeError) as error:
            return self._failure(refusal_message(error))
        return self._measures(batch)

    def _failure(self, why: str) -> Measures:
        return Measures(np.zeros(1, self.dtype), {0: why})

    def _batches(self, threads: int) -> Any:
        chunk = tuple(tf.TensorSpec([None, *spec.shape], spec.dtype) for spec in STORED)
        stored = tf.data.Dataset.from_generator(lambda: self._feed, output_signature=chunk).prefetch(2).unbatch()
        sketches = stored.map(self.sketch, threads, deterministic=False).ignore_errors()
        return sketches.padded_batch(BATCH).prefetch(2)

    def _measures(self, batch: dict[str, Any]) -> Measures:
        values = np.zeros(len(batch["index"]), self.dtype)
        passed_on = {name: batch[name].numpy() for name in self.dtype.names or () if name in batch}
        for name, column in (self.device.run(self.measure, batch) | passed_on).items():
            values[name] = np.nan_to_num(column)
        mean, variance = values["moments"].astype(np.float64).swapaxes(0, 1)
        values["square"] = (variance + mean**2).clip(max=np.finfo(np.float32).max)
        values["decoded"] = True
        return Measures(values, {}, (self.device.name,), tuple(self.device.notices))


@functools.lru_cache(maxsize=16)
def pipeline_for(key: Key, reading: Reading, choice: Choice, is_mask: bool = False) -> Pipeline:
    return Pipeline(key, reading, Device(choice), is_mask)


def _threads(images: Array) -> int:
    pixels = images["shape"][:, :2].astype(np.int64).prod(axis=1) >> 2 * jpeg_scales(images)
    return int(np.clip(PIXELS_IN_FLIGHT // pixels.max(initial=1), 1, cores()))


def _endless(batches: Any) -> Any:
    """An iterator that goes through `batches` again and again, with an empty batch after each round."""
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False  # a round must not start before it is asked for
    options.threading.max_intra_op_parallelism = 1
    with tf.device("CPU"):
        empty = {
            name: tf.zeros([size or 0 for size in spec.shape], spec.dtype)
            for name, spec in batches.element_spec.items()
        }
        return iter(batches.concatenate(tf.data.Dataset.from_tensors(empty)).repeat().with_options(options))


def _chunks(run: ImageRun, indices: Array) -> Iterator[tuple[Any, ...]]:
    """Crossing from Python into the graph is slow, so images cross many at a time."""
    images = run.images[indices]
    values = []
    size = 0
    scales = jpeg_scales(images)
    for stop, value in enumerate(run.values(indices), 1):
        values.append(b"" if known_crash(value) else value)  # which fails, and is explained when it runs singly
        size += len(value)
        if size > FEED_BYTES or len(values) == FEED_IMAGES or stop == len(indices):
            chunk = slice(stop - len(values), stop)
            yield indices[chunk], np.array(values, object), images["shape"][chunk], scales[chunk]
            values = []
            size = 0


def _keeping_failure(chunks: Iterator[tuple[Any, ...]], failures: list[BaseException]) -> Iterator[tuple[Any, ...]]:
    """`ignore_errors` would swallow a read error, which must not pass for a fault in the data."""
    try:
        yield from chunks
    except Exception as error:
        failures.append(error)
