"""Reading the Python functions that a pipeline calls, for state and randomness. What cannot be told is unsafe."""

import ast
import contextlib
import inspect
import os
import re
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.fixes.editing import TF_FUNCTION
from tfdebug.tracing.script.source import Place, PythonFile, codes_in, is_users

CHANGING = re.compile(r"(?i)rand|shuffle|choice|augment|uuid|^time$|^now$|^rng$|^next$")
"""Names in Python code whose result may be another each time."""
DRAWING_LIBRARIES = re.compile(r"random|secrets|mentations|imgaug|torchvision|nlpaug")
NOT_FOR_THREADS = ("seed", "set_seed", "chdir", "write", "save", "imwrite", "figure", "subplots", "savefig")
CONSTANTS = (type(None), int, float, str, bytes, tuple, frozenset, os.PathLike, re.Pattern, np.generic, tf.DType)
TABLES = (list, dict, set, np.ndarray)
READS = ("get", "index", "shape", "dtype", "keys", "values", "items", "copy", "astype")


def as_written(function: Any, called_at: Place | None) -> Any:
    """The user's own function, where AutoGraph has translated it with the function that it is defined in."""
    if not _is_translated(function) or not called_at:
        return function
    new = function.__code__
    cells = dict(zip(new.co_freevars, function.__closure__ or (), strict=True))
    codes = codes_in(compile(PythonFile(called_at.file).code, called_at.file, "exec"))
    alike = [code for code in codes if _heading(code) == _heading(new) and set(code.co_freevars) <= set(cells)]
    if not alike:
        return function
    code = min(reversed(alike), key=lambda code: abs(code.co_firstlineno - called_at.line))
    closure = tuple(cells[name] for name in code.co_freevars)
    return types.FunctionType(code, function.__globals__, None, function.__defaults__, closure)


def _is_translated(function: Any) -> bool:
    return isinstance(function, types.FunctionType) and "__autograph_generated" in function.__code__.co_filename


def _heading(code: types.CodeType) -> tuple[str, ...]:
    return code.co_name, *code.co_varnames[: code.co_argcount]


def may_vary(function: Any) -> bool:
    """A Python function may give something else for the same arguments."""
    if shared_state(function):
        return True
    reached = list(functions_reached(function))
    values = [function, *(value for code in reached for value in code.shared.values())]
    homes = [getattr(value, "__module__", None) or getattr(value, "__name__", "") for value in values]
    words = [getattr(function, "__name__", ""), *(word for code in reached for word in code.words)]
    return any(map(CHANGING.search, words)) or any(map(DRAWING_LIBRARIES.search, homes))


def shared_state(function: Any) -> str:
    """How the calls of a Python function may affect each other. Empty where they only read what they share."""
    if not _is_function(function):
        return "calls a Python object that may not be safe in threads"
    try:
        reached = list(functions_reached(function))
    except (OSError, SyntaxError):
        return "calls Python code whose source is not at hand"
    names = [name for code in reached for name in code.unsafe_names]
    return f"calls Python code that uses {names[0]}, which may not be safe in threads" if names else ""


def _is_function(value: Any) -> bool:
    """Not a method, which has an object to change."""
    owner = getattr(value, "__self__", None)
    is_routine = inspect.isroutine(value) or isinstance(value, np.ufunc | type(np.concatenate))
    return is_routine and (owner is None or isinstance(owner, types.ModuleType))


class OwnFunction:
    """One of the user's functions."""

    def __init__(self, function: types.FunctionType) -> None:
        self.file = function.__code__.co_filename
        self.tree = _tree_of(function)
        self.nodes = list(ast.walk(self.tree))
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        outside = {**function.__globals__, **{name: cell.cell_contents for name, cell in cells}}
        own = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        names = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        self.shared = {name: outside[name] for name in sorted(names - own) if name in outside}
        parameters = inspect.signature(function).parameters.items()
        self.shared |= {name: each.default for name, each in parameters if each.default is not each.empty}
        plain = (name for name in names if not inspect.ismodule(self.shared.get(name)))
        self.words = [*plain, *(node.attr for node in self.nodes if isinstance(node, ast.Attribute))]

    @property
    def unsafe_names(self) -> Iterator[str]:
        yield from (name for node in self.nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names)
        yield from (word for word in self.words if word in NOT_FOR_THREADS)
        for parent in self.nodes:
            if isinstance(parent, ast.Subscript | ast.Attribute) and not isinstance(parent.ctx, ast.Load):
                yield from {ast.unparse(parent).split("[")[0].split(".")[0]} & set(self.shared)
            for node in ast.iter_child_nodes(parent):
                if (
                    isinstance(node, ast.Name)
                    and node.id in self.shared
                    and not _only_reads(parent, self.shared[node.id])
                ):
                    yield node.id


def _only_reads(use: ast.AST, value: Any) -> bool:
    if isinstance(value, TABLES):
        is_read = isinstance(use, ast.Attribute) and use.attr in READS
        is_counted = isinstance(use, ast.Call) and ast.unparse(use.func) in ("len", "zip", "enumerate", "sorted")
        return (
            is_read
            or is_counted
            or isinstance(use, ast.Subscript | ast.BinOp | ast.Compare | ast.For | ast.comprehension)
        )
    is_library_class = inspect.isclass(value) and not _is_own_class(value)
    return isinstance(value, (*CONSTANTS, types.ModuleType)) or _is_function(value) or is_library_class


def _is_own_class(value: type) -> bool:
    with contextlib.suppress(TypeError, OSError):
        return is_users(inspect.getfile(value))
    return value.__module__ == "__main__"


def functions_reached(function: Any, seen: set[Any] | None = None) -> Iterator[OwnFunction]:
    """The function and those that it names, where they are the user's."""
    seen = set() if seen is None else seen
    function = getattr(function, "python_function", function) if isinstance(function, TF_FUNCTION) else function
    if _is_translated(function):
        raise OSError(f"{function.__name__} is AutoGraph's translation.")
    if isinstance(function, types.FunctionType) and is_users(function.__code__.co_filename) and function not in seen:
        seen.add(function)
        yield (code := OwnFunction(function))
        modules = [value for value in code.shared.values() if isinstance(value, types.ModuleType)]
        members = [vars(module).get(word) for module in modules for word in code.words]
        for value in (*code.shared.values(), *members):
            yield from functions_reached(value, seen)


def _tree_of(function: types.FunctionType) -> ast.AST:
    """Of the lambdas that start on one line, the innermost."""
    code = function.__code__
    tree = ast.parse("".join(inspect.findsource(code)[0]))
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and code.co_firstlineno in (each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    ]
    if not found:
        raise OSError(f"{code.co_name} is not in its file.")
    return found[-1]
