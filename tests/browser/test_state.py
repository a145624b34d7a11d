"""A control's value belongs to its page and its dataset."""

import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.driver import choose, click, fill, settle, visit
from tests.photos import encoded, photos
from tests.support import write

CONTROLS = """() => [...document.querySelectorAll(".stMain :is(input, textarea):not(.keys *)")].map((input) => {
    const widget = input.closest("[data-testid=stElementContainer]");
    const label = widget.querySelector("[data-testid=stWidgetLabel]").textContent;
    return [label, ["checkbox", "radio"].includes(input.type) ? input.checked : input.value];
})"""
SCORES = ("dark", "light", "blurry", "low_information", "near_duplicate")
CHANGES = {
    "Batches": {
        "Feature": "other",
        "Batch size": 3,
        "Strategy": "resize",
        "Resize to": 16,
        "Fit": "pad",
        "Drop the remainder": True,
        "Batch": 1,
        "Shuffle buffer": 5,
        "Shards interleaved": 2,
        "Shuffle the shards": True,
    },
    "Patches": {"Feature": "other", "Size": 12, "Stride": 8, "Rate": 2, "Padding": "SAME", "Record": 2, "Patch": 1},
    "Reshape": {"Feature": "other", "Read the bytes as": "int16", "Shape": "5,7", "Batch size": 2},
    "Records": {
        "Page": 2,  # before the filters leave only one
        "Feature": "other",
        "Shape": "[30, 40, 3]",
        "Label": "1",
        "Split": "val",
        "Where": "label > 0",
        "As a table": True,
        "Go to record": 3,
        "Image": "other",
        "Zoom": "2",
        "From row": 4,
        "From column": 6,
    },
    "Review": {"Feature": "other"} | dict.fromkeys(SCORES),
    "Shapes": {"Elements to trace": 7, "Size": "8x8", "Add a step": "flip"},
    "Explain": {"Error or traceback": "KeyError: 'x'", "Search the open dataset": False},
    "Overview": {"Feature": "other"},
}


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two datasets with the same records, so that any difference between their pages is state."""
    root = tmp_path_factory.mktemp("twins")
    for split, taken in (("train", photos()[:6] * 4), ("val", photos()[6:12])):
        images = [(encoded(photo.resize((64, 48))), encoded(photo.resize((40, 30)))) for photo in taken]
        records = [{"image": image, "other": other, "label": n % 2} for n, (image, other) in enumerate(images)]
        write(root / "first" / f"{split}.tfrecord", records)
    shutil.copytree(root / "first", root / "second *~")
    return str(root / "first"), str(root / "second *~")


def query(page):
    return {name: values[-1] for name, values in parse_qs(urlsplit(page.url).query).items()}


def shown(page):
    """Every control's label and value, and the address without what other pages have set."""
    elsewhere = ("source",) if "/Review" in page.url else ("source", *SCORES)
    return page.evaluate(CONTROLS), {name: value for name, value in query(page).items() if name not in elsewhere}


def arrive(page, name):
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    text = settle(page)
    if name == "Review":  # the sliders come when the pixel pass ends
        assert page.get_by_role("slider").count()
    if name == "Overview":
        assert "Images decoded" in text
    return shown(page)


def go(page, name):
    page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
    return arrive(page, name)


def open_path(page, path):
    fill(page, "Path, glob or URL", path)
    page.wait_for_url(lambda url: urlsplit(url).path == "/" and parse_qs(urlsplit(url).query).get("source") == [path])
    return arrive(page, "Overview")


def change(page, label, value):
    before = page.url
    main = page.get_by_test_id("stMain")
    if value is None:
        main.get_by_role("slider", name=f"{label}:").press("ArrowRight")
    elif isinstance(value, bool):
        main.get_by_text(label, exact=True).click()
    elif main.get_by_role("combobox", name=label, exact=True).count():
        choose(page, label, value)
    else:
        main.get_by_label(label, exact=True).fill(str(value))
        main.get_by_label(label, exact=True).blur()
    page.wait_for_url(lambda url: url != before)
    settle(page)


def test_every_control_stays_with_its_page_and_its_dataset(page, url, twins):
    first, second = twins
    visit(page, url, source=first)
    fresh, left = {}, {}
    for name, changes in CHANGES.items():
        fresh[name] = go(page, name)
        assert fresh[name][1] == {} and query(page)["source"] == first
        if name == "Overview":
            click(page.get_by_text("Change a reading"))
        for label, value in changes.items():
            change(page, label, value)
        left[name] = shown(page)
        assert len(left[name][1]) == len(changes) - ("Add a step" in changes), (
            "one key a control, and one for the cells"
        )

    assert open_path(page, second) == fresh["Overview"]
    for name in reversed(CHANGES):
        assert go(page, name) == fresh[name], name

    open_path(page, first)
    for name in CHANGES:
        assert go(page, name) == left[name], name
        assert query(page)["source"] == first


def test_back_forward_reload_and_reset(page, url, twins):
    first, second = twins
    visit(page, url, "Batches", source=second)
    fresh = shown(page)
    change(page, "Strategy", "bucket")
    change(page, "Buckets", 2)
    batches = shown(page)
    go(page, "Patches")
    change(page, "Mode", "tiles")

    page.go_back()
    expect(page.get_by_role("combobox", name="Mode")).to_have_value("sliding")
    settle(page)
    page.go_back()
    assert arrive(page, "Batches") == batches
    page.reload()
    assert arrive(page, "Batches") == batches

    open_path(page, first)
    page.go_back()
    assert arrive(page, "Batches") == batches
    expect(page.get_by_label("Path, glob or URL")).to_have_value(second)

    click(page.get_by_role("button", name="Reset this page"))
    expect(page.get_by_role("combobox", name="Strategy")).to_have_value("plain")
    assert arrive(page, "Batches") == fresh


def test_an_upload_and_the_demo_start_afresh(page, url, twins):
    visit(page, url, "Records", source=twins[0], record=3)
    page.locator("input[type=file]").first.set_input_files(f"{twins[0]}/val.tfrecord")
    arrive(page, "Overview")
    go(page, "Records")
    expect(page.get_by_text("1 to 6 of 6 records")).to_be_visible()
    change(page, "Where", "label = 1")
    click(page.get_by_role("link", name="Open the demo"))
    arrive(page, "Overview")
    go(page, "Records")
    expect(page.get_by_text("1 to 24 of 60 records")).to_be_visible()
    assert query(page) == {"source": "demo:"}


def test_readings_stay_with_their_dataset(page, url, twins):
    first, second = twins
    visit(page, url, "Records", source=first, read="label::numbers int64 scalar")
    assert open_path(page, second)[1] == {}
    assert open_path(page, first)[1] == {"read": "label::numbers int64 scalar"}


def test_a_change_made_just_before_a_click_is_kept(page, url, twins):
    visit(page, url, "Explain", source=twins[0])
    page.get_by_label("Error or traceback").fill("KeyError: 'x'")
    click(page.get_by_role("button", name="Explain"))
    expect(page.get_by_text("not recognised")).to_be_visible()
    settle(page)
    page.get_by_label("Error or traceback").fill("KeyError: 'y'")
    assert go(page, "Records")[1] == {}


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("Records", "feature shape label split page table record"),
        ("Review", "feature dark near_duplicate finding"),
        ("Batches", "feature size strategy drop batch buffer interleave files"),
        ("Patches", "feature mode padding record patch"),
        ("Reshape", "feature dtype batch"),
        ("Shapes", "elements"),
    ],
)
def test_a_bad_value_in_a_link_gives_the_default(page, url, twins, name, keys):
    visit(page, url, name, source=twins[0])
    fresh, _ = arrive(page, name)
    bad = dict(zip(keys.split(), ["x", "", "nan", "-1", "1e99", "2.5", "inf", "-3"], strict=False))
    visit(page, url, name, source=twins[0], **bad)
    assert arrive(page, name)[0] == fresh


def test_a_batch_size_that_would_abort_tensorflow_is_not_taken(page, url):
    assert "All 60 records fit" in visit(page, url, "Reshape", batch=2**53 - 1)


def test_all_records_and_back_return_to_where_the_visitor_was(page, url):
    listing = visit(page, url, "Records", source="demo:", where="label > 0", page=2)
    listed = page.url
    assert "Record " in click(page.locator("figure img").first)
    assert click(page.get_by_role("link", name="All records")) == listing

    fill(page, "Path, glob or URL", "example:sizes")
    expect(page.locator("h1")).to_have_text("Overview")
    settle(page)
    page.go_back()
    expect(page.locator("h1")).to_have_text("Records")
    settle(page)
    entries = page.evaluate("history.length")
    # What Streamlit does when the answer to a view arrives after the visitor has left it.
    page.evaluate("history.replaceState({}, '', '?source=example:sizes'); history.pushState({}, '', './?page=2')")
    assert settle(page) == listing
    assert (page.url, page.evaluate("history.length")) == (listed, entries)


def test_overview_agrees_with_a_threshold_moved_on_review(page, url):
    visit(page, url, "Review", source="example:channels")
    page.get_by_role("slider", name="dark:").press("End")
    page.wait_for_url("**dark=1*")
    settle(page)
    assert "images are dark" in click(page.get_by_test_id("stSidebar").get_by_role("link", name="Overview"))
    page.reload()
    assert "images are dark" in settle(page)
    click(page.locator("g.role-mark path").first)
    assert query(page).items() >= {"source": "example:channels", "dark": "1", "label": "desert"}.items()
    assert "images are dark" not in visit(page, url, source="example:channels", dark="nan")
