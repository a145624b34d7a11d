"""Batches mix the classes, and differ from epoch to epoch."""

from tfdebug.tracing.audit.checks.mixing.classes import unshuffled, weak_shuffle
from tfdebug.tracing.audit.checks.mixing.epochs import same_batches, shuffle_after_batch

CHECKS = (weak_shuffle, unshuffled, shuffle_after_batch, same_batches)
