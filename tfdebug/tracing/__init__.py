"""Tracing a tf.data pipeline stage by stage."""
