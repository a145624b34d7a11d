"""Values whose size or shape is not what the reading, the record or the other records say."""

from collections.abc import Iterator

import numpy as np

from tfdebug.codecs.installed import rgb_code
from tfdebug.dataset import Dataset
from tfdebug.findings import Finding, Severity
from tfdebug.formats.cells import Stored
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.shapes import distinct
from tfdebug.text import counted, shape_text, share
from tfdebug.tools.review.checks.audio import mixed_clip_channels
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, Page, each_feature, is_essential
from tfdebug.tools.review.checks.declared_size import misdeclared

CHANNEL_WORDS = {1: "grey", 2: "grey with alpha", 3: "colour", 4: "colour with alpha"}
USUAL = 0.9
"""A size that this share of the records has is the intended one."""
SLIPS = 0.05
"""Where more records than this hold several values, and the rest hold one, it is a list on purpose."""


@Check(
    "size_mismatch",
    "tf.reshape or FixedLenFeature raises at the first such record, which may be hours into training.",
    Advice("See what those records hold with tfdebug reshape, or leave them out", "drop"),
    page=Page("Reshape", "See what the bytes hold"),
)
def size_mismatch(evidence: Evidence) -> Iterator[Finding]:
    for feature in evidence.dataset.features.values():
        if not feature.is_encoded_image:
            yield from _wrong_sizes(evidence, feature)
        elif feature == evidence.dataset.main_feature:
            yield from misdeclared(evidence, feature)
        yield from _several_values(evidence, feature)


def _wrong_sizes(evidence: Evidence, feature: Feature) -> list[Finding]:
    return list(_misfits(evidence, feature)) or list(_odd_lengths(evidence, feature))


def usual_count(dataset: Dataset, feature: Feature) -> int | None:
    """How many values a record is meant to hold. None for a list of any length."""
    low, high = feature.summary.count or (0, 0)
    if feature.describes_objects or feature.key.sequence or (feature.declared and feature.declared.has_any_count):
        return None
    if low == high:
        return int(low)
    counts = dataset.column(feature.name)["count"]
    tally = np.bincount(counts[counts > 0])
    usual = int(tally.argmax())
    filled = feature.summary.filled
    is_one_a_box = dataset.boxes is not None and not feature.is_image
    if usual == 1 and (is_one_a_box or filled - tally[1] > max(SLIPS * filled, 1)):
        return None
    return usual if tally[usual] >= USUAL * filled else None


def _several_values(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    """A few records with several values, where the others hold one."""
    dataset = evidence.dataset
    low, high = feature.summary.count or (0, 0)
    if low == 1 < high and usual_count(dataset, feature) == 1:
        counts = dataset.column(feature.name)["count"]
        rows = np.flatnonzero(counts > 1)
        message = f"{evidence.records_that('hold', rows)} several values, and the others one."
        is_slip = is_essential(feature) and len(rows) <= max(0.01 * dataset.records, 1)
        severity: Severity = "error" if is_slip else "warning"
        yield evidence.in_records(severity, rows, message, feature.name, lambda at: counted(counts[rows[at]], "value"))


def _misfits(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    """Values that do not fill the shape that they are read as."""
    dataset = evidence.dataset
    reading = feature.reading
    is_reshaped = reading.codec.is_raw if feature.is_bytes else reading.shape != feature.parsed
    if not (is_reshaped or reading.codec.is_array_file) or not reading.shape or dataset.source.format.states_shapes:
        return
    sizes, unit = _stored_sizes(dataset, feature)
    is_wrong = dataset.value_shapes(feature.name)[:, 0] < 0
    if reading.codec.is_audio:  # a clip with no shape at all has its own finding
        is_wrong &= dataset.column(feature.name)["rank"] > 0
    if not feature.is_bytes:  # an absent or mistyped list has its own finding
        is_wrong &= (sizes > 0) & (dataset.column(feature.name)["kind"] == feature.kind)
    if len(wrong := np.flatnonzero(is_wrong)):
        shape = " × ".join(map(str, reading.shape_from)) or shape_text(reading.shape)
        lead = evidence.records_that("do", dataset.image_rows(feature.name)[wrong])
        message = f"{lead} not hold {reading.dtype} {shape}. The first has {counted(sizes[wrong[0]], unit)}."
        yield evidence.in_values("error", wrong, message, feature, lambda index: counted(sizes[index], unit))


def _odd_lengths(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    """A few values of another length, where nearly all have one length and nothing declares a shape."""
    extremes = feature.summary.length if feature.is_bytes else feature.summary.count
    reading = feature.reading
    is_headerless = (reading.codec.is_reshaped or reading.codec.is_opaque) and not reading.is_base64
    is_flat = is_headerless and reading.shape in ((), (None,))
    if not extremes or extremes[0] == extremes[1] or not is_flat or feature.key.sequence or feature.is_box:
        return
    if feature.declared and (feature.declared.has_any_count or feature.declared.dtype not in ("", "string")):
        return  # its size may vary, or has been held against the declared shape
    sizes, unit = _stored_sizes(evidence.dataset, feature)
    usual = int(np.median(filled := sizes[sizes > 0]))
    odd = np.flatnonzero((sizes != usual) & (sizes > 0))
    if usual < (256 if feature.is_bytes else 2) or (filled == usual).mean() < USUAL or feature.is_per_object:
        return
    message = f"{share(len(odd), len(sizes), 'record', 'differ')} from the usual {counted(usual, unit)}."
    # Token lists are often cut to one length while a few are shorter, and opaque bytes need not be a tensor at all.
    may_vary = reading.codec.is_opaque or (feature.kind == Stored.INT and usual == extremes[1])
    severity: Severity = "warning" if may_vary else "error"
    yield evidence.in_values(severity, odd, message, feature, lambda index: counted(sizes[index], unit))


def _stored_sizes(dataset: Dataset, feature: Feature) -> tuple[Array, str]:
    column = dataset.column(feature.name)
    if feature.is_bytes:
        return column["length"], "compressed byte" if feature.reading.zlib else "byte"
    return column["count"], "value"


@Check(
    "mixed_shapes",
    "Dataset.batch raises 'Cannot batch tensors with different shapes' unless they are made equal first.",
    Advice("Resize or crop before batching, or use padded_batch or ragged_batch. tfdebug batch compares them."),
    page=Page("Batches", "Compare ways to batch them"),
)
@each_feature(lambda feature: None in feature.reading.shape)
def mixed_shapes(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    # Lists vary all the time, so only the data itself is reported, and not for a fault that is named already.
    is_main_tensor = feature == evidence.dataset.main_feature and not is_essential(feature)
    if not feature.has_pixels and (not is_main_tensor or _wrong_sizes(evidence, feature)):
        return
    shapes = evidence.dataset.value_shapes(feature.name)
    known = np.flatnonzero((shapes > 0).all(axis=1))
    has_channels = feature.reading.codec.is_audio or (feature.has_pixels and shapes.shape[1] == 3)
    found = distinct(shapes[known, :-1] if has_channels else shapes[known])
    if len(found.counts) > 1:
        usual = found.counts.argmax()
        odd = known[found.which != usual]
        differ = share(len(odd), len(known), feature.role_name if feature.has_pixels else "value", "differ")
        commonest = shape_text(found.shapes[usual].tolist())
        message = f"{differ} from the commonest shape, {commonest}. There are {len(found.counts):,} shapes."
        severity: Severity = "warning" if len(odd) <= 0.25 * len(known) else "info"
        yield evidence.in_values(severity, odd, message, feature, lambda index: shape_text(shapes[index].tolist()))


@Check(
    "mixed_channels",
    "Decoded as stored, they cannot be batched with the others, and a model built for one count rejects them.",
    Advice("Decode them all to one count"),
    page=Page("Batches", "See the batch that fails"),
)
@each_feature(lambda feature: None in feature.reading.shape)
def mixed_channels(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    if feature.reading.codec.is_audio:
        yield from mixed_clip_channels(evidence, feature)
    elif feature.has_pixels:
        yield from _mixed_image_channels(evidence, feature)


def _mixed_image_channels(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    shapes = evidence.dataset.value_shapes(feature.name)
    if shapes.shape[1] != 3:
        return
    known = np.flatnonzero((shapes > 0).all(axis=1))
    values, counts = np.unique(shapes[known, 2], return_counts=True)
    if len(values) > 1:
        usual = 3 if 3 in values[counts == counts.max()] else values[counts.argmax()]
        odd = known[shapes[known, 2] != usual]
        others = {value: count for value, count in zip(values, counts, strict=True) if value != usual}
        kinds = " or ".join(map(_channel_words, others))
        tally = ", ".join(f"{count:,} with {counted(value, 'channel')}" for value, count in others.items())
        lead = share(len(odd), len(known), feature.role_name)
        message = f"{lead} {kinds}, and the rest {_channel_words(usual)}. That is {tally}, where most have {usual}."
        evidence = evidence.saying(Advice(f"{evidence.check.advice.words}: {rgb_code(feature.summary.formats)}"))
        yield evidence.in_values("warning", odd, message, feature, lambda index: counted(shapes[index, 2], "channel"))


def _channel_words(count: int) -> str:
    return CHANNEL_WORDS.get(count, f"of {count:,} channels")
