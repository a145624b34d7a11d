"""Arrays and generators that Python code made. What it left out on the way shows only in the files that it opened."""

import os
from typing import Any

import numpy as np

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.audit.checks.check import Found, Outcome, PipelineCheck
from tfdebug.tracing.audit.evidence import data_name
from tfdebug.tracing.audit.lists import lists_of
from tfdebug.tracing.audit.records import first_round, first_source, located, short
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Call
from tfdebug.tracing.script.source import is_users

FEWEST_FILES = 8
ALL_FILES = "Read the whole listing: look for a slice or a break that is left from a quick test."


def left_out_in_python(check: PipelineCheck, tried: Attempt) -> Outcome | None:
    is_generated = bool(tried.probes("from_generator"))
    is_arrays = not tried.feed.has_stages or any(part.is_image for part in first_source(tried.root).parts)
    if is_arrays and not is_generated and (found := _cut_listing(check, tried)):
        return found
    if (tried.feed.has_stages and not is_generated) or (lists_of(tried) and not _may_hide_repeats(tried.feed.given)):
        return None
    return check.unchecked(f"What Python code left out in making {data_name(tried)} cannot be seen.")


def _may_hide_repeats(sequence: Any) -> bool:
    """A `PyDataset` of the user's that augments gives one file in many forms."""
    if not is_users(sequence.__getitem__.__code__.co_filename):
        return False
    first, again = (np.array(tf.nest.flatten(sequence[0])[0]) for _ in range(2))
    return not np.array_equal(first, again)


def _cut_listing(check: PipelineCheck, tried: Attempt) -> Found | None:
    """A call read a file for each example, these are the first of their folders, and most of the files come after."""
    if tried.feed.purpose is Purpose.VALIDATION:
        return None
    examples = int(first_round(tried).sum())
    known = {file for opened in tried.training.opened for file in opened.files}
    for opened in tried.training.opened:
        files = set(opened.files)
        if not max(examples, FEWEST_FILES) <= len(files) <= 2 * examples:  # they may have been split afterwards
            continue
        suffixes = tuple({os.path.splitext(file)[1] for file in files})
        folders = sorted(filter(os.path.isdir, set(map(os.path.dirname, files))))
        listings = [[each.path for each in os.scandir(folder) if each.name.endswith(suffixes)] for folder in folders]
        missed = [file for listing in listings for file in listing if file not in known]
        is_cut = all(_starts(files, listing) or _starts(files, sorted(listing)) for listing in listings)
        if is_cut and len(missed) > len(files):
            message = (
                f"The script reads only the first {len(files):,} of {len(files) + len(missed):,} files, "
                f"and never those such as {short(missed[0])}."
            )
            places = located(np.array(missed, object))
            return check.found(Call("open", opened.place), message, count=len(missed), fix=ALL_FILES, locations=places)
    return None


def _starts(files: set[bytes], listing: list[bytes]) -> bool:
    return files.issuperset(listing[: len(files.intersection(listing))])
