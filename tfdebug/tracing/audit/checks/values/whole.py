"""What only the whole pass shows: values that are not finite, and examples that are all alike."""

from collections.abc import Iterator

import numpy as np

from tfdebug.findings import Exhibit, Property
from tfdebug.text import sentence, share
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.check import Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.values.course import course, course_of_element, lineage
from tfdebug.tracing.audit.checks.values.grids import images
from tfdebug.tracing.audit.checks.values.pixels import first_damage
from tfdebug.tracing.audit.checks.values.steps import Step
from tfdebug.tracing.audit.evidence import column_of, data_name, extent, origins_of, span_text
from tfdebug.tracing.audit.records import NO_PASS, located
from tfdebug.tracing.audit.roles import Kind, Role, Side, has_own_step, loss_name, roles
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.graphs import history
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.training import is_model

FEWEST = 8
TRACE = 0.02
EMPTY = 0
"""The fingerprint of an example without values."""
SCALED_TWICE = ((0, 1 / 255), (-1 / 255, 1 / 255), (-1, -1 + 2 / 255))
"""What becomes of 0 to 255 where it is brought to 0 to 1 or to -1 to 1 twice."""
ROUNDING = 1e-3
RISKY = ("Log", "Log1p", "Sqrt", "Rsqrt", "Pow", "Exp", "RealDiv", "Reciprocal")
KERAS_LOSSES = ("mse", "mae", "mean", "huber", "logcosh", "binary", "categorical", "sparse")


@PipelineCheck(
    "not_finite",
    Property.VALUES,
    "error",
    why="One NaN makes the loss NaN, and then every weight.",
    advice="Keep this step's input inside its domain, as with a small epsilon, or drop or fill these records.",
    needs_epochs=True,
)
def not_finite(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    is_sound = True
    for role in (role for role in roles(tried, Side.INPUT, Side.TARGET, Side.WEIGHT) if "float" in role.part.dtype):
        column = column_of(tried, role)
        is_wrong = ~np.isfinite(column.mean) & (column.fingerprints != EMPTY) if column else np.zeros(0, bool)
        if not is_wrong.any() and not role.part.non_finite:
            if tried.examples and not column and not tried.root.run.saw_all:
                yield check.unchecked(f"{role.part.subject} was measured only in {tried.root.count:,} elements.")
            continue
        is_sound = False
        probe, step = _maker(tried, role)
        where = share(int(is_wrong.sum()), len(is_wrong), "example", "have") if is_wrong.any() else "some examples have"
        message = f"{role.part.subject} is not finite: in {data_name(tried)}, {where} NaN or infinity."
        place = None
        if step:
            message += f" {step.name} makes it, from values of {step.before}."
            place = step.place
        elif probe and probe.kind is not NodeKind.MAP:
            message += " It is in the data already."
        elif not probe:
            risky = [use for use in history(tried.root, role.index) if use.op.type in RISKY]
            message += f" The first comes after the {tried.root.count:,} elements whose stages were watched."
            probe = risky[-1].probe if risky else lineage(tried.root, role.index)[0][0]
        loss = loss_name(tried.training.loss)
        may_be_masked = role.side is Side.TARGET and not step and loss and not loss.startswith(KERAS_LOSSES)
        yield check.found(
            (probe or tried.root).call,
            message,
            place=place,
            count=max(int(is_wrong.sum()), 1),
            locations=located(origins_of(tried, is_wrong)),
            exhibits=step.exhibits[:1] if step else (),
            severity="info" if may_be_masked else "error",
        )
    if not tried.examples:
        yield check.unchecked(NO_PASS)
    elif not tried.examples.is_whole:
        yield check.unchecked(f"The time ended after {extent(tried)}.")
    elif is_sound:
        yield check.held(f"Every value is finite in {extent(tried)}.")


def _maker(tried: Attempt, role: Role) -> tuple[Probe | None, Step | None]:
    """The stage from which on the component is never finite again, and the op where it can be run on that element."""
    found = None
    for probe, index in reversed(lineage(tried.root, role.index)):
        if not probe.parts[index].non_finite:
            break
        found = probe, index
    if not found:
        return None, None
    probe, index = found
    if probe.kind is not NodeKind.MAP or not probe.before_non_finite:
        return probe, None
    steps = course_of_element(probe, index, probe.before_non_finite)
    return probe, next((step for step in reversed(steps) if _spoils(step)), None)


def _spoils(step: Step) -> bool:
    return step.before.is_finite and not step.after.is_finite


@PipelineCheck(
    "constant_input",
    Property.VALUES,
    "warning",
    why="The model cannot tell the examples apart.",
    advice="Make the input from the element that this stage is given, and check what the step does to its range.",
    needs_epochs=True,
)
def constant_input(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    """One input of several may be meant to be constant, unless it is an image."""
    inputs = roles(tried, Side.INPUT)
    damaged = [grid.role.index for grid in images(tried) if first_damage(grid)]
    for role in inputs:
        column = column_of(tried, role)
        if (
            not column
            or len(column.low) < FEWEST
            or role.index in damaged
            or (len(inputs) > 1 and role.kind is not Kind.IMAGE)
        ):
            continue
        is_same = (column.fingerprints == column.fingerprints[0]).all()
        is_blank = column.low == column.high if role.kind is Kind.IMAGE else np.zeros(len(column.low), bool)
        steps = course(tried.root, role.index) if is_same or is_blank.mean() > 0.5 else []
        flattening = next((step for step in steps if step.before.contrast and not step.after.contrast), None)
        step = flattening or next((step for step in steps if is_same and step.type.startswith("Decode")), None)
        if not step and not (tried.training.model is not None and (is_same or is_blank.all())):
            yield check.held(f"No stage makes the inputs alike in {extent(tried)}.")
            continue
        is_wrong = is_blank if is_blank.any() else np.ones(len(is_blank), bool)
        what = "one flat value" if is_blank.any() else "the same values"
        message = (
            f"{share(int(is_wrong.sum()), len(is_wrong), 'example', 'have')} {what} in {role.part.subject.lower()}."
        )
        yield check.found(
            (step.probe if step else lineage(tried.root, role.index)[0][0]).call,
            sentence(message),
            place=step.place if step else None,
            count=int(is_wrong.sum()),
            locations=located(origins_of(tried, is_wrong)),
            exhibits=[Exhibit(row) for row in role.rows[:3] if role.kind is Kind.IMAGE],
        )


@PipelineCheck(
    "collapsed_input",
    Property.VALUES,
    "warning",
    why="Next to nothing is left of the images.",
    advice="Look at the code that scales these images: keep them as floats, and clip only to the range that they have.",
    needs_epochs=True,
)
def collapsed_input(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    """Where no op can be watched, as for arrays. Digits and sketches are sparse too, and have far more ink."""
    yield from _scaled_twice(check, tried)
    is_learnt_from = tried.training.model is not None or roles(tried, Side.TARGET)  # a lone grid may be a mask
    for grid in images(tried) if is_learnt_from and not tried.trained else ():
        column = column_of(tried, grid.role)
        is_watched = any(not step.is_opaque and step.before.is_grid and step.before.high > 1 for step in grid.steps)
        if not column or is_watched or grid.role.side is not Side.INPUT or grid.role.rows[0].ndim != 3:
            continue
        if (column.low == column.high).all() or (column.low.min(), column.high.max()) != (0, 1):
            continue
        lit = float(column.mean.mean())
        if grid.end.channels == 3 and lit > 1 - TRACE and np.mean(grid.end.flat == 1) > 1 - 2 * TRACE:
            cause = f"{np.mean(grid.end.flat == 1):.0%} of the first values are 1, as after clipping 0 to 255 at 1"
        elif grid.end.channels in (1, 3) and lit < TRACE and grid.end.is_whole:
            cause = f"{1 - lit:.1%} of its values are 0 and the rest 1, as after cutting 0 to 1 to whole numbers"
        else:
            continue
        yield check.found(
            lineage(tried.root, grid.role.index)[0][0].call,
            f"{grid.subject} is all but blank in {extent(tried)}: {cause}.",
            count=len(column.low),
            exhibits=[Exhibit(row) for row in grid.role.rows[:3]],
        )


def _scaled_twice(check: PipelineCheck, tried: Attempt) -> Iterator[Outcome]:
    """Where no op shows it, the range does. A model may make up for it, so `model_range` judges where it can."""
    model = tried.training.model
    is_left_to_model = is_model(model) and not has_own_step(model) and len(roles(tried, Side.INPUT)) == 1
    if tried.trained or is_left_to_model:
        return
    for grid in images(tried):
        column = column_of(tried, grid.role)
        if not column or grid.role.side is not Side.INPUT or first_damage(grid):
            continue
        ends = float(column.low.min()), float(column.high.max())
        if any(_fills(ends, span, grid.end.channels == 3) for span in SCALED_TWICE):
            yield check.found(
                lineage(tried.root, grid.role.index)[0][0].call,
                f"{grid.subject} is {span_text(*ends)} in {extent(tried)}, as pixels are that were scaled twice.",
                count=len(column.low),
                fix="Scale once: look for a second division by 255, or a loader that scales already.",
                exhibits=[Exhibit(row) for row in grid.role.rows[:3] if row.ndim > 1],
            )


def _fills(ends: tuple[float, float], span: tuple[float, float], has_colour: bool) -> bool:
    """A grid without colour may be any small quantity, so it must reach the very top."""
    width = span[1] - span[0]
    low, high = ((end - span[0]) / width for end in ends)
    is_inside = low > -ROUNDING and high < 1 + ROUNDING
    return is_inside and high - low > 0.5 and (has_colour or high > 1 - ROUNDING)


CHECKS = (not_finite, constant_input, collapsed_input)
