"""The cause of a reshape's failure, and the words for it."""

from typing import NamedTuple

import numpy as np

from tfdebug.codecs.reading import Reading
from tfdebug.findings import Cause
from tfdebug.formats.cells import Stored
from tfdebug.results import Array, once_each
from tfdebug.table.fetch import SAMPLES
from tfdebug.text import counted, shape_text
from tfdebug.tools.reshape.shapes import image_size_in, mismatch, resolved, size_of, stored_shape
from tfdebug.tools.reshape.true_reading import Case

UNDECIDED = "The bytes cannot decide, so this is a guess."
BYTES_TO_RULE_OUT_FLOATS = 256
"""Fewer may give floats of usual magnitudes by chance, or absurd ones."""
NEAR_MISS = 0.01
"""A count within this share of the one asked for is no other size."""


class Judgement(NamedTuple):
    cause: Cause
    why: str
    is_sure: bool = True


def judge(case: Case) -> Judgement:
    request = case.request
    if gaps := _gaps(case):
        return gaps
    verdict = _compare_decoding(case) or _compare_shapes(case)
    if case.strays[case.focus[0]]:
        lead = f"Of the values read ({SAMPLES} at most), {counted(len(case.focus), 'was', 'were')} written another way."
        verdict = verdict._replace(why=f"{lead} {verdict.why}")
    if verdict.cause == Cause.NONE and (short := len(request.last_batch)):
        why = f"The records are fine, but the last batch holds {short:,} of them and the shape has {request.batch:,}."
        return Judgement(Cause.PARTIAL_BATCH, f"{why} Reshape before batching, or write -1 for the batch size.")
    if verdict.is_sure or verdict.cause == Cause.NONE:
        return verdict
    return verdict._replace(why=f"{UNDECIDED} {verdict.why}")


def arithmetic(case: Case, cause: Cause) -> str:
    """What the reshape is given and what it needs."""
    request = case.request
    needs = f"{request.shape_text} needs {'a multiple of ' if None in request.shape else ''}{request.wanted:,}"
    takes_any = None in request.shape and request.wanted == 1
    if cause in (Cause.EMPTY, Cause.MISSING_FEATURE):
        return "there are no values to reshape." if takes_any else f"there are no values, but {needs}."
    values = int(request.values[case.focus[0]])
    if cause == Cause.PARTIAL_BATCH:
        batch = shape_text((request.batch, *resolved(request.shape, values)))
        given = len(request.last_batch) * values
        return f"the last batch has {given:,} values, but {batch} needs {(request.batch or 1) * values:,}."
    if request.dtype and values < 0:
        return f"{case.stored:,} bytes are no whole number of {request.dtype} values, which take {request.item_size}."
    if values < 0:
        return "it does not decode."
    if takes_any:
        needs = f"{request.shape_text} takes any number"
    return f"{_given(case, values)}, {'and' if case.fits else 'but'} {needs}."


def _given(case: Case, values: int) -> str:
    """Where sizes vary, one size does not stand for all: the range if they fit, or else how many records have it."""
    request = case.request
    size = counted(case.stored, "byte")
    count = counted(values, "value")
    where = ""
    if np.ptp(request.values[case.peers]):
        if case.fits:
            size = f"{span(request.stored[case.peers])} bytes"
            count = f"{span(request.values[case.peers])} values"
        else:
            where = f"in {counted(len(once_each(request.rows[request.values == values])), 'record')}, "
    return f"{where}{size} read as {request.dtype} are {count}" if request.dtype else f"{where}it holds {count}"


def span(numbers: Array) -> str:
    """
    >>> span(np.array([7, 7])), span(np.array([1200, 7]))
    ('7', '7 to 1,200')
    """
    return f"{numbers.min():,} to {numbers.max():,}" if np.ptp(numbers) else f"{numbers.max():,}"


def tally(fails: int, records: int) -> str:
    if records == 1:
        return "The one record fails." if fails else "The one record fits."
    if fails in (0, records):
        return f"All {records:,} records {'fail' if fails else 'fit'}."
    return f"{fails:,} of {records:,} records {'fails' if fails == 1 else 'fail'}."


def _gaps(case: Case) -> Judgement | None:
    """Where most of the failures have nothing in them."""
    empty = int((case.wrong & ~case.request.filled).sum())
    absent = len(case.request.absent) if case.among is None else 0
    if len(case.focus) and empty + absent <= int(case.wrong.sum()) - empty:
        return None
    if not case.feature.is_bytes:
        kinds = case.dataset.column(case.feature.name)["kind"]
        absent = int(np.isin(kinds[case.wrong], (Stored.ABSENT, Stored.NO_KIND)).sum())
        empty -= absent
    if absent > empty:
        return Judgement(Cause.MISSING_FEATURE, f"The feature is absent from {counted(absent, 'record')}.")
    return Judgement(Cause.EMPTY, f"The writer stored an empty value {counted(empty or len(case.wrong), 'time')}.")


def _compare_decoding(case: Case) -> Judgement | None:
    """A fault that comes before the reshape."""
    dtype = case.request.dtype
    truth = case.truth
    reading = truth.reading
    if dtype and not reading.is_bare:
        layer = reading.outermost
        what = layer.holds
        if layer.is_image_file:
            what += ", not pixels"
        elif layer.is_array_file:
            what += ", with a header before the numbers"
        lead = f"{'The' if case.is_wrapped else 'These'} values are {what}."
        return Judgement(layer.cause, f"{lead} {truth.evidence.removeprefix(lead).strip()}")
    if case.is_wrapped and case.request.values[case.focus[0]] < 0:
        if case.feature.reading.codec.is_audio:
            return Judgement(Cause.BAD_AUDIO, "tf.audio.decode_wav refuses these clips. tfdebug scan says why.")
        return Judgement(Cause.BAD_IMAGE, "These values have no header that TensorFlow can read.")
    if dtype and (reading.dtype != dtype or reading.big_endian):
        name = f"big-endian {reading.dtype}" if reading.big_endian else reading.dtype
        # Plausible or absurd numbers settle the type, even where nothing shows a shape.
        rules_out_floats = "float" in dtype and case.stored >= BYTES_TO_RULE_OUT_FLOATS
        is_sure = truth.confidence != "guess" or reading.dtype != "uint8" or rules_out_floats
        evidence = truth.evidence.replace(f"As {reading.dtype} they give", "They hold")
        return Judgement(Cause.DTYPE, f"{'The' if case.is_uniform else 'These'} bytes are {name}. {evidence}", is_sure)
    return None


def _compare_shapes(case: Case) -> Judgement:
    request = case.request
    truth = case.truth
    reading = truth.reading
    is_sure = truth.confidence != "guess"
    if len(case.turned):
        seen = f"{len(case.turned)} of the {len(case.samples)} values that were read"
        return Judgement(Cause.VARYING_SIZES, f"Portraits and landscapes are mixed: {seen} have their sides swapped.")
    if not request.dtype:  # decoding has put the channels last, and made as many as were asked for
        shape = (*reading.shape[:2], request.channels) if request.channels else reading.shape
        reading = Reading(reading.encoding, reading.dtype, shape)
    cause = mismatch(request.shape, reading)
    if cause == Cause.NONE and not case.fits:
        return Judgement(Cause.VARYING_SIZES, "These values are cut short, or have bytes left over.")
    if cause == Cause.NONE and request.is_only_a_count:
        return Judgement(Cause.NONE, "Nothing is wrong. They are stored as numbers, so only their count matters.")
    if cause == Cause.NONE:
        unsure = f"The count fits, but the bytes cannot confirm the shape. {truth.evidence}"
        return Judgement(Cause.NONE, f"Nothing is wrong. {truth.evidence}" if is_sure else unsure, is_sure)
    sizes_matter = not (request.own_sides or case.is_uniform or _has_one_size(case))
    if sizes_matter and (cause != Cause.CHANNELS or _sides_vary(case)):
        return Judgement(Cause.VARYING_SIZES, f"{_sizes_text(case)} {truth.evidence}".strip())
    return Judgement(cause, f"{_difference(case, cause, reading)} {truth.evidence}".strip(), is_sure)


def _has_one_size(case: Case) -> bool:
    """All are images of one height and width."""
    shapes = case.shapes.shapes[np.unique(case.shapes.which[case.request.filled])]
    is_known = shapes.shape[1] == 3 and shapes.min() > 0
    return bool(case.strays[case.focus[0]] or (is_known and not np.ptp(shapes[:, :2], axis=0).any()))


def _sides_vary(case: Case) -> bool:
    """Whether most of the values that fail differ in more than the channel count."""
    image = image_size_in(case.truth.reading.shape)
    counts = case.request.values[case.request.filled & case.request.misfits]
    return bool(image and np.mean(counts % (image[0] * image[1]) > 0) > 0.5) if len(counts) else True


def _sizes_text(case: Case) -> str:
    counts = case.request.values[case.request.values > 0]
    extent = f", from {span(counts)} values" if len(counts) and np.ptp(counts) else ""
    if len(case.truth.reading.shape) < 2 or case.truth.confidence == "guess":
        return f"The records differ in size{extent}."
    found = f"{counted(len(case.focus), 'is', 'are')} {shape_text(case.truth.reading.shape)}"
    return f"The records differ in size{extent}: {found}."


def _difference(case: Case, cause: Cause, reading: Reading) -> str:
    request = case.request
    stored = shape_text(stored_shape(reading))
    if cause == Cause.LAYOUT:
        order = "The channels come first" if reading.channels_first else "The axes are in another order"
        return f"{order}: the bytes are {stored}, so the image comes out scrambled."
    subject = "Each value is" if case.is_uniform else "These values are"
    if cause == Cause.CHANNELS:
        image = image_size_in(reading.shape)
        return f"{subject} {stored}, with {counted(image[2] if image else 1, 'channel')}."
    surplus = size_of(reading.shape) - request.wanted
    if len(reading.shape) == 1 and None not in request.shape and 0 < abs(surplus) <= NEAR_MISS * request.wanted:
        if surplus > 0:
            return f"The surplus of {counted(surplus, 'value')} may be a header or a trailer, such as a label."
        return f"With only {counted(-surplus, 'value')} missing, the writer may have cut them short."
    if len(reading.shape) == 4:
        return f"{subject} {stored}: {reading.shape[0]:,} frames or slices. Reshape to that, then take those you need."
    if len(request.shape) > 1 and request.shape[0] and size_of(request.shape[1:]) == size_of(reading.shape):
        return f"{subject} {stored}. If {request.shape[0]} is the batch size, say so, or leave it out of the shape."
    return f"{subject} {stored}. Reshaping never resizes: reshape to that, then call tf.image.resize."
