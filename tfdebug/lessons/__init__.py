"""The demo dataset and the lessons."""

from tfdebug.lessons.demo import demo_folder


def generated_source(name: str) -> str | None:
    """The folder that `demo:` or `lesson:NAME` stands for, made on first use. None for any other name."""
    if not name.startswith("lesson:"):
        return demo_folder() if name == "demo:" else None

    from tfdebug.lessons.course import LESSONS

    lesson = LESSONS.get(name.removeprefix("lesson:"))
    return lesson.folder if lesson else None
