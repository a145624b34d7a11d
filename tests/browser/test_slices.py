from playwright.sync_api import expect

from tests.browser.driver import choose, click, fill, visit
from tests.schema.test_stacks import STORED
from tests.support import write


def test_a_volume_is_browsed_slice_by_slice(page, url, tmp_path):
    source = write(tmp_path / "volumes.tfrecord", [STORED["raw"]()] * 2)
    visit(page, url, "Records", source=source)
    fill(page, "Page", 99)
    expect(page.get_by_label("Page", exact=True)).to_have_value("1")
    assert "x: depth 8 of 12, with mask" in click(page.locator("figure img").first)
    assert "x: width 15 of 24, with mask" in choose(page, "Cut across", "width")
    assert "x: depth 3 of 12\n" in visit(page, url, "Records", source=source, record=0, slice=3, mask="false")
