"""What changed between two versions of a dataset, or since its schema was saved."""
