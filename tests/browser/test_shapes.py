import re
from urllib.parse import parse_qs, urlparse

from playwright.sync_api import expect

from tests.browser import driver
from tfdebug.pipeline.steps import from_text

SCRIPT = "import tensorflow as tf\n\ndef make():\n    return tf.data.Dataset.range(8).batch(2){}\n"


def steps_in(page):
    return from_text(parse_qs(urlparse(page.url).query)["steps"][0])


def test_cells_are_edited_removed_added_moved_and_exported(page, url):
    assert "No fault" in driver.visit(page, url, "Shapes")
    assert page.locator(".pipeline .main .settled b").all_inner_texts() == ["3", "128", "128"]
    driver.fill(page, "Size", "32x48")
    assert page.locator(".pipeline .main").last.locator("b").all_inner_texts() == ["None", "32", "48", "3"]
    assert "is not a shape" in driver.fill(page, "Size", "wide")
    for _ in range(2):  # the second time, the pipeline has that size already
        driver.fill(page, "Batch size", 99999)
        expect(page.get_by_label("Batch size", exact=True)).to_have_value("512")
    assert steps_in(page)[-1].given["batch_size"] == 512

    driver.click(page.get_by_role("button", name="Remove").nth(2))
    expect(page.get_by_text("Cell 4, batch, fails when it runs")).to_be_visible()
    text = driver.settle(page)
    assert "[120, 160, 3]" in text and "tfdebug_generated" not in text
    assert "No fault" in driver.click(page.get_by_role("button", name="Add a resize to 120 × 160").first)
    assert [step.name for step in steps_in(page)] == ["parse", "decode", "resize", "batch"]
    driver.click(page.get_by_role("button", name="Remove").nth(2))

    driver.choose(page, "Add a step", "resize")
    driver.click(page.get_by_role("button", name="Up", exact=True).last)
    expect(page.get_by_text("No fault")).to_be_visible()
    assert [step.name for step in steps_in(page)] == ["parse", "decode", "resize", "batch"]

    page.reload()
    driver.settle(page)
    page.get_by_label("Batch size", exact=True).fill("5")  # and no Enter
    with page.expect_download() as download:
        page.get_by_role("button", name="Export .py").click()
    exported = download.value.path().read_text()
    assert "tf.image.resize(x, [64, 64])" in exported and "dataset.batch(5)" in exported


def test_a_link_holds_neither_code_nor_a_file_to_run(page, url, tmp_path):
    (script := tmp_path / "run.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    text = driver.visit(page, url, "Shapes", steps='[1,["exec",{}]]', pipeline=f"{script}:make")
    assert "does not know 'exec'" in text and not (tmp_path / "ran").exists()


def test_a_script_is_traced_again_when_it_is_saved(page, tmp_path):
    (script := tmp_path / "train.py").write_text(SCRIPT.format(""))
    with driver.server("--pipeline", f"{script}:make") as url:
        page.goto(url)
        expect(page.get_by_role("heading", name="Training", exact=True)).to_be_visible()
        assert "Add a step" in driver.visit(page, url, "Shapes", steps='[1,["parse",{}]]')
        assert "No fault in 2 stages" in driver.visit(page, url, "Shapes")
        script.write_text(SCRIPT.format(".batch("))
        expect(page.get_by_text("is not valid Python")).to_be_visible()
        script.write_text(SCRIPT.format(".batch(2)"))
        expect(page.get_by_text("double_batch")).to_be_visible()
        driver.visit(page, url, "Training")
        expect(page.locator("summary", has_text="model is broken: ")).to_contain_text(
            re.compile(r"batch.+double_batch")
        )
