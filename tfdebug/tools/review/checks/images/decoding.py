"""Images that do not decode, or whose headers hold a surprise."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from tfdebug import limits
from tfdebug.codecs import installed, registry
from tfdebug.dataset import Dataset
from tfdebug.findings import Finding
from tfdebug.labels.joining.format import paths_of
from tfdebug.results import Array
from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.text import share
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, Threshold, each_feature

UPGRADE = Advice("Upgrade TensorFlow, or save them again as JPEG or PNG. Then scan again before leaving any out.")


def _should_hold_images(feature: Feature) -> bool:
    is_all_empty = bool(feature.summary.empty_values) and not feature.summary.length
    return feature.has_pixels or (is_all_empty and names.is_image(feature.name))


@Check(
    "undecodable_image",
    "The decoder raises InvalidArgumentError, which ends the epoch.",
    Advice("Save them again as JPEG or PNG, or leave them out", "drop"),
    needs_pixels=True,
)
@each_feature(_should_hold_images)
def undecodable_image(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    dataset = evidence.dataset
    measures = dataset.pixels.get(feature.name)
    causes = _causes_in_headers(dataset, feature) if feature.is_encoded_image or not feature.role else {}
    if measures:  # TensorFlow has the last word, except on what was too large to try
        causes = {index: cause for index, cause in causes.items() if not measures.values["decoded"][index]}
        causes |= measures.errors
    too_new = _too_new(dataset, feature, causes)
    causes |= too_new
    if not causes:
        return
    rows = dataset.image_rows(feature.name)
    failed = np.array(sorted(causes))
    message = f"{share(len(failed), len(rows), 'image', 'fail')} to decode. The first: {causes[failed[0]]}"
    if too_new:
        evidence = evidence.saying(UPGRADE)
    yield evidence.in_values("error", failed, message, feature, lambda at: frame_of(feature, rows, at) + causes[at])


def frame_of(feature: Feature, rows: Array, image: int) -> str:
    """The start of a detail, where a record holds several images. `rows` has the record of each."""
    return f"value {image - np.searchsorted(rows, rows[image])}: " if feature.is_bytes and feature.parsed else ""


def _too_new(dataset: Dataset, feature: Feature, causes: dict[int, str]) -> dict[int, str]:
    """The failures that a later TensorFlow would not have. This one calls their format unknown, which misleads."""
    if not causes or not feature.is_encoded_image:
        return {}
    formats = dataset.column(feature.name)["format"]
    too_new = {index: cause for index, cause in causes.items() if installed.OPAQUE_ANIMATION in cause}
    for codec in registry.image_formats():
        if codec.arrived and not codec.has_decoder:
            failed = causes.keys() & np.flatnonzero(formats == codec.number).tolist()
            too_new |= dict.fromkeys(failed, codec.why_no_decoder)
    return too_new


def _causes_in_headers(dataset: Dataset, feature: Feature) -> dict[int, str]:
    column = dataset.column(feature.name)
    formats = column["format"]
    pixels = column["dim0"].astype(np.int64) * column["dim1"]
    is_decodable = registry.which(formats, lambda codec: codec.is_decodable)
    faults = [
        (~_are_image_files(formats), "It is not an image in a known format."),
        (is_decodable & (column["rank"] == 0), "Its header is unreadable."),
        *((formats == kind.number, kind.why_no_decoder) for kind in registry.image_formats() if not kind.has_decoder),
        (column["length"] == 0, "It is empty: 0 bytes."),
        (pixels > limits.IMAGE_PIXELS, f"Its header claims over {limits.IMAGE_PIXELS:,} pixels, so it was not tried."),
    ]
    return {index: cause for is_faulty, cause in faults for index in np.flatnonzero(is_faulty).tolist()}


def _are_image_files(formats: Array) -> Array:
    return registry.which(formats, lambda codec: codec.is_image_file)


@Check(
    "wrong_extension",
    "Code that picks a decoder by name gets another format, and GIF and WebP decode to four axes.",
    Advice("Correct the names, or decode by content"),
)
@each_feature(lambda feature: feature.is_encoded_image)
def wrong_extension(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    dataset = evidence.dataset
    if (claimed := _claimed_formats(dataset, feature)) is None:
        return
    column = dataset.column(feature.name)
    real = column["format"]
    claimed = claimed[column.value_rows]

    def detail(index: int) -> str:
        return f"{registry.numbered(real[index]).label} named as {registry.numbered(claimed[index]).label}"

    if len(wrong := np.flatnonzero((claimed > 0) & (real != claimed) & _are_image_files(real))):
        said = "the file name" if dataset.source.format.holds_image_files else "the record"
        message = f"{share(len(wrong), len(real), 'image')} not in the format that {said} gives."
        message += f" The first is {detail(wrong[0])}."
        advice = Advice(f"{evidence.check.advice.words}: {installed.rgb_code(feature.summary.formats)}")
        yield evidence.saying(advice).in_values("warning", wrong, message, feature, detail)


def _claimed_formats(dataset: Dataset, feature: Feature) -> Array | None:
    """For each record, the number of the codec that its file's extension or its format feature names; else 0."""
    numbers = {word: codec.number for codec in registry.image_formats() for word in codec.extensions}

    def formats(words: list[str]) -> Array:
        return np.array([numbers.get(word.lower().removeprefix("image/").lstrip("."), 0) for word in words], int)

    if dataset.source.format.holds_image_files:
        paths = paths_of(dataset.source, feature.name)
        return np.asarray(formats([path.rpartition(".")[2] for path in paths])[dataset.table.file])
    stem = re.sub(r"[/_]?(encoded|raw|bytes|data)$", "", feature.name)
    for name in (f"{stem}/format", f"{stem}_format", *(["format"] if feature == dataset.main_feature else [])):
        if name in dataset.features and (column := dataset.column(name)).summary.vocabulary:
            words, codes = column.text_codes()
            return column.per_record(formats(words)[codes], column.value_rows, 0)
    return None


@Check(
    "exif_rotation",
    "Viewers and labelling tools turn these upright. TensorFlow does not, so it trains on them sideways or mirrored.",
    Advice("Apply the rotation once and save them again, with PIL.ImageOps.exif_transpose."),
)
@each_feature(lambda feature: feature.is_encoded_image)
def exif_rotation(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    tags = evidence.dataset.column(feature.name)["orientation"]
    if len(turned := np.flatnonzero(tags > 1)):
        message = f"{share(len(turned), len(tags), 'image', 'have')} an EXIF orientation, which TensorFlow ignores."
        yield evidence.in_values("warning", turned, message, feature, lambda index: f"orientation {tags[index]}")


def _varies_in_size(feature: Feature) -> bool:
    return feature.is_image and None in feature.reading.shape[:2]


@Check(
    "odd_size",
    "Tiny images are often thumbnails or placeholders, and huge ones stall the input pipeline.",
    Advice("Look at them, and leave out those that do not belong", "drop"),
    threshold=Threshold("odd_size", 4, 1, 100, "times the usual side, or one over it"),
)
@each_feature(_varies_in_size)
def odd_size(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    def measure(log_sides: Array) -> tuple[Array, str]:
        sizes = log_sides.mean(axis=1)
        usual = np.median(sizes)
        return sizes - usual, f"times larger or smaller than the usual side of {np.exp(usual):,.0f} pixels"

    return _outliers(evidence, feature, measure)


@Check(
    "odd_aspect_ratio",
    "Resizing to a square squashes them beyond recognition, and a centre crop loses most of them.",
    Advice("Use tf.image.resize_with_pad, or leave them out", "drop"),
    threshold=Threshold("odd_aspect_ratio", 3, 1, 100, "long side over short side"),
)
@each_feature(_varies_in_size)
def odd_aspect_ratio(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    def measure(log_sides: Array) -> tuple[Array, str]:
        return np.abs(log_sides[:, 0] - log_sides[:, 1]), "times as long one way as the other"

    return _outliers(evidence, feature, measure)


def _outliers(evidence: Evidence, feature: Feature, measure: Callable[[Array], tuple[Array, str]]) -> Iterator[Finding]:
    """Odd means past the threshold and apart from the rest, so that a dataset of strips or of all sizes is quiet.

    `measure` gives the logarithm of each image's ratio, and what the ratio is in words.
    """
    sides = evidence.dataset.image_shapes(feature.name)[:, :2]
    if not len(known := np.flatnonzero((sides > 0).all(axis=1))):
        return
    log_ratios, fault = measure(np.log(sides[known]))
    low, high = np.percentile(log_ratios, [25, 75])
    fence = 1.5 * (high - low)  # Tukey's
    is_apart = (log_ratios < low - fence) | (log_ratios > high + fence)
    oddness = np.abs(log_ratios)
    odd = np.flatnonzero(is_apart & (oddness > np.log(evidence.threshold) + 1e-9))
    if len(odd := known[odd[np.argsort(-oddness[odd], kind="stable")]]):
        message = f"{share(len(odd), len(known), 'image')} over {evidence.threshold:g} {fault}."
        yield evidence.in_values("warning", odd, message, feature, lambda index: "{} × {}".format(*sides[index]))
