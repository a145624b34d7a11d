"""Timing epochs, and telling a gain from noise."""

import statistics
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import Any, NamedTuple

from loky import cpu_count

from tfdebug.errors import TfdebugError
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import CACHES
from tfdebug.tracing.profile.report import Rate
from tfdebug.tracing.profile.samples import Pipeline, rows_of

MARGIN = 1.1
"""The least gain that counts."""
PLAIN_GAIN = 1.25
FEWEST_ROUNDS = 3
MOST_ROUNDS = 6
MOST_GROWTH = 16
FEWEST_BATCHES = 2
USUAL_EPOCHS = 10
"""Where the script does not say."""
FREE_SHARE = 0.8
Step = Callable[[Any], object]
"""What the model does with a batch."""


class Epochs(NamedTuple):
    first: Rate
    later: Rate

    def seconds(self, epochs: float) -> float:
        """For an example, over a whole training."""
        return 1 / self.first.examples_per_second + (epochs - 1) / self.later.examples_per_second


Measure = Callable[[Epochs], float]
"""A time."""


class Goal(NamedTuple):
    measures: list[Measure]
    """One of them must fall."""
    whole: Measure
    """This must not rise."""
    margin: float = MARGIN


class Comparison(NamedTuple):
    """Runs of two pipelines, taken in turns."""

    old: list[Epochs]
    new: list[Epochs]

    def ratios(self, seconds: Measure) -> list[float]:
        return [seconds(old) / seconds(new) for old, new in zip(self.old, self.new, strict=True)]

    def reaches(self, goal: Goal) -> bool:
        """By one of the measures, the new one won every round, and most by the margin."""
        wins = (
            min(ratios) > 1 and statistics.median(ratios) >= goal.margin for ratios in map(self.ratios, goal.measures)
        )
        return len(self.old) >= FEWEST_ROUNDS and any(wins) and statistics.median(self.ratios(goal.whole)) > 1 / MARGIN

    def is_settled(self, goal: Goal) -> bool:
        """A plain gain takes few rounds, and a small one all of them."""
        every = list(map(self.ratios, goal.measures))
        is_plain = len(self.old) >= FEWEST_ROUNDS and any(min(ratios) >= goal.margin * PLAIN_GAIN for ratios in every)
        is_lost = all(
            min(ratios, default=2) <= 1 or sum(ratio < goal.margin for ratio in ratios) > MOST_ROUNDS / 2
            for ratios in every
        )
        return is_plain or is_lost or len(self.old) >= MOST_ROUNDS


@dataclass
class Stopwatch:
    seconds: float
    """That a timed epoch should take."""
    gives_batches: bool = False
    """The model takes each element as a batch, whatever made it."""
    records: int | None = 0
    """Of each sample. None once that is all of the data, and 0 until it is fitted."""
    fitted: Pipeline | None = None

    def fit(self, pipeline: Pipeline) -> None:
        """Lengthens the sample until an epoch of it takes long enough."""
        if pipeline is self.fitted:
            return
        self.fitted = pipeline
        if self.records == 0:
            self.records = FEWEST_BATCHES * pipeline.batch_size
        seen = -1
        while True:
            rate = self.epoch(pipeline, pipeline.sample(self.records))
            seconds = rate.examples / rate.examples_per_second if rate.examples else 0
            if self.records is None or seconds >= self.seconds / 2:
                break
            lengths = [origin.node.cardinality for origin in pipeline.origins]
            wanted = int(self.records * min(self.seconds / seconds if seconds else MOST_GROWTH, MOST_GROWTH))
            is_all = all(0 <= length <= wanted for length in lengths) or _ends_within(pipeline, self.records)
            if rate.examples == seen > 0 and not is_all:  # as under a `take`
                break
            self.records = None if is_all else wanted
            seen = rate.examples
        if not rate.examples:
            raise TfdebugError("The pipeline gives no elements, so there is nothing to time.")

    def run(self, pipeline: Pipeline, step: Step | None = None) -> Epochs:
        """Without a cache, a later epoch does the same work as the first."""
        sample = pipeline.sample(self.records)
        first = self.epoch(pipeline, sample, step)
        return Epochs(first, self.epoch(pipeline, sample, step) if pipeline.has(*CACHES) else first)

    def epoch(self, pipeline: Pipeline, sample: Any, step: Step | None = None) -> Rate:
        """The clock starts once TensorFlow has optimised the graph, which a real epoch would not notice."""
        is_batched = self.gives_batches or pipeline.is_batched
        examples = 0
        elements = iter(sample.with_options(_cold()))
        began = time.perf_counter()
        cpu_began = time.process_time()
        first = 0.0
        for element in elements:
            first = first or time.perf_counter() - began
            examples += rows_of(element) if is_batched else 1
            if step:
                step(element)
        seconds = time.perf_counter() - began
        return Rate(examples / seconds, (time.process_time() - cpu_began) / seconds, first, examples, not self.records)

    def compare(self, old: Pipeline, new: Pipeline, goal: Goal, step: Step | None = None) -> Comparison:
        """They take turns at going first, so that neither gains by a machine that slows down or a disk's cache."""
        runs = Comparison([], [])
        while not runs.is_settled(goal):
            turns = [(runs.old, old), (runs.new, new)]
            for own, pipeline in reversed(turns) if len(runs.old) % 2 else turns:
                own.append(self.run(pipeline, step))
        return runs


def _cold() -> Any:
    """Else the first batches would be made before the clock starts."""
    options = tf.data.Options()
    options.experimental_warm_start = False
    return options


def _ends_within(pipeline: Pipeline, records: int) -> bool:
    return not any(list(origin.dataset.skip(records).take(1)) for origin in pipeline.origins)


def typical(runs: list[Epochs]) -> Epochs:
    """The median of each figure."""

    def median(rates: tuple[Rate, ...]) -> Rate:
        speed, cores, first, *_ = map(statistics.median, zip(*map(astuple, rates), strict=True))
        return replace(rates[0], examples_per_second=speed, cores=cores, seconds_to_first_batch=first)

    return Epochs(*map(median, zip(*runs, strict=True)))


def cores() -> int:
    """Within a container's limit."""
    return int(cpu_count())


def is_busy(seconds: float = 0.1) -> bool:
    """Other programs take turns on the core that this thread spins on."""
    began = time.perf_counter()
    cpu_began = time.thread_time()
    while time.perf_counter() - began < seconds:
        pass
    return time.thread_time() - cpu_began < FREE_SHARE * (time.perf_counter() - began)
