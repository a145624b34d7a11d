"""`tfdebug trace` on whole training scripts, in plain epochs of their input, less the time that they take to start."""

import itertools
import sys
import tempfile
from pathlib import Path

from benchmarks import data
from benchmarks.timing import TFDEBUG, best
from tfdebug.formats.tfrecord.writer import write_shard

SCRIPT = """\
import glob, sys
import keras
import tensorflow as tf

folder, AUTOTUNE = sys.argv[1], tf.data.AUTOTUNE
{pipeline}
layers = keras.layers
model = keras.Sequential([keras.Input((SIDE, SIDE, 3)), layers.Rescaling(1 / 255), layers.Conv2D(8, 3, strides=4),
                          layers.GlobalAveragePooling2D(), layers.Dense(10, activation="softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
if len(sys.argv) == 2:
    model.fit(train, validation_data=val, epochs=5)
elif sys.argv[2] == "epoch":
    for dataset in (train, val):
        for batch in dataset:
            pass
"""
LISTED = """\
SIDE = {side}
def load(path):
    image = tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), 3), (SIDE, SIDE))
    return image, tf.strings.to_number(tf.strings.substr(tf.strings.split(path, "/")[-2], 5, 2), tf.int32)
def augment(image, label):
    return tf.image.random_brightness(tf.image.random_flip_left_right(image), 20), label
files = tf.data.Dataset.list_files(f"{{folder}}/*/*.jpg", shuffle=False)
files = files.shuffle(len(files), reshuffle_each_iteration={leaks})
train = files.skip(len(files) // 5).shuffle(len(files)).map(load, AUTOTUNE).map(augment, AUTOTUNE)
train = train.batch(32).prefetch(AUTOTUNE)
val = files.take(len(files) // 5).map(load, AUTOTUNE).batch(32).prefetch(AUTOTUNE)
"""
RECORDS = """\
SIDE = 128
def parse(record):
    spec = {{"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}}
    features = tf.io.parse_single_example(record, spec)
    return tf.image.resize(tf.io.decode_jpeg(features["image"], 3), (SIDE, SIDE)), features["label"]
def read(split):
    return tf.data.Dataset.list_files(f"{{folder}}/{{split}}-*").interleave(tf.data.TFRecordDataset, 4)
train = read("train").shuffle(2000).map(parse, AUTOTUNE){sieve}
train = train.map(lambda x, y: (tf.image.random_flip_left_right(x), y), AUTOTUNE).batch(32).prefetch(AUTOTUNE)
val = read("val").map(parse, AUTOTUNE).batch(32).prefetch(AUTOTUNE)
"""
PIPELINES = {
    "image_dataset_from_directory, 224 px": """\
SIDE = 224
train, val = keras.utils.image_dataset_from_directory(
    folder, image_size=(SIDE, SIDE), validation_split=0.2, subset="both", seed=1)
""",
    "file list and augmentation, 224 px": LISTED.format(side=224, leaks=False),
    "the same with a leak, 224 px": LISTED.format(side=224, leaks=True),
    "file list and augmentation, 64 px": LISTED.format(side=64, leaks=False),
    "small JPEGs in TFRecords, 128 px": RECORDS.format(sieve=""),
    "the same with a filter after decoding": RECORDS.format(sieve=".filter(lambda x, _: tf.reduce_max(x) > 0)"),
}


@data.generated
def small_photo_records(folder, count):
    """Four shards for training and one for validation. An epoch is quick, so an audit's fixed cost shows."""
    records = ({"image": data.jpeg(data.photo(n, 256, 256), 75), "label": n % data.CLASSES} for n in range(count))
    for name in ("train-0", "train-1", "train-2", "train-3", "val-0"):
        write_shard(folder / f"{name}.tfrecord", itertools.islice(records, count // 5))


def main(count=10_000, repeats=2):
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch, "train.py")
        for name, pipeline in PIPELINES.items():
            folder = small_photo_records(count) if "TFRecord" in pipeline else data.photo_folder(count)
            script.write_text(SCRIPT.format(pipeline=pipeline))
            start, whole = (best(sys.executable, script, folder, part, repeats=repeats) for part in ("start", "epoch"))
            audit = best(*TFDEBUG, "trace", script, "--", folder, repeats=repeats)
            epoch = whole.seconds - start.seconds
            ratio = (audit.seconds - start.seconds) / epoch
            print(f"{name}: start {start.seconds:.1f} s, epoch {epoch:.1f} s, audit {audit}: {ratio:.1f} epochs")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
