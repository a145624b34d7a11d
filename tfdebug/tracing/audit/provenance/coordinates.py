"""Targets of several numbers, looked up among the numbers that the label files have for their image."""

from typing import NamedTuple

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.audit.evidence import once
from tfdebug.tracing.audit.provenance.facts import numbers_about
from tfdebug.tracing.audit.provenance.sightings import Seen, image_of, sightings
from tfdebug.tracing.audit.provenance.sources import sources_in, stem
from tfdebug.tracing.audit.roles import Kind, Side, roles
from tfdebug.tracing.capture.attempt import Attempt

FEWEST_NUMBERS = 3
MOST_NUMBERS = 2048
MOST_OTHERS = 1000


class Copy(NamedTuple):
    """One example's target."""

    seen: Seen
    is_own: bool
    """Its numbers are those for its image, as they are or as a plain resize leaves them."""
    is_scaled: bool
    """By the image's sides, which only coordinates are."""
    overflows: bool
    """They are as written, and reach well past the image."""
    owner: bytes
    """The stem of another image, whose numbers they are instead."""


@once
def copies_of(tried: Attempt) -> dict[int, list[Copy]]:
    """By `Role.index`."""
    targets = [role for role in roles(tried, Side.TARGET) if role.kind is Kind.OTHER and role.part.dtype != "string"]
    targets = [role for role in targets if role.rows and FEWEST_NUMBERS < role.rows[0].size <= MOST_NUMBERS]
    if not targets or not (image := image_of(tried)) or not sightings(tried):
        return {}
    numbers = numbers_about(np.array([seen.source for seen in sightings(tried)], object), tried.training.opened)
    copies: dict[int, list[Copy]] = {role.index: [] for role in targets}
    for seen in (seen for seen in sightings(tried) if len(numbers.get(stem(seen.source), ()))):
        if (picture := sources_in(tried).shelf.picture(seen.source)) is not None:
            for index, found in copies.items():
                found += filter(None, [_copy(seen, index, numbers, picture.shape[:2], seen.row[image.index].shape[:2])])
    return copies


def _copy(
    seen: Seen, index: int, numbers: dict[bytes, Array], read: tuple[int, ...], sides: tuple[int, ...]
) -> Copy | None:
    given = seen.row[index].astype(float)
    columns = given.reshape(-1, given.shape[-1])
    if len(columns) > 1 and columns.shape[1] in (5, 6):  # a class or a flag stands beside each box
        given = columns[:, np.argsort(-np.ptp(columns, axis=0) * (1 + 1e6 * (columns % 1).any(axis=0)))[:4]]
    values = np.unique(given[(given > 0) & (given != 1)])
    if len(values) < FEWEST_NUMBERS:
        return None
    rounding = next((10.0**-digits for digits in range(4) if np.allclose(values, values.round(digits), 1e-6, 0)), 0)
    precision = 1e-3 if (values == values.astype(np.float16)).all() and rounding < 1 else 1e-4
    factors = [np.divide(1, read), np.divide(sides, read)]

    def are_among(written: Array, scales: Array, slack: float) -> bool:
        distances = np.abs(values[:, None] - np.outer(written, scales).ravel()).min(axis=1, initial=np.inf)
        return bool((distances < slack + precision * values).all())

    def is_from(written: Array, slack: float) -> bool:
        return are_among(written, np.ones(1), 0) or any(are_among(written, each, slack) for each in factors)

    own = numbers[stem(seen.source)]
    as_written = are_among(own, np.ones(1), 0)
    is_own = is_from(own, rounding)
    others = () if is_own else list(numbers.items())[:MOST_OTHERS]
    owner = next((name for name, written in others if len(written) < 8 * len(own) and is_from(written, 0)), b"")
    overflows = as_written and max(read) >= values.max() > 1.1 * max(sides)
    return Copy(seen, is_own, is_own and not as_written, overflows, owner)
