"""Lines for a dataset that was built before the trace began. It keeps no trace of them, so the source is searched."""

import ast
import sys
import traceback
from typing import Any

from tfdebug.tracing.adapter.nodes import Node, NodeKind, node_of
from tfdebug.tracing.script.recording import Call, Recording
from tfdebug.tracing.script.source import Place, PythonFile, innermost, name_of, spans


def match_lines(dataset: Any, record: Recording) -> None:
    """Only where the caller's file has the stages' calls in a row: just before the trace, or in one function alone."""
    stack = reversed([(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe())])
    if not (caller := innermost(stack)):
        return
    nodes = _in_order(dataset)
    source = PythonFile(caller.file)
    names = [node.name for node in nodes]

    def calls_in(scope: ast.AST) -> list[ast.Call]:
        functions = (node for node in ast.walk(scope) if isinstance(node, ast.FunctionDef | ast.Lambda))
        nested = {id(call) for function in functions if function is not scope for call in ast.walk(function)}
        calls = [call for call in source.calls(*names, within=scope) if id(call) not in nested]
        return sorted(calls, key=lambda call: (call.end_lineno, call.end_col_offset))  # arguments come first

    scopes = [node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef)]
    own = [scope for scope in scopes if spans(scope, caller.line)]
    latest = [call for call in calls_in(own[-1] if own else source.tree) if call.lineno <= caller.line][-len(names) :]
    for candidates in ([latest], [calls_in(scope) for scope in scopes]):
        matches = [calls for calls in candidates if [name_of(call) for call in calls] == names]
        if len(matches) == 1:
            for node, call in zip(nodes, matches[0], strict=True):
                place = Place(caller.file, call.func.end_lineno or call.lineno)
                record.made[id(node.dataset)] = node.dataset, Call(node.name, place)
            return


def _in_order(dataset: Any) -> list[Node]:
    node = node_of(dataset)
    earlier = [inner for source in node.inputs for inner in _in_order(source)]
    if node.kind is NodeKind.READER and [inner.name for inner in earlier] == ["list_files"] and not earlier[0].size:
        return [node]  # the reader listed its own files
    return [*earlier, node]
