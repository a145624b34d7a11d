"""Texts that validation turns into tokens in another way than training does."""

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.audit.evidence import data_name
from tfdebug.tracing.audit.provenance.texts import tokens_of
from tfdebug.tracing.capture.attempt import Attempt

MOST_ROWS = 4000
FEWEST_PAIRS = 200
FEWER = 0.55


def tokens_apart(tried: Attempt, trained: Attempt) -> str:
    """How, or nothing."""
    ours, theirs = tokens_of(tried), tokens_of(trained)
    if ours is None or theirs is None:
        return ""
    own, other = ((each[:, -1] == 0).mean() - (each[:, 0] == 0).mean() for each in (ours, theirs))
    if own * other < 0 and min(abs(own), abs(other)) > 0.3:
        ends = ("end", "start") if own > 0 else ("start", "end")
        return (
            f"Texts are padded at their {ends[0]} in {data_name(tried)}, and their {ends[1]} in {data_name(trained)}."
        )
    rows = np.random.default_rng(0).permutation(np.unique(theirs[:MOST_ROWS], axis=0))
    known, usual, given = (_pairs(each) for each in (rows[len(rows) // 5 :], rows[: len(rows) // 5], ours[:MOST_ROWS]))
    if min(len(usual), len(given)) < FEWEST_PAIRS:
        return ""
    share, expected = (np.isin(each, known).mean() for each in (given, usual))
    if share > FEWER * expected or expected < 0.1:
        return ""
    return (
        f"The tokens of {data_name(tried)} seem to be of another vocabulary: {share:.0%} of its neighbouring pairs "
        f"occur in {data_name(trained)}, where {expected:.0%} of that data's own do."
    )


def _pairs(rows: Array) -> Array:
    """Of neighbours, without padding."""
    first, second = rows[:, :-1].astype(np.int64), rows[:, 1:]
    return np.asarray(((first << 32) + second)[(first > 0) & (second > 0)])
