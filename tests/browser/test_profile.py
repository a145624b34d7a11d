"""The profile on the Training page, of its own example."""

from tests.browser.driver import click, visit


def test_the_button_draws_a_bar_a_stage_against_the_models_step(page, url):
    assert "examples a second" not in visit(page, url, "Training")
    text = click(page.get_by_role("button", name="Is the input the bottleneck?"))
    assert "map(load) on line 21" in text and "Training waits for it" in text
    written = page.locator(".costs > div").first
    assert written.locator("i").count() == 6 and written.locator(".model i").count() == 1
    assert written.bounding_box()["y"] < 400 and "separation is broken" in text
