"""Folders that hold more than one thing: which is the dataset, and what the verdict says of the rest."""

import re

import numpy as np
import pytest

import tfdebug
from tests.formats.test_sources import PNG, X, Y, save_arrays, tree
from tests.support import cli, write
from tfdebug import TfdebugError

CLASSES = ["cat/a.png", "cat/b.png", "dog/a.png", "dog/b.png"]
LARGE = np.zeros((500, 64), np.float32)


def build(root, names):
    for name in names:
        if name.endswith(".npy"):
            save_arrays(root, {name: LARGE})
        elif "tfrecord" in name or "tfevents" in name:
            write(root / name, [{"x": 1}])
        else:
            tree(root, {name: PNG if name.endswith(".png") else b"some text, and no data"})
    return root


@pytest.mark.parametrize(
    ("names", "kind", "named"),
    [
        ([*CLASSES, "embeddings.npy"], "images", "embeddings.npy"),
        ([*CLASSES, "anything.npy"], "images", "anything.npy"),
        ([*CLASSES, "train_features.npy", "train_labels.npy"], "images", "train_labels.npy"),
        ([*CLASSES, "cat/a.npy", "dog/b.npy"], "images", "dog/b.npy"),
        (["a.tfrecord", "embeddings.npy"], "tfrecord", "embeddings.npy"),
        (["a.tfrecord", "a.png", "b.png"], "tfrecord", "b.png"),
        (["a.tfrecord", "train.csv"], "tfrecord", "train.csv"),
        (["x.npy", "y.npy", *(f"samples/{n}.png" for n in range(9))], "arrays", "9 images"),
        (["features.npy", "labels.npy", "tsne.png"], "arrays", "tsne.png"),
        ([*CLASSES, "test.zip", "cat/c.dcm"], "images", "cat/c.dcm, test.zip"),
        ([*CLASSES, "logs/events.out.tfevents.1.host", "README.txt", "LICENSE.txt", "train.py"], "images", None),
    ],
)
def test_the_dataset_is_chosen_and_the_rest_is_named(tmp_path, names, kind, named):
    dataset = tfdebug.load(build(tmp_path, names))
    assert dataset.source.format.name == kind
    assert [named in what for what in dataset.not_checked] == ([True] if named else [])


@pytest.mark.parametrize(
    ("names", "kinds"),
    [
        ([*CLASSES, "train.tfrecord"], {"images": 4, "tfrecord": 1}),
        ([*CLASSES, "a.tfrecord-0-of-2", "a.tfrecord-1-of-2"], {"images": 4, "tfrecord": 2}),
        ([*(f"images/{name}" for name in CLASSES), "x.npy", "y.npy"], {"images": 4, "arrays": 500}),
    ],
)
def test_two_datasets_are_refused_with_a_way_to_open_each(tmp_path, names, kinds):
    with pytest.raises(TfdebugError, match="either could be the dataset") as raised:
        tfdebug.load(build(tmp_path, names))
    opened = [tfdebug.load(re.findall(r'"(.*?)"', way)) for way in str(raised.value).split(", or ")]
    assert {dataset.source.format.name: dataset.records for dataset in opened} == kinds


@pytest.mark.parametrize("images", [1, 4, 300])
@pytest.mark.parametrize("content", [b"junk" * 9, b""])
def test_a_wrecked_shard_beside_images_never_passes(tmp_path, images, content):
    tree(tmp_path, {f"{n % 2}/{n}.png": PNG for n in range(images)} | {"train.tfrecord": content})
    status, out, error = cli("scan", tmp_path, "--quick")
    assert "No errors" not in out
    assert not content or (status != 0 and "train.tfrecord" in out + error)


@pytest.mark.parametrize("as_one_file", [True, False])
@pytest.mark.parametrize(
    "extra",
    [
        {"train_idx": np.arange(15), "test_idx": np.arange(15, 20)},
        {"train": np.arange(15), "test": np.arange(15, 20)},
        {"trainIndices": np.arange(15.0), "val_mask": Y == 0},
        {"train_mean": np.zeros((8, 8)), "train_std": np.ones((8, 8))},
        {"idx": np.arange(15)},
        {"embeddings": LARGE},
    ],
    ids="+".join,
)
def test_side_arrays_do_not_displace_the_examples(tmp_path, extra, as_one_file):
    arrays = {"x": X, "y": Y} | extra
    files = {"a.npz": arrays} if as_one_file else {f"{name}.npy": array for name, array in arrays.items()}
    dataset = tfdebug.load(save_arrays(tmp_path, files))
    assert (dataset.records, list(dataset.features)) == (20, ["x", "y"])
    assert all(name in " ".join(dataset.not_checked) for name in extra)


@pytest.mark.parametrize("name", ["classes", "label_idx", "embeddings"])
def test_labels_of_nearly_the_right_length_are_refused_under_any_name(tmp_path, name):
    with pytest.raises(TfdebugError, match="differ in length"):
        tfdebug.load(save_arrays(tmp_path, {"a.npz": {"x": X, name: Y[1:]}}))


@pytest.mark.parametrize(
    ("folders", "records", "classes", "named"),
    [
        (["images", "masks"], 1, [], None),
        (["train/images", "train/masks", "val/images", "val/masks"], 2, [], None),
        (["images/train", "images/val", "annotations/train", "annotations/val"], 2, [], None),
        (["train", "train_masks", "test"], 2, [], None),
        (["JPEGImages", "SegmentationClass", "SegmentationObject"], 1, [], None),
        (["leftImg8bit/train", "gtFine/train"], 1, [], None),
        (["cells", "masks"], 2, ["cells", "masks"], "whether masks is a class"),
        (["mask", "no_mask"], 2, ["mask", "no_mask"], None),
        (["cat", "mask", "photos"], 3, ["cat", "mask", "photos"], None),
        (["label_0", "label_1"], 2, ["label_0", "label_1"], None),
    ],
)
def test_masks_are_no_class(tmp_path, folders, records, classes, named):
    dataset = tfdebug.load(tree(tmp_path, [f"{folder}/1.png" for folder in folders]))
    assert (dataset.records, list(dataset.source.classes)) == (records, classes)
    assert ("mask" in dataset.features) == (not classes)
    assert [named in what for what in dataset.not_checked] == ([True] if named else [])


def test_explain_does_not_clear_data_that_was_not_read(tmp_path):
    cause = tfdebug.explain("Unknown image file format", build(tmp_path, ["images/a.png", "masks/b.png"])).causes[0]
    assert (cause.cause, cause.confirmed, "masks/b.png" in cause.check) == ("not_the_data", False, True)
