"""Making an attempt at each dataset: under the probes, then whole, and under the probes again where that fails."""

import re
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tfdebug.errors import TfdebugError
from tfdebug.runtime.messages import message_of
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.attempt import Attempt, many_epochs
from tfdebug.tracing.capture.excerpts import Excerpt, before_error, last_batch, small_buffers
from tfdebug.tracing.capture.graphs import failing_op
from tfdebug.tracing.capture.limits import Cutoff
from tfdebug.tracing.capture.probes import OUTERMOST, Blame, Item, Probe, forget_values
from tfdebug.tracing.capture.replay import endless_repeats, replay
from tfdebug.tracing.epochs.rest import run_rest
from tfdebug.tracing.failures.listings import finds_no_files
from tfdebug.tracing.handover.building import built
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Recording, failed_call
from tfdebug.tracing.script.source import raised_at
from tfdebug.tracing.training import Feed, RefusedByFit, Training

PROBED_SHARE = 0.5
"""Of the time, where the rest is run too."""
NO_ARGUMENTS = "Give its arguments after --, as in: tfdebug trace train.py:make_dataset -- --size 64"


def probed(builder: Callable[[], Any], record: Recording, budget: Budget) -> list[Attempt]:
    """One for each dataset, run with probes. Raises `TfdebugError` where the user's code gives no dataset."""
    made_before = len(record.made)
    try:
        training, stop = built(builder, record)
    except TfdebugError:
        raise
    except RefusedByFit as error:
        return [Attempt([], error, error.call)]
    except (Exception, SystemExit) as error:
        return [_unbuilt(error, record, budget)]
    made = list(record.made.values())[made_before:]
    attempts = [probed_feed(feed, training, record, budget) for feed in training.feeds]
    for tried in attempts:
        tried.stop = stop
        tried.made = made
    return linked(attempts)


def linked(attempts: list[Attempt]) -> list[Attempt]:
    """Gives the validation data the attempt at the training data, and each attempt all the others."""
    for tried in attempts:
        tried.all_feeds = attempts
    trained = next((tried for tried in attempts if tried.feed.purpose is Purpose.TRAINING and not tried.error), None)
    for tried in (tried for tried in attempts if tried.feed.purpose is Purpose.VALIDATION):
        if not (trained and tried.trained and trained.roots is tried.trained.roots):
            tried.judged = {}
        tried.trained = trained
    return attempts


def probed_feed(feed: Feed, training: Training, record: Recording, budget: Budget) -> Attempt:
    share = replace(budget, seconds=budget.seconds * PROBED_SHARE) if budget.runs_the_rest else budget
    began = time.perf_counter()
    root = replay(feed.dataset, record, share)
    tried = Attempt([root], feed=feed, training=training, seconds_left=budget.seconds - (time.perf_counter() - began))
    if root.run.error:
        _blame(tried, root)
    return tried


def run_whole(tried: Attempt, record: Recording, budget: Budget, most: int = -1) -> None:
    """After the probes, where they met no error. `most` bounds the examples of the pass with values."""
    tried.deadline = time.perf_counter() + tried.seconds_left
    if not tried.error and budget.runs_the_rest and not _leads_nowhere(tried.root):
        _go_on(tried, record, replace(budget, elements=sys.maxsize), most)


def _leads_nowhere(root: Probe) -> bool:
    """A generator that is stuck, or a `repeat` inside a function from which nothing comes that could be timed."""
    is_silent = any(p.inner and not p.count and endless_repeats(p.inner) for p in root.upstream(inner=True))
    return root.run.stopped_by is Cutoff.STUCK or is_silent


def _blame(tried: Attempt, root: Probe) -> None:
    tried.error = root.run.error
    tried.blame = root.run.blame(root.run.active) if root.run.active else _broken_promise(root)
    tried.call = tried.blame.probe.call


def _go_on(tried: Attempt, record: Recording, budget: Budget, most: int) -> None:
    """The last batch, and then all of the data. The probes come back only for what went wrong there."""
    root = tried.roots[0]
    at_the_end = None
    if (not root.run.saw_all or many_epochs(root)) and (ending := last_batch(root)):
        last = replay(ending[0].node.dataset, record, budget, ending[1])
        if last.run.error:
            at_the_end = last
        else:
            forget_values([last])
    # Unless only the very last batch fails, an earlier record may fail too, and says more.
    is_settled = at_the_end is not None and at_the_end.count > 0 and bool(root.upstream(NodeKind.BATCH))
    rest = None if is_settled else run_rest(root, tried.deadline, is_batched=tried.feed.is_batched, examples=most)
    tried.rest = rest
    if rest and rest.error:
        tried.is_late = True
        tried.error = rest.error
        _find_again(tried, record, budget, before_error(root, rest.passed))
    elif at_the_end and not (rest and rest.is_finished):
        tried.is_late = True
        _blame(tried, at_the_end)
    elif rest and any(rest.ignored.get(probe.route, 0) > len(probe.swallowed) for probe in tried.probes()):
        tried.closer = replay(root.node.dataset, record, budget, Excerpt(buffers=small_buffers(root)))


def _find_again(tried: Attempt, record: Recording, budget: Budget, excerpt: Excerpt) -> None:
    """An excerpt may batch other records together than the whole does, so only the same error counts."""
    whole = [Excerpt(buffers=excerpt.buffers)] if any(excerpt.starts.values()) else []
    for each in (excerpt, *whole):
        root = replay(tried.roots[0].node.dataset, record, budget, each)
        if root.run.error and (not root.upstream(NodeKind.BATCH) or _gist(root.run.error) == _gist(tried.error)):
            _blame(tried, root)
            return
    named = [probe for probe in tried.probes() if failing_op(probe, str(tried.error))]
    tried.call = named[0].call if len(named) == 1 else None


def _gist(error: Any) -> tuple[type, list[str]]:
    return type(error), re.findall("[A-Za-z]+", message_of(error))[:4]


def run_above(tried: Attempt, record: Recording, budget: Budget) -> None:
    """A failure on an early element would leave little to see in the stages before it."""
    if tried.blame and not tried.blame.probe.outer and not tried.is_late:
        roots = [replay(source.node.dataset, record, budget) for source in tried.blame.probe.inputs]
        if not any(root.run.error for root in roots):
            tried.above = roots


def _unbuilt(error: BaseException, record: Recording, budget: Budget) -> Attempt:
    """The stages that were made before an error in building. An exit, such as argparse's, is no fault of theirs."""
    place = raised_at(error)
    where = f"{place.file}, line {place.line}: " if place else ""
    if isinstance(error, SystemExit):
        raise TfdebugError(f"{where}the code exits ({error.code or 0}) before the pipeline is built. {NO_ARGUMENTS}")
    call, given = failed_call(error) or (None, [record.last_dataset] if record.made else [])
    if call is None and not given and not isinstance(error, tf.errors.OpError) and not finds_no_files(error):
        words = f"{type(error).__name__}: {str(error).removesuffix('.')}"
        raise TfdebugError(f"{where}{words}. No dataset was made before that.") from error
    return Attempt([replay(dataset, record, budget) for dataset in given], error, call)


def _broken_promise(root: Probe) -> Blame:
    """Only the iterator at the very end compares real shapes with static ones. The fault is where they first part."""
    probe = next((p for p in root.upstream() if any(part.contradictions() for part in p.parts)), root)
    wrong = [Item(probe, number) for part in probe.parts for number in part.contradictions()[:1]]
    return Blame(probe, tuple(wrong[:1]), None, [], OUTERMOST)
