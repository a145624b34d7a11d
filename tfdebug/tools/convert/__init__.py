"""Any dataset as shuffled TFRecords."""
