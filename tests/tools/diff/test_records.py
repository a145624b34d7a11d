"""Which records were added, removed, relabelled, changed and moved."""

import json
import os
import random
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.support import cli, cli_json, write
from tests.tools.diff.versions import KINDS, codes, compared, counts, encoded, folder, pixels, png
from tfdebug.errors import TfdebugError
from tfdebug.lessons.scenes import scene

NAMES = ("cat", "dog", "fox")
PETS = {f"{NAMES[n % 3]}/{n:03}.png": png(n) for n in range(18)}
RECORDS = [{"image": png(n), "label": n % 3} for n in range(18)]


def reference(old, new):
    """Of (image, weight, label): equal records go together first, then those that differ in less."""
    left = [Counter(old), Counter(new)]
    found = {}
    for kind, width in (("same", 3), ("relabelled", 2), ("changed", 1)):
        left = [Counter(record[:width] for record in side.elements()) for side in left]
        shared = left[0] & left[1]
        found[kind] = shared.total()
        left = [side - shared for side in left]
    return found | {"removed": left[0].total(), "added": left[1].total()}


@pytest.mark.parametrize("seed", range(25))
def test_random_edits_count_as_in_a_plain_reference(tmp_path, seed):
    rng = random.Random(seed)
    names = ["cat", "dog", "fox", "owl"]
    steady = [(100 + n, 0, names[n % 4]) for n in range(8)]

    def some():
        return [(rng.randrange(9), rng.randrange(2), rng.choice(names)) for _ in range(rng.randrange(14))]

    both = some()
    versions = [rng.sample(own, len(own)) for own in (steady + both + some(), steady + both + some())]
    for root, version in zip("ab", versions, strict=True):
        key = rng.choice(["image", "image/encoded"])
        numbers = rng.sample(names, 4)
        stored = [
            {key: png(n), "weight": w, "label": numbers.index(name), "label_text": name} for n, w, name in version
        ]
        shards = rng.randint(1, 3)
        for shard in range(shards):
            write(tmp_path / root / f"{shard}.tfrecord", stored[shard::shards], rng.choice([None, "GZIP"]))
        version[:] = [record for shard in range(shards) for record in version[shard::shards]]
    report = tfdebug.diff(tmp_path / "a", tmp_path / "b", pixels=False)
    found = {kind: getattr(report, kind).count for kind in KINDS[:4]} | {"same": report.unchanged}
    assert found == reference(*versions)
    for own, width in ((report.relabelled, 2), (report.changed, 1)):
        for before, after in zip(own.before.locations.rows, own.locations.rows, strict=True):
            was, now = versions[0][before], versions[1][after]
            assert was[:width] == now[:width] and was[width] != now[width]


@pytest.mark.parametrize(
    "record",
    [
        lambda n: {"image": png(n), "label": n % 3},
        lambda n: {"image_raw": png(n), "label": NAMES[n % 3], "height": 12, "width": 12},
        lambda n: {
            "image/encoded": png(n),
            "image/class/label": n % 3,
            "image/class/text": NAMES[n % 3],
            "image/filename": f"{n:03}.png",
            "image/format": "png",
            "image/object/bbox/xmin": np.zeros(0),
        },
        lambda n: {"img": pixels(n).tobytes(), "height": 12, "width": 12, "depth": 3, "y": n % 3},
    ],
)
def test_a_folder_and_its_tfrecords_are_the_same(tmp_path, record):
    versions = folder(tmp_path / "pets", PETS), write(tmp_path / "train.tfrecord", map(record, range(17, -1, -1)))
    for report in (tfdebug.diff(*versions), tfdebug.diff(*versions[::-1])):
        assert (counts(report), codes(report), report.ok, report.not_checked) == ({}, [], True, {})


def test_arrays_and_their_tfrecords_are_the_same(tmp_path):
    signals = np.random.default_rng(0).random((30, 20))
    np.savez(tmp_path / "data.npz", x=signals, y=np.arange(30) % 3)
    shard = write(tmp_path / "a.tfrecord", [{"signal": row, "label": n % 3} for n, row in enumerate(signals)])
    report = tfdebug.diff(tmp_path / "data.npz", shard)
    assert (counts(report), codes(report)) == ({}, [])


@pytest.mark.parametrize("name", ["voc-blood-cells", "coco-instances", "mask-folder", "csv-multi-label"])
def test_real_labelled_folders_equal_their_conversions(shared, tmp_path, name):
    tfdebug.convert(shared / "data/labelled" / name, tmp_path / "out")
    report = tfdebug.diff(shared / "data/labelled" / name, tmp_path / "out")
    assert (counts(report), report.ok) == ({}, True)


def test_a_tensor_is_the_same_in_any_encoding(tmp_path):
    tensors = np.random.default_rng(0).random((6, 50), np.float32)
    old = [{"id": n, "x": row} for n, row in enumerate(tensors)]
    tensors = tensors.copy()
    tensors[4, 9] = 0
    new = [{"id": n, "x": tf.io.serialize_tensor(row).numpy()} for n, row in enumerate(tensors)]
    report = compared(tmp_path, old, new)
    assert (counts(report), report.changed.locations[0].record, codes(report)) == ({"changed": 1}, 4, ["changed_type"])


def test_edits_of_a_folder_are_found_in_their_files(tmp_path):
    new = PETS | {"cat/000.png": png(50), "cat/0.png": PETS["cat/003.png"], "fox/000.png": png(51)}
    new["fox/001.png"] = new.pop("dog/001.png")
    new["dog/renamed.png"] = new.pop("dog/004.png")
    del new["fox/002.png"]
    report = tfdebug.diff(folder(tmp_path / "v1", PETS), folder(tmp_path / "v2", new), pixels=False)
    files = {kind: [os.path.relpath(at.file, tmp_path) for at in own.locations] for kind, own in report.kinds.items()}
    assert files == {
        "added": ["v2/cat/0.png", "v2/fox/000.png"],
        "removed": ["v1/fox/002.png"],
        "relabelled": ["v2/fox/001.png"],
        "changed": ["v2/cat/000.png"],
    }
    assert "dog → fox" in repr(report)


def test_a_recompressed_photo_is_changed_even_without_a_name(tmp_path):
    def version(quality):
        photos = [scene(n, 64, 80, n) for n in range(4)]
        return [{"image": encoded(photo, "JPEG", quality=quality if n else 95)} for n, photo in enumerate(photos)]

    assert counts(compared(tmp_path, version(95), version(70)[::-1], pixels=None)) == {"changed": 3}


def test_an_id_ties_rows_of_a_table_together_unless_it_is_given_anew(tmp_path):
    old = [{"id": n, "size": n % 4, "label": n % 2} for n in range(20)]
    new = [old[0] | {"size": 1}, old[1] | {"label": 0}, *old[3:], {"id": 77, "size": 0, "label": 0}]
    assert counts(compared(tmp_path, old, new)) == {"added": 1, "removed": 1, "relabelled": 1, "changed": 1}
    old = [record | {"id": n} for n, record in enumerate(RECORDS)]
    new = [record | {"id": n} for n, record in enumerate([{"image": png(99), "label": 0}, *RECORDS[:0:-1]])]
    report = compared(tmp_path, old, new)
    assert counts(report) == {"added": 1, "removed": 1}
    assert "id differs in 16 records" in report.notices[0]


def test_another_mask_or_value_is_a_change(tmp_path):
    def record(n, mask=0, weight=1.0):
        return {"image": png(n), "mask": encoded(np.full((12, 12), mask, np.uint8)), "weight": weight}

    report = compared(tmp_path, map(record, range(4)), [record(0, mask=1), record(1, weight=2.0), record(2), record(3)])
    assert counts(report) == {"changed": 2}
    assert "weight: 1 → 2" in repr(report)


def test_boxes_are_compared_across_layouts_and_in_any_order(tmp_path):
    boxes = {n: [(1, 2, 5 + n % 3, 7, 1), (3.3, 1.1, 4, 4, 2)] for n in range(6)}
    coco = {
        "images": [{"id": n, "file_name": f"{n}.png", "height": 12, "width": 12} for n in boxes],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": [{"image_id": n, "bbox": box[:4], "category_id": box[4]} for n in boxes for box in boxes[n]],
    }
    old = folder(tmp_path / "coco", {f"{n}.png": png(n) for n in boxes} | {"a.json": json.dumps(coco).encode()})

    def version():
        for n, own in boxes.items():
            x, y, width, height, label = np.array(own[::-1], float).T
            corners = {"xmin": x, "ymin": y, "xmax": x + width, "ymax": y + height}
            lists = {f"image/object/bbox/{name}": values / 12 for name, values in corners.items()}
            yield {"image/encoded": png(n), "image/object/class/label": label.astype(int), **lists}

    same = tfdebug.diff(old, write(tmp_path / "a.tfrecord", version()))
    assert (counts(same), codes(same)) == ({}, [])
    boxes[0][0] = (1.5, *boxes[0][0][1:])
    boxes[1].pop()
    boxes[2] = [(*box[:4], 3 - box[4]) for box in boxes[2]]
    report = tfdebug.diff(old, write(tmp_path / "b.tfrecord", version()), pixels=False)
    assert (report.changed.locations.rows.tolist(), report.relabelled.locations.rows.tolist()) == ([0, 1], [2])


def test_a_record_in_another_split_has_moved(tmp_path):
    for name, records in {"a/train": RECORDS[:12], "a/val": RECORDS[12:], "b/train": RECORDS[:14]}.items():
        write(tmp_path / f"{name}.tfrecord", records)
    write(tmp_path / "b/validation.tfrecord", RECORDS[14:])
    report = tfdebug.diff(tmp_path / "a", tmp_path / "b")
    assert (counts(report), report.ok) == ({"moved": 2}, False)
    assert report.findings[0].message == "2 records are in another split: 2 from val to train."
    assert tfdebug.diff(tmp_path / "a", tmp_path / "b", ignore=["moved_split"]).ok


def test_renumbered_classes_are_one_finding_and_hide_no_relabel(tmp_path):
    new = [record | {"label": record["label"] + 1} for record in RECORDS]
    new[0]["label"] = 2
    report = compared(tmp_path, RECORDS, new)
    assert counts(report) == {"relabelled": 1}
    assert [finding.message for finding in report.findings] == [
        "label: 3 classes are renumbered: 0 → 1, 1 → 2 and 2 → 3."
    ]


def test_a_class_merged_into_another_is_relabelled_and_gone(tmp_path):
    report = compared(tmp_path, RECORDS, [record | {"label": min(record["label"], 1)} for record in RECORDS])
    assert (counts(report), codes(report)) == ({"relabelled": 6}, ["lost_class"])


@pytest.mark.parametrize(
    ("edit", "expected", "records"),
    [
        (lambda name: name.replace("fox", "vixen"), ["renamed_class"], {}),
        (lambda name: name.replace("cat", "kitten"), ["renamed_class", "renumbered_classes"], {}),
        (lambda name: name.replace("cat/000", "ant/000"), ["new_class", "renumbered_classes"], {"relabelled": 1}),
    ],
)
def test_class_folders_are_followed_by_their_records(tmp_path, edit, expected, records):
    new = folder(tmp_path / "b", {edit(name): content for name, content in PETS.items()})
    report = tfdebug.diff(folder(tmp_path / "a", PETS), new)
    assert (codes(report), counts(report)) == (expected, records)


def test_a_renamed_key_changes_no_record(tmp_path):
    values = np.random.default_rng(0).random((40, 2))
    report = compared(tmp_path, [{"a": a, "b": b} for a, b in values], [{"a": a, "c": b} for a, b in values[3:]])
    assert (counts(report), codes(report)) == ({"removed": 3}, ["renamed_feature"])


def test_empty_versions_and_other_payloads(tmp_path):
    assert counts(compared(tmp_path, [], RECORDS)) == {"added": 18}
    assert counts(compared(tmp_path, RECORDS, [])) == {"removed": 18}
    assert counts(compared(tmp_path, [b"\xff1", b"\xff2"], [b"\xff2", b"\xff3"])) == {"added": 1, "removed": 1}


def test_damage_is_named_and_a_sample_is_refused(tmp_path):
    old, new = (write(tmp_path / f"{name}.tfrecord", RECORDS) for name in "ab")
    new.write_bytes(new.read_bytes()[:-20])
    report = tfdebug.diff(old, new, pixels=False)
    assert counts(report) == {"removed": 1} and "the damaged records of the new version" in report.not_checked
    with pytest.raises(TfdebugError, match="Only whole datasets"):
        tfdebug.diff(tfdebug.load(old, sample=5), old)


def test_new_damage_fails_though_every_old_record_is_there(tmp_path):
    old, new = write(tmp_path / "a.tfrecord", RECORDS), write(tmp_path / "b.tfrecord", [*RECORDS, RECORDS[0]])
    new.write_bytes(new.read_bytes()[:-20])
    report = tfdebug.diff(old, new, pixels=False, allow_records=True)
    assert (counts(report), codes(report), report.ok) == ({}, ["truncated_file"], False)
    assert tfdebug.diff(new, new, pixels=False).ok and tfdebug.diff(new, old, pixels=False).ok


def test_an_array_that_is_not_compared_is_named(tmp_path):
    for name, classes in (("a", ["cat", "dog"]), ("b", ["dog", "cat"])):
        np.savez(tmp_path / f"{name}.npz", x=np.eye(6), y=np.arange(6) % 2, class_names=classes)
    assert "class_names.npy (2,) is left out" in tfdebug.diff(tmp_path / "a.npz", tmp_path / "b.npz").notices[0]


def test_the_command_exits_as_diff_does(tmp_path):
    old = write(tmp_path / "a.tfrecord", RECORDS)
    grown = write(tmp_path / "b.tfrecord", [*RECORDS, {"image": png(50), "label": 0}])
    wider = write(tmp_path / "c.tfrecord", [record | {"extra": 1} for record in RECORDS])
    assert cli("diff", old, old)[0] == 0
    status, report = cli_json("diff", old, grown, "--quick")
    assert (status, report["findings"], report["removed"]) == (1, [], {"count": 0, "locations": []})
    assert [(at["file"], at["record"]) for at in report["added"]["locations"]] == [(str(grown), 18)]
    assert "changes in the pixels" in report["not_checked"]
    assert cli("diff", old, grown, "--quick", "--allow-records")[0] == 0
    assert cli("diff", old, wider, "--allow-records")[0] == 1
    assert cli("diff", old, wider, "--ignore", "new_feature")[0] == 0
    assert cli("diff", old, wider, "--fail-on", "never")[0] == 0
    assert cli("diff", old, tmp_path / "absent")[0] == 2


def test_two_versions_scanned_together_point_to_diff(tmp_path):
    folders = [folder(tmp_path / "folders" / name, PETS) for name in ("v1", "v2")]
    shards = [write(tmp_path / "shards" / name / "data.tfrecord", RECORDS).parent for name in ("march", "april")]
    for sources, severity in ((folders, "error"), (tmp_path / "folders", "error"), (shards, "warning")):
        (finding,) = [each for each in tfdebug.scan(sources, quick=True).findings if each.code == "mixed_versions"]
        assert finding.severity == severity
    assert tfdebug.scan(folders, quick=True).findings[0].command == f"tfdebug diff {folders[0]} {folders[1]}"
    classes = folder(tmp_path / "cars", {f"{('old', 'new')[n % 2]}/{n // 2}.png": png(n) for n in range(6)})
    assert "mixed_versions" not in codes(tfdebug.scan(classes, quick=True))


@pytest.mark.parametrize(("names", "severities"), [(("new_york", "old_town"), []), (("set_v1", "set_v2"), ["warning"])])
def test_names_alone_fail_no_scan_for_mixed_versions(tmp_path, names, severities):
    files = {f"{names[n % 2]}/{('day', 'night')[n // 4]}/{n // 2}.png": png(n) for n in range(8)}
    findings = tfdebug.scan(folder(tmp_path / "data", files), quick=True).findings
    assert [each.severity for each in findings if each.code == "mixed_versions"] == severities
