"""Masks, boxes, keypoints and paired images that leave their image, and sound pipelines that look the same."""

import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdebug
from tfdebug.tracing.audit.checks import alignment
from tfdebug.tracing.audit.checks.check import Found
from tfdebug.tracing.audit.judging import outcomes
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.running import probed
from tfdebug.tracing.script.recording import recording

Dataset = tf.data.Dataset
flip = tf.image.random_flip_left_right
RANDOM = np.random.default_rng(0)
IMAGES = tf.image.resize(RANDOM.uniform(0, 255, (8, 6, 6, 3)), (48, 48), "bicubic").numpy().clip(0, 255)
MASKS = (IMAGES[..., :1] // 90).astype(np.uint8)
CORNERS = RANDOM.uniform(0.05, 0.3, (8, 2, 2))
BOXES = np.concatenate([CORNERS, CORNERS + RANDOM.uniform(0.15, 0.4, (8, 2, 2))], axis=-1).astype(np.float32)
HALF_FACES = np.random.default_rng(1).uniform((0.1, 0.1), (0.45, 0.9), (8, 30, 2))
FACES = np.concatenate([HALF_FACES, (HALF_FACES * (-1, 1) + (1, 0))[:, ::-1]], axis=1).astype(np.float32)
"""Each point's mirror image is the point as far from the other end."""
UNEVEN_FACES = FACES + np.random.default_rng(2).uniform(-0.02, 0.02, FACES.shape).astype(np.float32)
FILES = {}


@pytest.fixture(scope="module", autouse=True)
def files(tmp_path_factory):
    sets = {"images": IMAGES, "masks": MASKS[..., 0], "both": np.concatenate([IMAGES, 255 - IMAGES[..., ::-1]], 2)}
    for name, arrays in sets.items():
        folder = tmp_path_factory.mktemp(name)
        FILES[name] = [str(folder / f"{number}.png") for number in range(len(arrays))]
        for path, array in zip(FILES[name], arrays, strict=True):
            Image.fromarray(array.astype(np.uint8)).save(path)


def beside(partner):
    return Dataset.from_tensor_slices((IMAGES, partner))


def paths():
    return Dataset.from_tensor_slices((FILES["images"], FILES["masks"]))


def read(path):
    return tf.io.decode_png(tf.io.read_file(path))


def either(first, second):
    return tf.cond(tf.random.uniform([]) < 0.5, lambda: first, lambda: second)


def recoloured(image):
    image = tf.image.random_hue(tf.image.random_contrast(image / 255, 0.5, 1.5), 0.4)
    noisy = tf.image.random_brightness(image, 0.3) + tf.random.normal(tf.shape(image), stddev=0.1)
    return (tf.clip_by_value(noisy, 0, 1) - [0.5, 0.4, 0.3]) / 0.2


def cropped_together(image, other):
    both = flip(tf.image.random_crop(tf.concat([image, tf.cast(other, tf.float32)], -1), (32, 32, 3 + other.shape[-1])))
    return both[..., :3], both[..., 3:]


def turned(seeds):
    first, second = (keras.layers.RandomRotation(0.1, interpolation="nearest", seed=seed) for seed in seeds)
    return beside(MASKS).batch(4).map(lambda x, m: (first(x), second(m)))


@tf.function
def read_and_flip(image, mask):
    resized = tf.image.resize(read(image), (32, 32))
    flipped = flip(resized)  # here
    return flipped / 255, tf.image.resize(read(mask), (32, 32), "nearest")


def in_numpy(both):
    def load(*files):
        image, mask = (np.asarray(Image.open(file.decode())) for file in files)
        step = RANDOM.choice([1, -1])
        return image[:, ::step], mask[:, :: step if both else 1]

    return paths().map(lambda *files: tf.numpy_function(load, files, (tf.uint8, tf.uint8)))


def halves(change):
    def load(path):
        both = tf.cast(tf.ensure_shape(read(path), (48, 96, 3)), tf.float32)
        return change(both[:, :48], both[:, 48:])

    return Dataset.from_tensor_slices(FILES["both"]).map(load)


def mirrored(boxes):
    top, left, bottom, right = tf.unstack(boxes, axis=-1)
    return tf.stack([top, 1 - right, bottom, 1 - left], -1)


def as_pixel_centres(image, boxes):
    top, left, bottom, right = tf.unstack(boxes * 48, axis=-1)
    return image, tf.stack([(left + right) / 2, (top + bottom) / 2, right - left, bottom - top], -1)


def cropped_with_boxes(image, boxes):
    top, left = tf.unstack(tf.random.uniform([2], 0, 9, tf.int32))
    shift = tf.cast(tf.stack([top, left, top, left]), tf.float32)
    return image[top : top + 40, left : left + 40], tf.clip_by_value((boxes * 48 - shift) / 40, 0, 1)


def ragged(change):
    boxes = tf.ragged.constant([each[: 1 + n % 2].tolist() for n, each in enumerate(BOXES)], ragged_rank=1)
    return beside(boxes).map(lambda x, b: {"images": x, "boxes": b}).map(change).ragged_batch(4)


def flipped_keypoints(image, keypoints):
    swapped = tf.stack([48 - keypoints[:, 0], keypoints[:, 1]], -1)[::-1]
    return either((image[:, ::-1], swapped), (image, keypoints))


def mirrored_face(points):
    return (points * (-1, 1) + (1, 0))[::-1]


def flipped_face(image, points):
    return either((image[:, ::-1], mirrored_face(points)), (image, points))


def with_seeds(shift):
    seeded = tf.image.stateless_random_flip_left_right
    seeds = Dataset.random(1).batch(2)
    return Dataset.zip(beside(MASKS), seeds).map(lambda e, seed: (seeded(e[0], seed), seeded(e[1], seed + shift)))


def in_model(*first):
    model = keras.Sequential([keras.Input((48, 48, 3)), *first, keras.layers.Conv2D(3, 1)])
    return beside(MASKS).batch(4), model


FAULTS = {
    "two stateless seeds": lambda: with_seeds(1),
    "corners not swapped": lambda: beside(BOXES).map(
        lambda x, y: either((x[:, ::-1], y * [1, -1, 1, -1] + [0, 1, 0, 1]), (x, y))
    ),
    "flip alone": lambda: beside(MASKS).map(lambda x, m: (recoloured(flip(x)), m)),
    "two draws, then a batch": lambda: beside(MASKS).map(lambda x, m: (flip(x), flip(m))).batch(4),
    "transposed": lambda: beside(MASKS[..., 0]).map(lambda x, m: (tf.image.transpose(x), m)),
    "shifted": lambda: beside(MASKS).map(lambda x, m: (tf.roll(x, 3, 0), tf.one_hot(m[..., 0], 3))),
    "padded": lambda: beside(MASKS).map(
        lambda x, m: (tf.image.resize_with_crop_or_pad(x, 60, 60), tf.image.resize(m, (60, 60), "nearest"))
    ),
    "second mask": lambda: beside(MASKS).map(lambda x, m: {"image": x[::-1], "mask": m[::-1], "edges": m > 0}),
    "layers with two seeds": lambda: turned((1, 2)),
    "read in the same function": lambda: paths().map(read_and_flip),
    "read by NumPy": lambda: in_numpy(both=False),
    "zipped": lambda: Dataset.zip(*(Dataset.from_tensor_slices(each).map(flip) for each in (IMAGES, MASKS))),
    "pix2pix": lambda: halves(lambda a, b: (flip(a), flip(b))),
    "low light": lambda: beside(IMAGES / 4).map(lambda a, b: (flip(a), b)),
    "super-resolution": lambda: Dataset.from_tensor_slices(IMAGES).map(lambda x: (flip(x[::2, ::2]), x)),
    "unnamed boxes": lambda: beside(BOXES).map(lambda x, y: (flip(x), y)),
    "one unnamed box": lambda: beside(np.float32([[[0.1, 0.05, 0.5, 0.3]]] * len(BOXES))).map(
        lambda x, y: (flip(x), y)
    ),
    "boxes with classes": lambda: beside(np.pad(BOXES, ((0, 0), (0, 3), (0, 1)))).map(lambda x, y: (flip(x), y)),
    "ragged boxes": lambda: ragged(lambda e: {**e, "images": flip(e["images"])}),
    "boxes by another draw": lambda: beside(BOXES).map(lambda x, boxes: (flip(x), either(mirrored(boxes), boxes))),
    "pixels, smaller": lambda: beside(BOXES * 48).map(lambda x, boxes: (tf.image.resize(x, (24, 24)), boxes)),
    "pixels, larger": lambda: beside(BOXES * 48).map(lambda x, boxes: (tf.image.resize(x, (96, 96)), boxes)),
    "shares, padded": lambda: beside(BOXES).map(
        lambda x, boxes: (tf.image.pad_to_bounding_box(x, 0, 0, 64, 64), boxes)
    ),
    "keypoints": lambda: beside(BOXES.reshape(8, 8) * 48).map(lambda x, keypoints: (flip(x), keypoints)),
    "a face's points": lambda: beside(UNEVEN_FACES.reshape(8, -1)).map(lambda x, points: (flip(x), points)),
    "a face's points alone": lambda: beside(UNEVEN_FACES).map(lambda x, points: (x, either(1 - points, points))),
    "a face's points by another draw": lambda: beside(UNEVEN_FACES).map(
        lambda x, points: (flip(x), either(mirrored_face(points), points))
    ),
    "a face's points, flat image": lambda: Dataset.from_tensor_slices((IMAGES.reshape(8, -1), UNEVEN_FACES)).map(
        lambda x, points: (flip(tf.reshape(x, (48, 48, 3))), points)
    ),
}
SOUND = {
    "one stateless seed": lambda: with_seeds(0),
    "noise in the model": lambda: in_model(keras.layers.Dropout(0.2, seed=1), keras.layers.Cropping2D(4)),
    "one crop": lambda: beside(MASKS).map(cropped_together).map(lambda x, m: (recoloured(x), m)),
    "layers with one seed": lambda: turned((1, 1)),
    "flips with one seed": lambda: beside(MASKS).map(lambda x, m: (flip(x, 3), flip(m, 3))),
    "mended later": lambda: beside(MASKS).map(lambda x, m: (x[::-1], m)).map(lambda a, b: (a, b[::-1])),
    "smaller mask": lambda: paths().map(lambda x, m: (read(x), tf.image.resize(read(m), (16, 16), "nearest"))),
    "middle of the mask": lambda: beside(MASKS).map(lambda x, m: (x, m[8:-8, 8:-8])),
    "read by NumPy": lambda: in_numpy(both=True),
    "pix2pix": lambda: halves(cropped_together),
    "two views": lambda: Dataset.from_tensor_slices(IMAGES).map(lambda x: (flip(x), flip(x))),
    "crops of two sizes": lambda: Dataset.from_tensor_slices(IMAGES).map(lambda x: (x, x[:40, :40])),
    "unpaired": lambda: beside(IMAGES[::-1]).map(lambda a, b: (flip(a), flip(b))),
    "holes": lambda: Dataset.from_tensor_slices(IMAGES).map(lambda x: (flip(x), tf.random.uniform((48, 48, 1)) < 0.5)),
    "boxes, flipped": lambda: (
        beside(BOXES).map(lambda x, b: either((x[:, ::-1], mirrored(b)), (x, b))).map(as_pixel_centres).padded_batch(4)
    ),
    "boxes, cropped": lambda: beside(BOXES).map(cropped_with_boxes).batch(4).map(lambda x, b: (recoloured(x), b)),
    "boxes, scaled": lambda: beside(BOXES * 48).map(lambda x, boxes: (tf.image.resize(x, (32, 96)), boxes / 48)),
    "keypoints": lambda: beside(BOXES.reshape(8, 4, 2) * 48).map(flipped_keypoints),
    "a face's points": lambda: beside(UNEVEN_FACES).map(flipped_face),
    "an even face's points": lambda: beside(FACES).map(flipped_face),
    "a face's points, recoloured": lambda: beside(UNEVEN_FACES).map(lambda x, points: (recoloured(x), points)),
    "a face's points, resized": lambda: beside(UNEVEN_FACES).map(
        lambda x, points: (tf.image.resize(x, (32, 32)), points)
    ),
    "four classes": lambda: beside(np.eye(4)[np.arange(8) % 4] * 0.9 + 0.025).map(lambda x, y: (flip(x), y)),
    "four quantities": lambda: beside(RANDOM.random((8, 4))).map(lambda x, y: (flip(x), y)),
}


def judged(build):
    with recording() as record:
        attempts = probed(build, record, Budget())
        assert not attempts[0].error
        return list(outcomes(attempts, alignment.CHECKS))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_and_shown(name):
    [found] = judged(FAULTS[name])
    assert isinstance(found, Found), found
    assert found.finding.exhibits
    assert found.finding.locations


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_pipeline_holds(name):
    notes = judged(SOUND[name])
    assert notes
    assert not [note for note in notes if isinstance(note, Found) or note.is_gap]


def test_a_layer_of_the_model_moves_the_image_alone():
    [found] = judged(lambda: in_model(keras.layers.RandomTranslation(0.15, 0.15, seed=1)))
    assert "its mask (component 1) come apart in the model: its RandomTranslation" in found.finding.message


def not_finite(image, mask):
    return tf.math.log(image - 30), mask


def borders(image, mask):
    return image, mask != tf.roll(mask, (1, 1), (0, 1))


@pytest.mark.parametrize("change", [not_finite, borders])
def test_what_loses_the_mark_is_not_judged(change):
    [note] = judged(lambda: beside(MASKS).map(change))
    assert note.is_gap


def test_the_first_stage_and_its_line_are_named():
    [found] = judged(lambda: paths().map(read_and_flip).batch(4).map(lambda x, m: (x * 2, m)))
    assert inspect.getsource(inspect.getmodule(judged)).splitlines()[found.finding.line - 1].endswith("# here")


def test_two_flips_become_one():
    def build():
        return beside(MASKS).map(lambda x, m: (tf.image.random_flip_left_right(x), m)).batch(4)

    [finding] = [finding for finding in tfdebug.trace(build).findings if finding.code == "misaligned"]
    [change] = finding.remedy.changes
    fixed = eval(change.after.removeprefix("return "))
    images, masks = map(np.concatenate, zip(*fixed.repeat(8), strict=True))
    assert (images[..., :1] // 90 == masks).all()
    assert (images != np.tile(IMAGES, (8, 1, 1, 1))).any()
