"""A string that is not what the call takes it for: a step that reads, parses or decodes it is missing or refuses it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

import numpy as np

from tfdebug.codecs import WAV, registry
from tfdebug.codecs.audio.riff import read_layout
from tfdebug.findings import Cause
from tfdebug.runtime.tensorflow import tf
from tfdebug.text import listed
from tfdebug.tracing.capture.graphs import operations_up_to, place_of
from tfdebug.tracing.failures.features import features_in
from tfdebug.tracing.failures.raised import Raised, Verdict, certain, static_shape
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion

IMAGE_DECODER = re.compile(r"Decode(AndCrop)?(Image|Jpeg|Png|Gif|Bmp|WebP)")
DECODERS = ("decode_image", "decode_jpeg", "decode_png", "decode_gif", "decode_bmp")
PARSER = re.compile(r"Parse\w*Example")
TAKES_IMAGES = re.compile(r"image_ops|image_preprocessing|ops\.image")
TAKES_NUMBERS = re.compile(
    r"cast|reshape|pad|transpose|ensure_?shape|random_crop|squeeze|truediv|divide|multiply|binary_op_wrapper", re.I
)
INDEXES = re.compile("slice_helper|getitem|getattr")
KEEPS_THE_VALUE = ("Cast", "Identity", "RealDiv", "Mul", "Sub", "AddV2", "ExpandDims")
"""These ops take a string without a word while the graph is built, so the error comes at a later one."""
DECODED = "tf.io.decode_image({}, channels=3, expand_animations=False)"
READ = "tf.io.read_file({})"


class Held(Enum):
    """What a string holds: in words, and the step that comes next."""

    PATH = "the path of a file, which has not been read", "Read it first, with tf.io.read_file."
    RECORD = (
        "a serialized record, which has not been parsed",
        "Parse it first, with tf.io.parse_single_example. tfdebug code SOURCE writes that step.",
    )
    IMAGE = "an image file, which has not been decoded", "Decode it first, with tf.io.decode_image."
    CLIP = "a WAV file, which has not been decoded", "Decode it first, with tf.audio.decode_wav."
    BYTES = "a string, which has not been decoded", "Decode it first. tfdebug code SOURCE writes that step."


def first_string(value: Any) -> bytes | None:
    first = next(iter(np.asarray(value, object).flat), None)
    return first if isinstance(first, bytes) else None


def held_in(value: bytes) -> Held:
    if registry.read_header(value).codec.is_image_file:
        return Held.IMAGE
    if registry.read_header(value).codec is WAV:
        return Held.CLIP
    if features_in(value):
        return Held.RECORD
    return Held.PATH if b"\0" not in value and os.path.isfile(value) else Held.BYTES


def unready(value: bytes, lead: str, fixes: Iterable[Suggestion] = ()) -> Verdict:
    held = held_in(value)
    what, advice = held.value
    keys = f" Its keys are {listed(sorted(features_in(value)), 8)}." if held is Held.RECORD else ""
    return certain(Cause.GRAPH_MODE, f"{lead} {what}.{keys}", advice, fixes)


def missing_step(raised: Raised) -> Verdict | None:
    name, module, operands = raised.callee
    if not operands or re.search("unexpected keyword|positional argument", raised.text):
        return None
    tensor = operands[0]
    while tensor.dtype != tf.string and tf.is_symbolic_tensor(tensor) and tensor.op.type in KEEPS_THE_VALUE:
        tensor = tensor.op.inputs[0]
    if tensor.dtype != tf.string:
        return None
    value = first_string(raised.value_of(tensor)) or b""
    held = held_in(value)
    if held not in _too_early_for(name, module, raised.known[0]):
        return None
    return unready(value, "This line is given", _with_the_step(raised, held))


def string_as_image(raised: Raised) -> Verdict | None:
    """The call is given no string, but what was made of one: its shape, which is empty, or its cast to one number."""
    if not raised.in_building or not raised.source:
        return None
    shapes = [static_shape(tensor) for tensor in raised.callee.operands]
    places = [place_of(op) for op in operations_up_to(raised.source, "Cast") if op.inputs[0].dtype == tf.string]
    if places and places[0] and shapes[:1] == [()]:
        return unready(b"", f"The cast on line {places[0].line} is given")
    strings = [tensor for tensor in raised.tensors if tensor.dtype == tf.string] if (0,) in shapes else []
    values = filter(None, (first_string(raised.value_of(tensor)) for tensor in strings))
    image = next((value for value in values if held_in(value) is Held.IMAGE), None)
    return unready(image, "This line takes the height and width of") if image else None


def parsed_twice(raised: Raised) -> Verdict | None:
    is_dict = raised.source is not None and isinstance(raised.source.node.dataset.element_spec, Mapping)
    if not is_dict or raised.known[0] != "whole_element" or not re.match("parse_.*example", raised.callee.name):
        return None
    return certain(Cause.GRAPH_MODE, "The parser is given a dict: the record is parsed already.", "Parse once.")


def _too_early_for(name: str, module: str, kind: str) -> set[Held]:
    if IMAGE_DECODER.match(name) or name == "DecodeWav":
        return {Held.PATH, Held.RECORD}
    if PARSER.match(name):
        return {Held.PATH}
    if re.search("decode|parse", name, re.I):
        return set()
    if TAKES_IMAGES.search(module):
        return set(Held)
    if TAKES_NUMBERS.fullmatch(name):
        return set(Held) - {Held.BYTES}
    if kind == "unparsed":
        return {Held.RECORD, Held.PATH}
    return {Held.RECORD, Held.IMAGE, Held.CLIP} if INDEXES.search(name) and kind != "tensor_as_array" else set()


def _with_the_step(raised: Raised, held: Held) -> Iterator[Suggestion]:
    name, module, _ = raised.callee
    if held is Held.PATH and name.startswith("Decode"):
        calls = rewrites.calls_at(raised.tried.place, *DECODERS, "decode_wav")
        step = READ
    elif held in (Held.PATH, Held.IMAGE) and TAKES_IMAGES.search(module):
        calls = rewrites.calls_at(raised.tried.place, re.sub(r"(_images)?_v2$", "", name))
        step = DECODED.format(READ) if held is Held.PATH else DECODED
    else:
        return
    for source, call in (call for call in calls if call.node.args):
        # Three channels would be wrong for a mask.
        if not re.search("mask|label|seg", given := source.text(call.args[0]), re.I):
            yield Suggestion("Add the missing step.", [source.edit(call.args[0], step.format(given))], is_guess=True)


def other_format(raised: Raised) -> Verdict | None:
    """A sound image, given to the decoder of another format."""
    if raised.known[0] != "other_decoder" or not isinstance(raised.given, bytes):
        return None
    codec = registry.read_header(raised.given).codec
    if not codec.has_decoder or raised.callee.name == "DecodeImage":
        return None
    edits = []
    for call in rewrites.calls_at(raised.tried.place, *DECODERS):
        channels = f", channels={given}" if (given := call.argument(1, "channels")) else ""
        contents = call.argument(0, "contents")
        edits.append(call.replaced(f"tf.io.decode_image({contents}{channels}, expand_animations=False)"))
    message = f"The image is {codec.label}, whatever its name says, and this decoder is for another format."
    advice = "Use tf.io.decode_image with expand_animations=False, which goes by the file's first bytes."
    return certain(Cause.BAD_IMAGE, message, advice, [Suggestion(advice, edits, is_guess=True)])


def refused_clip(raised: Raised) -> Verdict | None:
    if raised.callee.name != "DecodeWav" or not isinstance(raised.given, bytes):
        return None
    if not (fault := read_layout(raised.given).fault):
        return None
    message = f"The clip is not the whole 16-bit PCM file that decode_wav needs: {fault.what}."
    counted = [each.message for each in raised.searched if each.confirmed and each.cause is Cause.BAD_AUDIO]
    advice = "Convert it with ffmpeg -i IN -c:a pcm_s16le OUT.wav, or leave it out."
    return certain(Cause.BAD_AUDIO, next(iter(counted), message), advice)
