"""Steps on a picture's height and width."""

from collections.abc import Mapping
from typing import Any

from tfdebug.pipeline.code import literal
from tfdebug.pipeline.reader import Reader
from tfdebug.pipeline.steps.kind import FEATURE, Extent, Kind, Parameter, on_feature

Size = tuple[int, int]
SIZE = Parameter("size", "size", "64, 64")
CROPS = {"centre": "central_crop", "random": "random_crop", "crop or pad": "crop_or_pad", "five": "five_crop"}
FLIPS = ("random_flip_left_right", "random_flip_up_down", "flip_left_right", "flip_up_down")


def _sides(extent: Extent) -> Extent:
    """With a height, a width and channels, whatever it had."""
    return extent if len(extent) > 2 else (*(1, 1, *extent)[-2:], 1)


def _resize(_: Reader, feature: str, size: Size, method: str, fit: str) -> list[str]:
    call = f"tf.image.resize(x, {list(size)}" if fit == "stretch" else f"resize(x, {size}, fit={literal(fit)}"
    return on_feature("resized", feature, f"x = {call}{'' if method == 'bilinear' else f', method={literal(method)}'})")


def _sized(before: Extent, given: Mapping[str, Any]) -> Extent:
    *leading, _, _, channels = _sides(before)
    return (*leading, *[5] * (given.get("where") == "five"), *given["size"], channels)


def _crop(_: Reader, feature: str, size: Size, where: str) -> list[str]:
    return on_feature("cropped", feature, f"x = {CROPS[where]}(x, {size})")


def _flip(_: Reader, feature: str, way: str) -> list[str]:
    return on_feature("flipped", feature, f"x = tf.image.{way}(x)")


def _pieces(name: str, feature: str, call: str) -> list[str]:
    """Each piece becomes an element, with the other features of its record."""
    key = literal(feature)
    return [
        f"def {name}(features):",
        f"    x = features[{key}]",
        f"    pieces = tf.data.Dataset.from_tensor_slices({call})",
        f"    return pieces.map(lambda piece: {{**features, {key}: piece}})",
        "",
        f"dataset = dataset.flat_map({name})",
    ]


def _patches(_: Reader, feature: str, size: Size, stride: Size, padding: str) -> list[str]:
    return _pieces("patches", feature, f"extract_patches(x, {size}, {stride}, padding={literal(padding)})")


def _patched(before: Extent, given: Mapping[str, Any]) -> Extent:
    *leading, height, width, channels = _sides(before)
    count = -(-height // given["stride"][0]) * -(-width // given["stride"][1])
    return (*leading, count, *given["size"], channels)


METHOD = Parameter("method", "choice", "bilinear", ("bilinear", "nearest", "bicubic", "area"))
FIT = Parameter("fit", "choice", "stretch", ("stretch", "pad", "crop"))
PADDING = Parameter("padding", "choice", "VALID", ("VALID", "SAME"))
RESIZE = Kind("resize", [FEATURE, SIZE, METHOD, FIT], _resize, _sized)
CROP = Kind("crop", [FEATURE, SIZE, Parameter("where", "choice", "centre", tuple(CROPS))], _crop, _sized)
FLIP = Kind("flip", [FEATURE, Parameter("way", "choice", FLIPS[0], FLIPS)], _flip)
PATCHES = Kind("patches", [FEATURE, SIZE, Parameter("stride", "size", "64, 64"), PADDING], _patches, _patched, True)
TILES = Kind("tiles", [FEATURE], lambda _, feature: _pieces("tiles", feature, "square_tiles(x)"))
