"""For `benchmarks.profiling`: the code that both versions share, the slow one, and one that was tuned separately."""

HEAD = """\
import glob

import keras
import numpy as np
import tensorflow as tf
from PIL import Image

AUTOTUNE = tf.data.AUTOTUNE
PHOTOS, LARGE, TABLES = "{photos}", "{large}", "{tables}"
PHOTO_RECORDS, SMALL, PACKED = "{photo_records}/*", "{small}/*", "{packed}/*"
"""
LOAD = """\
def load(path, label):
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(image, (128, 128)) / 255, label


def augment(image, label):
    return tf.image.random_brightness(tf.image.random_flip_left_right(image), 0.1), label


paths = sorted(glob.glob(PHOTOS + "/*/*.jpg"))
labels = [int(path.split("/")[-2][-1]) for path in paths]
"""
DIGITS = """\
SPEC = {"image_raw": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}


def parse_batch(records):
    features = tf.io.parse_example(records, SPEC)
    return tf.reshape(tf.io.decode_raw(features["image_raw"], tf.uint8), [-1, 28, 28, 1]), features["label"]
"""
PIPELINES = {
    "seeded-map": (
        "keras.utils.set_random_seed(0)\n",
        """\
def load(path):
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    image = tf.image.resize(image, (128, 128))
    return tf.image.random_flip_left_right(image)


def make():
    return tf.data.Dataset.list_files(PHOTOS + "/*/*.jpg").map(load).batch(32)
""",
        """\
def load(path):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), channels=3), (128, 128))


def make():
    images = tf.data.Dataset.list_files(PHOTOS + "/*/*.jpg").map(load, AUTOTUNE).cache().shuffle(400)
    return images.map(tf.image.random_flip_left_right).batch(32).prefetch(AUTOTUNE)
""",
    ),
    "serial-interleave": (
        DIGITS,
        """\
def make():
    files = tf.data.Dataset.from_tensor_slices(sorted(glob.glob(PACKED)))
    return (
        files.interleave(lambda file: tf.data.TFRecordDataset(file, "GZIP"), cycle_length=4)
        .shuffle(2000)
        .batch(256)
        .map(parse_batch)
    )
""",
        """\
def make():
    files = tf.data.Dataset.from_tensor_slices(sorted(glob.glob(PACKED)))
    records = files.interleave(lambda file: tf.data.TFRecordDataset(file, "GZIP"), 4, num_parallel_calls=AUTOTUNE)
    return records.cache().shuffle(2000).batch(256).map(parse_batch, AUTOTUNE).prefetch(AUTOTUNE)
""",
    ),
    "parsing": (
        DIGITS,
        """\
def parse(record):
    features = tf.io.parse_single_example(record, SPEC)
    image = tf.reshape(tf.io.decode_raw(features["image_raw"], tf.uint8), [28, 28, 1])
    return image, features["label"]


def dataset(pattern, training):
    ds = tf.data.TFRecordDataset(sorted(glob.glob(pattern)))
    ds = ds.map(parse)
    if training:
        ds = ds.shuffle(2000)
    ds = ds.batch(128)
    return ds


def make():
    return dataset(SMALL, training=True)
""",
        """\
def make():
    ds = tf.data.TFRecordDataset(sorted(glob.glob(SMALL))).cache().shuffle(2000)
    return ds.batch(128).map(parse_batch, AUTOTUNE).prefetch(AUTOTUNE)
""",
    ),
    "cheap-maps": (
        """\
x = np.random.default_rng(0).integers(256, size=(30_000, 16, 16), dtype=np.uint8)
y = np.arange(30_000) % 10
""",
        """\
def make():
    return (
        tf.data.Dataset.from_tensor_slices((x, y))
        .map(lambda image, label: (tf.cast(image, tf.float32) / 255, label))
        .map(lambda image, label: (image[..., None], tf.one_hot(label, 10)))
        .shuffle(5000)
        .batch(128)
    )
""",
        """\
def make():
    ds = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(5000).batch(128)
    ds = ds.map(lambda x, y: (tf.cast(x, tf.float32)[..., None] / 255, tf.one_hot(y, 10)), AUTOTUNE)
    return ds.prefetch(AUTOTUNE)
""",
    ),
    "photo-records": (
        """\
def decode(record):
    spec = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
    features = tf.io.parse_single_example(record, spec)
    return tf.image.resize(tf.io.decode_jpeg(features["image"], 3), (224, 224)), features["label"]
""",
        """\
def make():
    ds = tf.data.TFRecordDataset(glob.glob(PHOTO_RECORDS))
    ds = ds.map(decode)
    ds = ds.shuffle(400)
    return ds.batch(16)
""",
        """\
def make():
    ds = tf.data.TFRecordDataset(glob.glob(PHOTO_RECORDS)).map(decode, AUTOTUNE).cache()
    return ds.shuffle(400).batch(16).prefetch(AUTOTUNE)
""",
    ),
    "no-cache": (
        LOAD,
        """\
def prepare(paths, labels, training=False):
    ds = tf.data.Dataset.from_tensor_slices((paths, labels))
    if training:
        ds = ds.shuffle(len(paths))
    ds = ds.map(load, num_parallel_calls=AUTOTUNE)
    if training:
        ds = ds.map(augment, num_parallel_calls=AUTOTUNE)
    return ds.batch(32).prefetch(AUTOTUNE)


def make():
    return prepare(paths, labels, training=True)
""",
        """\
def make():
    ds = tf.data.Dataset.from_tensor_slices((paths, labels)).map(load, AUTOTUNE).cache().shuffle(len(paths))
    return ds.map(augment, AUTOTUNE).batch(32).prefetch(AUTOTUNE)
""",
    ),
    "crop": (
        'paths = sorted(glob.glob(LARGE + "/*/*.jpg"))\n',
        """\
def patch(path):
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    image = tf.image.random_crop(image, [224, 224, 3])
    return tf.cast(image, tf.float32) / 255


def make():
    return tf.data.Dataset.from_tensor_slices(paths).shuffle(100).map(patch).batch(8)
""",
        """\
def patch(path):
    contents = tf.io.read_file(path)
    corner = tf.random.uniform([2], 0, 2**30, tf.int32) % (tf.io.extract_jpeg_shape(contents)[:2] - 223)
    image = tf.io.decode_and_crop_jpeg(contents, [corner[0], corner[1], 224, 224], channels=3)
    return tf.cast(image, tf.float32) / 255


def make():
    return tf.data.Dataset.from_tensor_slices(paths).shuffle(100).map(patch, AUTOTUNE).batch(8).prefetch(AUTOTUNE)
""",
    ),
    "no-prefetch": (
        LOAD
        + """\
options = tf.data.Options()
options.experimental_optimization.inject_prefetch = False


def model():
    layers = [keras.Input((128, 128, 3)), keras.layers.Conv2D(8, 3, 2), keras.layers.GlobalMaxPool2D()]
    net = keras.Sequential([*layers, keras.layers.Dense(10, "softmax")])
    net.compile("adam", "sparse_categorical_crossentropy")
    return net
""",
        """\
def make():
    ds = tf.data.Dataset.from_tensor_slices((paths, labels)).shuffle(400).with_options(options)
    ds = ds.map(lambda path, label: augment(*load(path, label))).batch(32)
    return ds, model()
""",
        """\
def make():
    ds = tf.data.Dataset.from_tensor_slices((paths, labels)).shuffle(400).with_options(options)
    ds = ds.map(lambda path, label: augment(*load(path, label)), AUTOTUNE).batch(32)
    return ds.prefetch(AUTOTUNE), model()
""",
    ),
    "py-function": (
        """\
def read(path):
    return np.asarray(Image.open(path.decode()).resize((96, 96)))


def load(path):
    return tf.ensure_shape(tf.numpy_function(read, [path], tf.uint8), (96, 96, 3))
""",
        """\
def make():
    files = tf.data.Dataset.list_files(PHOTOS + "/*/*.jpg")
    images = files.map(load)
    return images.batch(32)
""",
        """\
def make():
    images = tf.data.Dataset.list_files(PHOTOS + "/*/*.jpg").map(load, AUTOTUNE)
    return images.cache().shuffle(400).batch(32).prefetch(AUTOTUNE)
""",
    ),
    "keras-loader": (
        "rescale = keras.layers.Rescaling(1 / 255)\n",
        """\
def make():
    train = keras.utils.image_dataset_from_directory(PHOTOS, image_size=(128, 128), batch_size=32)
    print(train.class_names)
    return train.map(lambda images, labels: (rescale(images), labels))
""",
        """\
def make():
    train = keras.utils.image_dataset_from_directory(PHOTOS, image_size=(128, 128), batch_size=None)
    train = train.map(lambda images, labels: (rescale(images), labels), AUTOTUNE)
    return train.cache().shuffle(400).batch(32).prefetch(AUTOTUNE)
""",
    ),
    "csv": (
        "DEFAULTS = [0.0] * 13\n",
        """\
def parse(line):
    fields = tf.io.decode_csv(line, DEFAULTS)
    return tf.stack(fields[:-1]), fields[-1]


def make():
    return tf.data.TextLineDataset(TABLES + "/table.csv").skip(1).map(parse).shuffle(5000).batch(256)
""",
        """\
def parse(lines):
    fields = tf.io.decode_csv(lines, DEFAULTS)
    return tf.stack(fields[:-1], axis=1), fields[-1]


def make():
    lines = tf.data.TextLineDataset(TABLES + "/table.csv").skip(1).cache()
    return lines.shuffle(5000).batch(256).map(parse, AUTOTUNE).prefetch(AUTOTUNE)
""",
    ),
    "text": (
        """\
vectorize = keras.layers.TextVectorization(vocabulary=[f"word{n}" for n in range(2000)], output_sequence_length=24)
""",
        """\
def make():
    ds = tf.data.TextLineDataset(TABLES + "/lines.txt")
    ds = ds.filter(lambda line: tf.strings.length(line) > 0)
    ds = ds.map(vectorize)
    ds = ds.shuffle(1000).batch(64)
    return ds
""",
        """\
def make():
    ds = tf.data.TextLineDataset(TABLES + "/lines.txt").filter(lambda line: tf.strings.length(line) > 0)
    ds = ds.batch(256).map(vectorize, AUTOTUNE).unbatch().cache()
    return ds.shuffle(1000).batch(64).prefetch(AUTOTUNE)
""",
    ),
}
