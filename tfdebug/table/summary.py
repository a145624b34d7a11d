"""Totals for one feature. They add up across parts, so most questions need no column at all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tfdebug.formats.cells import Stored

VOCABULARY = 2048
Range = tuple[float, float] | None


@dataclass(frozen=True)
class Summary:
    kinds: dict[str, int]
    """Records by the name of their `Stored` kind, leaving out those without the key."""
    values: dict[str, int]
    """Values by the column that counts them: `bytes`, `numbers`, and the `ints` and `floats` that the table keeps."""
    filled: int = 0
    """Records with at least one value."""
    count: Range = None
    """The fewest and most values in those records."""
    steps: Range = None
    step_count: Range = None
    """The fewest and most values in a step of a feature list."""
    number: Range = None
    """The lowest and highest finite number."""
    total: float = 0
    """The sum of the finite numbers."""
    non_finite: int = 0
    length: Range = None
    """The shortest and longest bytes value that is not empty."""
    total_length: int = 0
    empty_values: int = 0
    formats: dict[str, int] = field(default_factory=dict)
    """Bytes values by the label of their header's codec, where they have one."""
    vocabulary: dict[str, int] | None = None
    """How often each text occurs; None unless all values are short texts, and few are distinct."""

    @property
    def kind(self) -> Stored:
        """The type that most records give."""
        typed = [kind for kind in (Stored.BYTES, Stored.FLOAT, Stored.INT) if self.kinds.get(kind.name)]
        return max(typed, key=lambda kind: self.kinds[kind.name], default=Stored.NO_KIND)

    @property
    def mean(self) -> float | None:
        finite = self.values["numbers"] - self.non_finite
        return self.total / finite if finite else None


def from_json(fields: dict[str, Any]) -> Summary:
    ranges: dict[str, Any] = {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return Summary(**fields | ranges)


def merge(summaries: Sequence[Summary]) -> Summary:
    if len(summaries) == 1:
        return summaries[0]

    def widest(name: str) -> Range:
        ranges = [pair for summary in summaries if (pair := getattr(summary, name))]
        return (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None

    def tally(name: str) -> dict[str, int]:
        counts: dict[str, int] = {}
        for summary in summaries:
            for word, count in getattr(summary, name).items():
                counts[word] = counts.get(word, 0) + count
        return counts

    vocabulary = tally("vocabulary") if all(summary.vocabulary is not None for summary in summaries) else None
    sums = ("filled", "total", "non_finite", "total_length", "empty_values")
    merged: dict[str, Any] = {name: sum(getattr(summary, name) for summary in summaries) for name in sums}
    merged |= {name: widest(name) for name in ("count", "steps", "step_count", "number", "length")}
    return Summary(
        kinds=tally("kinds"),
        values=tally("values"),
        formats=tally("formats"),
        vocabulary=vocabulary if vocabulary is None or len(vocabulary) <= VOCABULARY else None,
        **merged,
    )
