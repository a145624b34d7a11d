"""The Training page, on its own example. `test_shapes.py` has it follow a script that is saved."""

from tests.browser.driver import click, visit


def test_the_example_shows_a_real_batch_and_a_checklist_that_opens_onto_the_evidence(page, url):
    text = visit(page, url, "Training")
    assert "tfdebug ui --pipeline train.py" in text
    assert all(f"{name} is broken" in text for name in ("separation", "alignment", "randomness"))
    assert text.count(" holds") == 6 and text.count("Fix, checked on") == 3
    assert sorted(page.locator(".finding-cards .tag").all_inner_texts()) == ["drawn_once", "leak", "misaligned"]
    assert page.locator(".finding-cards img").last.bounding_box()["y"] < 400
    assert [row.locator("img").count() for row in page.locator(".images").all()[:2]] == [8, 8]

    assert len(click(page.get_by_text("pairing holds"))) > len(text)
    text = click(page.get_by_text("One record, stage by stage").first)
    assert "map(flip)" in text and "run 2" in text
