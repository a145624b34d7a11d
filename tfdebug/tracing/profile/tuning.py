"""Trying edits one after another, and keeping those that measurably help and do no harm."""

import contextlib
import functools
import linecache
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tfdebug.errors import TfdebugError
from tfdebug.runtime.messages import message_of
from tfdebug.tracing.fixes.editing import applied
from tfdebug.tracing.fixes.evaluating import UnfaithfulError
from tfdebug.tracing.fixes.remaking import Remaking
from tfdebug.tracing.fixes.verdicts import Audit
from tfdebug.tracing.profile.edits.batching import batchwise_maps
from tfdebug.tracing.profile.edits.cropping import decoding_the_crop
from tfdebug.tracing.profile.edits.holding import caching, shuffling_first
from tfdebug.tracing.profile.edits.threads import parallel_maps, parallel_reads, prefetching
from tfdebug.tracing.profile.memory import harm_of_caches
from tfdebug.tracing.profile.placing import placed
from tfdebug.tracing.profile.plans import Aim, Plan, Proposal
from tfdebug.tracing.profile.report import Gain
from tfdebug.tracing.profile.sameness import Reference, audited
from tfdebug.tracing.profile.samples import Pipeline
from tfdebug.tracing.profile.timing import Comparison, Epochs, Goal, Step, Stopwatch
from tfdebug.tracing.script.recording import Recording, build
from tfdebug.tracing.training import Training

EDITS = (batchwise_maps, parallel_maps, decoding_the_crop, parallel_reads, caching, shuffling_first, prefetching)
"""In the order tried. The cache comes after the edits whose gain it would hide."""
CACHE_MARGIN = 1.25
START_MARGIN = 2
NOTICED_SECONDS = 0.05
COMPARED_BATCHES = 4
FEWEST_COMPARED = 64
AUDIT_SECONDS = 4
NO_TIME = "The time ended before it was tried. Give more with --seconds."


class Version(NamedTuple):
    """The training that a plan gives."""

    plan: Plan
    training: Training
    pipelines: list[Pipeline]
    """One for each of its datasets."""
    gains: tuple[Gain, ...] = ()


@dataclass
class Tuner:
    written: Version
    output: int
    record: Recording
    stopwatch: Stopwatch
    epochs: float
    """How often the training goes through the data."""
    step: Step | None
    announce: Callable[[str], None]
    rejected: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._as_written = self.record.so_far()
        self._references: dict[int, Reference] = {}

    def tuned(self, deadline: float) -> Version | None:
        kept = [self.written]
        for edits in EDITS:
            tried: set[str] = set()
            while proposal := self._next(edits(kept[-1].plan), tried):
                if time.perf_counter() > deadline:
                    self.rejected[proposal.edit] = NO_TIME
                    continue
                try:
                    kept.append(self._better(kept[-1], proposal))
                except TfdebugError as error:
                    self.rejected[proposal.edit] = str(error)
        return next(filter(self._passes_the_audit, reversed(kept[1:])), None)

    def _next(self, proposals: Iterator[Proposal], tried: set[str]) -> Proposal | None:
        useful = (each for each in proposals if each.aim is not Aim.ALL_EPOCHS or self.epochs > 1)
        if proposal := next((each for each in useful if each.edit not in tried), None):
            tried.add(proposal.edit)
        return proposal

    def _better(self, old: Version, proposal: Proposal) -> Version:
        """Raises `TfdebugError` with the reason where it is not."""
        new = self.version(proposal.plan)
        if harm := self.harm(new, proposal.changes_functions):
            raise TfdebugError(harm)
        goal = self._goal(proposal.aim)
        step = self.step if proposal.aim is Aim.OVERLAP else None
        self.stopwatch.fit(old.pipelines[self.output])
        runs = self.stopwatch.compare(old.pipelines[self.output], new.pipelines[self.output], goal, step)
        if not runs.reaches(goal):
            raise TfdebugError("It made no difference that could be told from noise, or was slower.")
        self.announce(f"kept: {proposal.edit}")
        return new._replace(gains=(*old.gains, _gain(proposal.edit, runs)))

    def _goal(self, aim: Aim) -> Goal:
        whole = functools.partial(Epochs.seconds, epochs=self.epochs)
        if aim is Aim.ALL_EPOCHS:
            return Goal([whole], whole, CACHE_MARGIN)
        if aim is Aim.FIRST_BATCH:
            return Goal([lambda run: run.later.seconds_to_first_batch + NOTICED_SECONDS], whole, START_MARGIN)
        return Goal([_first, _later] if self.epochs > 1 else [_first], whole)

    def version(self, plan: Plan) -> Version:
        with self._in_force(plan) as remade:
            training = remade()
        return Version(plan, training, [Pipeline(feed.dataset, self.record) for feed in training.feeds])

    @contextlib.contextmanager
    def _in_force(self, plan: Plan) -> Iterator[Callable[[], Training]]:
        """For now, the user's functions run their edited code."""
        edits = [*(each.edit() for each in placed(self.written.plan, plan)), *plan.edits]
        remaking = Remaking(edits, self.written.training, self._as_written, None)
        try:
            with _helpers_defined(plan), applied(edits) as missed:
                yield lambda: build(lambda: remaking.training(missed), self.record)
        except TfdebugError:
            raise
        except Exception as error:  # the edited code may raise anything
            raise UnfaithfulError(f"The edited code raises {type(error).__name__}.") from error

    def harm(self, new: Version, exactly: bool) -> str:
        """Empty where every dataset gives what it gave."""
        if harm := harm_of_caches(self.written.pipelines, new.pipelines):
            return harm
        for place, (old, edited) in enumerate(zip(self.written.pipelines, new.pipelines, strict=True)):
            if old.dataset is not edited.dataset and (difference := self.reference(place).difference(edited, exactly)):
                return difference
        return ""

    def reference(self, place: int) -> Reference:
        if place not in self._references:
            pipeline = self.written.pipelines[place]
            self._references[place] = Reference(pipeline, max(COMPARED_BATCHES * pipeline.batch_size, FEWEST_COMPARED))
        return self._references[place]

    def _passes_the_audit(self, version: Version) -> bool:
        with self._in_force(version.plan):
            after = audited(version.training, self.record, AUDIT_SECONDS)
        if not after.failed and not after.findings:
            return True
        new = [finding.code for finding in after.new_since(self._audit_as_written)]
        if after.failed or new:
            self.rejected[version.gains[-1].edit] = (
                f"The audit then finds: {', '.join(new) or message_of(after.failed.error)}."
            )
        return not after.failed and not new

    @functools.cached_property
    def _audit_as_written(self) -> Audit:
        return audited(self.written.training, self.record, AUDIT_SECONDS)


def _first(run: Epochs) -> float:
    return 1 / run.first.examples_per_second


def _later(run: Epochs) -> float:
    return 1 / run.later.examples_per_second


def _gain(edit: str, runs: Comparison) -> Gain:
    measures = (_first, _later, lambda run: run.later.seconds_to_first_batch)
    return Gain(edit, *(statistics.median(runs.ratios(measure)) for measure in measures))


@contextlib.contextmanager
def _helpers_defined(plan: Plan) -> Iterator[None]:
    """Beside the functions that use them, and where the edited calls look for names."""
    sites = [step.site for step in (*plan.trunk, *plan.branches) if step.site]
    with contextlib.ExitStack() as undo:
        for helper in plan.helpers:
            file = f"<{helper.name}, new>"
            linecache.cache[file] = (0, None, helper.code.splitlines(keepends=True), file)  # for AutoGraph
            exec(compile(helper.code, file, "exec"), helper.globals)
            undo.callback(helper.globals.pop, helper.name, None)
            for site in sites:
                site.names[helper.name] = helper.globals[helper.name]
        yield
