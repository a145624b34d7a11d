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
from tfdebug.schema import names
from tfdebug.schema.content.stacks import with_chosen_axes
from tfdebug.schema.feature import Feature
from tfdebug.schema.roles import CORNERS, ROLES, Box, Image, Keypoints, Label, Mask, Placed, Role
from tfdebug.text import Shape, parse_shape

ROLE_KEYS = ("role", "layout", "units", "content")
UNITS = {"pixels": True, "fractions": False}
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


def with_chosen_role(feature: Feature, settings: Mapping[str, str]) -> Feature:
    """`settings` has some of `ROLE_KEYS`. Raises `TfdebugError` where the feature cannot have that role."""
    try:
        role = _role(settings)
        _check_fit(feature, role)
    except ValueError as error:
        raise TfdebugError(f"{feature.name} cannot have {_words(settings)}: {error}.") from None
    if isinstance(role, Label):
        return replace(feature, chosen_role=role)
    return replace(feature, chosen_role=role, classes={}, classes_from="")


def role_settings(role: Role) -> dict[str, str]:
    """
    >>> role_settings(Box("xywh", in_pixels=True))
    {'role': 'box', 'layout': 'xywh', 'units': 'pixels'}
    """
    settings = {"role": role.name}
    if isinstance(role, Image) and role.content:
        settings["content"] = role.content
    if isinstance(role, Placed) and role.layout:
        settings["layout"] = role.layout
    if isinstance(role, Placed) and role.in_pixels is not None:
        settings["units"] = "pixels" if role.in_pixels else "fractions"
    return settings


def declaration_text(feature: Feature, only_chosen: bool = False) -> str:
    """The inverse of `declared`: the reading, and the role if the user chose one."""
    parts = [reading_text(feature.reading)] if feature.confidence == "chosen" or not only_chosen else []
    if feature.chosen_axes:
        parts.append(f"axes={','.join(feature.chosen_axes)}")
    if feature.chosen_role:
        parts.append(_words(role_settings(feature.chosen_role)))
    return " ".join(parts)


def _words(settings: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _role(settings: Mapping[str, str]) -> Role:
    if "content" in settings:
        role = Image(settings["content"])
        if role.content not in Image.contents or {"role": Image.name, **settings} != role_settings(role):
            raise ValueError(f"the content is {' or '.join(Image.contents)}, and only an image has one")
        return role
    role_type = ROLES.get(settings.get("role", ""))
    if role_type is None:
        raise ValueError(f"give role= one of {', '.join(ROLES)}")
    if not issubclass(role_type, Placed):
        if len(settings) > 1:
            raise ValueError("only boxes and keypoints have a layout and units")
        return role_type()
    if "layout" in settings and settings["layout"] not in role_type.layouts:
        raise ValueError(f"the layout is one of {', '.join(role_type.layouts)}")
    if "units" in settings and settings["units"] not in UNITS:
        raise ValueError(f"the units are {' or '.join(UNITS)}")
    return role_type(settings.get("layout", ""), UNITS.get(settings.get("units", "")))


def _check_fit(feature: Feature, role: Role) -> None:
    read = f"it is read as {feature.reading}"
    match role:
        case Mask() if len(feature.reading.shape) == 4:  # of a volume or a video
            pass
        case Image() | Mask() if not feature.can_hold_pixels:
            raise ValueError(f"{read}, which has no height and width. Give its shape too, as in: uint8 64x48 role=mask")
        case Label() if not feature.can_hold_classes:
            raise ValueError(f"{read}, and a label is integers, a one-hot list or one of a few short texts")
        case Box() if feature.kind not in (Stored.INT, Stored.FLOAT) or feature.key.sequence:
            raise ValueError(f"{read}, and boxes are a float_list or an int64_list outside a feature list")
        case Box(layout=layout) if layout not in CORNERS and (layout or not names.CORNER.search(feature.name)):
            if not _comes_in_groups(feature, 4):
                raise ValueError("it does not hold four numbers a box. For one corner, add layout=xmin or the like")
        case Keypoints() if feature.reading.dtype == "string" or feature.is_encoded_image:
            raise ValueError(f"{read}, which gives no coordinates")
        case Keypoints(layout="") if not feature.static_shape and not feature.named_axis:
            raise ValueError("it holds one number. Add layout=x or layout=y")
        case Keypoints(layout=layout) if layout and not feature.is_bytes and not _comes_in_groups(feature, len(layout)):
            raise ValueError(f"it does not hold {len(layout)} numbers a point")


def _comes_in_groups(feature: Feature, size: int) -> bool:
    """Where the counts vary, the records that do not are for the checks to report."""
    fewest, most = feature.summary.count or (size, size)
    return most >= size and (fewest < most or most % size == 0)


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
