import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tfdebug.codecs.reading import Reading
from tfdebug.errors import TfdebugError
from tfdebug.findings import Cause
from tfdebug.render.blocks import Block, Code, Columns, Gallery, Heading, Text, Tile, Tone
from tfdebug.render.fix import fix_blocks, writer_blocks
from tfdebug.render.records import location_table
from tfdebug.render.result import claim
from tfdebug.results import Array, once_each
from tfdebug.schema.readings.item_type import ItemType
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.text import counted, shape_text, share
from tfdebug.tools.reshape.diagnosis import Diagnosis, Option
from tfdebug.tools.reshape.shapes import is_planar, resolved, size_of
from tfdebug.tools.reshape.strip import Strip
from tfdebug.tools.reshape.true_reading import Case
from tfdebug.tools.reshape.verdict import span

SIDE = 180
VALUES_DRAWN = 1 << 25


def details(diagnosis: Diagnosis) -> Iterator[Block]:
    yield from scope(diagnosis)
    yield from fix(diagnosis)
    if diagnosis.candidates:
        yield Heading("Readings, best first")
        yield Columns([as_asked(diagnosis), *(candidate(diagnosis, option) for option in diagnosis.candidates)])
    yield from failures(diagnosis)


def answer(diagnosis: Diagnosis) -> Iterator[Block]:
    yield from (_claim(diagnosis)[0], Text(diagnosis.why), *strip(diagnosis))


def scope(diagnosis: Diagnosis) -> list[Block]:
    """What the verdict rests on."""
    return _claim(diagnosis)[1:]


def _claim(diagnosis: Diagnosis) -> list[Block]:
    passing: Tone = "success" if diagnosis.confident else "info"
    return list(claim(diagnosis, passing if diagnosis.ok else "error", diagnosis.lead))


def strip(diagnosis: Diagnosis) -> list[Block]:
    """Of the first value that the verdict is about. Nothing where that does not decode."""
    case = diagnosis.case
    request = case.request
    if diagnosis.cause in (Cause.EMPTY, Cause.MISSING_FEATURE):
        return [Strip(0, request.shape, "A record with nothing in it.")]
    count = int(request.values[case.focus[0]])
    if diagnosis.cause == Cause.PARTIAL_BATCH:
        short = len(request.last_batch)
        shape = (request.batch, *resolved(request.shape, count))
        return [Strip(short * count, shape, f"The last batch, which has {counted(short, 'record')}.")]
    sample = case.samples[0]
    truth = case.truth.reading
    if request.dtype and isinstance(sample, bytes):
        numbers = ItemType(request.dtype).read(sample)
        is_retyped = truth.is_bare and (truth.dtype != request.dtype or truth.big_endian)
        true_type = ItemType(truth.dtype, truth.big_endian) if is_retyped else None
        container = "" if truth.is_bare else f" of {truth.outermost.label}, which decode to {shape_text(truth.shape)}"
        caption = _which_is_drawn(case)
        return [Strip(len(numbers), request.shape, caption, numbers, sample, request.dtype, container, true_type)]
    return [Strip(count, request.shape, _which_is_drawn(case), _numbers(case, count))] if count >= 0 else []


def _numbers(case: Case, count: int) -> Array | None:
    """None where the preview is not of all that TensorFlow gives, as with the frames of a GIF."""
    with contextlib.suppress(TfdebugError, ValueError):
        numbers = _decoded(case, case.truth.reading).ravel()
        if len(numbers) == count and numbers.dtype != object:
            return numbers
    return None


def _which_is_drawn(case: Case) -> str:
    request = case.request
    row = request.rows[next(iter(case.sampled))]
    alike = len(once_each(request.rows[request.values == request.values[case.focus[0]]]))
    caption = f"Record {row:,} is drawn."
    if alike == case.dataset.records:
        return f"{caption} Every record is as long."
    sizes = span(request.values[case.peers]) if case.peers.any() else ""
    others = f" Those that {'fit' if case.fits else 'fail'} have {sizes} values." if " to " in sizes else ""
    return f"{caption} {share(alike, case.dataset.records, 'record')} that long.{others}"


def fix(diagnosis: Diagnosis) -> Iterator[Block]:
    remedy = diagnosis.remedy
    if diagnosis.ok and remedy.ran:  # nothing was mended
        yield Text(f"This reader was checked on {remedy.extent}:")
        yield Code(remedy.lines)
    else:
        yield from fix_blocks(remedy)
    yield from writer_blocks(diagnosis.writer_fix)
    if remedy.code:
        yield Code(remedy.code, folded="Show code")


def as_asked(diagnosis: Diagnosis) -> list[Block]:
    case = diagnosis.case
    title = f"As asked\n{case.request.dtype or 'decoded'} {case.request.shape_text}"
    caption = "" if case.fits else "Cut or padded to fit, which TensorFlow will not do."
    return [Text(title), Gallery(lambda: [_image(lambda: _read_as_asked(case), caption)], SIDE)]


def candidate(diagnosis: Diagnosis, option: Option) -> list[Block]:
    best = "Best guess" if option.confidence == "guess" else "Best"
    title = best if option is diagnosis.candidates[0] else "Or"
    gallery = Gallery(lambda: [_image(lambda: _decoded(diagnosis.case, option.reading), option.evidence)], SIDE)
    return [Text(f"{title}\n{option.reading}"), gallery]


def failures(diagnosis: Diagnosis) -> Iterator[Block]:
    if len(diagnosis.locations):
        yield Heading("Records that fail" if diagnosis.fails else "Records that fit, but have another shape")
        yield from location_table(diagnosis.case.dataset, diagnosis.locations)


def _decoded(case: Case, reading: Reading) -> Array:
    sample = case.samples[0]
    if isinstance(sample, bytes) and not reading.shape_from:
        return reading.preview(sample)
    (record,) = case.dataset.read(case.request.rows[case.focus[:1]])
    return decode_feature(record, replace(case.feature, reading=reading), most=1)[0]


def _read_as_asked(case: Case) -> Array:
    request = case.request
    if request.wanted > VALUES_DRAWN:
        raise TfdebugError("That is too large to draw.")
    sample = case.samples[0]
    flat = ItemType(request.dtype).read(sample) if request.dtype else _decoded(case, case.truth.reading).ravel()
    shape = resolved(request.shape, max(1, math.ceil(len(flat) / request.wanted)) * request.wanted)
    fitted = np.zeros(size_of(shape), flat.dtype)
    fitted[: len(flat)] = flat[: len(fitted)]
    return fitted.reshape([size or 1 for size in shape])


def _image(read: Callable[[], Array], caption: str) -> Tile:
    try:
        return Tile(_pixels(read()), caption)
    except (TfdebugError, ValueError) as error:
        return Tile(None, str(error))


def _pixels(array: Array) -> Array | None:
    from tfdebug.render.images.pixels import resize_nearest, to_pixels  # Pillow is not needed on the terminal

    if array.dtype == object:
        return None
    pixels = to_pixels(np.moveaxis(array, 0, -1) if array.ndim == 3 and is_planar(array.shape) else array)
    # Smoothing would hide the stripes and noise that give a wrong reading away.
    scale = min(1, 2 * SIDE / max(pixels.shape[:2]))
    return resize_nearest(pixels, *(max(1, round(size * scale)) for size in pixels.shape[:2]))
