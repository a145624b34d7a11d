"""Timing epochs, and telling a gain from noise."""

import statistics
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import Any, NamedTuple

from tfdebug.errors import TfdebugError
from tfdebug.tracing.adapter.nodes import CACHES
from tfdebug.tracing.profile.report import Rate
from tfdebug.tracing.profile.samples import Chain, rows_of, started_cold

MARGIN = 1.1
"""The least gain that counts."""
PLAIN_GAIN = 1.25
"""Times the margin."""
FEWEST_ROUNDS = 3
USUAL_ROUNDS = 6
MOST_ROUNDS = 9
MOST_GROWTH = 16
FEWEST_BATCHES = 2
FIRST_RECORDS = 16
MOST_EMPTY = 100_000
"""Records that may go by without an example."""
USUAL_EPOCHS = 10
"""Where the script does not say."""
FREE_SHARE = 0.8
TrainStep = Callable[[Any], object]
"""What the model does with a batch."""


class Epochs(NamedTuple):
    first: Rate
    later: Rate

    def seconds(self, epochs: float) -> float:
        """For an example, over a whole training."""
        return 1 / self.first.examples_per_second + (epochs - 1) / self.later.examples_per_second


Measure = Callable[[Epochs], float]
"""A time."""


class Wanted(NamedTuple):
    measures: list[Measure]
    """One of them must fall."""
    whole: Measure
    """This must not rise."""
    margin: float = MARGIN


class Race(NamedTuple):
    """Runs of two pipelines, taken in turns."""

    old: list[Epochs]
    new: list[Epochs]

    def ratios(self, seconds: Measure) -> list[float]:
        return [seconds(old) / seconds(new) for old, new in zip(self.old, self.new, strict=True)]

    def verdict(self, goal: Wanted) -> bool | None:
        """Whether the new one is better. None while it takes more rounds to tell."""
        verdicts = [is_gain([*map(each, self.old)], [*map(each, self.new)], goal.margin) for each in goal.measures]
        if True in verdicts:
            return min(map(goal.whole, self.new)) < MARGIN * min(map(goal.whole, self.old))
        return None if None in verdicts else False


def is_gain(old: list[float], new: list[float], margin: float = MARGIN) -> bool | None:
    """From the times of each round. None while it takes more rounds to tell.

    Noise only slows a run, as when two threads land on one core, so the best of the old runs is the one to beat. Three
    runs far ahead of it will do. A small gain must also win all of six rounds or eight of nine, and most by the margin.

    >>> is_gain([2] * 4, [1, 2, 1, 1]), is_gain([1.2] * 3, [1] * 3), is_gain([1.2] * 6, [1] * 6)
    (True, None, True)
    >>> is_gain([2, 1, 2, 2, 2, 2], [1] * 6)
    False
    """
    if len(old) < FEWEST_ROUNDS:
        return None
    ratios = [before / after for before, after in zip(old, new, strict=True)]
    losses = sum(ratio <= 1 for ratio in ratios)
    far_ahead = sum(min(old) / each >= margin * PLAIN_GAIN for each in new)
    if far_ahead >= FEWEST_ROUNDS and len(old) > FEWEST_ROUNDS:
        return True
    if losses > 1 or min(statistics.median(ratios), min(old) / min(new)) < margin:
        return None if far_ahead and len(old) < MOST_ROUNDS else False
    return True if len(old) >= (MOST_ROUNDS if losses else USUAL_ROUNDS) else None


@dataclass
class Stopwatch:
    seconds: float
    """That a timed epoch should take."""
    gives_batches: bool = False
    """The model takes each element as a batch, whatever made it."""
    records: int | None = 0
    """Of each sample. None once that is all of the data, and 0 until it is fitted."""
    fitted: Chain | None = None

    def fit(self, pipeline: Chain) -> None:
        """Lengthens the sample until an epoch of it takes long enough."""
        if pipeline is self.fitted:
            return
        self.fitted = pipeline
        if self.records == 0:
            self.records = min(FEWEST_BATCHES * pipeline.batch_size, FIRST_RECORDS)
        seen = 0
        while self.records:
            rate = self.epoch(pipeline, pipeline.sample(self.records))
            growth = min(self.seconds * rate.examples_per_second / rate.examples, MOST_GROWTH) if rate.examples else 2
            is_enough = growth <= 2 or rate.examples == seen  # more records may give no more, as under a `take`
            wanted = self.records if is_enough and rate.examples else int(self.records * growth)
            lengths = [origin.node.cardinality for origin in pipeline.origins]
            is_short = rate.examples < self.records and _ends_within(pipeline, self.records)
            self.records = None if is_short or all(0 <= length <= wanted for length in lengths) else wanted
            if is_enough and (rate.examples or wanted > MOST_EMPTY):
                break
            seen = rate.examples

    def run(self, pipeline: Chain, step: TrainStep | None = None) -> Epochs:
        """Without a cache, a later epoch does the same work as the first."""
        sample = pipeline.sample(self.records)
        first = self.epoch(pipeline, sample, step)
        if not first.examples:
            raise TfdebugError("The pipeline gives no elements, or its generator is used up, so it cannot be timed.")
        return Epochs(first, self.epoch(pipeline, sample, step) if pipeline.has(*CACHES) else first)

    def epoch(self, pipeline: Chain, sample: Any, step: TrainStep | None = None) -> Rate:
        """The clock starts once TensorFlow has optimised the graph, which a real epoch would not notice."""
        is_batched = self.gives_batches or pipeline.is_batched
        examples = 0
        elements = started_cold(sample)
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

    def compare(self, old: Chain, new: Chain, goal: Wanted, step: TrainStep | None = None) -> Race:
        """They take turns at going first, so that neither gains by a machine that slows down or a disk's cache."""
        runs = Race([], [])
        while runs.verdict(goal) is None:
            turns = [(runs.old, old), (runs.new, new)]
            for own, pipeline in reversed(turns) if len(runs.old) % 2 else turns:
                own.append(self.run(pipeline, step))
        return runs


def _ends_within(pipeline: Chain, records: int) -> bool:
    return not any(list(origin.dataset.skip(records).take(1)) for origin in pipeline.origins)


def typical(runs: list[Epochs]) -> Epochs:
    """The median of each figure."""

    def median(rates: tuple[Rate, ...]) -> Rate:
        speed, cores, first, *_ = map(statistics.median, zip(*map(astuple, rates), strict=True))
        return replace(rates[0], examples_per_second=speed, cores=cores, seconds_to_first_batch=first)

    return Epochs(*map(median, zip(*runs, strict=True)))


def is_busy(seconds: float = 0.1) -> bool:
    """Other programs take turns on the core that this thread spins on."""
    began = time.perf_counter()
    cpu_began = time.thread_time()
    while time.perf_counter() - began < seconds:
        pass
    return time.thread_time() - cpu_began < FREE_SHARE * (time.perf_counter() - began)
