"""Arrays and generators that Python code made. What it left out on the way shows only beside what it read."""

from typing import Any

import numpy as np

from tfdebug.results import Array
from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.audit.checks.check import Outcome, PipelineCheck
from tfdebug.tracing.audit.evidence import data_name, once
from tfdebug.tracing.audit.lists import lists_of
from tfdebug.tracing.audit.provenance.facts import facts_of
from tfdebug.tracing.audit.provenance.sightings import image_of, reading_of, recognised, sightings, sources_seen
from tfdebug.tracing.audit.provenance.sources import sources_in
from tfdebug.tracing.audit.records import (
    COUNTERS,
    among,
    distinct,
    first_source,
    is_file,
    located,
    main_records,
    short,
    together,
    unfed,
)
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.source import is_users

MOSTLY = 0.9
MANY = 0.28
HALF = 0.45
"""Shares of the data that no test part would take: beside validation data, and without any."""
MOST_GROUPS = 20
ALL_FILES = "Let every example through: look for a slice, a break or a filter that is left from a quick test."


def left_out_in_python(check: PipelineCheck, tried: Attempt) -> Outcome | None:
    if not _is_pythons(tried):
        return None
    if len(read := sources_behind(tried)) and sources_in(tried).is_all and all(map(_is_settled, tried.all_feeds)):
        sharing = [each for each in tried.all_feeds if among(sources_behind(each), read).any()]
        names = together(recognised(each)[0] for each in sharing)
        given = together(sources_in(tried).copies[name] for name in distinct(names[names != b""]))
        lost = read[~among(read, given)]
        unknown = int((names == b"").sum())
        if not len(lost):
            return check.held(f"All {len(read):,} images that were read for {data_name(tried)} reach the model.")
        if tried is sharing[0] and are_too_many(tried, lost, given, doubtful=unknown):
            message = (
                f"{'At least ' * bool(unknown)}{len(lost) - unknown:,} of the {len(read):,} images that the script "
                f"reads are in no dataset that the model gets, such as {short(lost[0])}."
            )
            call = reading_of(tried, lost[0])
            return check.found(call, message, count=len(lost) - unknown, fix=ALL_FILES, locations=located(lost))
    elif lists_of(tried) and not _may_hide_repeats(tried.feed.given):
        return None
    return check.unchecked(f"What Python code left out in making {data_name(tried)} could not all be seen.")


def _is_pythons(tried: Attempt) -> bool:
    """Arrays that come from nowhere, as in a function that makes them up, are the source themselves."""
    if not tried.feed.has_stages or tried.probes("from_generator"):
        return True
    source = first_source(tried.root).node.name
    is_arrays = (
        source == "from_tensor_slices" and tried.examples and not is_file(main_records(tried.examples.origins[:1])[0])
    )
    return bool((is_arrays or source in COUNTERS) and tried.training.opened.places)


@once
def sources_behind(tried: Attempt) -> Array:
    """All that were read of the same folders or arrays as its images."""
    if tried.error or not image_of(tried) or not len(seen := distinct(sources_seen(tried))):
        return np.zeros(0, object)
    sources = sources_in(tried)
    kinds = set(map(sources.kind, seen))
    return np.array([name for name in sources.every if sources.kind(name) in kinds], object)


def _is_settled(tried: Attempt) -> bool:
    """A later epoch would give nothing new: it is no generator, or two epochs had the same sources."""
    if not tried.examples or not tried.examples.is_whole:
        return False
    if not tried.probes("from_generator"):
        return True
    again = among(np.array([seen.source for seen in sightings(tried)], object), recognised(tried)[0])
    return len(again) > 0 and bool(again.mean() > MOSTLY)


def has_read_all(tried: Attempt) -> bool:
    """It would open no further file: its files were read before it began, or it has come round to them again."""
    readings = [tried.training.opened.readings[name] for name in sources_behind(tried)]
    return _is_settled(tried) or sum(count > 1 for count in readings) > MOSTLY * len(readings)


def are_too_many(tried: Attempt, lost: Array, kept: Array, doubtful: int = 0) -> bool:
    """To be a part that a whole script holds out for a test, or a group that its label file lets it leave out."""
    if tried.training.set_aside is None or not len(lost) or not len(kept):
        return False
    fed = {len(each.examples.origins) for each in tried.all_feeds if each.examples}
    aside = [length for name, length in tried.training.set_aside.items() if length not in fed or "test" in name.lower()]
    aside += [node.cardinality for node, _ in unfed(tried, "from_tensor_slices", anywhere=True)]
    count = len(lost) - doubtful - max((length for length in aside if length <= len(lost) + 1), default=0)
    is_split = any(each.feed.purpose is Purpose.VALIDATION for each in tried.all_feeds)
    if count < (MANY if is_split else HALF) * (len(lost) + len(kept)):
        return False
    is_lost = np.arange(len(lost) + len(kept)) < len(lost)
    groups = (fact for fact in facts_of(together([lost, kept]), tried.training.opened, in_tables=True))
    return not any(len(set(fact)) < MOST_GROUPS and set(fact[is_lost]).isdisjoint(fact[~is_lost]) for fact in groups)


def _may_hide_repeats(sequence: Any) -> bool:
    """A `PyDataset` of the user's that augments gives one file in many forms."""
    if not is_users(sequence.__getitem__.__code__.co_filename):
        return False
    first, again = (np.array(tf.nest.flatten(sequence[0])[0]) for _ in range(2))
    return not np.array_equal(first, again)
