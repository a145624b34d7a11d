"""A training loop of the user's own: which datasets it is going through at its first step."""

import ast
import contextlib
from collections.abc import Iterator
from dataclasses import replace
from types import FrameType
from typing import Any, NamedTuple

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.adapter.nodes import creating_op, node_of
from tfdebug.tracing.handover.feeds import Reading, feed_of
from tfdebug.tracing.handover.generators import is_sequence
from tfdebug.tracing.handover.slices import held_out, sliced
from tfdebug.tracing.handover.steps import changes_inputs, first_step, model_and_loss
from tfdebug.tracing.handover.variables import changed_later, is_for_validation, validation_feeds, variables_of
from tfdebug.tracing.handover.watching import Pass, Watch
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Call, made_for_user
from tfdebug.tracing.script.source import Place, PythonFile, spans
from tfdebug.tracing.script.stopping import Stopped
from tfdebug.tracing.training import Feed, Training, purpose_of

KEEP_ELEMENTS = ("enumerate", "zip", "take", "repeat", "prefetch", "with_options")


class Source(NamedTuple):
    data: Any
    """A dataset, a `PyDataset` or a tuple of arrays."""
    place: Place | None = None
    """Where the loop takes from it. None inside a `tf.function`."""
    element: Any = None
    """What it gave for this step."""


def sources_at(stop: Stopped, watch: Watch) -> list[Source]:
    """To be called at the stop, while the loop still holds its iterators."""
    loops = [(frame.f_code.co_filename, loop) for frame in stop.frames for loop in loops_around(frame)]

    def is_in_loop(each: Pass) -> bool:
        return any(place.file == file and spans(loop, place.line) for place in each.places for file, loop in loops)

    variables = variables_of(stop.frames)
    in_loop = [each for each in watch.passes if is_in_loop(each)]
    held = [Source(each.dataset, each.places[0], each.element) for each in in_loop if each.iterator() is not None]
    named = [_named_in(loop, variables) for _, loop in loops]
    sequences = [Source(value, stop.place) for values in named for value in values if is_sequence(value)]
    # As by `next(iter(dataset))`.
    let_go = [Source(each.dataset, each.places[0], each.element) for each in in_loop[-1:]]
    for found in (_in_graph(stop, watch), held, sequences, let_go):
        distinct = list({id(source.data): source for source in found if source.data is not None}.values())
        if chosen := [source for source in distinct if not is_for_validation(source.data, variables, watch)]:
            return chosen
    for values in named:
        if not held and (arrays := sliced(_given(stop, watch), values)):
            return [Source(arrays.arrays, stop.place, arrays.batch)]
    return held


def _named_in(loop: ast.AST, variables: dict[str, Any]) -> list[Any]:
    names = {ast.unparse(node) for node in ast.walk(loop) if isinstance(node, ast.expr)}
    return [value for name, value in variables.items() if name in names]


def _given(stop: Stopped, watch: Watch) -> list[Any]:
    """What the step got, its inputs first."""
    if stop.call == "train_on_batch":
        return [stop.arguments.get("x"), stop.arguments.get("y")]
    firsts = [use.arguments[0] for use in [*watch.models, *watch.losses] if use.arguments]
    return [value for value in _graph_arguments(stop) if hasattr(value, "__array__")] or firsts


def looped(stop: Stopped, sources: list[Source], watch: Watch) -> Training:
    """Datasets that one line takes from are zipped, as they are there."""
    feeds: list[Feed] = []
    for place in dict.fromkeys(source.place for source in sources):
        together = [source.data for source in sources if source.place == place]
        if place and len(together) > 1 and not any(map(is_sequence, together)):
            together = [tf.data.Dataset.zip(tuple(map(_examples, together)))]
            made_for_user(Call("zip", place), *together)
        for data in together:
            name = f"training ({len(feeds) + 1})" if feeds else "training"
            if isinstance(data, tf.data.Dataset):
                feeds.append(Feed(_examples(data), Purpose.TRAINING, name))
            else:
                rows = len(sources[0].element[0]) if isinstance(data, tuple) else None
                feed = feed_of(data, Purpose.TRAINING, name, Reading(place, rows, shuffle=True))
                feeds.append(replace(feed, is_picked_by_hand=True))
    others = validation_feeds(stop.frames, feeds, watch) or _held_out(stop, sources[0].data)
    training = Training([*feeds, *others], call=Call(stop.call, stop.place))
    if len(sources) > 1:
        return training
    _initialise_variables(stop)
    element = _element(sources[0])
    arguments = _graph_arguments(stop)
    model, loss = model_and_loss(stop, watch, feeds[0].dataset.element_spec, element, arguments)
    step = first_step(stop, watch, arguments) if loss is None else None
    is_changed = model is None and changes_inputs(watch, element, arguments)
    return replace(training, model=model, loss=loss, first_step=step, changes_inputs=is_changed)


def _element(source: Source) -> Any:
    """Of a `PyDataset` the first, as which one the loop took is not known."""
    if is_sequence(source.data):
        with contextlib.suppress(Exception):  # the trace meets it again, and reports it with its line
            return source.data[0]
    is_counted = isinstance(source.data, tf.data.Dataset) and node_of(source.data).name == "enumerate"
    return source.element[1] if is_counted and isinstance(source.element, tuple) else source.element


def _held_out(stop: Stopped, training: Any) -> Iterator[Feed]:
    """Validation data of the same kind as the arrays or the `PyDataset` that is trained on."""
    changing = set(changed_later(stop.frames))
    variables = {name: value for name, value in variables_of(stop.frames).items() if name not in changing}
    splits = held_out(training, variables) if isinstance(training, tuple) else {}
    for name, value in variables.items() if is_sequence(training) else ():
        if type(value) is type(training) and purpose_of(name) is Purpose.VALIDATION and value is not training:
            splits.setdefault("test" if "test" in name else "validation", (value,))
    for name, data in splits.items():
        yield feed_of(data, Purpose.VALIDATION, name, Reading(stop.place))


def _examples(dataset: Any) -> Any:
    """Without what only counts the steps: an `enumerate` at the end, and a `take` from what never ends."""
    node = node_of(dataset)
    if node.name == "enumerate" or (node.name == "take" and node_of(node.inputs[0]).cardinality == -1):
        return _examples(node.inputs[0])
    return dataset


def loops_around(frame: FrameType) -> list[ast.For | ast.While]:
    """Innermost first."""
    tree = PythonFile(frame.f_code.co_filename).tree
    loops = [node for node in ast.walk(tree) if isinstance(node, ast.For | ast.While) and spans(node, frame.f_lineno)]
    return [loop for loop in reversed(loops) if loop.lineno >= frame.f_code.co_firstlineno]


def _in_graph(stop: Stopped, watch: Watch) -> list[Source]:
    """What a `tf.function` itself goes through, by AutoGraph's `for` or by `next`."""

    def dataset_of(value: Any) -> Any:
        begun = watch.pass_of(value)
        return begun.dataset if begun else watch.plain(value)

    kinds = (tf.data.Dataset, tf.data.Iterator, tf.distribute.DistributedDataset, tf.distribute.DistributedIterator)
    in_loops = [frame.f_locals.get("iter_") for frame in stop.stack if frame.f_code.co_name == "for_stmt"]
    read = [dataset_of(value) for value in in_loops if isinstance(value, kinds)]
    read += [each.dataset for each in watch.passes if each.is_in_graph and each.iterator() is not None]
    given = [dataset_of(value) for value in _graph_arguments(stop) if isinstance(value, kinds)]
    found = [dataset for each in read for dataset in _from_outside(each, given)]
    return [Source(dataset) for dataset in found if isinstance(dataset, tf.data.Dataset)]


def _from_outside(dataset: Any, given: list[Any]) -> list[Any]:
    """The datasets that one inside a graph stands for. None where the graph changes their elements."""
    if not isinstance(dataset, tf.data.Dataset):
        return given
    if not creating_op(dataset):
        return [dataset]
    node = node_of(dataset)
    if node.name == "element":
        return [each for each in given if getattr(each, "element_spec", None) == dataset.element_spec]
    return [each for inner in node.inputs for each in _from_outside(inner, given) if node.name in KEEP_ELEMENTS]


def _initialise_variables(stop: Stopped) -> None:
    """A model that is first called in a `tf.function` gets its weights when that is traced to its end. It was not."""
    for frame in stop.stack:
        if frame.f_code.co_name == "_initialize" and (waiting := frame.f_locals.get("add_initializers_to")):
            with contextlib.suppress(Exception):  # the model then cannot be run, which the audit says
                frame.f_locals["self"]._initialize_uninitialized_variables(waiting)


def _graph_arguments(stop: Stopped) -> list[Any]:
    """Those of the outermost `tf.function` that is being traced."""
    for frame in reversed(stop.stack):
        if frame.f_code.co_name == "__call__" and frame.f_globals.get("__name__", "").endswith("polymorphic_function"):
            return list(tf.nest.flatten([frame.f_locals.get("args"), frame.f_locals.get("kwds")]))
    return []
