import contextlib
import os
import sys
from pathlib import Path

import pytest

from tests.browser import driver
from tests.support import write
from tfdebug.lessons.scenes import encode, scene

ROOT = Path(__file__).parents[2]
HELD_SERVER = (sys.executable, "-m", "tests.browser.held_server", "ui", "--no-browser", "--port")


@pytest.fixture(scope="package")
def browser():
    if not driver.CHROMIUM:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not on PATH, and CHROMIUM is not set")
    with driver.chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def holds(tmp_path_factory):
    return tmp_path_factory.mktemp("holds")


@pytest.fixture(scope="package")
def url(browser, private_cache, holds):
    """One server for most tests, which name their dataset with `source=`."""
    with driver.server(command=HELD_SERVER, cwd=ROOT, env={**os.environ, "HOLDS": holds}) as address:
        yield address


@pytest.fixture(scope="package")
def classroom(tmp_path_factory, browser, holds):
    """Naming a host for visitors makes the server shared, though it stays on loopback here."""
    folder = tmp_path_factory.mktemp("classroom") / "on the backroom disk"
    write(folder / "course/a.tfrecord", [{"x": n, "image": encode(scene(n % 4, 40, 60))} for n in range(5)])
    write(folder / "private.tfrecord", [{"secret": 1, "image": encode(scene(n, 30, 30))} for n in range(3)])
    (folder / "temporary").mkdir()
    (folder / "work").mkdir()
    places = {"TMPDIR": folder / "temporary", "TFDEBUG_CACHE": folder / "cache", "PYTHONPATH": ROOT, "HOLDS": holds}
    options = {"command": HELD_SERVER, "env": {**os.environ, **places}, "cwd": folder / "work"}
    with driver.server(folder / "course", "--allow-host", "class.localhost", **options) as address:
        yield address, folder


@pytest.fixture
def hold(holds):
    """Inside `with hold("scan")` or `with hold("pixels")`, that pass cannot end on the server at `url`."""

    @contextlib.contextmanager
    def held(name):
        (holds / name).touch()
        try:
            yield
        finally:
            (holds / name).unlink()

    return held


@pytest.fixture(scope="package")
def context(browser):
    """Shared, so that Streamlit's scripts are fetched and compiled once. Each page is a session of its own."""
    with driver.new_context(browser) as opened:
        opened.new_page()  # keeps the window, which is costly to open
        yield opened


@pytest.fixture
def page(context):
    with context.new_page() as opened:
        yield opened
