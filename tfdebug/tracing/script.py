"""Loading `FILE.py:FUNCTION` as Python would run the file, and leaving the process as it was."""

import contextlib
import difflib
import functools
import inspect
import linecache
import os
import sys
import threading
import tokenize
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tfdebug.errors import TfdebugError
from tfdebug.tracing.frames import is_users

_one_at_a_time = threading.RLock()
"""`sys.path`, `sys.argv` and `sys.modules` belong to the whole process."""


class Script(NamedTuple):
    path: str
    name: str

    @staticmethod
    def parse(target: str) -> "Script":
        path, colon, name = target.rpartition(":")
        if not colon or not all(word.isidentifier() for word in name.split(".")):
            raise TfdebugError(f"Name the pipeline as FILE.py:FUNCTION, as in train.py:make_dataset, not {target!r}.")
        if not os.path.isfile(path := os.path.abspath(os.path.expanduser(path))):
            raise TfdebugError(f"There is no file {path}.")
        return Script(path, name)

    @contextlib.contextmanager
    def builder(self, files: set[str] | None = None) -> Iterator[Callable[[], Any]]:
        """The file runs on the first call. `files` receives those of the user's that it imported."""
        with _one_at_a_time:
            before = sys.path[:], sys.argv, sys.dont_write_bytecode, set(sys.modules)
            sys.path[:0] = [os.path.dirname(self.path), self._package()[0], os.getcwd()]
            sys.argv, sys.dont_write_bytecode = [self.path], True
            linecache.checkcache()
            load = functools.cache(self._load)
            try:
                yield lambda: self._call(load())
            finally:
                sys.path[:], sys.argv, sys.dont_write_bytecode = before[:3]
                self._forget(set(sys.modules) - before[3], set() if files is None else files)

    def _package(self) -> tuple[str, str]:
        """The folder above the package that the file is in, and that package's name, for relative imports."""
        folder, names = os.path.dirname(self.path), list[str]()
        while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder):
            folder, name = os.path.split(folder)
            names.insert(0, name)
        return folder, ".".join(names)

    def _load(self) -> types.ModuleType:
        stem = os.path.splitext(os.path.basename(self.path))[0]
        module = types.ModuleType(stem if stem not in sys.modules else f"tfdebug_traced_{stem}")
        module.__file__, module.__package__ = self.path, self._package()[1]
        sys.modules[module.__name__] = module
        try:
            with tokenize.open(self.path) as file:
                code = compile(file.read(), self.path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            raise TfdebugError(f"{self.path} is not valid Python: {error}.") from error
        exec(code, vars(module))
        return module

    def _call(self, module: types.ModuleType) -> Any:
        try:
            found: Any = functools.reduce(getattr, self.name.split("."), module)
        except AttributeError:
            own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
            close = difflib.get_close_matches(self.name, own, 1) or own
            raise TfdebugError(
                f"{self.path} has no {self.name}. It has: {', '.join(close) or 'no functions'}."
            ) from None
        return without_arguments(found)() if callable(found) else found

    def _forget(self, imported: set[str], files: set[str]) -> None:
        """The next trace must see the user's modules as they are then."""
        files.add(self.path)
        for name in imported:
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str) and os.path.isabs(file) and is_users(file):
                files.add(file)
                del sys.modules[name]


def without_arguments(function: Callable[..., Any]) -> Callable[[], Any]:
    try:
        inspect.signature(function).bind()
    except TypeError as error:
        name = getattr(function, "__name__", "The function")
        raise TfdebugError(f"{name} is {error}. Give it a default, or trace a function that calls it.") from None
    return function
