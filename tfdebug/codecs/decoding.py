"""What `tf.io.decode_image` makes of one file."""

import functools
from dataclasses import dataclass

from tfdebug.codecs.images.image_file import check_pixels
from tfdebug.codecs.installed import known_crash
from tfdebug.errors import LimitError
from tfdebug.runtime import isolation, pool, startup
from tfdebug.runtime.messages import message_of


@dataclass(frozen=True)
class Decoded:
    shape: tuple[int, ...] | None
    """With the default arguments, under which GIF and WebP have a first axis of frames."""
    error: str | None = None
    has_crashed: bool = False


def refusal_message(error: Exception) -> str:
    """The op's own words, without the Python stack that a traced function puts before them.

    Where they quote bytes that are not UTF-8, TensorFlow fails to build its error and raises `UnicodeDecodeError`.
    """
    if isinstance(error, UnicodeDecodeError):
        error = ValueError(error.object.decode(errors="backslashreplace"))
    return message_of(error).rpartition("\n\n")[2].strip()[:300]


def crash_message(crash: isolation.Crashed | str) -> str:
    return f"TensorFlow's process died while decoding it ({crash})."


@functools.lru_cache(maxsize=2)
def tensorflow_decodes(value: bytes) -> Decoded:
    """In TensorFlow's own process: the files that people look at are the suspect ones."""
    decoded: Decoded
    if why := known_crash(value):
        return Decoded(None, why, has_crashed=True)
    try:
        check_pixels(value)
        if startup.current.is_dashboard:  # where the shared child may be busy with a pixel pass
            decoded = _decode(value)
        else:
            (decoded,) = isolation.stream(map, _decode, [value])
    except LimitError as error:
        return Decoded(None, str(error))
    except isolation.Crashed as crash:
        return Decoded(None, crash_message(crash), has_crashed=True)
    except pool.CrashError as crash:
        return Decoded(None, crash_message(crash.how), has_crashed=True)
    return decoded


@pool.isolated
def _decode(value: bytes) -> Decoded:
    from tfdebug.runtime.tensorflow import tf

    try:
        return Decoded(tuple(tf.io.decode_image(value).shape))
    except (tf.errors.OpError, UnicodeDecodeError) as error:
        return Decoded(None, refusal_message(error))
