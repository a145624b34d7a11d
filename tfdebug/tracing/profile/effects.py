"""What a stage's function does besides giving a result: drawing random numbers, and keeping state.

What cannot be told counts as unsafe.
"""

import ast
import contextlib
import inspect
import os
import re
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
from tensorflow.python.eager import context

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.speed import python_function_of
from tfdebug.tracing.capture.flow import every_graph, every_op, is_random
from tfdebug.tracing.capture.graphs import PYTHON_OPS
from tfdebug.tracing.profile.samples import Pipeline
from tfdebug.tracing.script.source import is_users

WRITES = re.compile(r"Assign|Resource(Scatter|Strided|CountUp)|LookupTable(Insert|Remove|Import)|WriteFile|Rng|Queue")
CHANGING = re.compile(r"(?i)rand|shuffle|choice|augment|uuid|^time$|^now$|^rng$|^next$")
"""Names in Python code whose result may be another each time."""
DRAWS_UNSEEN = ("albumentations", "imgaug", "torchvision", "audiomentations", "nlpaug")
NOT_FOR_THREADS = ("seed", "set_seed", "chdir", "write", "save", "imwrite", "pyplot", "plt")
CONSTANTS = (type(None), int, float, str, bytes, tuple, frozenset, os.PathLike, re.Pattern, np.generic, tf.DType)
TABLES = (list, dict, set, np.ndarray)
READS = ("get", "index", "shape", "dtype", "keys", "values", "items", "copy", "astype")
CHOSEN_SEEDS = 100_000
"""Keras gives a layer without a seed one of up to a billion. People choose small ones."""


def ops_of(stage: Pipeline) -> list[Any]:
    """Also those in the functions of the datasets that its function makes."""
    graphs = every_graph(stage.node.graph) if stage.node.graph else []
    return [op for graph in graphs for op in graph.get_operations()]


def op_names(stage: Pipeline) -> set[str]:
    if not stage.node.graph:
        return set()
    whole = stage.node.graph.as_graph_def()
    return {node.op for nodes in (whole.node, *(each.node_def for each in whole.library.function)) for node in nodes}


def python_functions(stage: Pipeline) -> Iterator[Any]:
    """None stands for one that is out of reach, inside a dataset that the stage's function makes."""
    if stage.name == "from_generator":
        yield stage.call.scene.given.get("generator") if stage.call.scene else None
    found = [python_function_of(op) for op in ops_of(stage) if op.type in PYTHON_OPS]
    yield from found or [None] * len(op_names(stage) & set(PYTHON_OPS))


def is_stateless(stage: Pipeline) -> bool:
    """As tf.data sees it, to which reading a file is state."""
    return not any(op.op_def.is_stateful and op.type != "Assert" for op in every_op(stage.node.graph))


def may_change(stage: Pipeline) -> bool:
    """It may give something else for the same input."""
    if stage.node.is_whole or stage.name in ("random", "choose_from_datasets", "element"):
        return True
    names = " ".join(name for name in op_names(stage) if not name.startswith("Stateless"))
    if re.search(r"Random|TruncatedNormal|Multinomial|SampleDist|Shuffle|Variable|Timestamp", names):
        return True
    return bool(WRITES.search(names)) or any(map(may_vary, python_functions(stage)))


def why_serial(stage: Pipeline) -> str:
    """Why two calls of its function may not run at once. Empty where they may."""
    draws = [op for op in ops_of(stage) if is_random(op) and not op.type.startswith("Stateless")]
    variables = list(stage.node.graph.variables)
    seeds = [int(each[0]) for each in variables if "seed_generator_state" in each.name]
    functions = list(python_functions(stage))
    if any(map(WRITES.match, op_names(stage))) and not 0 < len(seeds) == len(variables):
        return "changes a variable, a table or a file"
    if reason := next(filter(None, map(shared_state, functions)), ""):
        return reason
    is_seeded = any(op.node_def.attr["seed"].i or op.node_def.attr["seed2"].i for op in draws)
    is_seeded |= any(seed < CHOSEN_SEEDS for seed in seeds) or len(set(seeds)) < len(seeds)
    is_seeded |= context.global_seed() is not None and (bool(seeds) or any(map(may_vary, functions)))
    return "draws seeded random numbers, which would go to other examples in each run" if is_seeded else ""


def may_vary(function: Any) -> bool:
    """A Python function may give something else for the same arguments."""
    if shared_state(function):
        return True
    words = [getattr(function, "__name__", ""), getattr(function, "__module__", None) or ""]
    for code in _reached(function):
        words += code.words
        words += [
            getattr(value, "__module__", None) or getattr(value, "__name__", "") for value in code.shared.values()
        ]
    return any(CHANGING.search(word) or word.startswith(DRAWS_UNSEEN) for word in words)


def shared_state(function: Any) -> str:
    """How the calls of a Python function may affect each other. Empty where they only read what they share."""
    if not _is_function(function):
        return "calls a Python object that may not be safe in threads"
    try:
        reached = list(_reached(function))
    except (OSError, SyntaxError):
        return "calls Python code whose source is not at hand"
    names = [name for code in reached for name in code.unsafe_names]
    return f"calls Python code that uses {names[0]}, which may not be safe in threads" if names else ""


def _is_function(value: Any) -> bool:
    """Not a method, which has an object to change."""
    owner = getattr(value, "__self__", None)
    is_routine = inspect.isroutine(value) or isinstance(value, np.ufunc | type(np.concatenate))
    return is_routine and (owner is None or isinstance(owner, types.ModuleType))


class _Code:
    """One of the user's functions."""

    def __init__(self, function: types.FunctionType) -> None:
        self.nodes = list(ast.walk(_tree_of(function)))
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        outside = {**function.__globals__, **{name: cell.cell_contents for name, cell in cells}}
        own = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        names = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        self.shared = {name: outside[name] for name in sorted(names - own) if name in outside}
        parameters = inspect.signature(function).parameters.items()
        self.shared |= {name: each.default for name, each in parameters if each.default is not each.empty}
        self.words = [*names, *(node.attr for node in self.nodes if isinstance(node, ast.Attribute))]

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


def _reached(function: Any, seen: set[Any] | None = None) -> Iterator[_Code]:
    """The function and those that it names, where they are the user's."""
    seen = set() if seen is None else seen
    if isinstance(function, types.FunctionType) and is_users(function.__code__.co_filename) and function not in seen:
        seen.add(function)
        yield (code := _Code(function))
        modules = [value for value in code.shared.values() if isinstance(value, types.ModuleType)]
        members = [vars(module).get(word) for module in modules for word in code.words]
        for value in (*code.shared.values(), *members):
            yield from _reached(value, seen)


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
