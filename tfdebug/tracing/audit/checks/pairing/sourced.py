"""Masks, coordinates and quantities that belong to another image, where Python code paired them."""

import numpy as np
import pandas as pd

from tfdebug.tracing.audit.checks.check import Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.pairing.apart import ONE_ORDER
from tfdebug.tracing.audit.checks.pairing.names import SORTED
from tfdebug.tracing.audit.evidence import column_of, data_name
from tfdebug.tracing.audit.provenance.coordinates import copies_of
from tfdebug.tracing.audit.provenance.facts import facts_of
from tfdebug.tracing.audit.provenance.partners import Fate, pairs_of, pictures, with_fate
from tfdebug.tracing.audit.provenance.sightings import reading_of, recognised
from tfdebug.tracing.audit.records import located, short
from tfdebug.tracing.audit.roles import Kind, Side, roles
from tfdebug.tracing.capture.attempt import Attempt

FEWEST = 8


def by_masks(check: PipelineCheck, tried: Attempt) -> Outcome | None:
    pairs = pairs_of(tried)
    if wrong := with_fate(pairs, Fate.ANOTHERS):
        return check.found(
            reading_of(tried, wrong[0].source),
            f"{len(wrong)} of {len(pairs)} sampled images of {data_name(tried)} have the target of another: "
            f"{short(wrong[0].image.source)} comes with {short(wrong[0].source)}.",
            count=len(wrong),
            fix=SORTED,
            locations=located(np.array([name for pair in wrong for name in (pair.image.source, pair.source)], object)),
            exhibits=pictures(tried, wrong),
        )
    if len(pairs) >= FEWEST and all(pair.fate is not Fate.ANOTHERS for pair in pairs):
        return check.held(f"{len(pairs)} sampled images of {data_name(tried)} have the target that is named for them.")
    return None


def by_coordinates(check: PipelineCheck, tried: Attempt) -> Outcome | None:
    for copies in copies_of(tried).values():
        if len(wrong := [each for each in copies if each.owner]) >= max(3, len(copies) / 4):
            return check.found(
                reading_of(tried, wrong[0].seen.source),
                f"{len(wrong)} of {len(copies)} sampled images of {data_name(tried)} have the numbers of another in "
                f"the label files: {short(wrong[0].seen.source)} comes with those of {short(wrong[0].owner)}.",
                count=len(wrong),
                fix=ONE_ORDER,
                locations=located(np.array([each.seen.source for each in wrong], object)),
            )
        if len(copies) >= FEWEST and all(each.is_own for each in copies):
            return check.held(f"{len(copies)} sampled images of {data_name(tried)} have their label file's numbers.")
    return None


def by_quantities(check: PipelineCheck, tried: Attempt) -> Outcome | None:
    """One number an image, such as an age or an angle, which may have been scaled."""
    targets = [role for role in roles(tried, Side.TARGET) if role.kind is Kind.OTHER and role.rows]
    column = column_of(tried, targets[0]) if len(targets) == 1 and targets[0].rows[0].size == 1 else None
    names, turns = recognised(tried)
    rows = np.flatnonzero((names != b"") & (turns == 0))
    if column is None or len(np.unique(values := column.low[rows])) < FEWEST or not np.isfinite(values).all():
        return None
    found = None
    for fact in facts_of(names[rows], tried.training.opened):
        written = pd.to_numeric(pd.Series(fact).str.decode("latin"), errors="coerce").to_numpy(float)
        if not np.isfinite(written).all() or not np.ptp(written):
            continue
        if np.corrcoef(values, written)[0, 1] > 0.9999:
            return check.held(f"All {len(rows):,} targets of {data_name(tried)} are the numbers given for their files.")
        is_wrong = ~np.isclose(values, written, rtol=1e-4)
        is_serial = len(set(written)) == len(set(names[rows])) and not (written % 1).any()
        are_its_values = np.isin(values.astype(np.float32), written.astype(np.float32)).mean() > 0.6
        if are_its_values and not is_serial and np.corrcoef(values, written)[0, 1] < 0.5:
            row = is_wrong.argmax()
            found = check.found(
                reading_of(tried, names[rows[row]]),
                f"{is_wrong.sum():,} of {len(rows):,} targets of {data_name(tried)} are those of other images: "
                f"{short(names[rows[row]])} comes with {values[row]:g}, and the data gives it {written[row]:g}.",
                count=int(is_wrong.sum()),
                fix=ONE_ORDER,
                locations=located(names[rows][is_wrong]),
            )
    return found
