"""A whole script or notebook, run once as `__main__`, as far as its first training step."""

import contextlib
import os
import shlex
import sys
import types
from collections.abc import Iterator
from dataclasses import replace

from tfdebug.errors import TfdebugError
from tfdebug.runtime.tensorflow import tf
from tfdebug.text import counted
from tfdebug.tracing.failures.listings import finds_no_files
from tfdebug.tracing.handover.building import Run
from tfdebug.tracing.handover.loops import looped
from tfdebug.tracing.handover.variables import is_last, set_aside, vocabularies, with_members, without_take
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.cells import pieces_of
from tfdebug.tracing.script.guards.sparing import Spared, sparing
from tfdebug.tracing.script.guards.unattended import nothing, unattended
from tfdebug.tracing.script.loading import Script
from tfdebug.tracing.script.recording import current_recording, failed_call
from tfdebug.tracing.script.source import raised_at
from tfdebug.tracing.script.stopping import Stopped, skipping_saves
from tfdebug.tracing.training import Feed, Training, purpose_of

NOT_FED = "No dataset feeds that step, and no array that the loop names holds its batch unchanged."
BY_HAND = "It picks its own batches, so completeness and mixing were measured on all of them, in a random order."
KERAS_READS = ("predict", "evaluate", "adapt")
"""These make datasets of their own."""


class WholeScript:
    """A builder. Each call after the first gives the same answer again, and runs nothing."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.notes: list[str] = []
        self.left_out: dict[str, str] = {}
        self._module = types.ModuleType("__main__")
        self._spared = Spared()
        self._outcome: Training | Exception | None = None

    def __call__(self) -> Training:
        if self._outcome is None:
            try:
                self._outcome = self._training()
            except Exception as error:
                self._outcome = error
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    @contextlib.contextmanager
    def tidily(self) -> Iterator[None]:
        """For the whole trace, as the pipeline may read the files that the script wrote, or draw."""
        try:
            with unattended():
                yield
        finally:
            self._spared.put_back()
        if files := list(self._spared.copies):
            names = ", ".join(map(os.path.basename, files[:3])) + (" and more" if files[3:] else "")
            self.notes.append(f"Put back {counted(len(files), 'file')} that the script changed or deleted: {names}.")

    def _training(self) -> Training:
        run = Run()
        skipped: list[Stopped] = []
        ending = "The script ends with no training step."
        try:
            with sparing(self._spared), skipping_saves(skipped):
                run.go(self._run)
        except TfdebugError:
            raise
        except SystemExit as error:
            if error.code:
                name = shlex.quote(os.path.basename(self.script.path))
                advice = f"Its own arguments go after --, as in: tfdebug trace {name} -- --its --own flags"
                raise TfdebugError(
                    f"{_where(error)}the script exits ({error.code}) before it trains. {advice}"
                ) from None
        except Exception as error:
            return self._failing(error, run, skipped)
        finally:
            self.notes += dict.fromkeys(map(_skipped, skipped))
        if training := run.training():
            self.notes.append(str(run.stop))
            if any(feed.is_picked_by_hand for feed in training.feeds):
                self.left_out["which rows the loop takes, and in what order"] = BY_HAND
                if not isinstance(training.feeds[0].dataset.element_spec, tuple):
                    self.left_out["the targets"] = "None were seen to go unchanged from the data to the step."
            frames = run.stop.frames if run.stop else []
            return replace(training, set_aside=set_aside(frames), vocabularies=list(vocabularies(frames)))
        if run.stop:
            ending = f"{run.stop} " + ("It had not trained by then." if run.stop.is_save else NOT_FED)
        if not (feeds := self._datasets(run)):
            advice = "Give its data to tfdebug.trace(train, validation=val, model=model), or name a FILE.py:FUNCTION."
            raise TfdebugError(" ".join([*self.notes, ending, "It made no tf.data.Dataset.", advice]))
        self.left_out["the training"] = f"{ending} These are the datasets that it had made."
        return Training(feeds)

    def _run(self) -> None:
        names = vars(self._module)
        names.update(__file__=self.script.path, __package__=self.script.package()[1], __cached__=None)
        if self.script.is_notebook:
            names.update(display=nothing)
        sys.modules["__main__"] = self._module
        for piece in pieces_of(self.script.path):
            exec(piece.code, names)

    def _failing(self, error: Exception, run: Run, skipped: list[Stopped]) -> Training:
        """A dataset that raised is traced, which finds the stage and the record."""
        words = f"{_where(error)}{type(error).__name__}: {str(error).strip().removesuffix('.')}."
        if raised := [each.dataset for each in run.watch.passes if each.error is error]:
            self.left_out["the training"] = "The script raised before it got there, while it read this dataset."
            return Training([Feed(raised[0], raised=error)])
        if run.refused and run.refused[1]:
            return replace(looped(*run.refused, run.watch), error=error)
        if failed_call(error) or (finds_no_files(error) and not current_recording().made):
            raise error
        said = [words, "The script raised this before its first training step.", *map(_skipped, skipped[-1:])]
        raise TfdebugError(" ".join(said)) from error

    def _datasets(self, run: Run) -> list[Feed]:
        """Those that the script names or reads, and makes no other of."""
        record = current_recording()
        frames = run.stop.frames if run.stop else []
        variables = with_members(vars(self._module) | {k: v for frame in frames for k, v in frame.f_locals.items()})
        names = {value: name for name, value in variables.items() if isinstance(value, tf.data.Dataset)}
        read = [each.dataset for each in run.watch.passes if each.places]
        for dataset in [*read, record.last_dataset]:
            if (call := record.call_of(dataset)) and call.name not in KERAS_READS and dataset not in names:
                names.setdefault(without_take(dataset), "")
        feeds = [Feed(each, purpose_of(name), name) for each, name in names.items() if is_last(each, list(names))]
        return sorted(feeds, key=lambda feed: feed.purpose is not Purpose.TRAINING)


def _where(error: BaseException) -> str:
    place = raised_at(error)
    return f"{place.file}, line {place.line}: " if place else ""


def _skipped(save: Stopped) -> str:
    return f"Tracing never saves, so {save.call}(){save.where.removesuffix(',')} was skipped."
