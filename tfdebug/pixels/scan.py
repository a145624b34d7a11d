"""A pixel pass over a whole dataset. Each finished unit is cached at once, so a pass that is stopped resumes."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, wait
from typing import NamedTuple

import numpy as np

from tfdebug.pipeline import device
from tfdebug.pixels.measures import Measures, Pixels, measures_dtype
from tfdebug.pixels.units import Unit, picture_features, plan
from tfdebug.pixels.work import measure_unit
from tfdebug.results import Array
from tfdebug.scanning import cache
from tfdebug.scanning.dataset import Dataset
from tfdebug.scanning.executor import open_executor
from tfdebug.scanning.progress import OnProgress, Progress

STAGE = "Decoding"


class _Job(NamedTuple):
    unit: Unit
    target: Measures
    indices: Array
    """Where the unit's pictures are in `target`."""


class PixelScan:
    def __init__(self, dataset: Dataset, choice: device.Choice = "auto", scheduler: str | None = None) -> None:
        self.dataset, self.choice, self.scheduler = dataset, choice, scheduler
        self.progress = Progress(STAGE, 1, noun="image")
        self.measured_units = 0
        """The units that the cache did not have."""
        self.cancelled = False

    def cancel(self) -> None:
        """From any thread. `run` then raises `CancelledError`."""
        self.cancelled = True

    def run(self, on_progress: OnProgress | None = None) -> Pixels:
        pixels: Pixels = {}
        jobs = [job for job in self._jobs(pixels) if not _load(job)]
        total = sum(len(measures.values) for measures in pixels.values())
        cached = total - sum(len(job.indices) for job in jobs)
        self.progress = Progress(STAGE, total, cached, cached, cached, "image")

        def advance(count: int) -> None:
            if self.cancelled:
                raise CancelledError
            self.progress.records += count
            self.progress.done = self.progress.records
            if on_progress:
                on_progress(self.progress)

        for job, measures in self._on_cluster(jobs, advance) if self.scheduler else self._here(jobs, advance):
            with contextlib.suppress(OSError):  # the structure pass has said that the cache cannot be written
                cache.save(job.unit.cache_key, measures.to_parts())
            job.target.put(job.indices, measures)
            self.measured_units += 1
        if jobs:
            cache.trim(cache.size_cap())
        return pixels

    def _jobs(self, pixels: Pixels) -> Iterator[_Job]:
        for feature in picture_features(self.dataset):
            units, start = list(plan(self.dataset, feature)), 0
            count = sum(len(unit.pictures) for unit in units)
            pixels[feature.name] = Measures(np.zeros(count, measures_dtype(feature.reading)))
            for unit in units:
                yield _Job(unit, pixels[feature.name], np.arange(start, start := start + len(unit.pictures)))

    def _here(self, jobs: list[_Job], advance: Callable[[int], None]) -> Iterator[tuple[_Job, Measures]]:
        """One unit at a time: tf.data spreads each over the cores."""
        return ((job, measure_unit(job.unit, self.choice, advance)) for job in jobs)

    def _on_cluster(self, jobs: list[_Job], advance: Callable[[int], None]) -> Iterator[tuple[_Job, Measures]]:
        if not jobs:
            return
        with open_executor(0, self.scheduler) as cluster:
            running = {cluster.submit(measure_unit, job.unit, self.choice): job for job in jobs}
            while running:
                advance(0)
                for future in wait(running, 0.5, FIRST_COMPLETED).done:
                    yield (job := running.pop(future)), future.result()
                    advance(len(job.indices))


def _load(job: _Job) -> bool:
    if parts := cache.load(job.unit.cache_key):
        job.target.put(job.indices, Measures.from_parts(parts))
    return parts is not None
