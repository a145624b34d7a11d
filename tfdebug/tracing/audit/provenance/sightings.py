"""Examples with the source of their image: a few in any pose, and a whole pass under flips and turns."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.audit.evidence import column_of, once
from tfdebug.tracing.audit.experiments import results
from tfdebug.tracing.audit.provenance.lineup import UNKNOWN
from tfdebug.tracing.audit.provenance.rows import rows_behind
from tfdebug.tracing.audit.provenance.sources import sources_in
from tfdebug.tracing.audit.provenance.texts import texts_behind
from tfdebug.tracing.audit.records import first_source
from tfdebug.tracing.audit.roles import Kind, Role, Side, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.graphs import PYTHON_OPS, op_types
from tfdebug.tracing.epochs.planes import are_pictures, planes_of
from tfdebug.tracing.script.recording import Call

SAMPLED = 48
PATIENCE = 12
"""A search that has found nothing in so many examples ends."""
SEARCH_SHARE = 1 / 12
"""Of the time that the probes left."""
Row = dict[int, Array]
"""One example's dense parts, by `Role.index`."""
Item = TypeVar("Item")
Result = TypeVar("Result")


class Sighted(NamedTuple):
    row: Row
    source: bytes
    pose: Array


def enters_from_python(tried: Attempt) -> bool:
    """Its first stage is a generator, or arrays that code made. Arrays from nowhere are the source themselves."""
    is_arrays = any(part.is_image for part in first_source(tried.root).parts) and tried.training.opened.places
    return bool(not tried.feed.has_stages or tried.probes("from_generator") or is_arrays)


def is_made_in_python(tried: Attempt) -> bool:
    return enters_from_python(tried) or any(op_types(probe) & set(PYTHON_OPS) for probe in tried.probes("map"))


def image_of(tried: Attempt) -> Role | None:
    """The one picture among the inputs, where Python code made it."""
    images = [role for role in roles(tried, Kind.IMAGE) if role.side is Side.INPUT]
    is_one = len(images) == 1 and are_pictures((1, *images[0].rows[0].shape)) and images[0].rows[0].dtype.kind in "iuf"
    return images[0] if is_one and is_made_in_python(tried) else None


def plane_of(picture: Array) -> Array:
    return np.asarray(planes_of(picture[None])[0])


@once
def sample_of(tried: Attempt) -> list[Row]:
    """The examples that the probes kept, and more where the batches are small."""
    dense = [role for role in roles(tried) if role.rows]
    rows = list(zip(*(role.rows for role in dense), strict=False))
    if 0 < len(rows) < SAMPLED / 2 and not tried.feed.has_stages:
        batches = results(tried.feed.dataset, SAMPLED, 0, SEARCH_SHARE * tried.seconds_left)
        more = (row for batch in batches for row in zip(*(batch[role.index] for role in dense), strict=False))
        rows += itertools.islice(more, SAMPLED)
    spread = rows[:: max(len(rows) // SAMPLED, 1)][:SAMPLED]
    return [{role.index: np.asarray(value) for role, value in zip(dense, row, strict=True)} for row in spread]


def searched(tried: Attempt, items: Iterable[Item], search: Callable[[Item], Result | None]) -> Iterator[Result]:
    """What a slow search finds, until it has taken its time or looks hopeless."""
    deadline = time.thread_time() + SEARCH_SHARE * tried.seconds_left
    has_found = False
    for number, item in enumerate(items):
        if number >= PATIENCE and (not has_found or time.thread_time() > deadline):
            return
        if (found := search(item)) is not None:
            has_found = True
            yield found


@once
def sightings(tried: Attempt) -> list[Sighted]:
    return seen_in(tried, image) if (image := image_of(tried)) else []


def seen_in(tried: Attempt, role: Role, most: int = SAMPLED) -> list[Sighted]:
    """The sampled examples in which that part has a source."""
    sources = sources_in(tried)

    def seen(row: Row) -> Sighted | None:
        match = sources.lineup.located(plane_of(row[role.index]))
        return match and Sighted(row, sources.names[match.source], match.pose)

    return list(searched(tried, sample_of(tried)[:most], seen)) if len(sources.names) else []


@once
def recognised(tried: Attempt) -> tuple[Array, Array]:
    """For each example of the whole pass, its source or nothing, and its place in `TURNS`."""
    count = len(tried.examples.origins) if tried.examples else 0
    names, turns = np.full(count, b"", object), np.zeros(count, int)
    for behind in (texts_behind, rows_behind):
        if (known := behind(tried)) is not None:
            return known, turns
    column = column_of(tried, image) if (image := image_of(tried)) else None
    if column and column.planes is not None and len((sources := sources_in(tried)).names):
        found, turned = sources.lineup.recognised(column.planes[:count], SEARCH_SHARE * tried.seconds_left)
        names[: len(found)] = np.where(found == UNKNOWN, b"", sources.names[found])
        turns[: len(found)] = turned
    return names, turns


def sources_seen(tried: Attempt) -> Array:
    """One for each example that was known again: in the whole pass, and in the sample where that left many unknown."""
    names, _ = recognised(tried)
    known = names[names != b""]
    more = [] if len(known) > 0.9 * len(names) else [seen.source for seen in sightings(tried)]
    return np.array([*known, *more], object)


def reading_of(tried: Attempt, source: bytes) -> Call:
    """The user's line that read it, else the stage at which it enters."""
    place = tried.training.opened.places.get(source)
    return Call("open", place) if place else first_source(tried.root).call
