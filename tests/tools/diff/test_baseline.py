"""A saved schema as the baseline of a scan, and the same comparison in a diff."""

import json

import numpy as np
import pytest

import tfdebug
from tests.support import cli, write
from tests.tools.diff.versions import codes, compared, encoded, folder, png
from tfdebug.errors import TfdebugError
from tfdebug.lessons.scenes import scene
from tfdebug.tools.review.checks import changes

CHANGES = {check.code for check in vars(changes).values() if isinstance(check, changes.Check)}


def sample(seed, count=240):
    rng = np.random.default_rng(seed)
    images = [png(1000 * seed + n) for n in range(20)]
    return [
        {
            "image": images[n % 20],
            "label": int(rng.integers(3)),
            "id": f"person-{seed}-{n}@example.org",
            "row": seed * count + n,
            "taken": 1_700_000_000 + seed * 10**6 + int(rng.integers(10**5)),
            "export_date": f"2024-0{seed}-0{n % 2 + 1}",
            "score": rng.random(),
            "price": rng.lognormal(3, 0.7),
            "visits": int(rng.poisson(2)),
            "camera": str(rng.choice(["front", "side"])),
            "vector": rng.normal(size=4),
        }
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    root = tmp_path_factory.mktemp("baseline")
    tfdebug.scan(write(root / "data/a.tfrecord", sample(1)), quick=True, save_schema=root / "schema.json")
    return root / "schema.json"


def changes_in(source, schema, quick=True, **options):
    report = tfdebug.scan(source, quick=quick, schema=schema, **options)
    return [finding for finding in report.findings if finding.code in CHANGES]


@pytest.mark.parametrize(("seed", "count"), [(2, 240), (3, 12), (4, 1500)])
def test_another_sound_sample_passes(baseline, tmp_path, seed, count):
    assert changes_in(write(tmp_path / "b.tfrecord", sample(seed, count)), baseline) == []


def without(record, name):
    return {key: value for key, value in record.items() if key != name}


@pytest.mark.parametrize(
    ("edit", "code", "feature", "rows"),
    [
        (lambda r, n: r | {"extra": 1} if n == 7 else r, "new_feature", "extra", [7]),
        (lambda r, n: without(r, "score"), "lost_feature", "score", []),
        (lambda r, n: without(r, "score") if n == 7 else r, "lost_feature", "score", [7]),
        (lambda r, n: r | {"visits": float(r["visits"])}, "changed_type", "visits", []),
        (lambda r, n: r | {"image": encoded(scene(n % 3, 12, 12), "JPEG")}, "changed_type", "image", []),
        (lambda r, n: r | {"image": png(n, 16)} if n == 7 else r, "changed_shape", "image", [7]),
        (lambda r, n: r | {"vector": np.append(r["vector"], 0)} if n == 7 else r, "changed_shape", "vector", [7]),
        (lambda r, n: r | {"label": 3} if n == 7 else r, "new_class", "label", [7]),
        (lambda r, n: r | {"label": n % 2}, "lost_class", "label", []),
        (lambda r, n: r | {"score": 2.0} if n == 7 else r, "out_of_range", "score", [7]),
        (lambda r, n: r | {"score": -0.05} if n == 7 else r, "out_of_range", "score", [7]),
        (lambda r, n: r | {"price": np.nan} if n == 7 else r, "out_of_range", "price", [7]),
        (lambda r, n: r | {"label": 0} if n % 2 else r, "drift", "label", []),
        (lambda r, n: r | {"camera": "front"} if n % 4 else r, "drift", "camera", []),
        (lambda r, n: r | {"price": r["price"] * 2}, "drift", "price", None),
    ],
)
def test_a_change_fails_the_scan_and_the_diff_alike(baseline, tmp_path, edit, code, feature, rows):
    new = write(tmp_path / "b.tfrecord", [edit(record, n) for n, record in enumerate(sample(2))])
    (finding,) = changes_in(new, baseline)
    assert (finding.code, finding.feature, finding.severity) == (code, feature, "error")
    assert rows is None or finding.rows.tolist() == rows
    (same,) = tfdebug.diff(baseline.parent / "data", new, pixels=False).findings
    assert same.message == finding.message


def test_the_file_is_small_stable_and_holds_no_record(baseline, tmp_path):
    records = sample(1)[::-1]
    for shard in range(2):
        write(tmp_path / f"data/{shard}.tfrecord", records[shard::2], "GZIP")
    tfdebug.scan(tmp_path / "data", quick=True, save_schema=tmp_path / "schema.json")
    text = baseline.read_text()
    assert (tmp_path / "schema.json").read_text() == text
    assert len(text) < 6000 and not any(word in text for word in ("person", "2024", "1700", str(baseline.parent)))
    (tmp_path / "edited.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert changes_in(tmp_path / "data", tmp_path / "edited.json") == []


def test_saved_readings_hide_no_change_and_declared_ones_hold(tmp_path):
    def version(name, side, size):
        mask = encoded(np.eye(side, dtype=np.uint8))
        return write(tmp_path / name, [{"image": png(n, side), "depth": mask, "blob": bytes(size)} for n in range(4)])

    read_as = {"depth": "role=mask", "blob": "raw uint16 2x3"}
    tfdebug.scan(version("a.tfrecord", 12, 12), quick=True, read_as=read_as, save_schema=tmp_path / "schema.json")
    same = tfdebug.load(version("b.tfrecord", 12, 12), schema=tmp_path / "schema.json")
    assert same.feature("depth").is_mask and same.feature("blob").static_shape == (2, 3)
    assert changes_in(same, tmp_path / "schema.json") == []
    found = changes_in(version("c.tfrecord", 16, 14), tmp_path / "schema.json")
    assert sorted((each.feature, each.code) for each in found) == [
        (name, "changed_shape") for name in ("blob", "depth", "image")
    ]


def test_a_new_class_folder_is_a_finding_and_not_a_refusal(tmp_path):
    files = {f"{name}/{n}.png": png(n + len(name)) for name in ("cat", "horse") for n in range(2)}
    tfdebug.scan(folder(tmp_path / "a", files), quick=True, save_schema=tmp_path / "schema.json")
    found = changes_in(folder(tmp_path / "b", files | {"dog/0.png": png(9)}), tmp_path / "schema.json")
    assert [each.message for each in found] == [
        "label: 1 class is renumbered: horse 1 → 2.",
        "label: 1 class is new: dog.",
    ]


def test_another_class_list_for_the_same_masks_is_a_finding(tmp_path):
    files = {f"images/{n}.png": png(n) for n in range(3)}
    files |= {f"masks/{n}.png": encoded(np.eye(12, dtype=np.uint8) * n) for n in range(3)}
    old = folder(tmp_path / "a", files | {"classes.txt": b"background\ncat\ndog\n"})
    new = folder(tmp_path / "b", files | {"classes.txt": b"background\ndog\ncat\n"})
    tfdebug.scan(old, quick=True, save_schema=tmp_path / "schema.json")
    assert changes_in(old, tmp_path / "schema.json") == []
    for (finding,) in (changes_in(new, tmp_path / "schema.json"), tfdebug.diff(old, new).findings):
        assert finding.message == "mask: 2 classes are renumbered: cat 1 → 2 and dog 2 → 1."
    tfdebug.load(old).schema.save(tmp_path / "plain.json")
    assert tfdebug.load(old, schema=tmp_path / "plain.json").feature("mask").classes[2] == "dog"


def test_darker_photos_drift_and_a_quick_scan_says_that_it_cannot_tell(tmp_path):
    def version(name, first, exposure=1):
        photos = ((scene(first + n, 32, 32, n) * exposure).astype(np.uint8) for n in range(40))
        return write(tmp_path / f"{name}.tfrecord", [{"image": encoded(photo)} for photo in photos])

    schema = tmp_path / "schema.json"
    tfdebug.scan(version("a", 0), save_schema=schema)
    assert changes_in(version("b", 100), schema, quick=False) == []
    (finding,) = changes_in(version("c", 100, 0.4), schema, quick=False)
    assert finding.code == "drift" and "brightness" in finding.message
    assert "changes in the pixels" in tfdebug.scan(tmp_path / "c.tfrecord", quick=True, schema=schema).not_checked


def test_the_command_takes_the_usual_settings(baseline, tmp_path):
    records = [record | {"price": record["price"] * 2, "image": png(n)} for n, record in enumerate(sample(2))]
    new = write(tmp_path / "b.tfrecord", records)
    (tmp_path / "tfdebug.toml").write_text("[thresholds]\ndrift = 0.9\n")
    scan = ("scan", new, "--quick", "--schema", baseline)
    status, out, _ = cli(*scan)
    assert status == 1 and "[drift]" in out and "schema.json" in out
    for options in (("--ignore", "drift"), ("--fail-on", "never"), ("--config", tmp_path / "tfdebug.toml")):
        assert cli(*scan, *options)[0] == 0


def test_no_baseline_is_saved_from_a_sample_or_into_the_data(baseline, tmp_path):
    data = baseline.parent / "data"
    for options, path, message in (({"sample": 20}, tmp_path, "sample"), ({}, data, "inside the source")):
        with pytest.raises(TfdebugError, match=message):
            tfdebug.scan(data, quick=True, save_schema=path / "schema.json", **options)
        assert not (path / "schema.json").exists()


def test_a_file_without_a_summary_opens_and_says_what_it_cannot_check(baseline, tmp_path):
    tfdebug.load(baseline.parent / "data").schema.save(tmp_path / "schema.json")
    report = tfdebug.scan(baseline.parent / "data", quick=True, schema=tmp_path / "schema.json")
    assert "changes since the schema was saved" in report.not_checked


def test_a_broken_summary_is_named_with_its_place(baseline, tmp_path):
    content = json.loads(baseline.read_text())
    content["summary"]["features"]["score"]["tallies"]["value"]["counts"].pop()
    (tmp_path / "schema.json").write_text(json.dumps(content))
    with pytest.raises(TfdebugError, match=r"schema\.json is not a valid schema.*one count more"):
        tfdebug.scan(baseline.parent / "data", quick=True, schema=tmp_path / "schema.json")


def test_a_misspelt_key_is_refused_with_its_feature(baseline, tmp_path):
    content = json.loads(baseline.read_text())
    score = content["summary"]["features"]["score"]
    score["ragne"] = score.pop("range")
    (tmp_path / "schema.json").write_text(json.dumps(content))
    with pytest.raises(TfdebugError, match=r"summary of score: .*ragne"):
        tfdebug.scan(baseline.parent / "data", quick=True, schema=tmp_path / "schema.json")


def test_the_first_flag_to_be_set_in_a_list_is_in_range(tmp_path):
    old = [{"row": n, "difficult": [0] * (1 + n % 3)} for n in range(24)]
    assert codes(compared(tmp_path, old, [*old[1:], {"row": 0, "difficult": [0, 1]}])) == []
    assert codes(compared(tmp_path, old, [*old[1:], {"row": 0, "difficult": [0, 9]}])) == ["out_of_range"]


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (0, 20, "up to 20 went from 21%"),
        (41, 60, "over 40 and up to 60 went from 20%"),
        (81, 99, "over 80 went from 19%"),
    ],
)
def test_drift_names_the_stretch_that_grew(tmp_path, low, high, words):
    old = [{"size": n % 100} for n in range(200)]
    (finding,) = compared(tmp_path, old, [{"size": low + n % (high - low + 1)} for n in range(200)]).findings
    assert (finding.message, finding.count) == (f"size: value {words} to 100% of the records.", 200)


@pytest.mark.parametrize("name", ["tfx-taxi", "tfx-cifar10", "roboflow-chess", "tfx-squad"])
def test_random_halves_of_real_data_do_not_drift(shared, tmp_path, name):
    dataset = tfdebug.load(shared / "data/tfrecords" / name)
    payloads = [record.payload for record in dataset.read(range(dataset.records))]
    for seed in range(3):
        np.random.default_rng(seed).shuffle(payloads)
        (root := tmp_path / str(seed)).mkdir()
        found = codes(compared(root, payloads[::2], payloads[1::2]))
        assert set(found) <= {"lost_class"}, "only a class of four records may lie in one half"
