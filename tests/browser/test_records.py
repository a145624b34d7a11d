import base64
import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driver import choose, click, fill, settle, visit
from tests.support import write
from tfdebug.lessons.scenes import encode, scene

HOSTILE = (
    "**b** :smile: $x$ <img src=x> [l](http://127.0.0.1:1/) ![i](http://127.0.0.1:1/i) www.a.example -> `c` :red[r]"
)


@pytest.fixture
def folder(tmp_path):
    for n in range(30):
        path = tmp_path / "images" / ("train" if n < 20 else "val") / ("cat" if n % 2 else "Hund ü") / f"{n:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(scene(n, 24 + n % 3, 32), "PNG"))
    return tmp_path / "images"


def pixels(image):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(image.get_attribute("src").split(",")[1]))))


def test_chess_gallery_pages_filters_and_opens_a_record(page, url, shared):
    assert "1 to 24 of 29 records" in visit(page, url, "Records", source=shared / "data/tfrecords/roboflow-chess")
    fill(page, "Page", 2)
    expect(page.locator("figure")).to_have_count(5)
    click(page.locator("figure img").last)
    expect(page.get_by_text("tf.io.decode_image gives [416, 416, 3]")).to_be_visible()
    assert "record=28" in page.url
    click(page.get_by_role("link", name="All records"))
    expect(page.get_by_text("25 to 29 of 29 records")).to_be_visible()


def test_filters_live_in_the_url(page, url, folder):
    visit(page, url, "Records", source=folder)
    choose(page, "Label", "Hund ü")
    assert "5 records that pass, of 30" in choose(page, "Split", "val")
    page.reload()
    settle(page)
    expect(page.locator("figure")).to_have_count(5)
    assert "cannot be read" in fill(page, "Where", "nonsense")
    assert "There is no record 99" in fill(page, "Go to record", 99)


def test_zoom_is_pixel_exact(page, url, folder):
    visit(page, url, "Records", source=folder, record=0, top=4, left=2)
    zoomed = page.get_by_alt_text("Rows 4 to 23, columns 2 to 31, at 8×")
    np.testing.assert_array_equal(pixels(zoomed), scene(0, 24, 32)[4:, 2:])
    assert zoomed.evaluate("image => [image.width, getComputedStyle(image).imageRendering]") == [240, "pixelated"]


def test_a_typed_path_follows_the_visitor_and_a_wrong_one_is_a_message(page, url, folder):
    visit(page, url)
    fill(page, "Path, glob or URL", folder / "nothing")
    expect(page.get_by_text("does not exist")).to_be_visible()
    fill(page, "Path, glob or URL", f'"{folder}"')
    expect(page.get_by_text("Split val")).to_be_visible()
    expect(page.get_by_text("Images decoded")).to_be_visible()
    settle(page)
    click(page.get_by_role("link", name="Records").first)
    expect(page.get_by_text("1 to 24 of 30 records")).to_be_visible()


def test_a_link_cannot_make_the_server_call_out(page, url):
    assert "enter it in the sidebar" in visit(page, url, source=f"{url}/a.tfrecord")


@pytest.mark.parametrize("kind", ["files", "folder"])
def test_uploads(page, url, folder, tmp_path, kind):
    visit(page, url)
    chosen = [write(tmp_path / f"{split}.tfrecord", [{"x": n} for n in range(15)]) for split in ("train", "val")]
    page.locator("input[type=file]").nth(int(kind == "folder")).set_input_files(folder if kind == "folder" else chosen)
    expect(page.get_by_role("definition").first).to_have_text("30")
    settle(page)
    click(page.get_by_role("link", name="Records").first)
    expect(page.get_by_text("1 to 24 of 30 records")).to_be_visible()
    if kind == "folder":
        click(page.locator("figure img").nth(3))
        expect(page.get_by_role("heading", name="Record 3")).to_be_visible()


def test_a_changed_reading_holds_on_other_pages(page, url, tmp_path):
    visit(page, url, source=write(tmp_path / "a", [{"x": bytes(range(96))}]))
    click(page.get_by_text("Change a reading"))
    fill(page, "Read it as", "raw uint8 4x8x3")
    click(page.get_by_role("button", name="Use on every page"))
    expect(page.get_by_role("cell", name="chosen")).to_be_visible()
    click(page.get_by_role("link", name="Records").first)
    np.testing.assert_array_equal(pixels(page.locator("figure img")).ravel(), range(96))


def test_a_source_that_changes_or_vanishes(page, url, folder):
    assert "of 30 records" in visit(page, url, "Records", source=folder)
    shutil.rmtree(folder)
    text = visit(page, url, "Records", source=folder)
    assert "vanished" in text or "does not exist" in text


@pytest.mark.parametrize("name", ["", "Records", "Review", "Shapes", "Reshape", "Batches", "Patches"])
def test_a_datasets_text_stays_text(page, url, tmp_path, name):
    records = [{HOSTILE: encode(scene(n, 32 + n, 32))[: 900 if n == 2 else None], "label": HOSTILE} for n in range(4)]
    path = write(tmp_path / "**a** :smile: [b](c) <i>.tfrecord", records)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    text = visit(page, url, name, source=path)
    assert "😄" not in page.inner_text("body")
    assert not page.locator(
        "a[href*=':1/'], a[href*=example]:not([href^='./']), img[src=x], img[src*=':1/'], .katex, strong:text-is('b')"
    ).count()
    assert all(request.startswith((url, "data:", "blob:")) for request in requests)
    assert name not in ("", "Records") or HOSTILE in text


def test_a_link_is_followed_again_where_a_rerun_puts_the_old_page_back(page, url):
    visit(page, url, source="demo:")
    page.evaluate("""() => {
        const overview = location.href;
        follow("Records");
        history.pushState({}, "", overview);
        dispatchEvent(new PopStateEvent("popstate"));
    }""")
    page.wait_for_url("**/Records*")
    expect(page.get_by_role("heading", level=1)).to_have_text("Records")
