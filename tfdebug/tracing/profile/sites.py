"""Where a call is written, and stretches of the source around it."""

import ast
import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.fixes.editing import end_of, holds, start_of
from tfdebug.tracing.script.source import PythonFile, name_of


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
