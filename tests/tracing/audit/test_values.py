"""The property `values`: each fault on its line, and sound look-alikes beside them."""

import functools
import types

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from skimage import data as photos

import tfdebug
from tests.tracing.audit.judged import judged, line_of
from tfdebug.tracing.audit.checks import values
from tfdebug.tracing.training import Feed, Training

Dataset = tf.data.Dataset
resize = tf.image.resize
clip = tf.clip_by_value
MEAN = [0.485, 0.456, 0.406]
STD = [0.229, 0.224, 0.225]
NAMES = ["a", "b", "c"]
files = types.SimpleNamespace()


@pytest.fixture(scope="module", autouse=True)
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("values")
    photo = photos.chelsea()[::4, ::4]
    files.images = np.stack([photo[4 * n : 4 * n + 24, 6 * n : 6 * n + 24] for n in range(12)])
    files.masks = np.stack([np.roll(np.arange(24) // 6, n) * np.ones((24, 1)) for n in range(12)]).astype(np.uint8)
    files.digits = np.where(files.masks == 1, files.images[..., 0], 0)[..., None]
    files.paths = [str(folder / NAMES[n % 3] / f"{n}.png") for n in range(12)]
    for path, image, mask in zip(files.paths, files.images, files.masks, strict=True):
        (folder / path).parent.mkdir(exist_ok=True)
        Image.fromarray(image).save(path)
        Image.fromarray(np.uint8(mask > 1) * 255).save(f"{path}.jpg", quality=95)
        Image.fromarray(np.uint16(mask)).save(f"{path}.16.png")
        indexed = Image.fromarray(mask.copy())
        indexed.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
        indexed.save(f"{path}.palette.png")


def read(path, channels=3):
    return tf.io.decode_image(tf.io.read_file(path), channels, expand_animations=False)


def pixels(change, source="images"):
    images = Dataset.from_tensor_slices(getattr(files, source))
    return images.map(lambda x: change(tf.cast(x, tf.float32))).batch(4)


def masks(change):
    pairs = Dataset.from_tensor_slices((files.images, files.masks[..., None]))
    return pairs.map(lambda x, m: (x, change(m))).batch(4)


def mask_files(change):
    return Dataset.from_tensor_slices(files.paths).map(lambda path: (read(path), change(path))).batch(4)


def labels(change):
    return Dataset.from_tensor_slices((files.images, np.arange(12) % 3)).map(lambda x, y: (x, change(y))).batch(4)


def folder_of(path, level=-2):
    return tf.strings.split(path, "/")[level]


def both(train, validate, make=pixels):
    return make(train), make(validate)


def same(x):
    return x


def standard(x):
    return (x - MEAN) / STD


def in_python(function, x, dtype=tf.float32):
    return tf.numpy_function(function, [x], dtype)


def stacked(method):
    def together(x, m):
        stack = resize(tf.concat([x, m], -1), (17, 17), method)
        return stack[..., :3], stack[..., 3:]

    return masks(same).map(together)


def layer(made, change=same):
    return pixels(change).map(lambda x: made(x, training=True))


def bgr_file(path):
    return np.asarray(Image.open(path.decode()))[..., ::-1]


def from_paths(load):
    return Dataset.from_tensor_slices(files.paths).map(load).batch(4)


def arrays(images):
    return Training([Feed(Dataset.from_tensor_slices(images).batch(4), has_stages=False)], model=keras.Sequential())


def in_bytes(change):
    return pixels(lambda x: in_python(change, tf.cast(x, tf.uint8), tf.uint8))


def misspelt():
    spec = {"clas": tf.io.FixedLenFeature([], tf.int64, 0)}
    examples = Dataset.from_tensor_slices((files.images, [b""] * 12))
    return examples.map(lambda x, record: (x, tf.io.parse_single_example(record, spec)["clas"]))


@functools.cache
def letters():
    with tf.init_scope():
        return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["?"], [1]), 0)


def jitter(x):
    return tf.image.random_brightness(tf.image.random_flip_left_right(x), 0.2, seed=1)


def augmented(sources, load, augment=jitter):
    return Dataset.from_tensor_slices((sources, np.arange(12) % 3)).map(lambda x, y: (augment(load(x)), y)).batch(4)


def red_masks(classes):
    pairs = Dataset.from_tensor_slices((files.images, classes[..., None] * np.uint8([1, 0, 0])))
    return pairs.map(lambda x, m: (x, tf.reduce_max(tf.image.convert_image_dtype(m, tf.float32), -1, True))).batch(4)


def stack(x, m):
    return tf.cast(tf.concat([x, m], -1), tf.float32)


def split(both):
    return both[..., :3], both[..., 3:]


def noise(x, deviation):
    return x + tf.random.normal(tf.shape(x), stddev=deviation)


FAULTS = {
    "not_finite": [
        lambda: pixels(lambda x: tf.math.log(x / 255 - 0.3)),
        lambda: pixels(lambda x: x / tf.reduce_min(x), "digits"),
        lambda: Dataset.from_tensor_slices(np.float32([*range(99), np.nan])).batch(4),
    ],
    "unscaled_pixels": [lambda: pixels(lambda x: (x - MEAN) / STD), lambda: pixels(lambda x: x * 2 - 1)],
    "double_scaled": [
        lambda: pixels(lambda x: standard(x / 255 / 255)),
        lambda: pixels(lambda x: keras.applications.mobilenet_v2.preprocess_input(x / 255)),
        lambda: pixels(lambda x: tf.reshape(x / 255, [-1]) * (1 / 255), "digits"),
    ],
    "double_normalised": [
        lambda: pixels(lambda x: standard(standard(x / 255))),
        lambda: pixels(lambda x: (x / 127.5 - 1) * 2 - 1),
    ],
    "drowned_contrast": [
        lambda: pixels(lambda x: keras.applications.vgg16.preprocess_input(x / 255)),
        lambda: pixels(lambda x: tf.image.random_brightness(x / 255, 50)),
        lambda: pixels(lambda x: noise(x / 255, 25)),
    ],
    "clipped_pixels": [
        lambda: pixels(tf.tanh),
        lambda: pixels(lambda x: clip(x, 0, 1), "digits"),
        lambda: pixels(lambda x: (x, clip(x, 0, 1))),
        lambda: pixels(lambda x: clip(tf.image.random_brightness(x / 127.5 - 1, 0.1), 0, 1)),
        lambda: pixels(lambda x: in_python(lambda x: np.clip(x, 0, 1), x)),
    ],
    "truncated_pixels": [
        lambda: pixels(lambda x: tf.cast(x / 255, tf.uint8)),
        lambda: pixels(lambda x: tf.cast(x, tf.int32) // 255),
    ],
    "wrapped_pixels": [
        lambda: pixels(lambda x: tf.cast(x, tf.uint8) + 120),
        lambda: pixels(lambda x: tf.cast(x * 1.8, tf.uint8)),
        lambda: in_bytes(lambda x: x + 120),
        lambda: in_bytes(lambda x: x - 90),
        lambda: pixels(lambda x: in_python(lambda x: np.uint8(x * 1.8) / np.float32(255), x)),
    ],
    "constant_input": [
        lambda: from_paths(lambda path: tf.io.decode_png(tf.io.read_file(files.paths[0]))),
        lambda: augmented(files.paths, lambda _: read(files.paths[0])),
        lambda: augmented(files.paths, lambda _: files.images[0]),
        lambda: augmented(files.paths[:1] * 12, read),
        lambda: augmented(files.images[[0] * 12], same),
        lambda: augmented([image[:, ::turn] for image in files.images[:1] for turn in [1, -1] * 6], same, same),
    ],
    "collapsed_input": [
        lambda: Dataset.from_tensor_slices(files.images / 255 / 255),
        lambda: Dataset.from_tensor_slices(files.images / 255 / 127.5 - 1),
        lambda: Dataset.from_tensor_slices(np.where(files.digits > 150, 255, files.digits) / 255 / 255),
        lambda: arrays(files.images // files.images.max()),
        lambda: arrays(np.clip(files.images - 1, 0, 1)),
    ],
    "interpolated_mask": [
        lambda: masks(lambda m: tf.cast(resize(m, (17, 17)), tf.uint8)),
        lambda: masks(tf.function(lambda m: resize(m, (17, 17), "bicubic"))),
        lambda: masks(lambda m: tf.nn.avg_pool2d(tf.cast(m[None], tf.float32), 3, 1, "SAME")[0]),
        lambda: stacked("bilinear"),
    ],
    "palette_mask": [lambda: mask_files(lambda path: read(path + ".palette.png", 1))],
    "lost_classes": [
        lambda: red_masks(files.masks),
        lambda: masks(lambda m: tf.image.random_brightness(tf.cast(m, tf.float32), 0.2)),
        lambda: masks(lambda m: jitter(m)),
        lambda: masks(same).map(lambda x, m: split(jitter(stack(x, m)))),
        lambda: masks(lambda m: m // 2).map(lambda x, m: split(tf.image.random_contrast(stack(x, m), 0.5, 0.7))),
        lambda: masks(same).map(stack).map(jitter).map(split),
        lambda: masks(lambda m: tf.cast(m, tf.float32) / 255),
        lambda: masks(lambda m: tf.cast(tf.image.convert_image_dtype(m, tf.float32), tf.int32)),
        lambda: masks(lambda m: tf.one_hot(m[..., 0], 3)),
        lambda: masks(lambda m: m > 127),
        lambda: masks(lambda m: m * 255),
        lambda: mask_files(lambda path: read(path + ".16.png", 1)),
    ],
    "constant_label": [
        lambda: mask_files(lambda path: folder_of(path) == "A"),
        lambda: mask_files(lambda path: folder_of(path, -3) == NAMES),
        misspelt,
        lambda: mask_files(lambda path: tf.ragged.map_flat_values(letters().lookup, tf.strings.bytes_split([path]))),
    ],
    "empty_one_hot": [lambda: labels(lambda y: tf.one_hot(y, 2))],
    "merged_labels": [
        lambda: mask_files(lambda path: tf.argmax(folder_of(path) == ["a", "b", "C"])),
        lambda: labels(lambda y: tf.cast(tf.cast(y, tf.float32) / 255, tf.int32)),
    ],
    "scale_mismatch": [
        lambda: both(lambda x: x / 255, same),
        lambda: both(lambda x: x / 127.5 - 1, lambda x: x / 255),
        lambda: both(lambda x: x / 255, lambda x: tf.image.per_image_standardization(x)),
        lambda: both(lambda m: m - 1, same, lambda f: masks(lambda m: f(tf.cast(m, tf.int32) + 1))),
        lambda: (Dataset.from_tensor_slices(files.images / 255), Dataset.from_tensor_slices(files.images / 127 - 1)),
    ],
    "channel_order": [
        lambda: both(same, lambda x: x[..., ::-1]),
        lambda: both(lambda path: in_python(bgr_file, path, tf.uint8), read, from_paths),
    ],
}
SOUND = {
    "a red mask of 0 and 255, scaled": lambda: red_masks(np.uint8(files.masks > 1) * 255),
    "standardised": lambda: pixels(lambda x: standard(x / 255)),
    "digits as arrays": lambda: arrays(np.uint8(files.digits > 0)),
    "small quantities": lambda: Dataset.from_tensor_slices(files.digits / 255 / 255),
    "solarised": lambda: in_bytes(lambda x: np.where(x < 128, x, 255 - x)),
    "highlights cut off": lambda: in_bytes(lambda x: np.where(x < 170, x + 60, 0)),
    "salt and pepper": lambda: in_bytes(lambda x: np.where(x % 7, x, x % 2 * 255)),
    "classes from 1": lambda: masks(lambda m: m + 1 - 1),
    "class 0 ignored": lambda: Training(
        [Feed(masks(lambda m: m - 1))], loss=keras.losses.SparseCategoricalCrossentropy(ignore_class=255)
    ),
    "caffe": lambda: pixels(keras.applications.resnet50.preprocess_input),
    "there and back": lambda: pixels(lambda x: ((x / 127.5 - 1) + 1) * 127.5 / 127.5 - 1),
    "dark": lambda: pixels(lambda x: tf.floor(x / 64) / 255),
    "denoising": lambda: pixels(lambda x: (clip(noise(x / 255, 0.5), 0, 1), x / 255), "digits"),
    "binarised": lambda: pixels(lambda x: tf.cast(x / 255 > 0.5, tf.float32)),
    "a CT window": lambda: pixels(lambda x: clip(x * 12 - 1000, 0, 80) / 80),
    "colour jitter": lambda: pixels(lambda x: clip(tf.image.random_brightness(x / 255, 0.4), 0, 1)),
    "contrast": lambda: layer(keras.layers.RandomContrast(0.9)),
    "brightness": lambda: layer(keras.layers.RandomBrightness(0.5, (0, 1)), lambda x: x / 255),
    "decibels": lambda: pixels(lambda x: 10 * tf.math.log(x / 255 + 1e-6) - 20, "digits"),
    "ignored": lambda: masks(lambda m: tf.one_hot(tf.where(m == 3, np.uint8(255), m)[..., 0], 3)),
    "foreground": lambda: masks(lambda m: tf.cast(resize(tf.cast(m > 1, tf.uint8), (17, 17)) > 0.5, tf.float32)),
    "soft one-hot": lambda: masks(lambda m: resize(tf.one_hot(m[..., 0], 4), (17, 17))),
    "a heat map": lambda: masks(lambda m: tf.nn.avg_pool2d(tf.cast(m[None] == 1, tf.float32), 5, 1, "SAME")[0]),
    "brightened before it is stacked": lambda: masks(same).map(lambda x, m: stack(jitter(x), m)).map(split),
    "brightened after the split": lambda: masks(same).map(stack).map(split).map(lambda x, m: (jitter(x), m)),
    "many images, augmented": lambda: augmented(files.paths, read),
    "stacked": lambda: stacked("nearest"),
    "JPEG masks": lambda: mask_files(lambda path: resize(read(path + ".jpg", 1), (17, 17)) / 255),
    "palette looked up": lambda: mask_files(lambda path: tf.cast(read(path + ".palette.png", 1) > 0, tf.int32)),
    "real for a GAN": lambda: labels(lambda y: 1.0),
    "smoothed": lambda: labels(lambda y: tf.one_hot(y, 3) * 0.9 + 0.1 / 3),
    "several labels": lambda: labels(lambda y: tf.cast(y > [0, 1], tf.float32)),
    "augmented": lambda: both(lambda x: noise(tf.image.random_brightness(x / 255, 0.5), 0.3), lambda x: x / 255),
    "both BGR": lambda: both(lambda x: x[..., ::-1], lambda x: tf.stack(tf.unstack(x, axis=-1)[::-1], -1)),
    "a trend": lambda: tuple(Dataset.range(n, n + 50).map(lambda t: t / 10).batch(5) for n in (0, 50)),
    "ragged": lambda: Dataset.range(9).map(lambda n: tf.ones([n])).ragged_batch(3).map(lambda x: x * 2),
}
WHOLE_PASS = {check.code for check in values.CHECKS if check.needs_epochs}
WHOLE_PASS |= {"real for a GAN", "smoothed", "several labels", "augmented", "a trend", "ragged", "digits as arrays"}
WHOLE_PASS |= {"small quantities", "many images, augmented"}


@pytest.mark.parametrize(("code", "number"), [(code, n) for code in FAULTS for n in range(len(FAULTS[code]))])
def test_a_fault_is_one_finding(code, number):
    findings, verdict = judged(FAULTS[code][number], values, whole=code in WHOLE_PASS)
    assert [finding.code for finding in findings] == [code]
    assert verdict.is_broken


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_look_alike_holds(name):
    findings, verdict = judged(SOUND[name], values, whole=name in WHOLE_PASS)
    assert (findings, verdict.gaps) == ([], [])
    assert verdict.measured


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: masks(lambda m: m - 1), "class 0 becomes 255"),
        (lambda: masks(lambda m: tf.cast(m, tf.int32) - 1), "class 0 becomes -1"),
        (lambda: in_bytes(lambda x: x[:, ::-1] + 120), "wrap around"),
    ],
)
def test_what_may_be_meant_is_neither_a_finding_nor_said_to_hold(build, words):
    findings, verdict = judged(build, values, whole=False)
    assert findings == [] and words in verdict.gaps[0]


def test_pixels_that_arrive_scaled_twice_do_not_hold_before_a_model():
    def build():
        data = Dataset.from_tensor_slices(np.float32(files.images / 255 / 255)).batch(4)
        return Training([Feed(data, has_stages=False)], keras.Sequential([keras.layers.Conv2D(1, 1)]))

    findings, verdict = judged(build, values)
    assert findings == [] and "scaled twice" in verdict.gaps[0]


def test_a_nan_names_its_op_its_line_and_exactly_its_records():
    def build():
        def root(x):
            lowered = x - 1
            return tf.sqrt(lowered)

        return Dataset.from_tensor_slices(np.where(np.arange(90) % 30 == 20, 0.0, 2.0)).map(root).map(tf.abs).batch(4)

    [finding], _ = judged(build, values)
    assert [location.record for location in finding.locations] == [20, 50, 80]
    assert "3 of 90" in finding.message and "Sqrt makes it" in finding.message
    assert "tf.sqrt" in line_of(finding)


def test_a_layer_is_told_the_range_of_its_pixels():
    def build():
        return layer(keras.layers.RandomBrightness((0.1, 0.2)), lambda x: x / 255)

    [finding] = tfdebug.trace(build).findings
    assert (finding.code, len(finding.exhibits)) == ("drowned_contrast", 2)
    assert "value_range=(0, 1)" in finding.remedy.changes[0].after


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda x: tf.reshape(tf.transpose(x, (2, 0, 1)), x.shape), "scrambled_pixels"),
        (lambda x: tf.image.adjust_jpeg_quality(x, 90), "clipped_pixels"),
    ],
)
def test_an_image_that_is_taken_for_another_layout_or_range(change, code):
    findings, _ = judged(lambda: pixels(change), values, whole=False)
    assert [finding.code for finding in findings] == [code]
