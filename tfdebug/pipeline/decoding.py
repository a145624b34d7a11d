"""What `tf.io.decode_image` makes of one file."""

from dataclasses import dataclass

from tfdebug.errors import LimitError
from tfdebug.pipeline.errors import message_of
from tfdebug.schema.decode import check_pixels


@dataclass(frozen=True)
class Decoded:
    shape: tuple[int, ...] | None
    """With the default arguments, under which GIF and WebP have a first axis of frames."""
    error: str | None = None


def tensorflow_decodes(value: bytes) -> Decoded:
    from tfdebug.pipeline.runtime import tf

    try:
        check_pixels(value)
        return Decoded(tuple(tf.io.decode_image(value).shape))
    except (tf.errors.OpError, LimitError) as error:
        return Decoded(None, message_of(error))
