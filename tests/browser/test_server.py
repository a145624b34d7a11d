import http.client
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driver import new_page, server, visit
from tests.support import cli, write
from tfdebug.ui.state import PAGES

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
    with server("--", path, command=command, cwd=tmp_path) as url:
        assert "of 7 records" in visit(page, url, "Records")
        assert "of 60 records" in visit(page, url, "Records", source="demo:")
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
            assert visit(page, url, name.removesuffix("Overview")).startswith(name)
        assert not page.get_by_test_id("stSidebarNav").count(), "the wheel's own configuration is in force"
    assert all(request.startswith((url, "data:", "blob:")) for request in requests)


def test_a_wrong_path_stops_the_command(tmp_path):
    assert cli("ui", tmp_path / "nothing")[0] == 2


@pytest.fixture(scope="module")
def classroom(tmp_path_factory, browser):
    """Naming a host for visitors makes the server shared, though it stays on loopback here."""
    folder = tmp_path_factory.mktemp("classroom")
    write(folder / "course/a.tfrecord", [{"x": n} for n in range(5)])
    write(folder / "private.tfrecord", [{"secret": 1}])
    (folder / "temporary").mkdir()
    with server(
        folder / "course", "--allow-host", "class.example", env={**os.environ, "TMPDIR": str(folder / "temporary")}
    ) as url:
        yield url, folder


def test_visitors_open_only_what_the_server_was_started_with(page, classroom):
    url, folder = classroom
    assert "of 5 records" in visit(page, url, "Records")
    assert not page.get_by_label("Path, glob or URL").count()
    for source in (
        folder / "private.tfrecord",
        f"{folder}/course/../private.tfrecord",
        f"{folder}/*",
        url,
        "lesson:../..",
    ):
        assert "opens only the sources" in visit(page, url, "Records", source=source)
    assert [status(url, "/", Host=host) for host in ("class.example", "other.example")] == [200, 403]


def test_an_upload_is_its_visitors_alone(page, browser, classroom):
    url, folder = classroom
    visit(page, url)
    page.get_by_text("Dataset", exact=True).click()
    page.locator("input[type=file]").first.set_input_files(folder / "private.tfrecord")
    expect(page.get_by_role("cell", name="secret")).to_be_visible()
    assert len(list((folder / "temporary").glob("tfdebug-upload-*/private.tfrecord"))) == 1
    other = new_page(browser)
    other.goto(page.url)
    expect(other.get_by_text("Upload the files again")).to_be_visible()
    assert "secret" not in visit(other, url)
    other.context.close()
    page.close()
    for _ in range(600):
        if not list((folder / "temporary").glob("tfdebug-upload-*")):
            return
        time.sleep(0.1)
    pytest.fail("the upload outlived its browser tab")
