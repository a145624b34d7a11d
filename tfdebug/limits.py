"""What tfdebug refuses, so that one odd input cannot take the process down."""

RECORD_BYTES = 1 << 30
IMAGE_PIXELS = 250_000_000
FEATURES = 10_000
SPARSE_CELLS = 32_000_000
"""Records times feature names, within 16 MiB of a shard."""
INTEGERS = 64_000_000
STRINGS = 4_000_000
"""Values in one list."""
DAMAGED_RECORDS = 250_000
FILTER_CHARACTERS = 10_000
UPLOAD_MEGABYTES = 1_000
PATCHES_DRAWN = 65_536
BYTES_DRAWN = 512 << 20
"""Decoded bytes of one batch, or of the patches of one image, held at once."""
BYTES_WITHOUT_FRAME = 256 << 20
"""How far a compressed stream may expand without a record in it."""
RECORDS_PER_COMPRESSED_BYTE = 4
