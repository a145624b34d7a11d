"""Deciding in Chromium, at a million records: from a key to the page that confirms it as saved."""

import tempfile

from benchmarks import data
from benchmarks.dashboard import spread
from tests.browser import driver

PRESS = """(keys) => new Promise((resolve) => {
    const status = () => document.querySelector(".status");
    const before = status();
    const began = performance.now();
    for (const key of keys) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const look = () => {
        const isDone = status() !== before && !board.unsaved.length && !board.isTurning;
        if (isDone) resolve((performance.now() - began) / 1000);
        else requestAnimationFrame(look);
    };
    look();
})"""
KEYS = {"a decision": "dkdk1", "undo": "uuu", "the next page": "nnn", "a whole page": ["ad", "ak", "ad"]}


def measure(page, title):
    for name, presses in KEYS.items():
        seconds = []
        for keys in presses:
            seconds.append(page.evaluate(PRESS, keys))
            driver.settle(page)
        print(f"{title}, {name}: {spread(seconds)}", flush=True)


def main():
    folder = data.small_records(1_000_000, 8)
    with tempfile.TemporaryDirectory() as work, driver.server(folder, cwd=work) as url, driver.chromium() as browser:
        page = driver.new_page(browser)
        page.goto(f"{url}/Review")
        page.get_by_role("slider").first.wait_for(state="attached", timeout=0)  # the pixel pass
        tabs = page.locator(".review-tabs a:has(small)").all()
        driver.click(max(tabs, key=lambda tab: int(tab.inner_text().rpartition("/")[2].replace(",", ""))))
        measure(page, f"Review, {page.locator('.progress').inner_text()}")
        driver.visit(page, url, "Records", where="label = 3")
        measure(page, "Records")
        print(f"All that pass: {page.evaluate(PRESS, 'rd'):.2f} s", flush=True)
        driver.settle(page)
        measure(page, f"Records, {page.locator('.progress').inner_text()}")


if __name__ == "__main__":
    main()
