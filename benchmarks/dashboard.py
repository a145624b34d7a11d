"""The dashboard in Chromium: from the command to the first records, and from a changed control to its answer."""

import os
import statistics
import subprocess
import tempfile
import time

from benchmarks import data
from tests.browser import driver

DATASETS = {
    "10,000 JPEG records": lambda: data.photo_records(10_000, 500, 375),
    "1,000,000 small records": lambda: data.small_records(1_000_000, 8),
    "5,000,000 small records": lambda: data.small_records(5_000_000, 10),
}
ERRORS = [
    "Input to reshape is a tensor with 784 values, but the requested shape has 3072",
    "Feature: label (data type: int64) is required but could not be found.",
    "Cannot batch tensors with different shapes in component 0. "
    "First element had shape [375,500,3] and element 2 had shape [500,375,3].",
    "Received a label value of 9 which is outside the valid range of [0, 9).",
    "Input to reshape is a tensor with 196 values, but the requested shape has 784",
]
SLIDER_KEYS = ("ArrowLeft",) * 5
CONTROLS = {
    "Overview": {"Read it as": ("role=none", "role=label", "role=none", "role=label", "role=none")},
    "Records": {"Page": (2, 3, 4, 5, 6), "Go to record": (9000, 17, 5000, 400, 7777)},
    "Reshape": {"Shape": ("28,28", "64,64,3", "-1,4", "14,56", "375,500,3")},
    "Shapes": {"Elements to trace": (90, 110, 80, 120, 70), "Batch size": (32, 16, 24, 20, 12)},
    "Batches": {"Batch size": (32, 16, 24, 20, 12), "Batch": (700, 3, 400, 55, 801)},
    "Patches": {"Size": ("8,8", "16,16", "12,12", "20,20", "24,24"), "Record": (9000, 17, 5000, 400, 7777)},
    "Explain": {"Error or traceback": ERRORS},
    "Review": {"dark": SLIDER_KEYS},
}
WATCH = """() => { window.finished = new Promise((resolve) => {
    const app = document.querySelector("[data-testid=stApp]");
    const main = document.querySelector("[data-testid=stMain]");
    const since = () => (performance.now() - began) / 1000;
    let began, answered;
    document.addEventListener("keydown", () => (began = performance.now()), { once: true, capture: true });
    const answer = () => [...main.querySelectorAll(".tfdebug")].map((part) => part.textContent).join();
    const before = answer();
    new MutationObserver((changes, observer) => {
        if (answer() !== before) answered ??= since();
        if (!changes.some((change) => change.type === "attributes")) return;
        if (app.dataset.testScriptState !== "notRunning") return;
        observer.disconnect();
        requestAnimationFrame(() => resolve([answered ?? since(), since()]));
    }).observe(app, { attributeFilter: ["data-test-script-state"], childList: true, subtree: true });
}) }"""


def control_seconds(page, label, value):
    """From the key that commits `value` to the new answer, and to the end of the run, real tf.data output included."""
    control, key = prepared(page, label, value)
    control.focus()
    page.evaluate(WATCH)
    page.keyboard.press(key)
    return page.evaluate("Promise.race([window.finished, new Promise((_, fail) => setTimeout(fail, 60000))])")


def prepared(page, label, value):
    """The control, with `value` typed but not sent, and the key that sends it."""
    if value in SLIDER_KEYS:
        return page.get_by_role("slider", name=label), value
    box = page.get_by_label(label, exact=True)
    if label == "Read it as":
        if not box.is_visible():
            driver.click(page.get_by_text("Change a reading"))
        driver.fill(page, label, value)
        return page.get_by_role("button", name="Use on every page"), "Enter"
    box.fill(str(value))
    return box, "Control+Enter" if value in ERRORS else "Enter"


def spread(seconds):
    return f"median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s"


def measure(browser, name, folder):
    page = driver.new_page(browser)
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with driver.server(folder, env={**os.environ, "TFDEBUG_CACHE": cache}, **quiet) as url:
            page.goto(url)
            page.wait_for_selector("figure img")
            print(f"{name}: first records on screen after {time.perf_counter() - began:.1f} s", flush=True)
            time.sleep(15)  # TensorFlow loads, and the pixel pass runs, behind the page
            page.wait_for_selector("[data-testid=stProgress]", state="detached")
            for title, controls in CONTROLS.items():
                page.goto(f"{url}/{title.removesuffix('Overview')}")
                if title == "Review":  # which starts the pixel pass of a large dataset
                    page.get_by_role("slider").first.wait_for(state="attached", timeout=0)
                driver.settle(page)
                for label, values in controls.items():
                    answer, whole = zip(*(control_seconds(page, label, value) for value in values), strict=True)
                    print(f"  {title}, {label}: answer {spread(answer)}; whole page {spread(whole)}", flush=True)
    page.context.close()


def main():
    folders = {name: make() for name, make in DATASETS.items()}
    with driver.chromium() as browser:
        for name, folder in folders.items():
            measure(browser, name, folder)


if __name__ == "__main__":
    main()
