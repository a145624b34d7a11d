"""The peak memory of a full scan of millions of small images, all processes together."""

import argparse

from benchmarks import data
from benchmarks.timing import TFDEBUG, run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=5_000_000)
    count = parser.parse_args().images
    print(f"scan, {count:,} JPEGs of 32 × 32: {run(*TFDEBUG, 'scan', data.tiny_records(count))} (target 2 GB)")


if __name__ == "__main__":
    main()
