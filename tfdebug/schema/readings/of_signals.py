"""Readings of audio files, and of vectors that were quantised to one byte a value."""

from collections import Counter

import numpy as np

from tfdebug.codecs import RAW, WAV
from tfdebug.codecs.codec import Codec
from tfdebug.codecs.reading import Candidate, Reading
from tfdebug.schema.clips import sample_rates
from tfdebug.schema.readings.raw import usual_size
from tfdebug.schema.shapes import common_shape
from tfdebug.table.column import Column
from tfdebug.text import counted

SHORTEST_VECTOR = 32
"""Shorter values of one length are mostly ids, such as UUIDs."""
BYTES_SEEN = 4096
UNEVEN = 60
"""Random bytes in 16 bins pass this chi-squared once in four million times."""


def read_clips(column: Column, formats: dict[Codec, int], values: int) -> Candidate:
    """As the commonest format. Where TensorFlow decodes none of the files, they stay strings."""
    ranked = Counter(formats).most_common()
    codec = ranked[0][0]
    shapes = column.header_shapes(2)[column["format"] == WAV.number]
    evidence = f"Of {counted(values, 'value')}, the headers say {', '.join(f'{n:,} {c.label}' for c, n in ranked)}."
    if codec is WAV and (shapes >= 0).any():
        reading = Reading(codec.name, "float32", common_shape(shapes))
        evidence += f" The sample rate is {' or '.join(f'{rate:,}' for rate in list(sample_rates(column))[:3])} Hz."
    else:
        reading = Reading(codec.name, "string")
        evidence += " TensorFlow cannot decode these, so they stay strings."
    return Candidate(reading.in_base64() if column["base64"].any() else reading, "certain", evidence)


def read_quantised(column: Column, samples: list[bytes]) -> Candidate | None:
    """For bytes that show no wider type and no image. Hashes and keys are as long, but use every level alike."""
    size = usual_size(column["length"])
    if not size or size < SHORTEST_VECTOR:
        return None
    data = np.frombuffer(b"".join(sample[:BYTES_SEEN] for sample in set(samples)), np.uint8)
    counts = np.bincount(data // 16, minlength=16)
    expected = len(data) / 16
    if ((counts - expected) ** 2 / expected).sum() < UNEVEN:
        return None
    # Signed numbers gather around 0, where the bytes wrap. Unsigned ones that are clipped pile up on 0 and 255 alone.
    inner = data[(data > 0) & (data < 255)]
    just_negative = np.count_nonzero(inner >= 224)
    just_positive = np.count_nonzero(inner < 32)
    middle = np.count_nonzero((inner >= 112) & (inner < 144))
    dtype = "int8" if min(just_negative, just_positive) > 3 * middle else "uint8"
    evidence = f"Each is {size:,} bytes that show no wider type and no image, and are too uneven for a hash"
    return Candidate(Reading(RAW.name, dtype, (size,)), "likely", f"{evidence}: a vector of one byte a value.")
