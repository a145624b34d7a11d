"""Whether an edited pipeline is better: the fault is gone where it was looked for, and nothing else got worse."""

import functools
from collections import Counter
from dataclasses import dataclass

from tfdebug.findings import Finding, Property
from tfdebug.tracing.audit.checks import CHECKS
from tfdebug.tracing.audit.checks.check import Note, Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.completeness.errors import empty_dataset
from tfdebug.tracing.audit.checks.mixing.epochs import same_batches
from tfdebug.tracing.audit.judging import outcomes, worst_first
from tfdebug.tracing.capture.attempt import Attempt, elements_run
from tfdebug.tracing.capture.excerpts import LOOK_BACK
from tfdebug.tracing.capture.replay import endless_repeats
from tfdebug.tracing.fixes.editing import real_name
from tfdebug.tracing.report import Failure


@dataclass(frozen=True)
class Audit:
    attempts: list[Attempt]

    def judge(self) -> None:
        """Now, while the edits are in place: a check may run the user's functions."""
        if self._outcomes and not self.failed:
            for tried in self.attempts:
                tried.epochs_at(tried.root)

    @functools.cached_property
    def _outcomes(self) -> dict[PipelineCheck, list[Outcome]]:
        return {check: list(outcomes(self.attempts, [check])) for check in CHECKS}

    @functools.cached_property
    def findings(self) -> list[Finding]:
        return [found.finding for found in worst_first(each for own in self._outcomes.values() for each in own)]

    @property
    def _gaps(self) -> Counter[tuple[Property, PipelineCheck]]:
        """By the check that left them. A part of a pass can show a fault and not prove a property: that is no gap."""
        is_part = any(tried.rest and not tried.rest.is_finished for tried in self.attempts)
        checks = [check for check in CHECKS if not (is_part and check.needs_epochs)]
        notes = ((check, each) for check in checks for each in self._outcomes[check] if isinstance(each, Note))
        return Counter((note.property, check) for check, note in notes if note.is_gap)

    def gaps_since(self, before: "Audit") -> set[Property]:
        """A check that had left the word to another had measured nothing, so nothing is lost there."""
        return {name for name, check in self._gaps - before._gaps if before._outcomes[check]}

    @property
    def failed(self) -> Attempt | None:
        return next((tried for tried in self.attempts if tried.error), None)

    def shows(self, fault: Finding) -> bool:
        return _key(fault) in map(_key, self.findings)

    def new_since(self, before: "Audit") -> list[Finding]:
        """One whose line has only moved is not new."""
        more = self.codes - before.codes
        return [finding for finding in self.findings if finding.code in more and not before.shows(finding)]

    @property
    def codes(self) -> Counter[str]:
        return Counter(finding.code for finding in self.findings)


def _key(finding: Finding) -> tuple[str, str, int | None]:
    return finding.code, real_name(finding.file or ""), finding.line


def is_cured(fault: Failure | Finding, before: Audit, after: Audit) -> bool:
    if empty_dataset.code in after.codes - before.codes:
        return False
    if isinstance(fault, Finding) and (after.shows(fault) or after.codes[fault.code] >= before.codes[fault.code]):
        return False
    if after.failed:
        return _fails_later(fault, before, after)
    if isinstance(fault, Failure):
        return True
    is_hidden = any(_evidence(old) - _evidence(new) for old, new in zip(before.attempts, after.attempts, strict=False))
    return not is_hidden and fault.property not in after.gaps_since(before)


def _evidence(tried: Attempt) -> set[str]:
    """What the checks of whole epochs had to go on."""
    has = {
        "values": bool(tried.examples and tried.examples.columns),
        "origins": bool(tried.examples and all(tried.examples.origins)),
        "order": bool(tried.epochs) and all(epoch.is_whole for epoch in tried.epochs),
    }
    return {name for name, is_there in has.items() if is_there}


def _fails_later(fault: Failure | Finding, before: Audit, after: Audit) -> bool:
    """Another dataset may fail on any line."""
    if not before.failed or not after.failed:
        return False
    place = after.attempts.index(after.failed)
    if before.attempts.index(before.failed) < place < len(before.attempts):
        return bool(before.attempts[place].error)
    if not before.failed.call or not after.failed.call:
        return False
    old, new = (call.place.line if call.place else 0 for call in (before.failed.call, after.failed.call))
    return new > old if isinstance(fault, Failure) else new >= old


def got_as_far(fault: Failure | Finding, before: Attempt, after: Attempt) -> bool:
    """A fault in the rest is not gone just because the time ended before it."""
    if not before.rest or after.is_finished:
        return True
    if isinstance(fault, Finding) and not before.rest.is_finished:
        return elements_run(after) + LOOK_BACK >= elements_run(before)
    return elements_run(after) > elements_run(before) + LOOK_BACK


def does_harm(fault: Failure | Finding, before: Audit, after: Audit) -> bool:
    """An error hides the faults behind it, so its fix may bring those to light. The fix of a warning may not."""
    if before.failed or isinstance(fault, Failure):
        return False
    if fault.severity != "error" and (after.new_since(before) or after.gaps_since(before)):
        return True
    if len(before.attempts) != len(after.attempts) or same_batches.code in after.codes - before.codes:
        return True
    pairs = [(old, new) for old, new in zip(before.attempts, after.attempts, strict=True) if old.root is not new.root]
    may_shrink = fault.property is Property.SEPARATION
    return not may_shrink and any(_loses_examples(*pair) for pair in pairs)


def _loses_examples(before: Attempt, after: Attempt) -> bool:
    """A pass of an endless pipeline may be a random draw, so it says nothing."""
    if endless_repeats(before.root) or endless_repeats(after.root):
        return False
    old, new = (_examples_in(tried) for tried in (before, after))
    return bool(old and new) and max(new) < min(old)


def _examples_in(tried: Attempt) -> list[int]:
    """For each epoch. Those whose origin is not known count as distinct."""
    epochs = [epoch.origins for epoch in tried.epochs if epoch.is_whole]
    return [len(set(origins) - {b""}) + int((origins == b"").sum()) for origins in epochs]
