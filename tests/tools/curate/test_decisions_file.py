"""The decisions file: what it holds, which records its lines mean, and that nothing in it is lost."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import tfdebug
from tests.labels.joined import folder, png
from tests.support import write
from tfdebug.tools.curate.decisions.decided import ACTIONS
from tfdebug.tools.curate.decisions.place import FILE_NAME, decisions_file, read_decisions
from tfdebug.tools.curate.decisions.store import DecisionsFile

RECORDS = [{"x": number, "label": number % 2} for number in range(8)]
RELEASED = """\
{"tfdebug":"decisions","format_version":1}
{"file":"train.tfrecord","record":0,"action":"keep","split":"train","label":"0","id":"18bd01578758fa94"}
{"file":"train.tfrecord","record":1,"action":"drop","split":"train","label":"1","id":"deec73dc1e835fa8"}
{"file":"train.tfrecord","record":2,"action":"relabel","to":"1","split":"train","label":"0","id":"b0c4ba519b5d7e40"}
"""


def shard(name, records, compression=None):
    return tfdebug.load(write(Path(name), records, compression).parent)


def actions(file, dataset):
    return [ACTIONS[code] for code in file.read(dataset).actions]


def dropped_files(file, root):
    dataset = tfdebug.load(root)
    rows = np.flatnonzero(~file.read(dataset).stays)
    return [dataset.source.relative(dataset.source.files[row].path) for row in rows]


@pytest.fixture
def file():
    return DecisionsFile(Path("d.jsonl"))


@pytest.fixture
def dataset():
    return shard("data/train.tfrecord", RECORDS)


@pytest.fixture
def decided(file, dataset):
    file.decide(dataset, [2], "relabel", "1")
    file.decide(dataset, [0], "keep")
    file.decide(dataset, [1], "drop")
    return ["keep", "drop", "relabel", *[None] * 5]


def test_the_file_is_written_as_it_was_released(file, decided):
    assert file.path.read_text() == RELEASED


def test_decisions_outlast_a_move_resharding_and_compression(file, decided):
    write(Path("moved/a.tfrecord"), RECORDS[:1:-1])
    moved = shard("moved/b.tfrecord.gz", RECORDS[1::-1], "GZIP")
    assert actions(file, moved) == decided[::-1]
    assert file.read(moved).new_labels == {5: "1"}


def test_a_line_that_matches_nothing_is_reported_and_stays(file, dataset, decided):
    fewer = shard("fewer/train.tfrecord", RECORDS[2:])
    file.decide(fewer, [5], "drop")
    assert "2 decisions in d.jsonl matched no record here: train.tfrecord, record 0" in file.read(fewer).notices[0]
    assert actions(file, dataset) == [*decided[:7], "drop"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n" + text.replace("\n", "\n\n").replace('":', '": ').rstrip()).encode(),
        lambda text: (text + text.partition("\n")[2]).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(file, dataset, decided, save):
    file.path.write_bytes(save(RELEASED))
    assert (actions(file, dataset), file.read(dataset).unmatched) == (decided, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RELEASED.replace(":1}", ":2}", 1), "format_version 2, and this tfdebug reads 1. Upgrade"),
        (RELEASED + "<<<<<<< HEAD\n", "line 5, has the marks of a merge conflict"),
        ("<<<<<<< HEAD\n" + RELEASED, "line 1, has the marks of a merge conflict"),
        (RELEASED.replace('"drop"', '"dorp"'), "line 3, is not a decision.*dorp"),
        (RELEASED.replace('"to"', '"too"'), "line 4, is not a decision.*too"),
        (RELEASED.replace('"to":"1",', ""), 'line 4, is not a decision: "to" gives'),
        (RELEASED.replace('"id":"', '"id":"0'), "line 2, is not a decision"),
        (RELEASED[:-9], "line 4, is not a decision"),
        ("file,label\n", "is not a decisions file"),
        ('{"format_version": 1, "features": {}}\n', "is not a decisions file"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_never_overwritten(file, dataset, text, message):
    file.path.write_text(text)
    with pytest.raises(tfdebug.TfdebugError, match=message):
        file.decide(dataset, [5], "drop")
    assert file.path.read_text() == text


def test_a_line_written_by_hand_needs_only_an_id_and_keeps_its_note(file, dataset):
    line = {"id": f"{dataset.to_pandas()['id'][3]:016x}", "action": "drop", "note": "ask Ann"}
    file.path.write_text(RELEASED.partition("\n")[0] + "\n" + json.dumps(line))
    assert actions(file, dataset)[3] == "drop"
    file.decide(dataset, [3], "keep")
    assert file.read(dataset).of(3).note == "ask Ann"


def test_an_unknown_class_is_refused(file, dataset):
    with pytest.raises(tfdebug.TfdebugError, match=r"'7' is not a class of this dataset\. Choose from: 0 and 1"):
        file.decide(dataset, [0], "relabel", "7")
    assert not file.path.exists()


def test_undo_leaves_what_another_tab_has_decided_since(file, dataset, decided):
    mine = file.decide(dataset, [0, 3, 4], "drop")
    file.decide(dataset, [4, 5], "keep")
    undone = file.undo(dataset, mine)
    assert actions(file, dataset) == [*decided[:4], "keep", "keep", None, None]
    file.undo(dataset, undone)
    assert actions(file, dataset)[:5] == ["drop", "drop", "relabel", "drop", "keep"]


def test_merging_lets_the_other_file_win(file, dataset, decided):
    other = DecisionsFile(Path("other.jsonl"))
    other.decide(dataset, [0, 7], "drop")
    other.decide(shard("else/a.tfrecord", [{"x": 99}]), [0], "drop")
    assert file.merge(dataset, other.content(), "other") == 3
    assert actions(file, dataset) == ["drop", *decided[1:7], "drop"]
    assert len(file.read(dataset).unmatched) == 1


def test_a_failed_save_leaves_the_file_as_it_was(file, dataset, decided):
    full = mock.patch("os.fsync", side_effect=OSError(28, "No space left on device"))
    with full, pytest.raises(tfdebug.TfdebugError, match="No space left"):
        file.decide(dataset, [5], "drop")
    assert actions(file, dataset) == decided


def test_threads_and_processes_lose_nothing(file):
    dataset = shard("data/a.tfrecord", [{"x": number} for number in range(90)])
    code = (
        "import pathlib, tfdebug; from tfdebug.tools.curate.decisions.store import DecisionsFile\n"
        "dataset = tfdebug.load('data'); print(flush=True)\n"
        "for row in range(30): DecisionsFile(pathlib.Path('d.jsonl')).decide(dataset, [row], 'drop')"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as child, ThreadPoolExecutor(2) as pool:
        child.stdout.readline()
        list(pool.map(lambda row: file.decide(dataset, [row], "drop"), range(30, 90)))
    assert actions(file, dataset) == ["drop"] * 90


@pytest.mark.parametrize("chosen", range(3))
def test_of_equal_records_the_chosen_one_stays_also_once_the_others_are_gone(file, chosen):
    dataset = shard("data/a.tfrecord", [RECORDS[0]] * 3)
    file.decide(dataset, [row for row in range(3) if row != chosen], "drop")
    assert np.flatnonzero(file.read(dataset).stays).tolist() == [chosen]
    for copies in (1, 2, 3):
        fewer = shard(f"{copies}/{'a' if copies < 3 else 'resharded'}.tfrecord", [RECORDS[0]] * copies)
        assert file.read(fewer).stays.sum() == 1


def test_dropping_every_copy_drops_them_wherever_they_go(file):
    dataset = shard("data/train.tfrecord", [RECORDS[0]] * 2)
    file.decide(dataset, [0], "drop")
    file.decide(dataset, [1], "drop")
    assert actions(file, shard("moved/test.tfrecord", [RECORDS[1], RECORDS[0]])) == [None, "drop"]
    file.decide(dataset, [1], None)
    assert actions(file, shard("repaired/train.tfrecord", RECORDS[:1])) == [None]


def test_the_choice_between_splits_outlasts_resharding(file):
    write(Path("data/test.tfrecord"), RECORDS[:1])
    file.choose(shard("data/train.tfrecord", RECORDS[:2]), np.array([0, 1]), 0)
    write(Path("new/a-train.tfrecord"), RECORDS[1::-1])
    assert actions(file, shard("new/b-test.tfrecord", RECORDS[:1])) == [None, "drop", "keep"]


def test_the_choice_between_class_folders_never_loses_both(file):
    root = folder(Path("pets"), ["cat/0.png", "dog/1.png"], {"cat/a.png": png(9), "dog/b.png": png(9)})
    file.choose(tfdebug.load(root), np.array([1, 3]), 3)
    assert dropped_files(file, root) == ["cat/a.png"]
    (root / "cat/a.png").rename(root / "cat/z.png")
    assert dropped_files(file, root) == ["cat/z.png"]
    (root / "dog/b.png").unlink()
    assert dropped_files(file, root) == []
    assert file.read(tfdebug.load(root)).notices


def test_two_branches_that_each_dropped_another_copy_leave_one(file):
    dataset = shard("data/a.tfrecord", [RECORDS[0]] * 2)
    other = DecisionsFile(Path("other.jsonl"))
    file.decide(dataset, [0], "drop")
    other.decide(dataset, [1], "drop")
    file.path.write_bytes(file.content() + other.content().partition(b"\n")[2])
    assert (actions(file, dataset), len(file.read(dataset).unmatched)) == (["drop", None], 1)


def test_the_default_file_is_found_from_below_and_after_a_move(dataset, tmp_path, monkeypatch):
    monkeypatch.chdir("data")
    decisions_file(dataset.source).decide(dataset, [1], "drop")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["train.tfrecord"]
    moved = tfdebug.load(shutil.copytree(tmp_path / "data", tmp_path / "elsewhere/data"))
    monkeypatch.chdir(tmp_path / "elsewhere")
    found = read_decisions(moved)
    assert (found.path, found.of(1).action) == (str(tmp_path / FILE_NAME), "drop")
    assert read_decisions(moved, "none").path is None


def test_the_settings_name_a_file_beside_them(dataset, tmp_path, monkeypatch):
    Path("tfdebug.toml").write_text('decisions = "review/pets.jsonl"')
    monkeypatch.chdir("data")
    assert decisions_file(dataset.source).path == tmp_path / "review/pets.jsonl"


def test_no_file_is_made_inside_the_dataset_and_a_named_one_must_exist(dataset):
    with pytest.raises(tfdebug.TfdebugError, match="inside the source"):
        decisions_file(dataset.source, "data/d.jsonl")
    with pytest.raises(tfdebug.TfdebugError, match="There is no decisions file"):
        read_decisions(dataset, "typo.jsonl")
