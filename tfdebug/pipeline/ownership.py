"""Which process may use the GPU."""

gpu_is_for_the_child = False
"""Set by the dashboard before it imports TensorFlow, so that only the child of `isolation` holds the GPU."""
