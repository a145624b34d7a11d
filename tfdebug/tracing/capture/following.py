"""A few records are followed through the stages, with their values at each."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.capture.parts import ElementPart

if TYPE_CHECKING:
    from tfdebug.tracing.capture.probes import Probe

MOST_FOLLOWED = 8
FOLLOWED_BYTES = 16 << 20
SPACING = 4
"""Records 0, 3, 15, 63 and so on are followed, so that one is likely to get past a `skip` or a `filter`."""


class Followed(NamedTuple):
    probe: "Probe"
    row: int | None
    """In its batch."""
    values: list[Any]
    """One for each part, without the batch axis. None for a part that is not dense."""
    earlier: "Followed | None"

    @property
    def journey(self) -> list["Followed"]:
        return [*self.earlier.journey, self] if self.earlier else [self]


def follow(probe: "Probe") -> None:
    """Call it when an element has left the stage."""
    if _has_room(probe) and (found := next(_followed_rows(probe), None)):
        row, earlier = found
        values = [_value(part, row) for part in probe.parts]
        probe.followed[probe.count - 1] = Followed(probe, row, values, earlier)
        probe.followed_bytes += sum(getattr(value, "nbytes", 0) for value in values)


def _has_room(probe: "Probe") -> bool:
    return len(probe.followed) < MOST_FOLLOWED and probe.followed_bytes < FOLLOWED_BYTES


def _followed_rows(probe: "Probe") -> Iterator[tuple[int | None, Followed | None]]:
    parents = probe.parents[-1]
    if not parents and probe.kind.brings_in and probe.count == SPACING ** len(probe.followed):
        yield None, None
    for place, parent in enumerate(parents):
        if (earlier := parent.probe.followed.get(parent.number)) is None:
            continue
        if probe.kind is NodeKind.BATCH:
            yield place, earlier
        elif probe.kind is not NodeKind.UNBATCH:
            yield earlier.row, earlier
        elif earlier.row in (None, parent.row):
            yield None, earlier


def _value(part: ElementPart, row: int | None) -> Any:
    if part.form != "dense" or row is None:
        return part.latest if part.form == "dense" else None
    return np.array(part.latest[row]) if np.ndim(part.latest) and row < len(part.latest) else None
