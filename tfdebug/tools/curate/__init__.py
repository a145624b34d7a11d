"""Deciding record by record, and a copy of a dataset without its bad records."""
