"""The Compare page."""

import re

from playwright.sync_api import expect

from tests.browser.driver import choose, click, fill, visit
from tests.support import write


def test_a_typed_version_is_compared_and_paged_and_a_shared_server_refuses_it(page, url, classroom, tmp_path):
    rows = [{"id": n, "size": n % 7} for n in range(40)]
    old = write(tmp_path / "old.tfrecord", rows)
    new = write(tmp_path / "new.tfrecord", [rows[14] | {"size": 3}, *rows[15:]])
    visit(page, url, "Compare", source=new)
    text = fill(page, "Compare with", old)
    assert "14 removed and 1 changed" in text and "size: 0 → 3" in text
    choose(page, "Records", "removed")
    assert "record 12" in fill(page, "Page, of 2", 2)
    expect(page).to_have_url(re.compile("other=.*kind=removed"))
    assert "old.tfrecord" in click(page.get_by_role("link", name="old.tfrecord, record 13"))
    expect(page).to_have_url(re.compile("Records.*old.tfrecord.*record=13"))
    assert "opens only the sources" in visit(page, classroom[0], "Compare", other=old)
