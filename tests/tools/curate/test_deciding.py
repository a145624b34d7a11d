"""`decide`, what it does to the gate, and the exclusion list."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.labels.joined import encoded, folder, png
from tests.support import cli, cli_json, example, write
from tfdebug.lessons.scenes import encode, scene

GATE = ("--fail-on", "warning")


@pytest.fixture
def pets():
    """Rows 3 and 7, the last of each class in `train`, are flagged for being blank."""
    names = [f"{split}/{name}/{n}.jpg" for split in ("train", "val") for name in ("cat", "dog") for n in range(3)]
    images = {name: encode(scene(seed, 32, 32, seed)) for seed, name in enumerate(names)}
    blank = {
        "train/cat/9.png": encoded(np.full((32, 32, 3), 100, np.uint8)),
        "train/dog/9.png": encoded(np.full((32, 32, 3), 128, np.uint8)),
    }
    return folder(Path("pets"), [], images | blank)


def found(*arguments):
    status, report = cli_json("scan", *arguments, *GATE)
    return status, {finding["code"]: finding["count"] for finding in report["findings"]}, report["decisions"]


def test_a_kept_record_passes_the_gate_and_the_others_still_count(pets):
    assert found(pets) == (1, {"low_information": 2}, None)
    status, report = cli_json("decide", pets, "--keep", "--record", 3)
    assert (status, report["changed"], report["accepted"]) == (0, 1, {"low_information": 1})
    assert found(pets)[:2] == (1, {"low_information": 1})
    cli("decide", pets, "--keep", "--where", "finding = low_information")
    status, findings, decisions = found(pets)
    assert (status, findings, decisions["accepted"]) == (0, {}, {"low_information": 2})
    assert decisions["file"] == report["file"] == str(Path("tfdebug-decisions.jsonl").absolute())
    assert found(pets, "--decisions", "none") == (1, {"low_information": 2}, None)
    cli("decide", pets, "--clear", "--where", "finding = low_information")
    assert found(pets)[:2] == (1, {"low_information": 2})


def test_a_keep_does_not_cover_what_goes_wrong_later(pets):
    tfdebug.decide(pets, "keep", records=[0])
    shutil.copy(pets / "train/cat/0.jpg", pets / "val/cat/copy.jpg")
    leak = next(finding for finding in tfdebug.scan(pets).findings if finding.code == "split_leak")
    assert (leak.count, leak.severity) == (2, "error")
    tfdebug.decide(pets, "keep", records=[0])
    leak = next(finding for finding in tfdebug.scan(pets).findings if finding.code == "split_leak")
    assert (leak.rows.tolist(), [group.tolist() for group in leak.groups]) == ([11], [[0, 11]])
    tfdebug.decide(pets, "keep", records=[11])
    assert tfdebug.scan(pets).ok


def test_a_dropped_record_fails_until_the_printed_repair_is_run(pets):
    cli("decide", pets, "--drop", "--where", "finding = low_information")
    status, findings, decisions = found(pets)
    assert (status, findings, decisions["to_drop"]) == (1, {"low_information": 2}, 2)
    assert cli(*shlex.split(decisions["command"])[1:])[0] == 0
    status, findings, decisions = found("pets-decided")
    assert (status, findings, decisions["unmatched"], decisions["command"]) == (0, {}, 2, "")


def test_lines_about_other_records_are_no_warning_in_a_scan(pets):
    tfdebug.decide(pets, "drop", records=[3, 7])
    tfdebug.repair(pets, "out", decisions="tfdebug-decisions.jsonl")
    report = tfdebug.scan("out", quick=True)
    assert (report.notices, report.decisions.unmatched) == ((), 2)
    assert "2 lines match no record here" in " ".join(str(report).split())


def test_a_keep_follows_an_image_into_the_shards_and_covers_no_further_copy(pets):
    shutil.copy(pets / "train/cat/0.jpg", pets / "val/cat/copy.jpg")
    tfdebug.decide(pets, "keep", where="finding in (split_leak, low_information)")
    tfdebug.convert(pets, "shards", decisions="tfdebug-decisions.jsonl")
    status, findings, decisions = found("shards")
    assert (status, findings, decisions["unmatched"]) == (0, {}, 0)
    assert decisions["accepted"] == {"split_leak": 2, "exact_duplicate": 2, "low_information": 2}
    tfdebug.decide("shards", "drop", records=range(15))
    assert found(pets)[:2] == (0, {})  # deciding on the copy takes no line from the source
    tfdebug.decide("shards", "clear", records=range(15))
    shutil.copy(pets / "train/cat/0.jpg", pets / "val/cat/third.jpg")
    tfdebug.convert(pets, "more")
    assert found("more")[1] == {"split_leak": 1, "exact_duplicate": 1}


def test_a_keep_for_a_bad_box_ends_when_the_boxes_are_edited():
    boxes = {f"labels/{n}.txt": "0 0.5 0.5 0.2 0.2\n" for n in range(4)} | {"labels/0.txt": "0 0.5 0.5 0 0.2\n"}
    images = {"images/0.png": png(0), "images/1.png": png(0), "images/2.png": png(2), "images/3.png": png(3)}
    root = folder(Path("boxes"), [], images | boxes | {"classes.txt": "cat\n"})
    accepted = tfdebug.decide(root, "keep", records=[0, 1], quick=True).accepted
    assert accepted == found(root, "--quick")[2]["accepted"] == {"bad_box": 1, "exact_duplicate": 2}
    (root / "labels/0.txt").write_text("0 0.5 0.5 0 0.2\n0 0.9 0.9 0.6 0.6\n")
    tfdebug.decide(root, "keep", records=[1], quick=True)  # writes the line of its copy anew
    assert found(root, "--quick")[1] == {"bad_box": 1}
    tfdebug.decide(root, "keep", records=[0], quick=True)
    assert found(root, "--quick")[1] == {}


def test_a_keep_wins_over_the_repair_that_a_finding_advises(pets):
    tfdebug.decide(pets, "keep", records=[3])
    (finding,) = tfdebug.scan(pets).findings
    status, report = cli_json(*shlex.split(finding.command)[1:])
    assert (status, [Path(entry["file"]).parent.name for entry in report["dropped"]]) == (0, ["dog"])
    assert report["notices"] == ["1 record of low_information stayed, as decided."]


def test_a_repair_without_the_file_says_that_it_applied_none(pets):
    tfdebug.decide(pets, "drop", records=[3])
    report = tfdebug.repair(pets, "out")
    assert (report.kept, report.decisions) == (14, None)
    assert report.notices[0].startswith("Not applied: 1 decision in")


def test_dropping_a_copy_and_its_finding_leaves_the_other_copy(pets):
    shutil.copy(pets / "train/cat/0.jpg", pets / "train/cat/00.jpg")
    tfdebug.decide(pets, "drop", records=[0], decisions="d.jsonl")
    assert tfdebug.repair(pets, "out", ["exact_duplicate"], decisions="d.jsonl", quick=True).counts == {"decided": 1}
    assert Path("out/train/cat/00.jpg").exists()


def test_dropping_a_finding_of_copies_warns_that_the_original_goes_too(pets):
    shutil.copy(pets / "train/cat/0.jpg", pets / "train/cat/00.jpg")
    (notice,) = tfdebug.decide(pets, "drop", where="finding = exact_duplicate").notices
    assert notice.startswith("No copy is left of 1 group of exact_duplicate.")


def test_the_text_of_a_scan_says_what_the_decisions_did(pets):
    tfdebug.decide(pets, "keep", records=[3])
    tfdebug.decide(pets, "drop", records=[7])
    text = " ".join(cli("scan", pets)[1].split())
    assert "1 flag on a kept record is accepted" in text
    assert "tfdebug-decisions.jsonl. Accepted, because the records were kept: low_information (1)" in text
    assert "Still in the data, and judged as it is: 1 record to drop" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--drop", "Say which records"),
        ("--record 1", "Say what becomes"),
        ("--keep --drop --record 1", "one decision at a time"),
        ("--drop --record 99", "There is no record 99"),
        ("--relabel dgo --record 1", "Did you mean dog"),
        ("--drop --record 1 --decisions pets/d.jsonl", "inside the source"),
        ("--exclusion-list pets/list.json", "inside the source"),
        ("--decisions typo.jsonl", "There is no decisions file"),
    ],
)
def test_a_wrong_request_writes_nothing(pets, arguments, message):
    before = set(Path().rglob("*"))
    status, _, error = cli("decide", pets, *arguments.split())
    assert (status, message in error, set(Path().rglob("*"))) == (2, True, before)


def exclusion(source, records):
    module = {}
    exec(tfdebug.decide(source, "drop", records=records, exclusion_list="excluded.json").code, module)
    return module


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_the_list_excludes_the_very_records_from_shuffled_and_interleaved_shards(compression):
    records = [example({"x": number % 25}) for number in range(30)]  # the last five are copies
    for shard in range(3):
        write(Path(f"data/it's {shard}.tfrecord"), records[10 * shard :][:10], compression)
    module = exclusion("data", [0, 13, 29])
    files = tf.data.Dataset.list_files(module["ROOT"] + "/*", shuffle=True, seed=1)
    read = files.interleave(module["read_shard"], cycle_length=3, num_parallel_calls=3, deterministic=False)
    assert sorted(read.as_numpy_iterator()) == sorted(records[1:13] + records[14:29])
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not begin with ROOT"):
        list(tf.data.Dataset.list_files("data/*").interleave(module["read_shard"]))


def test_the_list_excludes_files_and_overwrites_no_other_file():
    folder(Path("pets"), ["cat/1.png", "cat/é.png", "dog/1.png"], {"dog/2.png": png(0)})
    module = exclusion("pets", [0, 1])
    files = tf.data.Dataset.list_files(module["ROOT"] + "/*/*").filter(module["is_kept"])
    assert sorted(path[-9:] for path in files.as_numpy_iterator()) == [b"dog/1.png", b"dog/2.png"]
    exclusion("pets", [2])
    with pytest.raises(tfdebug.TfdebugError, match="is no exclusion list"):
        tfdebug.decide("pets", exclusion_list="tfdebug-decisions.jsonl")


def test_the_list_excludes_rows_of_one_split_of_arrays():
    arrays = {"x_test": np.arange(6.0).reshape(3, 2), "x_train": np.arange(6.0, 12).reshape(3, 2)}
    np.savez("data.npz", **arrays)
    module = exclusion("data.npz", [1])
    for split, left in (("test", [0, 2]), ("train", [0, 1, 2])):
        examples = tf.data.Dataset.from_tensor_slices(arrays[f"x_{split}"])
        kept = module["without_excluded"](examples, module["ROOT"] + "/data.npz", split)
        np.testing.assert_array_equal(list(kept), arrays[f"x_{split}"][left])
