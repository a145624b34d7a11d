"""Trying edits one after another, and keeping those that measurably help and do no harm."""

import functools
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tfdebug.errors import TfdebugError
from tfdebug.runtime.messages import message_of
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.profile.edits.batching import batchwise_maps
from tfdebug.tracing.profile.edits.cropping import decoding_the_crop
from tfdebug.tracing.profile.edits.holding import caching, shuffling_first
from tfdebug.tracing.profile.edits.splitting import loading_in_parallel
from tfdebug.tracing.profile.edits.threads import parallel_maps, parallel_reads, prefetching
from tfdebug.tracing.profile.plans import Aim, CallPlan, Tweak
from tfdebug.tracing.profile.report import Gain
from tfdebug.tracing.profile.timing import Epochs, Race, Stopwatch, TrainStep, Wanted
from tfdebug.tracing.profile.versions import PlanVersion, Versions

EDITS = (
    batchwise_maps,
    parallel_maps,
    decoding_the_crop,
    loading_in_parallel,
    parallel_reads,
    caching,
    shuffling_first,
    prefetching,
)
"""In the order tried. The cache comes after the edits whose gain it would hide."""
CACHE_MARGIN = 1.25
START_MARGIN = 2
READING_SHARE = 0.2
NOTICED_SECONDS = 0.05
NO_TIME = "The time ended before it was tried. Give more with --seconds."


@dataclass
class Tuner:
    versions: Versions
    output: int
    stopwatch: Stopwatch
    epochs: float
    """How often the training goes through the data."""
    reading: float
    """The seconds that an example takes to read."""
    step: TrainStep | None
    announce: Callable[[str], None]
    rejected: dict[str, str] = field(default_factory=dict)
    is_audited: bool = False
    """The audit of the version that was kept did not run out of time."""

    def tuned(self, deadline: float) -> PlanVersion | None:
        kept = [self.versions.written]
        for edits in EDITS:
            tried: set[str] = set()
            while proposal := self._next(edits, kept[-1].plan, tried):
                if time.perf_counter() > deadline:
                    self.rejected[proposal.edit] = NO_TIME
                    continue
                try:
                    kept.append(self._better(kept[-1], proposal))
                except TfdebugError as error:
                    self.rejected[proposal.edit] = str(error)
        return next(filter(self._passes_the_audit, reversed(kept[1:])), None)

    def _next(self, edits: Callable[[CallPlan], Iterator[Tweak]], plan: CallPlan, tried: set[str]) -> Tweak | None:
        """Edits read code that nobody foresaw. If that fails, it costs one kind of edit and not the profile."""
        try:
            proposals = edits(plan) if edits is not caching or self.epochs > 1 else ()
            proposal = next((each for each in proposals if each.edit not in tried), None)
        except Exception as error:
            why = f"It failed on this pipeline: {type(error).__name__}: {str(error).strip()[:200]}"
            warnings.warn(why, RuntimeWarning, stacklevel=1)  # the tests take this as an error
            self.rejected[f"The search for {edits.__name__.replace('_', ' ')}"] = why
            return None
        tried.update([proposal.edit] if proposal else [])
        return proposal

    def _better(self, old: PlanVersion, proposal: Tweak) -> PlanVersion:
        """Raises `TfdebugError` with the reason where it is not."""
        new = self.versions.of(proposal.plan)
        if harm := self.versions.harm(new, proposal.changes_functions):
            raise TfdebugError(harm)
        goal = self._goal(proposal.aim)
        step = self.step if proposal.aim is Aim.OVERLAP else None
        self.stopwatch.fit(pipeline := old.pipelines[self.output])
        if proposal.aim is Aim.READING and self.reading < READING_SHARE * _first(self.stopwatch.run(pipeline)):
            raise TfdebugError("Reading takes too little of the time.")
        try:
            runs = self.stopwatch.compare(pipeline, new.pipelines[self.output], goal, step)
        except tf.errors.OpError as error:
            raise TfdebugError(f"The edited code fails: {message_of(error)}") from error
        if not runs.verdict(goal):
            raise TfdebugError("It made no difference that could be told from noise, or was slower.")
        self.announce(f"kept: {proposal.edit}")
        return new._replace(gains=(*old.gains, _gain(proposal.edit, runs)))

    def _goal(self, aim: Aim) -> Wanted:
        whole = functools.partial(Epochs.seconds, epochs=self.epochs)
        if aim is Aim.ALL_EPOCHS:
            return Wanted([whole], whole, CACHE_MARGIN)
        if aim is Aim.FIRST_BATCH:
            return Wanted([lambda run: run.later.seconds_to_first_batch + NOTICED_SECONDS], whole, START_MARGIN)
        return Wanted([_first, _later] if self.epochs > 1 else [_first], whole)

    def _passes_the_audit(self, version: PlanVersion) -> bool:
        audit, new = self.versions.audit(version)
        failed = audit.failed
        if failed and not failed.root.run.stopped_by:  # an `assert_cardinality` fails where the probes end early
            self.rejected[version.gains[-1].edit] = f"The audit then fails: {failed.error}"
            return False
        if new:
            self.rejected[version.gains[-1].edit] = f"The audit then finds {new[0].code}: {new[0].message}"
        self.is_audited = not failed
        return not new


def _first(run: Epochs) -> float:
    return 1 / run.first.examples_per_second


def _later(run: Epochs) -> float:
    return 1 / run.later.examples_per_second


def _gain(edit: str, runs: Race) -> Gain:
    measures = (_first, _later, lambda run: run.later.seconds_to_first_batch)
    return Gain(edit, *(statistics.median(runs.ratios(measure)) for measure in measures))
