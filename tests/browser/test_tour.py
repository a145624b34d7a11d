"""Every page, reached by the navigation, on other people's TFRecords and on an image folder."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import settle, visit

ANSWERS = {
    "tfrecords/roboflow-chess": {
        "Records": "1 to 24 of 29 records",
        "Review": "29 records",
        "Shapes": "No fault in 5 cells. It gave 4 batches.",
        "Reshape": "[416, 416, 3]",
        "Batches": "plain batches of 8 run: 4 batches",
        "Patches": "29 images, cut into 261 patches",
        "Explain": "Paste an error",
        "Learn": "Bytes, dtype and reshape",
        "Overview": "No errors in 29 records",
    },
    "images/exif-orientation": {
        "Records": "1 to 11 of 11 records",
        "Review": "exif_rotation",
        "Shapes": "1200 or 1800",
        "Reshape": "All 11 records fit",
        "Batches": "plain batches of 8 fail",
        "Patches": "11 images, cut into",
        "Overview": "exif_rotation",
    },
}


@pytest.mark.parametrize("source", ANSWERS)
def test_every_page_answers(page, url, shared, source):
    visit(page, url, source=shared / "data" / source)
    for name, answer in ANSWERS[source].items():
        page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.get_by_test_id("stMain")).to_contain_text(answer)
        settle(page)
