"""Judging a fix by what it gives, against the true values."""
