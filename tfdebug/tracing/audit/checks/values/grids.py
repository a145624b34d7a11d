"""The images and masks that the model gets, each with its course."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.audit.checks.values.course import course
from tfdebug.tracing.audit.checks.values.steps import Look, Step
from tfdebug.tracing.audit.roles import Kind, Role, Side, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.probes import Probe

FLAT_IMAGE = 256
"""A vector of so many values may be a flattened image."""
ROWS = 8


@dataclass
class Grid:
    role: Role
    root: Probe

    @cached_property
    def steps(self) -> list[Step]:
        return [step for step in course(self.root, self.role.index) if step.after.is_grid]

    @cached_property
    def end(self) -> Look:
        return Look(self.role.rows[:ROWS])

    @property
    def is_mask(self) -> bool:
        """A ruined photograph looks like one too, so what began as a photograph and kept its colours is none."""
        began_rich = bool(self.steps) and self.steps[0].after.levels is None
        return self.role.kind is Kind.MASK and not (began_rich and self.end.channels == 3)

    @property
    def subject(self) -> str:
        return self.role.part.subject


def grids(tried: Attempt) -> list[Grid]:
    """After an error, those of the last stage that gave anything."""
    root = tried.roots[0] if tried.roots else None
    while root and not root.count and root.inputs:
        root = root.inputs[0]
    return [Grid(role, root) for role in roles(replace(tried, roots=[root])) if _has_pixels(role)] if root else []


def _has_pixels(role: Role) -> bool:
    is_flattened = (
        role.side is Side.INPUT and "float" in role.part.dtype and role.rows and role.rows[0].size >= FLAT_IMAGE
    )
    return role.kind in (Kind.IMAGE, Kind.MASK) or bool(is_flattened)


def images(tried: Attempt) -> Iterator[Grid]:
    return (grid for grid in grids(tried) if not grid.is_mask)


def blamed(check: PipelineCheck, step: Step, message: str, *fixes: Any, **fields: Any) -> Found:
    return check.found(step.probe.call, message, *fixes, place=step.place, exhibits=step.exhibits, **fields)
