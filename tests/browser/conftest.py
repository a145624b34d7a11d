import os

import pytest

from tests.browser import driver


@pytest.fixture(scope="package")
def browser():
    if not driver.CHROMIUM:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not on PATH, and CHROMIUM is not set")
    with driver.chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def url(browser, private_cache):
    """One server for most tests, which name their dataset with `source=`."""
    with driver.server() as address:
        yield address


@pytest.fixture
def page(browser):
    opened = driver.new_page(browser)
    yield opened
    opened.context.close()
