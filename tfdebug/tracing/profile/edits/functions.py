"""Finding and editing the user's functions that a `map` runs."""

import ast
import inspect
from typing import Any, NamedTuple

from tfdebug.tracing.profile.plans import PlanStep
from tfdebug.tracing.profile.python_code import functions_reached
from tfdebug.tracing.script.source import PythonFile


class Definition(NamedTuple):
    source: PythonFile
    node: ast.FunctionDef

    @property
    def uses(self) -> int:
        """How often its file names it."""
        nodes = ast.walk(self.source.tree)
        return sum(self.node.name in (getattr(node, "id", ""), getattr(node, "attr", "")) for node in nodes)


def definitions_run_by(step: PlanStep) -> list[Definition]:
    """The user's function that a `map` is given, and those that it names. None where their source is not at hand."""
    try:
        reached = list(functions_reached(function_of(step)))
    except (OSError, SyntaxError):
        return []
    return [Definition(PythonFile(each.file), each.tree) for each in reached if isinstance(each.tree, ast.FunctionDef)]


def function_of(step: PlanStep) -> Any:
    """Under a `partial`, a `tf.function` or a method."""
    function: Any = step.written.node.function
    function = inspect.unwrap(getattr(function, "func", function))
    return getattr(function, "__func__", function)
