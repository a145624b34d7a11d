"""Faults in the Python code that makes arrays and batches, outside tf.data."""

import functools
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tests.tracing.audit.judged import judged
from tests.tracing.audit.splits import files, judge_of, paths, slices
from tests.tracing.audit.test_lists import fit
from tfdebug.tracing.audit.checks import mixing, values
from tfdebug.tracing.handover.script import WholeScript
from tfdebug.tracing.script.loading import Script
from tfdebug.tracing.script.stopping import no_training

__all__ = ["files"]


class Clips(keras.utils.PyDataset):
    def __init__(self, stride=6, shuffle=True, keeps_order=True, noise=0, chances=None):
        super().__init__()
        self.files = paths("classes/*/*")
        self.order = np.arange(36)
        self.stride, self.shuffle, self.noise, self.chances = stride, shuffle, noise, chances
        self.keep = self.order.__setitem__ if keeps_order else lambda *_: None
        self.random = np.random.default_rng(0)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        rows = self.order[self.stride * index :][:6]
        if self.chances is not None:
            rows = self.random.choice(36, 6, replace=False, p=self.chances / self.chances.sum())
        clips = np.array([np.resize(Image.open(self.files[row]), 100) for row in rows], np.float32)
        return clips + self.noise * self.random.random(clips.shape, np.float32), rows // 12

    def on_epoch_end(self):
        if self.shuffle:
            self.keep(..., self.random.permutation(36))


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("completeness", {}, "held"),
        ("completeness", {"stride": 1}, "warning too_few_steps: only 11 of them"),
        ("completeness", {"stride": 1, "noise": 1}, "unchecked"),
        ("completeness", {"chances": np.where(np.arange(36) % 3, 1, 20)}, "unchecked"),
    ],
)
def test_batches_that_overlap(name, options, expected, files):
    judge_of(name)(lambda: fit(Clips(**options)), expected)


@pytest.mark.parametrize(("shuffle", "words"), [(True, "though on_epoch_end shuffles"), (False, "shuffle is off")])
def test_a_shuffle_that_is_lost_or_switched_off(shuffle, words, files):
    def builder():
        clips = Clips(shuffle=shuffle, keeps_order=False)
        clips.order = np.arange(36).reshape(3, 12).T.ravel()
        return fit(clips)

    judge_of("mixing")(builder, f"warning same_batches: {words}")


def test_batches_that_nothing_remakes_are_noted_and_not_said_to_mix(files):
    class Fixed(Clips):
        on_epoch_end = keras.utils.PyDataset.on_epoch_end

    def builder():
        clips = Fixed()
        clips.order = np.arange(36).reshape(3, 12).T.ravel()
        return fit(clips)

    [finding], verdict = judged(builder, mixing)
    assert (finding.severity, finding.code) == ("info", "same_batches") and "same 6 batches" in verdict.gaps[0]


START = """import glob, keras, numpy as np
from PIL import Image
def read(path):
    return np.array(Image.open(path).resize((16, 16), 0))[..., None]
def pairs(images, masks):
    for image, mask in zip(images, masks):
        yield read(image)[None] / 255, read(mask)[None]
images, masks = sorted(glob.glob("images/*")), sorted(glob.glob("masks/*"))
model = keras.Sequential([keras.Input((16, 16, 1)), keras.layers.Conv2D(3, 1, activation="softmax")])
model.compile("sgd", "sparse_categorical_crossentropy")
"""
BY_NUMBER = "images.sort(key=lambda path: int(path[7:].split('_')[0]))\n"
IN_ARRAYS = "model.fit(*map(np.concatenate, zip(*pairs(images, masks))))"
READ_SOME = "x = np.array([read(path) for path in sorted(glob.glob('classes/*/*')) if {}]); model.fit(x / 255, x % 3)"


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("pairing", IN_ARRAYS, "warning wrong_pairs: pairs of files differ in name"),
        ("pairing", "model.fit(pairs(images, masks), steps_per_epoch=12)", "warning wrong_pairs"),
        ("pairing", BY_NUMBER + IN_ARRAYS, "unchecked"),
        ("completeness", READ_SOME.format("path in sorted(glob.glob(path[:12] + '*'))[:4]"), "warning unlisted_files"),
        ("completeness", READ_SOME.format("path[-5] in '258'"), "warning unlisted_files"),
        ("completeness", READ_SOME.format("True"), "held"),
    ],
)
def test_the_files_that_a_script_opens(name, code, expected, files):
    Path("train.py").write_text(START + code)
    builder = WholeScript(Script.parse("train.py"))
    with no_training(), builder.script.importable(set()), builder.tidily():
        judge_of(name)(builder, expected)


@pytest.mark.parametrize(("method", "is_blended"), [(Image.BILINEAR, True), (Image.NEAREST, False)])
def test_a_mask_that_python_reads_and_resizes(method, is_blended, files):
    mask = np.ones((60, 60), np.uint8)
    mask[10:31, 10:31] = 3
    mask[50:] = 2
    Image.fromarray(mask).save("mask.png")

    def read(path, method):
        return np.array(Image.open(path.decode()).resize((32, 32), method), np.int32)[..., None]

    def load(*pair):
        readers = (functools.partial(read, method=each) for each in (Image.BILINEAR, method))
        parts = (tf.numpy_function(reader, [path], tf.int32) for reader, path in zip(readers, pair, strict=True))
        image, mask = (tf.ensure_shape(part, [32, 32, 1]) for part in parts)
        return image / 255, mask - 1

    findings, _ = judged(lambda: slices((paths("images/*"), ["mask.png"] * 12)).map(load), values, whole=False)
    assert ("interpolated_mask" in [finding.code for finding in findings]) == is_blended
