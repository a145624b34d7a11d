"""The result of a profile."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tfdebug.render.blocks import Block
from tfdebug.render.result import Result

HARDLY_WAITS = 0.1
"""Of the time of a training."""


@dataclass(frozen=True)
class Rate:
    """Of the input alone, over one epoch or over the start of one."""

    examples_per_second: float
    cores: float
    """That were in use, on average."""
    seconds_to_first_batch: float
    examples: int
    """That were timed."""
    is_whole: bool
    """Those are all of an epoch."""


@dataclass(frozen=True)
class Cost:
    """What one of the user's calls takes, on its own, with its input in memory."""

    name: str
    file: str | None
    line: int | None
    function: str
    seconds_per_example: float
    cores: float
    """That it keeps busy."""
    is_cached: bool
    """Only the first epoch pays for it."""

    def __str__(self) -> str:
        call = f"{self.name}({self.function})" if self.function else self.name
        return f"{call} on line {self.line}" if self.line else call


@dataclass(frozen=True, kw_only=True)
class Speed:
    examples_per_second: float
    """Of the later epochs, or of the first where the script trains for only one."""
    first_epoch: Rate
    later_epochs: Rate
    stages: list[Cost]
    bottleneck: Cost
    waiting: float | None
    """The share of training that the input costs. None where no model was timed."""


@dataclass(frozen=True)
class Gain:
    """One edit, against the pipeline with the edits before it. Each figure is how many times as fast it is."""

    edit: str
    first_epoch: float
    later_epochs: float
    first_batch: float


@dataclass(frozen=True, kw_only=True)
class Tuned(Speed):
    diff: str
    gains: list[Gain]
    checked: str
    """How it is known that the edits do no harm."""


@dataclass(frozen=True)
class ModelStep:
    device: str
    seconds_per_example: float
    cores: float


@dataclass(frozen=True, repr=False, kw_only=True)
class Profile(Result, Speed):
    cores: int
    """That this process may use."""
    model: ModelStep | None
    tuned: Tuned | None
    rejected: dict[str, str]
    """Each edit that was tried and not kept, with the reason."""
    left: list[str]
    """What limits the pipeline after the edits, and what no edit may do about it."""
    left_out: dict[str, str] = field(repr=False)
    notes: list[str]

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tracing.profile.view import view

        return view(self)

    @property
    def not_checked(self) -> dict[str, str]:
        return self.left_out
