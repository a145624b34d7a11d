"""tf.data: generated code, steps and devices."""
