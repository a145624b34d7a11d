"""A real server and a real Chromium."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 120_000))
IS_STILL = """(isHeld) => {
    const has = (name) => document.querySelector(`[data-testid=${name}]`);
    const isRunning = run !== "over" || has("stApp")?.dataset.testScriptState !== "notRunning";
    const isMoving = document.getAnimations().some((animation) => animation.effect.target.tagName === "DETAILS");
    const isLoading = document.querySelector("[class*=st-key-board-]:not(:has(.tfdebug))");
    const isBusy = isRunning || isMoving || isLoading || has("stSkeleton") || (has("stProgress") && !isHeld);
    const text = document.body.textContent;
    if (isBusy || window.still?.text !== text) window.still = { text, looks: 0 };
    return ++window.still.looks > 4;
}"""
"""The page may have queued a request or some drawing. Each look lets its queue move on, however slow the machine is."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def server(*arguments, command=(sys.executable, "-m", "tfdebug", "ui", "--no-browser", "--port"), **options):
    port = free_port()
    process = subprocess.Popen([*command, str(port), *map(str, arguments)], **options)
    url, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for _ in range(PATIENCE_MS // 50):
            assert process.poll() is None, "the server stopped"
            with contextlib.suppress(OSError), direct.open(f"{url}/_stcore/health", timeout=5):
                break
            time.sleep(0.05)
        yield url
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


def new_context(browser, dark=False, height=1000):
    context = browser.new_context(viewport={"width": 1280, "height": height}, color_scheme="dark" if dark else "light")
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(path=Path(__file__).with_name("watch_runs.js"))
    return context


def new_page(browser, **looks):
    return new_context(browser, **looks).new_page()


def visit(page, url, name="", /, is_held=False, **query):
    page.goto(f"{url}/{name}?{urlencode(query, doseq=True)}")
    return settle(page, is_held)


def settle(page, is_held=False):
    """Wait for the script, and for the passes unless one is held. Fail on a traceback, and return the page's text."""
    page.evaluate("delete window.still")
    page.wait_for_function(IS_STILL, arg=is_held, polling=25)
    assert not page.get_by_test_id("stException").all_inner_texts()
    return page.get_by_test_id("stMain").inner_text()


def click(locator, **options):
    locator.click(**options)
    return settle(locator.page)


def fill(page, label, text):
    box = page.get_by_label(label, exact=True)
    box.fill(str(text))
    box.press("Enter")
    return settle(page)


def open_list(page, label):
    box = page.get_by_test_id("stSelectbox").filter(has=page.get_by_text(label, exact=True)).locator("input")
    box.click()
    page.get_by_role("listbox").wait_for()
    return box


def choose(page, label, option):
    open_list(page, label).fill(option)  # a long list draws only the options in view
    return click(page.get_by_role("option", name=option, exact=True))


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return Path(download.value.path())
