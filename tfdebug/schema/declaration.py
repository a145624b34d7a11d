"""What a user says of a feature, as it is typed after `--read-as` and kept in a link: a reading, a role, or both."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tfdebug.codecs import BASE64, NUMBERS, RAW, registry
from tfdebug.codecs.codec import Codec
from tfdebug.codecs.dtypes import parse_dtype
from tfdebug.codecs.reading import Reading
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Stored
from tfdebug.schema.content.stacks import with_chosen_axes
from tfdebug.schema.feature import Feature
from tfdebug.schema.role_words import ROLE_KEYS, role_settings, settings_text, with_chosen_role
from tfdebug.text import Shape, parse_shape

FLAGS = ("big_endian", "channels_first", "fortran_order", "web_safe", "zlib")
DTYPE = re.compile(r"(?!none|null|scalar|x\d)[a-z][a-z0-9.]+")
"""Any word that is no part of a shape, so that a misspelt dtype is reported as one."""


def declared(feature: Feature, text: str, features: Mapping[str, Feature]) -> Feature:
    """The feature with the reading and the `chosen_role` that the text gives."""
    words = _split(text)
    about_role = [word for word in words if word.lower().partition("=")[0] in ROLE_KEYS]
    about_axes = [word for word in words if word.lower().startswith("axes=")]
    rest = [word for word in words if word not in about_role + about_axes]
    if rest or not words:
        reading = parse_reading(text if rest == words else shlex.join(rest), feature, features)
        feature = with_chosen_reading(feature, reading)
    for word in about_axes:
        feature = with_chosen_axes(feature, word.lower().removeprefix("axes=").split(","))
    if about_role:
        settings = {key: value for key, _, value in (word.lower().partition("=") for word in about_role)}
        return with_chosen_role(feature, settings)
    if feature.chosen_role:  # it must suit the new reading too
        return with_chosen_role(feature, role_settings(feature.chosen_role))
    return feature


def with_chosen_reading(feature: Feature, reading: Reading) -> Feature:
    feature = replace(feature, reading=reading, confidence="chosen", evidence="You chose this reading.")
    return replace(feature, stack_axes=(), chosen_axes=())


def declaration_text(feature: Feature, only_chosen: bool = False) -> str:
    """The inverse of `declared`: the reading, and the role if the user chose one."""
    parts = [reading_text(feature.reading)] if feature.confidence == "chosen" or not only_chosen else []
    if feature.chosen_axes:
        parts.append(f"axes={','.join(feature.chosen_axes)}")
    if feature.chosen_role:
        parts.append(settings_text(role_settings(feature.chosen_role)))
    return " ".join(parts)


def reading_text(reading: Reading) -> str:
    """The inverse of `parse_reading`.

    >>> reading_text(Reading("raw", "float64", (299, 299, 1), big_endian=True))
    'raw float64 299,299,1 big_endian'
    """
    words = [reading.encoding, reading.inner] if reading.is_base64 else [reading.encoding]
    words += [reading.dtype, ",".join(map(str, reading.shape)) or "scalar"]
    words += [flag for flag in FLAGS if getattr(reading, flag)]
    words += [shlex.quote(f"from={part}") for part in reading.shape_from]
    return " ".join(words)


def parse_reading(text: str, feature: Feature, features: Mapping[str, Feature]) -> Reading:
    """Words in any order: an encoding, a dtype, a shape, flags, and `from=FEATURE` for each size that records hold."""
    typed = _split(text)
    parts = [word.removeprefix("from=") for word in typed if word.startswith("from=")]
    shape_from = tuple(int(part) if part.isdecimal() and part not in features else part for part in parts)
    words = [_normal(word) for word in typed if not word.startswith("from=")]
    encodings = [word for word in words if word in registry.encodings()]
    contents = [registry.named(word) for word in encodings if word != BASE64.name]
    default = RAW if feature.is_bytes or encodings else NUMBERS
    codec = contents[-1] if contents else default
    dtype, shape = _dtype_and_shape([word for word in words if word not in (*encodings, *FLAGS)], codec, feature)
    flags: dict[str, Any] = {flag: flag in words for flag in FLAGS}
    reading = Reading(codec.name, dtype, shape, shape_from, **flags)
    if BASE64.name in encodings:
        reading = reading.in_base64(reading.web_safe)
    if problem := next(_problems(reading, feature, features), None):
        raise TfdebugError(f"{feature.name} cannot be read as {text!r}: {problem}.")
    return reading


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise TfdebugError(f"{text!r} is not a reading: {error}.") from error


def _normal(word: str) -> str:
    """A size such as -1 keeps its sign."""
    return word.lower().replace("-", "_") if word[:1].isalpha() else word


def _dtype_and_shape(words: list[str], codec: Codec, feature: Feature) -> tuple[str, Shape]:
    """As the words give them, or else the defaults for this codec."""
    dtypes = [word for word in words if DTYPE.fullmatch(word)]
    sizes = " ".join(word for word in words if word not in dtypes)
    is_string = codec.is_text or codec.is_opaque or dtypes == ["string"]
    shape: Shape
    if codec.is_array_file and codec is feature.reading.codec:  # the headers know best
        dtype, shape = feature.reading.dtype, feature.reading.shape
    elif codec.is_audio:
        dtype, shape = ("float32", (None, None)) if codec.is_array_file else ("string", ())
    elif is_string:
        dtype, shape = "string", ()
    else:
        dtype = "uint8" if feature.is_bytes else feature.reading.dtype
        shape = (None, None, None) if codec.is_image_file else (None,)
    if dtypes:
        dtype = "string" if is_string else parse_dtype(dtypes[0])
    if sizes:
        shape = () if sizes == "scalar" else parse_shape(sizes)
    return dtype, shape


def _problems(reading: Reading, feature: Feature, features: Mapping[str, Feature]) -> Iterator[str]:
    """Only the first is meant to be taken: each test counts on those before it."""
    codec, shape = reading.codec, reading.shape
    named = [part for part in reading.shape_from if isinstance(part, str)]
    for name in named:
        if name not in features or features[name].kind != Stored.INT:
            yield f"{name} is not an integer feature"
    if feature.is_bytes == codec.is_list or (codec.is_list and reading.wrappers):
        yield f"it is stored as {'bytes' if feature.is_bytes else 'numbers'}"
    if not feature.is_bytes and reading.dtype != feature.reading.dtype:
        yield f"its numbers are {feature.reading.dtype}"
    if codec.is_raw and reading.dtype == "string":
        yield "raw bytes need a numeric dtype"
    if codec.is_reshaped and not reading.shape_from and shape.count(None) > 1:
        yield "only one size may be unknown"
    if codec.is_audio and (reading.dtype, len(shape)) not in (("float32", 2), ("string", 0)):
        yield "a clip decodes to float32 [samples, channels]"
    if 0 in shape:
        yield "a size cannot be 0"
    rank = len(reading.shape_from) + sum(int((features[name].summary.count or (1, 1))[1]) - 1 for name in named)
    if reading.shape_from and rank != len(shape):
        yield f"the from= features give {rank} sizes, and so must the shape"
    if (reading.channels_first and len(shape) not in (3, 4)) or (codec.is_image_file and len(shape) != 3):
        yield "an image has a height, a width and channels"
    if codec.is_image_file:
        if reading.dtype not in ("uint8", "uint16") and not (reading.is_float_png and shape[2] == 1):
            yield "an image decodes to uint8 or uint16, or a PNG to one channel of float32"
        if shape[2] not in (None, 1, 2, 3, 4):
            yield "an image decodes to 1 to 4 channels"
