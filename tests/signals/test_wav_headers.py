import re

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.signals.clips import chunk, float_wav, fmt, riff, voice, wav
from tfdebug.codecs import WAV
from tfdebug.codecs.audio.riff import Fault, read_layout
from tfdebug.codecs.audio.wav import read_samples
from tfdebug.codecs.decoding import refusal_message
from tfdebug.codecs.reading import Reading
from tfdebug.codecs.registry import read_header

DATA = chunk(b"data", bytes(range(24)))
CASES = {
    Fault.NOT_WAV: b"fLaC" + bytes(40),
    Fault.CUT_SHORT: riff(fmt(), DATA)[:-3],
    Fault.EARLY_CHUNK: riff(chunk(b"LIST", b"INFO"), fmt(), DATA),
    Fault.LONG_FORMAT: riff(fmt(0xFFFE, extra=bytes(8) + b"\1" + bytes(15)), DATA),
    Fault.FLOAT32: riff(fmt(3, bits=32), DATA),
    Fault.FLOAT64: riff(fmt(3, bits=64), DATA),
    Fault.COMPRESSED: riff(fmt(7, bits=8, extra=bytes(2)), DATA),
    Fault.INT8: riff(fmt(bits=8), DATA),
    Fault.INT24: riff(fmt(bits=24), DATA),
    Fault.INT32: riff(fmt(bits=32), DATA),
    Fault.OTHER_BITS: riff(fmt(bits=12), DATA),
    Fault.CONTRADICTION: riff(fmt()[:-4] + b"\4\0\x10\0", DATA),
    Fault.OPEN_SIZE: riff(fmt(), chunk(b"data", bytes(24), 0xFFFFFFFF)),
    Fault.STRAY_BYTES: riff(fmt(), DATA, chunk(b"LIST", b"odd") + b"\0"),
    Fault.NO_DATA: riff(fmt()),
    Fault.TWO_DATA: riff(fmt(), DATA, DATA),
}
others = st.builds(
    lambda name, content, padded: chunk(name, content) + bytes(padded and len(content) % 2),
    st.sampled_from([b"JUNK", b"bext", b"LIST", b"fact"]),
    st.binary(max_size=9),
    st.booleans(),
)
formats = st.builds(
    fmt,
    st.sampled_from([1] * 12 + [3, 6, 0xFFFE]),
    st.sampled_from([1, 1, 2, 2, 6, 0]),
    st.sampled_from([8000, 44100]),
    st.sampled_from([16] * 12 + [8, 24, 32]),
    st.sampled_from([b""] * 8 + [bytes(2), bytes(2), bytes(24)]),
)
data = st.builds(
    chunk,
    st.just(b"data"),
    st.integers(0, 25).map(lambda count: bytes(range(100, 100 + 2 * count + (count == 7)))),
    st.sampled_from([None] * 12 + [0, 0x7FFFFFFF, 0xFFFFFFFF]),
)
few = st.one_of(st.just([]), st.just([]), st.lists(others, max_size=2))
files = st.builds(lambda a, b, c, d, e: riff(*a, b, *c, d, *e), few, formats, few, data, few)


def assert_agrees_with_tensorflow(value):
    try:
        audio, rate = tf.audio.decode_wav(value)
    except (tf.errors.OpError, UnicodeDecodeError) as error:
        layout = read_layout(value)
        is_cut_in_format = layout.fault is Fault.CUT_SHORT and not layout.rate  # its first half may be wrong too
        assert is_cut_in_format or re.search(layout.fault.error, refusal_message(error))
        assert read_header(value).codec is not WAV or read_header(value).shape is None
    else:
        header = read_header(value)
        assert (header.shape, header.sample_rate, header.fault) == (audio.shape, int(rate), 0)
        np.testing.assert_array_equal(Reading("wav", "float32", (None, None)).preview(value), audio)


@settings(max_examples=500)
@given(files, st.one_of(st.none(), st.none(), st.integers(0, 90)))
def test_the_header_says_what_decode_wav_does(value, cut):
    assert_agrees_with_tensorflow(value[:cut])


@pytest.mark.parametrize("fault", Fault)
def test_each_fault_is_named(fault):
    assert read_layout(CASES[fault]).fault is fault
    assert_agrees_with_tensorflow(CASES[fault])


def test_samples_that_tensorflow_refuses_can_still_be_drawn():
    samples = voice(0, channels=2)
    as_24 = (samples * 2**31).astype("<i4").view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()
    as_8 = (samples * 128 + 128).astype(np.uint8).tobytes()
    for value in (
        float_wav(samples),
        riff(fmt(0xFFFE, 2, bits=24, extra=bytes(8) + b"\1" + bytes(15)), chunk(b"data", as_24)),
        riff(chunk(b"LIST", b"INFO"), fmt(1, 2, bits=8), chunk(b"data", as_8)),
        wav(samples) + b"\0",
    ):
        np.testing.assert_allclose(read_samples(value, read_layout(value)), samples, atol=0.01)


def test_numbers_and_text_do_not_pass_for_audio():
    values = [b"ID3 tags", b"fLaCcid", b"FORMAT  AIFF", b"\xff\xfb" * 900, b"\xff\xf3\x90" + bytes(900), b"\xff\xfb"]
    assert not any(read_header(value).codec.is_audio for value in values)
