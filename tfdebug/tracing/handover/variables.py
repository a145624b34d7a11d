"""Datasets that the stopped code holds in its variables, where only their names say what they are for."""

import ast
from collections.abc import Iterator
from types import FrameType
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import node_of
from tfdebug.tracing.handover.watching import Watch
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.source import PythonFile
from tfdebug.tracing.training import Feed, purpose_of


def variables_of(frames: list[FrameType]) -> dict[str, Any]:
    """By the code that names each, as `ds`, `self.ds` or `splits['val']`. An inner frame's hide an outer one's."""
    found: dict[str, Any] = {}
    for frame in reversed(frames):
        found |= with_members({**frame.f_globals, **frame.f_locals})
    return found


def with_members(variables: dict[str, Any]) -> dict[str, Any]:
    found = dict(variables)
    for name, value in variables.items():
        if type(value) is dict and len(value) < 10:
            found |= {f"{name}[{key!r}]": member for key, member in value.items()}
        elif name == "self":
            found |= {f"self.{key}": member for key, member in getattr(value, "__dict__", {}).items()}
    return found


def set_aside(frames: list[FrameType]) -> dict[str, int]:
    """The lengths of the lists, arrays and tables that are named for validation or a test."""
    named = {name: value for name, value in variables_of(frames).items() if purpose_of(name) is Purpose.VALIDATION}
    lengths = {name: len(value) for name, value in named.items() if isinstance(value, list | tuple | dict | set)}
    shapes = {name: getattr(value, "shape", None) for name, value in named.items()}
    return lengths | {
        name: shape[0] for name, shape in shapes.items() if isinstance(shape, tuple) and shape and shape[0]
    }


def vocabularies(frames: list[FrameType]) -> Iterator[dict[int, str]]:
    """Of a `TextVectorization`, a `Tokenizer`, or a dict from words to numbers."""
    for value in {id(value): value for value in variables_of(frames).values()}.values():
        if type(value).__name__ == "TextVectorization" and value.built:
            yield dict(enumerate(map(str, value.get_vocabulary())))
        words = value.word_index if type(value).__name__ == "Tokenizer" and hasattr(value, "word_index") else value
        if isinstance(words, dict) and {(type(word), type(number)) for word, number in words.items()} == {(str, int)}:
            yield {number: word for word, number in words.items()}


def is_for_validation(data: Any, variables: dict[str, Any], watch: Watch) -> bool:
    """By all of its names, or by those of the dataset that it takes a few from."""
    purposes = {purpose_of(name) for name, value in variables.items() if watch.plain(value) is data}
    if not purposes and isinstance(data, tf.data.Dataset) and node_of(data).name in ("take", "enumerate"):
        return is_for_validation(node_of(data).inputs[0], variables, watch)
    return Purpose.VALIDATION in purposes and Purpose.TRAINING not in purposes


def validation_feeds(frames: list[FrameType], training: list[Feed], watch: Watch) -> list[Feed]:
    """Those that are named so, are finished, and give elements of the training data's form."""
    datasets = {name: watch.plain(value) for name, value in variables_of(frames).items()}
    datasets = {name: value for name, value in datasets.items() if isinstance(value, tf.data.Dataset)}
    forms = [_form(feed.dataset) for feed in training]
    unchanging = set(datasets) - set(changed_later(frames))
    found: dict[int, Feed] = {}
    for name, dataset in datasets.items():
        if purpose_of(name) is Purpose.VALIDATION and name in unchanging and _form(dataset) in forms:
            found.setdefault(id(dataset), Feed(dataset, Purpose.VALIDATION, "test" if "test" in name else "validation"))
    trained = [each for feed in training for each in (feed.dataset, *ancestors(feed.dataset))]
    others = [dataset for dataset in datasets.values() if dataset not in trained]
    feeds = [feed for feed in found.values() if is_last(feed.dataset, others)]
    return sorted(feeds, key=lambda feed: feed.name == "test")


def ancestors(dataset: Any) -> Iterator[Any]:
    for source in node_of(dataset).inputs:
        yield source
        yield from ancestors(source)


def is_last(dataset: Any, datasets: list[Any]) -> bool:
    """None of the others is made from it, but for a `take`, which only looks at it."""
    return not any(dataset in ancestors(without_take(other)) for other in datasets)


def without_take(dataset: Any) -> Any:
    node = node_of(dataset)
    return node.inputs[0] if node.name == "take" else dataset


def later_nodes(frames: list[FrameType]) -> Iterator[ast.expr]:
    """The code that follows the stop in each of these functions."""
    for frame in frames:
        source = PythonFile(frame.f_code.co_filename)
        scope = source.tree if frame.f_code.co_name == "<module>" else source.around(frame.f_lineno) or source.tree
        yield from (node for node in ast.walk(scope) if isinstance(node, ast.expr) and node.lineno > frame.f_lineno)


def changed_later(frames: list[FrameType]) -> Iterator[str]:
    """The variables that are set again, or get a `map`, before they are used."""
    for node in later_nodes(frames):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            yield ast.unparse(node)
        if isinstance(node, ast.Attribute) and node.attr == "map":
            yield ast.unparse(node.value)


def _form(dataset: Any) -> Any:
    return [
        (getattr(spec, "dtype", None), getattr(getattr(spec, "shape", None), "rank", None))
        for spec in tf.nest.flatten(dataset.element_spec)
    ]
