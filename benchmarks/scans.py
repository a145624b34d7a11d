"""Whole scans beside the peers: whole processes, an empty scan cache, files in the page cache."""

import argparse

from benchmarks import data, peers
from benchmarks.timing import TFDEBUG, best

QUICK = {
    "small": ("500,000 small records, 1 shard", lambda: data.small_records(500_000, 1)),
    "sharded": ("500,000 small records, 100 shards", lambda: data.small_records(500_000, 100)),
    "gzip": ("500,000 small records, gzip, 4 shards", lambda: data.gzip_records(500_000, 4)),
    "jpeg": ("10,000 JPEG records", lambda: data.photo_records(10_000, 500, 375)),
    "wide": ("20,000 records of 500 features", lambda: data.wide_records(20_000)),
    "floats": ("10,000 records of 10,000 floats", lambda: data.float_lists(10_000)),
}
FULL = {
    "photos": ("10,000 photos", lambda: data.photo_folder(10_000, 500, 375)),
    "many": ("100,000 photos", lambda: data.photo_folder(100_000, 500, 375)),
    "large": ("200 4K photos", lambda: data.photo_folder(200, 3840, 2160)),
    "tiny": ("100,000 files of 32 × 32", lambda: data.tiny_files(100_000)),
}


def compare(case):
    title, make = (QUICK | FULL)[case]
    if case in QUICK:
        peer, ours, theirs = "TFDV", best(*TFDEBUG, "scan", "--quick", make()), peers.tfdv(make())
    else:
        peer, ours, theirs = "CleanVision", best(*TFDEBUG, "scan", make(), repeats=2), peers.cleanvision(make())
    print(f"{title}: tfdebug {ours}; {peer} {theirs}; {theirs.seconds / ours.seconds:.1f}×", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*QUICK, *FULL], help=f"any of {', '.join(QUICK | FULL)}")
    for case in parser.parse_args().cases:
        compare(case)


if __name__ == "__main__":
    main()
