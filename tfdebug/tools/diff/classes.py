"""Which class of the new version each old class has become, and what that changes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tfdebug.findings import Severity
from tfdebug.text import counted, listed
from tfdebug.tools.diff.outline import ClassOutline
from tfdebug.tools.review.checks import changes
from tfdebug.tools.review.checks.check import Check

NAMED = 6
BY_CHANCE = 0.001
Flows = Mapping[tuple[str, str], int]
"""How many labels of the records in both versions went from an old class to a new one."""


class ClassChange(NamedTuple):
    check: Check
    message: str
    severity: Severity = "error"
    added: Sequence[str] = ()


def successors(old: ClassOutline, new: ClassOutline, flows: Flows) -> dict[str, str]:
    """By name where both have names, else by number, unless the records show that whole classes went elsewhere."""
    by_name = (old.named and new.named) or not (old.numbered and new.numbered)
    if by_name:
        same = {name: name for name in old.counts if name in new.counts}
    else:
        numbered = {number: name for name, number in new.numbered.items()}
        same = {name: numbered[number] for name, number in old.numbered.items() if number in numbered}
    moves = _moves(flows, same, fixed=same if by_name else {})
    # A few relabelled records that were alone in their class are no renumbering.
    if not by_name and sum(flows[move] for move in moves.items()) < 2 * len(moves):
        return same
    taken = set(moves.values())
    found = {name: other for name, other in same.items() if other not in taken} | moves
    return {name: found[name] for name in old.counts if name in found}


def _moves(flows: Flows, same: Mapping[str, str], fixed: Mapping[str, str]) -> dict[str, str]:
    """The classes that went mostly to another, which is made mostly of them."""
    leaving: Counter[str] = Counter()
    for (name, _), count in flows.items():
        leaving[name] += count
    largest_first = sorted(flows, key=lambda flow: -flows[flow])
    goes_to = {name: other for name, other in largest_first if 2 * flows[name, other] > leaving[name]}
    taken = {*fixed.values(), *(other for name, other in goes_to.items() if same.get(name) == other)}
    wanted = set(goes_to.values())
    moves = {}
    for name, other in goes_to.items():
        was_split = flows.get((name, same.get(name, ""))) and same[name] not in wanted
        if name not in fixed and other not in taken and not was_split:
            moves[name] = other
            taken.add(other)
    return moves


def is_missed(share: float, records: int) -> bool:
    """Whether so many records would hardly ever lack, by chance, what had that share of the old version."""
    return bool((1 - share) ** records < BY_CHANCE)


def class_changes(old: ClassOutline, new: ClassOutline, kept: Mapping[str, str], records: int) -> Iterator[ClassChange]:
    """`kept` is what `successors` gives, and `records` is the size of the new version."""
    before, after = old.numbered, new.numbered
    if before and after and (moved := [name for name, other in kept.items() if before[name] != after[other]]):
        moves = [f"{name if old.named else ''} {before[name]} → {after[kept[name]]}".strip() for name in moved]
        yield ClassChange(changes.renumbered_classes, _classes_are("renumbered", moves))
    if old.named and new.named and (renamed := [f"{name} → {other}" for name, other in kept.items() if name != other]):
        yield ClassChange(changes.renamed_class, _classes_are("renamed", renamed))
    total = max(sum(old.counts.values()), 1)
    known = set(kept.values())
    if added := [name for name, count in new.counts.items() if name not in known and (count or old.listed)]:
        # Good and Turing: the classes seen once say how much of another sample is in classes not seen at all.
        seen_once = 0 if old.listed else list(old.counts.values()).count(1)
        expected = seen_once / total * sum(new.counts.values())
        is_usual = seen_once > 1 and sum(new.counts[name] for name in added) <= 3 * expected
        yield ClassChange(changes.new_class, _classes_are("new", added), "warning" if is_usual else "error", added)
    unlisted = {name for name in old.counts if name not in kept} if old.listed and new.listed else set()
    emptied = {name for name, count in old.counts.items() if count and not (name in kept and new.counts[kept[name]])}
    if lost := [name for name in old.counts if name in unlisted or name in emptied]:
        # The old share is an estimate, so the new version counts for no more than the old one.
        is_sure = unlisted or is_missed(max(old.counts[name] for name in lost) / total, min(records, total))
        yield ClassChange(changes.lost_class, _classes_are("gone", lost), "error" if is_sure else "warning")


def _classes_are(what: str, names: list[str]) -> str:
    return f"{counted(len(names), 'class is', 'classes are')} {what}: {listed(names, NAMED)}."
