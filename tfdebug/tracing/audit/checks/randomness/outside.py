"""Numbers that are drawn outside a stage's function, and that it uses as if each element had its own."""

import ast
import inspect
import re
from collections.abc import Iterator
from types import FunctionType, GeneratorType
from typing import Any

import numpy as np

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.script.drawing import Noted
from tfdebug.tracing.script.source import Place, PythonFile, is_users, spans

DRAW = re.compile(r"(.*\.)?(random|rng)\.(uniform|normal|gauss|choice|integers|random|rand|randint|randrange)")
SETTING = re.compile("seed|size|width|height|fold|class|label|index|idx", re.IGNORECASE)
"""One of these may well be drawn once for a whole run."""


def drawn_outside(function: Any, seen: tuple[Any, ...] = ()) -> Iterator[Noted]:
    """By the names of the numbers that it uses, itself or through the user's functions that it calls."""
    if not isinstance(function, FunctionType) or function in seen or not is_users(function.__code__.co_filename):
        return
    try:
        used = inspect.getclosurevars(function)
    except ValueError:  # a name that has no value yet
        return
    for name, value in {**used.globals, **used.nonlocals}.items():
        yield from drawn_outside(value, (*seen, function))
        if _is_a_draw(name, value) and (place := _drawn_at(name, function)):
            yield Noted(name, place)


def drawn_before_batches(given: Any) -> Iterator[Noted]:
    """Numbers that a `PyDataset` draws only in `__init__`, or a generator only before its loop, and then uses."""
    is_generator = isinstance(given, GeneratorType)
    method = getattr(type(given), "__getitem__", None)
    code = given.gi_code if is_generator else getattr(method, "__code__", None)
    if not code or not is_users(code.co_filename):
        return
    yield from drawn_outside(method)
    nodes = ast.walk(PythonFile(code.co_filename).tree)
    kind: Any = ast.FunctionDef if is_generator else ast.ClassDef
    for scope in [node for node in nodes if isinstance(node, kind) and spans(node, code.co_firstlineno)][-1:]:
        starts = [scope] if is_generator else [each for each in scope.body if getattr(each, "name", "") == "__init__"]
        uses = [(ast.unparse(each), type(each.ctx)) for each in ast.walk(scope) if hasattr(each, "ctx")]
        for node in (node for start in starts for node in start.body if isinstance(node, ast.Assign)):
            name = ast.unparse(node.targets[0])
            value = (
                given.gi_frame and given.gi_frame.f_locals.get(name)
                if is_generator
                else vars(given).get(name.partition(".")[2])
            )
            is_kept = uses.count((name, ast.Store)) == 1 and (name, ast.Load) in uses
            if is_kept and _is_a_draw(name, value) and _draws(node):
                yield Noted(name, Place(code.co_filename, node.lineno))


def _is_a_draw(name: str, value: Any) -> bool:
    is_number = isinstance(value, int | float | np.number | np.bool_ | tf.Tensor) and np.ndim(value) == 0
    return is_number and not SETTING.search(name)


def _draws(node: ast.AST) -> bool:
    return any(DRAW.fullmatch(ast.unparse(call.func)) for call in ast.walk(node) if isinstance(call, ast.Call))


def _drawn_at(name: str, function: FunctionType) -> Place | None:
    """The nearest scope that assigns it must do so once, and in no loop, which may draw anew for each epoch."""
    code = function.__code__
    tree = PythonFile(code.co_filename).tree
    outer = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and spans(node, code.co_firstlineno)]
    for body in (*(each.body for each in reversed(outer)), tree.body):
        assigned = [node for node in body if isinstance(node, ast.Assign) and name in map(ast.unparse, node.targets)]
        if assigned:
            is_drawn = len(assigned) == 1 and _draws(assigned[0])
            return Place(code.co_filename, assigned[0].lineno) if is_drawn else None
    return None
