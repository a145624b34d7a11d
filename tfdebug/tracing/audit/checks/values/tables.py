"""Columns of a table that validation scales otherwise than training does."""

import numpy as np

from tfdebug.tracing.audit.evidence import data_name, span_text
from tfdebug.tracing.audit.provenance.rows import vectors_of
from tfdebug.tracing.audit.provenance.texts import tokens_of
from tfdebug.tracing.capture.attempt import Attempt

FEWEST_ROWS = 16
FAR = 10
"""The factor between two spreads."""


def columns_apart(tried: Attempt, trained: Attempt) -> str:
    """How, or nothing. A series that drifts changes all of its columns alike, and not by far more than that."""
    ours, theirs = vectors_of(tried), vectors_of(trained)
    if ours is None or theirs is None or ours.shape[1] != theirs.shape[1] or tokens_of(trained) is not None:
        return ""
    spreads = np.array([np.subtract(*np.percentile(each, (90, 10), axis=0)) for each in (ours, theirs)])
    columns = np.flatnonzero(spreads.all(axis=0))
    factors = spreads[:, columns].max(axis=0) / spreads[:, columns].min(axis=0)
    apart = np.count_nonzero(factors > FAR)
    is_clear = apart >= max(2, len(columns) / 3) and factors.max() > min(4 * factors.min(), 6 * FAR)
    if not is_clear or min(len(ours), len(theirs)) < FEWEST_ROWS:
        return ""
    worst = columns[factors.argmax()]
    own, other = (span_text(each[:, worst].min(), each[:, worst].max()) for each in (ours, theirs))
    return (
        f"{apart} of {ours.shape[1]} columns are on another scale in {data_name(tried)}: column {worst} is {own} "
        f"there, and {other} in {data_name(trained)}."
    )
