import http.client
import os
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driver import fill, new_page, server, settle, visit
from tests.support import cli, write
from tests.web_server import web_server
from tfdebug.lessons.scenes import encode, scene
from tfdebug.ui.pages import PAGES

ROOT = Path(__file__).parents[2]
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "a" * 22 + "==",
    "Sec-WebSocket-Version": "13",
}


def status(url, path, **headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def listening_on(url):
    return {
        c.laddr.ip for c in psutil.net_connections("tcp") if c.status == "LISTEN" and url.endswith(f":{c.laddr.port}")
    }


def test_it_listens_on_loopback_and_checks_the_host(url):
    assert listening_on(url) == {"127.0.0.1"}
    assert [status(url, "/", Host=host) for host in ("localhost:1", "other.example", "localhost.other.example")] == [
        200,
        403,
        403,
    ]
    assert [status(url, "/_stcore/stream", Host=host, **UPGRADE) for host in ("localhost", "other.example")] == [
        101,
        403,
    ]


def test_streamlit_run_is_as_closed_and_opens_a_source(page, tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"x": 1}] * 7)
    command = (
        sys.executable,
        "-m",
        "streamlit",
        "run",
        str(ROOT / "app.py"),
        "--server.headless=true",
        "--server.port",
    )
    log = tmp_path / "log"
    with log.open("w") as output, server("--", path, command=command, cwd=tmp_path, stdout=output) as url:
        assert "of 7 records" in visit(page, url, "Records")
        assert "of 60 records" in visit(page, url, "Records", source="demo:")
        assert "of 7 records" in visit(page, url, "Records", source=tmp_path / "*.tfrecord")
        assert "Local mode" in log.read_text()
        assert listening_on(url) == {"127.0.0.1"}
        assert status(url, "/_stcore/stream", Host="other.example", **UPGRADE) == 403


def test_the_wheel_serves_every_page_by_deep_link_from_a_cold_start(page, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    assert len(list((tmp_path / "installed").rglob("Records.py"))) == 1
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    # The working folder comes first on the module path, so this runs the wheel's copy.
    with server(cwd=tmp_path / "installed") as url:
        assert "Record 7" in visit(page, url, "Records", record=7)
        for name in PAGES:
            assert visit(page, url, name.removesuffix("Overview"), source="demo:").startswith(f"tfdebug\n{name}\n")
        assert not page.get_by_test_id("stSidebarNav").count(), "the wheel's own configuration is in force"
    assert all(request.startswith((url, "data:", "blob:")) for request in requests)


def test_a_wrong_path_stops_the_command(tmp_path):
    assert cli("ui", tmp_path / "nothing")[0] == 2


def test_allowing_localhost_for_a_tunnel_makes_the_server_shared(page, tmp_path):
    path, log = write(tmp_path / "a.tfrecord", [{"x": 1}]), tmp_path / "log"
    with log.open("w") as output, server("--allow-host", "localhost", stdout=output) as url:
        assert "Shared mode" in log.read_text()
        assert "opens only the sources" in visit(page, url, "Records", source=path)


def traffic_of(page):
    """All that the server sends over the page's WebSocket, drawn or not."""
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(bytes(frame))))
    return frames


def downloads(page):
    labels = re.compile("^(Download the|Export|HTML report|Flagged records)")
    for button in page.get_by_role("button", name=labels).all():
        with page.expect_download() as download:
            button.click()
        yield Path(download.value.path()).read_bytes()
        settle(page)


def tour(page, names=("Review", "Shapes", "Overview")):
    """Go to these pages by the sidebar, as an upload needs, and return the files that they offer."""
    files = []
    for name in names:
        page.get_by_test_id("stSidebar").get_by_role("link", name=name).first.click()
        expect(page.locator("h1")).to_have_text(name)
        settle(page)
        files += downloads(page)
    return files


def upload(page, path):
    if not page.get_by_text("Upload files", exact=True).is_visible():
        page.get_by_test_id("stSidebar").locator("summary").click()
    page.locator("input[type=file]").first.set_input_files(path)


def test_a_shared_server_shows_none_of_its_paths(page, classroom):
    url, folder = classroom
    sent = traffic_of(page)
    visit(page, url)
    files = tour(page, PAGES)
    assert any(b'"course' in file and b"make_dataset" in file for file in files)
    assert any(b",course/a.tfrecord," in file for file in files)
    upload(page, folder / "private.tfrecord")
    expect(page.get_by_role("cell", name="secret")).to_be_visible()
    settle(page)
    files += tour(page)
    for name, query in (("", {"source": "demo:"}), ("Learn", {"lesson": "damaged-shard"})):
        visit(page, url, name, **query)
        files += downloads(page)
    (config := folder / "tfdebug.toml").write_text("not a setting")
    try:
        assert "tfdebug.toml" in visit(page, url)
    finally:
        config.unlink()
    for part in (b"backroom", b"tfdebug-upload", bytes(folder.parent), bytes(ROOT), os.fsencode(sys.prefix)):
        assert not [text[max(0, text.index(part) - 200) :][:400] for text in [*sent, *files] if part in text]


def test_a_typed_url_keeps_its_secret(page, url, tmp_path):
    write(tmp_path / "a.tfrecord", [{"image": encode(scene(n % 2, 40, 60))} for n in range(3)])
    with web_server(tmp_path) as web:
        web.gate = lambda request: None if request.user == "me:hunter2" and "hunter3" in request.path else 403
        visit(page, url)
        fill(page, "Path, glob or URL", f"{web.url.replace('://', '://me:hunter2@')}/a.tfrecord?sig=hunter3")
        expect(page.get_by_role("cell", name="image").first).to_be_visible()
        assert "hunter" not in page.url + page.content()
        seen = []
        page.on("framenavigated", lambda frame: seen.append(frame.url))
        assert b"hunter" not in b"".join(tour(page, ["Overview", "Review", "Shapes"]))
        assert "No fault in" in settle(page), "the generated reader ran"
        assert "hunter" not in "".join(seen) + page.content()


def test_visitors_open_only_what_the_server_was_started_with(page, classroom):
    url, folder = classroom
    assert "of 5 records" in visit(page, url, "Records")
    assert not page.get_by_label("Path, glob or URL").count()
    text = visit(page, url, "Welcome", folder=folder)
    assert "Upload files" in text and "temporary" not in text and "Open this folder" not in text
    assert not page.get_by_label("Path, glob or URL").count()
    assert not list(folder.rglob("recent.json"))
    for source in (
        folder / "private.tfrecord",
        f"{folder}/course/../private.tfrecord",
        f"{folder}/*",
        url,
        "lesson:../..",
    ):
        assert "opens only the sources" in visit(page, url, "Records", source=source)
    assert [status(url, "/", Host=host) for host in ("class.localhost", "other.example")] == [200, 403]


def test_an_upload_is_its_visitors_alone_and_goes_after_them(page, browser, classroom, hold):
    url, folder = classroom
    visit(page, url)
    with hold("hour"):
        wait_until(lambda: not list((folder / "temporary").glob("tfdebug-upload-*")))
    cached = set((folder / "cache/parts").iterdir())
    upload(page, folder / "private.tfrecord")
    expect(page.get_by_role("cell", name="secret")).to_be_visible()
    settle(page)
    assert len(list((folder / "temporary").glob("tfdebug-upload-*/*/private.tfrecord"))) == 1
    wait_until(lambda: len(set((folder / "cache/parts").glob("*.index")) - cached) >= 2)  # both passes
    other = new_page(browser)
    other.goto(page.url)
    expect(other.get_by_text("Upload the files again")).to_be_visible()
    assert "secret" not in visit(other, url)
    assert "private" not in visit(other, url, "Welcome")
    other.context.close()
    assert "private.tfrecord" in visit(page, url, "Welcome")
    page.close()
    with hold("hour"):
        wait_until(lambda: not list((folder / "temporary").glob("tfdebug-upload-*")))
    wait_until(lambda: set((folder / "cache/parts").iterdir()) == cached)


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it did not happen in two minutes")
