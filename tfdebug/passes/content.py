"""The pass of a full scan: the pixel pass, and with it the samples of every WAV clip, which need no TensorFlow."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from tfdebug.codecs import WAV
from tfdebug.codecs.audio.riff import read_layout
from tfdebug.codecs.audio.wav import read_samples
from tfdebug.codecs.reading import Reading
from tfdebug.dataset import Dataset
from tfdebug.passes.base import Advance, Parts, RunMore, Unit
from tfdebug.passes.pixels.pixel_pass import PixelPass
from tfdebug.passes.pixels.units import image_features
from tfdebug.results import Array
from tfdebug.runtime.device import Choice
from tfdebug.schema.feature import Feature
from tfdebug.table import cache
from tfdebug.table.fetch import StoredValues, locate_values
from tfdebug.table.measures import Measures

VERSION = 1
"""Raise this whenever the pass would measure something else for the same clip."""
SAMPLES = "samples"
"""The key of the clips' measures in the table."""
OF_CLIP = np.dtype([
    ("decoded", "?"),
    ("swing", "f4"),  # half the way from the lowest sample to the highest, in the liveliest channel. Full scale is 1
    ("clipped", "f4"),  # the share of the samples that lie in a flat top or bottom
])  # fmt: skip
LOWEST_CEILING = 0.25
"""A clip that was turned down after it clipped is flat below full scale. A very quiet one is flat from rounding."""


@dataclass(frozen=True)
class ClipRun:
    """Some clips of one feature."""

    feature: str
    indices: Array
    reading: Reading
    stored: StoredValues


class ContentPass(PixelPass):
    def __init__(self, dataset: Dataset, device: Choice = "auto") -> None:
        super().__init__(dataset, device)
        self._clips = {
            feature.name: Measures(np.zeros(feature.summary.values["bytes"], OF_CLIP))
            for feature in clip_features(dataset)
        }
        if self._clips:
            self.noun = "value" if image_features(dataset) else "clip"

    def plan(self) -> list[Unit[Any]]:
        return [*super().plan(), *(unit for name in self._clips for unit in _plan(self._dataset, name))]

    @staticmethod
    def work(task: Any, advance: Advance | None = None) -> Parts:
        return _measure(task, advance).to_parts() if isinstance(task, ClipRun) else PixelPass.work(task, advance)

    def to_cache(self, parts: Parts) -> Parts | None:
        """Only the pixel pass adds a third part, about its run."""
        return super().to_cache(parts) if len(parts) > 2 else parts

    def take(self, task: Any, parts: Parts, run_more: RunMore[Any]) -> int:
        if not isinstance(task, ClipRun):
            return super().take(task, parts, run_more)
        self._clips[task.feature].put(task.indices, Measures.from_parts(parts))
        return len(task.indices)

    def finish(self, run_more: RunMore[Any]) -> None:
        super().finish(run_more)
        self._dataset = self._dataset.with_measures(SAMPLES, self._clips)


def clip_features(dataset: Dataset) -> list[Feature]:
    return [feature for feature in dataset.features.values() if feature.reading.codec is WAV]


def clip_measures(dataset: Dataset) -> dict[str, Measures]:
    """By feature, with an entry of `OF_CLIP` for each value. Empty before the pass."""
    return dataset.table.measures.get(SAMPLES, {})


def _plan(dataset: Dataset, name: str) -> Iterator[Unit[ClipRun]]:
    """A unit for each part of the record table, known by its content."""
    column = dataset.column(name)
    reading = dataset.feature(name).reading
    stored = locate_values(column)
    edges = np.unique(np.searchsorted(column.value_rows, np.cumsum([0, *(part.rows for part in dataset.table.parts)])))
    for start, stop in itertools.pairwise(edges.tolist()):
        run = ClipRun(name, np.arange(start, stop), reading, stored.take(slice(start, stop)))
        digest = xxh3_128_hexdigest(column["digest"][start:stop].tobytes())
        yield Unit(run, cache.key_of((SAMPLES, VERSION, reading, digest)), stop - start)


def _measure(run: ClipRun, advance: Advance | None) -> Measures:
    values = np.zeros(len(run.indices), OF_CLIP)
    for place, stored in enumerate(run.stored):
        try:
            value = run.reading.unwrap(stored)
            values[place] = (True, *measure_samples(read_samples(value, read_layout(value))))
        except ValueError:
            pass  # `undecodable_audio` reports it, from its header
        if advance:
            advance(1)
    return Measures(values)


def measure_samples(samples: Array) -> tuple[float, float]:
    """The swing and the clipped share of [samples, channels]."""
    swing = 0.0
    flat = 0
    for channel in np.nan_to_num(samples.T, posinf=0, neginf=0) if samples.size else ():
        lowest = float(channel.min())
        highest = float(channel.max())
        swing = max(swing, (highest - lowest) / 2)
        if min(highest, -lowest) > 0:
            flat += sum(_flat_samples(channel == end) for end in (lowest, highest) if abs(end) >= LOWEST_CEILING)
    return swing, flat / max(samples.size, 1)


def _flat_samples(is_at_end: Array) -> int:
    """Those in runs of three or more. A sound wave touches its peak, and does not stay there."""
    places = np.flatnonzero(is_at_end)
    runs = np.diff(np.flatnonzero(np.diff(places, prepend=-2, append=-2) != 1))
    return int(runs[runs >= 3].sum())
