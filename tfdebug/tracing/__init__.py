"""Tracing a tf.data pipeline stage by stage. `tracer.trace_pipeline` is the way in; docs/tracing.md has the method."""
