import csv

import pytest
from playwright.sync_api import expect

from tests.browser.driver import click, settle, visit
from tests.photos import encoded, levels, photos, records
from tests.support import write


@pytest.fixture
def source(tmp_path):
    copy = {"image": encoded(photos()[8].resize((160, 120))), "label": 0}
    stored = records(r2={"image": encoded(levels(photos()[2], 0.2))}, r5={"image": encoded(photos()[5])[:2000]})
    return write(tmp_path / "data.tfrecord", [*stored, copy])


def test_overview_leads_to_the_finding_and_its_records(page, url, source):
    visit(page, url, source=source)
    expect(page.get_by_role("alert").first).to_contain_text("jpeg::Uncompress failed")
    click(page.locator("summary", has_text="near_duplicate"))
    click(page.get_by_role("link", name="More on the Review page"))
    expect(page.locator("h1")).to_have_text("Review")
    group = page.locator(".images").filter(has_text="#20").first
    expect(group.locator("figcaption")).to_contain_text(["#8", "#20"])
    click(group.locator("img").last)
    expect(page.get_by_text("tf.io.decode_image gives [120, 160, 3]")).to_be_visible()


def test_a_card_a_row_and_a_bar_lead_to_their_records(page, url, source):
    visit(page, url, "Review", source=source)
    click(page.locator(".finding-cards a", has_text="undecodable_image"))
    expect(page.locator(".board figcaption")).to_contain_text("#5")
    click(page.get_by_role("link", name="All findings"))
    click(page.locator("summary", has_text="undecodable_image"))
    click(page.locator("tr.leads"))
    expect(page.get_by_role("heading", name="Record 5")).to_be_visible()
    click(page.get_by_test_id("stSidebar").get_by_role("link", name="Overview"))
    click(page.locator("g.role-mark path").first)
    expect(page.get_by_text("of 6 records that pass")).to_be_visible()


def test_a_link_that_moves_while_it_is_pressed_is_followed(page, url, source):
    visit(page, url, source=source)
    click(page.locator("summary", has_text="near_duplicate"))
    link = page.locator("a[href*=near_duplicate]", has_text="More on the Review page")
    link.hover()
    page.mouse.down()
    link.evaluate("link => link.style = 'position: relative; top: 80px'")
    page.mouse.up()
    expect(page.locator("h1")).to_have_text("Review")


def test_a_threshold_moves_the_findings_the_url_and_the_export(page, url, source):
    visit(page, url, "Review", source=source, dark=0.0)
    slider = page.get_by_role("slider").first
    expect(slider).to_be_attached()
    assert "dark: the brightness" not in settle(page)
    slider.press("End")
    expect(page.locator("summary", has_text="dark: the brightness")).to_be_visible()
    assert "dark=1" in page.url
    click(page.locator("summary", has_text="dark: the brightness"))
    slider.press("ArrowLeft")
    expect(page.locator("details[open] > summary")).to_contain_text("below 0.995")
    with page.expect_download() as download:
        page.get_by_role("button", name="Flagged records as CSV").click()
    with open(download.value.path(), newline="") as file:
        assert len([line for line in csv.DictReader(file) if line["code"] == "dark"]) > 10


def test_a_link_to_a_finding_keeps_the_moved_thresholds(page, url, source):
    visit(page, url, "Review", source=source, dark=1)
    click(page.get_by_test_id("stSidebar").get_by_role("link", name="Overview"))
    expect(page.locator("h1")).to_have_text("Overview")
    settle(page)
    click(page.locator("summary", has_text="near_duplicate"))
    click(page.locator("a[href*=near_duplicate]", has_text="More on the Review page"))
    assert "dark=1" in page.url and "finding=near_duplicate" in page.url
    click(page.locator(".review-tabs a", has_text="dark"))
    expect(page.get_by_role("slider")).to_have_value("1")


def test_the_repair_command_has_the_moved_threshold_and_the_real_path(page, url, source):
    visit(page, url, "Review", source=source, dark=0.35, finding="dark")
    command = page.locator("code", has_text="--drop dark")
    expect(command).to_contain_text(str(source))
    expect(command).to_contain_text("dark=0.35")
