"""Where in the source each step of a plan is written."""

import ast
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfdebug.tracing.fixes.editing import end_of, holds
from tfdebug.tracing.fixes.evaluating import UnfaithfulError
from tfdebug.tracing.profile.plans import CallPlan, PlanStep
from tfdebug.tracing.profile.sites import Site, name_start, span
from tfdebug.tracing.script.source import Edit

LOADERS_ATTRIBUTES = ("class_names", "file_paths")
"""A Keras loader's dataset has them, and one that is made of it has not."""
MOST_MOVED = 5


class Rewritten(NamedTuple):
    """The calls that stand at a site, in the place of the one that was written there."""

    site: Site
    calls: list[str]

    @property
    def span(self) -> ast.expr:
        """From the dot of a method, from the name of another call, or nothing after the dataset that `fit` gets."""
        node = self.site.node
        if not isinstance(node, ast.Call):
            return span(end_of(node), end_of(node))
        line, column = name_start(node)
        return span((line, column - self.site.is_method), end_of(node))

    @property
    def written(self) -> str:
        return self.site.source.text(self.span)

    def code(self, gap: str = "") -> str:
        """`gap` stands between two calls."""
        has_dot = self.site.is_method or not isinstance(self.site.node, ast.Call)
        return ("." if has_dot and self.calls else "") + f"{gap}.".join(self.calls)

    def edit(self) -> Edit:
        """To be made in memory, where every line keeps its number."""
        code = self._replace(calls=list(map(self._on_one_line, self.calls))).code()
        breaks = end_of(self.span)[0] - self.span.lineno
        return self.site.source.edit(self.span, code[:-1] + "\n" * breaks + ")" if code else "\\\n" * breaks)

    def _on_one_line(self, call: str) -> str:
        """AutoGraph tells the lambdas on a line apart by their parameters, so one that is new here gets one more."""
        tree = ast.parse(call)
        written = ast.dump(ast.parse(self.written.removeprefix(".")))
        for node in ast.walk(tree):
            if isinstance(node, ast.Lambda) and ast.dump(node) not in written:
                node.args.kwonlyargs.append(ast.arg(f"_{abs(hash(call))}"))
                node.args.kw_defaults.append(ast.Constant(None))
        return ast.unparse(tree)


def placed(written: CallPlan, plan: CallPlan) -> list[Rewritten]:
    """For each site that changes. As few steps as possible leave the site that they were written at."""
    places = {step.written.call: place for place, step in enumerate(written.trunk)}
    old = [step for step in plan.trunk if step.stage]
    pairs = itertools.combinations(old, 2)
    crossing = [(first, second) for first, second in pairs if places[first.written.call] > places[second.written.call]]
    movable = [
        step for step in reversed(old) if step.site and step.site.is_method and any(step in pair for pair in crossing)
    ]
    for count in range(MOST_MOVED + 1):
        for moved in itertools.combinations(movable, count):
            is_enough = all(first in moved or second in moved for first, second in crossing)
            if is_enough and (calls := _calls_by_site(written, plan, moved)):
                return list(_changed(written, calls | {step.site: _calls(step) for step in plan.branches if step.site}))
    raise UnfaithfulError("The calls are too far apart in the source, or other code uses the datasets between them.")


def _calls(step: PlanStep) -> list[str]:
    return [".".join([*step.before, step.code, *step.after])]


def _calls_by_site(written: CallPlan, plan: CallPlan, moved: Sequence[PlanStep]) -> dict[Site, list[str]] | None:
    """A step that is new or has moved goes behind the last that stays, or else in front of the next."""
    chains = _chains(written)
    calls: dict[Site, list[str]] = {step.site: [] for step in written.trunk if step.site}
    waiting: list[PlanStep] = []
    last: Site | None = None

    def fits(step: PlanStep, site: Site) -> bool:
        return not step.site or (step.site.block == site.block and chains[step.site] == chains.get(site))

    for step in plan.trunk:
        if step.stage and step not in moved:
            if waiting and not (step.site and step.site.is_method and all(fits(each, step.site) for each in waiting)):
                return None
            if step.site:
                calls[step.site] += [call for each in (*waiting, step) for call in _calls(each)]
            waiting = []
            last = step.site
        elif last and not waiting and fits(step, last) and can_be_extended(written, last):
            calls[last] += _calls(step)
        else:
            waiting.append(step)
    if waiting and (not plan.handover or any(step.site for step in waiting)):
        return None
    return calls | ({plan.handover: [step.code for step in waiting]} if plan.handover and waiting else {})


def can_be_extended(written: CallPlan, site: Site) -> bool:
    """A call behind this one would reach nothing but the rest of the pipeline."""
    sites = [step.site for step in written.trunk]
    if site is not sites[-1]:
        following = sites[sites.index(site) + 1]
        return following is not None and site.feeds_only(following)
    is_unpacked = any(isinstance(target, ast.Tuple | ast.List) for target in getattr(site.around[-1], "targets", ()))
    has_more = is_unpacked or '"both"' in site.source.text(site.node).replace("'", '"')
    return site.is_method or not (has_more or any(name in site.source.code for name in LOADERS_ATTRIBUTES))


def _chains(written: CallPlan) -> dict[Site, int]:
    """The same number for sites of which each feeds only the next."""
    sites = [step.site for step in written.trunk]
    breaks = (not (site and later and site.feeds_only(later)) for site, later in itertools.pairwise(sites))
    return {site: chain for site, chain in zip(sites, itertools.accumulate(breaks, initial=0), strict=True) if site}


def _changed(written: CallPlan, calls: dict[Site, list[str]]) -> Iterator[Rewritten]:
    before = {step.site: [step.code] for step in (*written.trunk, *written.branches)}
    changed = [Rewritten(site, own) for site, own in calls.items() if own != before.get(site)]
    for each in changed:
        others = (other for other in changed if other is not each and other.site.source is each.site.source)
        if any(holds(each.span, other.site.node) for other in others):
            raise UnfaithfulError("One of the calls is an argument of another.")
        yield each
