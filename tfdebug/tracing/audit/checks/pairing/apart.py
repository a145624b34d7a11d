"""Inputs and labels that the code shuffled apart while they were still lists or arrays."""

from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.audit.checks.pairing.zips import is_supervised
from tfdebug.tracing.audit.records import first_round
from tfdebug.tracing.audit.roles import Kind, label_of, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Call
from tfdebug.tracing.script.shuffling import Rows, Shuffled

ONE_ORDER = "Shuffle and split the inputs and the labels with one list of indices, or in one call."


def shuffled_alone(check: PipelineCheck, tried: Attempt) -> Found | None:
    """Ask it only where nothing shows that the pairs are right."""
    every = tried.training.shuffled
    for one in every:
        twins = [other for other in every if other is not one and other.length == one.length]
        if not _may_be_fed(tried, one) or any(other.order == one.order for other in twins):
            continue
        inputs = next((other for other in twins if other.holds is Rows.IMAGES), None)
        if one.holds is Rows.LABELS and label_of(tried):
            what = f"{one.length:,} labels are shuffled on their own"
        elif one.holds is Rows.IMAGES and inputs and _has_image_pairs(tried):
            what = f"{one.length:,} images are shuffled on their own"
        elif one.holds is Rows.IMAGES and not twins and label_of(tried):
            what = f"{one.length:,} images are shuffled, and their labels are not"
        else:
            continue
        other = f", and their partners in another order on line {inputs.place.line}" if inputs else ""
        call = Call("shuffle", one.place)
        return check.found(call, f"{what}{other}.", count=one.length, severity="warning", fix=ONE_ORDER)
    return None


def _may_be_fed(tried: Attempt, shuffled: Shuffled) -> bool:
    """It has as many rows as this dataset, or as the whole that it was split from. One class alone has fewer."""
    examples = int(first_round(tried).sum())
    return examples <= shuffled.length <= 2 * examples and tried.feed.purpose is not Purpose.VALIDATION


def _has_image_pairs(tried: Attempt) -> bool:
    return is_supervised(tried) and len(roles(tried, Kind.IMAGE, Kind.MASK)) > 1
