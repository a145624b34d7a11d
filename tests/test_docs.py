"""The examples in the docs run, in a folder where `data` is the demo dataset."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support import cli
from tfdebug.lessons.demo import demo_folder

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Python blocks, and commands that do not start a server."""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if language == "python":
            yield code
        elif language == "sh":
            commands = (shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines())
            yield from (words[1:] for words in commands if words[:1] == ["tfdebug"] and words[1] != "ui")


@pytest.mark.parametrize("page", [page for page in PAGES if list(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(demo_folder(), tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        if isinstance(example, list):
            status, out, message = cli(*(example[: example.index(">")] if ">" in example else example))
            assert status in (0, 1), f"{example}: {message}"
            assert out
        elif saved := re.match(r"# (\w+\.(py|toml))\n", example):
            Path(saved[1]).write_text(example)
        else:
            exec(example, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
