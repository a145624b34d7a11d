"""Audio files: WAV, which TensorFlow decodes, and the others, which are only recognised."""
