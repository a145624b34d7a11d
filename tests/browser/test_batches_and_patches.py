import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driver import click, fill, visit

SIZES = {"a wide": (600, 50, "RGB"), "b tall": (40, 300, "RGB"), "c tiny": (3, 2, "RGB"), "d grey": (250, 250, "L")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Sorted by class, eight images of each."""
    root = tmp_path_factory.mktemp("odd sizes")
    for name, (width, height, mode) in SIZES.items():
        (root / name).mkdir()
        for number in range(8):
            Image.effect_noise((width, height), 60).convert(mode).save(root / name / f"{number}.png")
    return root


def main(page):
    return page.get_by_test_id("stMain")


def test_a_failing_batch_then_a_padded_one_then_a_shuffle(page, url, folder):
    text = visit(page, url, "Batches", source=folder, size=6)
    assert "batch 1: element 0 (record 6) is [50, 600, 3], but element 2 (record 8) is [300, 40, 3]" in text
    assert "TensorFlow raises: Cannot batch tensors with different shapes" in text
    assert "poorly mixed" in text

    assert "tf.data gives uint8 [6, 300, 600, 3]" in click(page.get_by_role("link", name="padded", exact=True))
    expect(main(page).locator(".batch img")).to_have_count(6)
    assert "batch=1" in page.url and "strategy=padded" in page.url and "size=6" in page.url
    assert "tf.data gives uint8 [6, 250, 250, 1]" in click(page.get_by_role("link", name="Batch 4:"))
    for _ in range(2):  # the second time, the batch on screen stays the same
        assert "tf.data gives uint8 [2, 250, 250, 1]" in fill(page, "Batch", 99)
        expect(page.get_by_label("Batch", exact=True)).to_have_value("5")
    assert "batch=5" in page.url

    fill(page, "Shuffle buffer", 32)
    expect(main(page)).to_contain_text("The classes are well mixed")


def test_a_click_chooses_a_tile(page, url, folder):
    assert "gives 12 patches, 1 down and 12 across" in visit(page, url, "Patches", source=folder, mode="tiles")
    grid = page.get_by_alt_text("The grid")
    grid.click(position={"x": grid.bounding_box()["width"] * 7.5 / 12, "y": 20})
    expect(main(page)).to_contain_text("Patch 7: rows 0 to 49, columns 350 to 399")
    assert "patch=7" in page.url
    sheet = page.get_by_alt_text("The sheet of patches")
    sheet.click(position={"x": sheet.bounding_box()["width"] * 2.5 / 12, "y": 20})
    expect(main(page)).to_contain_text("Patch 2: rows 0 to 49, columns 100 to 149")


def test_odd_images_and_limits(page, url, folder):
    text = visit(page, url, "Patches", source=folder, mode="five-crop", record=24)
    assert "gives 126 × 126 here" in text and "uint8 [5, 125, 125, 1]" in text
    assert "gives 0 patches" in visit(page, url, "Patches", source=folder, size=32, record=16)
    text = fill(page, "Size", "big")
    assert "'big' is not a size" in text
    text = visit(page, url, "Patches", source=folder, size=1)
    assert "836,048 patches" in text and "These are the 1,140 of 30,000" in text


def test_six_channels(page, url, tmp_path):
    np.save(tmp_path / "bands.npy", np.random.default_rng(0).random((5, 40, 60, 6), np.float32))
    assert "[6, 20, 20, 6]" in visit(page, url, "Patches", source=tmp_path / "bands.npy", size=20)
    text = visit(page, url, "Batches", source=tmp_path / "bands.npy", strategy="resize", to=16, fit="pad")
    assert "batch 0 from tf.data" in text and "[5, 16, 16, 6]" in text
