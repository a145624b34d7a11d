"""The fixes that a cause alone suggests, however it was found. The likeliest come first."""

import functools
from collections.abc import Iterator
from typing import Any

from tfdebug.dataset import Dataset
from tfdebug.findings import Cause
from tfdebug.tools.reshape.shapes import image_size_in
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit import geometry
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.graphs import operations, operations_up_to, place_of, static_shape_asked
from tfdebug.tracing.capture.parts import ElementPart
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.fixes.static_shapes import for_unknown_shape
from tfdebug.tracing.script.source import WrittenCall

DECODERS = ("decode_image", "decode_jpeg", "decode_png")


def fixes_by_cause(tried: Attempt, cause: Cause | None, dataset: Dataset | None) -> Iterator[Suggestion]:
    """`dataset` holds the files that the trace read."""
    if tried.blame is None:
        if cause in (Cause.UNKNOWN_DIMENSION, Cause.UNKNOWN_RANK):
            yield from for_unknown_shape(tried, cause)
        return
    failed = tried.blame.probe
    match cause:
        case Cause.DTYPE:
            yield from _other_dtype(failed, dataset)
        case Cause.ENCODED_IMAGE:
            yield from _decoded(failed)
        case Cause.COMPRESSION if failed.kind is NodeKind.READER:
            for name in ("GZIP", "ZLIB", ""):
                edits = [
                    call.with_argument(1, "compression_type", f'"{name}"') for call in rewrites.written(failed.call)
                ]
                yield Suggestion(f"Read the files as {name or 'not compressed'}.", edits, is_guess=True)
        case Cause.PARTIAL_BATCH if failed.inputs and (batch := failed.inputs[0].passed_batch):
            edits = [call.with_argument(1, "drop_remainder", "True") for call in rewrites.written(batch.call)]
            yield Suggestion("Drop the last, short batch.", edits)
        case Cause.CHANNELS if failed.kind is NodeKind.BATCH:
            edits = [call.with_argument(1, "channels", "3") for _, call in _calls_of(failed, "Decode", *DECODERS)]
            yield Suggestion("Decode every image with three channels.", edits)
        case Cause.VARYING_SIZES if failed.kind is NodeKind.BATCH:
            runs = [*tried.above, *failed.inputs]
            yield from _one_size(failed, max(runs, key=lambda run: sum(len(part.counts) for part in run.parts)))


def _calls_of(probe: Probe, op_type: str, *names: str) -> list[tuple[Any, WrittenCall]]:
    """Each op of that type up to a stage, with the call that made it."""
    return [(op, call) for op in operations_up_to(probe, op_type) for call in rewrites.calls_at(place_of(op), *names)]


def _other_dtype(failed: Probe, dataset: Dataset | None) -> Iterator[Suggestion]:
    stored = [each.reading.dtype for each in dataset.features.values() if each.reading.is_bare] if dataset else []
    for op, call in _calls_of(failed, "DecodeRaw", "decode_raw"):
        for dtype in dict.fromkeys([*stored, "float64", "uint8", "float32"]):
            if dtype != (asked := op.outputs[0].dtype.name):
                edit = call.with_argument(1, "out_type", f"tf.{dtype}")
                yield Suggestion(f"Read the bytes as {dtype}, not {asked}.", [edit])


def _decoded(failed: Probe) -> Iterator[Suggestion]:
    shapes = filter(None, map(static_shape_asked, operations(failed, "Reshape")))
    sizes = [size for size in map(image_size_in, shapes) if size and size[2] in (1, 3, 4)]
    for _, call in _calls_of(failed, "DecodeRaw", "decode_raw"):
        decoded = f"tf.io.decode_image({call.argument(0, 'input_bytes')}, channels=3, expand_animations=False)"
        yield Suggestion("Decode the images: decode_raw gives the bytes of their files.", [call.replaced(decoded)])
        for height, width, channels in sizes:
            sized = decoded.replace("channels=3", f"channels={channels}")
            sized = f"tf.cast(tf.round(tf.image.resize({sized}, [{height}, {width}])), tf.uint8)"
            advice = f"Decode the images, and resize them to {height} × {width}, which is not their size."
            yield Suggestion(advice, [call.replaced(sized)])


def _one_size(batch: Probe, before: Probe) -> Iterator[Suggestion]:
    """None leaves a box or a keypoint in the wrong place."""
    if not geometry.in_pixels(before.parts):
        yield from _resized(batch, before)
    if not geometry.in_fractions(before.parts):
        yield Suggestion("Pad each batch to its longest element.", rewrites.renamed(batch.call, "padded_batch"))
    yield Suggestion("Batch raggedly.", rewrites.renamed(batch.call, "ragged_batch"))


def _resized(batch: Probe, before: Probe) -> Iterator[Suggestion]:
    if not (images := geometry.varying_images(before.parts)):
        return
    counts = images[0].counts
    size = list(min(shape for shape, count in counts.items() if count == max(counts.values()))[:2])

    def resize(part: ElementPart, value: str, method: str) -> str:
        if part not in images or part.dtype == "bool":
            return value
        rank = len(part.shapes[0])
        value = f"tf.ensure_shape({value}, {[None] * rank})" if part.static is None else value
        if rank == 2:
            return f"tf.image.resize({value}[..., None], {size}, method='nearest')[..., 0]"
        if method == "nearest" or (part is not images[0] and ("int" in part.dtype or part.is_mask)):
            return f"tf.image.resize({value}, {size}, method='nearest')"
        resized = f"tf.image.resize({value}, {size})"
        # Later stages may rely on the dtype, as convert_image_dtype does.
        resized = f"tf.round({resized})" if "int" in part.dtype else resized
        return resized if part.dtype == "float32" else f"tf.cast({resized}, tf.{part.dtype})"

    what = "images" if len(images) == 1 else "images, and what has their size,"
    advice = f"Resize the {what} to {size[0]} × {size[1]} before batching. The labels stay, and nothing is padded."
    for method in ("bilinear", "nearest"):
        step = rewrites.mapping(before, functools.partial(resize, method=method))
        yield Suggestion(advice, rewrites.inserted_before(batch.call, step))
