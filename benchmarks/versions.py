"""`tfdebug diff` on two versions of a million records that are both scanned."""

import tempfile

from benchmarks import data
from benchmarks.data import _small_payloads
from benchmarks.timing import TFDEBUG, best, run
from tfdebug.formats.tfrecord.frames import frame
from tfdebug.formats.tfrecord.writer import example

RECORDS = 1_000_000


@data.generated
def next_version(folder, count):
    """In other shards, with 1% of the records removed, a few relabelled, and 1% with another image."""
    label = example({"label": 3})[2:], example({"label": 4})[2:]
    files = [(folder / f"train-{shard:05}-of-00007.tfrecord").open("wb") for shard in range(7)]
    for number, payload in enumerate(_small_payloads(count)):
        if number % 100 == 1:
            payload = payload.replace(*label) if label[0] in payload else payload.replace(*label[::-1])
        elif number % 100 == 2:
            payload = payload[:300] + payload[300:400][::-1] + payload[400:]
        if number % 100:
            files[number % 7].write(frame(payload))
    for file in files:
        file.close()


def main():
    versions = data.small_records(RECORDS, 4), next_version(RECORDS)
    with tempfile.TemporaryDirectory() as cache:
        scans = sum(run(*TFDEBUG, "scan", "--quick", version, cache=cache).seconds for version in versions)
        again = best(*TFDEBUG, "diff", *versions, cache=cache)
        print(f"diff of two scanned millions: {again}; {again.seconds / scans:.2f}× the two scans")


if __name__ == "__main__":
    main()
