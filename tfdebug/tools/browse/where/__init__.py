"""The filter language: `syntax` reads it, `fields` says what its names stand for, and `values` compares them."""
