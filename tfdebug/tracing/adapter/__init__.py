"""The adapter over tf.data's private attributes, which no other module reads.

tests/tracing/test_trace_nodes.py fails when a release of TensorFlow moves one.
"""
