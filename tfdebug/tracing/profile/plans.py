"""A pipeline as the calls in its source, which an edit may change, reorder and add to."""

import ast
import functools
import itertools
import linecache
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.fixes.editing import end_of, holds, start_of
from tfdebug.tracing.profile.samples import Pipeline
from tfdebug.tracing.script.recording import Call
from tfdebug.tracing.script.source import Edit, PythonFile, argument, name_of


class Aim(Enum):
    """What an edit must measurably improve."""

    RATE = auto()  # of the first epoch or of the later ones
    READING = auto()  # the same, where reading takes enough of the time to matter
    ALL_EPOCHS = auto()  # by enough to be worth memory
    FIRST_BATCH = auto()
    OVERLAP = auto()  # the rate with the model's step after each batch


@dataclass(frozen=True, eq=False)
class Site:
    """Where a call is written, or where the pipeline is handed to `fit`."""

    source: PythonFile
    node: ast.expr
    names: dict[str, Any] = field(repr=False)
    is_method: bool = False
    """Of a dataset, so other calls can go in front of it."""

    @functools.cached_property
    def around(self) -> list[ast.stmt | ast.Lambda]:
        """The statements and lambdas that it is in, outermost first."""
        nodes = ast.walk(self.source.tree)
        return [node for node in nodes if isinstance(node, ast.stmt | ast.Lambda) and holds(node, self.node)]

    @property
    def scope(self) -> ast.AST:
        functions = [node for node in self.around if isinstance(node, ast.FunctionDef | ast.Lambda)]
        return functions[-1] if functions else self.source.tree

    @functools.cached_property
    def block(self) -> int:
        """The same for two sites of which neither runs without the other."""
        statement = self.around[-1]
        branches = (node for node in ast.walk(statement) if isinstance(node, ast.IfExp) and holds(node, self.node))
        lists = (value for node in ast.walk(self.source.tree) for _, value in ast.iter_fields(node))
        bodies = (value for value in lists if isinstance(value, list) and statement in value)
        return id(next(itertools.chain(branches, bodies), statement))

    @property
    def receiver(self) -> ast.expr:
        """What stands before the dot, or the dataset that `fit` gets."""
        is_call = isinstance(self.node, ast.Call) and isinstance(self.node.func, ast.Attribute)
        return self.node.func.value if is_call else self.node  # type: ignore[attr-defined]

    @functools.cached_property
    def tf(self) -> str:
        """The file's name for TensorFlow. Empty where it has none."""
        return next((name for name, value in self.names.items() if value is tf), "")

    @property
    def autotune(self) -> str:
        own = (
            name for name, value in self.names.items() if name.startswith("AUTO") and type(value) is int and value == -1
        )
        return next(own, f"{self.tf}.data.AUTOTUNE" if self.tf else "-1")

    @property
    def is_last_use(self) -> bool:
        """Of a name, which may then be given another value."""
        nodes = [
            node for node in ast.walk(self.scope) if isinstance(node, ast.Name) and node.id == ast.unparse(self.node)
        ]
        is_own = any(isinstance(node.ctx, ast.Store) for node in nodes)
        is_in_loop = any(isinstance(node, ast.For | ast.While) for node in self.around)
        return is_own and not is_in_loop and max(nodes, key=start_of) is self.node

    def feeds_only(self, later: "Site") -> bool:
        """Nothing but that later call gets its result, so steps can move from one to the other."""
        if later.receiver is self.node:
            return True
        statement = self.around[-1]
        if later.scope is not self.scope or not isinstance(statement, ast.Assign) or statement.value is not self.node:
            return False
        name = ast.unparse(statement.targets[0])
        names = (node for node in ast.walk(self.scope) if isinstance(node, ast.Name | ast.Attribute))
        mentions = [node for node in names if ast.unparse(node) == name]
        after = [node for node in mentions if start_of(node) >= end_of(statement)]
        reads = sorted((node for node in after if isinstance(node.ctx, ast.Load)), key=start_of)
        is_replaced = name in map(ast.unparse, getattr(later.around[-1], "targets", ()))
        own = [node for node in reads if holds(later.around[-1], node)]
        return reads[:1] == own == [later.receiver] and (is_replaced or (len(reads) == 1 and name.isidentifier()))


@dataclass(frozen=True, eq=False)
class Step:
    """One call in a plan."""

    code: str
    """As in `batch(32)`. Empty for a call that cannot be edited."""
    site: Site | None = None
    """Where it was written. None for a new one."""
    stage: Pipeline | None = None
    """The last that it made, in the pipeline as written."""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """New calls that must run whenever this one does."""
    is_batchwise: bool = False
    """A `map` that now gets batches."""

    def __str__(self) -> str:
        function = self.argument(0, "map_func") if self.code and self.name == "map" else ""
        call = f"{self.name}({function})" if function.isidentifier() else self.name
        return f"{call} on line {self.stage.call.place.line}" if self.stage and self.stage.call.place else call

    @property
    def written(self) -> Pipeline:
        assert self.stage
        return self.stage

    @property
    def place(self) -> Site:
        assert self.site
        return self.site

    @property
    def name(self) -> str:
        return self.code.partition("(")[0].strip() or (self.stage.call.name if self.stage else "")

    @property
    def node(self) -> ast.Call:
        return ast.parse(self.code, mode="eval").body  # type: ignore[return-value]

    def argument(self, position: int, keyword: str) -> str:
        """Its code. Empty where it is not given."""
        given = argument(self.node, position, keyword)
        return ast.get_source_segment(self.code, given) or "" if given else ""

    def with_argument(self, position: int, keyword: str, value: str) -> "Step":
        call = self.node
        if given := argument(call, position, keyword):
            return replace(self, code=spliced(self.code, [(start_of(given), end_of(given), value)]))
        lines = [each.lineno for each in call.args] + [each.lineno for each in call.keywords]
        row = self.code.splitlines()[max(lines, default=1) - 1]
        is_one_a_line = len({1, *lines}) > len(lines) > 1
        gap = "\n" + row[: len(row) - len(row.lstrip())] if is_one_a_line else " "
        head = self.code[:-1].rstrip().removesuffix(",")
        return replace(self, code=f"{head},{gap}{keyword}={value}{self.code[len(head) :]}")


class Helper(NamedTuple):
    """A new function in the user's file."""

    name: str
    code: str
    file: str
    line: int
    """Of the function that it goes in front of."""
    globals: dict[str, Any]

    def defined(self) -> Any:
        """The function, which sees the names of the user's file."""
        file = f"<{self.name}, new>"
        linecache.cache[file] = (0, None, self.code.splitlines(keepends=True), file)  # for AutoGraph
        made: dict[str, Any] = {}
        exec(compile(self.code, file, "exec"), self.globals, made)
        return made[self.name]


@dataclass(frozen=True)
class Plan:
    trunk: tuple[Step, ...]
    """From the source, or from the last call that joins datasets, to the model."""
    branches: tuple[Step, ...]
    """The calls before such a join. They may change, but not move."""
    handover: Site | None
    is_for_training: bool
    edits: tuple[Edit, ...] = ()
    """Inside the functions that the steps are given."""
    helpers: tuple[Helper, ...] = ()
    tidying: tuple[Edit, ...] = ()
    """For the diff only: code that has moved to helpers gives way to a call of them."""

    def replacing(self, old: Step, *new: Step) -> "Plan":
        def within(steps: Sequence[Step]) -> tuple[Step, ...]:
            return tuple(each for step in steps for each in (new if step is old else [step]))

        return replace(self, trunk=within(self.trunk), branches=within(self.branches))

    def later(self, step: Step) -> tuple[Step, ...]:
        return self.trunk[self.trunk.index(step) + 1 :] if step in self.trunk else self.trunk


class Proposal(NamedTuple):
    """A plan with one edit more."""

    edit: str
    plan: Plan
    changes_functions: bool = False
    """Only a comparison of every tensor can show that it gives the same examples."""
    aim: Aim = Aim.RATE


def plan_of(pipeline: Pipeline, fit: Call | None, is_for_training: bool) -> Plan:
    """A call that runs more than once for this pipeline, as in a loop, is left alone in the trunk."""
    files = functools.cache(PythonFile)
    last = {stage.call: stage for stage in pipeline.stages()}
    counts = Counter((call.scene.file, call.scene.end) for call in last if call.scene)
    joins = [stage for stage in pipeline.stages() if len(stage.inputs) > 1]
    branched = {stage for source in joins[-1].inputs for stage in source.stages()} if joins else set()

    def step_of(call: Call, stage: Pipeline) -> Step:
        node = _call_at(files(call.scene.file), call.scene.end) if call.scene else None
        if not node or not call.scene or name_of(node) != call.name or counts[call.scene.file, call.scene.end] > 1:
            return Step("", None, stage)
        is_method = isinstance(call.scene.given.get("self"), tf.data.Dataset) and hasattr(tf.data.Dataset, call.name)
        site = Site(files(call.scene.file), node, call.scene.names, is_method)
        return Step(site.source.text(span(name_start(node), end_of(node))), site, stage)

    steps = list(itertools.starmap(step_of, last.items()))
    trunk = tuple(step for step in steps if step.stage not in branched)
    return Plan(
        trunk,
        tuple(step for step in steps if step.stage in branched),
        _handover(fit, files),
        is_for_training,
    )


def _handover(fit: Call | None, files: Callable[[str], PythonFile]) -> Site | None:
    if not fit or not fit.scene or not (node := _call_at(files(fit.scene.file), fit.scene.end)):
        return None
    given = argument(node, 0, "x")
    return Site(files(fit.scene.file), given, fit.scene.names) if isinstance(given, ast.Name) else None


def _call_at(source: PythonFile, end: Any) -> ast.Call | None:
    return next((node for node in ast.walk(source.tree) if isinstance(node, ast.Call) and end_of(node) == end), None)


def name_start(call: ast.Call) -> tuple[int, int]:
    line, column = end_of(call.func)
    return line, column - len(name_of(call).encode())


def span(start: tuple[int, int], end: tuple[int, int]) -> ast.expr:
    """A stretch of source that is no expression, for an `Edit`."""
    return ast.Name("", lineno=start[0], col_offset=start[1], end_lineno=end[0], end_col_offset=end[1])


def spliced(code: str, changes: Sequence[tuple[tuple[int, int], tuple[int, int], str]]) -> str:
    """With other text between each start and end. Unlike `edited`, it lets the lines move."""
    whole = code.encode()  # columns count bytes
    starts = [0, *itertools.accumulate(map(len, whole.splitlines(keepends=True)))]
    for (line, column), (last, end), text in sorted(changes, key=lambda change: change[:2], reverse=True):
        whole = whole[: starts[line - 1] + column] + text.encode() + whole[starts[last - 1] + end :]
    return whole.decode()
