"""Where a stage draws random numbers, and whether its results show it."""

import contextlib
from typing import NamedTuple

import numpy as np
import xxhash

from tfdebug.tracing.adapter.nodes import NodeKind, node_of
from tfdebug.tracing.audit.experiments import Element, run_maps, samples_of
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.flow import Draw, draws_in, every_graph
from tfdebug.tracing.capture.graphs import PYTHON_OPS, op_types
from tfdebug.tracing.capture.probes import Probe, every_probe
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.drawing import TRACINGS, Tracing
from tfdebug.tracing.script.source import is_users

MOST_RUNS = 400
LEAST_RUNS = 12
SECONDS = 0.1


class Spread(NamedTuple):
    """Of a stage's runs on the same few elements, up to the first that gave something new."""

    runs: int
    unlike: tuple[Element, Element] | None
    """Two results for one element."""


def maps_of(tried: Attempt) -> list[Probe]:
    return every_probe(tried.roots, NodeKind.MAP)


def is_trained_on(tried: Attempt) -> bool:
    """Or, where nothing says what the data is for, it is shuffled or repeated as only training data is."""
    if tried.feed.purpose is Purpose.UNKNOWN:
        return bool(tried.probes("shuffle", "repeat"))
    return tried.feed.purpose is Purpose.TRAINING


def draws_of(stage: Probe) -> list[Draw]:
    """Those that reach its result."""
    return [draw for draw in draws_in(stage.node.graph) if draw.is_used]


def runs_python(stage: Probe) -> bool:
    return not op_types(stage).isdisjoint(PYTHON_OPS)


def makes_up_data(stage: Probe) -> bool:
    """Data that is made from an index is not being augmented."""
    return all(part.static == () and part.dtype != "string" for part in stage.inputs[0].parts)


def is_random_stage(stage: Probe) -> bool:
    """It draws anew each time that it is given an element."""
    return any(draw.has_state for draw in draws_of(stage)) or (runs_python(stage) and bool(spread_of(stage).unlike))


def spread_of(stage: Probe, seconds: float = SECONDS) -> Spread:
    elements = samples_of(stage.inputs[0])
    firsts: list[Element] = []
    runs = 0
    for runs, result in enumerate(run_maps([stage], elements, MOST_RUNS // 4, LEAST_RUNS, seconds), 1):
        if runs <= len(elements):
            firsts.append(result)
        elif digest(first := firsts[(runs - 1) % len(elements)]) != digest(result):
            return Spread(runs, (first, result))
    return Spread(runs, None)


def digest(element: Element) -> list[object]:
    return [
        each.tolist() if each.dtype == object else xxhash.xxh3_64_digest(np.ascontiguousarray(each).tobytes())
        for each in element
    ]


def tracings_of(stage: Probe) -> list[Tracing]:
    """The function of a dataset that was built before the trace began is traced once more."""
    graph, function = stage.node.graph, stage.node.function
    code = getattr(function, "__code__", None)
    if graph not in TRACINGS and not stage.outer and (code is None or is_users(code.co_filename)):
        with contextlib.suppress(Exception):  # the names that it uses may have changed since
            graph = node_of(stage.inputs[0].node.dataset.map(function)).graph
        TRACINGS[stage.node.graph] = merged = Tracing()
        for each in filter(None, map(TRACINGS.get, every_graph(graph))):
            merged.draws += each.draws
            merged.layers += each.layers
    return list(filter(None, map(TRACINGS.get, every_graph(stage.node.graph))))


def makes_its_own_target(stage: Probe) -> bool:
    """From one image come two, as for denoising, inpainting or contrastive views."""
    given = {part.samples[0].tobytes() for part in stage.inputs[0].parts if part.is_image}
    files = [part for part in stage.inputs[0].parts if part.dtype == "string"]
    images = [part for part in stage.parts if part.is_image and not part.is_mask]
    is_one_source = len(given) == 1 or (not given and len(files) == 1)
    return is_one_source and len(images) > 1
