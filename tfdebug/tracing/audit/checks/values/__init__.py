"""Values are finite and varied, targets keep their classes, and training and validation are on one scale."""

from tfdebug.tracing.audit.checks.values import alike, finite, labels, layout, masks, pixels, scales

CHECKS = [check for module in (finite, alike, pixels, layout, masks, labels, scales) for check in module.CHECKS]
