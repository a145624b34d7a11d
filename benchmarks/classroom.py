"""Twenty browsers work through a lesson at once, on one shared server."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time

import psutil
from playwright.async_api import async_playwright

from tests.browser import driver

STUDENTS = 20
STEPS = ("open the lesson", "run the guess", "check the fix")


async def student(page, url, number):
    """Each resizes to another size, so that the server runs a pipeline for every student."""

    async def until(text, action):
        began = time.perf_counter()
        await action
        await page.get_by_text(text).first.wait_for()
        return time.perf_counter() - began

    async def guess():
        await page.get_by_text("An error once records flow through it").click()
        await page.get_by_role("button", name="Run it").click()

    async def resize():
        await size.fill(f"{40 + number}, 90")
        await size.press("Enter")

    size = page.get_by_label("Size", exact=True)
    opened = await until("What does it give?", page.goto(f"{url}/Learn?lesson=batching"))
    ran = await until("Not yet", guess())
    await page.get_by_text("A hint").click()
    await until("Fixed, and checked", page.get_by_role("link", name="Show a solution").click())
    checked = await until(f"{40 + number}, 90", resize())
    assert not await page.get_by_test_id("stException").count()
    return opened, ran, checked


async def lesson(url, students):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=driver.CHROMIUM, args=driver.QUIET)
        pages = [await (await browser.new_context()).new_page() for _ in students]
        for page in pages:
            page.set_default_timeout(300_000)
        return await asyncio.gather(*(student(page, url, n) for page, n in zip(pages, students, strict=True)))


def usage(server):
    """With its children, in which TensorFlow runs."""
    processes = [server, *server.children(recursive=True)]
    memory = sum(process.memory_info().rss for process in processes)
    return memory / 1e9, sum(sum(process.cpu_times()[:2]) for process in processes)


def main():
    with tempfile.TemporaryDirectory() as cache:
        options = {"env": {**os.environ, "TFDEBUG_CACHE": cache}, "stdout": subprocess.DEVNULL}
        with driver.server("--allow-host", "class.example", **options) as url:
            (server,) = psutil.Process().children()
            asyncio.run(lesson(url, [100]))  # loads TensorFlow
            for name, students in (("1 student", [101]), (f"{STUDENTS} students", range(STUDENTS))):
                _, before = usage(server)
                times = asyncio.run(lesson(url, students))
                memory, after = usage(server)
                print(f"{name}: the server holds {memory:.2f} GB, and used {after - before:.1f} CPU seconds")
                for step, seconds in zip(STEPS, zip(*times, strict=True), strict=True):
                    print(
                        f"  {step}: median {statistics.median(seconds):.1f} s, worst {max(seconds):.1f} s", flush=True
                    )


if __name__ == "__main__":
    main()
