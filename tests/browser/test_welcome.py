"""The ways in, and what survives a reload, Back and a download."""

import csv
import shutil

from playwright.sync_api import expect

from tests.browser.driver import choose, click, downloaded, settle, visit
from tests.support import write
from tfdebug.lessons.scenes import encode, scene


def sidebar_link(page, name):
    return page.get_by_test_id("stSidebar").get_by_role("link", name=name)


def records_read_by(reader):
    module = {"__name__": "reader"}
    exec(reader.read_text(), module)
    return len(list(module["make_dataset"]()))


def test_from_the_welcome_to_a_folder_a_recent_dataset_and_the_demo(page, url, tmp_path):
    write(tmp_path / "my [data]/a.tfrecord", [{"x": n} for n in range(7)])
    assert visit(page, url, folder=tmp_path).startswith("tfdebug\nWelcome")
    assert page.locator(".example-cards a").count() == 6
    expect(page.get_by_role("button", name="Explain it")).to_be_in_viewport()
    click(page.get_by_role("link", name="my [data]"))
    assert "in 7 records" in click(page.get_by_role("link", name="Open this folder"))
    expect(page.locator(".masthead a")).to_have_text("my [data]")
    expect(page.get_by_text("Upload files")).to_be_hidden()

    visit(page, url)
    assert "in 7 records" in click(page.get_by_role("link", name="my [data]"))
    page.go_back()
    expect(page.locator("h1")).to_have_text("Welcome")
    assert "of 60 records" in click(sidebar_link(page, "Records"))
    assert "in 60 records" in click(sidebar_link(page, "Overview"))


def test_a_long_log_pasted_on_the_welcome_survives_a_reload(page, url):
    log = "".join(f'  File "/work/step {n}.py", line {n}, in call {"(x, y) " * 20}\n' for n in range(400))
    log += "Input to reshape is a tensor with 6144 values, but the requested shape has 3072"
    box = page.get_by_label("Error or traceback")
    visit(page, url)
    box.fill(log)
    page.get_by_role("button", name="Explain it").click()
    expect(page.locator("h1")).to_have_text("Explain")
    settle(page)
    box.fill(f"Epoch 1\n{log}")
    answer = click(page.get_by_role("button", name="Explain"))
    assert "Where to look" in answer and "not recognised" not in answer and len(page.url) < 200
    page.reload()
    assert settle(page) == answer
    expect(box).to_have_value(f"Epoch 1\n{log}")
    assert "no longer has" in visit(page, url, "Explain", error="kept:" + "0" * 32)
    assert "The bytes are float64" in click(page.get_by_role("link", name="A reshape fails"))


def test_the_downloads_of_an_upload_work_on_the_visitors_copy(page, url, tmp_path, monkeypatch):
    for number, name in enumerate(["cat/a.png", "cat/b.png", "dog/c.png"]):
        (path := tmp_path / "My pets" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(scene(number // 2, 40, 40), "PNG"))
    monkeypatch.chdir(tmp_path)
    visit(page, url)
    page.locator("input[type=file]").nth(1).set_input_files(tmp_path / "My pets")
    expect(page.locator("h1")).to_have_text("Overview")
    page.reload()
    assert settle(page).count("My pets") and "tfdebug-upload" not in page.content()
    reader = downloaded(page, "Download the reader")
    click(sidebar_link(page, "Review"))
    flagged = downloaded(page, "Flagged records as CSV")
    assert {line["file"] for line in csv.DictReader(flagged.open())} >= {"./My pets/cat/a.png"}
    assert "tfdebug-upload" not in reader.read_text() + downloaded(page, "HTML report").read_text()
    assert records_read_by(reader) == 3


def test_label_files_that_disagree_are_offered_as_a_choice(page, url, tmp_path):
    for number in range(4):
        (tmp_path / f"{number}.png").write_bytes(encode(scene(number, 40, 40), "PNG"))
    for name, classes in (("a.csv", ["cat", "dog"] * 2), ("b.csv", ["ant", "bee"] * 2)):
        lines = [f"{number}.png,{label},{label}s" for number, label in enumerate(classes)]
        (tmp_path / name).write_text("\n".join(["file,label,group", *lines]))
    assert "label the same images differently" in visit(page, url, "Records", source=tmp_path)
    choose(page, "Label file", "b.csv")
    expect(page.locator("figcaption").first).to_contain_text("ant")
    click(sidebar_link(page, "Overview"))
    click(page.get_by_text("Change the labels"))
    choose(page, "Label column", "label=group")
    expect(page.locator("figcaption").first).to_contain_text("ants")
    assert "cannot name a remote" in visit(page, url, source=tmp_path, labels=f"{url}/a.csv")


def test_the_downloads_of_an_example_bring_its_data(page, url, tmp_path, monkeypatch):
    visit(page, url, source="example:dtype")
    shutil.unpack_archive(downloaded(page, "Download the data"), tmp_path / "unzipped", "zip")
    assert (tmp_path / "unzipped/example-dtype/train.tfrecord").exists()
    monkeypatch.chdir(tmp_path)
    reader = downloaded(page, "Download the reader")
    assert 'ROOT = "example-dtype"' in reader.read_text()
    assert records_read_by(reader) == 8
