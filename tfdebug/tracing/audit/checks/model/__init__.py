"""The data suits the model: its first layers, its outputs and loss, and the steps that it is trained for."""

from tfdebug.tracing.audit.checks.model import inputs, outputs, ranges, steps, targets

CHECKS = (*inputs.CHECKS, *ranges.CHECKS, *targets.CHECKS, *outputs.CHECKS, *steps.CHECKS)
