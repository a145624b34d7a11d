"""What every codec answers. Other modules ask it these questions, and never compare its name."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from tfdebug.codecs.dtypes import DTYPE_NUMBERS
from tfdebug.findings import Cause
from tfdebug.results import Array

if TYPE_CHECKING:
    from tfdebug.codecs.reading import Reading

MOST_DIMENSIONS = 6
"""The record table keeps so many sizes of a header's shape."""


class Measured(Protocol):
    """What the structure pass noted of each bytes value of a feature. `table.column.Column` lists the attributes."""

    def __getitem__(self, attribute: str) -> Array: ...

    def header_shapes(self, rank: int) -> Array: ...


class Codec:
    """One encoding. This base leaves a value as the string that it is."""

    name: str
    """The `encoding` in JSON and in `--read-as`."""
    cause = Cause.ENCODED_IMAGE
    """The cause that is reported when code takes the values for something else."""
    magic: tuple[bytes, ...] = ()
    """A value that starts with one of these is given to `header`."""
    magic_is_proof = False
    """Whether it names the format even when the rest of the header is broken."""
    magic_occurs_by_chance = False
    """Whether it is so short that raw numbers often start with it."""
    can_be_chosen = True
    """Whether a reading may have it as its encoding."""

    has_header = False
    """Each value gives its own dtype and shape."""
    is_image_file = False
    is_audio = False
    media_type = ""
    """Of audio that a browser may play."""
    is_array_file = False
    """It has a header, and is not for TensorFlow's image decoders."""
    is_reshaped = False
    """The numbers are flat, and only the reading gives them a shape."""
    is_raw = False
    is_list = False
    """An int64_list, a float_list or a NumPy array, and not bytes."""
    is_text = False
    is_opaque = False
    is_lossy = False
    may_be_jpeg = False
    is_decodable = False
    """By `tf.io.decode_image` of the newest TensorFlow."""

    @property
    def has_decoder(self) -> bool:
        """Whether `tf.io.decode_image` of the installed TensorFlow takes it."""
        return False

    @property
    def holds(self) -> str:
        """What messages call the values."""
        return f"{self.name} data"

    @property
    def label(self) -> str:
        """Its name in messages, and its key in `Summary.formats`."""
        return self.name.upper()

    @property
    def number(self) -> int:
        """Its byte in the table's `format` column. It comes from the name, so that every process agrees."""
        return 32 + zlib.crc32(self.name.encode()) % 224

    def header(self, value: bytes) -> Header:
        """`Header()` where the value is not of this encoding after all. It may raise where the header is broken."""
        return Header()

    def shapes(self, values: Measured, reading: Reading, declared: Array | None) -> Array:
        """[values, rank]: what each value decodes to; -1 where it fails. `declared` is from `reading.shape_from`."""
        return claimed_shapes(values, reading)

    def preview(self, value: bytes, reading: Reading, fit: int | None) -> Array:
        """The value, decoded without TensorFlow. With `fit`, it may come out smaller, down to so many pixels a side."""
        return np.array(value, object)

    def code(self, reading: Reading, name: str, value: str, formats: Collection[str]) -> list[str]:
        """Statements that decode the expression `value` into the variable `name`. `formats` are those in the data."""
        return []

    def leaves_shape_open(self, reading: Reading) -> bool:
        """Whether `code` needs a `tf.ensure_shape` after it."""
        return False

    def __repr__(self) -> str:
        return f"{type(self).__qualname__}({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A codec that is sent to another process is registered there on arrival."""
        from tfdebug.codecs.registry import register

        return register, (type(self),)


class Opaque(Codec):
    """Bytes that nothing explains. It is also the codec of `Header()`."""

    name = "opaque"
    number = 0
    holds = "bytes with no header"
    cause = Cause.RAW_NOT_ENCODED
    is_opaque = True


class Header(NamedTuple):
    """What a bytes value says that it is."""

    codec: Codec = Opaque()
    dtype: str = ""
    shape: tuple[int, ...] | None = None
    """None where the header is unreadable, or TensorFlow has no decoder."""
    orientation: int = 0
    """The EXIF orientation, or 0."""
    base64: bool = False
    big_endian: bool = False
    fortran_order: bool = False
    sample_rate: int = 0
    fault: int = 0
    """Why TensorFlow refuses it, in a number that its codec explains."""


class HeaderCodec(Codec, ABC):
    """An encoding whose values give their own dtype and shape. A subclass needs `name`, `magic` and three methods."""

    has_header = True
    is_array_file = True
    has_one_layout = True
    """False where a header may say `big_endian` or `fortran_order`, which the table does not keep."""

    @property
    def writer(self) -> str:
        """What writes such values, for the evidence."""
        return self.name

    @abstractmethod
    def header(self, value: bytes) -> Header: ...

    @abstractmethod
    def preview(self, value: bytes, reading: Reading, fit: int | None) -> Array: ...

    @abstractmethod
    def code(self, reading: Reading, name: str, value: str, formats: Collection[str]) -> list[str]: ...

    def shapes(self, values: Measured, reading: Reading, declared: Array | None) -> Array:
        if reading.wrappers:  # the table has no header from inside them
            return claimed_shapes(values, reading)
        shapes = values.header_shapes(len(reading.shape))
        shapes[(values["dtype"] != DTYPE_NUMBERS[reading.dtype]) | (values["format"] != self.number)] = -1
        return shapes

    def leaves_shape_open(self, reading: Reading) -> bool:
        return True


class Wrapper(Codec, ABC):
    """Its `code` and `unwrap` give the string inside."""

    padding = 0
    """`content_lengths` may be so many bytes too high."""

    @abstractmethod
    def unwrap(self, value: bytes) -> bytes: ...

    @abstractmethod
    def content_lengths(self, values: Measured) -> Array: ...


def claimed_shapes(values: Measured, reading: Reading) -> Array:
    """[values, rank]: the reading's own shape for every value, where the table cannot check it."""
    return np.tile(np.array(reading.sizes, np.int32), (len(values["length"]), 1))
