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
from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Record
from tfdebug.render.blocks import Block, Diagram, Gallery, Section, Text, Tile, Verdict
from tfdebug.render.images.pixels import heat, resize_nearest
from tfdebug.render.images.waveform import peak_of, waveform
from tfdebug.results import Array
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.text import counted, size_text

CLIPS_SHOWN = 4
STEPS_DRAWN = 1000
SHORTEST_VECTOR = 8
HEAT_MAP = 512
PLAYED_BYTES = 4 << 20
EXCERPT_BYTES = 1 << 18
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


def is_signal(feature: Feature) -> bool:
    reading = feature.reading
    is_vector = reading.codec.is_raw and len(reading.shape) == 1 and None not in reading.shape
    return reading.codec.is_audio or (is_vector and len(feature.parsed) == 1) or _is_matrix(feature)


def _is_matrix(feature: Feature) -> bool:
    """Steps of floats in one tensor, as a spectrogram is."""
    shape = feature.static_shape
    if feature.role or shape != feature.reading.shape or "float" not in feature.reading.dtype:
        return False
    return len(shape) > 1 and shape[2:] in ((), (1,)) and (shape[1] or 0) >= SHORTEST_VECTOR


def signal_tile(record: Record, feature: Feature, side: int) -> Tile:
    """Time runs to the right."""
    if feature.reading.codec.is_audio:
        return _waveform_tile(record, feature, side)
    return Tile(resize_nearest(heat(_vectors(record, feature).T), side // 2, side))


def _vectors(record: Record, feature: Feature) -> Array:
    """[steps, values], of the first steps."""
    arrays = decode_feature(record, feature, STEPS_DRAWN)
    if not arrays or not arrays[0].size:
        raise TfdebugError("There is nothing to draw.")
    return np.atleast_3d(arrays[0])[:STEPS_DRAWN, :, 0] if _is_matrix(feature) else np.stack(arrays)


def signal_blocks(record: Record, features: Iterable[Feature]) -> Iterator[Block]:
    for feature in features:
        if feature.reading.codec.is_audio:
            yield from _players(record, feature)
        elif is_signal(feature) and len(record.values.get(feature.key, ())):
            yield Gallery(functools.partial(_large_heat_map, record, feature), HEAT_MAP, square=False)


def listening(dataset: Dataset, rows: Array, feature: Feature) -> Section:
    """The first of a finding's records, to play. A report holds several of these, so the clips are cut shorter."""

    def blocks() -> list[Block]:
        players: list[Block] = []
        for record in dataset.read(rows[:CLIPS_SHOWN]):
            player = _player(next(_clips(record, feature), b""), EXCERPT_BYTES)
            players.append(replace(player, caption=f"#{dataset.table.number(record.row)}: {player.caption}"))
        return players

    return Section("Listen", blocks)


def _large_heat_map(record: Record, feature: Feature) -> list[Tile]:
    try:
        pixels = signal_tile(record, feature, HEAT_MAP).pixels
        steps = len(_vectors(record, feature))
    except TfdebugError as error:
        return [Tile(None, str(error))]
    return [Tile(pixels, f"{feature.name}: {counted(steps, 'vector')} from left to right, each from top to bottom")]


def _waveform_tile(record: Record, feature: Feature, side: int) -> Tile:
    """Of the record's first clip, even one that TensorFlow refuses. At full scale, so that quiet clips look quiet."""
    value = next(_clips(record, feature), b"")
    layout = read_layout(value)
    try:
        return Tile(waveform(read_samples(value, layout), side, side // 2))
    except ValueError:
        raise TfdebugError(f"No waveform: {_undrawn(value)}.") from None


def _players(record: Record, feature: Feature) -> Iterator[Block]:
    for index, value in enumerate(_clips(record, feature)):
        player = _player(value, PLAYED_BYTES)
        name = f"{feature.name} [{index}]" if feature.parsed else feature.name
        if feature.reading.codec is WAV and (fault := read_layout(value).fault):
            yield Verdict("error", f"{name}: tf.audio.decode_wav refuses it: {fault.what}.")
        yield replace(player, caption=f"{name}: {player.caption}")


def _clips(record: Record, feature: Feature) -> Iterator[bytes]:
    for stored in record.values.get(feature.key, [])[:CLIPS_SHOWN]:
        with contextlib.suppress(ValueError):  # broken base64
            yield feature.reading.unwrap(stored) if isinstance(stored, bytes) else b""


def _player(value: bytes, most_bytes: int) -> Player:
    layout = read_layout(value)
    try:
        samples = read_samples(value, layout)
    except ValueError:
        media_type = read_header(value).codec.media_type
        caption = f"{size_text(len(value))}, {_undrawn(value)}."
        if len(value) > most_bytes:
            caption += f" The first {size_text(most_bytes)} are played."
        return Player(caption, _data_uri(media_type, value[:most_bytes]) if media_type else "")
    rate = int(np.clip(layout.rate, 1, 1 << 20))
    seconds = len(samples) / rate
    caption = f"{seconds:,.2f} s at {layout.rate:,} Hz, {counted(layout.channels, 'channel')} of {layout.bits} bits."
    played = samples[: most_bytes // (2 * min(layout.channels, 2)), :2]
    if len(played) < len(samples):
        caption += f" The first {len(played) / rate:.3g} s are played."
    peak = peak_of(samples)
    caption += f" It is drawn up to its peak of {peak:.3g}, where full scale is 1." if peak else " It is all zeros."
    pixels = waveform(samples, 900, 200, peak or 1)
    return Player(caption, _data_uri(WAV.media_type, _as_wav(played, rate)), pixels, seconds)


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
