"""Sound pipelines, broken one edit at a time. TensorFlow raises, the tracer says why, and each fix is run."""

import io
import runpy
import wave

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdebug
from tests.support import write
from tfdebug.formats.tfrecord.writer import write_shard
from tfdebug.lessons.demo import demo_folder
from tfdebug.pipeline.steps import Step
from tfdebug.tracing.notebook import trace_steps

START = "import glob, os, pathlib\nimport tensorflow as tf\nfrom tensorflow.io import FixedLenFeature\n"
RECORDS = """
def parse(record):
    spec = {"image/encoded": FixedLenFeature([], tf.string), "label": FixedLenFeature([], tf.int64),
            "ids": FixedLenFeature([5], tf.int64), "weights": FixedLenFeature([5], tf.float32)}
    features = tf.io.parse_single_example(record, spec)
    return features["image/encoded"], features["label"]
def decode(image, label):
    return tf.io.decode_jpeg(image, channels=3), label
def resize(image, label):
    return tf.image.resize(image, [8, 8]), label
def make():
    files = sorted(glob.glob("shards/*.tfrecord"))
    return tf.data.TFRecordDataset(files).map(parse).map(decode).map(resize).batch(2)
"""
FILES = """
def load(path):
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(image, [8, 8])
def make():
    return tf.data.Dataset.list_files("images/*/*.jpg", shuffle=False).map(load).batch(2)
"""
LISTED = FILES.replace('list_files("images/*/*.jpg", shuffle=False)', 'from_tensor_slices(glob.glob("images/*/*.jpg"))')
CLIPS = """
def make():
    files = tf.data.Dataset.list_files("clips/good*", shuffle=False)
    return files.map(lambda path: tf.audio.decode_wav(tf.io.read_file(path)).audio)
"""
RESIZE = "tf.image.resize(image, [8, 8])"
DECODE = "tf.io.decode_jpeg(image, channels=3)"
GLOB = 'glob.glob("shards/*.tfrecord")'
ALL = 6
# The sound code, what is replaced by what, the cause, words of the answer, and how many examples its fix gives.
BROKEN = {
    "no parse": (RECORDS, ".map(parse)", "", "graph_mode", "not been parsed", None),
    "indexed record": (RECORDS, "(parse)", "(lambda r: r['image'])", "graph_mode", "keys are ids, image/enc", None),
    "record to decoder": (RECORDS, "(parse)", "(lambda r: (r, 0))", "graph_mode", "not been parsed", None),
    "no decode": (RECORDS, ".map(decode)", "", "graph_mode", "not been decoded", ALL),
    "cast of a file": (RECORDS, DECODE, "tf.cast(image, float) / 2", "graph_mode", "not been decoded", None),
    "size of a file": (RECORDS, DECODE, "tf.shape(image)[0]", "graph_mode", "height and width of an image", None),
    "no read": (FILES, "tf.io.read_file(path)", "path", "graph_mode", "not been read", ALL),
    "not UTF-8": (RECORDS, "decode).map(resize", "lambda image, _: parse(image)", "feature_spec", "not a seri", None),
    "no reader": (RECORDS, "TFRecordDataset", "Dataset.from_tensor_slices", "graph_mode", "not been read", None),
    "batch first": (RECORDS, ".map(decode).map(resize).batch(2)", ".batch(2).map(decode)", "layout", "batch on", ALL),
    "numpy": (RECORDS, RESIZE, "image.numpy().astype('float32') / 255", "graph_mode", "placeholder", ALL),
    "open": (FILES, "tf.io.read_file(path)", "open(path, 'rb').read()", "graph_mode", "tf.io.read_file", None),
    "one parameter": (RECORDS, ".batch", ".map(lambda image: image / 255).batch", "graph_mode", "2 arguments", ALL),
    "one for a pair": (RECORDS, ".batch", ".map(lambda p: (p[0] / 255, p[1])).batch", "graph_mode", "takes p", ALL),
    "other key": (RECORDS, '"image/encoded"', '"image"', "missing_feature", "Read 'image/encoded'", ALL),
    "no such key": (RECORDS, '"label"', '"target"', "missing_feature", "no 'target'", None),
    "key of the dict": (RECORDS, 'features["label"]', 'features["labels"]', "missing_feature", "no key 'labels'", ALL),
    "one lacks it": (RECORDS, "shards/", "gap/", "missing_feature", "absent from 1 of 6", ALL - 1),
    "two lengths": (RECORDS, "[5]", "[10]", "feature_spec", "weights holds 5 float32 values", ALL),
    "other type": (RECORDS, "[], tf.int64", "[], tf.float32", "feature_spec", "label holds 1 int64", ALL),
    "suffix": (FILES, "*.jpg", "*.jpeg", "no_files", "images/*/*.jpeg. The nearest files", ALL),
    "depth": (LISTED, "images/*/", "images/", "no_files", "images/*.jpg. The nearest files", ALL),
    "folder": (LISTED, "images/", "Images/", "no_files", "Images/*/*.jpg", ALL),
    "with labels": (LISTED, 'glob.glob("images/*/*.jpg")', '(glob.glob("*.jpg"), [0, 1])', "no_files", "*.jpg", None),
    "other split": (FILES, "images/*/", "sets/test/", "no_files", "sets/train/0.jpg", None),
    "unexpanded": (RECORDS, f"sorted({GLOB})", '"shards/*.tfrecord"', "no_files", "one file", ALL),
    "stray shard": (RECORDS, "*.tfrecord", "*", "stray_file", "takes in label_map.pbtxt", ALL),
    "stray image": (FILES, "*.jpg", "*", "stray_file", "takes in Thumbs.db", ALL),
    "gzip": (RECORDS, "shards/", "zipped/", "compression", "GZIP", ALL),
    "bmp": (FILES, "images/", "bitmaps/", "bad_image", "is BMP", ALL),
    "wav": (CLIPS, "good*", "*.wav", "bad_audio", "8-bit", None),
    "pad": (FILES, RESIZE, "tf.pad(image, [[0, 9 - tf.shape(image)[0]], [0, 0], [0, 0]])", "pad_too_small", "-3", None),
    "None of its own": (FILES, RESIZE, f"{RESIZE} * (None + 1)", None, "not recognised", None),
    "grey": (FILES, RESIZE, "tf.image.grayscale_to_rgb(image)", "channels", "Every image has 3 channels", None),
    "unknown": (FILES, RESIZE, "{}.pop(None)", None, "not recognised", None),
}  # fmt: skip
UNSETTLED = ("not UTF-8", "grey", "None of its own", "unknown")


def encoded(seed, form="JPEG"):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (12, 12, 3), np.uint8)).save(file, form)
    return file.getvalue()


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    beside = {"image/width": 12, "image/format": "jpeg", "ids": np.arange(5), "weights": np.ones(5)}
    records = [{"image/encoded": encoded(n), "label": n % 2, **beside} for n in range(ALL)]
    write(folder / "shards/a.tfrecord", records[:3])
    write(folder / "shards/b.tfrecord", records[3:])
    write(folder / "zipped/a.tfrecord", records, "GZIP")
    write(folder / "gap/a.tfrecord", [*records[:4], {"label": 0, **beside}, records[5]])
    put(folder / "shards/label_map.pbtxt", b"item { id: 1 name: 'cat' }")
    put(folder / "images/1/Thumbs.db", b"not an image at all")
    put(folder / "sets/train/0.jpg", encoded(0))
    for n in range(ALL):
        put(folder / f"images/{n % 2}/{n}.jpg", encoded(n))
        put(folder / f"bitmaps/{n % 2}/{n}.jpg", encoded(n, "BMP" if n == 3 else "JPEG"))
    (folder / "clips").mkdir()
    for name, width in (("good", 2), ("old", 1)):
        with wave.open(str(folder / f"clips/{name}.wav"), "wb") as clip:
            clip.setparams((1, width, 8000, 0, "NONE", ""))
            clip.writeframes(bytes(range(64)))
    return folder


@pytest.fixture(autouse=True)
def in_the_data(data, monkeypatch):
    monkeypatch.chdir(data)


def examples_from(path, code):
    path.write_text(code)
    return sum(len(tf.nest.flatten(batch)[0]) for batch in runpy.run_path(str(path))["make"]())


def with_fix(code, remedy):
    lines = code.splitlines()
    for change in remedy.changes:
        lines[change.line - 1] = lines[change.line - 1].replace(change.before, change.after)
    return "\n".join(lines)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_pipeline_gets_its_cause_and_a_fix_that_runs(name, tmp_path):
    sound, old, new, cause, words, examples = BROKEN[name]
    # AutoGraph takes equal functions on the same line for one, whichever file they are in.
    code = "\n" * 20 * list(BROKEN).index(name) + START + sound.replace(old, new)
    with pytest.raises((tf.errors.OpError, TypeError, ValueError, AttributeError, KeyError)):
        examples_from(tmp_path / "broken.py", code)
    failure = tfdebug.trace(f"{tmp_path}/broken.py:make").failure
    assert (failure.cause, failure.confirmed) == (cause, name not in UNSETTLED)
    assert words in f"{failure.message} {failure.fix}" and "padded_shapes" not in failure.fix
    assert bool(failure.remedy) == bool(examples)
    if examples:
        assert examples_from(tmp_path / "fixed.py", with_fix(code, failure.remedy)) == examples


@pytest.mark.parametrize("listing", ["glob.glob('shards/*.tfrecords')", "tf.io.gfile.glob('shards/*.tfrecords')",
                                     "map(str, pathlib.Path('shards').glob('*.tfrecords'))"])  # fmt: skip
def test_an_empty_list_that_raises_nothing_names_its_pattern(listing, tmp_path):
    code = f"{START}def make():\n    return tf.data.TFRecordDataset(sorted({listing})).batch(2)"
    assert examples_from(tmp_path / "empty.py", code) == 0
    [finding] = tfdebug.trace(f"{tmp_path}/empty.py:make").findings
    assert finding.cause == "no_files" and "shards/*.tfrecords. The nearest" in finding.message
    assert examples_from(tmp_path / "fixed.py", with_fix(code, finding.remedy)) == ALL


def test_the_stored_sizes_do_not_confirm_a_cause_after_a_resize():
    steps = [*map(Step, ("parse", "decode", "resize", "batch")), Step("crop", {"size": "90"})]
    failure = trace_steps(tfdebug.load(demo_folder()), steps, 4).trace.failure
    assert not failure.confirmed and "given [8, 64, 64, 3]" in failure.message


def test_an_error_of_the_script_that_does_not_come_again_is_still_its_failure(tmp_path):
    code = "once = [0]\ndef rows():\n    yield 1 // once.pop() if once else 1\n"
    (path := tmp_path / "train.py").write_text(f"{START}{code}list(tf.data.Dataset.from_generator(rows, tf.int64))")
    failure = tfdebug.trace(str(path)).failure
    assert (failure.line, failure.cause) == (6, None) and "ZeroDivisionError" in failure.error


def test_a_script_that_finds_no_folder_has_a_failure(tmp_path):
    (path := tmp_path / "train.py").write_text("import keras\nkeras.utils.image_dataset_from_directory('image')")
    trace = tfdebug.trace(str(path))
    assert (trace.failure.cause, trace.failure.confirmed, trace.failure.line) == ("no_files", True, 2)
    assert "nearest files on this machine: images/" in repr(trace)


@pytest.mark.parametrize(
    ("names", "words"), [("decode resize", "not been parsed"), ("parse resize", "not been decoded")]
)
def test_the_notebook_names_the_cell_that_was_removed(names, words):
    failure = trace_steps(tfdebug.load(demo_folder()), list(map(Step, names.split())), 4).trace.failure
    assert (failure.cause, failure.confirmed) == ("graph_mode", True)
    assert words in failure.message


@pytest.mark.parametrize(("elements", "is_part"), [(4, True), (100, False)])
def test_a_search_of_the_first_files_says_so(tmp_path, elements, is_part):
    paths = [tmp_path / f"{name}.tfrecord" for name in "ab"]
    for path in paths:
        write_shard(path, [{"raw": bytes(range(12))}] * 10)

    def parse(record):
        raw = tf.io.parse_single_example(record, {"raw": tf.io.FixedLenFeature([], tf.string)})["raw"]
        return tf.reshape(tf.io.decode_raw(raw, tf.uint8), [5, 5])

    failure = tfdebug.trace(tf.data.TFRecordDataset(list(map(str, paths))).map(parse), elements=elements).failure
    assert ("Only the files that the trace had read" in failure.message) == is_part
