"""The lessons on bytes, shapes and batches. A student fixes them in cells."""

from functools import partial

import numpy as np

from tfdebug.formats.tfrecord.writer import tensor
from tfdebug.lessons.course import illustrations
from tfdebug.lessons.course.album import Album
from tfdebug.lessons.lesson import READ, RUN_ERROR, Claim, Goal, Lesson
from tfdebug.lessons.marking.examples import example
from tfdebug.lessons.marking.judges import well_mixed
from tfdebug.lessons.scenes import scene
from tfdebug.pipeline.steps import Step
from tfdebug.results import Array

ERRORS = (Claim("An error while the graph is built, before any record is read", fails="build"), RUN_ERROR)
TWO_SIZES = Album(8, [(96, 128), (120, 96)])
LARGE_AND_SMALL = Album(12, [(128, 192), (128, 192), (80, 120)])
PANORAMAS = Album(4, [(64, 192), (64, 256)])
THREE_SIZES = Album(6, [(96, 128), (130, 110), (100, 150)])
SORTED = Album(240, [(24, 32)], run=60)
HUNDRED = Album(100, [(36, 48)])
DAMAGED_RECORD = 10


def _greys() -> list[Array]:
    return [scene(seed, 64, 64, seed).mean(axis=2) for seed in range(8)]


def _signals() -> Array:
    random = np.random.default_rng(0)
    phase = np.linspace(0, 2 * np.pi, 60)[:, None] * random.uniform(1, 3, (1920, 1, 1)) + np.array([0, np.pi / 2])
    return np.asarray(np.sin(phase) * 100, np.int8)


def _squares(image: Array) -> list[Array]:
    return np.split(image, image.shape[1] // 64, axis=1)


def _five_crops(image: Array) -> list[Array]:
    top = image.shape[0] - 64
    left = image.shape[1] - 64
    corners = [(0, 0), (0, left), (top, 0), (top, left), (top // 2, left // 2)]
    return [image[y : y + 64, x : x + 64] for y, x in corners]


def _raw(dtype: str) -> list[Step]:
    return [Step("parse"), Step("decode", {"way": dtype}), Step("reshape", {"shape": "64, 64"})]


BYTES = Lesson(
    "bytes",
    "Bytes, dtype and reshape",
    "Eight grey images of 64 × 64 pixels were saved with array.tobytes(). Each record holds 32,768 bytes, and "
    "nothing that says what they mean. The reader takes them for float32.",
    lambda: ({"image": image.tobytes()} for image in _greys()),
    [Claim("8 images of shape [64, 64]", shape=(64, 64)), *ERRORS],
    "decode_raw only divides: 32,768 bytes ÷ 4 = 8,192 values, and [64, 64] needs 4,096. The static shape looks right, "
    "because reshape promises it. NumPy's default float has 8 bytes, and read that way the bytes form an image.",
    _raw("float32"),
    Goal("8 images of shape [64, 64], with their true values", lambda: map(example, _greys()), shape=(64, 64), rank=2),
    "Change the dtype in the decode cell. Changing the shape would also silence the error, and give noise.",
    _raw("float64"),
    draw_why=illustrations.readings,
)
STATIC = Lesson(
    "static-and-dynamic",
    "Static and dynamic shapes",
    "The images pass through tf.py_function unchanged, and are then resized to 64 × 64.",
    TWO_SIZES.records,
    [Claim("8 images of shape [64, 64, 3]", shape=(64, 64, 3)), *ERRORS],
    "map traces its function once, with no data. The static shape is all that is known then, and the dynamic shape is "
    "what each element turns out to have. TensorFlow cannot see into Python, so after py_function even the rank is "
    "unknown, and resize cannot tell an image from a batch.",
    [*READ, Step("py_function"), Step("resize")],
    Goal("8 whole images whose static shape is [64, 64, 3]", TWO_SIZES.examples, shape=(64, 64, 3), is_static=True),
    "Add an ensure_shape step, and move it up until it follows py_function.",
    [*READ, Step("py_function"), Step("ensure_shape"), Step("resize")],
)
BATCHING = Lesson(
    "batching",
    "Batching images of different sizes",
    "Twelve labelled images, some 128 × 192 and some 80 × 120, are batched by four.",
    LARGE_AND_SMALL.records,
    [Claim("3 batches of shape [4, 128, 192, 3], the small images padded", shape=(4, 128, 192, 3)), *ERRORS],
    "A batch is one rectangular tensor, and batch neither pads nor resizes. The static shape [None, None, None, 3] is "
    "fine, so nothing fails until two sizes meet. Each way out has a price.",
    [*READ, Step("batch", {"batch_size": 4})],
    Goal("3 batches of 4 whole images", LARGE_AND_SMALL.examples, shape=(4, None, None, 3), elements=3),
    "Both sizes have the same proportions, so a resize before the batch costs no distortion. Or try padded_batch.",
    [*READ, Step("resize", {"size": "80, 120"}), Step("batch", {"batch_size": 4})],
    draw_why=illustrations.strategies,
)
SQUARES = Lesson(
    "squares",
    "Cutting a wide image into squares",
    "Four panoramas are 64 pixels high, and 192 or 256 wide. To cut them into squares, each is reshaped to "
    "[-1, 64, 64, 3] and unbatched.",
    PANORAMAS.records,
    [Claim("14 squares of shape [64, 64, 3]", shape=(64, 64, 3), elements=14), *ERRORS],
    "The shapes are right and the images are wrong. reshape never moves a value: it cuts the same row-by-row "
    "sequence at other places, so one wide row becomes three or four narrow ones. Squares must be sliced out.",
    [*READ, Step("reshape", {"shape": "-1, 64, 64, 3"})],
    Goal(
        "14 squares that show a part of their image",
        partial(PANORAMAS.examples, _squares),
        shape=(64, 64, 3),
        elements=14,
    ),
    "Remove the reshape and add tiles. It uses tf.shape, so it works for any width, and it repeats the label.",
    [*READ, Step("tiles")],
    mistake='dataset = dataset.map(lambda features: tf.reshape(features["image"], [-1, 64, 64, 3]))\n'
    "dataset = dataset.unbatch()",
    draw_why=illustrations.reshaped_and_sliced,
)
FIVE_CROPS = Lesson(
    "five-crops",
    "Five crops without py_function",
    "Each of six images, of various sizes, should give its four corners and its centre.",
    THREE_SIZES.records,
    [Claim("6 stacks of five crops", shape=(5, None, None, 3)), *ERRORS],
    "image.shape is the static shape, and for images of various sizes it is [None, None, 3]. py_function would hide "
    "the error and lose the shape. tf.shape(image) is a tensor that holds each image's real size, inside the graph.",
    READ,
    Goal(
        "6 stacks of five crops, whose static shape is [5, 64, 64, 3]",
        partial(THREE_SIZES.examples, _five_crops),
        shape=(5, 64, 64, 3),
        is_static=True,
    ),
    'Add a crop step and set Where to "five". Show code has the function, which uses tf.shape.',
    [*READ, Step("crop", {"where": "five"})],
    mistake="""def five_crops(features):
    image = features["image"]
    top, left = image.shape[0] - 64, image.shape[1] - 64
    corners = [(0, 0), (0, left), (top, 0), (top, left), (top // 2, left // 2)]
    return tf.stack([image[y : y + 64, x : x + 64] for y, x in corners])

dataset = dataset.map(five_crops)""",
    draw_why=illustrations.five_crops,
)
ONE_OR_MANY = Lesson(
    "one-or-many",
    "One example or many",
    "An array of shape (1920, 60, 2) holds 1,920 signals. It was saved whole, as one record. The model wants batches "
    "of 128 signals.",
    lambda: [{"signals": tensor(_signals())}],
    [
        Claim("A batch of shape [128, 60, 2]", shape=(128, 60, 2)),
        Claim("A batch of shape [128, 1920, 60, 2]", shape=(128, 1920, 60, 2)),
        RUN_ERROR,
    ],
    "batch adds an axis and never splits one. The dataset has one element, so the batch is 128 copies of the whole "
    "array. from_tensors makes the same mistake, where from_tensor_slices or unbatch gives one element a signal. "
    "TensorFlow 1 called that enqueue_many=True.",
    [*READ, Step("batch", {"batch_size": 128})],
    Goal("Batches of shape [128, 60, 2]", lambda: map(example, _signals()), shape=(128, 60, 2), rank=2),
    "Add unbatch, and move it above the batch.",
    [*READ, Step("unbatch"), Step("batch", {"batch_size": 128})],
    mistake="dataset = dataset.repeat(128)\ndataset = dataset.batch(128)",
    draw_data=illustrations.signals,
)
SHUFFLE = Lesson(
    "shuffle",
    "The shuffle that does not shuffle",
    "240 images were written class by class, 60 of each. They go through shuffle(10) into batches of 16.",
    SORTED.records,
    [
        Claim("15 batches, each with a fair mix of the classes", finds=""),
        Claim("15 batches, most of them of a single class", finds="weak_shuffle"),
        RUN_ERROR,
    ],
    "shuffle holds only as many records as its buffer, and hands out one of those. A record can never come out more "
    "than 10 places early, so the classes stay in order. Nothing raises, and the model forgets each class in turn.",
    [*READ, Step("shuffle", {"buffer": 10}), Step("batch", {"batch_size": 16})],
    Goal(
        "15 batches of 16, well shuffled",
        SORTED.examples,
        partial(well_mixed, batch_size=16),
        shape=(16, None, None, 3),
        epochs=5,
    ),
    "Enlarge the buffer. For data too large for that, shuffle the records when you write them.",
    [*READ, Step("shuffle", {"buffer": 240}), Step("batch", {"batch_size": 16})],
    draw_why=illustrations.small_buffer,
)
DAMAGE = Lesson(
    "damaged-shard",
    "The damaged shard that ignore_errors hides",
    "One bit flipped in record 10 of a shard of 100. The pipeline stopped with an error, so someone added "
    "ignore_errors().",
    HUNDRED.records,
    [Claim("99 images", elements=99), Claim("10 images", elements=10), RUN_ERROR],
    "After a bad checksum TensorFlow's reader gives up on the file, and ignore_errors swallows its complaint. One bit "
    "costs 90 records, in silence. All but one of them are intact.",
    READ,
    Goal(
        "All 99 intact images",
        lambda: (each for number, each in enumerate(HUNDRED.examples()) if number != DAMAGED_RECORD),
    ),
    "No step can read past the damage. Repair the shard: tfdebug repair SOURCE --out DIR",
    READ,
    mistake="dataset = dataset.ignore_errors()",
    flipped_byte=0.105,
    draw_why=illustrations.lost_records,
)
SHAPE_LESSONS = (BYTES, STATIC, BATCHING, SQUARES, FIVE_CROPS, ONE_OR_MANY, SHUFFLE, DAMAGE)
