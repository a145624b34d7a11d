"""The list of lessons, and the ways on from one."""

from collections.abc import Iterator

from tfdebug.lessons.course import LESSONS
from tfdebug.lessons.examples import Card, Cards, View
from tfdebug.lessons.lesson import Lesson
from tfdebug.lessons.scenes import scene
from tfdebug.pipeline.steps import to_text
from tfdebug.render.blocks import Block, Link, Section, Text


def link_to(lesson: Lesson, text: str = "") -> Link:
    return Link(text or lesson.title, "Learn", {"lesson": lesson.name})


def contents() -> Iterator[Block]:
    yield Text(
        "Each lesson is a small dataset and a pipeline that is broken on purpose. Predict what it does, run it, see "
        "why, and fix it. A lesson's address is a link that you can hand out."
    )
    yield Cards([_card(number, lesson) for number, lesson in enumerate(LESSONS.values(), 1)])


def _card(number: int, lesson: Lesson) -> Card:
    cover = View(scene(number, 70, 300, number), "")
    return Card(link_to(lesson, f"{number}. {lesson.title}"), [cover], "audit" if lesson.edits else "cells")


def hint(lesson: Lesson, guess: str) -> Section:
    fix = {"edit": lesson.right_edit} if lesson.edits else {"steps": to_text(lesson.solution), "repair": "true"}
    solution = Link("Show a solution", "Learn", {"lesson": lesson.name, "guess": guess, **fix})
    return Section("A hint", lambda: [Text(lesson.hint), solution])


def onward(lesson: Lesson) -> Iterator[Block]:
    lessons = list(LESSONS.values())
    if lesson != lessons[-1]:
        following = lessons[lessons.index(lesson) + 1]
        yield link_to(following, f"Next: {following.title}")
    yield Link("Open this dataset in the other pages", "Overview", {"source": f"lesson:{lesson.name}"})
    yield Link("All lessons", "Learn")
