"""The verdict, a bar a stage before and after, the diff, and what is left."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tfdebug.render.blocks import Block, Code, Diagram, Heading, Section, Sheet, Text, Tone
from tfdebug.render.result import claim
from tfdebug.tracing.profile.report import HARDLY_WAITS, Gain, Profile, Rate, Speed

CLEARLY_MORE = 1.1
LONGEST_BAR = 24
"""In characters, on the terminal."""


class CostBar(NamedTuple):
    label: str
    seconds: float
    look: str
    remark: str = ""

    @property
    def time(self) -> str:
        return f"{self.seconds * 1e3:,.2f} ms" if self.seconds >= 1e-3 else f"{self.seconds * 1e6:,.1f} µs"


@dataclass(frozen=True)
class CostBars(Diagram):
    """The time of an example in each stage, on one scale."""

    template = "costs.html"
    groups: dict[str, list[CostBar]]

    @property
    def longest(self) -> float:
        return max(bar.seconds for bars in self.groups.values() for bar in bars)

    def as_text(self) -> Iterable[Block]:
        for title, bars in self.groups.items():
            rows = [{title: bar.label, "an example": bar.time, "": self._drawn(bar)} for bar in bars]
            yield Sheet(rows)

    def _drawn(self, bar: CostBar) -> str:
        return f"{'#' * round(LONGEST_BAR * bar.seconds / self.longest)} {bar.remark}".strip()


def view(profile: Profile) -> Iterator[Block]:
    verdict, *scope = claim(profile, *_headline(profile))
    yield verdict
    speeds: dict[str, Speed] = {"As written": profile, **({"With the diff": profile.tuned} if profile.tuned else {})}
    yield CostBars({title: list(_bars(speed, profile)) for title, speed in speeds.items()})
    yield Sheet([row for title, speed in speeds.items() for row in _rates(title, speed, profile.cores)])
    if tuned := profile.tuned:
        yield Heading("The edits")
        yield Sheet([{"edit": gain.edit, "gain": _gain_text(gain)} for gain in tuned.gains])
        yield Code(tuned.diff.replace("\r\n", "\n").rstrip("\n"), "diff")
        yield Text(tuned.checked, quiet=True)
    yield Heading("What is left")
    yield from map(Text, profile.left)
    if profile.rejected:
        yield Section(
            "Edits that were not kept", lambda: [Text(f"{edit}. {why}") for edit, why in profile.rejected.items()]
        )
    yield from scope
    yield from (Text(note, quiet=True) for note in profile.notes)


def _headline(profile: Profile) -> tuple[Tone, str]:
    words = f"The input gives {_rate_text(profile, ' examples a second')}, limited by {profile.bottleneck}."
    if profile.waiting is not None:
        words += f" Training waits for it about {profile.waiting:.0%} of the time."
    if not (tuned := profile.tuned):
        return "info", f"{words} No edit made it faster." if profile.rejected else words
    if (times := tuned.examples_per_second / profile.examples_per_second) < CLEARLY_MORE:
        return "info", f"{words} The diff hardly changes that rate: see what each edit gains."
    words += f" With the diff it gives {_rate_text(tuned)}, {times:,.1f} times as many"
    words += "." if tuned.waiting is None else f", and training waits {tuned.waiting:.0%}."
    return "info" if profile.waiting is not None and profile.waiting < HARDLY_WAITS else "warning", words


def _rate_text(speed: Speed, unit: str = "") -> str:
    is_later = speed.examples_per_second != speed.first_epoch.examples_per_second
    return f"{speed.examples_per_second:,.0f}{unit}" + (" after the first epoch" if is_later else "")


def _bars(speed: Speed, profile: Profile) -> Iterator[CostBar]:
    for cost in speed.stages:
        remark = "first epoch only" if cost.is_cached else f"{cost.cores:.1f} cores" if cost == speed.bottleneck else ""
        look = "limit" if cost == speed.bottleneck else "cached" if cost.is_cached else "stage"
        yield CostBar(str(cost), cost.seconds_per_example, look, remark)
    if profile.model:
        yield CostBar(f"the model's step on the {profile.model.device}", profile.model.seconds_per_example, "model")


def _rates(title: str, speed: Speed, cores: int) -> Iterator[dict[str, str]]:
    def row(epoch: str, rate: Rate) -> dict[str, str]:
        return {
            "": title,
            "epoch": epoch,
            "examples a second": f"{rate.examples_per_second:,.0f}",
            "cores in use": f"{rate.cores:.1f} of {cores}",
            "first batch": f"{rate.seconds_to_first_batch:.2f} s",
            "timed on": f"{'all' if rate.is_whole else 'the first'} {rate.examples:,} examples",
        }

    if speed.first_epoch == speed.later_epochs:
        yield row("each", speed.first_epoch)
    else:
        yield row("first", speed.first_epoch)
        yield row("later", speed.later_epochs)


def _gain_text(gain: Gain) -> str:
    if gain.first_epoch != gain.later_epochs:
        return f"{gain.first_epoch:,.1f}× in the first epoch, {gain.later_epochs:,.1f}× later"
    start = f", first batch {gain.first_batch:,.0f}× sooner" if gain.first_batch > 2 * gain.first_epoch else ""
    return f"{gain.first_epoch:,.1f}×{start}"
