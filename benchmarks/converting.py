"""`tfdebug convert` against the usual TFRecordWriter loop, on a folder of photos with a subfolder for each class.

Both are whole processes, and tfdebug starts from an empty cache. Only tfdebug reads back what it wrote.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.data import photo_folder
from benchmarks.timing import TFDEBUG, run

USUAL_LOOP = """
import glob, os, random, sys
import tensorflow as tf

source, out = sys.argv[1:]
classes = sorted(os.listdir(source))
files = [(path, label) for label, name in enumerate(classes) for path in sorted(glob.glob(f"{source}/{name}/*"))]
random.Random(0).shuffle(files)
ints = lambda value: tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))
text = lambda value: tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))
with tf.io.TFRecordWriter(f"{out}/data.tfrecord") as writer:
    for path, label in files:
        with open(path, "rb") as file:
            image = file.read()
        features = {
            "image/encoded": text(image),
            "image/filename": text(path.encode()),
            "image/format": text(b"jpeg"),
            "image/class/label": ints(label),
            "image/class/text": text(classes[label].encode()),
        }
        if SIZES:
            shape = tf.io.decode_image(image, expand_animations=False).shape
            features |= {f"image/{key}": ints(size) for key, size in zip(("height", "width", "channels"), shape)}
        writer.write(tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString())
"""
"""With `SIZES` it decodes each image for its size, as TensorFlow's tutorial and ImageNet's scripts do."""


def fastest(repeats, *command):
    """The command takes an empty folder last."""

    def once():
        with tempfile.TemporaryDirectory() as out:
            return run(*command, out)

    return min(once() for _ in range(repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="by default, 10,000 generated photos")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    folder = options.folder or photo_folder(10_000, 500, 375)
    sizes = [path.stat().st_size for path in folder.glob("*/*")]
    print(f"{len(sizes):,} files, {sum(sizes) / 1e6:,.0f} MB")
    ours = fastest(options.repeats, *TFDEBUG, "convert", folder, "--out")
    print(f"tfdebug convert: {ours}")
    for name, with_sizes in (("the usual loop, with the same keys", True), ("the loop without sizes", False)):
        theirs = fastest(options.repeats, sys.executable, "-c", f"SIZES = {with_sizes}{USUAL_LOOP}", folder)
        print(f"{name}: {theirs}, {theirs.seconds / ours.seconds:.1f} times as long")


if __name__ == "__main__":
    main()
