"""Audio files that TensorFlow has no decoder for. They stay strings, and a scan says that it did not look inside."""

import re
from typing import ClassVar

from tfdebug.codecs.codec import Codec, Header
from tfdebug.findings import Cause

MP3_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
MP3_LOW_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
MP3_RATES = (44100, 48000, 32000)
MP3_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}
"""By the version's bits: MPEG 1, 2 and 2.5."""


class AudioFile(Codec):
    cause = Cause.BAD_AUDIO
    has_header = True
    is_audio = True
    start: ClassVar[bytes]
    """A pattern of its first bytes, which no text and hardly any numbers match."""

    @property
    def holds(self) -> str:
        return f"{self.label} files"

    def header(self, value: bytes) -> Header:
        return Header(self) if re.match(self.start, value, re.DOTALL) else Header()


class Flac(AudioFile):
    name = "flac"
    number = 13
    media_type = "audio/flac"
    magic = (b"fLaC",)
    start = rb"fLaC[\x00\x80]"


class Ogg(AudioFile):
    name = "ogg"
    number = 14
    media_type = "audio/ogg"
    magic = (b"OggS",)
    start = rb"OggS\x00"


class Mp3(AudioFile):
    name = "mp3"
    number = 15
    media_type = "audio/mpeg"
    magic = (b"ID3", *(bytes([0xFF, second]) for second in (0xFB, 0xFA, 0xF3, 0xF2, 0xE3, 0xE2)))
    start = rb"ID3[\x02-\x04]\x00"

    def header(self, value: bytes) -> Header:
        """Without a tag it takes a second frame to tell, since raw numbers often start like the first."""
        if value.startswith(b"ID3"):
            return super().header(value)
        version = value[1] >> 3 & 3
        rate = MP3_RATES[value[2] >> 2 & 3] // MP3_RATE_DIVISORS[version]
        size = 144_000 * MP3_KILOBITS[value[2] >> 4] if version == 3 else 72_000 * MP3_LOW_KILOBITS[value[2] >> 4]
        second = size // rate + (value[2] >> 1 & 1)
        is_framed = size and value[second] == 0xFF and value[second + 1] | 1 == value[1] | 1
        return Header(self) if is_framed and value[:2] != value[2:4] else Header()


class M4a(AudioFile):
    name = "m4a"
    number = 16
    media_type = "audio/mp4"
    magic = tuple(bytes([0, 0, 0, size]) for size in range(16, 48, 4))  # the size of its first box
    start = rb"....ftypM4[AB] "


class Aiff(AudioFile):
    name = "aiff"
    number = 17
    magic = (b"FORM",)
    start = rb"FORM[\x00-\x08]...AIF[FC]"


class Sphere(AudioFile):
    """TIMIT's files, which are named `.WAV`."""

    name = "sphere"
    number = 18
    magic = (b"NIST_1A\n",)
    start = rb"NIST_1A\n +\d+\n"


class Rf64(AudioFile):
    """WAV with 64-bit sizes, or big-endian ones."""

    name = "rf64"
    number = 19
    magic = (b"RF64", b"BW64", b"RIFX")
    start = rb".{8}WAVE"
