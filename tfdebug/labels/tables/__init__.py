"""Labels in a CSV or TSV file."""
