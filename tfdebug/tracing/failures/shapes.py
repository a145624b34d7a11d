"""Shapes that do not fit. The message says little, but the graph has the dtypes and the probes saw the shapes."""

import math
from dataclasses import replace

from tfdebug.codecs.installed import AS_STORED_THEN_RGB
from tfdebug.findings import Cause
from tfdebug.results import Location
from tfdebug.text import counted, sentence, shape_text
from tfdebug.tools.explain.search.counts.reshapes import explain_reshape
from tfdebug.tools.explain.suspect import Suspect
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.geometry import in_fractions, in_pixels
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.graphs import operations_up_to, static_shape_asked
from tfdebug.tracing.capture.origins import Origins, described
from tfdebug.tracing.capture.parts import MOST_CHANNELS, ElementPart
from tfdebug.tracing.capture.probes import Blame, Probe
from tfdebug.tracing.failures.raised import Raised, Verdict, certain
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion

Sizes = tuple[int, ...]
WRAPPED = {Cause.ENCODED_IMAGE, Cause.SERIALIZED_TENSOR, Cause.NPY_HEADER, Cause.BASE64}
"""The bytes that `decode_raw` got are not the numbers themselves."""
RARE = 0.25
"""Where no more than this share of the elements has another shape, only those are blamed."""


def broken_set_shape(raised: Raised) -> Verdict | None:
    """On raw bytes it breaks for the reasons that a reshape to that shape would."""
    blame = raised.tried.blame
    if not blame or not (part := next((part for part in blame.probe.parts if part.contradictions()), None)):
        return None
    real = part.shapes[part.contradictions()[0]]
    message = f"{part.subject} is {shape_text(real)}, but set_shape promised {shape_text(part.static)}."
    if raised.dataset and part.static and None not in part.static and (dtypes := raw_dtypes(blame.probe)):
        misread = explain_reshape(raised.dataset, math.prod(real), part.static, dtypes)
        if misread and misread.confirmed:
            return Verdict(replace(misread, message=f"{message} {misread.message}"))
    cause = Cause.VARYING_SIZES if len(part.counts) > 1 else Cause.WRONG_SIZE
    return certain(cause, message, "Resize to that shape: set_shape changes no data.")


def short_batch(raised: Raised) -> Verdict | None:
    blame = raised.tried.blame
    if not blame or blame.probe.kind is not NodeKind.MAP or not (rows := batch_rows(blame)):
        return None
    batch = blame.probe.inputs[0].passed_batch
    is_about_shapes = {Cause.PARTIAL_BATCH, Cause.WRONG_SIZE, Cause.VARYING_SIZES} & {s.cause for s in raised.usual}
    if not batch or rows >= batch.node.size or not is_about_shapes:
        return None
    message = f"The last batch has {counted(rows, 'element')}, not {batch.node.size}."
    fix = "Use -1 for the batch dimension, or batch with drop_remainder=True."
    return Verdict(Suspect(Cause.PARTIAL_BATCH, message, fix=fix, confirmed=blame.probe.count > 0))


def batch_rows(blame: Blame) -> int | None:
    """Of the element that a stage failed on, where that is a batch."""
    return blame.items[0].rows if blame.items and blame.items[0].probe.passed_batch else None


def as_written(suspect: Suspect, raised: Raised) -> Suspect:
    """An explanation of the error's counts, said again with the user's own dtype and shape."""
    blame = raised.tried.blame
    clues = raised.known[1]
    if not suspect.diagnosis or not blame or not (have := clues.number("have")):
        return suspect
    shape = static_shape_asked(raised.op)
    rows = batch_rows(blame)
    if shape and rows and shape[0] in (rows, None):
        have //= rows
        shape = shape[1:]
    dataset = raised.dataset
    restated = explain_reshape(dataset, have, shape, raw_dtypes(blame.probe)) if dataset and shape else None
    return restated or replace(suspect, message=f"{sentence(clues.words)}. {suspect.diagnosis.why}")


def resized_otherwise(raised: Raised) -> Verdict | None:
    """A resize has fixed the height and the width, and no number of channels makes them fit the reshape."""
    op = raised.op
    shape = static_shape_asked(op)
    if not raised.tried.blame or not shape or None in shape or op.inputs[0].shape.rank != 3:
        return None
    given = tuple(op.inputs[0].shape)
    want = math.prod(size or 0 for size in shape)
    if None in given[:2] or not operations_up_to(raised.tried.blame.probe, "Resize"):
        return None
    fits = shape[:2] == given[:2] if len(shape) == 3 else want / (given[0] * given[1]) in (1, 3, 4)
    message = (
        f"The image is {shape_text(given)} after the resize, but the reshape to {shape_text(shape)} "
        f"needs {counted(want, 'value')}."
    )
    fix = "Give the resize and the reshape the same height and width."
    return None if fits else certain(Cause.WRONG_SIZE, message, fix)


def padded_below_zero(raised: Raised) -> Verdict | None:
    name, _, operands = raised.callee
    if name not in ("Pad", "PadV2", "MirrorPad", "pad_v2") or raised.known[0] != "negative_padding":
        return None
    amounts = raised.value_of(operands[1]) if operands[1:] else None
    if raised.given is None or amounts is None or amounts.ndim != 2 or amounts.min() >= 0:
        return None
    axis = int(amounts.min(axis=1).argmin())
    message = (
        f"tf.pad is asked to add {amounts.min()} along axis {axis} of a value of {shape_text(raised.given.shape)}."
    )
    advice = "Pad to a larger size, or cut the value first. For an image, tf.image.resize_with_crop_or_pad does both."
    return certain(Cause.PAD_TOO_SMALL, f"{message} Padding never cuts.", advice)


def batch_for_one(raised: Raised) -> Verdict | None:
    """A parser or a decoder of one value, after `batch`."""
    batch = raised.source.passed_batch if raised.source else None
    kinds = ("batch_to_a_parser", "batch_to_a_decoder", "list_to_a_decoder")
    if not batch or not raised.tried.call or raised.known[0] not in kinds:
        return None
    advice = "Map before batching."
    fix = Suggestion(advice, rewrites.moved(raised.tried.call, batch.call), is_guess=True)
    message = f"This line takes one value, and is given a batch of them from {batch.call}."
    # A later map may take one value too, and the trial of a script ends at this one.
    is_last = all(call.source.calls("map")[-1:] == [call.node] for call in rewrites.written(raised.tried.call))
    return certain(Cause.LAYOUT, message, advice, [fix] if is_last and batch is raised.source else [])


def batch_clash(raised: Raised) -> Verdict | None:
    """Sizes that `decode_raw` gave may be those of files, and not of the arrays in them."""
    if not raised.tried.blame or not (found := clash(raised.tried, Origins())):
        return None
    wrapped = [each for each in raised.searched[:1] if each.confirmed and each.cause in WRAPPED]
    return Verdict(wrapped[0] if wrapped else found[1])


def raw_dtypes(probe: Probe) -> list[str]:
    """Those of the `decode_raw` ops up to a stage, latest first."""
    return [op.outputs[0].dtype.name for op in operations_up_to(probe, "DecodeRaw")]


def clash(tried: Attempt, origins: Origins) -> tuple[list[Location], Suspect] | None:
    """Two shapes in one batch: the records that are to blame, and why."""
    blame = tried.blame
    if not blame or blame.probe.node.name not in ("batch", "ragged_batch") or not blame.items:
        return None
    source = blame.probe.inputs[0]
    for part, whole in zip(source.parts, (tried.above or [source])[0].parts, strict=True):
        shapes = {item: part.shapes[item.number] for item in blame.items if part.form == "dense"}
        if len(set(shapes.values())) > 1:
            counts = whole.counts if len(whole.shapes) > len(part.shapes) else part.counts
            usual = max(shapes, key=lambda item: counts[shapes[item]])
            odd = next(item for item in shapes if shapes[item] != shapes[usual])
            is_rare = counts[shapes[usual]] >= (1 - RARE) * counts.total()
            where = [", ".join(map(described, origins.of([item])[:1])) or "another" for item in (odd, usual)]
            suspect = _why_unequal(source, part, shapes[odd], shapes[usual], where)
            return origins.of([odd] if is_rare else [odd, usual]), suspect
    return None


def _why_unequal(source: Probe, part: ElementPart, odd: Sizes, usual: Sizes, where: list[str]) -> Suspect:
    if usual[1:] == odd[1:] and source.passed_batch:
        message = f"These are batches already, and the last is short: {shape_text(odd)}, not {shape_text(usual)}."
        fix = "Batch once, or give the first batch drop_remainder=True."
        return Suspect(Cause.PARTIAL_BATCH, message, fix=fix, confirmed=True)
    lead = f"{part.subject} is {shape_text(odd)} in {where[0]} and {shape_text(usual)} in {where[1]}."
    if len(usual) == len(odd) > 2 and usual[:-1] == odd[:-1] and max(usual[-1], odd[-1]) <= MOST_CHANNELS:
        fix = f"Decode with channels=3. WebP and JPEG XL cannot convert, so for them: {AS_STORED_THEN_RGB}"
        return Suspect(Cause.CHANNELS, f"{lead} The channels differ.", fix=fix, confirmed=True)
    fix = "Resize before batching, or use padded_batch or ragged_batch."
    if places := in_pixels(source.parts):
        fix = f"Use padded_batch or ragged_batch. {places[0].subject} may be in pixels: a resize must scale it too."
    elif places := in_fractions(source.parts):
        fix = f"Resize, or use ragged_batch. {places[0].subject} may be relative to the size, so do not pad."
    return Suspect(Cause.VARYING_SIZES, f"{lead} A batch needs one shape.", fix=fix, confirmed=True)
