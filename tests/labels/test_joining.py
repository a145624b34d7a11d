"""Labels that are joined on, in every tool and from every kind of place."""

import collections
import csv
import json
import pickle
import re
from xml.etree import ElementTree

import pytest

import tfdebug
from tests.labels.joined import assert_reader_matches, encoded, folder
from tests.labels.test_masks import ids
from tests.web_server import web_server

FILES = {"a.csv": "id,label,age\n1,cat,3\n2,dog,5\n3,dog,\n"} | {f"masks/{n}.png": encoded(ids(n)) for n in (1, 2, 3)}
IMAGES = [f"images/{number}.png" for number in (1, 2, 3)]


def plainly_counted(root):
    """The classes, by the standard library alone."""
    for path in root.rglob("*.json"):
        coco = json.loads(path.read_text())
        names = {category["id"]: category["name"] for category in coco["categories"]}
        yield from (names[annotation["category_id"]] for annotation in coco["annotations"])
    for path in root.rglob("*.xml"):
        yield from (name.text for name in ElementTree.parse(path).findall("object/name"))
    for path in [*root.glob("*/labels/*.txt"), *root.glob("obj_*/*.txt")]:
        yield from (f"label_{line.split()[0]}" for line in path.read_text().splitlines())
    for path in [*root.glob("ann.csv"), *root.glob("*/_classes.csv")]:
        for row in csv.DictReader(path.read_text().splitlines(), skipinitialspace=True):
            yield from [row["label_name"]] if "label_name" in row else [name for name in row if row[name] == "1"]


def test_every_real_set_opens_as_a_plain_reader_counts_it(shared):
    rows = list(csv.DictReader((shared / "data/labelled/MANIFEST.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) > 10
    for row in rows:
        root = shared / "data/labelled" / row["path"]
        report = tfdebug.scan(assert_reader_matches(root), quick=True)
        assert (report.records, report.labels) == (int(row["record count"]), collections.Counter(plainly_counted(root)))
        assert not report.dataset.not_checked, root


def test_the_tools_take_joined_labels(tmp_path):
    dataset = tfdebug.load(folder(tmp_path, IMAGES, FILES))
    frame = dataset.to_pandas()
    assert (frame["label"].tolist(), frame["age"].tolist()[:2]) == (["cat", "dog", "dog"], [3, 5])
    assert tfdebug.batch(dataset, size=2).ok and tfdebug.patches(dataset, size=4).ok
    assert "dog" in repr(tfdebug.show(dataset, 1))
    assert tfdebug.load(tmp_path, sample=2).features.keys() == dataset.features.keys()
    source = dataset.source
    assert pickle.loads(pickle.dumps((source.format, source.files))) == (source.format, source.files)


def test_the_cache_notices_an_edited_label_file_or_mask(tmp_path):
    before = tfdebug.load(folder(tmp_path, IMAGES, FILES))
    assert tfdebug.load(tmp_path).source == before.source
    after = tfdebug.load(folder(tmp_path, [], {"a.csv": FILES["a.csv"].replace("2,dog", "2,cat")}))
    assert (before.labels.counts.tolist(), after.labels.counts.tolist()) == ([1, 2], [2, 1])
    after = tfdebug.load(folder(tmp_path, [], {"masks/2.png": encoded(ids(0, (5, 6)))}))
    assert after.shapes("mask")[1].tolist() == [5, 6, 1]


def test_labels_in_a_bucket(tmp_path, store):
    store.mkdir("labelled")
    store.put(f"{folder(tmp_path / 'data', IMAGES, FILES)}/", "labelled/pets/", recursive=True)
    dataset = assert_reader_matches("s3://labelled/pets")
    assert (list(dataset.features), dataset.labels.counts.tolist()) == (["image", "mask", "label", "age"], [1, 2])
    tfdebug.repair(dataset, tmp_path / "out", quick=True)
    assert (tmp_path / "out/masks/3.png").read_bytes() == FILES["masks/3.png"]


def test_labels_on_a_web_server(tmp_path):
    files = {"my labels.csv": "id,label\nno 1,cat\nno 2,dog\n"} | {f"masks/no {n}.png": encoded(ids(n)) for n in (1, 2)}
    folder(tmp_path / "my data", ["images/no 1.png", "images/no 2.png"], files)
    with web_server(tmp_path) as server:
        dataset = assert_reader_matches(f"{server.url}/my%20data")
    assert (dataset.labels.names, dataset.feature("mask").summary.filled) == (["cat", "dog"], 2)


@pytest.mark.parametrize(("name", "message"), [("b.csv", "does not exist"), ("notes.md", "is no label file")])
def test_a_wrong_choice_is_refused(tmp_path, name, message):
    with pytest.raises(tfdebug.TfdebugError, match=re.escape(message)):
        tfdebug.load(folder(tmp_path, IMAGES, FILES | {"notes.md": "text"}), labels=name)
