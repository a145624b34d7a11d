"""The pixel pass: it decodes every image with TensorFlow's own decoders, and adds its measures to the table."""

import functools
import json
from dataclasses import replace

import numpy as np

from tfdebug.codecs.installed import tensorflow_version
from tfdebug.dataset import Dataset
from tfdebug.formats.source import Source
from tfdebug.passes.base import Advance, Parts, Pass, RunMore, Unit
from tfdebug.passes.job import Job
from tfdebug.passes.pixels.correction import corrected_moments
from tfdebug.passes.pixels.units import ImageRun, at_full_size, image_features, jpeg_scales, plan
from tfdebug.passes.pixels.work import measure_images
from tfdebug.passes.progress import OnProgress, Progress
from tfdebug.passes.structure import StructurePass
from tfdebug.results import Array
from tfdebug.runtime import isolation
from tfdebug.runtime.device import Choice
from tfdebug.schema.feature import Feature
from tfdebug.table import on_disk
from tfdebug.table.measures import Measures
from tfdebug.table.pixel_columns import measures_dtype

OTHER_VERSION = "The cluster decoded the images with TensorFlow {}, and this machine has {}, so they were not cached."
MOST_CORRECTED = 200_000
"""The images whose moments are corrected together, which bounds the memory for it."""


class PixelPass(Pass[ImageRun]):
    """A fresh result has the parts of its `Measures`, and a last one on the run itself, which is not cached."""

    stage = "Decoding"
    noun = "image"

    def __init__(self, dataset: Dataset, device: Choice = "auto") -> None:
        self.source = dataset.source
        self.device = device
        self._dataset = dataset
        self._units: dict[str, list[Unit[ImageRun]]] = {}
        self._measures: dict[str, Measures] = {}

    def plan(self) -> list[Unit[ImageRun]]:
        for feature in image_features(self._dataset):
            self._units[feature.name] = plan(self._dataset, feature, self.device)
            count = sum(unit.weight for unit in self._units[feature.name])
            dtype = measures_dtype(feature.reading, feature.is_mask)
            self._measures[feature.name] = Measures(on_disk.zeros(count, dtype))
        return [unit for units in self._units.values() for unit in units]

    @staticmethod
    def work(task: ImageRun, advance: Advance | None = None) -> Parts:
        measures = measure_images(task, advance)
        return [*measures.to_parts(), json.dumps([tensorflow_version(), measures.notices]).encode()]

    def work_here(self, task: ImageRun, advance: Advance) -> Parts:
        """No worker processes are needed: tf.data spreads each unit over the cores."""
        return self.work(task, advance)

    def to_cache(self, parts: Parts) -> Parts | None:
        version, _ = json.loads(parts[-1])
        return parts[:-1] if version == tensorflow_version() else None  # the cache key names this machine's

    def take(self, task: ImageRun, parts: Parts, run_more: RunMore[ImageRun]) -> int:
        self._measures[task.feature].put(task.indices, _read_result(parts))
        return len(task.indices)

    def finish(self, run_more: RunMore[ImageRun]) -> None:
        features = [feature for feature in image_features(self._dataset) if feature.is_image]
        # All are worked out before any is stored, so that a pass that is cancelled here corrects nothing twice.
        corrected = {feature.name: self._corrected_moments(feature, run_more) for feature in features}
        for name, moments in corrected.items():
            self._measures[name].values["moments"] = moments
        self._dataset = self._dataset.with_measures("pixels", self._measures)
        if any(isinstance(measures.values, on_disk.ArrayOnDisk) for measures in self._measures.values()):
            isolation.stop_if_idle()  # the checks of so many images need its memory

    def dataset(self) -> Dataset:
        """Without any measures until all are there, since findings on some of the images would mislead."""
        return self._dataset

    def _corrected_moments(self, feature: Feature, run_more: RunMore[ImageRun]) -> Array:
        """Split by split, so that a small one is as right as a large one."""
        units = self._units[feature.name]
        values = self._measures[feature.name].values
        moments: Array = values["moments"].copy()
        if not any(jpeg_scales(unit.task.images).any() for unit in units):
            return moments
        images = np.concatenate([unit.task.images for unit in units])
        splits = self._dataset.splits
        codes = splits.codes[self._dataset.image_rows(feature.name)] if splits else np.zeros(len(values), int)
        is_decoded = values["decoded"]
        for code in np.unique(codes):
            split = np.flatnonzero((codes == code) & is_decoded)
            for members in np.array_split(split, len(split) // MOST_CORRECTED + 1):
                measure_whole = functools.partial(self._moments_at_full_size, feature, run_more, members)
                moments[members] = corrected_moments(images[members], values[members], measure_whole)
        return moments

    def _moments_at_full_size(
        self, feature: Feature, run_more: RunMore[ImageRun], members: Array, chosen: Array
    ) -> Array:
        wanted = members[chosen]
        ascending = np.sort(wanted)
        reduced = self._measures[feature.name].values[wanted]["moments"]
        results = run_more(at_full_size(self._dataset, feature, self.device, ascending))
        none = np.zeros(0, measures_dtype(feature.reading, feature.is_mask))
        whole = np.concatenate([none, *(Measures.from_parts(parts).values for parts in results)])
        whole = whole[np.searchsorted(ascending, wanted)]
        # One that is too large to decode whole, on this machine, keeps what it had.
        return np.where(whole["decoded"][:, None, None], whole["moments"], reduced)


def _read_result(parts: Parts) -> Measures:
    values, errors, *about_the_run = parts
    measures = Measures.from_parts([values, errors])
    if not about_the_run:
        return measures
    version, notices = json.loads(about_the_run[0])
    if version != tensorflow_version():
        notices.append(OTHER_VERSION.format(version, tensorflow_version()))
    return replace(measures, notices=tuple(notices))


def read_while_tensorflow_starts(
    source: Source, sample: int | None, device: Choice, on_progress: OnProgress | None
) -> Dataset:
    """The structure pass before a pixel pass.

    TensorFlow's import takes seconds, so it begins as soon as the first records that are not cached show an image.
    """
    job = Job(StructurePass(source, sample))
    has_looked = False

    def look_for_images(progress: Progress) -> None:
        nonlocal has_looked
        if not has_looked and progress.records and progress.cached < progress.done < progress.total:
            has_looked = True
            if image_features(job.dataset()):
                isolation.warm_up(device)
        if on_progress:
            on_progress(progress)

    return job.run(look_for_images)
