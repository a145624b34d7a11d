"""Each broken example has the fault that its card shows."""

import re
from pathlib import Path

import nbformat
import pytest

import tfdebug
from tfdebug.lessons import generated_source
from tfdebug.lessons.examples import ERRORS, PROMISE, example_cards
from tfdebug.lessons.portable import portable
from tfdebug.pipeline.chosen_steps import program_from
from tfdebug.runtime.tensorflow import tf

CARDS = {card.link.page: card for card in example_cards().cards}


def source_of(page):
    return generated_source(CARDS[page].link.query["source"])


def images(folder):
    spec = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
    records = tf.data.TFRecordDataset(f"{folder}/train.tfrecord")
    return records.map(lambda record: tf.io.parse_single_example(record, spec)["image"])


def names_in(code):
    module = {"__name__": "reader"}
    exec(code, module)
    return module


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        ("dtype", lambda data: data.map(lambda raw: tf.reshape(tf.io.decode_raw(raw, tf.float32), [96, 128]))),
        ("sizes", lambda data: data.map(tf.io.decode_jpeg).take(3).batch(3)),
        ("unlabelled", lambda data: data),
    ],
)
def test_tensorflow_raises_each_example_error_and_explain_finds_its_records(name, mistake):
    folder = generated_source(f"example:{name}")
    with pytest.raises(tf.errors.InvalidArgumentError, match=re.escape(ERRORS[name].partition(" First")[0])):
        list(mistake(images(folder)))
    explanation = tfdebug.explain(ERRORS[name], folder)
    assert explanation.causes[0].confirmed and len(explanation.locations)


def test_the_dirty_example():
    codes = {finding.code for finding in tfdebug.scan(source_of("Review")).findings}
    assert codes >= {"split_leak", "dark", "undecodable_image"}


def test_the_data_breaks_the_promised_shape():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[120,160,1\]"):
        list(names_in(program_from(tfdebug.load(source_of("Shapes")), PROMISE).module)["make_dataset"]())


def test_the_share_that_patches_drop():
    image = tf.io.decode_jpeg(next(iter(images(source_of("Patches")))))
    window = [1, *[CARDS["Patches"].link.query["size"]] * 2, 1]
    kept = tf.size(tf.image.extract_patches(image[None], window, window, [1] * 4, "VALID")) / tf.size(image)
    assert CARDS["Patches"].views[0].caption == f"{1 - float(kept):.0%} dropped"


def test_no_other_name_is_an_example():
    assert [generated_source(name) for name in ("example:", "example:../demo", "example")] == [None] * 3


def test_an_exported_notebook_brings_the_examples_data(tmp_path, monkeypatch):
    folder = source_of("Batches")
    text = portable(program_from(tfdebug.load(folder), PROMISE[:2]).notebook, "pipeline.ipynb")
    assert str(Path(folder).parent) not in text
    monkeypatch.chdir(tmp_path)
    cells = nbformat.reads(text, 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    assert len(list(names_in(code)["dataset"])) == 32
