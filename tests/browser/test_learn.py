import pytest
from playwright.sync_api import expect

from tests.browser.driver import choose, click, settle, visit
from tfdebug.lessons.course import LESSONS

FIXED = "Fixed, and checked by running it"


def test_a_student_predicts_runs_and_fixes(page, url):
    visit(page, url, "Learn")
    click(page.get_by_role("link", name="Bytes, dtype and reshape"))
    click(page.get_by_text("8 images of shape [64, 64]"))
    click(page.get_by_role("button", name="Run it"))
    expect(page.get_by_text("No. It gives an error once records flow through it.")).to_be_visible()
    assert "It gives" not in click(page.get_by_text("An error while the graph is built"))
    click(page.get_by_text("8 images of shape [64, 64]", exact=True))
    expect(page.get_by_text("Not yet: the pipeline raises an error.").first).to_be_visible()
    choose(page, "Way", "float64")
    expect(page.get_by_text(FIXED).first).to_be_visible()
    page.reload()
    settle(page)
    expect(page.get_by_text(FIXED).first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export the lesson as a notebook").click()
    assert download.value.suggested_filename == "bytes.ipynb"
    click(page.get_by_role("link", name="Next: Static and dynamic shapes"))
    expect(page.get_by_role("button", name="Run it")).to_be_disabled()


@pytest.mark.parametrize("name", ["damaged-shard", "drawn-once"])
def test_the_solution_link_sets_the_controls(page, url, name):
    guess = LESSONS[name].guesses[0].text
    assert "Not yet" in visit(page, url, "Learn", lesson=name, guess=guess, edit="Use Python's random")
    click(page.get_by_text("A hint"))
    click(page.get_by_role("link", name="Show a solution"))
    expect(page.get_by_text(FIXED).first).to_be_visible()
