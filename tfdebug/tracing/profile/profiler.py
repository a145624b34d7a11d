"""A profile from start to finish: time the pipeline as it is written, tune it, and time it again."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tfdebug.errors import TfdebugError
from tfdebug.passes.executor import cores
from tfdebug.runtime.messages import message_of
from tfdebug.runtime.tensorflow import tf
from tfdebug.text import counted
from tfdebug.tracing.adapter.functions import forget_translations
from tfdebug.tracing.adapter.nodes import CACHES
from tfdebug.tracing.handover.arrays import with_tuples
from tfdebug.tracing.handover.building import built
from tfdebug.tracing.profile.costs import at_written_lines, costs_of
from tfdebug.tracing.profile.diffs import diff_of
from tfdebug.tracing.profile.limits import limits_of
from tfdebug.tracing.profile.memory import records_in
from tfdebug.tracing.profile.model import UntimedError, timed_step, waiting_share
from tfdebug.tracing.profile.plans import plan_of
from tfdebug.tracing.profile.report import HARDLY_WAITS, Cost, ModelStep, Profile, Speed, Tuned
from tfdebug.tracing.profile.samples import Chain
from tfdebug.tracing.profile.timing import USUAL_EPOCHS, Stopwatch, TrainStep, is_busy, typical
from tfdebug.tracing.profile.tuning import NO_TIME, Tuner
from tfdebug.tracing.profile.versions import PlanVersion, Versions
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.matching import match_lines
from tfdebug.tracing.script.recording import Recording, made_for_user, recording
from tfdebug.tracing.training import Feed, Training

EPOCH_SHARE = 0.01
"""Of the time, for one timed epoch."""
TRYING_SHARE = 0.8
"""No edit is started after this much of the time."""
REPEATS = 3
BUSY = "Other programs were using the cores, so the rates are too low and a gain may have been missed."
NOT_REBUILT = "Profile the script or the function that builds this dataset to get edits."
TRACE_IT = "tfdebug trace finds the line and the record."


def profile_pipeline(
    builder: Callable[[], Any], seconds: float, output: int, announce: Callable[[str], None], rebuilds: bool = True
) -> Profile:
    """`rebuilds` is False where the builder only hands over a dataset that exists already."""
    forget_translations()
    with recording() as record:
        training = _training(builder, record)
        if not 0 <= output < len(training.feeds):
            raise TfdebugError(
                f"There is no dataset {output}: the pipeline gave {len(training.feeds)}, counted from 0."
            )
        if not rebuilds:
            match_lines(training.feeds[output].dataset, record)
        try:
            return _Profiler(training, output, record, seconds, announce).profile(rebuilds)
        except tf.errors.OpError as error:
            raise TfdebugError(f"The pipeline fails: {message_of(error)} {TRACE_IT}") from error


def _training(builder: Callable[[], Any], record: Recording) -> Training:
    try:
        return built(builder, record)[0]
    except TfdebugError:
        raise
    except (Exception, SystemExit) as error:
        words = f"{type(error).__name__}: {message_of(error)}"
        raise TfdebugError(f"The pipeline cannot be built. {words} {TRACE_IT}") from error


class _Profiler:
    def __init__(
        self, training: Training, output: int, record: Recording, seconds: float, announce: Callable[[str], None]
    ) -> None:
        self.training = training
        self.output = output
        self.record = record
        self.announce = announce
        self.deadline = time.perf_counter() + TRYING_SHARE * seconds
        self.feed = training.feeds[output]
        self.pipeline = Chain(_live(self.feed, record), record)
        self.stopwatch = Stopwatch(EPOCH_SHARE * seconds, self.feed.is_batched)
        self.epochs = _passes(training, self.feed, self.pipeline)
        self.step: TrainStep | None = None
        self.model: ModelStep | None = None
        self.left_out: dict[str, str] = {}
        self.stages_of: dict[Cost, list[Chain]] = {}

    def profile(self, rebuilds: bool) -> Profile:
        was_busy = is_busy()
        written = self._speed(self.pipeline)
        self.announce(f"{written.examples_per_second:,.0f} examples a second, limited by {written.bottleneck}")
        self._time_the_model()
        written = self._with_waiting(written, self.pipeline)
        tuned, rejected = self._tuned(written) if rebuilds and self.feed.has_stages else (None, {})
        last = tuned or written
        if untried := [edit for edit, why in rejected.items() if why == NO_TIME]:
            self.left_out[counted(len(untried), "edit")] = NO_TIME
        if was_busy := was_busy or is_busy():
            self.left_out["the speed on an idle machine"] = BUSY
        if not rebuilds and self.feed.has_stages:
            self.left_out["edits"] = NOT_REBUILT
        return Profile(
            **vars(written),
            cores=cores(),
            model=self.model,
            tuned=tuned,
            rejected=rejected,
            left=list(limits_of(last, self.stages_of[last.bottleneck], self.feed, self.model, was_busy)),
            left_out=self.left_out,
            notes=list(self._notes(written)),
        )

    def _speed(self, pipeline: Chain, written: Speed | None = None) -> Speed:
        stopwatch = self.stopwatch
        stopwatch.fit(pipeline)
        first, later = typical([stopwatch.run(pipeline) for _ in range(REPEATS)])
        costs = costs_of(pipeline, stopwatch.records, first.examples)
        stages = list(at_written_lines(costs, written.stages) if written else costs)
        self.stages_of.update(zip(stages, costs.values(), strict=True))
        paid = [cost for cost in stages if self.epochs <= 1 or not cost.is_cached]
        return Speed(
            examples_per_second=(later if self.epochs > 1 else first).examples_per_second,
            first_epoch=first,
            later_epochs=later,
            stages=stages,
            bottleneck=max(paid, key=lambda cost: cost.seconds_per_example),
            waiting=None,
        )

    def _time_the_model(self) -> None:
        if self.training.model is not None:
            sample = self.pipeline.sample(
                self.stopwatch.records and max(self.stopwatch.records, self.pipeline.batch_size)
            )
            try:
                self.step, self.model = timed_step(self.training, sample, self.stopwatch.seconds)
            except UntimedError as error:
                self.left_out["the model's step"] = str(error)

    def _with_waiting(self, speed: Speed, pipeline: Chain) -> Speed:
        rate = speed.later_epochs if self.epochs > 1 else speed.first_epoch
        return replace(speed, waiting=waiting_share(self.model, rate, pipeline) if self.model else None)

    def _tuned(self, as_written: Speed) -> tuple[Tuned | None, dict[str, str]]:
        """With the edits that were not kept."""
        pipelines = [
            self.pipeline if feed is self.feed else Chain(feed.dataset, self.record) for feed in self.training.feeds
        ]
        fit = (
            self.training.call if self.output == 0 and self.training.call and self.training.call.name == "fit" else None
        )
        written = PlanVersion(
            plan_of(self.pipeline, fit, self.feed.purpose is not Purpose.VALIDATION), self.training, pipelines
        )
        step = self.step if (as_written.waiting or 0) > HARDLY_WAITS else None  # else overlap has nothing to gain
        readers = [cost for cost in as_written.stages if any(each.node.kind.brings_in for each in self.stages_of[cost])]
        reading = sum(cost.seconds_per_example for cost in readers)
        versions = Versions(written, self.record, self.stopwatch.records)
        tuner = Tuner(versions, self.output, self.stopwatch, self.epochs, reading, step, self.announce)
        if not (version := tuner.tuned(self.deadline)):
            return None, tuner.rejected
        pipeline = version.pipelines[self.output]
        speed = self._with_waiting(self._speed(pipeline, as_written), pipeline)
        diff = diff_of(written.plan, version.plan)
        checked = versions.reference(self.pipeline).claim
        if tuner.is_audited:
            checked += " A short audit finds nothing new."
        else:
            self.left_out["the audit of the edits"] = "It ran out of time. Run tfdebug trace on the patched script."
        return Tuned(**vars(speed), diff=diff, gains=list(version.gains), checked=checked), tuner.rejected

    def _notes(self, written: Speed) -> Iterator[str]:
        if not written.first_epoch.is_whole:
            yield "The rates are of short epochs over the first records, which the system may hold in memory by then."
        if any(stage.node.path for stage in self.pipeline.stages(*CACHES)):
            yield "The cache was timed in memory, and its files were left alone."


def _live(feed: Feed, record: Recording) -> Any:
    """The dataset that stands for a generator replays the batches that it has seen, which would take no time."""
    if not isinstance(feed.given, Iterator) or hasattr(feed.given, "on_epoch_end"):
        return feed.dataset
    dataset = tf.data.Dataset.from_generator(
        lambda: (with_tuples(each) for each in feed.given), output_signature=feed.dataset.element_spec
    )
    if call := record.call_of(feed.dataset):
        made_for_user(call, dataset)
    return dataset


def _passes(training: Training, feed: Feed, pipeline: Chain) -> float:
    """How often the training goes through the data."""
    epochs = training.epochs or USUAL_EPOCHS
    if not feed.steps or not feed.has_stages:
        return epochs * math.prod(
            stage.node.size if stage.node.size > 0 else USUAL_EPOCHS for stage in pipeline.stages("repeat")
        )
    share = feed.steps * pipeline.batch_size / max(max(map(records_in, pipeline.origins)), 1)
    if not pipeline.has("repeat"):
        return epochs if share > 0.99 else 1  # a cache that is read in part is thrown away
    return max(epochs * share, 1)
