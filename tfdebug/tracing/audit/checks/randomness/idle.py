"""What is written as random, and is drawn only once, changes nothing or is thrown away."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from tfdebug.findings import Property
from tfdebug.text import counted
from tfdebug.tracing.audit.checks.check import Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.randomness.draws import (
    MOST_RUNS,
    draws_of,
    is_trained_on,
    maps_of,
    runs_python,
    spread_of,
    tracings_of,
)
from tfdebug.tracing.audit.checks.randomness.outside import drawn_before_batches, drawn_outside
from tfdebug.tracing.audit.checks.randomness.python import frozen_in_loop
from tfdebug.tracing.audit.records import unfed
from tfdebug.tracing.audit.roles import Kind, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.flow import Draw, draws_in
from tfdebug.tracing.capture.graphs import place_of
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.drawing import Noted
from tfdebug.tracing.script.recording import Call
from tfdebug.tracing.script.source import Edit, Place, PythonFile, WrittenCall

ENOUGH_RUNS = 48
"""For a layer. A step that was written by hand may be meant to act seldom, and gets all of the runs."""
PATIENT_SECONDS = 0.4


@PipelineCheck(
    "drawn_once",
    Property.RANDOMNESS,
    "warning",
    why="Python runs only while the graph is built, so every example in every epoch gets the same draw.",
    advice="Draw with tf.random, or inside tf.numpy_function.",
)
def drawn_once(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    if tried.feed.purpose is Purpose.VALIDATION:
        return
    yield from frozen_in_loop(check, tried)
    for draw in drawn_before_batches(tried.feed.given) if roles(tried, Kind.IMAGE) else ():
        message = f"{draw.name} is drawn once, before the first batch, so every example gets that one draw."
        yield check.found(tried.root.call, message, place=draw.place, fix="Draw it anew for each example.")
        break
    drawn = {stage: [draw for each in tracings_of(stage) for draw in each.draws] for stage in maps_of(tried)}
    edits = [edit for draws in drawn.values() for draw in draws for edit in _in_the_graph(draw)]
    outside = [(stage, draw) for stage in drawn for draw in _stands_for_a_draw(tried, stage)]
    for stage, draw in outside[:1]:
        message = f"{draw.name} is drawn once, outside the function, so all elements of {stage.call} get that one draw."
        yield check.found(stage.call, message, place=draw.place, fix="Draw it inside the function, with tf.random.")
    if not outside and not any(drawn.values()):
        yield check.held(f"Python drew no random number in building {counted(len(drawn), 'map stage')}.")
    for stage, draws in drawn.items():
        if draws:
            what = f"{draws[0].name}()" if draws[0].name else "A random number of Python's"
            message = f"{what} was drawn once, while {stage.call} was built, and all of its elements get that one draw."
            yield check.found(stage.call, message, edits, place=draws[0].place)


def _stands_for_a_draw(tried: Attempt, stage: Probe) -> list[Noted]:
    """It is a setting where the stage draws by itself, or where validation is prepared with it too."""
    if not is_trained_on(tried) or draws_of(stage) or runs_python(stage):
        return []
    validation = [each for feed in tried.all_feeds if feed.trained for each in maps_of(feed)]
    shared = [draw for each in validation for draw in drawn_outside(each.node.function)]
    has_images = any(part.is_image for part in stage.parts)
    return [draw for draw in drawn_outside(stage.node.function) if has_images and draw not in shared]


def _in_the_graph(draw: Noted) -> list[Edit]:
    twins = ((call, _twin(draw.name, call)) for call in rewrites.calls_at(draw.place, draw.name))
    return [call.replaced(twin) for call, twin in twins if twin]


def _twin(name: str, call: WrittenCall) -> str:
    """The same draw by TensorFlow. Empty where there is none."""
    owner = ast.unparse(call.node.func).rpartition(".")[0]
    if call.node.keywords or owner.startswith("tf."):
        return ""
    match name, [call.source.text(argument) for argument in call.node.args]:
        case "random" | "rand" | "uniform" | "random_sample", []:
            return "tf.random.uniform([])"
        case "uniform", [low, high]:
            return f"tf.random.uniform([], {low}, {high})"
        case "normal" | "gauss", [mean, deviation, *shape]:
            return f"tf.random.normal({shape[0] if shape else []}, {mean}, {deviation})"
        case "randint" | "integers" | "randrange", [high]:
            return f"tf.random.uniform([], 0, {high}, tf.int32)"
        case "randint", [low, high] if owner == "random":  # unlike NumPy's, it includes the upper end
            return f"tf.random.uniform([], {low}, {high} + 1, tf.int32)"
        case "randint" | "integers" | "randrange", [low, high] if owner:
            return f"tf.random.uniform([], {low}, {high}, tf.int32)"
        case "choice", [options] if isinstance(call.node.args[0], ast.List | ast.Tuple):
            return f"tf.random.shuffle({options})[0]"
    return ""


@PipelineCheck(
    "idle_augmentation",
    Property.RANDOMNESS,
    "warning",
    why="The model is trained without this augmentation.",
    advice="Use the step's result, call a layer with training=True, and give it a range that is not empty.",
)
def idle_augmentation(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    if tried.feed.purpose is Purpose.VALIDATION:
        return
    for node, call in unfed(tried, "map"):
        if any(draws_in(node.graph)) and (fix := _kept(call)):
            yield check.found(call, f"The dataset that the random {call} returns is thrown away.", fix)
    for stage in maps_of(tried):
        layers = [layer for tracing in tracings_of(stage) for layer in tracing.layers]
        if place := _dropped(stage):
            message = f"What is drawn on line {place.line} never reaches the result of {stage.call}."
            yield check.found(stage.call, message, _assigned(place), place=place)
        elif place := _without_choice(stage):
            message = f"The whole number drawn on line {place.line} is always 0, since maxval=1 is left out."
            yield check.found(stage.call, message, place=place, fix="To draw 0 or 1, give maxval=2.")
        elif (layers and is_trained_on(tried)) or any(draw.has_state for draw in draws_of(stage)):
            yield _measured(check, stage, layers)


def _measured(check: PipelineCheck, stage: Probe, layers: list[Noted]) -> Outcome:
    drawing = {place_of(draw.op) for draw in draws_in(stage.node.graph)}
    if off := next((layer for layer in layers if layer.place not in drawing and _switched_on(layer.place)), None):
        message = f"{off.name} is called as for inference, and draws nothing in {stage.call}."
        fix = Suggestion("Call it with training=True.", _switched_on(off.place))
        return check.found(stage.call, message, fix, place=off.place)
    runs, unlike = spread_of(stage, PATIENT_SECONDS)
    if unlike:
        return check.held(f"{stage.call} gave unlike results for one element, within {counted(runs, 'run')}.")
    if runs < (ENOUGH_RUNS if layers else MOST_RUNS) and (drawing or not runs):
        return check.unchecked(f"{stage.call} draws, and {counted(runs, 'run')} of it showed no effect.")
    place = layers[0].place if layers else place_of(draws_of(stage)[0].op)
    what = layers[0].name if layers else "The random step"
    message = f"{what} changes nothing: in {counted(runs, 'run')}, {stage.call} never gave an element a second result."
    return check.found(stage.call, message, place=place)


def _dropped(stage: Probe) -> Place | None:
    """A library may draw more than it needs, so it takes a line of which nothing is used."""
    lines: defaultdict[Place | None, list[Draw]] = defaultdict(list)
    for draw in draws_in(stage.node.graph):
        lines[place_of(draw.op)].append(draw)
    idle = (place for place, draws in lines.items() if not any(draw.is_used for draw in draws))
    return next((place for place in idle if place and any(draw.is_applied for draw in lines[place])), None)


def _without_choice(stage: Probe) -> Place | None:
    """Other draws in the stage would hide it from a test run. A bound that is computed may well come to 1."""
    for place in (place_of(draw.op) for draw in draws_of(stage) if draw.op.type == "RandomUniformInt"):
        calls = rewrites.calls_at(place, "uniform")
        bounds = [(call.argument(1, "minval") or "0", call.argument(2, "maxval")) for call in calls]
        if bounds == [("0", "1")]:
            return place
    return None


def _assigned(place: Place) -> Suggestion:
    """`flip(image)` becomes `image = flip(image)`."""
    source = PythonFile(place.file)
    for node in ast.walk(source.tree):
        match node:
            case ast.Expr(ast.Call(args=[ast.Name(name), *_]) as call) if node.lineno == place.line:
                return Suggestion("Keep the step's result.", [source.edit(call, f"{name} = {source.text(call)}")])
    return Suggestion("")


def _kept(call: Call) -> Suggestion | None:
    """Where it is a statement of its own, `dataset.map(f)` becomes `dataset = dataset.map(f)`."""
    for source, node in rewrites.written(call):
        if any(isinstance(each, ast.Expr) and each.value is node for each in ast.walk(source.tree)):
            owner = ast.unparse(node.func).removesuffix(".map")
            return Suggestion(
                "Keep the dataset that map returns.", [source.edit(node, f"{owner} = {source.text(node)}")]
            )
    return None


def _switched_on(place: Place | None) -> list[Edit]:
    source = PythonFile(place.file if place else "")
    given = (node.value for node in ast.walk(source.tree) if isinstance(node, ast.keyword) and node.arg == "training")
    off = (value for value in given if isinstance(value, ast.Constant) and value.value is False)
    return [source.edit(value, "True") for value in off if place and value.lineno == place.line]
