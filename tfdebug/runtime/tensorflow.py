"""TensorFlow, imported once and quietly. Importing this module takes seconds, so do it only where a graph runs."""

import contextlib

from tfdebug.runtime import startup

with startup.importing_tensorflow():
    import tensorflow as tf

__all__ = ["tf"]

if startup.current.is_dashboard:
    with contextlib.suppress(RuntimeError):
        tf.config.set_visible_devices([], "GPU")
for gpu in tf.config.list_physical_devices("GPU"):
    # Leaves room for a training job on the same GPU. The caller's own choice stands: TensorFlow raises RuntimeError
    # where the GPU is in use already, and ValueError where it has a memory limit.
    with contextlib.suppress(RuntimeError, ValueError):
        tf.config.experimental.set_memory_growth(gpu, True)
