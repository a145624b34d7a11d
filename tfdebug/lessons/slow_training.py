"""The training script that is profiled when none is named. It is sound, and its model waits for its input."""

import os
from pathlib import Path

from tfdebug.lessons.demo import generated
from tfdebug.lessons.scenes import encode, scene

IMAGES = 96
SCRIPT = """\
from pathlib import Path

import keras
import tensorflow as tf

paths = sorted(map(str, Path(__file__).parent.glob("images/*.jpg")))
labels = [int(Path(path).stem) % 4 for path in paths]


def load(path, label):
    image = tf.io.decode_jpeg(tf.io.read_file(path), 3)
    return tf.image.resize(image, (64, 64), antialias=True) / 255, label


def flip(image, label):
    return tf.image.random_flip_left_right(image), label


train = tf.data.Dataset.from_tensor_slices((paths, labels))
train = train.shuffle(len(paths))
train = train.map(load)
train = train.map(flip)
train = train.batch(16)

layers = [keras.layers.Conv2D(16, 3, activation="relu"), keras.layers.GlobalMaxPool2D()]
model = keras.Sequential([keras.Input((64, 64, 3)), *layers, keras.layers.Dense(4, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(train, epochs=10)
"""


def slow_script() -> str:
    """Its path, beside its data."""

    def write(folder: Path) -> None:
        (folder / "train.py").write_text(SCRIPT)
        (folder / "images").mkdir()
        for seed in range(IMAGES):
            (folder / "images" / f"{seed:02}.jpg").write_bytes(encode(scene(seed, 360, 480, seed % 4)))

    return os.path.join(generated("slow-training", write), "train.py")
