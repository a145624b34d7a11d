"""Running fixes, each on as little as shows its fault. One is offered as checked only if that fault is then gone."""

import itertools
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from tfdebug.errors import TfdebugError
from tfdebug.findings import Change, Finding, Fix
from tfdebug.text import counted, shape_text
from tfdebug.tracing.audit.checks import CHECKS
from tfdebug.tracing.audit.judging import outcomes
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.attempt import Attempt, cut_short, elements_run
from tfdebug.tracing.capture.probes import forget_values
from tfdebug.tracing.capture.running import linked, probed, probed_feed, run_whole
from tfdebug.tracing.fixes.editing import applied, changes
from tfdebug.tracing.fixes.remaking import Remaking
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.fixes.verdicts import Audit, does_harm, got_as_far, is_cured
from tfdebug.tracing.report import Failure
from tfdebug.tracing.script.recording import Recording, build
from tfdebug.tracing.training import Feed, Training

PART = 500
"""The examples of a longer dataset that a trial runs with their values, where they show the fault."""
WHOLE = -1
Trouble = TypeVar("Trouble", Failure, Finding)


class Trial(NamedTuple):
    fix: Suggestion
    before: Audit
    """Of the pipeline as it is, on no more than the trial ran."""
    after: Audit

    @property
    def shown(self) -> Attempt:
        """The dataset that fails, else the first that the edits change."""
        old = [tried.roots for tried in self.before.attempts]
        changed = (tried for tried in self.after.attempts if tried.roots not in old)
        return self.after.failed or next(changed, self.after.attempts[0])


class Trials:
    def __init__(self, attempts: list[Attempt], record: Recording, budget: Budget, again: Callable[[], Any] | None):
        """`again` builds the pipeline anew. It is None for a script, whose top level runs once."""
        self.attempts = attempts
        self.record = record
        self.budget = replace(budget, previews=False)
        self.again = again
        self._as_written = record.so_far()
        self._whole = Audit(attempts)
        is_long = any(tried.examples and len(tried.examples.origins) > PART for tried in attempts)
        self._part = Audit(linked([cut_short(tried, PART) for tried in attempts])) if is_long else self._whole
        self._done: dict[tuple[tuple[Change, ...], int], Trial | None] = {}
        self._offered: list[Suggestion] = []
        """The fix of one fault may cure another."""
        self._seconds = 0.0

    def fixed(self, fault: Trouble, fixes: Iterable[Suggestion]) -> Trouble:
        """With the first fix that leaves a sound pipeline, else the one that gets furthest past the fault."""
        fallbacks = []
        ran_only_probes = not any(tried.rest for tried in self.attempts)
        can_be_cut = (self._part is not self._whole or ran_only_probes) and not self._whole.failed
        most = PART if can_be_cut and isinstance(fault, Finding) and self._part.shows(fault) else WHOLE
        others = [fix for fix in self._offered if (changes(fix.edits), most) in self._done]
        for fix in (fix for fix in itertools.chain(others, fixes) if fix.edits):
            if trial := self._passed(fault, fix, most):
                if not trial.after.failed and not trial.after.new_since(trial.before):
                    return self._with(fault, trial)
                is_wrong = trial.after.failed or any(new.severity == "error" for new in trial.after.findings)
                if not (fix.is_guess and is_wrong):
                    fallbacks.append(trial)
        if not fallbacks:
            return fault
        best = min(fallbacks, key=lambda trial: (bool(trial.after.failed), len(trial.after.new_since(trial.before))))
        return self._with(fault, best)

    def _passed(self, fault: Failure | Finding, fix: Suggestion, most: int) -> Trial | None:
        key = (changes(fix.edits), most)
        if key not in self._done and self._seconds < self.budget.seconds:
            began = time.perf_counter()
            self._done[key] = self._run(fix, most)
            self._seconds += time.perf_counter() - began
        if not (trial := self._done.get(key)):
            return None
        _, before, after = trial
        pairs = zip(before.attempts, after.attempts, strict=False)
        is_enough = (
            most != WHOLE or after.failed or all(o.roots is n.roots or got_as_far(fault, o, n) for o, n in pairs)
        )
        if is_enough and is_cured(fault, before, after) and not does_harm(fault, before, after):
            return trial._replace(fix=fix)
        return None

    def _run(self, fix: Suggestion, most: int) -> Trial | None:
        before = self._whole if most == WHOLE else self._part
        first = self.attempts[0]
        remaking = Remaking(fix.edits, first.training, self._as_written, None if first.training.feeds else first.call)
        try:
            with applied(fix.edits) as missed:
                attempts = self._probed(lambda: remaking.training(missed), before)
                list(outcomes(attempts, [check for check in CHECKS if not check.needs_epochs]))  # as a trace does
                for tried in attempts:
                    if not tried.deadline:
                        run_whole(tried, self.record, self.budget, most)
                after = Audit(attempts)
                after.judge()
        except (TfdebugError, SyntaxError):
            return None
        own = [tried.roots for tried in self.attempts]
        forget_values(root for tried in attempts if tried.roots not in own for root in tried.roots)  # the verdicts stay
        return Trial(fix, before, after)

    def _probed(self, remake: Callable[[], Training], before: Audit) -> list[Attempt]:
        """A function is called again only for what cannot be done without that."""
        if self.again and not self.attempts[0].training.feeds:
            return probed(self.again, self.record, self.budget)
        try:
            training = build(remake, self.record)
        except Exception as error:  # the edits may raise anything
            if not self.again:
                raise TfdebugError("The edits could not be run.") from error
            return probed(self.again, self.record, self.budget)
        kept = {id(tried.feed.dataset): tried for tried in before.attempts if tried.feed.has_stages}

        def attempt_at(feed: Feed) -> Attempt:
            if same := kept.get(id(feed.dataset)):
                return same.within(feed, training)
            return replace(probed_feed(feed, training, self.record, self.budget), made=self.attempts[0].made)

        return linked(list(map(attempt_at, training.feeds)))

    def _with(self, fault: Trouble, trial: Trial) -> Trouble:
        self._offered.append(trial.fix)
        tried = trial.shown
        new = trial.after.new_since(trial.before)
        remains = "".join(f" Another fault then shows, {finding.code}: {finding.message}" for finding in new)
        read, extent = _extent(tried)
        if not self.again and not self.attempts[0].training.feeds:
            extent += ", as far as the call that failed"
        remedy = Fix(trial.fix.advice + remains, list(changes(trial.fix.edits)), read, _result(tried), extent)
        code = "\n".join(f"line {change.line}: {change.after}" for change in remedy.changes)
        return replace(fault, fix=f"{remedy.advice} Checked on {extent}:\n{code}", remedy=remedy)


def _extent(tried: Attempt) -> tuple[int, str]:
    """Of a part, only what came out counts: a `skip` reads more than it passes on."""
    if tried.is_through or not tried.examples:
        return elements_run(tried), counted(elements_run(tried), "element")
    count = len(tried.examples.origins)
    orders = [f", and on the order of all {len(epoch.origins):,}" for epoch in tried.epochs[:1] if epoch.is_whole]
    return count, counted(count, "example") + "".join(orders)


def _result(tried: Attempt) -> str:
    if tried.error:
        return f"The pipeline then gets as far as line {tried.place.line if tried.place else '?'}, and fails there."
    root = tried.roots[-1]
    shapes = ", ".join(shape_text(part.shapes[0]) for part in root.parts[:4] if part.shapes)
    count = max(root.count, tried.rest.elements) if tried.rest else root.count
    at_least = "" if tried.is_through else "at least "
    return f"It then yields {at_least}{counted(count, 'element')}, the first of shape {shapes}."
