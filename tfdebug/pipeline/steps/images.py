"""Steps on an image's height, width and channels."""

from tfdebug.pipeline.expressions import stored
from tfdebug.pipeline.geometry import Geometry, on_grid_of
from tfdebug.pipeline.reading.reader import Reader
from tfdebug.pipeline.steps.kind import FEATURE, Extent, Parameter, StepKind, Values, on_feature
from tfdebug.runtime.code import indent, literal

Size = tuple[int, int]
SIZE = Parameter("size", "size", "64, 64")
CROPS = {"centre": "central_crop", "random": "random_crop", "crop or pad": "crop_or_pad", "five": "five_crop"}
SEED = "seed = tf.random.uniform([2], maxval=tf.int32.max, dtype=tf.int32)  # one draw for the image and its masks"
FLIPS = ("random_flip_left_right", "random_flip_up_down", "flip_left_right", "flip_up_down")


def _sides(extent: Extent) -> Extent:
    """With a height, a width and channels, whatever it had."""
    return extent if len(extent) > 2 else (*(1, 1, *extent)[-2:], 1)


def _dropping(along: Geometry) -> list[str]:
    """Left as they were, they would point at the wrong pixels."""
    if not along.stuck:
        return []
    return ["# This step cannot move these with the image, so they go.", *(f"del {stored(f)}" for f in along.stuck)]


def _resize(_: Reader, feature: str, size: Size, method: str, fit: str, along: Geometry) -> list[str]:
    call = f"tf.image.resize(x, {list(size)}" if fit == "stretch" else f"resize(x, {size}, fit={literal(fit)}"
    if method != "bilinear":
        call += f", method={literal(method)}"
    return on_feature("resized", feature, *_dropping(along), *along.resize_lines("x", size, fit), f"x = {call})")


def _sized(before: Extent, given: Values) -> Extent:
    *leading, _, _, channels = _sides(before)
    if given.get("where") == "five":
        leading.append(5)
    return (*leading, *given["size"], channels)


def _alike(call: str, along: Geometry) -> list[str]:
    """`call`, which is written for `{0}`, on each mask and then on the image."""
    lines = _dropping(along)
    for mask in along.masks:
        lines += [f"mask = {on_grid_of('x', mask)}", f"{stored(mask)} = {call.format('mask')}"]
    return [*lines, f"x = {call.format('x')}"]


def _crop(_: Reader, feature: str, size: Size, where: str, along: Geometry) -> list[str]:
    if where == "random" and along.masks:
        call = f"tf.image.stateless_random_crop({{0}}, [{size[0]}, {size[1]}, tf.shape({{0}})[2]], seed)"
        return on_feature("cropped", feature, SEED, *_alike(call, along))
    return on_feature("cropped", feature, *_alike(f"{CROPS[where]}({{0}}, {size})", along))


def _flip(_: Reader, feature: str, way: str, along: Geometry) -> list[str]:
    if way.startswith("random") and along.masks:
        return on_feature("flipped", feature, SEED, *_alike(f"tf.image.stateless_{way}({{0}}, seed)", along))
    return on_feature("flipped", feature, *_alike(f"tf.image.{way}({{0}})", along))


def _pieces(name: str, feature: str, call: str, along: Geometry) -> list[str]:
    """Each piece becomes an element, with its part of each mask and the other features of its record."""
    key = literal(feature)
    body = [f"x = features[{key}]", *_dropping(along)]
    if along.masks:
        masks = (f"{literal(mask.name)}: {call.format(on_grid_of('x', mask))}," for mask in along.masks)
        body += ["parts = {", *indent([f"{key}: {call.format('x')},", *masks]), "}"]
        body.append("return tf.data.Dataset.from_tensor_slices(parts).map(lambda piece: {**features, **piece})")
    else:
        body.append(f"pieces = tf.data.Dataset.from_tensor_slices({call.format('x')})")
        body.append(f"return pieces.map(lambda piece: {{**features, {key}: piece}})")
    return [f"def {name}(features):", *indent(body), "", f"dataset = dataset.flat_map({name})"]


def _patches(_: Reader, feature: str, size: Size, stride: Size, padding: str, along: Geometry) -> list[str]:
    return _pieces("patches", feature, f"extract_patches({{0}}, {size}, {stride}, padding={literal(padding)})", along)


def _tiles(_: Reader, feature: str, along: Geometry) -> list[str]:
    return _pieces("tiles", feature, "square_tiles({0})", along)


def _to_rgb(_: Reader, feature: str) -> list[str]:
    return on_feature("in_colour", feature, "x = to_rgb(x)")


def _resized_along(geometry: Geometry, given: Values) -> Geometry:
    return geometry.under_resize(given["fit"])


def _cut_along(geometry: Geometry, _: Values) -> Geometry:
    return geometry.under_cut()


def _patched(before: Extent, given: Values) -> Extent:
    *leading, height, width, channels = _sides(before)
    count = -(-height // given["stride"][0]) * -(-width // given["stride"][1])
    return (*leading, count, *given["size"], channels)


METHOD = Parameter("method", "choice", "bilinear", ("bilinear", "nearest", "bicubic", "area"))
FIT = Parameter("fit", "choice", "stretch", ("stretch", "pad", "crop"))
PADDING = Parameter("padding", "choice", "VALID", ("VALID", "SAME"))
STRIDE = Parameter("stride", "size", "64, 64")
WHERE = Parameter("where", "choice", "centre", tuple(CROPS))
IMAGE_KINDS = [
    StepKind("resize", [FEATURE, SIZE, METHOD, FIT], _resize, _sized, disturbs=_resized_along),
    StepKind("crop", [FEATURE, SIZE, WHERE], _crop, _sized, disturbs=_cut_along),
    StepKind("flip", [FEATURE, Parameter("way", "choice", FLIPS[0], FLIPS)], _flip, disturbs=_cut_along),
    StepKind("patches", [FEATURE, SIZE, STRIDE, PADDING], _patches, _patched, splits=True, disturbs=_cut_along),
    StepKind("tiles", [FEATURE], _tiles, disturbs=_cut_along),
    StepKind("to_rgb", [FEATURE], _to_rgb, lambda before, _: (*before[:-1], 3)),
]
