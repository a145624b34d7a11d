"""WAV files of every build, from seeded noise."""

import struct

import numpy as np


def chunk(name, content, size=None):
    return name + struct.pack("<I", len(content) if size is None else size) + content


def riff(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


def fmt(encoding=1, channels=1, rate=16000, bits=16, extra=b""):
    frame = channels * bits // 8
    return chunk(b"fmt ", struct.pack("<HHIIHH", encoding, channels, rate, frame * rate, frame, bits) + extra)


def voice(seed, samples=800, channels=1):
    """Floats under half of full scale."""
    tone = np.sin(np.arange(samples) * (0.1 + seed / 200))[:, None]
    return 0.3 * tone + np.random.default_rng(seed).uniform(-0.1, 0.1, (samples, channels))


def wav(samples, rate=16000):
    pcm = (samples * 32768).clip(-32768, 32767).astype("<i2")
    return riff(fmt(1, samples.shape[1], rate), chunk(b"data", pcm.tobytes()))


def float_wav(samples):
    return riff(fmt(3, samples.shape[1], bits=32), chunk(b"data", samples.astype("<f4").tobytes()))
