"""Which class of the new version each old class has become."""

from collections import Counter
from collections.abc import Mapping

from tfdebug.tools.diff.outline import Classes

Flows = Mapping[tuple[str, str], int]
"""How many labels of the records in both versions went from an old class to a new one."""


def successors(old: Classes, new: Classes, flows: Flows) -> dict[str, str]:
    """By name where both have names, else by number, unless the records show that whole classes went elsewhere."""
    by_name = (old.named and new.named) or not (old.numbers and new.numbers)
    if by_name:
        same = {name: name for name in old.counts if name in new.counts}
    else:
        numbered = {number: name for name, number in new.numbers.items()}
        same = {name: numbered[number] for name, number in old.numbers.items() if number in numbered}
    moves = _moves(flows, same, fixed=same if by_name else {})
    # A few relabelled records that were alone in their class are no renumbering.
    if not by_name and sum(flows[move] for move in moves.items()) < 2 * len(moves):
        return same
    taken = set(moves.values())
    return {name: other for name, other in same.items() if other not in taken} | moves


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
