"""Draws that a training loop of the user's own would repeat in every step or epoch, seen at its first step."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.capture.flow import draws_in
from tfdebug.tracing.capture.graphs import place_of
from tfdebug.tracing.handover.loops import loops_around
from tfdebug.tracing.script.drawing import TRACINGS
from tfdebug.tracing.script.seeding import Seed
from tfdebug.tracing.script.source import Place, PythonFile, spans
from tfdebug.tracing.script.stopping import Stopped
from tfdebug.tracing.training import Frozen

BUILDERS = ("build", "__init__")
"""Weights are drawn once."""


def frozen_in_graph() -> list[Frozen]:
    """To be called at the stop, while a `tf.function` of the step is being traced."""
    graphs = []
    graph: Any = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    while hasattr(graph, "outer_graph"):
        graphs.append(graph)
        graph = graph.outer_graph
    drawn = [draw for each, tracing in list(TRACINGS.items()) if _is_within(each, graphs) for draw in tracing.draws]
    found = [
        Frozen("drawn_once", f"{name}() is drawn once, while the step's tf.function is traced.", place)
        for name, place in drawn
        if place and getattr(PythonFile(place.file).around(place.line), "name", "") not in BUILDERS
    ]
    for draw in (draw for each in graphs[-1:] for draw in draws_in(each) if draw.has_constant_seed):
        if (place := place_of(draw.op)) and "stateless_" in place.text:
            found.append(Frozen("fixed_seed", "The seed is a constant, so every step makes the same draw.", place))
    return found


def _is_within(graph: object, graphs: list[object]) -> bool:
    return graph in graphs or (hasattr(graph, "outer_graph") and _is_within(graph.outer_graph, graphs))


def reseeded_in_loop(stop: Stopped, seeds: list[Seed]) -> Iterator[Frozen]:
    """In the loop over the batches or the one over the epochs. One further out, over folds or settings, may reseed."""
    loops = [(frame.f_code.co_filename, loop) for frame in stop.frames for loop in loops_around(frame)]
    is_of_epochs = [re.search("epoch", ast.unparse(loop).partition("\n")[0], re.IGNORECASE) for _, loop in loops]
    for file, loop in loops[: 2 if any(is_of_epochs[1:2]) else 1][-1:]:
        for seed in (seed for seed in seeds if not seed.is_in_generator):
            is_inside = any(each.file == file and spans(loop, each.line) for each in seed.places)
            if is_inside and _has_constant(seed.places[0]):
                message = f"The loop sets the seed {seed.value} each time round, so it makes the same draws again."
                yield Frozen("fixed_seed", message, seed.places[0])


def _has_constant(place: Place) -> bool:
    """A number, or a setting such as `SEED` or `args.seed`."""
    source = PythonFile(place.file)
    calls = source.calls("seed", "set_seed", "set_random_seed", "default_rng", line=place.line)
    given = [ast.unparse(value) for call in calls for value in call.args]
    return any(re.fullmatch(r"\d+|[A-Z_]+|(args|FLAGS|cfg|CFG|config|opt)\.\w+", text) for text in given)
