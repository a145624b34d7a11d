"""Every command and page against the few lines of TensorFlow that a user would write for the same job.

A command is a whole process with an empty cache. A page is opened for the first time, on a server that has scanned.
"""

import argparse
import functools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import data
from benchmarks.converting import USUAL_LOOP
from benchmarks.timing import TFDEBUG, run, timed
from tests.browser import driver

HEAD = """\
import glob, hashlib, sys
import tensorflow as tf
AUTO = tf.data.AUTOTUNE
read = lambda folder: tf.data.TFRecordDataset(sorted(glob.glob(f"{{folder}}/*")))
SPEC = {{"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}}
def decode(record):
    features = tf.io.parse_single_example(record, SPEC)
    return tf.io.decode_jpeg(features["image"], 3), features["label"]
def make():
    decoded = read("{records}").shuffle(1000).map(decode, AUTO)
    return decoded.map(lambda x, y: (tf.image.resize(x, (128, 128)), y), AUTO).batch(32).prefetch(AUTO)
records = read("{records}")
images = records.map(lambda record: decode(record)[0], AUTO)
def collect(dataset):
    return list(dataset.batch(256).as_numpy_iterator())
"""
PLAIN = {
    "print a record": "tf.train.Example.FromString(next(records.as_numpy_iterator()))",
    "decode the last record": "decode(next(iter(records.skip({last}))))",
    "read the sizes": "collect(records.map(lambda r: tf.io.extract_jpeg_shape(tf.io.parse_example(r, SPEC)['image'])))",
    "decode every image": "collect(images.map(tf.shape))",
    "try the reshape": "collect(images.map(lambda x: tf.size(tf.reshape(x, (375, 500, 3)))).ignore_errors())",
    "pad every batch": "collect(images.padded_batch(32).map(tf.shape))",
    "cut every image": """
cut = lambda x: tf.image.extract_patches(x[None], [1, 64, 64, 1], [1, 64, 64, 1], [1, 1, 1, 1], "VALID")
collect(images.map(lambda x: tf.shape(cut(x)), AUTO))""",
    "run one epoch": "collect(make().map(lambda x, y: tf.size(y)))",
    "hash both versions": """
hashes = lambda dataset: {{hashlib.md5(record).digest() for record in dataset.as_numpy_iterator()}}
hashes(records) ^ hashes(read("{newer}"))""",
    "copy without repeats": """
seen = set()
with tf.io.TFRecordWriter("{out}.tfrecord") as writer:
    for record in records.as_numpy_iterator():
        if (digest := hashlib.md5(record).digest()) not in seen:
            seen.add(digest)
            writer.write(record)""",
    "the usual writer loop": "sys.argv[1:], SIZES = ('{folder}', '{scratch}'), True\n{loop}",
}
ERROR = "Cannot batch tensors with different shapes in component 0. First element had shape [375,500,3] and element 2 had shape [500,375,3]."  # noqa: E501
COMMANDS = {
    "scan --quick": ("{records}", "read the sizes"),
    "scan": ("{records}", "decode every image"),
    "show": ("{records} --record {last}", "decode the last record"),
    "find": ("{records} --where 'width > 400 and label = 3'", "read the sizes"),
    "decide": ("{records} --quick --drop --where 'width < 400' --decisions {out}.jsonl", "read the sizes"),
    "reshape": ("{records} --feature image --shape 375,500,3", "try the reshape"),
    "explain": (f"'{ERROR}' {{records}}", "read the sizes"),
    "code": ("{records}", "print a record"),
    "code --train": ("{records}", "print a record"),
    "batch": ("{records} --strategy padded", "pad every batch"),
    "patches": ("{records} --size 64,64", "cut every image"),
    "repair --quick": ("{records} --drop exact_duplicate --out {out}", "copy without repeats"),
    "convert": ("{folder} --out {out}", "the usual writer loop"),
    "diff --quick": ("{records} {newer}", "hash both versions"),
    "trace": ("{script}:make", "run one epoch"),
    "profile": ("{script}:make", "run one epoch"),
}
PAGES = {
    "Overview": "read the sizes",
    "Records": "print a record",
    "Review": "decode every image",
    "Compare": "hash both versions",
    "Shapes": "print a record",
    "Reshape": "try the reshape",
    "Batches": "pad every batch",
    "Patches": "cut every image",
    "Training": "print a record",
    "Explain": "print a record",
    "Learn": "print a record",
}


@data.generated
def without_a_shard(folder, count):
    for number, shard in enumerate(sorted(data.photo_records(count, 500, 375).iterdir())[1:]):
        shutil.copy(shard, folder / f"train-{number:05}-of-00003.tfrecord")


class Input:
    """The same photos in several forms, and a folder for what the jobs write."""

    def __init__(self, count, scratch):
        self.count = count
        self.names = {
            "records": data.photo_records(count, 500, 375),
            "newer": without_a_shard(count),
            "folder": data.photo_folder(count, 500, 375),
            "script": Path(scratch, "pipeline.py"),
            "last": count - 1,
            "scratch": scratch,
            "loop": USUAL_LOOP,
        }
        self.names["script"].write_text(HEAD.format(**self.names))
        self.plain = functools.cache(lambda job: self.seconds([sys.executable, "-c", HEAD + PLAIN[job]]))

    def seconds(self, command):
        with tempfile.TemporaryDirectory(dir=self.names["scratch"]) as empty:
            return run(*(word.format(**self.names, out=Path(empty, "out")) for word in command)).seconds

    def report(self, name, seconds, job):
        ratio = seconds / self.plain(job)
        print(
            f"{self.count:,} photos, {name}: {seconds:.2f} s; {job}: {self.plain(job):.2f} s; {ratio:.2f}", flush=True
        )

    def time_command(self, name):
        arguments, job = COMMANDS[name]
        self.report(name, self.seconds([*TFDEBUG, *name.split(), *shlex.split(arguments)]), job)

    def time_pages(self, names):
        records, cache = self.names["records"], Path(self.names["scratch"], "cache")
        for version in (records, self.names["newer"]):
            run(*TFDEBUG, "scan", version, cache=cache)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        environment = {**os.environ, "TFDEBUG_CACHE": str(cache)}
        with driver.chromium() as browser, driver.server(records, env=environment, **quiet) as url:
            page = driver.new_page(browser)
            driver.visit(page, url, "Shapes")  # which waits for TensorFlow's start
            visit = functools.partial(driver.visit, page, url, other=self.names["newer"])
            seconds = {name: timed(functools.partial(visit, name.removesuffix("Overview"))) for name in names}
        for name in names:
            self.report(f"the page {name}", seconds[name], PAGES[name])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*COMMANDS, *PAGES], help="commands and pages; by default, all")
    parser.add_argument("--photos", type=int, nargs="+", default=[500, 10_000])
    options = parser.parse_args()
    for count in options.photos:
        with tempfile.TemporaryDirectory() as scratch:
            case = Input(count, scratch)
            for name in options.names:
                if name not in PAGES:
                    case.time_command(name)
            if pages := [name for name in options.names if name in PAGES]:
                case.time_pages(pages)


if __name__ == "__main__":
    main()
