"""Audio clips: their headers, and after a full scan their samples."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from tfdebug.codecs import WAV
from tfdebug.dataset import Dataset
from tfdebug.findings import Finding
from tfdebug.passes.content import clip_features, clip_measures
from tfdebug.results import Array
from tfdebug.schema.clips import refusals, sample_rates
from tfdebug.schema.feature import Feature
from tfdebug.text import counted, share
from tfdebug.tools.review.checks.check import Advice, Check, Evidence, Threshold, each_feature

CONVERT = "Convert them with ffmpeg -i IN -c:a pcm_s16le OUT.wav, and write the records again."
LISTEN = Advice("Listen to a few. To leave them out", "drop")
AS_MEANT = Advice("Nothing, if they are meant to be so.")


def is_wav(feature: Feature) -> bool:
    return feature.reading.codec is WAV


@Check(
    "undecodable_audio",
    "tf.audio.decode_wav reads only whole WAV files of 16-bit PCM, and raises InvalidArgumentError on any other.",
    Advice(f"{CONVERT} To go on without them", "drop"),
)
@each_feature(is_wav)
def undecodable_audio(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    refused = refusals(evidence.dataset.column(feature.name))
    clips = feature.summary.values["bytes"]
    if len(refused.indices):
        message = f"{share(len(refused.indices), clips, 'clip')} refused by decode_wav. The causes: {refused.tally}."
        if 2 * len(refused.indices) > clips:
            evidence = evidence.saying(Advice(f"{CONVERT} Or decode them with another library."))
        yield evidence.in_values("error", refused.indices, message, feature, refused.what)


@Check(
    "mixed_sample_rates",
    "decode_wav does not resample, and nothing raises: to the model, the odd clips are at another speed and pitch.",
    Advice("Resample them, and write the records again"),
)
@each_feature(is_wav)
def mixed_sample_rates(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    column = evidence.dataset.column(feature.name)
    if len(counts := sample_rates(column)) > 1:
        usual, *others = counts
        rates = column["sample_rate"]
        odd = np.flatnonzero((rates > 0) & (rates != usual))
        tally = ", ".join(f"{counts[rate]:,} at {rate:,} Hz" for rate in others[:5])
        message = f"{share(len(odd), sum(counts.values()), 'clip')} not at the usual {usual:,} Hz. That is {tally}."
        advice = Advice(f"{evidence.check.advice.words}: ffmpeg -i IN -ar {usual} OUT.wav")
        yield evidence.saying(advice).in_values("warning", odd, message, feature, lambda at: f"{rates[at]:,} Hz")


def mixed_clip_channels(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    """The part of `mixed_channels` that is about audio."""
    channels = evidence.dataset.value_shapes(feature.name)[:, 1]
    counts = np.bincount(channels[channels > 0])
    if np.count_nonzero(counts) > 1:
        usual = int(counts.argmax())
        odd = np.flatnonzero((channels > 0) & (channels != usual))
        message = f"{share(len(odd), int(counts.sum()), 'clip', 'do')} not have the usual {counted(usual, 'channel')}."
        words = f"tf.audio.decode_wav(data, desired_channels={usual}) drops further channels, or repeats the last"
        evidence = evidence.saying(Advice(f"{evidence.check.advice.words}: {words}."))
        yield evidence.in_values("warning", odd, message, feature, lambda at: counted(channels[at], "channel"))


@Check(
    "silent_audio",
    "They teach the model that their label sounds like nothing, and dividing one by its peak can give NaN.",
    LISTEN,
    needs_pixels=True,
    threshold=Threshold("silent_audio", 0.001, 0, 0.1, "the peak, of a full scale of 1", flags_below=True),
)
@each_feature(is_wav)
def silent_audio(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    if measures := clip_measures(evidence.dataset).get(feature.name):
        swing = measures.values["swing"]
        found = np.flatnonzero(measures.values["decoded"] & (swing < evidence.threshold))

        def detail(index: int) -> str:
            return f"peaks at {20 * math.log10(swing[index]):.0f} dBFS" if swing[index] else "no sound at all"

        worst = found[np.argsort(swing[found], kind="stable")]
        yield from _of_samples(evidence, feature, worst, "silent", detail)


@Check(
    "clipped_audio",
    "The tops of the wave are cut off, as by too much gain or an overflow, which adds noise at every frequency.",
    LISTEN,
    needs_pixels=True,
    threshold=Threshold("clipped_audio", 0.02, 0, 1, "the share of samples in a flat top"),
)
@each_feature(is_wav)
def clipped_audio(evidence: Evidence, feature: Feature) -> Iterator[Finding]:
    if measures := clip_measures(evidence.dataset).get(feature.name):
        clipped = measures.values["clipped"]
        found = np.flatnonzero(clipped > evidence.threshold)
        worst = found[np.argsort(-clipped[found], kind="stable")]
        yield from _of_samples(evidence, feature, worst, "clipped", lambda at: f"{clipped[at]:.0%} of the samples")


def _of_samples(
    evidence: Evidence, feature: Feature, worst: Array, word: str, detail: Callable[[int], str]
) -> Iterator[Finding]:
    """No drop is advised of most of the clips, or of most of a class, such as the `_silence_` of keyword spotting."""
    if not len(worst):
        return
    clips = feature.summary.values["bytes"]
    message = f"{share(len(worst), clips, 'clip')} {word}."
    rows = evidence.dataset.image_rows(feature.name)[worst]
    if 2 * len(worst) > clips:
        evidence = evidence.saying(Advice("Check how they were scaled to 16 bits when they were written."))
    elif label := _whole_class(evidence.dataset, rows):
        message += f" They are most of the class {label}, and no other has any."
        yield evidence.saying(AS_MEANT).in_values("info", worst, message, feature, detail)
        return
    yield evidence.in_values("warning", worst, message, feature, detail)


def _whole_class(dataset: Dataset, rows: Array) -> str:
    """The one class of these records, if they are several and most of it."""
    if (labels := dataset.labels) is None or len(rows) < 2:
        return ""
    codes = np.unique(labels.codes[np.isin(labels.rows, rows)])
    return labels.names[codes[0]] if len(codes) == 1 and 2 * len(rows) > labels.counts[codes[0]] else ""


def audio_checked(dataset: Dataset) -> list[str]:
    headers = sum(feature.summary.formats.get(WAV.label, 0) for feature in clip_features(dataset))
    decoded = sum(int(measures.values["decoded"].sum()) for measures in clip_measures(dataset).values())
    counts = {"headers": headers, "samples": decoded}
    return [f"the {part} of {counted(count, 'WAV clip')}" for part, count in counts.items() if count]


def audio_not_checked(dataset: Dataset) -> dict[str, str]:
    gaps = {}
    for feature in dataset.features.values():
        codec = feature.reading.codec
        measures = clip_measures(dataset).get(feature.name)
        if codec.is_audio and codec is not WAV:
            gaps[f"the audio in {feature.name}"] = f"It holds {codec.holds}, which TensorFlow has no decoder for."
        elif codec is WAV and not measures:
            gaps["the audio samples"] = "Only the headers were read, so silent and clipped audio may be unseen."
        elif measures and (unread := int(np.count_nonzero(~measures.values["decoded"]))):
            gaps[f"the samples of {counted(unread, 'clip')} in {feature.name}"] = "They are compressed or broken."
    return gaps
