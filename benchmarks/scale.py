"""Ten times the data, and opening a scanned dataset again."""

import os
import tempfile

import tfdebug
from benchmarks import data
from benchmarks.timing import TFDEBUG, best, run, timed


def tenfold(name, small, large, *options):
    before = best(*TFDEBUG, "scan", *options, small, repeats=2)
    with tempfile.TemporaryDirectory() as cache:
        after = run(*TFDEBUG, "scan", *options, large, cache=cache)
        print(f"{name}: {before} to {after}; {after.seconds / before.seconds:.1f}× the time")
        print(f"  the larger again: {best(*TFDEBUG, 'scan', *options, large, cache=cache, repeats=2)}")
        os.environ["TFDEBUG_CACHE"] = cache
        dataset = tfdebug.load(large)
        print(f"  tfdebug.load again: {timed(lambda: tfdebug.load(large)):.2f} s")
        print(f"  reading its last record: {timed(lambda: dataset.read([dataset.records - 1])):.3f} s", flush=True)


def main():
    records = data.small_records(500_000, 1), data.small_records(5_000_000, 10)
    tenfold("scan --quick, 500,000 to 5,000,000 records", *records, "--quick")
    photos = data.photo_records(10_000, 500, 375), data.photo_records(100_000, 500, 375)
    tenfold("scan, 10,000 to 100,000 photos", *photos)


if __name__ == "__main__":
    main()
