"""Ten times the data, and opening a scanned dataset again."""

import os
import tempfile

import tfdebug
from benchmarks import data
from benchmarks.timing import TFDEBUG, best, run, timed

CASES = {
    "scan --quick, 500,000 to 5,000,000 records": (
        ["--quick"],
        lambda times: data.small_records(500_000 * times, times),
    ),
    "scan, 10,000 to 100,000 photos": ([], lambda times: data.photo_records(10_000 * times, 500, 375)),
}


def main():
    for name, (options, make) in CASES.items():
        small = best(*TFDEBUG, "scan", *options, make(1), repeats=2)
        with tempfile.TemporaryDirectory() as cache:
            large = run(*TFDEBUG, "scan", *options, make(10), cache=cache)
            print(f"{name}: {small} to {large}; {large.seconds / small.seconds:.1f}× the time")
            print(
                f"  the larger again, from the cache: {best(*TFDEBUG, 'scan', *options, make(10), cache=cache, repeats=2)}"
            )
            os.environ["TFDEBUG_CACHE"] = cache
            print(f"  tfdebug.load again: {timed(lambda: tfdebug.load(make(10))):.2f} s")  # noqa: B023
            dataset = tfdebug.load(make(10))
            print(f"  reading its last record: {timed(lambda: dataset.read([dataset.records - 1])):.3f} s", flush=True)  # noqa: B023


if __name__ == "__main__":
    main()
