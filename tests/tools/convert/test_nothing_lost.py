"""A conversion loses and alters nothing that was not decided. TensorFlow reads what it wrote."""

from collections import Counter
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tfdebug
from tests.labels import objects_data
from tests.labels.joined import encoded, folder, png
from tests.support import example, sequence_example, write
from tests.tools.convert.written import examples, payloads, values
from tfdebug.tools.convert import shards
from tfdebug.tools.curate.decisions.store import DecisionsFile

CLASSES = ["cat", 'd"og', "été"]
ACTIONS = st.sampled_from([None, None, "keep", "drop", "relabel"])
SPLITS = st.sampled_from(["train", "val"])
VALUES = st.one_of(
    st.lists(st.binary(max_size=200), min_size=1, max_size=3),
    st.lists(st.integers(-(1 << 63), (1 << 63) - 1), min_size=1, max_size=3),
    st.lists(st.floats(width=32), min_size=1, max_size=3),
)


def decided(place, source, actions, label):
    """The path of a file with these actions, by row."""
    dataset, file = tfdebug.load(source), DecisionsFile(place / "decisions.jsonl")
    file.decide(dataset, [0], "keep")
    for action in ("keep", "drop", "relabel"):
        if rows := [row for row, own in enumerate(actions) if own == action]:
            file.decide(dataset, rows, action, label)
    return file.path


@settings(max_examples=15)
@given(
    st.lists(st.tuples(SPLITS, st.dictionaries(st.sampled_from(["a", "b/c", "é"]), VALUES), ACTIONS), max_size=12),
    st.sampled_from([None, "GZIP", "ZLIB"]),
    st.booleans(),
    st.integers(1, 4),
)
def test_records_of_shards_stay_byte_for_byte(tmp_path_factory, drawn, compression, are_sequences, count):
    place = tmp_path_factory.mktemp("shards")
    drawn = sorted([("train", {}, None), ("train", {}, None), *drawn], key=lambda own: own[0])
    contexts = [{**features, "n": row, "label": row % 2} for row, (_, features, _) in enumerate(drawn)]
    encode = (lambda own: sequence_example(own, {"steps": [[1.5], [2.5]]})) if are_sequences else example
    for split in {split for split, _, _ in drawn}:
        own = [encode(context) for context, (name, _, _) in zip(contexts, drawn, strict=True) if name == split]
        write(place / "in" / f"{split}.tfrecord", own, compression)
    decisions = decided(place, place / "in", [action for _, _, action in drawn], "1")
    with mock.patch.object(shards, "PILE_BYTES", 700):  # so that the records go through several piles on disk
        report = tfdebug.convert(place / "in", place / "out", decisions=decisions, shards=count)

    expected = Counter(
        (split, encode(context | {"label": 1} if action == "relabel" else context))
        for context, (split, _, action) in zip(contexts, drawn, strict=True)
        if action != "drop"
    )
    assert Counter((split, own) for split, found in payloads(place / "out").items() for own in found) == expected
    assert report.written == expected.total() == len(drawn) - len(report.dropped)


@settings(max_examples=8)
@given(st.lists(st.tuples(SPLITS, st.sampled_from(CLASSES), ACTIONS), max_size=8), st.booleans(), st.booleans())
def test_images_keep_their_bytes_classes_and_splits(tmp_path_factory, drawn, has_table, splits_anew):
    place = tmp_path_factory.mktemp("images")
    drawn = [*((split, name, None) for split in ("train", "val") for name in CLASSES), *drawn]
    images = {f"{own[0]}/{'' if has_table else own[1] + '/'}{n:02}.png": own for n, own in enumerate(drawn)}
    rows = [f'{name},"{label.replace(chr(34), 2 * chr(34))}",{len(name)}.5' for name, (_, label, _) in images.items()]
    source = folder(place / "in", images, {"a.csv": "\n".join(["file,label,weight", *rows])} if has_table else {})
    decisions = decided(place, source, [images[name][2] for name in sorted(images)], "été")
    split = "train=0.5,val=0.5" if splits_anew else None
    tfdebug.convert(source, place / "out", decisions=decisions, split=split, quick=True)

    written = examples(place / "out")
    assert sum(map(len, payloads(place / "out").values())) == len(written)
    assert written.keys() == {name for name, (_, _, action) in images.items() if action != "drop"}
    for name, record in written.items():
        split, label, action = images[name]
        label = "été" if action == "relabel" else label
        assert record["image/encoded"] == [(source / name).read_bytes()]
        assert (record["image/class/label"], record["image/class/text"]) == ([CLASSES.index(label)], [label.encode()])
        assert [record[f"image/{key}"] for key in ("height", "width", "channels", "format")] == [
            [12],
            [16],
            [3],
            [b"png"],
        ]
        assert record.get("weight") == ([len(name) + 0.5] if has_table else None)
        assert splits_anew or record["split"] == split


@settings(max_examples=8)
@given(objects_data.SCENES, st.sampled_from(objects_data.WRITERS))
def test_boxes_become_fractions_under_the_keys_of_the_object_detection_api(tmp_path_factory, scene, writer):
    place = tmp_path_factory.mktemp("boxes")
    tfdebug.convert(writer(place / "in", scene), place / "out")
    classes = tfdebug.load(place / "out").schema.label.classes
    label_map = (place / "out/label_map.pbtxt").read_text()
    written = {name.rpartition("/")[2].removesuffix(".jpg"): own for name, own in examples(place / "out").items()}
    assert written.keys() == scene.keys()
    for name, (split, objects) in scene.items():
        record = written[name]
        corners = [record.get(f"image/object/bbox/{corner}", []) for corner in ("xmin", "ymin", "xmax", "ymax")]
        pixels = np.transpose(corners) * ([objects_data.WIDTH, objects_data.HEIGHT] * 2)
        assert pixels.tolist() == [[x, y, x + w, y + h] for _, (x, y, w, h) in objects]
        names = [objects_data.CLASSES[label] for label, _ in objects]
        numbers = record.get("image/object/class/label", [])
        assert [text.decode() for text in record.get("image/object/class/text", [])] == names
        assert [classes[number] for number in numbers] == names
        assert all(f'id: {number}\n  name: "{classes[number]}"' in label_map for number in numbers)
        assert record["split"] == split


@pytest.mark.parametrize("dtype", ["uint8", "int16", "bool", "float16", "float64", "uint64"])
def test_arrays_keep_their_type_shape_and_every_digit(tmp_path, dtype):
    random = np.random.default_rng(0)
    arrays = {"x": (random.random((9, 5, 8)) * 100).astype(dtype), "y": np.arange(9) % 3, "depth": random.random(9)}
    np.savez_compressed(tmp_path / "a.npz", **arrays, name=[f"n{row}" for row in range(9)])
    decisions = decided(tmp_path, tmp_path / "a.npz", ["relabel", "drop"], "2")
    tfdebug.convert(tmp_path / "a.npz", tmp_path / "out", decisions=decisions)
    records = sorted(map(values, payloads(tmp_path / "out")["data"]), key=lambda record: record["name"])
    assert [record["y"] for record in records] == [[2], *([y] for y in arrays["y"][2:])]
    for name in ("x", "depth"):
        tensors = [tf.io.parse_tensor(record[name][0], arrays[name].dtype) for record in records]
        np.testing.assert_array_equal(tensors, np.delete(arrays[name], 1, axis=0), strict=True)


def test_masks_keep_their_bytes_and_the_classes_of_their_colours(tmp_path):
    masks = {
        f"masks/{n}.png": encoded(np.eye(12, 16, n, np.uint8) * 2, [(0, 0, 0), (9, 0, 0), (0, 200, 0)])
        for n in range(3)
    }
    source = folder(
        tmp_path / "in", [f"images/{n}.png" for n in range(3)], masks | {"classes.txt": "sky\nroad\ntree\n"}
    )
    report = tfdebug.convert(source, tmp_path / "out")
    key = "image/segmentation/class/encoded"
    assert [own[key][0] for _, own in sorted(examples(tmp_path / "out").items())] == list(masks.values())
    assert tfdebug.load(report.out).feature(key).classes == tfdebug.load(source).feature("mask").classes != {}
    module = {}
    exec((tmp_path / "out/reader.py").read_text(), module)
    for element in module["make_dataset"]().as_numpy_iterator():
        assert element["image/encoded"].shape == (12, 16, 3)
        np.testing.assert_array_equal(element[key][..., 0], np.eye(12, 16, int(element["image/filename"][7:8])) * 2)


def test_a_flat_image_keeps_its_reading(tmp_path):
    images = np.stack([tf.io.decode_png(png(seed, (8, 8))).numpy().ravel() for seed in range(4)])
    np.save(tmp_path / "x.npy", images)
    dataset = tfdebug.load(tmp_path / "x.npy", read_as={"x": "uint8 8x8x3"})
    written = tfdebug.load(tfdebug.convert(dataset, tmp_path / "out").out)
    assert written.feature("x").is_image
    assert written.feature("x").static_shape == (8, 8, 3)
    assert {values(own)["x"][0] for own in payloads(tmp_path / "out")["data"]} == {row.tobytes() for row in images}
