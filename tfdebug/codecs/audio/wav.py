"""A WAV file as one bytes value."""

from collections.abc import Collection

import numpy as np

from tfdebug.codecs.audio.riff import FLOAT, PCM, Layout, read_layout
from tfdebug.codecs.codec import Header, HeaderCodec, Measured
from tfdebug.codecs.reading import Reading
from tfdebug.findings import Cause
from tfdebug.results import Array

HIGHEST_RATE = (1 << 31) - 1
"""TensorFlow gives the rate as an int32, and so does the table."""


class Wav(HeaderCodec):
    """It decodes to float32 [samples, channels]. Under the dtype `string` it stays the file that it is."""

    name = "wav"
    number = 12
    holds = "WAV files"
    cause = Cause.BAD_AUDIO
    writer = "a WAV file"
    magic = (b"RIFF",)
    is_audio = True
    media_type = "audio/wav"

    def header(self, value: bytes) -> Header:
        if value[8:12] != b"WAVE":
            return Header()
        layout = read_layout(value)
        rate = min(layout.rate, HIGHEST_RATE)
        if layout.fault:
            return Header(self, "float32", sample_rate=rate, fault=layout.fault.number)
        return Header(self, "float32", (layout.frames, layout.channels), sample_rate=rate)

    def shapes(self, values: Measured, reading: Reading, declared: Array | None) -> Array:
        if reading.dtype == "string":
            return values.header_shapes(0)
        samples, channels = reading.shape
        shapes = values.header_shapes(2)
        is_decoded = (values["format"] == self.number) & (shapes[:, 0] >= 0)
        if samples:
            is_decoded &= shapes[:, 0] == samples
        if channels:
            shapes[:, 1] = channels
        shapes[~is_decoded] = -1
        return shapes

    def preview(self, value: bytes, reading: Reading, fit: int | None) -> Array:
        if reading.dtype == "string":
            return np.array(value, object)
        layout = read_layout(value)
        if layout.fault:
            raise ValueError(f"tf.audio.decode_wav refuses it: {layout.fault.what}")
        samples = read_samples(value, layout)
        return samples.take(range(reading.shape[1] or layout.channels), axis=1, mode="clip")

    def code(self, reading: Reading, name: str, value: str, formats: Collection[str]) -> list[str]:
        if reading.dtype == "string":
            return []
        channels = f", desired_channels={reading.shape[1]}" if reading.shape[1] else ""
        return [f"{name} = tf.audio.decode_wav({value}{channels}).audio"]

    def leaves_shape_open(self, reading: Reading) -> bool:
        return reading.dtype != "string" and reading.shape[0] is not None


def read_samples(value: bytes, layout: Layout) -> Array:
    """float32 [samples, channels] from -1 to 1, of integers or floats of any width. Raises `ValueError` for others."""
    count = layout.frames * layout.channels
    width = layout.bits // 8
    if not layout.start or not layout.channels or layout.bits % 8:
        raise ValueError("its samples cannot be found")
    if layout.encoding == FLOAT and width in (4, 8):
        flat = np.frombuffer(value, f"<f{width}", count, layout.start)
    elif layout.encoding == PCM and width == 1:
        flat = np.frombuffer(value, np.uint8, count, layout.start) / 128 - 1
    elif layout.encoding == PCM and width > 1:  # the top two bytes of each
        tops = np.frombuffer(value, np.uint8, count * width, layout.start).reshape(count, width)[:, -2:]
        flat = np.ascontiguousarray(tops).view("<i2") / np.float32(1 << 15)
    else:
        raise ValueError("its samples are compressed")
    return flat.astype(np.float32, copy=False).reshape(-1, layout.channels)
