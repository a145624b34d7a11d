import errno
import json
import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.support import cli, cli_json, example, write
from tfdebug.lessons.scenes import encode, scene
from tfdebug.render.pictures import shrink
from tfdebug.scanning import rewrite


def picture(seed, label=0):
    return example({"image": encode(scene(seed, 64, 64, seed)), "label": label, "id": seed})


RECORDS = [picture(n) for n in range(8)]


def read(path, compression=None):
    return list(tf.data.TFRecordDataset(str(path), compression).as_numpy_iterator())


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def source(tmp_path):
    write(tmp_path / "data/a.tfrecord", RECORDS)
    return tmp_path / "data"


@pytest.mark.parametrize("compression", [None, "GZIP", "ZLIB"])
def test_tensorflow_reads_the_intact_records_byte_for_byte(source, tmp_path, compression):
    flipped = bytearray((source / "a.tfrecord").read_bytes())
    flipped[len(RECORDS[0]) + 100] ^= 1
    (source / "a.tfrecord").write_bytes(flipped)
    cut = write(source / "more/b.rec", RECORDS[:3], compression)
    os.truncate(cut, cut.stat().st_size - 200)
    (source / "label_map.pbtxt").write_text('item { id: 0 name: "a" }')
    before, out = snapshot(source), tmp_path / "out"
    status, report = cli_json("repair", source, "--out", out)
    assert (status, report["kept"]) == (0, 9)
    assert [(entry["code"], entry["record"]) for entry in report["dropped"]] == [
        ("corrupt_record", 1),
        ("truncated_file", 2),
    ]
    assert read(out / "a.tfrecord") == [RECORDS[0], *RECORDS[2:]]
    assert read(out / "more/b.rec", compression) == RECORDS[:2]
    assert json.loads((out / "dropped.json").read_text()) == report
    assert (out / "label_map.pbtxt").exists()
    assert snapshot(source) == before


def test_one_of_each_duplicate_group_is_kept_and_a_leak_leaves_training(tmp_path):
    write(tmp_path / "data/train.tfrecord", [RECORDS[n] for n in (0, 1, 0, 2, 0)])
    write(tmp_path / "data/val.tfrecord", RECORDS[2:4])
    report = tfdebug.repair(tmp_path / "data", tmp_path / "out", ["exact_duplicate", "split_leak"])
    assert (read(tmp_path / "out/train.tfrecord"), read(tmp_path / "out/val.tfrecord")) == (RECORDS[:2], RECORDS[2:4])
    assert (report.kept, len(report.dropped)) == (4, 3)


def test_of_near_duplicates_the_largest_is_kept(tmp_path):
    original = scene(0, 240, 320)
    records = [example({"image": encode(pixels)}) for pixels in (shrink(original, 120), original, scene(1, 240, 320))]
    tfdebug.repair(write(tmp_path / "a", records), tmp_path / "out", "near_duplicate")
    assert read(tmp_path / "out/a") == records[1:]


def test_an_image_folder(tmp_path):
    files = {
        "cat/a.jpg": encode(scene(0, 64, 64)),
        "cat/b.jpg": encode(scene(1, 64, 64))[:800],
        "dog/c.png": encode(scene(2, 64, 64), "PNG"),
    }
    for name, content in files.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(content)
    (tmp_path / "out").mkdir()
    assert cli("repair", tmp_path / "data", "--out", tmp_path / "out", "--drop", "undecodable_image")[0] == 0
    written = {
        path.relative_to(tmp_path / "out").as_posix(): content for path, content in snapshot(tmp_path / "out").items()
    }
    assert json.loads(written.pop("dropped.json"))["dropped"][0]["file"].endswith("b.jpg")
    assert written == {name: files[name] for name in ("cat/a.jpg", "dog/c.png")}


def test_arrays_stay_paired(tmp_path):
    x = np.arange(12.0).reshape(4, 3)
    x[2, 1] = np.nan
    np.savez_compressed(tmp_path / "a.npz", x=x, y=np.arange(4), scale=2)
    tfdebug.repair(tmp_path / "a.npz", tmp_path / "out", ["non_finite"])
    with np.load(tmp_path / "out/a.npz") as fixed:
        assert (fixed["x"].tolist(), fixed["y"].tolist(), fixed["scale"]) == (x[[0, 1, 3]].tolist(), [0, 1, 3], 2)


def test_tfds_shard_lengths_follow(shared, tmp_path):
    tfdebug.repair(shared / "data/tfrecords/tfds-bridge-rlds", tmp_path / "out", ["split_leak"])
    splits = json.loads((tmp_path / "out/dataset_info.json").read_text())["splits"]
    assert {split["name"]: split["shardLengths"] for split in splits} == {"train": ["0"], "val": ["25"]}


def test_refusals_write_nothing(source, tmp_path):
    (tmp_path / "link").symlink_to(source)
    (tmp_path / "full").mkdir()
    (tmp_path / "full/mine").write_text("keep")
    before = sorted(tmp_path.rglob("*"))
    for out, cause in (
        (source, "inside"),
        (source / "new/deep", "inside"),
        (tmp_path / "link/new", "inside"),
        (tmp_path / "full", "not an empty"),
    ):
        status, _, message = cli("repair", source, "--out", out)
        assert (status, cause in message) == (2, True)
    assert "inside" in cli("repair", source / "*", "--out", source / "new")[2]
    assert "names no finding" in cli("repair", source, "--out", tmp_path / "out", "--drop", "blury")[2]
    assert sorted(tmp_path.rglob("*")) == before


def test_a_full_disk_leaves_nothing(source, tmp_path):
    with mock.patch.object(rewrite, "_write", side_effect=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))):
        status, _, message = cli("repair", source, "--out", tmp_path / "out")
    assert (status, "No space left" in message) == (2, True)
    assert list(tmp_path.iterdir()) == [source]


def test_a_killed_repair_leaves_no_output(source, tmp_path):
    script = "import os, sys, tfdebug, tfdebug.scanning.rewrite as module\n"
    script += "module.sidecar_paths = lambda _: os._exit(9)\ntfdebug.repair(*sys.argv[1:])"
    assert subprocess.run([sys.executable, "-c", script, source, tmp_path / "out"]).returncode == 9
    assert [path.name for path in tmp_path.iterdir() if "unfinished" not in path.name] == ["data"]
    assert tfdebug.repair(source, tmp_path / "out").kept == 8
