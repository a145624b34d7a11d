"""The code of `(x, y)` batches."""
