"""What a feature's name suggests. Names mislead, so each answer is weighed against the values."""

import re
from collections.abc import Callable

LABELS = (
    r"labels?([/_]?(ids?|index|idx))?",
    r"class(es)?(_?(id|idx|index|label)s?)?",
    r"categor(y|ies)(_ids?)?|targets?|y|digit",
    r"class/text|(class|label)_?(name|text)s?",
)
"""In order of preference."""
CORNER = re.compile(r"([xy])_?(min|max)s?$", re.IGNORECASE)
ID = r"(^|[/_ -])(u?id|idx|index|timestamp)$"
FILE_OR_KEY = r"file_?name|file|path|file_?path|name|url|uri|key|sha\d*|md5|hash|uuid|guid|split"

# Each of these matches one whole word of a name.
BOX_WORD = re.compile(r"(b|bnd|bounding)?box(es|s)?|rois?|rects?")
CORNER_WORD = re.compile(r"(min|max)[xy]|[xy](min|max)s?")
POINT_WORD = re.compile(
    r"(key)?points?|landmarks?|joints?|kp(t?s)?|pts|polygons?|segmentations?|cent(er|re)s?|eye|nose|mouth"
)
PACKED_WORD = re.compile(r"coord(inate)?s?|positions?|pixels?|px|abs|2d|[xywhv]{2,4}")
MEASUREMENT_WORD = re.compile(
    r"(depth|disparity|height|heat|normal)_?maps?|depths?|disparity|disp|normals|flow|elevation|dem|thermal|temperature"
    r"|(mel|log)*(spectrogram|spec)s?|(log)?mel|mfccs?|stft|mri|ct|xray|flair|reflectance|radar|sar|ndvi"
)
AXIS_WORDS = {
    "x": re.compile(r"(min|max|c)?x(min|max|\d)?s?|left|right"),
    "y": re.compile(r"(min|max|c)?y(min|max|\d)?s?|top|bottom"),
    "w": re.compile(r"w|widths?"),
    "h": re.compile(r"h|heights?"),
}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _has(pattern: str, spelling: Callable[[str], str] = str.lower) -> Callable[[str], bool]:
    """The question whether a name, in that spelling, has the pattern in it."""
    return lambda name: bool(re.search(pattern, spelling(name)))


is_image = _has(r"(^|[/_])(image|img)s?([/_](encoded|raw|bytes|data))?$")
is_mask = _has(r"mask|segment|(^|[/_])(seg|labels?|annotations?|gt|trimap|y)($|[/_])")
"""Asked of a feature that holds pixels."""
is_packed_boxes = _has(r"(^|[/_])(b?box(es)?|bounding_box(es)?)$")
is_about_class = _has(r"label|class|categor")
is_annotation = _has(r"label|class|categor|object|box|synset|format|mask|segment")
"""It says something about the example, and is no input."""
is_target = _has(r"box|mask|segment|key_?point|landmark|polygon|joint|object|(^|[/_ -])(points?|targets?|labels?|y)$")
"""Something to be learned."""
is_prose = _has(r"question|caption|prompt|query|sentence|instruction")
is_about_tokens = _has(r"token|word|text|input|target|position|(^|[/_ -])(ids?|idx|ind(ex|ices))$")
is_band = _has(
    r"(^|[/_ -])((b|band_?)\d\d?a?|[rgb]|red|green|blue|nir|swir_?\d?|nd[a-z]i|evi|v[vh]|h[hv]|elevation)([/_ -]|$)"
)
is_about_channels = _has(r"channel|band|spectral|(^|[/_])n?c$")
is_volume = _has(r"(^|[^a-z])(vol(ume)?s?|voxels?|slices?|mri?|ct|scans?|flair|t[12](ce)?)([^a-z]|$)", snake_case)
is_video = _has(r"(^|[^a-z])(videos?|frames?|clips?|movie|(time)?steps)([^a-z]|$)", snake_case)
is_about_cover = _has(r"(^|[/_ -])(class(es)?|land_?(cover|use)|lulc|crop_?(land|type))(_?ids?)?$")
"""Earth Engine's users name a label so, whether it is one a record or one a pixel."""
is_id = _has(ID, snake_case)
is_file_or_key = _has(rf"(^|[/_ -])({FILE_OR_KEY})$", snake_case)
is_time = _has(r"(^|[/_ -])(timestamps?|date(time)?|ts|created|updated|modified|version)([/_ -]|$)|_at$", snake_case)
is_image_size = _has(r"^(image[/_]|img_)?(height|width|depth|channels|rows|cols|shape|size|format|colorspace)$")
"""Asked beside an image, whose header says the same."""
_is_about_record = _has(r"source|image|example|sample|record")


def words(name: str) -> list[str]:
    """
    >>> words("faceBox/x_min")
    ['face', 'box', 'xmin']
    """
    return re.findall(r"[a-z0-9]+", re.sub(r"([xy])_(min|max)", r"\1\2", snake_case(name))) or [""]


def measurement_in(name: str) -> str | None:
    """
    >>> [measurement_in(name) for name in ("depthMap", "image/encoded", "pet_image")]
    ['depth', None, None]
    """
    return next(filter(MEASUREMENT_WORD.fullmatch, words(name)), None)


def label_rank(name: str) -> int | None:
    """0 for the likeliest name of a label; None for a name that is no label's."""
    return next((rank for rank, label in enumerate(LABELS) if re.search(rf"(^|[/_ -])({label})$", name.lower())), None)


def is_label(name: str) -> bool:
    return label_rank(name) is not None


def is_box(name: str) -> bool:
    """The usual names of a dataset's own boxes: packed, or one corner."""
    return bool(CORNER.search(name)) or is_packed_boxes(name)


def mentions_box(name: str) -> bool:
    return any(BOX_WORD.fullmatch(word) or CORNER_WORD.fullmatch(word) for word in words(name))


def coordinate_axis(name: str, rank: int) -> str | None:
    """The one axis that the name gives; empty for packed numbers; None where it speaks of no coordinates.

    >>> [coordinate_axis(name, rank=1) for name in ("keypoint/x", "landmarks", "num_points")]
    ['x', '', None]
    """
    parts = words(name)
    if {"num", "n", "count"} & set(parts):
        return None
    last = parts[-1]
    is_placed = any(BOX_WORD.fullmatch(word) or POINT_WORD.fullmatch(word) for word in parts)
    axis = next((axis for axis, pattern in AXIS_WORDS.items() if pattern.fullmatch(last)), None)
    if axis and (CORNER_WORD.fullmatch(last) or (is_placed and rank < 2)):
        return axis
    is_packed = any(pattern.fullmatch(last) for pattern in (BOX_WORD, POINT_WORD, PACKED_WORD))
    return "" if is_placed and is_packed and rank else None


def is_id_of_something_else(name: str) -> bool:
    """Such as `user_id`, as against `id` or `image_id`."""
    return is_id(name) and not re.fullmatch(ID, snake_case(name)) and not _is_about_record(name)
