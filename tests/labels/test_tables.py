"""CSV and TSV files beside images."""

import pytest

import tfdebug
from tests.labels.joined import assert_reader_matches, folder, labels_by_image
from tests.support import cli, cli_json

IMAGES = [f"images/00{number}.png" for number in (1, 2, 3)]
ROWS = "1,cat,1.5\n2,sea lion,2\n3,café,\n"
PLAIN = f"id,label,weight\n{ROWS}"
SAVED = {
    "plain": PLAIN,
    "suffixes": "file,label,weight\n001.png,cat,1.5\n002.PNG,sea lion,2\n003.jpg,café,\n",
    "paths": "x,label,weight\nC:\\d\\images\\001.png,cat,1.5\nD:\\images\\002.png,sea lion,2\n/images/003.png,café,\n",
    "semicolons": "sep=;\r\nid;label;weight\r\n1;cat;1,5\r\n2;sea lion;2\r\n3;café;#N/A\r\n".encode("cp1252"),
    "tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "title": "\ufeffPets, 2024,\n,,\nid,label,weight\n,,kg\n1,cat,1.5\n\n2,sea lion,2\n,,\n3,café\nTotal,,3.5\n",
    "index": ",id,label,weight\n0,1,cat,1.5\n1,2,sea lion,2\n2,3,café,\n",
    "spaces": 'id, label, weight\n1, cat, 1.5\n2, "sea lion", 2\n3, café, n/a\n',
    "pasted": "id,label,weight\n1,cat,1.5\nid,label,weight\n2,sea lion,2\n3,café,\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    data = folder(tmp_path / "data", IMAGES, {"a.csv": SAVED[way]})
    dataset = assert_reader_matches(data)
    assert list(labels_by_image(dataset).values()) == [["cat"], ["sea lion"], ["café"]]
    assert dataset.numbers("weight").values.tolist() == [1.5, 2]
    report = tfdebug.repair(dataset, tmp_path / "out", quick=True)
    assert not (dataset.not_checked or tfdebug.scan(dataset, quick=True).findings or report.not_copied)
    assert (tmp_path / "out/a.csv").read_bytes() == (data / "a.csv").read_bytes()


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("id,tags\n1,a b\n2,b\n3,a\n", ["ab", "b", "a"]),
        ("id,tags\n1,a b\n2,c\n3,d e\n", ["ab", "c", "de"]),
        ("id,finding\n1,a|b\n2,b\n3,\n", ["ab", "b", ""]),
        ("id,label\n1,\"['a', 'b']\"\n2,['b']\n3,[]\n", ["ab", "b", ""]),
        ("id,label\n1,7 8\n2,8\n3,9\n", ["78", "8", "9"]),
        ("id,a,b,age\n1,1,1,30\n2,0,1,41\n3,0,0,52\n", ["ab", "b", ""]),
        ("id,a,b\n1,1,-1\n2,-1,1\n3,1,-1\n", ["a", "b", "a"]),
        ("id,label\n1,a\n1,b\n2,b\n2,c\n3,a\n3,c\n", ["ab", "bc", "ac"]),
        ("id,class_id,class_name\n1,0,a\n2,1,b\n3,0,a\n", ["a", "b", "a"]),
        ("#Image CLASS\n#Those with a capital are cats\n001 4\n002 5\n003 4\n", ["4", "5", "4"]),
        ("001.png 4\n002.png 5\n003.png 4\n", ["4", "5", "4"]),
        ("id,label\n1,red fox\n2,red kite\n3,grey fox\n", ["red fox", "red kite", "grey fox"]),
    ],
)
def test_every_way_to_write_labels(tmp_path, text, labels):
    dataset = assert_reader_matches(folder(tmp_path, IMAGES, {"a.csv": text}))
    assert ["".join(own) for own in labels_by_image(dataset).values()] == labels
    assert [len(own) for own in labels_by_image(dataset).values()][:1] == [1 if "fox" in text else len(labels[0])]


@pytest.mark.parametrize(
    "text",
    [
        "filename,width,height,class,xmin,ymin,xmax,ymax\n1,16,12,a,4,5,6,8\n1,16,12,b,1,2,9,9\n2,16,12,,,,,\n",
        "id;Label;bbox_x;bbox_y;bbox_width;bbox_height\n1;a;4,0;5;2;3\n1;b;1;2;8;7\n2\n",
        "id,class,cx,cy,w,h\n1,a,5,6.5,2,3\n1,b,5,5.5,8,7\n2,,,,,\n",
        'id,class,bbox\n1,a,"[4, 5, 2, 3]"\n2,,[]\n1,b,"[1, 2, 8, 7]"\n',
        "001.png,4,5,6,8,a\n001.png,1,2,9,9,b\n002.png,,,,,\n",
    ],
)
def test_every_way_to_write_boxes(tmp_path, text):
    dataset = assert_reader_matches(folder(tmp_path, IMAGES[:2], {"a.csv": text}))
    first, second = dataset.read([0, 1])
    assert (dataset.boxes.of(first).tolist(), dataset.boxes.in_pixels) == ([[5, 4, 8, 6], [2, 1, 9, 9]], True)
    assert (dataset.boxes.names(first), len(dataset.boxes.of(second))) == (["a", "b"], 0)
    assert not tfdebug.scan(dataset, quick=True).findings


@pytest.mark.parametrize(
    ("images", "files"),
    [
        (["train/1.png", "val/1.png"], {"train.csv": "id,y\n1,a\n", "val.csv": "id,y\n1,b\n"}),
        (["train/1.png", "val/1.png"], {"train/x.csv": "id,y\n1,a\n", "val/x.csv": "id,y\n1,b\n"}),
        (["train/1.png", "val/1.png"], {"x.csv": "path,y\ndata/train/1.png,a\ndata/val/1.png,b\n"}),
        (["train/1.png", "val/1.png"], {"x.csv": "id,set,y\n1,train,a\n1,val,b\n"}),
        (["all/1.png", "all/2.png"], {"x.csv": "id,y,split\n1,a,Train\n2,b,Val\n"}),
        (
            ["all/1.png", "all/2.png"],
            {"train.csv": "id,y\n1,a\n", "val.csv": "id,y\n2,b\n", "all.csv": "id,y\n1,a\n2,b"},
        ),
        (["train/1.png", "val/2.png"], {"test run/x.csv": "id,y\n1,a\n2,b\n"}),
        (["train/1.png", "train/2.png"], {"train.csv": "id,y\n1,a\n", "val.csv": "id,y\n2,b\n"}),
    ],
)
def test_each_split_gets_its_own_labels(tmp_path, images, files):
    dataset = assert_reader_matches(folder(tmp_path, images, files))
    assert [dataset.splits.of(row) + dataset.labels.of(row) for row in (0, 1)] == [["train", "a"], ["val", "b"]]
    assert not dataset.not_checked


def test_the_reader_follows_the_lists_of_splits_as_they_change(tmp_path):
    files = {"train.csv": "id,y\n1,a\n2,b\n", "val.csv": "id,y\n3,a\n"}
    module = {}
    exec(tfdebug.code(folder(tmp_path, IMAGES, files)), module)
    folder(tmp_path, [], {"train.csv": "id,y\n1,a\n", "val.csv": "id,y\n2,b\n3,b\n"})
    assert [own["label"] for own in module["make_dataset"]("val").as_numpy_iterator()] == [1, 1]


def test_a_competition_folder(tmp_path):
    images = [f"{split}/{number}.png" for split in ("test", "train") for number in (1, 2)]
    files = {"labels.csv": "id,breed\n1,a\n2,b\n", "sample_submission.csv": "id,breed\n1,a\n2,a\n"}
    report = tfdebug.scan(assert_reader_matches(folder(tmp_path, images, files)), quick=True)
    assert list(labels_by_image(report.dataset).values()) == [[], [], ["a"], ["b"]]
    assert [(finding.code, finding.severity) for finding in report.findings] == [("unannotated", "info")]
    assert list(report.dataset.not_checked) == ["1 label file (sample_submission.csv)"]


def test_a_repair_copies_what_it_does_not_read(tmp_path):
    files = {"a.csv": "id,y\n1,a\n2,b\n", "LICENSE": "Free.", "more/about.json": "{}", "images/003.json": "{}"}
    data = folder(tmp_path / "data", IMAGES, files)
    report = tfdebug.repair(data, tmp_path / "out", ["unannotated"], quick=True)
    assert report.not_copied == [str(data / "images/003.json")] and "about.json" in report.notices[0]
    assert (tmp_path / "out/LICENSE").read_text() == "Free."


def test_tables_of_different_things_are_all_joined_on(tmp_path):
    files = {
        "attributes.csv": "id,bald,smiling\n1,1,-1\n2,1,1\n3,-1,1\n",
        "boxes.csv": "id,x_1,y_1,width,height\n1,1,1,4,5\n2,1,1,4,5\n3,1,1,4,5\n",
        "people.csv": "id,person_id,sex,age\n1,7,m,30\n2,7,m,30\n3,8,f,41\n",
        "train_val_list.txt": "001.png\n002.png\n",
        "test_list.txt": "003.png\n",
    }
    report = tfdebug.scan(assert_reader_matches(folder(tmp_path, IMAGES, files)), quick=True)
    assert set(report.dataset.features) == {"image", "label", "objects/bbox", "person_id", "sex", "age"}
    assert (report.labels, report.splits) == ({"bald": 2, "smiling": 2}, {"test": 1, "trainval": 2})
    assert not report.dataset.not_checked


def test_faults_are_found_and_repaired(tmp_path):
    images = [f"images/{number}.png" for number in range(1, 7)]
    text = "id,label\n0,cat\n1,cat\n2,cat\n2,dog\n3,Cat \n4,\n6,dog\n6,dog\n"
    data = folder(tmp_path / "data", images, {"a.csv": text})
    found = {
        f.code: [own.file.rpartition("/")[2] for own in f.locations] for f in tfdebug.scan(data, quick=True).findings
    }
    expected = {"listed_twice": ["2.png"], "unannotated": ["4.png", "5.png"], "class_spelling": ["3.png"]}
    assert found == {"missing_file": ["0"], **expected}
    report = tfdebug.repair(data, tmp_path / "out", ["listed_twice", "unannotated"], quick=True)
    assert (tmp_path / "out/a.csv").read_text() == "id,label\n1,cat\n3,Cat \n6,dog\n6,dog\n"
    assert (report.kept, sorted(report.counts)) == (3, ["listed_twice", "missing_file", "unannotated"])


def test_an_image_in_two_lists_is_reported(tmp_path):
    files = {"train.csv": "id,y\n1,a\n2,b\n", "test.csv": "id,y\n2,b\n3,a\n"}
    (finding,) = tfdebug.scan(assert_reader_matches(folder(tmp_path, IMAGES, files)), quick=True).findings
    assert (finding.code, "different splits" in finding.message, finding.rows.tolist()) == ("listed_twice", True, [1])


def test_files_that_disagree_are_refused_until_one_is_chosen(tmp_path):
    data = folder(tmp_path / "data", IMAGES, {"a.csv": PLAIN, "b.csv": PLAIN.replace("cat", "dog") + "4,dog,1\n"})
    status, _, message = cli("scan", data, "--quick")
    assert (status, '--labels "a.csv" or --labels "b.csv"' in " ".join(message.split())) == (2, True)
    _, report = cli_json("scan", data, "--quick", "--labels", "b.csv")
    assert "dog" in report["labels"] and "1 label file (a.csv)" in report["not_checked"]
    assert f"--labels {data / 'b.csv'}" in report["findings"][0]["fix"]
    assert list(tfdebug.load(data, labels="none").features) == ["image"]
    outside = assert_reader_matches(data / "images", labels=data / "a.csv")
    assert "cat" in outside.labels.names and outside.source.names == (str(data / "images"),)
    assert "a.csv" in tfdebug.load(data / "images").notices[0]


def test_an_unclear_column_is_asked_for(tmp_path):
    data = folder(tmp_path, IMAGES, {"a.csv": "id,colour,kind\n1,red,a\n2,red,b\n3,blue,b\n"})
    dataset = assert_reader_matches(data)
    assert dataset.labels is None and "--column label=NAME" in dataset.not_checked["the labels in a.csv"]
    assert cli_json("scan", data, "--quick", "--column", "label=kind")[1]["labels"] == {"a": 1, "b": 2}
    with pytest.raises(tfdebug.TfdebugError, match=r"no column 'sort'\. The table has 'id', 'colour' and 'kind'"):
        tfdebug.load(data, columns={"label": "sort"})


@pytest.mark.parametrize("text", ["epoch,loss\n1,0.5\n2,0.4\n3,0.3\n", "id,label\nx,a\n", "", b"\xff\x00\x81\x8d"])
def test_a_table_that_labels_nothing_is_named(tmp_path, text):
    dataset = tfdebug.load(folder(tmp_path, IMAGES, {"a.csv": text}))
    assert (list(dataset.features), list(dataset.not_checked)) == (["image"], ["1 label file (a.csv)"])


@pytest.mark.parametrize(("labels", "classes"), [("abab", ["a", "b"]), ("aabb", ["x", "y"])])
def test_folders_stay_the_classes_unless_they_are_only_parts(tmp_path, labels, classes):
    text = "id,label\n" + "".join(f"{number},{label}\n" for number, label in enumerate(labels))
    dataset = tfdebug.load(folder(tmp_path, ["x/0.png", "x/1.png", "y/2.png", "y/3.png"], {"a.csv": text}))
    assert (dataset.labels.names, bool(dataset.not_checked)) == (classes, classes == ["x", "y"])


@pytest.mark.parametrize(
    "text",
    ["0a x/0.png\n1b x/1.png\n2c y/2.png\n3d y/3.png\n", "id,licence\n0,by\n1,nc\n2,by\n3,nc\n", "id,label\n4,x\n"],
    ids=["checksums", "credits", "of other images"],
)
def test_a_stray_table_takes_no_class_away(tmp_path, text):
    dataset = tfdebug.load(folder(tmp_path, ["x/0.png", "x/1.png", "y/2.png", "y/3.png", "4.png"], {"a.txt": text}))
    assert list(labels_by_image(dataset).values()) == [[], ["x"], ["x"], ["y"], ["y"]]
    assert list(dataset.not_checked) == ["1 label file (a.txt)"]


def test_lists_give_class_folders_their_splits(tmp_path):
    files = {"meta/train.txt": "x/0\ny/2\n", "meta/test.txt": "x/1\ny/3\n"}
    dataset = assert_reader_matches(
        folder(tmp_path, [f"images/{own}.png" for own in ("x/0", "x/1", "y/2", "y/3")], files)
    )
    found = [dataset.splits.of(row) + dataset.labels.of(row) for row in range(4)]
    assert found == [["train", "x"], ["test", "x"], ["train", "y"], ["test", "y"]]
