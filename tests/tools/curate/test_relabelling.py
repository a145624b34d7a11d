"""A repair changes what was decided, in every format, and nothing else."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tfdebug
from tests.labels.joined import encoded, folder, png
from tests.support import cli_json, example, sequence_example, write
from tfdebug.tools.curate.decisions.store import DecisionsFile

CLASSES = ["cat", "dog", "guinea pig"]
IMAGES = ["1.png", "2.png", "3.png", "4.png"]


def relabelled(source, records, label, **options):
    tfdebug.decide(source, "relabel", records=records, label=label, decisions="d.jsonl")
    return tfdebug.repair(source, "out", decisions="d.jsonl", **options)


def read(path, compression=None):
    return list(tf.data.TFRecordDataset(str(path), compression).as_numpy_iterator())


def files_of(root):
    files = (path for path in Path(root).rglob("*") if path.is_file() and path.name != "dropped.json")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def pet(number, label):
    """`noisy_label` follows the label too, but is no twin of it."""
    return {"image/class/label": label, "image/class/text": CLASSES[label], "noisy_label": number % 3, "n": number}


def test_a_record_changes_only_in_its_label_and_the_text_beside_it():
    write(Path("data/a.tfrecord"), [pet(number, number % 3) for number in range(9)], "GZIP")
    dataset = tfdebug.load("data", read_as={"image/class/label": "role=label"})
    report = relabelled(dataset, [0, 1], "dog")
    expected = [example(pet(number, number % 3 if number else 1)) for number in range(9)]
    assert read("out/a.tfrecord", "GZIP") == expected
    assert (report.relabelled, report.relabelled_features) == (1, ["image/class/label", "image/class/text"])


@pytest.mark.parametrize("form", [int, float, CLASSES.__getitem__, lambda label: np.eye(3)[label]])
def test_a_label_keeps_its_form_and_is_added_where_there_was_none(form):
    steps = {"frames": [[1, 2], [3]]}
    records = [sequence_example({"n": number, "label": form(number % 3)}, steps) for number in range(6)]
    unlabelled = [] if np.ndim(form(0)) else [sequence_example({"n": 6}, steps)]
    write(Path("data/a.tfrecord"), records + unlabelled)
    chosen = [0, 6][: 1 + len(unlabelled)]
    relabelled(
        tfdebug.load("data", read_as={"label": "role=label"}), chosen, "guinea pig" if form(2) is CLASSES[2] else 2
    )
    written = read("out/a.tfrecord")
    assert written[1:6] == records[1:]
    for number in chosen:
        expected = sequence_example({"n": number, "label": form(2)}, steps)
        assert tf.train.SequenceExample.FromString(written[number]) == tf.train.SequenceExample.FromString(expected)
        dtype = {"i": tf.int64, "f": tf.float32, "U": tf.string}[np.asarray(form(2)).dtype.kind]
        context, _ = tf.io.parse_single_sequence_example(written[number], {"label": tf.io.VarLenFeature(dtype)})
        np.testing.assert_array_equal(context["label"].values, tf.reshape(tf.constant(form(2), dtype), [-1]))


def test_a_label_out_of_range_is_mended_and_not_dropped():
    write(Path("data/a.tfrecord"), [{"n": number, "label": label} for number, label in enumerate([0, 0, 7, 9])])
    Path("data/label_map.pbtxt").write_text('item { id: 0 name: "cat" } item { id: 1 name: "dog" }')
    relabelled("data", [2], "dog", drop=["label_out_of_range"])
    assert tfdebug.scan("out", decisions="none").labels == {"cat": 2, "dog": 1}


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"objects/label": [1], "objects/bbox": [0.1, 0.1, 0.5, 0.5]}, "a class for each box"),
        ({"label": [3, 5]}, "several values of label"),
        ({"x": 1}, "no feature is the label"),
    ],
)
def test_a_relabel_with_no_meaning_is_refused(features, message):
    write(Path("data/a.tfrecord"), [{"image": png(seed), **features} for seed in range(2)])
    with pytest.raises(tfdebug.TfdebugError, match=message):
        relabelled("data", [0], 1)


def test_a_label_that_was_edited_into_an_unknown_class_stops_the_repair():
    folder(Path("pets"), ["cat/1.png", "cat/2.png", "dog/3.png"], {})
    tfdebug.decide("pets", "relabel", records=[0], label="dog", decisions="d.jsonl")
    Path("d.jsonl").write_text(Path("d.jsonl").read_text().replace('"dog"', '"../fox"'))
    status, report = cli_json("repair", "pets", "--out", "out", "--decisions", "d.jsonl")
    assert (status, "'../fox' is not a class" in report["error"], Path("out").exists()) == (2, True, False)


def test_an_image_moves_with_its_own_files_and_overwrites_none():
    images = ["train/cat/1.png", "train/cat/2.png", "train/dog/1.png", "val/cat/5.png", "val/dog/6.png"]
    before = files_of(folder(Path("pets"), images, {"train/cat/1.json": "{}"}))
    report = relabelled("pets", [0], "dog")
    moved = {"train/cat/1.png": "train/dog/1-2.png", "train/cat/1.json": "train/dog/1-2.json"}
    assert files_of("out") == {moved.get(name, name): content for name, content in before.items()}
    assert (report.new_labels[0].moved_to, report.not_copied) == ("train/dog/1-2.png", [])
    again = tfdebug.scan("out", quick=True, decisions="d.jsonl").decisions
    assert (again.to_relabel, again.unmatched) == (0, 0)


def test_a_class_is_emptied_only_on_request_and_keeps_its_folder():
    folder(Path("pets"), ["cat/1.png", "dog/2.png"], {})
    with pytest.raises(tfdebug.TfdebugError, match="no record in the class cat"):
        relabelled("pets", [0], "dog")
    relabelled("pets", [0], "dog", allow_empty=True)
    assert (list(Path("out/cat").iterdir()), len(list(Path("out/dog").iterdir()))) == ([], 2)


def test_a_mask_follows_its_image_to_the_other_class():
    names = ["cat/1.png", "cat/2.png", "dog/3.png", "dog/4.png"]
    masks = {f"masks/{name}": encoded(np.eye(12, 16, n, np.uint8)) for n, name in enumerate(names)}
    folder(Path("pets"), [f"images/{name}" for name in names], masks)
    relabelled("pets", [0], "dog")
    assert files_of("out") == {name.replace("cat/1", "dog/1"): data for name, data in files_of("pets").items()}


def test_a_table_that_repeats_the_folders_follows_the_move():
    table = "path,label\ncat/1.png,0\ncat/2.png,0\ndog/3.png,1\ndog/4.png,1\n"
    folder(Path("pets"), ["cat/1.png", "cat/2.png", "dog/3.png", "dog/4.png"], {"labels.csv": table})
    relabelled("pets", [0], "dog")
    assert Path("out/labels.csv").read_text() == table.replace("cat/1.png,0", "dog/1.png,1")


@pytest.mark.parametrize(
    ("header", "row", "cells", "label"),
    [
        ("file,label\n", "{},{}\n", ["cat", '"big, dog"'], "big, dog"),
        ('\ufeff"file";"note";"label"\r\n', '"{}";"a;""b""\nc";{}\r\n', ['"cat"', '"dog"'], "dog"),
        ("file, label, weight\n", "{}, {}, 0.50\n", ["03", "07"], "07"),
        ("file\tlabel\tlabel_name\n", "{}\t{}\n", ["0\tcat", "1\tdog"], "1"),
        ("file,cat,dog\n", "{},{}\n", ["1.0,0.0", "0.0,1.0"], "dog"),
    ],
)
def test_a_table_changes_only_in_the_cells_of_the_label(header, row, cells, label):
    def table(labels):
        return header + "".join(row.format(name, cells[label]) for name, label in zip(IMAGES, labels, strict=True))

    before = files_of(folder(Path("pets"), IMAGES, {"labels.csv": table([0, 0, 1, 1])}))
    relabelled("pets", [1], label)
    assert files_of("out") == before | {"labels.csv": table([0, 1, 1, 1]).encode()}


def test_a_table_takes_a_class_that_only_another_has_and_fills_an_empty_cell():
    tables = {"train.csv": "file,label\n1.png,cat\n2.png,dog\n", "val.csv": "file,label\n3.png,cat\n4.png\n"}
    folder(Path("pets"), [*IMAGES, "5.png"], tables)
    relabelled("pets", [3], "dog")
    assert Path("out/val.csv").read_text() == "file,label\n3.png,cat\n4.png,dog\n"
    tfdebug.decide("pets", "relabel", records=[4], label="dog", decisions="d.jsonl")
    with pytest.raises(tfdebug.TfdebugError, match=r"No table has a row for .*5\.png"):
        tfdebug.repair("pets", "again", decisions="d.jsonl")


@pytest.mark.parametrize(
    "labels",
    [
        np.arange(3, dtype=">i2"),
        np.arange(3, dtype=np.uint8)[:, None],
        np.eye(3, dtype=np.float16),
        np.array(CLASSES),
        np.array(CLASSES, "S"),
    ],
)
def test_an_array_of_labels_keeps_its_type_and_layout(labels):
    arrays = {"x": np.arange(36.0).reshape(6, 6), "y": np.asfortranarray(labels[[0, 1, 2, 0, 1, 2]])}
    np.savez_compressed("data.npz", **arrays)
    relabelled("data.npz", [0], tfdebug.load("data.npz").labels.of(2)[0])
    with np.load("out/data.npz") as written:
        np.testing.assert_array_equal(written["x"], arrays["x"], strict=True)
        np.testing.assert_array_equal(written["y"], labels[[2, 1, 2, 0, 1, 2]], strict=True)


def as_shards(root, records):
    for shard in range(2):
        own = [{"image": png(seed), "label": label} for seed, label in records[shard::2]]
        write(root / f"{shard}.tfrecord", own, "GZIP" if shard else None)


def from_shards(root):
    payloads = [*read(root / "0.tfrecord"), *read(root / "1.tfrecord", "GZIP")]
    features = [tf.train.Example.FromString(payload).features.feature for payload in payloads]
    return [(own["image"].bytes_list.value[0], own["label"].int64_list.value[0]) for own in features]


def as_folders(root, records):
    """Each class counts its files from 0, so that a move meets a name that is taken."""
    labels = [label for _, label in records]
    folder(root, [], {f"{label}/{labels[:n].count(label)}.png": png(seed) for n, (seed, label) in enumerate(records)})


def from_folders(root):
    return [(data, int(name.partition("/")[0])) for name, data in sorted(files_of(root).items())]


def as_table(root, records):
    table = "file,label\n" + "".join(f"p{n:02}.png,{label}\n" for n, (_, label) in enumerate(records))
    folder(root, [], {f"p{n:02}.png": png(seed) for n, (seed, _) in enumerate(records)} | {"labels.csv": table})


def from_table(root):
    files = files_of(root)
    rows = [line.split(",") for line in files.pop("labels.csv").decode().splitlines()[1:]]
    assert len(rows) == len(files)
    return [(files[name], int(label)) for name, label in rows]


def as_arrays(root, records):
    root.mkdir()
    np.save(root / "x.npy", [np.arange(4) + seed for seed, _ in records])
    np.save(root / "y.npy", [label for _, label in records])


def from_arrays(root):
    return [(x.tobytes(), y) for x, y in zip(np.load(root / "x.npy"), np.load(root / "y.npy").tolist(), strict=True)]


@pytest.mark.parametrize(
    ("store", "stored"),
    [(as_shards, from_shards), (as_folders, from_folders), (as_table, from_table), (as_arrays, from_arrays)],
)
@settings(max_examples=12)
@given(
    records=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=3, max_size=8),
    steps=st.lists(
        st.tuples(
            st.sampled_from(["keep", "drop", "drop", "relabel", None, "undo"]),
            st.sets(st.integers(0, 10)),
            st.integers(0, 2),
        ),
        min_size=1,
        max_size=6,
    ),
)
def test_a_repair_loses_and_alters_nothing_that_was_not_decided(store, stored, records, steps):
    """Few images and few classes, so that most records have copies. The outcome is worked out row by row."""
    root = Path(tempfile.mkdtemp(dir=".")).absolute()
    store(root / "data", [*records, (7, 0), (8, 1), (9, 2)])
    before, source = stored(root / "data"), files_of(root / "data")
    dataset, file = tfdebug.load(root / "data"), DecisionsFile(root / "d.jsonl")
    file.path.touch()
    outcome, history = dict(enumerate(before)), []
    for action, rows, label in steps:
        rows = sorted(rows & outcome.keys())
        if action != "undo":
            history.append((file.decide(dataset, rows, action, str(label)), dict(outcome)))
            for row in rows:
                outcome[row] = {"drop": None, "relabel": (before[row][0], label)}.get(action, before[row])
        elif history:
            change, outcome = history.pop()
            file.undo(dataset, change)
    report = tfdebug.repair(root / "data", root / "out", decisions=file.path, allow_empty=True)
    expected = [record for record in outcome.values() if record]
    in_order = sorted if store is as_folders else list
    assert in_order(stored(root / "out")) == in_order(expected)
    assert report.relabelled == sum(record not in (None, before[row]) for row, record in outcome.items())
    assert files_of(root / "data") == source
