"""The demo dataset and the lessons."""

from tfdebug.lessons.demo import demo_folder


def generated_source(name: str) -> str | None:
    """The folder that a name such as `demo:` stands for, made on first use. None for any other name."""
    return demo_folder() if name == "demo:" else None
