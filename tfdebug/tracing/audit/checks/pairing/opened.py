"""Images and their targets that Python code reads in turns, under names that do not agree."""

import itertools
import os

import numpy as np

from tfdebug.results import Array
from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.audit.checks.pairing.names import SORTED, differing, partners
from tfdebug.tracing.audit.checks.pairing.zips import is_supervised
from tfdebug.tracing.audit.records import located
from tfdebug.tracing.audit.roles import Kind, Side, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Call

FEWEST_PAIRS = 8


def opened_apart(check: PipelineCheck, tried: Attempt) -> Found | None:
    """Names that agree prove nothing, as the arrays may be parted later. Nor do two loops, which may fill dicts."""
    has_grids = any(role.kind in (Kind.IMAGE, Kind.MASK) for role in roles(tried, Side.TARGET))
    if tried.feed.purpose is Purpose.VALIDATION or not has_grids or not is_supervised(tried):
        return None
    calls = [opened for opened in tried.training.opened if len(opened.files) >= FEWEST_PAIRS]
    for one, other in itertools.combinations(calls, 2):
        if len(one.files) != len(other.files) or other.turns[0] > one.turns[-1]:
            continue
        files, others = (np.array(each.files, object) for each in (one, other))
        named = _partners(files, others)
        if named is not None and (is_wrong := (named != others) & (named != b"")).any():
            return check.found(
                Call("open", other.place),
                differing(files, others, is_wrong),
                count=int(is_wrong.sum()),
                severity="warning",
                fix=SORTED,
                locations=located(np.stack([files, others], axis=1)[is_wrong].ravel()),
            )
    return None


def _partners(files: Array, others: Array) -> Array | None:
    """A generator has read only its first batches, so the names are also looked up in the whole folders."""
    if (named := partners(files, others)) is None:
        named = partners(_with_neighbours(files), _with_neighbours(others))
    return None if named is None else named[: len(files)]


def _with_neighbours(files: Array) -> Array:
    suffix = os.path.splitext(files[0])[1]
    folders = filter(os.path.isdir, set(map(os.path.dirname, files)))
    beside = [each.path for folder in folders for each in os.scandir(folder) if each.name.endswith(suffix)]
    return np.array([*files, *beside], object)
