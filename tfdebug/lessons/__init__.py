"""The demo dataset, the broken examples and the lessons."""

from tfdebug.lessons.demo import demo_folder, earlier_demo_folder


def generated_source(name: str) -> str | None:
    """The folder that a name such as `demo:`, `example:NAME` or `lesson:NAME` stands for, made on first use."""
    kind, _, own_name = name.partition(":")
    if kind == "example":
        from tfdebug.lessons.example_data import example_folder

        return example_folder(own_name)
    if kind == "lesson":
        from tfdebug.lessons.course import LESSONS

        lesson = LESSONS.get(own_name)
        return lesson.folder if lesson else None
    if name == "demo:earlier":
        return earlier_demo_folder()
    return demo_folder() if name == "demo:" else None
