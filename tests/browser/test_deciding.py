"""From a folder with planted faults to a model that trains, as a person would go."""

import json
import os
import re
import runpy
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

import tfdebug
from tests.browser.driver import click, downloaded, fill, new_page, server, settle, visit
from tests.photos import blurred, encoded, levels, photos

CLASSES = ("cat", "dog")


def plant(folder):
    """Twenty photos, of which three are blurry, two dark and one cut short, and a copy in the wrong class."""
    stored = {n: encoded(photo) for n, photo in enumerate(photos())}
    stored |= {n: encoded(blurred(photos()[n], 6)) for n in (0, 2, 10)}
    stored |= {n: encoded(levels(photos()[n], 0.1)) for n in (1, 6)}
    stored |= {4: stored[4][:2000], 21: stored[8]}
    for n, data in stored.items():
        path = folder / CLASSES[n % 2] / f"{n:02}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return stored


def press(page, *keys):
    """As fast as keys can come."""
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(".status.saving")).to_have_count(0)
    return settle(page)


def open_tab(page, name):
    return click(page.locator(".review-tabs a", has_text=name))


def marks(page):
    return page.locator(".board .mark").all_text_contents()


def test_no_key_is_lost_while_other_records_are_on_their_way(browser, classroom):
    url, _ = classroom  # there, a new browser has decisions of its own
    with new_page(browser) as page:
        visit(page, url, "Records", source="demo:")
        assert "14 kept, 14 dropped" in press(page, *"dk" * 14)
        assert marks(page)[:5] == ["Dropped", "Kept", "Dropped", "Kept", ""]
        press(page, *"u" * 6, "k")
        assert marks(page)[21:] == ["Kept", "Kept", ""]
        visit(page, url, "Records", source="demo:", decision="undecided")
        assert "12 kept, 38 dropped" in press(page, *"d" * 27)
        visit(page, url, "Records", source="demo:", record=9, where="record in (3, 9, 20, 30)", sort="record desc")
        press(page, *"ndpppk")
        assert "Kept #30" in page.locator(".said").inner_text()
        assert page.url.endswith("record=30")


def test_a_review_ends_in_a_dataset_that_keras_trains_on(page, tmp_path):
    stored = plant(tmp_path / "pets")
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}}
    with server("pets", **options) as url:
        visit(page, url, "Review")
        open_tab(page, "undecodable_image")
        click(page.locator("figure").get_by_role("button", name="Drop"))
        assert "0 of 3 decided" in open_tab(page, "blurry")
        numbers = re.findall(r"#(\d+) cat", page.locator(".board").inner_text())
        dropped, _, relabelled = (2 * int(number) for number in numbers)  # the cats come first, and are even
        assert "2 of 3 decided" in press(page, "d", "k", "d", "u")
        assert marks(page) == ["Dropped", "Kept", ""]
        assert "--decisions" in page.locator("code", has_text="--drop blurry").inner_text(), "it spares what was kept"
        open_tab(page, "conflicting_labels")
        click(page.locator("figure").first.get_by_role("button", name="Only this"))
        assert marks(page) == ["Kept", "Dropped"]

    with server("pets", **options) as url:
        visit(page, url, "Review", finding="blurry")
        assert marks(page) == ["Dropped", "Kept", ""]
        press(page, "l", "d", "o", "Enter")  # typed in a box, d and o are only letters
        assert marks(page) == ["Dropped", "Kept", "Now dog"]
        click(page.get_by_test_id("stSidebar").get_by_role("link", name="Records"))
        assert "cannot be read" in fill(page, "Where", "finding is dark")
        fill(page, "Where", "finding = dark and (file contains 01 or file contains 06)")
        assert "2 of 2 decided" in press(page, "Escape", "Shift+A", "k")
        click(page.get_by_role("link", name="Export"))
        excluded = json.loads(downloaded(page, "Download the exclusion list").read_text())
        assert {entry["file"] for entry in excluded} == {f"cat/{dropped:02}.jpg", "cat/04.jpg", "dog/21.jpg"}
        click(page.get_by_role("button", name="Convert"))
        expect(page.get_by_text("Wrote 18 records, 1 of them relabelled")).to_be_visible()
        settle(page)
        code = downloaded(page, "Download the training code of the copy")

    copy = tfdebug.load(tmp_path / "pets-tfrecords")
    written = {record.values[copy.main_feature.key][0]: copy.labels.of(record.row) for record in copy.read(range(18))}
    expected = {stored[n]: [CLASSES[1 if n == relabelled else n % 2]] for n in stored if n not in (dropped, 4, 21)}
    assert written == expected

    import keras

    batches = runpy.run_path(str(code))["make_dataset"](batch_size=6)
    model = keras.Sequential([keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(len(CLASSES))])
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    assert np.isfinite(model.fit(batches, verbose=0).history["loss"]).all()
    assert int(model.optimizer.iterations) == 3
