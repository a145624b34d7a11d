"""Why a reshape fails, or fits and is still wrong, from the evidence in the data."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from xxhash import xxh3_64_intdigest

from tfdebug.codecs.reading import Candidate, Reading
from tfdebug.findings import Cause, Fix
from tfdebug.render.blocks import Block
from tfdebug.render.result import Result
from tfdebug.results import Array, Locations, once_each
from tfdebug.schema.declaration import reading_text
from tfdebug.schema.readings.grid import roughness_as
from tfdebug.schema.readings.item_type import ItemType, value_range
from tfdebug.text import Shape, counted
from tfdebug.tools.reshape.as_asked import resized_as_asked
from tfdebug.tools.reshape.fixes import reader_fix, whole_reading, writer_fix
from tfdebug.tools.reshape.request import Request, make_request
from tfdebug.tools.reshape.shapes import image_size_in, is_planar, resolved, size_of, square, squeezed, stored_shape
from tfdebug.tools.reshape.true_reading import Case
from tfdebug.tools.reshape.verdict import arithmetic, judge, tally
from tfdebug.tools.scope import not_checked_by_shapes

__all__ = ["Diagnosis", "Request", "diagnose", "make_request", "run_fix", "with_fix"]

OPTIONS = 4
"""So many fit on the page, beside the reading that was asked for."""
VALUES_WEIGHED = 4
"""Enough to rank the rivals, which are only guesses."""
ONLY_RUNS = "This shows only that the code runs: its shape is a guess."
BY_SIZE = {1: ("uint8",), 2: ("uint16", "float16"), 4: ("float32", "int32"), 8: ("float64", "int64")}
"""The dtypes that people store, for each item size in bytes."""


@dataclass(frozen=True)
class Option:
    """A reading that the bytes allow."""

    encoding: str
    dtype: str
    shape: Shape
    """In the order of the bytes, so an image stored channels first has them first."""
    big_endian: bool
    channels_first: bool
    confidence: str
    evidence: str
    read_as: str
    """For `--read-as`."""
    reading: Reading = field(repr=False)


@dataclass(frozen=True, repr=False)
class Diagnosis(Result):
    """What a reshape does to every record, why, and the fix."""

    feature: str
    dtype: str | None
    shape: Shape
    """As asked for, for one record."""
    fits: int
    fails: int
    locations: Locations
    """The records that fail or, where all fit, those that have another shape than the rest."""
    cause: Cause
    confident: bool
    """False where the bytes cannot decide."""
    message: str
    reading: Option
    candidates: list[Option]
    """For the values at fault, best first."""
    writer_fix: str
    coverage: str | None
    case: Case = field(repr=False)
    lead: str = field(repr=False)
    why: str = field(repr=False)
    verified: int = 0
    """Records that came through the fix."""
    fix: str = ""
    code: str = ""
    """The fix as a standalone module."""
    remedy: Fix = field(default=Fix(), repr=False)
    """The three fields above, with how far the fix was checked or why there is none."""

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tools.reshape.view import answer, details

        return [*answer(self), *details(self)]

    @property
    def ok(self) -> bool:
        return self.cause == Cause.NONE

    @property
    def checked(self) -> list[str]:
        return [f"the size of {self.feature} in {counted(self.fits + self.fails, 'record')}"]

    @property
    def not_checked(self) -> dict[str, str]:
        case = self.case
        left_out = not_checked_by_shapes(case.dataset, case.feature, is_decoded=False)
        is_stated = case.is_wrapped or case.feature.reading.shape_from or case.dataset.source.format.states_shapes
        if self.ok and not is_stated and not case.request.is_only_a_count and len(case.focus) > len(case.samples):
            left_out["the type and layout of the other values"] = (
                f"Only {len(case.samples)} were read. Bytes of the right count can still be of another type, "
                "or a portrait among landscapes."
            )
        return left_out


def diagnose(request: Request, among: Array | None = None) -> Diagnosis:
    """Everything but the fix, which needs TensorFlow. `among` marks the values to explain, if not all that fail."""
    case = Case(request, among)
    dataset = request.dataset
    cause, why, is_sure = judge(case)
    failing = request.last_batch if cause == Cause.PARTIAL_BATCH else request.failing
    rows = failing if len(failing) else _misread_rows(case, cause)
    lead = f"{request.feature.name}: {arithmetic(case, cause)} {tally(len(failing), dataset.records)}"
    reading, candidates = _readings(case, cause)
    return Diagnosis(
        feature=request.feature.name,
        dtype=request.dtype,
        shape=request.shape,
        fits=dataset.records - len(failing),
        fails=len(failing),
        locations=dataset.locations(rows),
        cause=cause,
        confident=is_sure,
        message=f"{lead} {why}",
        reading=reading,
        candidates=candidates,
        writer_fix=writer_fix(case, cause),
        coverage=dataset.coverage,
        case=case,
        lead=lead,
        why=why,
    )


def with_fix(diagnosis: Diagnosis) -> Diagnosis:
    fix = run_fix(diagnosis)
    return replace(diagnosis, verified=fix.verified, fix=fix.lines, code=fix.code, remedy=fix)


def run_fix(diagnosis: Diagnosis, keeps_size: bool = False) -> Fix:
    """Write the fix and run it as a tf.data graph. With `keeps_size`, images get the size that was asked for."""
    case = diagnosis.case
    if len(case.focus) and (fix := reader_fix(case, diagnosis.cause)):
        if keeps_size and diagnosis.cause == Cause.WRONG_SIZE and diagnosis.confident:
            fix = resized_as_asked(case, fix)
        is_guess = case.truth.confidence == "guess" and squeezed(case.truth.reading.shape) != squeezed(diagnosis.shape)
        rows = diagnosis.locations.rows
        # Most wrong shapes have the same fix and the same records at fault, so one run serves them all.
        same = ("fix", repr(fix), fix.dataset.feature(fix.feature).reading, xxh3_64_intdigest(rows.tobytes()))
        remedy = case.request.dataset.remember(same, functools.partial(fix.run, rows))
        return replace(remedy, advice=ONLY_RUNS) if remedy.ran and is_guess and not diagnosis.confident else remedy
    return Fix(obstacle="The reader cannot make up for this: the records must be written again.")


def _misread_rows(case: Case, cause: Cause) -> Array:
    rows = case.request.rows
    if cause == Cause.VARYING_SIZES:
        return np.union1d(rows[case.misread], rows[case.turned])
    return rows[:0] if cause == Cause.NONE else once_each(rows[case.misread | case.strays])


def _readings(case: Case, cause: Cause) -> tuple[Option, list[Option]]:
    """The reading of the whole feature, and the candidates for the values in focus."""
    if not len(case.focus):
        return _option(Candidate(case.feature.reading, case.feature.confidence, case.feature.evidence)), []
    truth = case.truth
    whole = whole_reading(case, cause)
    best = _option(replace(truth, reading=whole or truth.reading))
    candidates = [best, *_rivals(case)]
    if whole or cause != Cause.VARYING_SIZES:
        return best, candidates
    shape = truth.reading.shape
    return _option(truth, (None, None, shape[2]) if len(shape) == 3 else (None,)), candidates


def _option(found: Candidate, shape: Shape | None = None) -> Option:
    reading = found.reading
    return Option(
        reading.encoding,
        reading.dtype,
        stored_shape(reading) if shape is None else shape,
        reading.big_endian,
        reading.channels_first,
        found.confidence,
        found.evidence,
        reading_text(reading),
        reading,
    )


def _rivals(case: Case) -> list[Option]:
    """Other readings that the arithmetic allows, each with what it makes of the values."""
    truth = case.truth.reading
    if not truth.codec.is_reshaped or truth.wrappers:
        return []
    others = {_key(reading): reading for reading in _arithmetic(case) if _key(reading) != _key(truth)}
    weighed = sorted((_weigh(case, reading) for reading in others.values()), key=lambda pair: pair[0])
    return [_option(found) for _, found in weighed[: OPTIONS - 1]]


def _key(reading: Reading) -> tuple[object, ...]:
    return reading.dtype, reading.big_endian, squeezed(stored_shape(reading))


def _arithmetic(case: Case) -> Iterator[Reading]:
    request = case.request
    truth = case.truth.reading
    asked = Reading(truth.encoding, request.dtype or truth.dtype)
    if case.feature.is_bytes and None not in request.shape and case.stored % request.wanted == 0:
        dtypes = BY_SIZE.get(case.stored // request.wanted, ())
        yield from (replace(asked, dtype=dtype, shape=request.shape) for dtype in dtypes)
    for dtype in dict.fromkeys([asked.dtype, truth.dtype]):
        count, rest = divmod(case.stored, ItemType(dtype).size if case.feature.is_bytes else 1)
        shapes: list[Shape | None] = [resolved(request.shape, count), square(count, 3), square(count, 1)]
        if image := image_size_in(request.shape):
            height, width, channels = image
            shapes += [resolved((height, width, None), count), (width, height, channels)]
            if case.truth.confidence in ("guess", "chosen"):
                shapes += [resolved((None, width, channels), count), resolved((height, None, channels), count)]
        for shape in shapes:
            if shape and not rest and all(shape) and size_of(shape) == count:
                yield replace(asked, dtype=dtype, shape=shape)


def _weigh(case: Case, reading: Reading) -> tuple[tuple[bool, float], Candidate]:
    arrays = case.arrays(ItemType(reading.dtype))[:VALUES_WEIGHED]
    evidence = value_range(arrays[0]).capitalize().replace("nan", "NaN")
    roughness = 1.0  # that of noise
    if image := image_size_in(reading.shape):
        roughness = roughness_as(arrays, image, is_planar(reading.shape))[1]
        evidence += f". One row differs from the next {roughness:.0%} as much as far-apart values do"
    return (reading.dtype != case.truth.reading.dtype, roughness), Candidate(reading, "guess", f"{evidence}.")
