"""The dashboard in Chromium: from the command to the first records, and from a changed control to the redrawn page."""

import os
import statistics
import subprocess
import tempfile
import time

from benchmarks import data
from tests.browser import driver

DATASETS = {
    "10,000 JPEG records": lambda: data.photo_records(10_000, 500, 375),
    "10,000 photos, a folder": lambda: data.photo_folder(10_000, 500, 375),
    "5,000,000 small records": lambda: data.small_records(5_000_000, 10),
}
CONTROLS = {
    "Records": {"Page": (2, 3, 4, 5, 6), "Go to record": (9000, 17, 5000, 400, 7777)},
    "Reshape": {"Shape": ("28,28", "64,64,3", "-1,4", "14,56", "375,500,3")},
    "Batches": {"Batch size": (8, 16, 24, 20, 12)},
    "Patches": {"Size": ("8,8", "16,16", "12,12", "20,20", "24,24")},
}
WATCH = """() => { window.finished = new Promise((resolve) => {
    const app = document.querySelector("[data-testid=stApp]");
    let began;
    document.addEventListener("keydown", () => (began = performance.now()), { once: true, capture: true });
    new MutationObserver((_, observer) => {
        if (app.dataset.testScriptState !== "notRunning") return;
        observer.disconnect();
        requestAnimationFrame(() => resolve((performance.now() - began) / 1000));
    }).observe(app, { attributeFilter: ["data-test-script-state"] });
}) }"""


def control_seconds(page, label, value):
    """From Enter to the end of the run, the real tf.data output included."""
    box = page.get_by_label(label, exact=True)
    box.fill(str(value))
    page.evaluate(WATCH)
    box.press("Enter")
    return page.evaluate("window.finished")


def measure(browser, name, folder):
    page = driver.new_page(browser)
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with driver.server(folder, env={**os.environ, "TFDEBUG_CACHE": cache}, **quiet) as url:
            page.goto(url)
            page.wait_for_selector("figure img")
            print(f"{name}: first records on screen after {time.perf_counter() - began:.1f} s", flush=True)
            page.wait_for_selector("[data-testid=stProgress]", state="detached")
            time.sleep(10)  # TensorFlow loads behind the page
            for title, controls in CONTROLS.items():
                driver.visit(page, url, title)
                for label, values in controls.items():
                    seconds = [control_seconds(page, label, value) for value in values]
                    print(
                        f"  {title}, {label}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s",
                        flush=True,
                    )
    page.context.close()


def main():
    folders = {name: make() for name, make in DATASETS.items()}
    with driver.chromium() as browser:
        for name, folder in folders.items():
            measure(browser, name, folder)


if __name__ == "__main__":
    main()
