"""Makes TensorFlow's process die of a real signal when it comes to one image."""

import resource
import signal

import numpy as np

from tfdebug.passes.pixels import units, work
from tfdebug.runtime import isolation, startup

POISON = b"poison"
measure, values = work._in_child, units.ImageRun.values


def die_of(value):
    if np.asarray(value, object).item().endswith(POISON):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.raise_signal(signal.SIGSEGV)
    return value


def in_child(*arguments):
    units.ImageRun.values = lambda unit, indices: map(die_of, values(unit, indices))
    return measure(*arguments)


def serve(runs_users_code):
    """A child whose decoders die, in a graph or outside one. It runs when `isolation.SERVER` names this module."""
    startup.as_child(runs_users_code)
    from tfdebug.runtime.tensorflow import tf

    def poisoned(decode):
        def decoder(value, *arguments, **options):
            return decode(tf.reshape(tf.numpy_function(die_of, [value], tf.string), []), *arguments, **options)

        return decoder

    tf.io.decode_image = poisoned(tf.io.decode_image)
    tf.io.decode_png = poisoned(tf.io.decode_png)
    isolation.serve(runs_users_code)
