"""Whole scans beside the peers: whole processes, an empty scan cache, files in the page cache."""

from benchmarks import data, peers
from benchmarks.timing import TFDEBUG, best

QUICK = {
    "500,000 small records, 1 shard": lambda: data.small_records(500_000, 1),
    "500,000 small records, 100 shards": lambda: data.small_records(500_000, 100),
    "500,000 small records, gzip, 4 shards": lambda: data.gzip_records(500_000, 4),
    "10,000 JPEG records": lambda: data.photo_records(10_000, 500, 375),
    "20,000 records of 500 features": lambda: data.wide_records(20_000),
    "10,000 records of 10,000 floats": lambda: data.float_lists(10_000),
}
FULL = {
    "10,000 photos": (data.photo_folder, data.photo_records, (10_000, 500, 375)),
    "200 4K photos": (data.photo_folder, None, (200, 3840, 2160)),
    "100,000 files of 32 × 32": (data.tiny_files, None, (100_000,)),
}


def report(name, ours, peer, theirs):
    print(f"{name}: tfdebug {ours}; {peer} {theirs}; {theirs.seconds / ours.seconds:.1f}×", flush=True)


def quick():
    for name, make in QUICK.items():
        report(f"scan --quick, {name}", best(*TFDEBUG, "scan", "--quick", make()), "TFDV", peers.tfdv(make()))


def full():
    for name, (make_folder, make_records, arguments) in FULL.items():
        theirs = peers.cleanvision(folder := make_folder(*arguments))
        report(f"scan, {name}, a folder", best(*TFDEBUG, "scan", folder, repeats=2), "CleanVision", theirs)
        if make_records:
            ours = best(*TFDEBUG, "scan", make_records(*arguments), repeats=2)
            report(f"scan, {name}, TFRecords", ours, "CleanVision", theirs)


def main():
    quick()
    full()


if __name__ == "__main__":
    main()
