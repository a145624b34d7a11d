"""Running the user's code until it returns or is stopped, and taking its `Training`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from tfdebug.errors import TfdebugError
from tfdebug.tracing.handover.fitting import fitted
from tfdebug.tracing.handover.freezing import frozen_in_graph, reseeded_in_loop
from tfdebug.tracing.handover.loops import Source, looped, sources_at
from tfdebug.tracing.handover.watching import Watch, watching
from tfdebug.tracing.script.recording import Recording, build
from tfdebug.tracing.script.seeding import Seed, seeds_noted
from tfdebug.tracing.script.stopping import Stopped, caught, stop_here
from tfdebug.tracing.training import Frozen, Training, training_in


@dataclass
class Run:
    """One run of the user's code."""

    result: Any = None
    stop: Stopped | None = None
    watch: Watch = field(default_factory=Watch)
    refused: tuple[Stopped, list[Source]] | None = None
    """Where the model or the loss raised on its batch, before the step could be stopped."""
    _sources: list[Source] = field(default_factory=list)
    _seeds: list[Seed] = field(default_factory=list)
    _frozen: list[Frozen] = field(default_factory=list)

    def go(self, code: Callable[[], Any]) -> None:
        self.watch.at_error = self._refused
        with watching(self.watch), seeds_noted(self._seeds), caught(self._stopped):
            self.result = code()

    def _stopped(self, stop: Stopped) -> None:
        self.stop = stop
        if not stop.is_fit and not stop.is_save:
            self._sources = sources_at(stop, self.watch)
            self._frozen = [*frozen_in_graph(), *reseeded_in_loop(stop, self._seeds)]

    def _refused(self) -> None:
        stop = stop_here("gradient", {}, from_frame=sys._getframe(1))
        self.refused = stop, sources_at(stop, self.watch)

    def training(self) -> Training | None:
        """That of the step at which the code was stopped, where its data is known."""
        if self.stop and self.stop.is_fit:
            return fitted(self.stop, self.watch)
        if self.stop and self._sources:
            return replace(looped(self.stop, self._sources, self.watch), frozen=self._frozen)
        return None


def built(builder: Callable[[], Any], record: Recording) -> tuple[Training, Stopped | None]:
    """Raises `TfdebugError` where the user's code gives no dataset."""
    made_before = len(record.made)
    shuffled_before = len(record.shuffled)
    run = Run()
    run.go(lambda: build(builder, record))
    if run.stop:
        last_made = record.last_dataset if len(record.made) > made_before else None
        given = training_in(list(run.stop.arguments.values()))
        run.result = run.training() or (given if given.feeds else last_made)
        if run.result is None:
            advice = "Trace one that only builds the pipeline."
            raise TfdebugError(f"{run.stop} The function had made no dataset by then. {advice}")
    if not (training := training_in(run.result)).feeds:
        raise TfdebugError(f"There is no tf.data.Dataset to trace: the pipeline gave a {type(run.result).__name__}.")
    return replace(
        training, shuffled=record.shuffled[shuffled_before:], opened=record.opened, seeds=record.seeds
    ), run.stop
