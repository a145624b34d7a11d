"""Finding and editing the user's functions that a `map` runs."""

import ast
import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfdebug.tracing.capture.graphs import traced_lines
from tfdebug.tracing.profile.effects import ops_of
from tfdebug.tracing.profile.plans import Step
from tfdebug.tracing.script.source import PythonFile, is_users


class Definition(NamedTuple):
    source: PythonFile
    node: ast.FunctionDef

    @property
    def uses(self) -> int:
        """How often its file names it."""
        nodes = ast.walk(self.source.tree)
        return sum(self.node.name in (getattr(node, "id", ""), getattr(node, "attr", "")) for node in nodes)


def definitions_run_by(step: Step) -> Iterator[Definition]:
    """The user's functions in which the ops of a stage were made. Not the one that holds the stage's own call."""
    lines = {place for op in ops_of(step.written) for place in traced_lines(op) if is_users(place.file)}
    for file in sorted({file for file, _ in lines}):
        source = PythonFile(file)
        found = {source.around(line) for name, line in lines if name == file}
        own = [node for node in found if isinstance(node, ast.FunctionDef)]
        for node in sorted(own, key=lambda node: node.lineno):
            if file != step.place.source.file or node.lineno != getattr(step.place.scope, "lineno", 0):
                yield Definition(source, node)


def function_of(step: Step) -> Any:
    """Under a `tf.function` or a `partial`."""
    function = step.written.node.function
    return inspect.unwrap(getattr(function, "func", function))  # type: ignore[arg-type]
