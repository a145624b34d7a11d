"""The training that the edited code would give, without running that code again.

A dataset is made again by its one call, where an edit is in that call, in a function that it traced, or before it.
"""

import ast
import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.functions import graphs_of
from tfdebug.tracing.adapter.nodes import inputs_of
from tfdebug.tracing.capture.graphs import PYTHON_OPS, traced_lines
from tfdebug.tracing.fixes.editing import end_of, holds, outermost, start_of
from tfdebug.tracing.fixes.evaluating import UnfaithfulError, evaluated
from tfdebug.tracing.fixes.losses import edited_loss
from tfdebug.tracing.handover.building import Run
from tfdebug.tracing.script.recording import Call, Recording
from tfdebug.tracing.script.scenes import MOST_SETTINGS, Scene
from tfdebug.tracing.script.source import Edit, Function, Place, PythonFile, WrittenCall, spans
from tfdebug.tracing.training import Training, training_in


class Remaking:
    """Made while the source is as the user wrote it, and used once the edits are applied."""

    def __init__(self, edits: Sequence[Edit], training: Training, record: Recording, failed: Call | None) -> None:
        """`failed` is the call that raised, where the code got no further."""
        self._training = training
        self._record = record
        self._failed = failed
        self._source = functools.cache(PythonFile)
        self._made: dict[Call, list[Any]] = defaultdict(list)
        for dataset, call in record.made.values():
            self._made[call].append(dataset)
        self._remade: dict[Call, dict[int, Any]] = {}
        scenes = [call.scene for call in (*self._made, training.call, failed) if call and call.scene]
        ends = {(scene.file, scene.end) for scene in scenes}
        self._homes = {edit: self._home_of(edit, ends) for edit in outermost(edits)}
        self._functions = {edit: home for edit, home in self._homes.items() if isinstance(home, Function)}
        self._unmade = set(self._homes)

    def training(self, missed: list[Place]) -> Training:
        """`missed` are the functions that still run their old code."""
        if any(Place(edit.file, _first_line(home)) in missed for edit, home in self._functions.items()):
            raise UnfaithfulError("An edited function needs other names from the function around it.")
        training = self._handed_over()
        if any(self._is_stale(feed.dataset) for feed in training.feeds):
            raise UnfaithfulError("A call took a dataset from where it could not be replaced.")
        for measured in self._record.measured.values():
            if self._current(measured).cardinality() != measured.cardinality():
                raise UnfaithfulError("The code works with the length of a dataset, which the edit changes.")
        if unmade := [edit for edit in self._homes if edit in self._unmade]:
            return replace(training, loss=edited_loss(self._source(unmade[0].file), unmade, self._training))
        return training

    def _handed_over(self) -> Training:
        if self._failed and self._failed.scene:
            self._unmade -= set(self._functions)
            return training_in(self._evaluated(self._failed.scene))
        if not all(feed.has_stages for feed in self._training.feeds):
            self._unmade -= set(self._functions)  # Python makes the batches, with the code as it is by then
        feeds = [replace(feed, dataset=self._current(feed.dataset)) for feed in self._training.feeds]
        fit = self._training.call
        if fit and fit.scene and self._edits_in(fit.scene):
            run = Run()
            run.go(functools.partial(self._evaluated, fit.scene))
            if not (training := run.training()):
                raise UnfaithfulError("The edited call does not train.")
            return replace(training, feeds=[*training.feeds, *(feed for feed in feeds if feed.name == "test")])
        return replace(self._training, feeds=feeds)

    def _is_stale(self, dataset: Any) -> bool:
        if self._record.call_of(dataset) in self._made:
            return self._current(dataset) is not dataset
        return any(map(self._is_stale, inputs_of(dataset)))

    def _current(self, value: Any) -> Any:
        """The same object, unless it is or holds a dataset that the edits change."""
        if isinstance(value, tf.data.Dataset):
            call = self._record.call_of(value)
            if call not in self._made:
                return value
            if call not in self._remade:
                self._remade[call] = {}  # the call's own first datasets may be among its parameters
                self._remade[call] = self._made_again(call)
            return self._remade[call].get(id(value), value)
        if not isinstance(value, tuple | list | dict) or len(value) > MOST_SETTINGS:
            return value
        old = list(value.values() if isinstance(value, dict) else value)
        new = [self._current(item) for item in old]
        if all(item is same for item, same in zip(new, old, strict=True)):
            return value
        if isinstance(value, dict):
            return dict(zip(value, new, strict=True))
        return getattr(value, "_make", type(value))(new)

    def _made_again(self, call: Call) -> dict[int, Any]:
        """By the id of each dataset that it gave. Empty where nothing changes."""
        made = self._made[call]
        if not call.scene:
            return {}
        inputs = {id(each): each for dataset in made for each in inputs_of(dataset)}
        outer = [each for each in inputs.values() if self._record.call_of(each) is not call]
        traced = self._functions_traced(made)
        if not (any(self._current(each) is not each for each in outer) or traced or self._edits_in(call.scene)):
            return {}
        self._unmade -= traced
        result = self._evaluated(call.scene)
        new = [each for each in tf.nest.flatten(result) if isinstance(each, tf.data.Dataset)]
        old = made[-1:] if len(new) == 1 else [dataset for dataset in made if id(dataset) not in inputs]
        if isinstance(result, dict):
            new = list(result.values())
        if len(old) != len(new):
            raise UnfaithfulError(f"{call} gives other datasets than it did.")
        return {id(before): after for before, after in zip(old, new, strict=True)}

    def _evaluated(self, scene: Scene) -> Any:
        edits = self._edits_in(scene)
        self._unmade -= set(edits)
        source = self._source(scene.file)
        calls = (node for node in ast.walk(source.tree) if isinstance(node, ast.Call))
        if not (node := next((node for node in calls if end_of(node) == scene.end), None)):
            raise UnfaithfulError("The source of a call is not at hand.")
        others = [edit for edit in self._homes if edit.file == scene.file and edit not in edits]
        return evaluated(WrittenCall(source, node), scene, edits, others, self._current)

    def _edits_in(self, scene: Scene) -> list[Edit]:
        calls = {edit: home for edit, home in self._homes.items() if isinstance(home, ast.Call)}
        return [edit for edit, home in calls.items() if (edit.file, end_of(home)) == (scene.file, scene.end)]

    def _home_of(self, edit: Edit, ends: set[tuple[str, Any]]) -> ast.Call | Function | None:
        """The innermost recorded call, or function's body, that an edit is in. A lambda counts as part of its call."""
        homes: list[ast.Call | Function] = []
        for node in ast.walk(self._source(edit.file).tree):
            if isinstance(node, ast.Call) and (edit.file, end_of(node)) in ends and holds(node, edit.node):
                homes.append(node)
            elif isinstance(node, Function) and holds(node, edit.node):
                body = node.body[0] if isinstance(node.body, list) else node.body
                homes += [node] if start_of(body) <= start_of(edit.node) else []
        for home, inner in itertools.pairwise(homes):
            given = [*home.args, *(each.value for each in home.keywords)] if isinstance(home, ast.Call) else []
            if isinstance(inner, ast.Lambda) and inner in given:
                return home
        return homes[-1] if homes else None

    def _functions_traced(self, datasets: list[Any]) -> set[Edit]:
        """The edits in functions that these stages traced, or may call from Python."""
        if not self._functions:
            return set()
        ops = [op for dataset in datasets for graph in graphs_of(dataset) for op in graph.get_operations()]
        if any(op.type in PYTHON_OPS for op in ops):
            return set(self._functions)
        lines = {place for op in ops for place in traced_lines(op)}
        homes = self._functions.items()
        return {edit for edit, home in homes if any(edit.file == file and spans(home, line) for file, line in lines)}


def _first_line(function: Function) -> int:
    return min(node.lineno for node in (function, *getattr(function, "decorator_list", ())))
