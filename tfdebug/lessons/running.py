"""Running a lesson: its mistake, and the student's fix."""

import functools
from collections.abc import Iterator

import tfdebug
from tfdebug.dataset import Dataset
from tfdebug.lessons.demo import generated
from tfdebug.lessons.lesson import Goal, Lesson
from tfdebug.lessons.marking.examples import Run, run_module
from tfdebug.pipeline.chosen_steps import program_from
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.steps import Step
from tfdebug.render.blocks import Block, Code, Heading, Text, Verdict
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.notebook import Notebook, trace_source
from tfdebug.tracing.report import Trace
from tfdebug.tracing.views.diagram import diagram_of

RUNS_KEPT = 32
ELEMENTS = 2000
SECONDS = 120
"""Enough for every record of every lesson, on a server that a whole class keeps busy."""


@functools.cache
def dataset_of(folder: str) -> Dataset:
    return tfdebug.load(folder)


def repaired_folder(lesson: Lesson) -> str:
    return generated(f"{lesson.name}-repaired", lambda folder: tfdebug.repair(lesson.folder, folder))


def edited_program(lesson: Lesson, statements: str) -> Program:
    return Program.of(dataset_of(lesson.folder)).then(Step.of("edit", *statements.splitlines()))


def mistake_program(lesson: Lesson) -> Program:
    if lesson.mistake:
        return edited_program(lesson, lesson.mistake)
    return program_from(dataset_of(lesson.folder), lesson.steps)


@functools.cache
def run_mistake(lesson: Lesson) -> Trace:
    """A lesson with edits is on the audit, which needs whole epochs."""
    return trace_source(mistake_program(lesson).module, Budget(ELEMENTS, SECONDS, runs_the_rest=bool(lesson.edits)))


@functools.lru_cache(RUNS_KEPT)
def _run(lesson: Lesson, module: str) -> Run:
    return run_module(module, lesson.goal.rank, lesson.goal.epochs)


@functools.cache
def _illustration(lesson: Lesson) -> list[Block]:
    if lesson.edits:
        return list(lesson.draw_run(_run(lesson, mistake_program(lesson).module), lesson.goal.truth))
    return list(lesson.draw_why(dataset_of(lesson.folder)))


def question(lesson: Lesson) -> Iterator[Block]:
    yield Heading(lesson.title)
    yield Text(lesson.story)
    yield from lesson.draw_data(dataset_of(lesson.folder))


def code(lesson: Lesson) -> Iterator[Block]:
    program = mistake_program(lesson)
    yield Code(lesson.mistake or "\n\n".join(program.cells[2:]))  # what comes after reading and parsing
    yield Code(program.module, folded="Show code")


def answer(lesson: Lesson, guess: str) -> Verdict:
    """The right answer is whichever claim the real run bears out."""
    right = next(claim.text for claim in lesson.guesses if claim.holds(run_mistake(lesson)))
    gives = f"It gives {right[0].lower()}{right[1:]}."
    return Verdict("success", f"You are right. {gives}") if guess == right else Verdict("warning", f"No. {gives}")


def explanation(lesson: Lesson) -> Iterator[Block]:
    trace = run_mistake(lesson)
    yield Heading("See why")
    yield Text(lesson.why)
    yield from _illustration(lesson)
    if lesson.edits:
        yield from (Text(f"tfdebug trace says: {finding.message}", quiet=True) for finding in trace.findings)
    elif lesson.mistake or not _illustration(lesson):  # otherwise the cells below draw the same pipeline
        yield diagram_of(trace.stages, trace.failure, trace.findings)


def mark(lesson: Lesson, cells: Notebook) -> Verdict:
    """Any pipeline that meets the goal passes, not only the solution."""
    goal = lesson.goal
    return _verdict(
        goal, goal.shape_shortfall(cells.trace) or goal.judge(_run(lesson, cells.program.module), goal.truth)
    )


def try_edit(lesson: Lesson, words: str) -> Iterator[Block]:
    goal = lesson.goal
    run = _run(lesson, edited_program(lesson, lesson.edits[words]).module)
    yield _verdict(goal, goal.judge(run, goal.truth))
    yield from lesson.draw_run(run, goal.truth)


def _verdict(goal: Goal, shortfall: str | None) -> Verdict:
    if shortfall:
        return Verdict("info", f"The goal: {goal.text}. Not yet: {shortfall}.")
    return Verdict("success", f"Fixed, and checked by running it: {goal.text}.")
