import runpy
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import tfdebug
from tests.labels.joined import encoded, folder, png
from tests.support import cli, cli_json, write
from tests.tools.convert.written import examples, payloads, values
from tests.web_server import web_server
from tfdebug.errors import TfdebugError
from tfdebug.lessons.scenes import scene
from tfdebug.tools.convert import shards
from tfdebug.tools.convert.splitting import stratified


@pytest.fixture
def pets(tmp_path):
    return folder(tmp_path / "pets", [f"{name}/{n}.png" for name in ("cat", "dog") for n in range(10)], {})


def test_a_sorted_source_is_shuffled_across_even_shards_by_its_seed(tmp_path):
    source = write(tmp_path / "train.tfrecord", [{"n": n, "label": n // 50} for n in range(203)])
    assert "sorted_by_label" in [finding.code for finding in tfdebug.scan(source).findings]
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        status, report = cli_json("convert", source, "--out", tmp_path / name, "--shards", 4, "--seed", seed)
    assert (status, report["written"]) == (0, 203)
    assert payloads(tmp_path / "a") == payloads(tmp_path / "b") != payloads(tmp_path / "c")
    scanned = tfdebug.scan(tmp_path / "a")
    assert scanned.dataset.table.file_rows.tolist() == [51, 51, 51, 50]
    assert "sorted_by_label" not in [finding.code for finding in scanned.findings]


def test_a_scan_of_real_datasets_finds_the_same_after_as_before(shared, tmp_path):
    for source in sorted(path for path in (shared / "data/labelled").iterdir() if path.is_dir()):
        before = tfdebug.scan(source, quick=True)
        after = tfdebug.scan(tfdebug.convert(source, tmp_path / source.name).out, quick=True)
        for key in ("labels", "splits"):
            assert after.to_dict()[key] == before.to_dict()[key], source.name
        assert {finding.code for finding in after.findings} <= {finding.code for finding in before.findings}, (
            source.name
        )


def test_empty_cells_and_a_split_without_labels_give_no_new_finding(tmp_path):
    images = [f"{split}/{split}{n}.png" for split in ("train", "test") for n in range(4)]
    table = "id,label,age\n" + "".join(f"train{n},{'ab'[n % 2]},{n or ''}\n" for n in range(4))
    source = folder(tmp_path / "in", images, {"train.csv": table})
    with pytest.raises(TfdebugError, match="No record of test has a label"):
        tfdebug.convert(source, tmp_path / "out", split="train=0.5,test=0.5", quick=True)
    report = tfdebug.convert(source, tmp_path / "out", split="train=0.5,tuning=0.5", quick=True)
    scanned = tfdebug.scan(report.out, quick=True)
    assert (scanned.findings, scanned.to_dict()["splits"]) == ([], {"test": 4, "train": 2, "tuning": 2})


def test_a_record_that_should_have_a_label_is_still_found_to_lack_it(tmp_path):
    table = "id,label\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(5))
    source = folder(tmp_path / "in", [f"{n}.png" for n in range(6)], {"a.csv": table})
    findings = tfdebug.scan(tfdebug.convert(source, tmp_path / "out").out, quick=True).findings
    assert [(finding.code, finding.count) for finding in findings] == [("missing_feature", 1)]


def test_it_runs_without_tensorflow_and_its_reader_moves_with_the_folder(pets, tmp_path):
    script = "import sys, tfdebug; tfdebug.convert(*sys.argv[1:]); assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, pets, tmp_path / "out"], check=True)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    elements = runpy.run_path(moved / "reader.py")["make_dataset"]().as_numpy_iterator()
    assert Counter(element["image/class/text"] for element in elements) == {b"cat": 10, b"dog": 10}


def test_a_remote_source_gives_the_same_shards(pets, tmp_path):
    with web_server(pets) as server:
        tfdebug.convert(server.url, tmp_path / "remote")
    tfdebug.convert(pets, tmp_path / "local")
    assert payloads(tmp_path / "remote") == payloads(tmp_path / "local")


def test_it_accounts_for_what_it_leaves_and_warns_of_images_that_do_not_decode(tmp_path):
    table = "file,label\n" + "".join(f"{name}.png,cat\n" for name in ("a", "b", "broken", "gone"))
    source = folder(tmp_path / "in", ["a.png", "b.png"], {"broken.png": "text", "a.csv": table, "LICENSE": "free"})
    report = tfdebug.convert(source, tmp_path / "out")
    assert (report.written, report.undecodable, report.counts) == (3, 1, {"missing_file": 1})
    assert report.not_copied == [str(source / "LICENSE")]
    assert "TensorFlow cannot decode" in repr(report)
    assert "gone.png" in (tmp_path / "out/dropped.json").read_text()


def test_damaged_records_are_accounted_for(tmp_path):
    source = write(tmp_path / "a.tfrecord", [{"text": f"record {n}"} for n in range(5)])
    source.write_bytes(source.read_bytes().replace(b"record 2", b"record x"))
    report = tfdebug.convert(source, tmp_path / "out")
    assert (report.written, [(own.code, own.record) for own in report.dropped]) == (4, [("corrupt_record", 2)])


@pytest.mark.parametrize("name", ["pets", "a.tfrecord", "x.npy"])
def test_what_reads_back_otherwise_is_not_kept(pets, tmp_path, monkeypatch, name):
    write(tmp_path / "a.tfrecord", [{"image": png(seed)} for seed in range(3)])
    np.save(tmp_path / "x.npy", np.frombuffer(png() * 3, np.uint8).reshape(3, -1))
    frame = shards.frame
    monkeypatch.setattr(shards, "frame", lambda payload: frame(payload.replace(b"IDAT", b"IDAX")))
    before = set(tmp_path.iterdir())
    with pytest.raises(TfdebugError, match="read back differs"):
        tfdebug.convert(tmp_path / name, tmp_path / "out")
    assert set(tmp_path.iterdir()) == before


def test_a_cancelled_conversion_leaves_nothing(pets, tmp_path):
    def cancel(progress):
        if progress.stage == "Reading back":
            assert not (tmp_path / "out").exists()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tfdebug.convert(pets, tmp_path / "out", on_progress=cancel)
    assert list(tmp_path.iterdir()) == [pets]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "pets/out"], "inside the source"),
        (["--split", "train=0.8,val=0.3"], "add up to 1"),
        (["--split", "0.8"], "add up to 1"),
        (["--split", "train=0.8,a/b=0.2"], "cannot name a split"),
        (["--group", "label"], "Add --split"),
        (["--split", "train=0.5,val=0.3,test=0.2", "--group", "label", "--quick"], "cannot be cut into 3"),
        (["--split", "train=0.8,val=0.2", "--group", "patient"], "no feature 'patient'"),
        (["--decisions", "absent.jsonl"], "no decisions file"),
    ],
)
def test_bad_options_are_refused(pets, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    status, _, error = cli("convert", pets, "--out", "out", *options)
    assert (status, list(tmp_path.iterdir())) == (2, [pets])
    assert message in error


def test_a_split_keeps_copies_and_patients_on_one_side(tmp_path):
    photos = {f"{n}.png": encoded(scene(n, 48, 64, n)) for n in range(40)}
    for n in range(10):
        smaller = Image.fromarray(scene(n, 48, 64, n)).resize((48, 36), Image.Resampling.LANCZOS)
        photos[f"{n}_copy.png"] = encoded(np.asarray(smaller)) if n % 2 else photos[f"{n}.png"]
    patients = {name: f"p{10 + n // 2}" if 10 <= n < 40 else f"q{n}" for n, name in enumerate(photos)}
    rows = [f"{name},{'ab'[int(name.strip('_copy.ng')) // 2 % 2]},{patients[name]}" for name in photos]
    source = folder(tmp_path / "in", [], photos | {"a.csv": "\n".join(["file,label,patient_id", *rows])})
    report = tfdebug.convert(source, tmp_path / "out", split="train=0.6,val=0.2,test=0.2")
    splits = {name: own["split"] for name, own in examples(tmp_path / "out").items()}
    assert all(splits[f"{n}.png"] == splits[f"{n}_copy.png"] for n in range(10))
    assert all(splits[f"{n}.png"] == splits[f"{n + 1}.png"] for n in range(10, 40, 2))
    assert {name: own.records for name, own in report.splits.items()} == Counter(splits.values())
    assert [own.share for own in report.splits.values()] == pytest.approx([0.6, 0.2, 0.2], abs=0.045)


def test_a_split_that_is_not_named_stays_as_it_is(tmp_path):
    for split, numbers in (("train", range(40)), ("test", range(40, 50))):
        write(tmp_path / "in" / split, [{"n": n, "label": n % 2, "shop": n // 4} for n in numbers])
    tfdebug.convert(tmp_path / "in", tmp_path / "out", split={"train": 0.8, "val": 0.2}, group="shop")
    records = {split: list(map(values, own)) for split, own in payloads(tmp_path / "out").items()}
    assert sorted(record["n"][0] for record in records["test"]) == list(range(40, 50))
    assert sorted(Counter(record["shop"][0] for record in records["val"]).values()) == [4, 4]


@pytest.mark.parametrize(("records", "largest"), [(1000, 1), (3000, 12), (30_000, 1)])
def test_each_class_is_split_in_the_shares_asked_for(records, largest):
    random, shares = np.random.default_rng(0), np.array([0.8, 0.1, 0.1])
    classes = random.choice(4, records, p=[0.6, 0.3, 0.07, 0.03])
    classes[0] = 4
    groups = np.repeat(np.arange(records), random.integers(1, largest + 1, records))[:records]
    splits = stratified(groups, np.arange(records), classes, shares, random)
    assert len(set(zip(groups, splits, strict=True))) == len(set(groups))
    assert splits[0] == 0, "a class of one record is trained on"
    for label in range(4):
        counts = np.bincount(splits[classes == label], minlength=3)
        assert np.abs(counts - shares * counts.sum()).max() <= 2
