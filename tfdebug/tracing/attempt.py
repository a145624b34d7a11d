"""One go at a pipeline: build it, run it, and keep what was seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tfdebug.errors import TfdebugError
from tfdebug.pipeline.runtime import tf
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.frames import Place, raised_at
from tfdebug.tracing.graphs import failing_op, place_of
from tfdebug.tracing.probes import OUTERMOST, Blame, Item, Probe
from tfdebug.tracing.recording import Call, Recording, build, failed_call
from tfdebug.tracing.replay import replay


@dataclass
class Attempt:
    roots: list[Probe]
    """The last stage; after an error in building, the stages that lead up to it."""
    error: BaseException | None = None
    call: Call | None = None
    """The call that failed."""
    blame: Blame | None = None
    """None for an error in building."""
    above: list[Probe] = field(default_factory=list)
    """The failing stage's inputs, run on past the element that it failed on."""
    outputs: int = 1
    """How many datasets the function returned."""

    @property
    def probes(self) -> list[Probe]:
        return [probe for root in self.roots for probe in root.upstream()]

    @property
    def op(self) -> Any:
        return failing_op(self.blame.probe, str(self.error)) if self.blame else None

    @property
    def place(self) -> Place | None:
        """The innermost line of the user's that the error came from."""
        inner = raised_at(self.error, quoted_only=self.blame is not None) if self.error else None
        return inner or (place_of(self.op) if self.op else None) or (self.call.place if self.call else None)


def attempt(builder: Callable[[], Any], record: Recording, budget: Budget, output: int = 0) -> Attempt:
    try:
        built = build(builder, record)
    except TfdebugError:
        raise
    except (Exception, SystemExit) as error:
        return _unbuilt(error, record, budget)
    datasets = _datasets_in(built)
    if not 0 <= output < len(datasets):
        what = f"only {len(datasets)}, counted from 0" if datasets else f"a {type(built).__name__}"
        raise TfdebugError(f"There is no tf.data.Dataset to trace: the pipeline gave {what}.")
    outcome = replay(datasets[output], record, budget)
    if not outcome.error:
        return Attempt([outcome.root], outputs=len(datasets))
    blame = outcome.blame or _broken_promise(outcome.root)
    return Attempt([outcome.root], outcome.error, blame.probe.call, blame, outputs=len(datasets))


def run_above(tried: Attempt, record: Recording, budget: Budget) -> None:
    """A failure on an early element would leave little to see in the stages before it."""
    if tried.blame and not tried.blame.probe.outer:
        outcomes = [replay(source.node.dataset, record, budget) for source in tried.blame.probe.inputs]
        if not any(outcome.error for outcome in outcomes):
            tried.above = [outcome.root for outcome in outcomes]


def elements_read(roots: list[Probe]) -> int:
    """From the longest source, in one pass. Where there are readers, the names of their files do not count."""
    probes = [probe for root in roots for probe in root.upstream(inner=True)]
    sources = [p for p in probes if p.node.kind == "reader"] or [p for p in probes if not p.inputs and not p.outer]
    return max(source.count if source.outer else source.per_pass or source.count for source in sources)


def _datasets_in(built: Any) -> list[Any]:
    values = built.values() if isinstance(built, Mapping) else built if isinstance(built, tuple | list) else [built]
    return [value for value in values if isinstance(value, tf.data.Dataset)]


def _unbuilt(error: BaseException, record: Recording, budget: Budget) -> Attempt:
    call, given = failed_call(error) or (None, [record.last_dataset] if record.made else [])
    outcomes = [replay(dataset, record, budget) for dataset in given]
    if call is None and not outcomes and not isinstance(error, tf.errors.OpError):
        place = raised_at(error)
        where = f"{place.file}, line {place.line}: " if place else ""
        raise TfdebugError(f"{where}{type(error).__name__}: {error}. No dataset was made before that.") from error
    return Attempt([outcome.root for outcome in outcomes], error, call)


def _broken_promise(root: Probe) -> Blame:
    """Only the iterator at the very end compares real shapes with static ones. The fault is where they first part."""
    probe = next((p for p in root.upstream() if any(part.contradictions() for part in p.components)), root)
    wrong = [Item(probe, number) for part in probe.components for number in part.contradictions()[:1]]
    return Blame(probe, tuple(wrong[:1]), None, [], OUTERMOST)
