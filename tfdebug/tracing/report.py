"""The result of a trace."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any

from tfdebug.findings import Cause, Exhibit, Findings, Fix, Property
from tfdebug.render.blocks import Block
from tfdebug.render.result import Result
from tfdebug.results import Array, Location, Status
from tfdebug.text import Shape
from tfdebug.tools.review.config import Config


class WholeFile(Location):
    """A file that is one record, such as an image. It equals a scan's location of that file."""

    __hash__ = Location.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and vars(self) == vars(other)

    def __str__(self) -> str:
        return self.file


@dataclass(frozen=True)
class Seen:
    shape: tuple[int, ...]
    count: int


@dataclass(frozen=True)
class Tensor:
    """One component of a stage's elements."""

    name: str
    """Its keys and positions, as in `0.image`. Empty where the element is one tensor."""
    dtype: str
    form: str
    static: Shape | None
    dynamic: list[Seen]
    """The commonest first."""
    distinct_shapes: int
    low: float | None
    high: float | None
    non_finite: int
    becomes_known: list[int]
    """The axes whose static size this stage settles."""
    broken: int
    """Elements whose real shape contradicts the static one."""
    is_image: bool = field(repr=False)
    samples: list[Array] = field(repr=False)
    sizes: list[Counter[int]] = field(repr=False)
    """For each axis, how many elements had each size. Empty where the rank varies."""
    followed: Any = field(repr=False)
    """Its value for the one record that is followed through the stages, without the batch axis. None if not known."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    file: str | None = None
    line: int | None = None
    source: str = ""
    static: Any = None
    """Nested as the element is, with a shape for each tensor. Unknown rank is None."""
    dynamic: Any = field(default_factory=list)
    """Nested in the same way, with the shapes seen and their counts."""
    elements: int = 0
    elements_in: int | None = None
    tensors: list[Tensor] = field(default_factory=list)
    seconds: float = 0
    seconds_per_element: float | None = None
    slowest: bool = False
    failed: bool = False
    inputs: list[int] = field(default_factory=list)
    """The stages it reads from, by position."""
    inner: list["Stage"] = field(default_factory=list)
    """The calls inside the function of a `flat_map` or an `interleave`."""
    function: str = field(default="", repr=False)
    """The name of the function that it was given."""
    is_batched: bool = field(default=False, repr=False)
    """The first axis of its elements is that of a batch."""


@dataclass(frozen=True, kw_only=True)
class Failure:
    phase: str = "run"
    """`build` or `run`."""
    stage: str
    stage_line: int | None
    file: str | None = None
    line: int | None = None
    """Inside the stage's function, where the error is from there."""
    source: str = ""
    cause: Cause | None
    """None for an error that is not recognised."""
    confirmed: bool
    error: str
    message: str
    locations: Sequence[Location] = field(default_factory=list)
    origin: str
    """Which records are to blame, or why that is not known."""
    fix: str
    remedy: Fix | None = None
    """The fix, where one was run."""


class Purpose(StrEnum):
    TRAINING = auto()
    VALIDATION = auto()  # or testing
    UNKNOWN = auto()


@dataclass(frozen=True)
class Judgement:
    """The verdict on one property."""

    @property
    def is_checked(self) -> bool:
        return self.is_broken or not self.gaps

    property: Property
    is_broken: bool
    measured: list[str]
    """What was measured, and held."""
    gaps: list[str]
    """What could not be measured, and why."""


@dataclass(frozen=True)
class Preview:
    batch: list[Exhibit]
    """The images of the first examples that the model gets."""
    rows: list[dict[str, str]]
    """The same examples in words."""
    is_batched: bool
    is_true_to_order: bool
    """False where they were drawn from the start of the data, and the real shuffle draws from more."""
    journey: list[Exhibit]
    """One record after each stage that changes it."""
    again: list[Exhibit]
    """That record, made several times."""


@dataclass(frozen=True)
class Traced:
    """One of the datasets that go to the model."""

    name: str
    purpose: Purpose
    stages: list[Stage]
    elements: int
    preview: Preview | None = field(default=None, repr=False)


@dataclass(frozen=True, repr=False)
class Trace(Result):
    stages: list[Stage]
    """Of the dataset that fails, or else of the one that `output` picks."""
    failure: Failure | None
    findings: Findings
    complete: bool
    """The pipeline ran to its end, or for one whole pass if it has none."""
    coverage: str | None
    notes: list[str]
    elements: int = 0
    """That came out, with or without probes."""
    datasets: list[Traced] = field(default_factory=list)
    properties: list[Judgement] = field(default_factory=list)
    ignored: dict[str, int] = field(default_factory=dict)
    """The count of each code that was found and left out of the findings."""
    left_out: dict[str, str] = field(default_factory=dict, repr=False)
    config: Config = field(default_factory=Config, repr=False)

    def under(self, config: Config) -> "Trace":
        ignored = Counter[str]()
        for finding in (finding for finding in self.findings if finding.code in config.ignore):
            ignored[finding.code] += finding.count
        kept = Findings(finding for finding in self.findings if finding.code not in ignored)
        return replace(self, findings=kept, ignored=dict(ignored), config=config)

    def blocks(self) -> Iterable[Block]:
        from tfdebug.tracing.views.trace import view

        return view(self)

    @property
    def status(self) -> Status:
        if self.failure or any(self.config.fails(finding.severity) for finding in self.findings):
            return Status.FAULT
        return Status.PASSED if self.complete else Status.UNFINISHED

    @property
    def ok(self) -> bool:
        return self.status == Status.PASSED

    @property
    def checked(self) -> list[str]:
        return [each.property for each in self.properties if each.is_checked]

    @property
    def not_checked(self) -> dict[str, str]:
        gaps = {str(each.property): " ".join(each.gaps) for each in self.properties if not each.is_checked}
        return {**self.left_out, **gaps}
