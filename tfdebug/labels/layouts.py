"""Every way of keeping labels beside images that tfdebug reads."""

from tfdebug.labels.layout import LabelSet

LAYOUTS: list[type[LabelSet]] = []
"""The first to claim a file has it."""
