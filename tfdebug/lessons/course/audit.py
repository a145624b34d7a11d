"""The lessons on faults that raise nothing. A student picks among edits, since a visitor's own code is never run."""

from tfdebug.lessons.course import illustrations
from tfdebug.lessons.course.album import Album
from tfdebug.lessons.lesson import READ, RUN_ERROR, Claim, Goal, Lesson
from tfdebug.lessons.marking import judges

SIZES = [(72, 96)]
SORTED = Album(40, SIZES, run=10)
MASKED = Album(16, SIZES, has_masks=True)
PLAIN = Album(16, SIZES)
EPOCHS = 3


def _split(first_line: str) -> str:
    return f"""{first_line}
validation = dataset.take(8).batch(8)
train = dataset.skip(8).shuffle(32).batch(8)
dataset = train, validation""".lstrip()


def _mapping(name: str, *body: str, then: str = "") -> str:
    lines = "".join(f"    {line}\n" for line in body)
    return f"def {name}(features):\n{lines}\ndataset = dataset.map({name}){then}.batch(8)"


def _flip(*lines: str) -> str:
    start = 'image, mask = features["image"], features["mask"]'
    return _mapping("flip", start, *lines, 'return {**features, "image": image, "mask": mask}')


def _flip_both(call: str, *before: str) -> str:
    return _flip(*before, *(f"{name} = tf.image.{call.format(name)}" for name in ("image", "mask")))


def _brighten(draw: str, module: str = "", then: str = "") -> str:
    end = 'return {**features, "image": tf.cast(features["image"], tf.float32) + change}'
    return (module and f"import {module}\n\n") + _mapping("brighten", f"change = {draw}", end, then=then)


LEAK = Lesson(
    "leak",
    "The split that leaks",
    "Forty images are stored class by class. They are shuffled; then the first 8 are taken for validation, and the "
    "other 32 for training.",
    SORTED.records,
    [
        Claim("8 validation images that the model never trains on", finds=""),
        Claim("Validation images that the model also trains on", finds="leak"),
        RUN_ERROR,
    ],
    "take and skip hold no images. Each runs the pipeline above it anew, and shuffle draws another order every time, "
    "with or without a seed. So the first 8 are other images each time, and the validation score is too good.",
    READ,
    Goal(
        "Splits that share no image in any epoch, with every class in validation",
        SORTED.examples,
        judges.split_apart,
        epochs=EPOCHS,
    ),
    "Whatever comes before take and skip must give one order every time, and that order must mix the classes.",
    mistake=_split("dataset = dataset.shuffle(40)"),
    edits={
        "Give shuffle a seed": _split("dataset = dataset.shuffle(40, seed=1)"),
        "Do not shuffle before the split": _split(""),
        "Shuffle only once": _split("dataset = dataset.shuffle(40, seed=1, reshuffle_each_iteration=False)"),
        "Use a smaller buffer": _split("dataset = dataset.shuffle(16)"),
    },
    right_edit="Shuffle only once",
    draw_run=illustrations.splits,
)
MASK = Lesson(
    "mask-left-behind",
    "The mask left behind",
    "Each of 16 images has a mask that marks its sun and its nearest hills. To vary the data, a flip is added.",
    MASKED.records,
    [
        Claim("16 images, each with a mask that fits it", finds=""),
        Claim("16 images, about half with a mask that does not fit", finds="misaligned"),
        RUN_ERROR,
    ],
    "Nothing ties a mask to its image: it is just another tensor. The shapes still agree, so nothing raises, and the "
    "model is taught that the sun is where the sky is empty. Whatever moves pixels must move both, by one draw.",
    READ,
    Goal(
        "Images that are flipped at random, each with a mask that fits",
        MASKED.examples,
        judges.flipped_together,
        epochs=EPOCHS,
    ),
    "Two random calls are two throws of a coin. Throw once for each example, and use the result twice.",
    mistake=_flip("image = tf.image.random_flip_left_right(image)"),
    edits={
        "Flip the mask at random too": _flip_both("random_flip_left_right({})"),
        "Give both the seed (1, 2)": _flip_both("stateless_random_flip_left_right({}, (1, 2))"),
        "Draw a seed, and give it to both": _flip_both(
            "stateless_random_flip_left_right({}, seed)", "seed = tf.random.uniform([2], 0, 1 << 30, tf.int32)"
        ),
        "Stack them, and flip the stack": _flip(
            "both = tf.image.random_flip_left_right(tf.concat([image, mask], axis=-1))",
            "image, mask = both[..., :3], both[..., 3:]",
        ),
    },
    right_edit="Draw a seed, and give it to both",
    draw_run=illustrations.masks,
)
DRAWN_ONCE = Lesson(
    "drawn-once",
    "The random number drawn once",
    "To vary the lighting, each of 16 images should be made brighter or darker by a random amount.",
    PLAIN.records,
    [
        Claim("Another amount for each image", finds=""),
        Claim("The same amount for every image, in every epoch", finds="drawn_once"),
        RUN_ERROR,
    ],
    "map calls your function once, to record a graph, and then runs the graph. NumPy is not part of it: its one draw "
    "is recorded as a constant. Only TensorFlow's own ops run again for each element.",
    READ,
    Goal("Another amount for each image, and again in each epoch", PLAIN.examples, judges.drawn_anew, epochs=EPOCHS),
    "The draw must be an op in the graph, it must have a state, and nothing after it may keep its result.",
    mistake=_brighten("np.random.uniform(-60, 60)", "numpy as np"),
    edits={
        "Use Python's random": _brighten("random.uniform(-60, 60)", "random"),
        "Use tf.random, and cache": _brighten("tf.random.uniform([], -60, 60)", then=".cache()"),
        "Use stateless_uniform": _brighten("tf.random.stateless_uniform([], (1, 2), -60, 60)"),
        "Use tf.random": _brighten("tf.random.uniform([], -60, 60)"),
    },
    right_edit="Use tf.random",
    draw_run=illustrations.brightness,
)
AUDIT_LESSONS = (LEAK, MASK, DRAWN_ONCE)
