"""Signals in time: audio clips, drawn as waveforms and played, and sequences of vectors, drawn as heat maps."""

import base64
import contextlib
import functools
import io
import wave
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tfdebug.codecs import WAV
from tfdebug.codecs.audio.riff import read_layout
from tfdebug.codecs.audio.wav import read_samples
from tfdebug.codecs.registry import read_header
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Record
from tfdebug.render.blocks import Block, Diagram, Gallery, Text, Tile
from tfdebug.render.images.pixels import heat, resize_nearest
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.text import counted, size_text

WAVE = (59, 130, 246, 255)
FULL_SCALE = (239, 68, 68, 255)
BACKDROP = (128, 128, 128, 28)
LANES = 4
"""The channels that are drawn."""
CLIPS_SHOWN = 4
STEPS_DRAWN = 1000
HEAT_MAP = 512
PLAYED_BYTES = 4 << 20
"""A clip travels inside the page, so a longer one is cut."""


@dataclass(frozen=True)
class Player(Diagram):
    template = "player.html"
    caption: str
    source: str = ""
    """A data URI. Empty where no browser plays the clip."""
    waveform: Array | None = None
    seconds: float = 0

    def as_text(self) -> Iterable[Block]:
        return [Text(self.caption, quiet=True)]


def waveform(samples: Array, width: int, height: int) -> Array:
    """RGBA pixels with a lane for each channel. It is never scaled to the peak, so that quiet clips look quiet."""
    lane = height // min(samples.shape[1], LANES)
    return np.concatenate([_lane(channel, width, lane) for channel in samples.T[:LANES]])


def _lane(channel: Array, width: int, height: int) -> Array:
    pixels = np.full((height, width, 4), BACKDROP, np.uint8)
    if not len(channel):
        return pixels
    channel = np.nan_to_num(channel).clip(-1, 1)
    starts = np.arange(width) * len(channel) // width
    highest = np.maximum.reduceat(channel, starts)
    lowest = np.minimum.reduceat(channel, starts)
    top, bottom = (np.round((1 - level) * (height - 3) / 2) + 1 for level in (highest, lowest))
    rows = np.arange(height)[:, None]
    is_inked = (rows >= top) & (rows <= bottom)
    pixels[is_inked] = WAVE
    pixels[is_inked & (np.maximum(highest, -lowest) > 0.999)] = FULL_SCALE
    return pixels


def is_signal(feature: Feature) -> bool:
    reading = feature.reading
    is_vector = reading.codec.is_raw and len(reading.shape) == 1 and None not in reading.shape
    return reading.codec.is_audio or (is_vector and len(feature.parsed) == 1)


def signal_tile(record: Record, feature: Feature, side: int) -> Tile:
    """Time runs to the right."""
    if feature.reading.codec.is_audio:
        return _waveform_tile(record, feature, side)
    vectors = decode_feature(record, feature, STEPS_DRAWN)
    if not vectors:
        raise TfdebugError("There is nothing to draw.")
    return Tile(resize_nearest(heat(np.stack(vectors, axis=1)), side // 2, side))


def signal_blocks(record: Record, features: Iterable[Feature]) -> Iterator[Block]:
    for feature in features:
        if feature.reading.codec.is_audio:
            yield from _players(record, feature)
        elif is_signal(feature) and len(record.values.get(feature.key, ())):
            yield Gallery(functools.partial(_large_heat_map, record, feature), HEAT_MAP, square=False)


def _large_heat_map(record: Record, feature: Feature) -> list[Tile]:
    try:
        pixels = signal_tile(record, feature, HEAT_MAP).pixels
    except TfdebugError as error:
        return [Tile(None, str(error))]
    steps = min(len(record.values[feature.key]), STEPS_DRAWN)
    return [Tile(pixels, f"{feature.name}: {counted(steps, 'vector')} from left to right, each from top to bottom")]


def _waveform_tile(record: Record, feature: Feature, side: int) -> Tile:
    """Of the record's first clip, even one that TensorFlow refuses."""
    value = next(_clips(record, feature), b"")
    layout = read_layout(value)
    try:
        return Tile(waveform(read_samples(value, layout), side, side // 2))
    except ValueError:
        raise TfdebugError(f"No waveform: {_undrawn(value)}.") from None


def _players(record: Record, feature: Feature) -> Iterator[Player]:
    for index, value in enumerate(_clips(record, feature)):
        player = _player(value)
        name = f"{feature.name} [{index}]" if feature.parsed else feature.name
        yield replace(player, caption=f"{name}: {player.caption}")


def _clips(record: Record, feature: Feature) -> Iterator[bytes]:
    for stored in record.values.get(feature.key, [])[:CLIPS_SHOWN]:
        with contextlib.suppress(ValueError):  # broken base64
            yield feature.reading.unwrap(stored) if isinstance(stored, bytes) else b""


def _player(value: bytes) -> Player:
    layout = read_layout(value)
    try:
        samples = read_samples(value, layout)
    except ValueError:
        media_type = read_header(value).codec.media_type
        caption = f"{size_text(len(value))}, {_undrawn(value)}."
        if len(value) > PLAYED_BYTES:
            caption += f" The first {size_text(PLAYED_BYTES)} are played."
        return Player(caption, _data_uri(media_type, value[:PLAYED_BYTES]) if media_type else "")
    rate = int(np.clip(layout.rate, 1, 1 << 20))
    seconds = len(samples) / rate
    caption = f"{seconds:,.2f} s at {layout.rate:,} Hz, {counted(layout.channels, 'channel')} of {layout.bits} bits."
    played = samples[: PLAYED_BYTES // (2 * min(layout.channels, 2)), :2]
    if len(played) < len(samples):
        caption += f" The first {len(played) / rate:,.0f} s are played."
    return Player(caption, _data_uri(WAV.media_type, _as_wav(played, rate)), waveform(samples, 900, 200), seconds)


def _undrawn(value: bytes) -> str:
    codec = read_header(value).codec
    fault = read_layout(value).fault
    return fault.what if fault and (codec is WAV or not codec.has_header) else f"{codec.label}, which is not decoded"


def _as_wav(samples: Array, rate: int) -> bytes:
    """A plain file, whatever was odd about the stored one."""
    file = io.BytesIO()
    with wave.open(file, "wb") as clip:
        clip.setparams((samples.shape[1], 2, rate, len(samples), "NONE", ""))
        clip.writeframes((np.nan_to_num(samples).clip(-1, 1) * 32768).clip(max=32767).astype("<i2").tobytes())
    return file.getvalue()


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
